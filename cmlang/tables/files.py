"""Opens CSV files and workbooks as grids."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TextIO

from cmlang import limits
from cmlang.diagnostics import FilePlace, Place, Source, Span, error
from cmlang.sources import ANY_ENCODING, decoded, read_bytes, with_ascii_signs
from cmlang.tables import WORKBOOK_SUFFIXES
from cmlang.tables.counting import has_more_cells
from cmlang.tables.grid import Grid
from cmlang.text import did_you_mean, listed

_SAMPLE_LINES = 200
_OPENING_BYTES = 2**19


def read_grids(path: Path, wanted_at: Place | None) -> list[Grid]:
    content = read_bytes(path, wanted_at)
    if len(content) > limits.TABLE_CELLS and path.suffix.lower() not in WORKBOOK_SUFFIXES:
        opening_rows(str(path), with_ascii_signs(content))
    return grids_in(content, path, wanted_at)


def grids_in(content: bytes, path: Path, wanted_at: Place | None) -> list[Grid]:
    """The one grid of a text file, or each worksheet that holds anything.

    A large text file must have been through `opening_rows`, which counts its cells.
    """
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        from cmlang.tables.workbooks import read_workbook

        return read_workbook(str(path), content)
    return [_delimited(str(path), decoded(content, path, wanted_at, ANY_ENCODING))]


def opening_rows(file: str, content: bytes) -> Grid:
    """Enough of a large text file to tell its layout. One with too many cells is refused."""
    text = content[:_OPENING_BYTES].decode("utf-8-sig", "replace")
    separator, lines = _separated(text)
    rows: list[tuple[str, ...]] = []
    with suppress(csv.Error):  # reading the whole file reports it
        rows.extend(map(tuple, islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), 1_000)))
    if len(content) > limits.TABLE_CELLS and has_more_cells(content, separator, limits.TABLE_CELLS):
        message = f"this table is past the limit of {limits.TABLE_CELLS:,} cells"
        raise error(message, FilePlace(file), "leave out the rows and columns that the model does not need")
    return Grid(file, None, rows[:-1], separator)


def named_sheet(grids: list[Grid], name: str, wanted_at: Place | None) -> Grid:
    if grids and grids[0].sheet is None:
        raise error(
            f"{grids[0].file} is not a workbook, so it has no sheets", wanted_at, "leave the sheet out"
        )
    for same in (str, lambda text: text.strip().casefold()):
        for grid in grids:
            if same(grid.sheet or "") == same(name):
                return grid
    hint = did_you_mean(name, (grid.sheet or "" for grid in grids)) or f"its sheets are {sheet_names(grids)}"
    raise error(f'the workbook has no sheet "{name}" with anything on it', wanted_at, hint)


def sheet_names(grids: list[Grid]) -> str:
    return listed([f'"{grid.sheet}"' for grid in grids]) or "empty"


def _separated(text: str) -> tuple[str, TextIO]:
    """The separator, and the text's lines."""
    # Excel takes a first line such as sep=; as the word on the separator.
    stated = re.match(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', text, re.IGNORECASE)
    # A StringIO would take four bytes for each character.
    content = io.BytesIO((text[stated.end() :] if stated else text).encode())
    stream = io.TextIOWrapper(content, "utf-8", newline="")
    separator = stated[1] if stated and stated[1] not in '"\r ' else _separator(stream)
    stream.seek(0)
    return separator, stream


def _delimited(file: str, text: str) -> Grid:
    separator, stream = _separated(text)
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=True)
    rows: list[tuple[str, ...]] = []
    is_wide = text.count("\n", 0, 100_000) < 100
    try:
        rows.extend(map(_sharing_texts if is_wide else tuple, reader))
    except csv.Error:
        source = Source(file, text)
        line = len(rows) + sum(len(re.findall(r"\r\n?|\n", "|".join(row))) for row in rows)
        start = source.line_starts[min(line, len(source.line_starts) - 1)]
        quote = max(start, source.text.find('"', start, start + 100_000))
        hint = 'a quoted cell ends with " just before the separator, and a " inside it is written twice'
        raise error("the quotes in this row do not pair up", Span(source, quote, quote + 1), hint) from None
    return Grid(file, None, rows, separator)


def _sharing_texts(row: list[str]) -> tuple[str, ...]:
    """A large matrix is mostly 0.0, which would take 60 bytes each time."""
    return tuple(map(dict(zip(row, row, strict=True)).__getitem__, row))


def _separator(stream: TextIO) -> str:
    """The one that gives the most rows of one width. A comma, which may be decimal, loses ties."""
    lines = list(islice((line[:100_000] for line in stream if line.strip()), _SAMPLE_LINES))

    def evenness(separator: str) -> int:
        sample = lines
        if separator == ",":
            sample = [
                re.sub(r"(?<=\d),(?=\d)", ".", line) if re.search(r"[;\t]", line) else line for line in lines
            ]
        try:
            widths = Counter(map(len, csv.reader(sample, delimiter=separator, skipinitialspace=True)))
        except csv.Error:
            return 0
        split = sum(count for width, count in widths.items() if width > 1)
        return split + max((count for width, count in widths.items() if width > 1), default=0)

    if (
        lines[1:]
        and "," not in lines[0]
        and all(re.fullmatch(r"-?[\d.]+(,\d+)?\s*", line) for line in lines[1:])
    ):
        return ";"  # one column of numbers with decimal commas
    best = max("\t;,|", key=evenness)
    return best if evenness(best) else ","
