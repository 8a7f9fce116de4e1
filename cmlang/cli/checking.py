"""`cm check` and `cm test`, which take files and folders."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from cmlang.api import Model, load
from cmlang.cli.paths import model_files, paths_argument
from cmlang.cli.shared import Mark, json_option, reading_options, show_warnings
from cmlang.diagnostics import CmError, Diagnostic
from cmlang.resolve.includes import is_fragment
from cmlang.sources import read_source
from cmlang.studies.results import FORMAT, Verdict
from cmlang.text import counted
from cmlang.views.terminal import missed


def _load_all(paths: Sequence[str], sheet: str | None, decimal: Mark) -> list[Model | CmError]:
    """A file that is only a part of another, such as one with `= ?` values, is checked through that one."""
    loaded: dict[Path, Model | CmError] = {}
    for path in dict.fromkeys(model_files(paths)):
        try:
            loaded[path] = load(path, sheet=sheet, decimal=decimal)
        except CmError as fault:
            loaded[path] = fault
    parts = frozenset[Path]().union(
        *(each.included_files for each in loaded.values() if isinstance(each, Model))
    )
    return [
        each
        for path, each in loaded.items()
        if not (path.suffix == ".cm" and path.resolve() in parts and is_fragment(read_source(path)))
    ]


def _as_data(diagnostic: Diagnostic) -> dict[str, object]:
    file, line, column = diagnostic.position() if diagnostic.place else (None, None, None)
    severity, message, _, hint, _ = diagnostic
    return {
        "severity": severity,
        "file": file,
        "line": line,
        "column": column,
        "message": message,
        "hint": hint,
    }


@click.command()
@paths_argument
@json_option
@reading_options
def check(paths: tuple[str, ...], as_json: bool, sheet: str | None, decimal: Mark) -> None:
    """Report every error and warning, and run nothing.

    Example: cm check models/
    """
    loaded = _load_all(paths, sheet, decimal)
    found = [
        each for item in loaded for each in (item.warnings if isinstance(item, Model) else item.diagnostics)
    ]
    errors = sum(each.severity == "error" for each in found)
    for diagnostic in found:
        click.echo(f"{diagnostic}\n", err=True)
    counts = f"{counted(errors, 'error')}, {counted(len(found) - errors, 'warning')}"
    summary = f"{counted(len(loaded), 'model')}: {counts}."
    click.echo(
        json.dumps({"format": FORMAT, "diagnostics": list(map(_as_data, found))}) if as_json else summary
    )
    sys.exit(2 if errors else 0)


@click.command()
@paths_argument
@json_option
@reading_options
def test(paths: tuple[str, ...], as_json: bool, sheet: str | None, decimal: Mark) -> None:
    """Run the expect lines of files and folders.

    Example: cm test models/
    """
    verdicts: list[Verdict] = []
    faults: list[Diagnostic] = []
    for item in _load_all(paths, sheet, decimal):
        try:
            if isinstance(item, CmError):
                raise item
            with show_warnings(item):
                verdicts += item.test()
        except CmError as fault:
            click.echo(f"{fault}\n", err=True)
            faults += fault.diagnostics
    misses = [missed(verdict) for verdict in verdicts if not verdict["met"]]
    if as_json:
        click.echo(
            json.dumps(
                {"format": FORMAT, "expectations": verdicts, "diagnostics": list(map(_as_data, faults))}
            )
        )
    else:
        unrun = "; a model with errors was not tested" if faults else ""
        click.echo(
            "\n".join(
                [
                    *misses,
                    f"{len(verdicts) - len(misses):,} of {counted(len(verdicts), 'expectation')} met{unrun}.",
                ]
            )
        )
    sys.exit(2 if faults else 1 if misses else 0)
