"""Reads a map from any format, and gives it as a syntax tree."""

from pathlib import Path
from typing import cast

from cmlang import limits
from cmlang.diagnostics import Report, Source, Span
from cmlang.formats.cm_text import (
    SELECTIVE_ARROWS,
    closing_sections,
    concept_line,
    layer_blocks,
    link_line,
    preamble,
)
from cmlang.formats.map_file import MapFile
from cmlang.formats.selection import Selection
from cmlang.sources import ANY_ENCODING, decoded, read_bytes
from cmlang.syntax.parser import parse
from cmlang.syntax.tree import ConceptRows, Document, Item, LinkRows, Setting
from cmlang.tables import TABLE_SUFFIXES, WORKBOOK_SUFFIXES

# These options need no check, so they can skip the parser.
DESCRIPTIONS = {"label", "unit", "group", "note", "position"}


def read_maps(path: Path, selection: Selection, report: Report) -> list[MapFile]:
    """One map; or several, from a survey or from the sheets that a panel names."""
    suffix, file = path.suffix.lower(), str(path)
    content = read_bytes(path, selection.place)
    if len(content) > limits.CONCEPTS or suffix in WORKBOOK_SUFFIXES:
        from cmlang.formats.sizes import refuse_large_map

        refuse_large_map(path, content)
    if suffix in TABLE_SUFFIXES:
        from cmlang.formats.sheets import read_sheets

        return read_sheets(path, content, selection, report)
    text = decoded(content, path, selection.place, ANY_ENCODING)
    if suffix == ".json":
        from cmlang.formats.json_map import read_json

        return [read_json(file, text, report)]
    if suffix == ".graphml" or (suffix == ".xml" and "<graphml" in text[:2000]):
        from cmlang.formats.graphml import read_graphml

        return [read_graphml(file, text, report)]
    from cmlang.formats.mental_modeler import read_mmp

    return [read_mmp(file, text, report)]


def as_document(map: MapFile, report: Report) -> Document:
    """Concepts and weighted links go in as columns. The rest of the map goes in as .cm text."""
    links = map.links
    worded = {weight for weight in links.weights if type(weight) is str}
    plain = [each for each in map.concepts if each.options.keys() <= DESCRIPTIONS]
    unlayered = (each for each in map.concepts if "layer" not in each.options)
    sections = [
        *preamble(map),
        *["use std.terms"] * any(weight.lstrip("-").isidentifier() for weight in worded),
        *layer_blocks(map),
        *(concept_line(each) for each in unlayered if each.options.keys() - DESCRIPTIONS),
        *closing_sections(map),
    ]
    if worded.intersection(SELECTIVE_ARROWS):
        sections += [link_line(*row) for row in links.rows() if row[2] in SELECTIVE_ARROWS]
        links = links.only([weight not in SELECTIVE_ARROWS for weight in links.weights])
    items = {text: _weight_item(text, map.file, report) for text in worded.difference(SELECTIVE_ARROWS)}
    weights = cast(list[float | Item], links.weights)
    if items:
        weights = [items[weight] if isinstance(weight, str) else weight for weight in links.weights]
    source = Source(map.file, "\n".join(sections), generated=True)
    whole = Span(source, 0, 0)
    concepts = ConceptRows(plain, [each.name for each in map.concepts], whole)
    rows = LinkRows(
        links.sources,
        links.targets,
        weights,
        links.delays,
        links.feedback,
        links.notes,
        [],
        links.place,
        whole,
    )
    return Document(source, (*parse(source, report).body, concepts, rows))


def _weight_item(text: str, file: str, report: Report) -> float | Item:
    source = Source(file, f"weight = {text}", generated=True)
    match parse(source, report).body:
        case [Setting(items=[item])]:
            return item
    report.error(f'"{text}" is not a weight', Span(source, 0, len(source.text)), "for example: 0.2..0.4")
    return 0.0
