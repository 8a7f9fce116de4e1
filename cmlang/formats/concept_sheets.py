"""Reads the sheet of concepts beside a list of links, such as Kumu's Elements."""

from typing import NamedTuple

import numpy as np

from cmlang.diagnostics import Report
from cmlang.formats.map_file import LinkColumns, clean_name, distinct_names, loose_name
from cmlang.syntax.tree import ConceptRow
from cmlang.tables.grid import Grid, filled, text_of
from cmlang.tables.numbers import NumberReader
from cmlang.tables.table import Table, first_rows, key_of

_ID = ["id", "conceptid", "nodeid"]
_NAME = ["label", "name", "conceptname", "nodename", "concept", "node", "nodes", "element"]
_TEXTS = {"group": "group type category", "note": "note notes description", "unit": "unit units"}


class ConceptSheet(NamedTuple):
    """`by_id` says that the links know the concepts by id, so that an end which is not listed is a fault."""

    concepts: list[ConceptRow]
    by_id: bool


def read_concept_sheet(
    grid: Grid, links: LinkColumns, numbers: NumberReader, report: Report
) -> ConceptSheet | None:
    """The concepts, if this sheet lists them. The links' ends, which may be ids, then become their names."""
    wanted = {*_ID, *_NAME}
    headers = (row for row in first_rows(grid) if wanted & {key_of(text_of(cell)) for cell in grid.rows[row]})
    if (header := next(headers, None)) is None:
        return None
    table = Table(grid, header, numbers)
    table.rows = [row for row in range(header + 1, len(grid.rows)) if filled(grid.rows[row])]
    columns = [at for keys in (_NAME, _ID) if (at := table.find(keys)) is not None]
    written, ids = (list(map(clean_name, table.texts(column))) for column in (columns[0], columns[-1]))
    ends = {*links.sources, *links.targets}
    if 2 * len(set(map(loose_name, ends)) & set(map(loose_name, written + ids))) < len(ends):
        return None
    written = [name or own for name, own in zip(written, ids, strict=True)]
    names = distinct_names(written, lambda row: table.place(row, columns[0]), "concept", report)
    exact = dict(zip(names, names, strict=True)) | dict(zip(reversed(ids), reversed(names), strict=True))
    folded = {loose_name(text): name for text, name in exact.items()}
    links.rename(lambda end: exact.get(end) or folded.get(loose_name(end), end))
    concepts = [ConceptRow(name, table.place(row, columns[0]), {}) for row, name in enumerate(names)]
    _describe(concepts, table)
    return ConceptSheet(concepts, len(columns) > 1 and not ends.isdisjoint(set(ids).difference(names)))


def _describe(concepts: list[ConceptRow], table: Table) -> None:
    for option, keys in _TEXTS.items():
        if (column := table.find(keys.split())) is not None:
            for concept, text in zip(concepts, table.remarks(column), strict=True):
                if text:
                    concept.options[option] = text
    if (x := table.find(["x"])) is not None and (y := table.find(["y"])) is not None:
        for concept, position in zip(concepts, np.array([table.numbers(x), table.numbers(y)]).T, strict=True):
            if not np.isnan(position).any():
                concept.options["position"] = tuple(position.tolist())
