"""`cm report`."""

import sys
from pathlib import Path
from typing import Unpack

import click

from cmlang.api import load
from cmlang.cli.progress import progress_bar
from cmlang.cli.shared import Loading, reading_options, running_options, show_warnings
from cmlang.text import printable
from cmlang.views.terminal import missed


@click.command()
@click.argument("model")
@click.option(
    "-o", "--output", metavar="FILE", help="The page to write. By default, MODEL's name with .html."
)
@click.option("--force", is_flag=True, help="Replace a file that is not an earlier report.")
@running_options
@reading_options
def report(model: str, output: str | None, force: bool, jobs: int | None, **loading: Unpack[Loading]) -> None:
    """Run the model, and write one HTML page with its map, figures and tables.

    Example: cm report plan.cm -o report.html
    """
    loaded = load(model, **loading)
    output = output or str(Path(model).with_suffix(".html"))
    with show_warnings(loaded), progress_bar() as progress:
        result = loaded.report(output, force, jobs, progress)
    click.echo(f"Wrote {printable(output)}.")
    for verdict in result.missed_expectations:
        click.echo(missed(verdict), err=True)
    sys.exit(0 if result.ok else 1)
