"""`cm run`."""

import sys
import warnings
from typing import Literal, Unpack

import click

from cmlang.api import load
from cmlang.api.results import MissingFont
from cmlang.cli.progress import progress_bar
from cmlang.cli.shared import Loading, json_option, reading_options, running_options, show_warnings
from cmlang.engine.backends import BACKENDS
from cmlang.text import counted, printable
from cmlang.views.terminal import missed


@click.command()
@click.argument("model")
@click.argument("blocks", nargs=-1)
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print one tidy table, with a row for each number.")
@click.option("--trace", is_flag=True, help="Show every concept at every step or period.")
@click.option(
    "--backend", type=click.Choice(list(BACKENDS)), default="auto", help="How the weights are stored."
)
@running_options
@click.option("--cluster", metavar="ADDRESS", help="Send long work to the Dask scheduler at this address.")
@click.option("--plot", metavar="DIR", help="Write the report's figures into this folder.")
@click.option("--plot-format", type=click.Choice(["svg", "png", "pdf"]), default="svg", help="Their format.")
@reading_options
def run(
    model: str,
    blocks: tuple[str, ...],
    as_json: bool,
    as_csv: bool,
    trace: bool,
    backend: str,
    jobs: int | None,
    cluster: str | None,
    plot: str | None,
    plot_format: Literal["svg", "png", "pdf"],
    **loading: Unpack[Loading],
) -> None:
    """Run the baseline and every block, or those named.

    Example: cm run plan.cm --set budget=900
    """
    if as_json and as_csv:
        raise click.UsageError("choose one of --json and --csv")
    loaded = load(model, **loading)
    with show_warnings(loaded), progress_bar() as progress:
        result = loaded.run(
            *blocks, trace=trace, backend=backend, jobs=jobs, cluster=cluster, progress=progress
        )
    if plot:
        with warnings.catch_warnings(record=True, action="always", category=MissingFont) as caught:
            written = result.plot(plot, plot_format)
        for warning in caught or ():
            click.echo(f"cm: warning: {printable(str(warning.message))}", err=True)
        click.echo(f"Wrote {counted(len(written), 'figure')} into {printable(plot)}.", err=True)
    click.echo(result.to_json() if as_json else result.to_csv() if as_csv else repr(result), nl=not as_csv)
    for verdict in result.missed_expectations:
        click.echo(missed(verdict), err=True)
    sys.exit(0 if result.ok else 1)
