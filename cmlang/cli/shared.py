"""What several commands have in common."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, TypeVar

import click

from cmlang.api import Diagnostic, Model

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


json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object, at full precision."
)


@contextmanager
def show_warnings(model: Model) -> Iterator[None]:
    """Those of its text at once, and those that learning adds afterwards."""

    def show(warnings: Sequence[Diagnostic]) -> None:
        for warning in warnings:
            click.echo(f"{warning}\n", err=True)

    show(early := model.warnings)
    try:
        yield
    finally:
        show(model.warnings[len(early) :])
