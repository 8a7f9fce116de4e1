"""Files and folders as a command's arguments."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from cmlang.diagnostics import error

paths_argument = click.argument("paths", nargs=-1, required=True)


def model_files(paths: Sequence[str]) -> Iterator[Path]:
    for path in map(Path, paths):
        if not path.is_dir():
            yield path
            continue
        found = [
            file
            for file in sorted(path.rglob("*.[cC][mM]"))
            if not any(part.startswith(".") for part in file.relative_to(path).parts) and file.is_file()
        ]
        if not found:
            raise error(f"there is no .cm file in {path}", None, "name a model, or a folder that holds some")
        yield from found
