"""The command `cm`. This is the only code that prints or exits."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

import click

from cmlang.diagnostics import CmError
from cmlang.sources import reason_of
from cmlang.text import one_of, printable

# Each command's module, which has a function of that name. It loads only when the command is used.
COMMANDS = {
    "run": "running",
    "check": "checking",
    "test": "checking",
    "report": "reporting",
    "analyze": "analysing",
    "explain": "analysing",
    "prune": "analysing",
    "fit": "learning",
    "predict": "learning",
    "convert": "converting",
    "fmt": "formatting",
    "diff": "comparing",
    "init": "starting",
    "lsp": "serving",
}


class _SystemFault(Exception):
    """Such as a full disk or a closed pipe."""


@contextmanager
def _system_faults() -> Iterator[None]:
    """Gets them past click, which gives a closed pipe status 1: that of a missed goal."""
    try:
        yield
    except OSError as fault:
        cause = f"{fault.filename}: " * bool(fault.filename) + reason_of(fault)
        raise _SystemFault(printable(cause)) from fault


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _system_faults():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _system_faults():
            return super().invoke(ctx)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            ctx.fail(f"there is no command {printable(cmd_name)}; {one_of(cmd_name, list(COMMANDS))}")
        command: click.Command = getattr(import_module(f"cmlang.cli.{COMMANDS[cmd_name]}"), cmd_name)
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="cmlang", prog_name="cm")
def cm() -> None:
    """Run cognitive models: what if, and what must we do?

    Exit status: 0 done, 1 an expectation or goal was missed, 2 a fault in the model, the call or the
    writing, 130 interrupted.
    """


def command_line() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        cm(prog_name="cm")
    except CmError as fault:
        click.echo(fault, err=True)
        sys.exit(2)
    except _SystemFault as fault:
        with suppress(OSError):
            click.echo(f"cm: error: the output is incomplete: {fault}", err=True)
        # Python flushes both streams as it ends, which would fail again.
        for descriptor in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        sys.exit(2)
    except MemoryError:
        click.echo("cm: error: this machine has too little memory for this model", err=True)
        sys.exit(2)
