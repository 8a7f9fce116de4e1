"""Opens a file of any format as a syntax tree."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from cmlang.diagnostics import Place, Report, Source, error
from cmlang.formats.selection import FOREIGN_SUFFIXES, Selection
from cmlang.resolve.cursor import Cursor
from cmlang.resolve.settings import read_decimal
from cmlang.sources import read_source
from cmlang.syntax.parser import parse
from cmlang.syntax.tree import Document
from cmlang.tables import TABLE_SUFFIXES
from cmlang.text import quoted, spell


class Opened(NamedTuple):
    """`about` and `unread` are as in MapFile. `member` names one of several maps in a file."""

    document: Document
    about: tuple[tuple[str, str], ...] = ()
    unread: tuple[str, ...] = ()
    member: str | None = None
    rated: bool = False


USE_OPTIONS = {
    "sheet": Cursor.text,
    "except": lambda cursor: tuple(cursor.text() for _ in cursor.each()),
    "decimal": read_decimal,
}


def selection_of(options: Mapping[str, Any], line: Place | None, in_panel: bool = False) -> Selection:
    """From what USE_OPTIONS read."""
    return Selection(line, options.get("sheet"), options.get("except", ()), options.get("decimal"), in_panel)


def open_all(path: Path, selection: Selection, report: Report) -> list[Opened]:
    """Each map in the file. There are several only in a survey, or for a panel."""
    suffix = path.suffix.lower()
    if suffix not in TABLE_SUFFIXES and (selection.sheet is not None or selection.excepted):
        raise error(
            f"{path.name} is not a workbook, so it has no sheets", selection.place, "leave the sheet out"
        )
    if suffix not in FOREIGN_SUFFIXES:
        return [Opened(parse(read_source(path, selection.place), report))]
    from cmlang.formats.reading import as_document, read_maps

    errors = report.error_count
    maps = read_maps(path, selection, report)
    if report.error_count > errors:
        report.stop_on_errors()
    return [
        Opened(as_document(map, report), tuple(map.about.items()), tuple(map.unread), map.member, map.rated)
        for map in maps
    ]


def open_one(path: Path, selection: Selection, report: Report) -> Opened:
    """A survey is a panel of its experts."""
    first, *_ = open_all(path, selection, report)
    if not first.rated:
        return first
    sheet = "" if selection.sheet is None else f" sheet {quoted(selection.sheet)}"
    sheet += " except " + ", ".join(map(quoted, selection.excepted)) if selection.excepted else ""
    name = spell(" ".join(path.stem.replace("`", "'").split()) or "survey")
    text = f"panel {name} {{\n  use {quoted(path.name)}{sheet}\n  combine = centroid\n}}"
    return Opened(parse(Source(str(path), text, generated=True), report))
