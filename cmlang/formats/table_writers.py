"""Lays a map out as a matrix, or as lists of concepts and links."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal

from cmlang.formats.map_file import MapFile
from cmlang.tables.writing import delimited_text, workbook_bytes

_Row = Sequence[object]


def _matrix(map: MapFile) -> Iterator[_Row]:
    effects: dict[str, dict[str, float | str]] = {concept.name: {} for concept in map.concepts}
    for source, target, weight, *_ in map.links.rows():
        effects[source][target] = weight
    yield [None, *effects]
    for cause, weights in effects.items():
        yield [cause, *(weights.get(effect, 0) for effect in effects)]


def _links(map: MapFile) -> Iterator[_Row]:
    delays, notes = any(map.links.delays), any(map.links.notes)
    yield ["From", "To", "Weight", *["After"] * delays, *["Note"] * notes]
    for source, target, weight, delay, _, note in map.links.rows():
        yield [source, target, weight, *[delay] * delays, *[note] * notes]


def _lone_concepts(map: MapFile) -> Iterator[_Row]:
    """A list of links can only name a concept by a link, and one of weight 0 is no link."""
    linked = {*map.links.sources, *map.links.targets}
    return ([name, name, 0] for name, _, _ in map.concepts if name not in linked)


def _elements(map: MapFile) -> Iterator[_Row]:
    yield ["Label", "Type", "Description", "Unit", "X", "Y"]
    for name, _, options in map.concepts:
        yield [name, *(options.get(key) for key in ("group", "note", "unit")), *options.get("position", ())]


def _beyond_doubt(cell: object) -> object:
    """Between tabs, 1.234 could be read as 1234, and 1.2340 cannot."""
    doubtful = isinstance(cell, float) and abs(cell) >= 1 and repr(cell)[-4:-3] == "."
    return Decimal(f"{cell!r}0") if doubtful else cell


def write_table(map: MapFile, suffix: str, as_matrix: bool) -> bytes:
    if suffix == ".xlsx":
        return workbook_bytes(
            {"Map": _matrix(map)} if as_matrix else {"Elements": _elements(map), "Connections": _links(map)}
        )
    rows: Iterable[_Row] = _matrix(map) if as_matrix else [*_links(map), *_lone_concepts(map)]
    if suffix == ".tsv":
        rows = ([_beyond_doubt(cell) for cell in row] for row in rows)
    text = delimited_text(rows, "\t" if suffix == ".tsv" else ",")
    # Without a byte order mark Excel misreads all but ASCII.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")
