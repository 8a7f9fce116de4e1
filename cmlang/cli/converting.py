"""`cm convert`."""

import click

from cmlang.api import load
from cmlang.cli.shared import Mark, reading_options, show_warnings
from cmlang.text import printable


@click.command()
@click.argument("source", metavar="IN")
@click.argument("target", metavar="OUT")
@reading_options
@click.option(
    "--layout", type=click.Choice(["matrix", "links"]), help="How a table that is written is laid out."
)
@click.option("--force", is_flag=True, help="Replace OUT if it exists.")
def convert(
    source: str, target: str, sheet: str | None, decimal: Mark, layout: str | None, force: bool
) -> None:
    """Write a map in another format: .cm, .json, .mmp, .csv, .tsv, .xlsx, .graphml or .dot.

    Example: cm convert workshop.mmp workshop.cm
    """
    model = load(source, sheet=sheet, decimal=decimal)
    with show_warnings(model):
        losses = model.save(target, layout=layout, force=force)
    for loss in losses:
        click.echo(f"cm: warning: {printable(loss)}", err=True)
    click.echo(f"Wrote {printable(target)}.")
