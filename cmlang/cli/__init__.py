"""The command `cm`. This is the only code that prints or exits."""

import io
import sys

import click

from cmlang.cli.checking import check, test
from cmlang.cli.converting import convert
from cmlang.cli.learning import fit, predict
from cmlang.cli.running import run
from cmlang.diagnostics import CmError


@click.group(
    commands=[run, check, test, fit, predict, convert],
    context_settings={"help_option_names": ["-h", "--help"]},
)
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
