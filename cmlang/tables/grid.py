"""A sheet's cells as they were saved, and places in it."""

import datetime
import re
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from cmlang.diagnostics import Location

# Text from a CSV file. A workbook adds numbers and dates.
Cell: TypeAlias = str | float | datetime.date


class Grid(NamedTuple):
    """Rows may differ in length. `separator` is "" for a workbook."""

    file: str
    sheet: str | None
    rows: Sequence[Sequence[Cell]]
    separator: str = ""

    def cell(self, row: int, column: int) -> Cell:
        cells = self.rows[row] if row < len(self.rows) else ()
        return cells[column] if 0 <= column < len(cells) else ""

    @property
    def title(self) -> str:
        return self.file if self.sheet is None else f'the sheet "{self.sheet}"'


class CellPlace(NamedTuple):
    """Rows and columns count from 0 here, and are shown as a spreadsheet shows them."""

    grid: Grid
    row: int
    column: int

    def locate(self) -> Location:
        grid, row, column = self
        texts = [text_of(grid.cell(row, each))[:60] for each in range(column + 4)]
        start = sum(map(len, texts[:column])) + 3 * column
        line = " | ".join(texts).rstrip(" |").ljust(start + 1)
        sheet = "" if grid.sheet is None else f'sheet "{grid.sheet}", '
        detail = f"{sheet}cell {column_letters(column)}{row + 1}"
        return Location(grid.file, row + 1, column + 1, line, (start, start + len(texts[column])), detail)


def column_letters(column: int) -> str:
    return (column_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def text_of(cell: Cell) -> str:
    """With white space trimmed and folded, and a number or date as it would be typed."""
    if isinstance(cell, str):
        return " ".join(cell.split())
    return f"{cell:.15g}" if isinstance(cell, float) else cell.isoformat()


def unguarded(text: str) -> str:
    """A quote that guards text against a spreadsheet's formulas is not part of it."""
    return text[1:] if text.startswith("'") and re.match(r"'+\s*[-+=@]", text) else text


def is_blank(cell: Cell) -> bool:
    return isinstance(cell, str) and (not cell or cell.isspace())


def filled(row: Sequence[Cell]) -> list[int]:
    return [column for column, cell in enumerate(row) if not is_blank(cell)]
