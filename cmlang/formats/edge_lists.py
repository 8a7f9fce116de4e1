"""Reads a list of links, with any sheet of concepts beside it, as in Kumu's workbook."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cmlang import limits
from cmlang.diagnostics import Place, Report, error
from cmlang.formats.map_file import LinkColumns, MapFile, clean_name, distinct_names
from cmlang.formats.weights import WEIGHT_HINT, is_negative, negated, read_weights, sign_of, spread, word_key
from cmlang.syntax.tree import ConceptRow, LinkPart
from cmlang.tables.grid import Grid, filled, is_blank, text_of
from cmlang.tables.numbers import NumberReader, is_missing, is_number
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
_CONCEPT_ID = ["id", "conceptid", "nodeid"]
_CONCEPT_NAME = ["label", "name", "conceptname", "nodename", "concept", "node", "nodes", "element"]
_CONCEPT_TEXTS = {"group": "group type category", "note": "note notes description", "unit": "unit units"}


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
    shapes = [[is_number(cell) for cell in grid.rows[row] if not is_blank(cell)] for row in rows]
    has_header = shapes[:1] == [[False] * 3]
    if not shapes[has_header:] or any(shape != [False, False, True] for shape in shapes[has_header:]):
        return None
    source, target, _ = filled(grid.rows[rows[0]])
    return Layout(rows[0] - (not has_header), source, target, guessed=True)


def names_in(table: Table, column: int) -> list[str]:
    names = each_distinct(lambda cell: clean_name(text_of(cell)), table.cells(column))
    if "" in names:
        raise error(
            "this link lacks one of its ends", table.place(names.index(""), column), "name the concept"
        )
    return names


def read_edge_list(
    grid: Grid, layout: Layout, others: Sequence[Grid], numbers: NumberReader, report: Report
) -> MapFile:
    table = Table(grid, layout.header_row, numbers)
    if layout.guessed:
        hint = "head them from, to and weight to make sure"
        report.warn("these columns are read as cause, effect and weight", table.place(0, layout.source), hint)
    else:
        table.refuse_overhang()
    sources, targets = names_in(table, layout.source), names_in(table, layout.target)
    weights = _weights(table, layout, report)
    delays, notes = _delays(table), []
    if (column := table.find(["note", "notes", "description", "comment"])) is not None:
        notes = [text or None for text in table.texts(column)]
    rows = list(range(len(sources))) if (mutual := _mutual_rows(table)) else range(len(sources))
    for row in (row for row in mutual if sources[row] != targets[row]):
        ends = targets[row], sources[row]
        for values, value in zip((sources, targets), ends, strict=True):
            values.append(value)
        repeated: list[Any]
        for repeated in (rows, weights, delays, notes):  # type: ignore[assignment]
            repeated.extend(repeated[row : row + 1])

    def place(link: int, part: LinkPart) -> Place:
        return table.place(rows[link], layout.target if part == "target" else layout.source)

    links = LinkColumns(sources, targets, weights, place, delays, notes)
    concepts = next(
        (found for other in others if (found := _concept_sheet(other, links, numbers, report))), None
    )
    return MapFile(grid.file, concepts or concepts_of(links, report), links, member=grid.sheet)


def concepts_of(links: LinkColumns, report: Report) -> list[ConceptRow]:
    """In the order in which they first come. Names that differ only in letter case are one concept."""
    ends: list[str] = [""] * (2 * len(links.sources))
    ends[::2], ends[1::2] = links.sources, links.targets
    first_at = dict(zip(reversed(ends), range(len(ends) - 1, -1, -1), strict=True))
    concepts: dict[str, ConceptRow] = {}
    for name in sorted(first_at, key=first_at.__getitem__):
        link, is_target = divmod(first_at[name], 2)
        place = links.place(link, "target" if is_target else "source")
        first = concepts.setdefault(name.casefold(), ConceptRow(name, place, {}))
        if first.name != name:
            hint = "spell it one way; to keep them apart, list both on a sheet of concepts"
            report.warn(f"{spell(name)} is taken to be {spell(first.name)}", place, hint)
    if len(concepts) < len(first_at):
        _rename(links, lambda name: concepts[name.casefold()].name)
    return list(concepts.values())


def _rename(links: LinkColumns, new_name: Callable[[str], str]) -> None:
    links.sources, links.targets = (list(map(new_name, names)) for names in (links.sources, links.targets))


def _weights(table: Table, layout: Layout, report: Report) -> list[float | str]:
    sign_column = next(
        (at for key in _SIGN if (at := table.find([key])) is not None and _has_signs(table, at)), None
    )
    signs = [] if sign_column is None else _signs(table, sign_column)
    column = table.find(
        [*_WEIGHT, *(["effect"] if table.keys[layout.target : layout.target + 1] != ["effect"] else [])]
    )
    ends = [at for keys in _TRIANGLE if (at := table.find(keys)) is not None]
    spare = [at for at, key in enumerate(table.keys) if key and at not in layout[1:3]]
    if layout.guessed:
        column = filled(table.grid.rows[table.rows[0]])[-1]
    elif column is None and len(ends) > 1:
        return _spreads(table, ends)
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
    if None in weights:
        for row in (row for row, weight in enumerate(weights) if weight is None):
            report.error(f'"{text_of(cells[row])}" is not a weight', table.place(row, at), WEIGHT_HINT)
    for row, sign in enumerate(signs):
        weight = weights[row]
        if sign and is_missing(cells[row]):
            weights[row] = sign
        elif weight and sign == "-" and not is_negative(weight):
            weights[row] = negated(weight)
        elif weight and sign == "+" and is_negative(weight):
            report.error(
                "this weight is negative, but its sign is positive",
                table.place(row, at),
                "change one of them",
            )
    if blank := [row for row, weight in enumerate(weights) if weight == 0 and is_missing(cells[row])]:
        message = f"{counted(len(blank), 'link')} with no weight will do nothing; this is the first"
        report.warn(message, table.place(blank[0], at), "give each a weight or a sign")
    return [weight or 0.0 for weight in weights]


def _sign(cell: Any) -> str | None:
    return {"1": "+", "+1": "+", "-1": "-"}.get(word_key(cell)) or sign_of(cell)


def _has_signs(table: Table, column: int) -> bool:
    return table.keys[column] in ("sign", "polarity") or any(map(sign_of, set(table.cells(column))))


def _signs(table: Table, column: int) -> list[str]:
    cells = table.cells(column)
    signs = each_distinct(
        lambda cell: _sign(cell) or ("" if is_missing(cell) or word_key(cell) == "0" else "?"), cells
    )
    if "?" in signs:
        row = signs.index("?")
        raise error(f'"{text_of(cells[row])}" is not a sign', table.place(row, column), "write + or -")
    return signs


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


def _concept_sheet(
    grid: Grid, links: LinkColumns, numbers: NumberReader, report: Report
) -> list[ConceptRow] | None:
    """The concepts, if this sheet lists them. The links' ends, which may be ids, then become their names."""
    wanted = {*_CONCEPT_ID, *_CONCEPT_NAME}
    headers = (row for row in first_rows(grid) if wanted & {key_of(text_of(cell)) for cell in grid.rows[row]})
    if (header := next(headers, None)) is None:
        return None
    table = Table(grid, header, numbers)
    table.rows = [row for row in range(header + 1, len(grid.rows)) if filled(grid.rows[row])]
    columns = [at for keys in (_CONCEPT_NAME, _CONCEPT_ID) if (at := table.find(keys)) is not None]
    written, ids = (
        [clean_name(text) for text in table.texts(column)] for column in (columns[0], columns[-1])
    )
    ends = {*links.sources, *links.targets}
    if 2 * len({end.casefold() for end in ends} & {text.casefold() for text in written + ids}) < len(ends):
        return None
    written = [name or own for name, own in zip(written, ids, strict=True)]
    names = distinct_names(written, lambda row: table.place(row, columns[0]), "concept", report)
    exact = dict(zip(names, names, strict=True)) | dict(zip(reversed(ids), reversed(names), strict=True))
    folded = {text.casefold(): name for text, name in exact.items()}
    _rename(links, lambda end: exact.get(end) or folded.get(end.casefold(), end))
    concepts = [ConceptRow(name, table.place(row, columns[0]), {}) for row, name in enumerate(names)]
    for option, keys in _CONCEPT_TEXTS.items():
        if (column := table.find(keys.split())) is not None:
            for concept, cell in zip(concepts, table.cells(column), strict=True):
                concept.options.update(
                    {} if is_blank(cell) else {option: cell if isinstance(cell, str) else text_of(cell)}
                )
    if (x := table.find(["x"])) is not None and (y := table.find(["y"])) is not None:
        for concept, position in zip(concepts, np.array([table.numbers(x), table.numbers(y)]).T, strict=True):
            concept.options.update({} if np.isnan(position).any() else {"position": tuple(position.tolist())})
    # Kumu makes an element of any end that its sheet lacks. Where ends are ids, it is an error later.
    listed_names = set(names)
    extra = [] if len(columns) > 1 and ends & (set(ids) - listed_names) else concepts_of(links, Report())
    return concepts + [concept for concept in extra if concept.name not in listed_names]
