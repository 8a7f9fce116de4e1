"""Mental Modeler's .mmp files, which hold XML or JSON with the same keys."""

import math
import re
from collections.abc import Callable
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from cmlang import limits
from cmlang.diagnostics import FilePlace, Place, Report, error
from cmlang.formats.map_file import LinkColumns, MapFile, clean_name, distinct_names, xml_text
from cmlang.formats.trees import parse_json, parse_xml
from cmlang.formats.weights import MENTAL_MODELER_WORDS
from cmlang.syntax.tree import ConceptRow
from cmlang.text import link_text, literal, quoted, spell

MOST_GROUPS = 6
_Node = Element | dict[str, Any]


def _child(node: _Node, key: str) -> Any:
    if isinstance(node, dict):
        return node.get(key)
    return next((child for child in node if child.tag.lower() == key.lower()), None)


def _text(node: _Node, key: str) -> str:
    value = _child(node, key)
    if isinstance(value, Element):
        value = value.text
    text = str(value).strip() if isinstance(value, str | int | float) else ""
    # The app writes these words for a field that was never filled in.
    unset = text in ("undefined", "null") and key != "name"
    return "" if unset else text.encode("utf-8", "replace").decode()


def _items(node: _Node, key: str) -> list[_Node]:
    value = _child(node, key)
    return (
        [each for each in value if isinstance(each, Element | dict)]
        if isinstance(value, Element | list)
        else []
    )


def _number(text: str, what: str, place: Place) -> float:
    if text.upper() in MENTAL_MODELER_WORDS:
        return MENTAL_MODELER_WORDS[text.upper()]
    if text and re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", text[:400]):
        number = float(text[:400].replace(",", "."))
        if abs(number) <= limits.MAGNITUDE:
            return number
    if text.lower() in ("", "nan"):
        return 0.0
    raise error(
        f'{what} is "{text[:40]}", which is not a number',
        place,
        "write a number, or H+, M+, L+, L-, M- or H-",
    )


def read_mmp(file: str, text: str, report: Report) -> MapFile:
    root = parse_json(file, text) if text.lstrip().startswith(("{", "[")) else parse_xml(file, text)
    return read_tree(file, root, report)


def read_tree(file: str, root: Any, report: Report) -> MapFile:
    if not isinstance(root, Element | dict) or not isinstance(_child(root, "concepts"), Element | list):
        raise error(
            "this is not a Mental Modeler file: it has no concepts", FilePlace(file), "save it again there"
        )
    nodes = _items(root, "concepts")
    places = [FilePlace(file, f"concept {number}") for number in range(1, len(nodes) + 1)]
    names = distinct_names(
        [clean_name(_text(node, "name")) for node in nodes], places.__getitem__, "concept", report
    )
    by_id: dict[str, str | None] = {}
    for node, name in zip(nodes, names, strict=True):
        by_id[_text(node, "id")] = None if _text(node, "id") in by_id else name

    def named(node: _Node, place: Place) -> str | None:
        """By id, since a link's copy of the name may be stale."""
        own = _text(node, "id")
        if own not in by_id:
            report.warn(
                f'no concept has the id "{own}", so this is left out', place, "its concept was deleted"
            )
        elif by_id[own] is None:
            report.error(f'several concepts have the id "{own}"', place, "draw one of them afresh")
        return by_id.get(own)

    groups = _group_names(root)
    concepts = [
        ConceptRow(name, place, _options(node, groups, place))
        for node, name, place in zip(nodes, names, places, strict=True)
    ]
    result = MapFile(
        file, concepts, _links(file, nodes, names, named, report), lines=["use std.mentalmodeler"]
    )
    info = _child(root, "info")
    if isinstance(info, Element | dict):
        if title := " ".join(_text(info, "name").split()):
            result.settings["title"] = quoted(title)
        result.about = {key: text for key in ("author", "description") if (text := _text(info, key))}

    scenarios = _items(root, "scenarios")
    titles = [clean_name(_text(node, "name")) for node in scenarios]
    titles = distinct_names(titles, lambda at: FilePlace(file, f"scenario {at + 1}"), "scenario", report)
    for node, title in zip(scenarios, titles, strict=True):
        place, holds = FilePlace(file, f"scenario {spell(title)}"), result.scenarios.setdefault(title, {})
        for entry in _items(node, "concepts"):
            if (value := _number(_text(entry, "influence"), "a held value", place)) and (
                held := named(entry, place)
            ):
                holds[held] = value
    relationships = [each for node in nodes for each in _items(node, "relationships")]
    for key, holders, what in (
        ("confidence", relationships, "confidence ratings"),
        ("preferredState", nodes, "preferred states"),
    ):
        result.unread += [what] * any(_text(each, key) not in ("", "0") for each in holders)
    return result


def _group_names(root: _Node) -> dict[str, str]:
    names = _child(root, "groupNames")
    if isinstance(names, Element):
        return {each.get("index", str(at)): (each.text or "").strip() for at, each in enumerate(names)}
    pairs = names.items() if isinstance(names, dict) else enumerate(names) if isinstance(names, list) else ()
    return {str(at): name.strip() for at, name in pairs if isinstance(name, str)}


def _options(node: _Node, groups: dict[str, str], place: Place) -> dict[str, Any]:
    """Group 0 is the one that a new concept gets, so without a name it is no group."""
    number = _text(node, "group")
    group = groups.get(number) or (f"Group {number}" if number not in ("", "0") else "")
    texts = {"note": _text(node, "notes"), "unit": _text(node, "units"), "group": group}
    options: dict[str, Any] = {option: text for option, text in texts.items() if text}
    if _text(node, "x") and _text(node, "y"):
        options["position"] = tuple(_number(_text(node, axis), "its position", place) for axis in "xy")
    return options


def _links(
    file: str,
    nodes: list[_Node],
    names: list[str],
    named: Callable[[_Node, Place], str | None],
    report: Report,
) -> LinkColumns:
    found: dict[tuple[str, str], tuple[float, str | None]] = {}
    for node, source in zip(nodes, names, strict=True):
        for relationship in _items(node, "relationships"):
            if target := named(relationship, FilePlace(file, f"a link from {spell(source)}")):
                place = _link_place(file, source, target)
                weight = _number(_text(relationship, "influence"), "the weight", place)
                earlier, _ = found.get((source, target), (0.0, None))
                if earlier and weight and earlier != weight:
                    report.error(
                        f"this link is drawn twice, as {earlier} and {weight}", place, "delete one of them"
                    )
                if not earlier:
                    found[source, target] = weight, _text(relationship, "notes") or None
    pairs = list(found)
    return LinkColumns(
        [source for source, _ in pairs],
        [target for _, target in pairs],
        [weight for weight, _ in found.values()],
        lambda link, _: _link_place(file, *pairs[link]),
        notes=[note for _, note in found.values()],
    )


def _link_place(file: str, source: str, target: str) -> Place:
    return FilePlace(file, f"the link {link_text(source, target)}")


def write_mmp(map: MapFile) -> bytes:
    def add(parent: Element, tag: str, **texts: object) -> Element:
        element = SubElement(parent, tag)
        for key, text in texts.items():
            SubElement(element, key).text = xml_text(literal(text) if isinstance(text, float) else str(text))
        return element

    root = Element("mentalmodeler")
    add(root, "info", name=map.title or "", **map.about, version="1.1")
    groups = list(dict.fromkeys(each.options.get("group", "") for each in map.concepts))
    groups = sorted(groups, key=bool)[:MOST_GROUPS]
    names = add(root, "groupNames")
    for index, group in enumerate(groups):
        SubElement(names, "groupName", index=str(index)).text = xml_text(group)
    ids = {concept.name: number for number, concept in enumerate(map.concepts, start=1)}
    concepts, relationships = add(root, "concepts"), {}
    across = math.isqrt(len(ids)) + 1
    for name, _, options in map.concepts:
        row, column = divmod(ids[name] - 1, across)
        x, y = options.get("position", (40 + 200 * column, 40 + 120 * row))
        group = groups.index(options.get("group", "")) if options.get("group", "") in groups else 0
        texts = {"notes": options.get("note", ""), "units": options.get("unit", ""), "group": group}
        element = add(concepts, "concept", id=ids[name], name=name, **texts, x=x, y=y, preferredState=0)
        relationships[name] = add(element, "relationships")
    for source, target, weight, _, _, note in map.links.rows():
        add(
            relationships[source],
            "relationship",
            id=ids[target],
            name=target,
            notes=note or "",
            confidence=0,
            influence=weight,
        )
    scenarios = add(root, "scenarios")
    for title, holds in map.scenarios.items():
        held = add(add(scenarios, "scenario", name=title), "concepts")
        for name, number in ids.items():
            add(held, "concept", selected="true", influence=holds.get(name, 0), id=number, name=name)
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True)) + b"\n"
