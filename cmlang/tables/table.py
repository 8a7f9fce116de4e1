"""Finds the table in a grid: its header under any titles, and its rows above any notes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cache
from itertools import islice
from operator import itemgetter

from cmlang.arrays import Floats
from cmlang.diagnostics import Place, error
from cmlang.tables.dates import readings
from cmlang.tables.grid import Cell, CellPlace, Grid, filled, is_blank, text_of, unguarded
from cmlang.tables.numbers import NumberReader, is_missing, is_number

MOST_TITLE_ROWS = 100
_NOTE = re.compile(
    r"#(?! ?\d+$)|[*†]|(notes?|sources?|legend|key)\b ?([:.]|- )|(grand )?totals?:?$", re.IGNORECASE
)
_TIME = re.compile(r"\d\d? ?([:h] ?\d\d|[ap]\.?m\b|min)|\d{4}-\d\d-\d\d[T ]\d", re.IGNORECASE)


def key_of(text: str) -> str:
    """Headers match names whatever their letter case, spaces and underscores."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", text).casefold())


def first_rows(grid: Grid) -> list[int]:
    """Those among which the header is sought."""
    rows = (at for at, row in enumerate(grid.rows) if not all(map(is_blank, row)))
    return list(islice(rows, MOST_TITLE_ROWS))


def holds_any(grid: Grid, wanted: Collection[str]) -> bool:
    return any(key_of(text_of(cell)) in wanted for row in first_rows(grid) for cell in grid.rows[row])


def find_header(grid: Grid, wanted: Collection[str]) -> int:
    """The row with most of the wanted keys, among those about as full as the table's own rows."""
    candidates = first_rows(grid)
    if not candidates:
        raise error(f"{grid.title} is empty", CellPlace(grid, 0, 0), "it needs a header, and rows under it")
    sizes = {row: len(filled(grid.rows[row])) for row in candidates}
    usual = max(
        Counter(size for size in sizes.values() if size > 1).items(), key=itemgetter(1, 0), default=(1, 0)
    )[0]

    def likeness(row: int) -> tuple[int, bool, bool]:
        cells = [cell for cell in grid.rows[row] if not is_blank(cell)]
        full = sizes[row] >= max(min(2, usual), 0.7 * usual)
        matches = len({key_of(text_of(cell)) for cell in cells if isinstance(cell, str)}.intersection(wanted))
        return matches - (not full), full, not any(map(is_number, cells))

    best = max(candidates, key=likeness)
    return best if likeness(best)[0] > 0 else next(row for row in candidates if likeness(row)[1])


class Table:
    """`rows` are the grid's rows that hold the table's body. A column is known by its number in the grid."""

    def __init__(
        self,
        grid: Grid,
        header_row: int,
        numbers: NumberReader,
        shift: int = 0,
        is_entry: Callable[[Sequence[Cell]], bool] = lambda row: False,
    ) -> None:
        """`header_row` is -1 if there is none. With `shift` 1, it lacks its first cell, as R writes it.

        A row that passes `is_entry` is never taken for a note, even if it starts with Total or #.
        """
        self.grid, self.header_row, self.number_reader = grid, header_row, numbers
        self._shift, self._is_entry = shift, is_entry
        self._first_rows: dict[int, dict[Cell, int]] = {}
        written = grid.rows[header_row] if header_row >= 0 else ()
        self.header = [""] * shift + list(map(text_of, written))
        self.keys = list(map(key_of, self.header))
        # Most rows are settled by their first character, which keeps a million of them quick.
        self.rows = [
            at
            for at, row in enumerate(islice(grid.rows, header_row + 1, None), header_row + 1)
            if row
            and row != written
            and (
                type(first := row[0]) is not str
                or (first and first[0].isalnum())
                or first.lstrip("-")[:1].isalnum()
                or not self._is_filler(row)
            )
        ]
        while self.rows and self._is_note(self.rows[-1]):
            self.rows.pop()

    def _is_filler(self, row: Sequence[Cell]) -> bool:
        """A blank row, a ruled line or a comment."""
        texts = [text_of(row[column]) for column in filled(row)]
        if all(re.fullmatch(r"[-=_]{3,}", text) for text in texts):
            return True
        return bool(re.match(r"# (?!\d+$)", texts[0])) and not (
            key_of(texts[0]) in self.keys or any(map(is_number, row)) or self._is_entry(row)
        )

    def _is_note(self, row: int) -> bool:
        """A last row is a note if it says so, or if it is a lone remark in a table of several columns."""
        columns = filled(self.grid.rows[row])
        first = self.grid.rows[row][columns[0]]
        text = text_of(first)
        if (
            not isinstance(first, str)
            or is_number(first)
            or any(readings(first))
            or key_of(text) in self.keys
            or self._is_entry(self.grid.rows[row])
        ):
            return False
        # A remark with commas in it falls into several cells, of which none is a number.
        apart = row - 1 > self.header_row and not filled(self.grid.rows[row - 1])
        prose = " " in text and len(self.rows) > 1 and not any(map(is_number, self.grid.rows[row]))
        width = sum(map(bool, self.keys))
        remark = len(columns) == 1 < width or (
            prose and apart and (len(columns) < width or text.endswith(":"))
        )
        return bool(remark or _NOTE.match(text)) and self._first_row_with(first, columns[0]) == row

    def _first_row_with(self, cell: Cell, column: int) -> int:
        if column not in self._first_rows:
            self._first_rows[column] = {self.grid.cell(row, column): row for row in reversed(self.rows)}
        return self._first_rows[column][cell]

    def drop_units_row(self) -> None:
        """A row of units or subtitles under the header has text above a column's numbers, and no number."""
        if len(self.rows) > 1:
            first, second = (self.grid.rows[row] for row in self.rows[:2])
            values = (is_number(cell) or any(readings(cell)) or _TIME.match(text_of(cell)) for cell in first)
            if not any(values) and any(
                is_number(below) and not is_missing(cell) for cell, below in zip(first, second, strict=False)
            ):
                del self.rows[0]

    def find(self, keys: Sequence[str]) -> int | None:
        """The column with the first of these keys that any has."""
        for key in keys:
            if self.keys.count(key) > 1:
                second = self.keys.index(key, self.keys.index(key) + 1)
                raise error(
                    f"two columns are headed {self.header[second]}", self.header_place(second), "rename one"
                )
            if key in self.keys:
                return self.keys.index(key)
        return None

    def cells(self, column: int) -> list[Cell]:
        rows = self.grid.rows
        try:
            return [rows[row][column] for row in self.rows]
        except IndexError:
            return [self.grid.cell(row, column) for row in self.rows]

    def texts(self, column: int) -> list[str]:
        return each_distinct(text_of, self.cells(column))

    def remarks(self, column: int) -> list[str | None]:
        """Free text, with its line breaks. None for a blank."""
        texts = (cell if isinstance(cell, str) else text_of(cell) for cell in self.cells(column))
        return [
            None if is_blank(text) else unguarded(text) if self.grid.separator else text for text in texts
        ]

    def numbers(self, column: int) -> Floats:
        """NaN for each cell that is not a number."""
        return self.number_reader.read(self.cells(column), lambda row: self.place(row, column))

    def place(self, row: int, column: int) -> Place:
        return CellPlace(self.grid, self.rows[row], column)

    def header_place(self, column: int) -> Place:
        return CellPlace(self.grid, max(0, self.header_row), max(0, column - self._shift))

    def refuse_overhang(self) -> None:
        """A cell to the right of the last header means that its row has slipped, and its values with it."""
        width = max((column + 1 for column, key in enumerate(self.keys) if key), default=0)
        if self.grid.separator and max(map(len, self.grid.rows)) > width:
            for row in self.rows:
                for column in filled(self.grid.rows[row][width:]):
                    hint = f"put a name or number that holds a {self.grid.separator!r} in double quotes"
                    raise error(
                        "this row has more cells than the header",
                        CellPlace(self.grid, row, width + column),
                        hint,
                    )


def each_distinct(read: Callable[[Cell], str], cells: Sequence[Cell]) -> list[str]:
    return list(map(cache(read), cells))
