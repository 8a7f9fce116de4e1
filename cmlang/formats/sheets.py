"""Tells what kind of map each sheet holds, and never picks or combines sheets unasked."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from cmlang.diagnostics import FilePlace, Place, Report, error
from cmlang.formats import edge_lists, matrices, surveys
from cmlang.formats.map_file import MapFile
from cmlang.formats.matrix_layout import find_matrix
from cmlang.formats.selection import Selection
from cmlang.tables.files import grids_in, named_sheet, sheet_names
from cmlang.tables.grid import CellPlace, Grid, is_blank
from cmlang.tables.numbers import NumberReader
from cmlang.tables.table import first_rows

_SHAPES = (
    "a matrix has the concepts' names across its first row and down its first column; "
    "a list of links has the columns from, to and weight"
)


class _Sheet(NamedTuple):
    grid: Grid
    read: Callable[[], list[MapFile]]
    is_survey: bool = False


def read_sheets(path: Path, content: bytes, selection: Selection, report: Report) -> list[MapFile]:
    grids = grids_in(content, path, selection.place)

    def recognised(grid: Grid) -> _Sheet | None:
        numbers = NumberReader(grid, selection.decimal, selection.decimal_setting)
        listing, others = edge_lists.find_edge_list(grid), [other for other in grids if other is not grid]
        if listing and surveys.has_ticks(grid, listing):
            ticks = listing
            return _Sheet(grid, lambda: [surveys.read_ticks(grid, ticks, numbers, report)], is_survey=True)
        if (questions := surveys.find_questions(grid)) is not None:
            return _Sheet(
                grid, lambda: surveys.read_questions(grid, questions, numbers, report), is_survey=True
            )
        layout = listing or edge_lists.guess_edge_list(grid)
        # A matrix may have concepts called cause and effect, but then they label its rows too.
        if (not layout or _labels_rows(grid, layout)) and (matrix := find_matrix(grid)):
            return _Sheet(grid, lambda: [matrices.read_matrix(grid, matrix, numbers, report)])
        if layout:
            return _Sheet(grid, lambda: [edge_lists.read_edge_list(grid, layout, others, numbers, report)])
        return None

    left_out = [
        grid.sheet for pattern in selection.excepted for grid in _matching(grids, pattern, selection.place)
    ]
    chosen = grids if selection.sheet is None else _matching(grids, selection.sheet, selection.place)
    chosen = [grid for grid in chosen if grid.sheet not in left_out]
    found = [(grid, recognised(grid)) for grid in chosen]
    sheets = [sheet for _, sheet in found if sheet]
    for grid in (grid for grid, sheet in found if not sheet and (selection.sheet or not sheets)):
        leave_out = f'to leave this sheet out, add except "{grid.sheet}"; ' if sheets else ""
        raise error(
            f"this {'sheet' if grid.sheet else 'table'} holds no map",
            CellPlace(grid, (first_rows(grid) or [0])[0], 0),
            leave_out + _SHAPES,
        )
    if not sheets:
        raise error("no sheet with a map is left to read", selection.place or FilePlace(str(path)), _SHAPES)
    asked_for_all = selection.in_panel and selection.sheet is not None
    if len(sheets) > 1 and not asked_for_all and not all(sheet.is_survey for sheet in sheets):
        message = (
            f"this workbook has a map on each of the sheets {sheet_names([sheet.grid for sheet in sheets])}"
        )
        option = "sheet" if selection.place else "--sheet"
        hint = f'choose one with {option} "{sheets[0].grid.sheet}", or combine them in a panel with sheet "*"'
        raise error(message, selection.place or FilePlace(str(path)), hint)
    maps = []
    for sheet in sheets:
        with report:
            maps += sheet.read()
    return maps


def _labels_rows(grid: Grid, listing: edge_lists.Layout) -> bool:
    row = listing.header_row
    below = {cell for cells in grid.rows[row + 1 : row + 5001] for cell in cells[:1] if not is_blank(cell)}
    # Of three columns known only by their order, the first would be a matrix's corner.
    ends = (listing.target, listing.target + 1) if listing.guessed else (listing.source, listing.target)
    return row >= 0 and all(grid.cell(row, end) in below for end in ends)


def _matching(grids: Sequence[Grid], pattern: str, place: Place | None) -> list[Grid]:
    """No sheet's name can hold * or ?, so those make a pattern."""
    if "*" not in pattern and "?" not in pattern:
        return [named_sheet(list(grids), pattern, place)]
    literal = pattern.casefold().replace("[", "[[]")
    return [grid for grid in grids if fnmatchcase((grid.sheet or "").casefold(), literal)]
