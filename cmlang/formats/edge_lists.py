"""Reads a list of links, with any sheet of concepts beside it, as in Kumu's workbook."""

from collections.abc import Container, Sequence
from itertools import islice
from typing import NamedTuple, cast

import numpy as np

from cmlang import limits
from cmlang.diagnostics import Place, Report, error
from cmlang.formats.concept_sheets import read_concept_sheet
from cmlang.formats.map_file import LinkColumns, MapFile, clean_name, loose_name, refuse_too_many
from cmlang.formats.weights import (
    WEIGHT_HINT,
    is_weight,
    read_signs,
    read_weights,
    sign_of,
    signed,
    spread,
    word_key,
)
from cmlang.syntax.tree import ConceptRow, LinkPart
from cmlang.tables.grid import Cell, Grid, filled, is_blank, text_of
from cmlang.tables.numbers import NumberReader, is_missing, is_number
from cmlang.tables.repeats import repeats
from cmlang.tables.table import Table, each_distinct, first_rows, key_of
from cmlang.text import counted, listed, spell


def _end_keys(words: str) -> list[str]:
    return [
        word + suffix for suffix in ("", "id", "concept", "node", "name", "label") for word in words.split()
    ]


_SOURCE, _TARGET = _end_keys("from source cause origin src"), _end_keys("to target effect destination dst")
_WEIGHT = ["weight", "weights", "strength", "influence", "value", "tfn", "w"]
_SIGN = ["sign", "polarity", "type", "direction", "connectiontype", "relationship"]
_TRIANGLE = (["low", "lower", "min"], ["mid", "mode", "peak", "likely"], ["high", "upper", "max"])


class Layout(NamedTuple):
    """`guessed` says that the columns are known by their order alone."""

    header_row: int
    source: int
    target: int
    guessed: bool = False


def find_edge_list(grid: Grid) -> Layout | None:
    for row in first_rows(grid):
        keys = [key_of(text_of(cell)) for cell in grid.rows[row][:100]]
        source, target = (
            next((keys.index(key) for key in end if key in keys), None) for end in (_SOURCE, _TARGET)
        )
        if source is not None and target is not None:
            return Layout(row, source, target)
    return None


def guess_edge_list(grid: Grid) -> Layout | None:
    """Three columns of name, name and number, under a header in any language or under none."""
    rows = [row for row in first_rows(grid) if len(filled(grid.rows[row])) > 1]
    if any(len(filled(grid.rows[row])) != 3 for row in rows):
        return None
    shapes = [[is_number(cell) for cell in grid.rows[row] if not is_blank(cell)] for row in rows]
    has_header = shapes[:1] == [[False] * 3]
    if not shapes[has_header:] or any(shape != [False, False, True] for shape in shapes[has_header:]):
        return None
    source, target, _ = filled(grid.rows[rows[0]])
    return Layout(rows[0] - (not has_header), source, target, guessed=True)


def read_ends(table: Table, layout: Layout) -> tuple[list[str], list[str], list[int]]:
    """The sources and targets, and where each spelling first comes among the ends in order."""
    cells: list[Cell] = [""] * (2 * len(table.rows))
    cells[::2], cells[1::2] = table.cells(layout.source), table.cells(layout.target)
    all_text = table.grid.separator or set(map(type, cells)) == {str}
    texts = cast(list[str], cells) if all_text else list(map(text_of, cells))
    first, which = repeats(texts)
    written = list(map(texts.__getitem__, first))
    if len(written) > limits.CONCEPTS:
        refuse_too_many(table.grid.file, concepts=len(set(map(loose_name, written))))
    cleaned = list(map(clean_name, written))
    if "" in cleaned:
        row, end = divmod(first[cleaned.index("")], 2)
        place = table.place(row, layout.target if end else layout.source)
        raise error("this link lacks one of its ends", place, "name the concept")
    if cleaned != written:  # only then: a million scattered names would miss the processor's cache
        texts = list(map(cleaned.__getitem__, which.tolist()))
    return texts[::2], texts[1::2], first


def row_names_shift(grid: Grid, layout: Layout) -> int:
    """R's write.table numbers the rows in a column with no header. Between commas, that may be a slip."""
    if layout.guessed or grid.separator in ("", ","):
        return 0
    width = len(grid.rows[layout.header_row])
    body = (row for row in islice(grid.rows, layout.header_row + 1, None) if row)
    return int(all(len(row) == width + 1 and text_of(row[0]).isdecimal() and row[-1] != "" for row in body))


def _link_table(grid: Grid, layout: Layout, numbers: NumberReader) -> tuple[Table, Layout]:
    shift = row_names_shift(grid, layout)
    source, target = layout.source + shift, layout.target + shift

    def is_link(row: Sequence[Cell]) -> bool:
        others = set(columns := filled(row)) - {source, target}
        return len(others) == len(columns) - 2 and any(is_weight(row[at]) for at in others)

    table = Table(grid, layout.header_row, numbers, shift, is_link)
    for row in table.rows[:1]:  # a row of units
        if all(is_blank(grid.cell(row, end)) for end in (source, target)) and not any(
            map(is_number, grid.rows[row])
        ):
            del table.rows[0]
    return table, layout._replace(source=source, target=target)


def read_edge_list(
    grid: Grid, layout: Layout, others: Sequence[Grid], numbers: NumberReader, report: Report
) -> MapFile:
    table, layout = _link_table(grid, layout, numbers)
    if layout.guessed:
        hint = "head them from, to and weight to make sure"
        if not table.rows:
            raise error("these columns hold only notes, and no link", table.header_place(layout.source), hint)
        report.warn("these columns are read as cause, effect and weight", table.place(0, layout.source), hint)
    else:
        table.refuse_overhang()
    if not table.rows:
        report.warn("this list has no links", table.header_place(layout.source), "put them under the header")
    sources, targets, first_at = read_ends(table, layout)
    weights = _weights(table, layout, report)
    delays, notes = _delays(table), []
    if (column := table.find(["note", "notes", "description", "comment"])) is not None:
        notes = table.remarks(column)

    def place(link: int, part: LinkPart) -> Place:
        return table.place(link, layout.target if part == "target" else layout.source)

    links = LinkColumns(sources, targets, weights, place, delays, notes)
    if mutual := [row for row in _mutual_rows(table) if sources[row] != targets[row]]:
        links = links.take([*range(len(sources)), *mutual])
        back = slice(len(sources), None)
        links.sources[back], links.targets[back] = links.targets[back], links.sources[back]
    return MapFile(grid.file, _concepts(links, first_at, others, numbers, report), links, member=grid.sheet)


def _concepts(
    links: LinkColumns, first_at: list[int], others: Sequence[Grid], numbers: NumberReader, report: Report
) -> list[ConceptRow]:
    for grid in others:
        if sheet := read_concept_sheet(grid, links, numbers, report):
            # Kumu makes an element of any end that its sheet lacks.
            known = {concept.name for concept in sheet.concepts}
            drawn = [] if sheet.by_id else concepts_of(links, report, first_at, known)
            return sheet.concepts + [concept for concept in drawn if concept.name not in known]
    return concepts_of(links, report, first_at)


def concepts_of(
    links: LinkColumns, report: Report, first_at: Sequence[int] = (), kept_apart: Container[str] = ()
) -> list[ConceptRow]:
    """In the order in which they first come. Names that are loosely the same are one concept.

    `first_at`, from `read_ends`, saves looking at every link.
    """

    def key(name: str) -> str:
        return name if name in kept_apart else loose_name(name)

    concepts: dict[str, ConceptRow] = {}
    respelt = set()
    for end in first_at or range(2 * len(links.sources)):
        link, is_target = divmod(end, 2)
        name = (links.targets if is_target else links.sources)[link]
        place = links.place(link, "target" if is_target else "source")
        first = concepts.setdefault(key(name), ConceptRow(name, place, {}))
        if first.name != name and name not in respelt:
            hint = "spell it one way; to keep them apart, list both on a sheet of concepts"
            report.warn(f"{spell(name)} is taken to be {spell(first.name)}", place, hint)
            respelt.add(name)
    if respelt:
        links.rename(lambda name: concepts[key(name)].name)
    return list(concepts.values())


def _weights(table: Table, layout: Layout, report: Report) -> list[float | str]:
    sign_column = next(
        (at for key in _SIGN if (at := table.find([key])) is not None and _has_signs(table, at)), None
    )
    signs = [] if sign_column is None else signs_in(table, sign_column)
    column = table.find(
        [*_WEIGHT, *(["effect"] if table.keys[layout.target : layout.target + 1] != ["effect"] else [])]
    )
    ends = [at for keys in _TRIANGLE if (at := table.find(keys)) is not None]
    spare = [at for at, key in enumerate(table.keys) if key and at not in layout[1:3]]
    if layout.guessed:
        column = filled(table.grid.rows[table.rows[0]])[-1]
    elif column is None and len(ends) > 1:
        return _signed(_spreads(table, ends), signs, table, ends[0])
    elif column is None and sign_column is None:
        if len(spare) != 1 or table.keys[spare[0]] in ("id", "after", "delay", "lag"):
            found = f"; its other columns are {listed([table.header[at] for at in spare])}" if spare else ""
            raise error(
                f"this list of links has no weights{found}",
                table.header_place(layout.source),
                "head a column weight or sign",
            )
        column = spare[0]
    at = column if column is not None else sign_column or 0
    cells = table.cells(at) if column is not None else [""] * len(signs)
    weights = read_weights(cells, lambda row: table.place(row, at), table.number_reader, report)
    blank = []
    for row in [row for row, weight in enumerate(weights) if not weight]:
        if weights[row] is None:
            report.error(f'"{text_of(cells[row])}" is not a weight', table.place(row, at), WEIGHT_HINT)
            weights[row] = 0.0
        elif is_missing(cells[row]) and not (signs and signs[row]):
            blank.append(row)
    for row, sign in enumerate(signs):
        if sign and is_missing(cells[row]):
            weights[row] = sign
    if blank:
        message = f"{counted(len(blank), 'link')} with no weight will do nothing; this is the first"
        report.warn(message, table.place(blank[0], at), "give each a weight or a sign")
    return _signed(cast(list[float | str], weights), signs, table, at)


def _signed(weights: list[float | str], signs: list[str], table: Table, column: int) -> list[float | str]:
    for row, sign in enumerate(signs):
        weights[row] = signed(weights[row], sign, table.place(row, column))
    return weights


def _has_signs(table: Table, column: int) -> bool:
    return table.keys[column] in ("sign", "polarity") or any(map(sign_of, set(table.cells(column))))


def signs_in(table: Table, column: int) -> list[str]:
    return read_signs(table.cells(column), lambda row: table.place(row, column))


def _spreads(table: Table, columns: list[int]) -> list[float | str]:
    weights: list[float | str] = []
    for row, numbers in enumerate(np.array([table.numbers(column) for column in columns]).T):
        if np.isnan(numbers).any() or not (weight := spread(numbers.tolist())):
            raise error(
                "these must be numbers, from the lowest to the highest",
                table.place(row, columns[0]),
                WEIGHT_HINT,
            )
        weights.append(weight)
    return weights


def _delays(table: Table) -> list[int]:
    column = table.find(["after", "delay", "lag"])
    if column is None:
        return []
    cells, delays = table.cells(column), table.numbers(column)
    for row in np.flatnonzero(~((delays >= 0) & (delays <= limits.DELAY) & (delays % 1 == 0))).tolist():
        if not is_missing(cells[row]) and word_key(cells[row]) not in ("false", "no"):
            raise error(
                f"a delay is a whole number of steps, up to {limits.DELAY:,}",
                table.place(row, column),
                "write 0 for none",
            )
    return [int(delay) for delay in np.nan_to_num(delays)]


def _mutual_rows(table: Table) -> list[int]:
    """Kumu and Gephi mark links that go both ways, or neither."""
    mutual = []
    for column in (at for at, key in enumerate(table.keys) if key in ("direction", "type")):
        kinds = each_distinct(word_key, table.cells(column))
        if "undirected" in kinds:
            hint = "write directed if From acts on To, or mutual if each acts on the other"
            raise error(
                "an undirected link does not say what causes what",
                table.place(kinds.index("undirected"), column),
                hint,
            )
        mutual += [row for row, kind in enumerate(kinds) if kind == "mutual"]
    return mutual
