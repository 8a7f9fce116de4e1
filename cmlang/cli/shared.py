"""What several commands have in common."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, TypedDict, TypeVar

import click

from cmlang.api import Diagnostic, Model

Mark = Literal[".", ","] | None
Command = TypeVar("Command", bound=Callable[..., None])


class Loading(TypedDict):
    """Those of `reading_options` and `running_options` that a command passes on to `load`."""

    sheet: str | None
    decimal: Mark
    set: dict[str, str]
    seed: int | None
    samples: int | None


def reading_options(command: Command) -> Command:
    sheet = click.option("--sheet", metavar="NAME", help="The sheet of a workbook that holds the map.")
    decimal = click.option(
        "--decimal",
        type=click.Choice([".", ","]),
        help="The decimal mark of a table, if 1.234 leaves it open.",
    )
    return sheet(decimal(command))


def _name_and_value(text: str) -> tuple[str, str]:
    name, equals, value = text.rpartition("=") if text.startswith("`") else text.partition("=")
    if not equals or not name.strip():
        raise click.BadParameter(f"write {text!r} as NAME=VALUE, such as rain=0.5", param_hint="--set")
    return name.strip(), value


def running_options(command: Command) -> Command:
    options = (
        click.option(
            "--set",
            multiple=True,
            metavar="NAME=VALUE",
            callback=lambda _context, _option, texts: dict(map(_name_and_value, texts)),
            help="Replace a concept's value or a setting.",
        ),
        click.option("--seed", type=int, help="The seed of every random choice, in place of the model's."),
        click.option("--samples", type=int, help="How many times uncertain weights are drawn; 0 for none."),
        click.option(
            "--jobs", type=click.IntRange(1), help="The most cores to use. Long work uses all by default."
        ),
    )
    for option in reversed(options):
        command = option(command)
    return command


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
