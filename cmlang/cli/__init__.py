"""The command `cm`. This is the only code that prints or exits."""

import io
import sys
from importlib import import_module

import click

from cmlang.diagnostics import CmError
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


class _Commands(click.Group):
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

    Exit status: 0 done, 1 an expectation or goal was missed, 2 a fault in the model or the call,
    130 interrupted.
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
    except MemoryError:
        click.echo("cm: error: this machine has too little memory for this model", err=True)
        sys.exit(2)
