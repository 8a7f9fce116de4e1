"""Reads a matrix: the row is the cause and the column the effect, matched by label."""

import re
from array import array
from collections import Counter
from functools import cache
from typing import NamedTuple

import numpy as np

from cmlang import limits
from cmlang.diagnostics import Place, Report, error
from cmlang.formats.map_file import LinkColumns, MapFile, clean_name, distinct_names, refuse_too_many
from cmlang.formats.weights import WEIGHT_HINT, is_link, read_weights
from cmlang.syntax.tree import ConceptRow
from cmlang.tables.grid import Cell, Grid, filled, is_blank, text_of
from cmlang.tables.numbers import NumberReader, is_missing, is_number
from cmlang.tables.table import MOST_TITLE_ROWS, Table, first_rows, key_of
from cmlang.text import did_you_mean, link_text, spell

_SUMMARY = re.compile(r"(grand|row|col(umn)?)?(totals?|sums?)|mean|average|(in|out)-?degree|centrality")
_ZERO = re.compile(r"-?0(?:[.,]0+)?(?:e\+00)?")
_LEFT_OUT = "a concept needs both a row and a column"


class Layout(NamedTuple):
    """`label_column` is None where the rows have no labels. `shift` is as in Table."""

    header_row: int
    label_column: int | None
    shift: int = 0


def _loose(cell: Cell) -> str:
    """R turns `Fish (North)` into Fish..North. and 1 into X1, but only in the header."""
    text = clean_name(text_of(cell))
    return re.sub(r"^x(?=\d)", "", re.sub(r"[!-/:-@\[-`{-~]", "", key_of(text))) or text


def find_matrix(grid: Grid) -> Layout | None:
    """The header is the row whose labels come again down one of the first columns."""
    candidates = first_rows(grid)
    left = min((filled(grid.rows[row])[0] for row in candidates), default=0)
    best, layout, loose = 0, None, cache(_loose)
    for column in range(left, left + 3):
        last_seen = {_loose(grid.cell(row, column)): row for row in range(min(len(grid.rows), 20_000))}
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
    """A row of weights can match the numbers under it by chance, so numbers must do more to be labels."""
    cells = [cell for cell in grid.rows[row][column + 1 :] if not is_blank(cell)]
    numbers = [cell for cell in cells if is_number(cell)]
    found = [cell for cell in cells if last_seen.get(_loose(cell), -1) > row]
    if len(numbers) - sum(map(is_number, found)) > 1:
        return False
    if not numbers or (2 * len(numbers) <= len(cells) and not all(map(is_number, found))):
        return True
    corner = grid.cell(row, column)
    labels = [_loose(cell) for cell in (corner, *numbers)]
    above = (cells[column : column + 3] for cells in grid.rows[:row])
    return (
        len(set(labels)) == len(labels) > 2
        and len(found) > 1
        and not any(text_of(cell).startswith(("-", "0.", "0,")) for cell in (corner, *numbers))
        and not any(map(is_number, grid.rows[row][:column]))
        and not any(sum(map(is_number, cells)) > 1 for cells in above)
        and _without_labels(grid, [at for at in first_rows(grid) if at < row]) is None
    )


def _without_labels(grid: Grid, candidates: list[int]) -> Layout | None:
    """R's fcm and FCMpy keep a header over a square of numbers, at most with row numbers beside it."""
    for row in candidates:
        columns = filled(grid.rows[row])
        if len(columns) > 1 and not any(map(is_number, grid.rows[row])):
            body = [cells for cells in grid.rows[row + 1 :] if filled(cells)]
            if len(body) != len(columns) or any(filled(cells)[-1] > columns[-1] for cells in body):
                continue
            beside = [text_of(cell) for cells in body for cell in cells[: columns[0]] if not is_blank(cell)]
            in_order = any(beside == [str(first + at) for at in range(len(beside))] for first in (0, 1))
            if in_order and all(is_number(cell) or is_missing(cell) for cells in body for cell in cells):
                return Layout(row, None)
    return None


def read_matrix(grid: Grid, layout: Layout, numbers: NumberReader, report: Report) -> MapFile:
    table = Table(grid, layout.header_row, numbers, layout.shift)
    first = 0 if layout.label_column is None else layout.label_column + 1
    columns = [column for column in range(first, len(table.header)) if table.header[column]]
    labels: dict[int, str] = {}
    if layout.label_column is None:
        hint = "repeat the header's names down a first column, to be sure that they are in the same order"
        report.warn(
            "the rows have no labels, so they are taken in the order of the columns",
            table.header_place(0),
            hint,
        )
        own_row = dict(zip(columns, range(len(table.rows)), strict=False))
    else:
        own_row, labels = _match(table, layout.label_column, columns, report)
        _drop_totals(table, own_row, report)
    kept = list(own_row)
    written = [clean_name(labels.get(column) or table.header[column]) for column in kept]
    names = distinct_names(written, lambda at: table.header_place(kept[at]), "concept", report)

    links = _links(table, own_row, names, report)
    table.refuse_overhang()
    concepts = [
        ConceptRow(name, table.header_place(column), {}) for name, column in zip(names, kept, strict=True)
    ]
    return MapFile(grid.file, concepts, links, member=grid.sheet)


def _links(table: Table, own_row: dict[int, int], names: list[str], report: Report) -> LinkColumns:
    """`own_row` has each concept's column and row, in the order of `names`."""
    grid, columns, rows = table.grid, list(own_row), list(own_row.values())
    # A diagonal of dashes or crosses only says that a concept is not asked about itself.
    diagonal = {text_of(grid.cell(table.rows[row], column)).casefold() for column, row in own_row.items()}
    crossed = len(names) > 1 and len(diagonal) == 1 and diagonal <= {"-", "x", "×", "*", "\\"}
    cells: list[Cell] = []
    causes, effects = array("i"), array("i")
    for cause, row in enumerate(rows):
        written = [*grid.rows[table.rows[row]], *[""] * len(table.header)]
        written = list(map(written.__getitem__, columns))
        if crossed:
            written[cause] = ""
        zeros = {cell for cell in set(written) if not cell or (type(cell) is str and _ZERO.fullmatch(cell))}
        found = [effect for effect, cell in enumerate(written) if cell not in zeros]
        cells += map(written.__getitem__, found)
        causes.extend([cause] * len(found))
        effects.extend(found)
    if len(cells) > limits.LINKS:
        counts = Counter(cells).items()
        refuse_too_many(grid.file, links=sum(count for cell, count in counts if is_link(cell)))

    def place(entry: int, *_: str) -> Place:
        return table.place(rows[causes[entry]], columns[effects[entry]])

    weights = read_weights(cells, place, table.number_reader, report)
    for entry in (entry for entry, weight in enumerate(weights) if weight is None):
        link = link_text(names[causes[entry]], names[effects[entry]])
        report.error(f'"{text_of(cells[entry])}" is not a weight, for {link}', place(entry), WEIGHT_HINT)
    sources, targets = (list(map(names.__getitem__, ends)) for ends in (causes, effects))
    links = LinkColumns(sources, targets, [weight or 0.0 for weight in weights], place)
    return links if all(weights) else links.only(list(map(bool, weights)))


def _match(
    table: Table, label_column: int, columns: list[int], report: Report
) -> tuple[dict[int, int], dict[int, str]]:
    """For each concept's column, its row; and the row's label where that is the better spelling."""
    labels = table.texts(label_column)
    own_row: dict[int, int] = {}
    free = {row: label for row, label in enumerate(labels) if label}
    for same in (clean_name, key_of, _loose):
        waiting: dict[str, list[int]] = {}
        for row, label in free.items():
            waiting.setdefault(same(label), []).append(row)
        for column in columns:
            if column not in own_row and (rows := waiting.get(same(table.header[column]))):
                own_row[column] = rows.pop(0)
                del free[own_row[column]]
    spare = [column for column in columns if column not in own_row]
    matched = set(own_row.values())
    for row, label in enumerate(labels):
        if row not in matched:
            _spare_row(table, row, label, label_column, [table.header[column] for column in spare], report)
    for column in sorted(
        {*spare, *(c for c in range(label_column + 1, max(columns)) if not table.header[c])}
    ):
        _spare_column(table, column, sorted(matched), report)
    repeated = Counter(map(clean_name, labels))
    better = {
        column: labels[row]
        for column, row in own_row.items()
        if repeated[clean_name(table.header[column])] == 0
    }
    return dict(sorted(own_row.items())), better


def _drop_totals(table: Table, own_row: dict[int, int], report: Report) -> None:
    """A row and a column of sums share a name, as a concept's do. Only their numbers tell them apart."""
    for column in [column for column in own_row if _SUMMARY.fullmatch(key_of(table.header[column]))]:
        others = [other for other in own_row if other != column]
        rows = [own_row[each] for each in (*others, column)]
        cells = np.array([table.numbers(each)[rows] for each in (*others, column)])
        inner = np.nan_to_num(cells[:-1, :-1])
        edges = np.nan_to_num([*cells[-1, :-1], *cells[:-1, -1]])
        # Our own matrices have 0 there; a sheet's totals have a blank or the grand total.
        if np.count_nonzero(inner) < 2 or not edges.any() or (cells[-1, -1] == 0 and edges.sum() != 0):
            continue
        sums = ([*each.sum(0), *each.sum(1)] for each in (inner, abs(inner), inner / len(others)))
        rounding = min(0.0051, 0.05 * abs(edges).max())
        if any(np.allclose(edges, each, rtol=0, atol=rounding) for each in sums):
            message = (
                f"the row and column {spell(table.header[column])} only sum up the rest, and are left out"
            )
            report.warn(message, table.header_place(column), "if it is a concept, give it another name")
            del own_row[column]


def _spare_row(
    table: Table, row: int, label: str, label_column: int, spare: list[str], report: Report
) -> None:
    cells = table.grid.rows[table.rows[row]][label_column + 1 :]
    if _SUMMARY.fullmatch(key_of(label)) or not any(map(is_number, cells)):
        if label:
            report.warn(
                f"the row {spell(label)} is left out, since no column has that name",
                table.place(row, label_column),
                _LEFT_OUT,
            )
        return
    if not label:
        raise error(
            "this row has weights but no label", table.place(row, label_column), "write its concept's name"
        )
    following = text_of(cells[0])
    for whole in (name for name in spare if following and key_of(name) == key_of(f"{label},{following}")):
        message = f'the name "{whole}" was split at its comma, so this row sits one column too far right'
        hint = f'put the whole name in the cell of "{label}", and move the row\'s other cells one to the left'
        raise error(message, table.place(row, label_column + 1), hint)
    hint = did_you_mean(label, spare) or "give every concept a row and a column, with the same name"
    raise error(f"the row {spell(label)} has no column of that name", table.place(row, label_column), hint)


def _spare_column(table: Table, column: int, rows: list[int], report: Report) -> None:
    name, cells = table.header[column], table.cells(column)
    numeric = [row for row in rows if is_number(cells[row])]
    if numeric and not name:
        raise error(
            "this weight is in a column with no name", table.place(numeric[0], column), "name the column"
        )
    if numeric and not _SUMMARY.fullmatch(key_of(name)):
        hint = "if it is a concept, add a row with its name, which may be empty; if not, delete the column"
        raise error(
            f"the column {spell(name)} has numbers, but no row of that name", table.header_place(column), hint
        )
    if name:
        report.warn(
            f"the column {spell(name)} is left out, since no row has that name",
            table.header_place(column),
            _LEFT_OUT,
        )
