"""`cm analyze`, `cm explain` and `cm prune`."""

from typing import Unpack

import click

from cmlang.api import load
from cmlang.cli.shared import Loading, Mark, json_option, reading_options, running_options, show_warnings
from cmlang.text import printable


@click.command()
@click.argument("model")
@click.option("--on", metavar="NAME", help="Give the influence on this concept only.")
@json_option
@running_options
@reading_options
def analyze(model: str, on: str | None, as_json: bool, jobs: int | None, **loading: Unpack[Loading]) -> None:
    """Show a map's structure, loops, stability and influence.

    Example: cm analyze lake.cm --on fish
    """
    loaded = load(model, **loading)
    with show_warnings(loaded):
        study = loaded.analyze(on, jobs)
    click.echo(study.to_json() if as_json else repr(study))


@click.command()
@click.argument("model")
@click.argument("block")
@click.argument("concept")
@click.option("--case", type=click.IntRange(1), help="Which case of a block with vary lines, from 1.")
@click.option("--paths", type=click.IntRange(0), default=10, help="How many paths to list; 10 by default.")
@json_option
@running_options
@reading_options
def explain(
    model: str,
    block: str,
    concept: str,
    case: int | None,
    paths: int,
    as_json: bool,
    jobs: int | None,
    **loading: Unpack[Loading],
) -> None:
    """Split a block's change in a concept among its levers and paths.

    Example: cm explain lake.cm cleanup fish
    """
    loaded = load(model, **loading)
    with show_warnings(loaded):
        study = loaded.explain(block, concept, case, paths, jobs)
    click.echo(study.to_json() if as_json else repr(study))


@click.command()
@click.argument("model")
@click.option("--below", type=float, metavar="SIZE", help="Drop the links that are smaller than this.")
@click.option("--top", type=int, metavar="COUNT", help="Keep each concept's largest incoming links.")
@click.option("--within", type=float, metavar="EPS", help="Drop links while no result of --on moves by more.")
@click.option("--on", metavar="NAME", help="The concept whose results are compared.")
@click.option("-o", "--output", metavar="FILE", help="Write the model to this .cm file.")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@json_option
@reading_options
def prune(
    model: str,
    below: float | None,
    top: int | None,
    within: float | None,
    on: str | None,
    output: str | None,
    force: bool,
    as_json: bool,
    sheet: str | None,
    decimal: Mark,
) -> None:
    """Print a simpler model, and say how far its results differ.

    Example: cm prune lake.cm --within 0.01 --on fish -o simple.cm
    """
    loaded = load(model, sheet=sheet, decimal=decimal)
    with show_warnings(loaded):
        study = loaded.prune(below, top, within, on, output, force)
    if as_json:
        click.echo(study.to_json())
        return
    click.echo(study.data["model"] if output is None else f"Wrote {printable(output)}.\n", nl=False)
    click.echo(repr(study), err=True)
