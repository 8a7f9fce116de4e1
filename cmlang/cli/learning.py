"""`cm fit` and `cm predict`."""

import json

import click

from cmlang import limits
from cmlang.api import load
from cmlang.cli.progress import progress_bar
from cmlang.cli.shared import json_option, show_warnings
from cmlang.studies.results import FORMAT
from cmlang.text import listed, printable, spell


@click.command()
@click.argument("model")
@click.option("--write", is_flag=True, help="Put each estimate into the file, in place of its ?.")
@json_option
def fit(model: str, write: bool, as_json: bool) -> None:
    """Show the weights that the data give for each ?.

    Example: cm fit growth.cm --write
    """
    loaded = load(model)
    with show_warnings(loaded), progress_bar() as progress:
        estimates = loaded.fit(progress=progress)
        if write:
            loaded.write_fit()
    click.echo(
        json.dumps({"format": FORMAT, "fit": estimates.data}, allow_nan=False) if as_json else repr(estimates)
    )
    if write:
        from cmlang.api.learning import still_open

        note = f"Wrote the estimates into {printable(model)}.\n"
        note += "They now count as known, so draws no longer include their error."
        if kept := still_open(loaded):
            names = listed(list(map(spell, kept)), most=6)
            note += f"\nEach ? into {names} stays, so that strongest chooses the same inputs."
        else:
            note += "\nA fit block, with any expect lines in it, is idle until there is a ? again."
        click.echo(note if as_json else f"\n{note}", err=as_json)


@click.command()
@click.argument("model")
@click.argument("block")
@click.argument("table", required=False)
@click.option(
    "--ahead", type=click.IntRange(1, limits.PERIODS), help="Forecast this many steps past the last row."
)
@click.option("--save", metavar="FILE", help="Keep the trained network in this file.")
@click.option("--load", "saved", metavar="FILE", help="Use a saved network, and train nothing.")
@click.option("--force", is_flag=True, help="Let --save replace any file, not just an earlier save.")
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook that holds the rows.")
@click.option("--csv", "as_csv", is_flag=True, help="Print the answers as a table for a spreadsheet.")
@json_option
def predict(
    model: str,
    block: str,
    table: str | None,
    ahead: int | None,
    save: str | None,
    saved: str | None,
    force: bool,
    sheet: str | None,
    as_csv: bool,
    as_json: bool,
) -> None:
    """Give a network's answers for the rows of TABLE, or of its own data.

    Example: cm predict sunspots.cm cycle --ahead 5
    """
    if as_json and as_csv:
        raise click.UsageError("choose one of --json and --csv")
    loaded = load(model)
    with show_warnings(loaded), progress_bar() as progress:
        network = loaded.network(block, load=saved, progress=progress)
        only_saves = save and not (table or ahead or as_json or as_csv)
        answers = None if only_saves else network.predict(table, ahead=ahead or 0, sheet=sheet)
        if save:
            network.save(save, force)
    if answers is None:
        click.echo(f"Saved the network in {printable(str(save))}.")
    else:
        click.echo(
            answers.to_json() if as_json else answers.to_csv() if as_csv else repr(answers), nl=not as_csv
        )
