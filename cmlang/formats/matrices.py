"""Reads a matrix: the row is the cause and the column the effect, matched by label."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from cmlang.diagnostics import Place, Report, error
from cmlang.formats.map_file import LinkColumns, MapFile, clean_name, distinct_names
from cmlang.formats.weights import WEIGHT_HINT, read_weights
from cmlang.syntax.tree import ConceptRow
from cmlang.tables.grid import Cell, Grid, filled, is_blank, text_of
from cmlang.tables.numbers import NumberReader, is_missing, is_number
from cmlang.tables.table import MOST_TITLE_ROWS, Table, first_rows, key_of
from cmlang.text import did_you_mean, spell

_SUMMARY = re.compile(r"(grand|row|col(umn)?)?(totals?|sums?)|mean|average|(in|out)-?degree|centrality")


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
    best, layout = 0.0, None
    for column in range(left, left + 3):
        last_seen = {_loose(grid.cell(row, column)): row for row in range(min(len(grid.rows), 20_000))}
        for row in candidates:
            labels = [_loose(cell) for cell in grid.rows[row][column:] if not is_blank(cell)]
            labels_right = {_loose(cell) for cell in grid.rows[row][column + 1 :] if not is_blank(cell)}
            matches = sum(last_seen.get(label, -1) > row for label in set(labels))
            enough = matches > best and 2 * matches >= len(labels_right) > 0
            if enough and _is_header(grid, row, column, last_seen):
                corner = _loose(grid.cell(row, column))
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

    entries = [
        (cause, effect)
        for cause, row in enumerate(own_row.values())
        for cells in [grid.rows[table.rows[row]]]
        for effect, column in enumerate(kept)
        if column < len(cells) and cells[column] not in ("", "0", 0.0)
    ]
    # A diagonal of dashes or crosses only says that a concept is not asked about itself.
    diagonal = {text_of(grid.cell(table.rows[row], column)).casefold() for column, row in own_row.items()}
    if len(kept) > 1 and len(diagonal) == 1 and diagonal <= {"-", "x", "×", "*", "\\"}:
        entries = [(cause, effect) for cause, effect in entries if cause != effect]

    def place(entry: int) -> Place:
        cause, effect = entries[entry]
        return table.place(own_row[kept[cause]], kept[effect])

    cells = [grid.rows[table.rows[own_row[kept[cause]]]][kept[effect]] for cause, effect in entries]
    weights = read_weights(cells, place, numbers, report)
    for entry in (entry for entry, weight in enumerate(weights) if weight is None):
        cause, effect = (spell(names[end]) for end in entries[entry])
        report.error(
            f'"{text_of(cells[entry])}" is not a weight, for {cause} -> {effect}', place(entry), WEIGHT_HINT
        )
    table.refuse_overhang()
    drawn = [entry for entry, weight in enumerate(weights) if weight]
    links = LinkColumns(
        [names[entries[entry][0]] for entry in drawn],
        [names[entries[entry][1]] for entry in drawn],
        [weight for weight in weights if weight],
        lambda link, _: place(drawn[link]),
    )
    concepts = [
        ConceptRow(name, table.header_place(column), {}) for name, column in zip(names, kept, strict=True)
    ]
    return MapFile(grid.file, concepts, links, member=grid.sheet)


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


_LEFT_OUT = "a concept needs both a row and a column"
