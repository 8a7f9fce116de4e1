"""GraphML, through networkx."""

import io
import warnings
from collections import Counter
from typing import Any
from xml.etree.ElementTree import tostring

import networkx

from cmlang import limits
from cmlang.diagnostics import FilePlace, Report, error
from cmlang.formats.map_file import LinkColumns, MapFile, clean_name, distinct_names, xml_text
from cmlang.formats.trees import parse_xml
from cmlang.formats.weights import WEIGHT_HINT, read_signs, read_weights, signed
from cmlang.syntax.tree import ConceptRow
from cmlang.tables.grid import Grid
from cmlang.tables.numbers import NumberReader, is_missing, is_number
from cmlang.text import link_text

_TEXT_OPTIONS = ("group", "note", "unit")


def _first(attributes: dict[str, Any], *keys: str) -> str:
    lowered = {str(key).lower(): value for key, value in attributes.items()}
    return next((str(lowered[key]) for key in keys if lowered.get(key, "") != ""), "")


def read_graphml(file: str, text: str, report: Report) -> MapFile:
    root = parse_xml(file, text)
    if root.tag == "graphml":
        root.set("xmlns", "http://graphml.graphdrawing.org/xmlns")
    tags = Counter(element.tag.rpartition("}")[2] for element in root.iter())
    for edge in root.iterfind(".//{*}edge"):
        edge.attrib.pop("id", None)  # networkx would keep only the last of two edges with one id
    try:
        with warnings.catch_warnings(action="ignore"):
            graph = networkx.parse_graphml(tostring(root, "unicode"), force_multigraph=True)
    except (networkx.NetworkXError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as fault:
        raise error(f"this is not valid GraphML: {fault}", FilePlace(file), "export it again") from None
    if not graph.is_directed():
        raise error(
            "an undirected graph does not say what causes what", FilePlace(file), "export it as directed"
        )
    if graph.number_of_edges() < tags["edge"] or len(graph) < tags["node"]:
        message = "this file has several graphs, or two nodes with one id"
        raise error(message, FilePlace(file), "export the map as one flat graph")
    numbers = NumberReader(Grid(file, None, (), ","), ".", "")
    places = [FilePlace(file, f'the node "{node}"') for node in graph]
    written = [
        clean_name(_first(attributes, "name", "label") or node) for node, attributes in graph.nodes(data=True)
    ]
    names = dict(zip(graph, distinct_names(written, places.__getitem__, "concept", report), strict=True))
    concepts = []
    for (node, attributes), place in zip(graph.nodes(data=True), places, strict=True):
        options: dict[str, Any] = {key: text for key in _TEXT_OPTIONS if (text := _first(attributes, key))}
        if (label := _first(attributes, "label")) and clean_name(label) != clean_name(
            _first(attributes, "name") or label
        ):
            options["label"] = label
        if all(map(is_number, position := [_first(attributes, axis) for axis in "xy"])):
            options["position"] = tuple(numbers.read(position, lambda _, place=place: place).tolist())  # type: ignore[misc]
        concepts.append(ConceptRow(names[node], place, options))

    edges = [
        (names[tail], names[head], graph.graph["edge_default"] | own)
        for tail, head, own in graph.edges(data=True)
    ]

    def link_place(link: int, *_: str) -> FilePlace:
        return FilePlace(file, f"the link {link_text(*edges[link][:2])}")

    cells = [
        _first(own, "weight", "influence", "strength", "value", "sign", "polarity", "label")
        for _, _, own in edges
    ]
    weights = read_weights(cells, link_place, numbers, report)
    # Where the sign is all that a link has, it has been read as its weight.
    written_signs = [_first(own, "sign", "polarity") for _, _, own in edges]
    signs = read_signs(
        [sign * (sign != cell) for sign, cell in zip(written_signs, cells, strict=True)], link_place
    )
    delays = numbers.read([_first(own, "after", "delay") or "0" for _, _, own in edges], link_place)
    for link, (cell, weight) in enumerate(zip(cells, weights, strict=True)):
        if weight is None or (not weight and is_missing(cell)):
            message = f'"{cell}" is not a weight' if weight is None else "this link has no weight"
            raise error(message, link_place(link), WEIGHT_HINT)
        weights[link] = signed(weight, signs[link], link_place(link))
        if delays[link] not in range(limits.DELAY + 1):
            raise error("a delay is a whole number of steps", link_place(link), f"up to {limits.DELAY:,}")
    links = LinkColumns(
        [edge[0] for edge in edges],
        [edge[1] for edge in edges],
        [weight or 0.0 for weight in weights],
        link_place,
        [int(delay) for delay in delays],
        [_first(own, "note", "notes", "description") or None for _, _, own in edges],
    )
    return MapFile(file, concepts, links)


def write_graphml(map: MapFile) -> bytes:
    graph: Any = networkx.MultiDiGraph()
    for name, _, options in map.concepts:
        texts = {key: xml_text(options[key]) for key in ("label", *_TEXT_OPTIONS) if key in options}
        position = dict(zip("xy", options.get("position", ()), strict=False))
        graph.add_node(
            xml_text(name), **({"name": xml_text(name), "label": xml_text(name)} | texts | position)
        )
    for link, (source, target, weight, delay, _, note) in enumerate(map.links.rows()):
        extras = ({"after": delay} if delay else {}) | ({"note": xml_text(note)} if note else {})
        graph.add_edge(xml_text(source), xml_text(target), f"e{link}", weight=weight, **extras)
    output = io.BytesIO()
    networkx.write_graphml_xml(graph, output, named_key_ids=True)
    return output.getvalue()
