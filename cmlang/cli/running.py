"""`cm run`."""

import sys

import click

from cmlang.api import load
from cmlang.cli.progress import progress_bar
from cmlang.cli.shared import Mark, json_option, reading_options, show_warnings
from cmlang.engine.backends import BACKENDS
from cmlang.views.terminal import missed


def _name_and_value(text: str) -> tuple[str, str]:
    name, equals, value = text.rpartition("=") if text.startswith("`") else text.partition("=")
    if not equals or not name.strip():
        raise click.BadParameter(f"write {text!r} as NAME=VALUE, such as rain=0.5", param_hint="--set")
    return name.strip(), value


@click.command()
@click.argument("model")
@click.argument("blocks", nargs=-1)
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print one tidy table, with a row for each number.")
@click.option("--trace", is_flag=True, help="Show every concept at every step or period.")
@click.option(
    "--set", "given", multiple=True, metavar="NAME=VALUE", help="Replace a concept's value or a setting."
)
@click.option(
    "--backend", type=click.Choice(list(BACKENDS)), default="auto", help="How the weights are stored."
)
@click.option("--seed", type=int, help="The seed of every random choice, in place of the model's.")
@click.option("--samples", type=int, help="How many times uncertain weights are drawn; 0 for none.")
@click.option("--jobs", type=click.IntRange(1), help="The most cores to use. Long work uses all by default.")
@click.option("--cluster", metavar="ADDRESS", help="Send long work to the Dask scheduler at this address.")
@reading_options
def run(
    model: str,
    blocks: tuple[str, ...],
    as_json: bool,
    as_csv: bool,
    trace: bool,
    given: tuple[str, ...],
    backend: str,
    seed: int | None,
    samples: int | None,
    jobs: int | None,
    cluster: str | None,
    sheet: str | None,
    decimal: Mark,
) -> None:
    """Run the baseline and every block, or those named.

    Example: cm run plan.cm --set budget=900
    """
    if as_json and as_csv:
        raise click.UsageError("choose one of --json and --csv")
    loaded = load(model, dict(map(_name_and_value, given)), sheet, decimal, seed, samples)
    with show_warnings(loaded), progress_bar() as progress:
        result = loaded.run(
            *blocks, trace=trace, backend=backend, jobs=jobs, cluster=cluster, progress=progress
        )
    click.echo(result.to_json() if as_json else result.to_csv() if as_csv else repr(result), nl=not as_csv)
    for verdict in result.missed_expectations:
        click.echo(missed(verdict), err=True)
    sys.exit(0 if result.ok else 1)
