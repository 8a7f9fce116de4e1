"""Finds where a sheet's matrix has its header and its labels."""

import re
from functools import cache
from typing import NamedTuple

from cmlang.formats.map_file import clean_name
from cmlang.formats.weights import is_weight
from cmlang.tables.grid import Cell, Grid, filled, is_blank, text_of
from cmlang.tables.numbers import is_missing, is_number
from cmlang.tables.table import MOST_TITLE_ROWS, first_rows, key_of


class Layout(NamedTuple):
    """`label_column` is None where the rows have no labels. `shift` is as in Table."""

    header_row: int
    label_column: int | None
    shift: int = 0


def loose_label(cell: Cell) -> str:
    """R turns `Fish (North)` into Fish..North. and 1 into X1, but only in the header."""
    text = clean_name(text_of(cell))
    return re.sub(r"^x(?=\d)", "", re.sub(r"[!-/:-@\[-`{-~]", "", key_of(text))) or text


def find_matrix(grid: Grid) -> Layout | None:
    """The header is the row whose labels come again down one of the first columns."""
    candidates = first_rows(grid)
    left = min((filled(grid.rows[row])[0] for row in candidates), default=0)
    best, layout, loose = 0, None, cache(loose_label)
    for column in range(left, left + 3):
        last_seen = {loose_label(grid.cell(row, column)): row for row in range(min(len(grid.rows), 20_000))}
        for row in candidates:
            corner = loose(grid.cell(row, column))
            labels_right = set(map(loose, set(grid.rows[row][column + 1 :]))) - {""}
            matches = sum(last_seen.get(label, -1) > row for label in {corner, *labels_right} if label)
            enough = matches > best and 2 * matches >= len(labels_right) > 0
            if enough and _is_header(grid, row, column, last_seen):
                widest = max(len(cells) for cells in grid.rows[row : row + MOST_TITLE_ROWS])
                shift = bool(corner) and corner not in labels_right and last_seen.get(corner, -1) > row
                if not shift or (column == 0 and widest > filled(grid.rows[row])[-1] + 1):
                    best, layout = matches, Layout(row, column, int(shift))
        if layout and best > 1:
            break
    return layout or _without_labels(grid, candidates)


def _is_header(grid: Grid, row: int, column: int, last_seen: dict[str, int]) -> bool:
    """A row of weights can match those under it by chance, so weights must do more to be labels."""
    below = {cell for cells in grid.rows[row + 1 : row + 21] for cell in cells[column + 1 :]}
    written = [cell for cell in below if is_weight(cell) and text_of(cell).strip("0.,")]
    # Over numbers alone, H or low is a name like any other.
    weighs = is_number if written and all(map(is_number, written)) else is_weight
    cells = [cell for cell in grid.rows[row][column + 1 :] if not is_blank(cell)]
    weights = list(filter(weighs, cells))
    found = [cell for cell in cells if last_seen.get(loose_label(cell), -1) > row]
    if len(weights) - sum(map(weighs, found)) > 1:
        return False
    if not weights or (2 * len(weights) <= len(cells) and not all(map(weighs, found))):
        return True
    corner = grid.cell(row, column)
    labels = [loose_label(cell) for cell in (corner, *weights)]
    above = (cells[column : column + 3] for cells in grid.rows[:row])
    return (
        len(set(labels)) == len(labels) > 2
        and len(found) > 1
        and not any(text_of(cell).startswith(("-", "0.", "0,")) for cell in (corner, *weights))
        and not any(map(weighs, grid.rows[row][:column]))
        and not any(sum(map(weighs, cells)) > 1 for cells in above)
        and _without_labels(grid, [at for at in first_rows(grid) if at < row]) is None
    )


def _without_labels(grid: Grid, candidates: list[int]) -> Layout | None:
    """R's fcm and FCMpy keep a header over a square of weights, at most with row numbers beside it."""
    for row in candidates:
        columns = filled(grid.rows[row])
        if len(columns) > 1 and not any(map(is_number, grid.rows[row])):
            body = [cells for cells in grid.rows[row + 1 :] if filled(cells)]
            if len(body) != len(columns) or any(filled(cells)[-1] > columns[-1] for cells in body):
                continue
            beside = [text_of(cell) for cells in body for cell in cells[: columns[0]] if not is_blank(cell)]
            in_order = any(beside == [str(first + at) for at in range(len(beside))] for first in (0, 1))
            named = not all(map(is_weight, (grid.cell(row, column) for column in columns)))
            fits = is_weight if named else is_number
            if in_order and all(fits(cell) or is_missing(cell) for cells in body for cell in set(cells)):
                return Layout(row, None)
    return None
