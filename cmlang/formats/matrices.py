"""Reads a matrix: the row is the cause and the column the effect, matched by label."""

import re
from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from cmlang import limits
from cmlang.diagnostics import Place, Report, error
from cmlang.formats.map_file import LinkColumns, MapFile, clean_name, distinct_names, refuse_too_many
from cmlang.formats.matrix_layout import Layout, loose_label
from cmlang.formats.weights import WEIGHT_HINT, is_link, is_weight, is_worded_link, read_weights, sign_of
from cmlang.syntax.tree import ConceptRow
from cmlang.tables.grid import Cell, Grid, filled, text_of
from cmlang.tables.numbers import NumberReader, is_missing, is_number
from cmlang.tables.table import Table, key_of
from cmlang.text import did_you_mean, link_text, spell

_SUMMARY = re.compile(r"(grand|row|col(umn)?)?(totals?|sums?)|mean|average|(in|out)-?degree|centrality")
_ZERO = re.compile(r"-?0(?:[.,]0+)?(?:e\+00)?")
_LEFT_OUT = "a concept needs both a row and a column"


def read_matrix(grid: Grid, layout: Layout, numbers: NumberReader, report: Report) -> MapFile:
    def is_entry(row: Sequence[Cell]) -> bool:
        return layout.label_column is None or all(is_weight(row[column]) for column in filled(row))

    table = Table(grid, layout.header_row, numbers, layout.shift, is_entry)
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
    for same in (clean_name, key_of, loose_label):
        waiting: dict[str, list[int]] = {}
        for row, label in free.items():
            waiting.setdefault(same(label), []).append(row)
        for column in columns:
            if column not in own_row and (rows := waiting.get(same(table.header[column]))):
                own_row[column] = rows.pop(0)
                del free[own_row[column]]
    spare = [column for column in columns if column not in own_row]
    matched, holds_weight = set(own_row.values()), _weight_test(table, own_row)
    spare_names = [table.header[column] for column in spare]
    for row, label in enumerate(labels):
        if row not in matched:
            _spare_row(table, row, label, label_column, spare_names, holds_weight, report)
    for column in sorted(
        {*spare, *(c for c in range(label_column + 1, max(columns)) if not table.header[c])}
    ):
        _spare_column(table, column, sorted(matched), holds_weight, report)
    repeated = Counter(map(clean_name, labels))
    better = {
        column: labels[row]
        for column, row in own_row.items()
        if repeated[clean_name(table.header[column])] == 0
    }
    return dict(sorted(own_row.items())), better


def _weight_test(table: Table, own_row: dict[int, int]) -> Callable[[Cell], bool]:
    """For cells outside the matched rows and columns. Beside a matrix of numbers, `high` is only a remark."""

    @cache
    def inside() -> tuple[bool, bool]:
        cells = {table.grid.cell(table.rows[row], column) for row in own_row.values() for column in own_row}
        links = [cell for cell in cells if is_link(cell) and not _ZERO.fullmatch(text_of(cell))]
        dash_is_sign = not links or any("+" in table.grid.rows[row] for row in table.rows)
        return bool(links) and all(map(is_number, links)), dash_is_sign

    def holds_weight(cell: Cell) -> bool:
        if not (is_worded_link(cell) or sign_of(cell)):
            return is_number(cell)
        only_numbers, dash_is_sign = inside()
        return not only_numbers and (dash_is_sign or not is_missing(cell))

    return holds_weight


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
    table: Table,
    row: int,
    label: str,
    label_column: int,
    spare: list[str],
    holds_weight: Callable[[Cell], bool],
    report: Report,
) -> None:
    cells = table.grid.rows[table.rows[row]][label_column + 1 :]
    if _SUMMARY.fullmatch(key_of(label)) or not any(map(holds_weight, cells)):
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


def _spare_column(
    table: Table, column: int, rows: list[int], holds_weight: Callable[[Cell], bool], report: Report
) -> None:
    name, cells = table.header[column], table.cells(column)
    weighted = [row for row in rows if holds_weight(cells[row])]
    if weighted and not name:
        raise error(
            "this weight is in a column with no name", table.place(weighted[0], column), "name the column"
        )
    if weighted and not _SUMMARY.fullmatch(key_of(name)):
        hint = "if it is a concept, add a row with its name, which may be empty; if not, delete the column"
        raise error(
            f"the column {spell(name)} has weights, but no row of that name", table.header_place(column), hint
        )
    if name:
        report.warn(
            f"the column {spell(name)} is left out, since no row has that name",
            table.header_place(column),
            _LEFT_OUT,
        )
