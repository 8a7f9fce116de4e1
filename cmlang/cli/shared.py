"""What several commands have in common."""

from collections.abc import Callable
from typing import Literal, TypeVar

import click

from cmlang.api import Model

Mark = Literal[".", ","] | None
Command = TypeVar("Command", bound=Callable[..., None])


def reading_options(command: Command) -> Command:
    sheet = click.option("--sheet", metavar="NAME", help="The sheet of a workbook that holds the map.")
    decimal = click.option(
        "--decimal",
        type=click.Choice([".", ","]),
        help="The decimal mark of a table, if 1.234 leaves it open.",
    )
    return sheet(decimal(command))


def show_warnings(model: Model) -> None:
    for warning in model.warnings:
        click.echo(f"{warning}\n", err=True)
