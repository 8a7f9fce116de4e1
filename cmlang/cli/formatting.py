"""`cm fmt`."""

import sys
from pathlib import Path

import click

from cmlang.cli.paths import model_files, paths_argument
from cmlang.diagnostics import CmError, Source, error
from cmlang.sources import read_source, rewrite_source
from cmlang.syntax.formatting import formatted, in_style_of
from cmlang.text import counted, printable


@click.command()
@paths_argument
@click.option("--check", is_flag=True, help="Change nothing; list the files that would change, and exit 1.")
def fmt(paths: tuple[str, ...], check: bool) -> None:
    """Lay out files and folders in the one standard way. A path of - is standard input.

    Example: cm fmt --check models/
    """
    if "-" in paths:
        if len(paths) > 1:
            raise error("- cannot be given with other paths", None, "format standard input on its own")
        sys.exit(_format_input(check))
    files = list(dict.fromkeys(model_files(paths)))
    changed = faulty = 0
    for path in files:
        try:
            if _format_file(path, check):
                changed += 1
                click.echo(printable(str(path)))
        except CmError as fault:
            faulty += 1
            click.echo(f"{fault}\n", err=True)
    summary = f"{changed:,} of {counted(len(files), 'file')} {'would change' if check else 'changed'}"
    click.echo(summary + (f"; {faulty:,} left alone for errors." if faulty else "."), err=True)
    sys.exit(2 if faulty else 1 if check and changed else 0)


def _format_file(path: Path, check: bool) -> bool:
    if path.suffix.lower() != ".cm" and path.exists():
        raise error(f"{path} is not a .cm file", None, "cm convert makes one from another tool's map")
    source = read_source(path)
    text = formatted(source)
    if text != source.text and not check:
        rewrite_source(source, text)
    return text != source.text


def _format_input(check: bool) -> int:
    try:
        old = sys.stdin.buffer.read().decode("utf-8")
    except UnicodeDecodeError:
        raise error("standard input is not text in UTF-8", None, "name the file instead") from None
    source = Source("<stdin>", old)
    text = formatted(source)
    if not check:
        click.echo(in_style_of(old, text).encode("utf-8"), nl=False)
    elif text != source.text:
        click.echo(source.name)
    return int(check and text != source.text)
