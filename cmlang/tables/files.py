"""Opens CSV files and workbooks as grids."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from pathlib import Path

from cmlang.diagnostics import Place, Source, Span, error
from cmlang.sources import ANY_ENCODING, read_text
from cmlang.tables import WORKBOOK_SUFFIXES
from cmlang.tables.grid import Grid
from cmlang.text import did_you_mean, listed

_SAMPLE_LINES = 200


def read_grids(path: Path, wanted_at: Place | None) -> list[Grid]:
    """The one grid of a text file, or each worksheet that holds anything."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        from cmlang.tables.workbooks import read_workbook

        return read_workbook(path, wanted_at)
    return [_delimited(str(path), read_text(path, wanted_at, ANY_ENCODING))]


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


def _delimited(file: str, text: str) -> Grid:
    # Excel takes a first line such as sep=; as the word on the separator.
    stated = re.match(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', text, re.IGNORECASE)
    stream = io.StringIO(text[stated.end() :] if stated else text, newline="")
    separator = stated[1] if stated and stated[1] not in '"\r ' else _separator(stream)
    stream.seek(0)
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=True)
    rows: list[tuple[str, ...]] = []
    try:
        rows.extend(map(tuple, reader))
    except csv.Error:
        source = Source(file, text)
        line = len(rows) + sum(len(re.findall(r"\r\n?|\n", "|".join(row))) for row in rows)
        start = source.line_starts[min(line, len(source.line_starts) - 1)]
        quote = max(start, source.text.find('"', start, start + 100_000))
        hint = 'a quoted cell ends with " just before the separator, and a " inside it is written twice'
        raise error("the quotes in this row do not pair up", Span(source, quote, quote + 1), hint) from None
    return Grid(file, None, rows, separator)


def _separator(stream: io.StringIO) -> str:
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
