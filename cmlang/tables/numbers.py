"""Numbers as people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from cmlang import limits
from cmlang.arrays import Floats
from cmlang.diagnostics import Place, error
from cmlang.tables.grid import Cell, Grid, text_of

_MISSING = {
    *("", "-", "--", "–", "—", ".", "..", "...", "…", "?", ":"),
    *(
        "na",
        "n/a",
        "n.a.",
        "n.a",
        "n/d",
        "n.d.",
        "#n/a",
        "#na",
        "<na>",
        "nan",
        "null",
        "none",
        "nil",
        "missing",
    ),
}
_DRESSED = re.compile(
    r"'?(?:=\")?(\()?([-+]?) ?[$€£¥₴₹]? ?([-+]?)([\d.,' ]*\d\.?)(e[-+]?\d+)? ?([%$€£¥₴₹]?)(-?)(\))?\"?"
)
_LOOK_ALIKES = str.maketrans("−–‐‑’", "----'")
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_WELL_FORMED = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}([{other} '])(?:\d{{2,3}}\1)*\d{{3}})(?:[{mark}]\d*)?")
    for mark, other in (".,", ",.")
}


class _Reading(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma. None where it cannot be."""

    point: float | None
    comma: float | None


_NOT_A_NUMBER = _Reading(None, None)


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.strip().casefold() in _MISSING


def is_number(cell: Cell) -> bool:
    return _reading(cell) != _NOT_A_NUMBER


def _reading(cell: Cell) -> _Reading:
    if not isinstance(cell, str):
        return _Reading(cell, cell) if isinstance(cell, float) else _NOT_A_NUMBER
    if len(cell) > 100 or re.search("[²³¹⁰-⁹]", cell):  # a footnote mark is no digit
        return _NOT_A_NUMBER
    found = _DRESSED.fullmatch(unicodedata.normalize("NFKC", cell).strip().lower().translate(_LOOK_ALIKES))
    if not found:
        return _NOT_A_NUMBER
    opened, sign, late_sign, digits, exponent, unit, trailing, closed = found.groups()
    signs = (opened or "") + sign + late_sign + trailing
    if len(signs) > 1 or bool(opened) != bool(closed):
        return _NOT_A_NUMBER
    power = int(exponent[1:] if exponent else 0) - 2 * (unit == "%")

    def value(mark: str) -> float | None:
        if not _WELL_FORMED[mark].fullmatch(digits):
            return None
        plain = re.sub(rf"[^\d{mark}]", "", digits).replace(",", ".")
        return float(f"{'-' if signs in ('(', '-') else ''}{plain}e{power}")

    return _Reading(value("."), value(","))


def _sole_mark(readings: Iterable[_Reading]) -> str | None:
    """The decimal mark that these cells prove, if they prove one and not the other."""
    marks = {
        "." if each.comma is None else ","
        for each in readings
        if (each.point is None) != (each.comma is None)
    }
    return marks.pop() if len(marks) == 1 else None


class NumberReader:
    """A cell such as 1.234 is settled by `decimal`, else by its column, else by the rest of its sheet."""

    def __init__(self, grid: Grid, decimal: str | None, setting: str) -> None:
        """`setting` tells the user how to give the mark, with {} in its place."""
        self.grid, self.decimal, self.setting = grid, decimal, setting

    @cached_property
    def _sheet_mark(self) -> str | None:
        cells = {cell for row in self.grid.rows[:10_000] for cell in row}
        return _sole_mark(map(_reading, cells))

    def read(self, cells: Sequence[Cell], place: Callable[[int], Place]) -> Floats:
        """NaN for each cell that is not a number."""
        values = self._all_plain(cells)
        if values is None:
            readings = {cell: _reading(cell) for cell in dict.fromkeys(cells)}
            mark = self.decimal or _sole_mark(readings.values())
            known = {cell: self._settled(cell, reading, mark) for cell, reading in readings.items()}
            for cell in (cell for cell, value in known.items() if value is None):
                point, comma = (f"{value:.12g}" for value in readings[cell])
                hint = (
                    f"say which is the decimal mark: {self.setting.format('.')} or {self.setting.format(',')}"
                )
                message = f"{text_of(cell)} could mean {point} or {comma}, and no other number settles it"
                raise error(message, place(cells.index(cell)), hint)
            values = np.array(list(map(known.__getitem__, cells)), dtype=float)
        for at in np.flatnonzero(np.abs(values) > limits.MAGNITUDE)[:1].tolist():
            raise error(
                f"this number is beyond the limit of {limits.MAGNITUDE:g}", place(at), "use a larger unit"
            )
        return values

    def _settled(self, cell: Cell, reading: _Reading, mark: str | None) -> float | None:
        point, comma = reading
        if point is None or comma is None or point == comma:
            return comma if comma is not None else point if point is not None else np.nan
        mark = mark or self._sheet_mark
        if mark is None and self.grid.separator == "," and "." in str(cell):
            mark = "."
        return None if mark is None else point if mark == "." else comma

    def _all_plain(self, cells: Sequence[Cell]) -> Floats | None:
        """The quick way for a column in which Python reads every cell, and some cell proves the point."""
        with suppress(ValueError, TypeError):
            values = np.fromiter(cells, np.float64, len(cells))
            texts = cast(Sequence[str], cells)
            if not self.grid.separator:
                texts = [cell for cell in cells if type(cell) is str]
            dotted = (text.strip(" +-") for text in texts if "." in text)
            joined = "".join(texts)
            proved = "." not in joined or not all(map(_EITHER_WAY.fullmatch, dotted))
            if proved and self.decimal != "," and np.isfinite(values).all() and "_" not in joined:
                return values
        return None
