"""Our own JSON, which holds a whole model."""

import json
import math
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from cmlang import limits
from cmlang.diagnostics import FilePlace, Report, error
from cmlang.formats.map_file import LinkColumns, MapFile, distinct_names
from cmlang.formats.mental_modeler import read_tree
from cmlang.formats.trees import parse_json
from cmlang.ir.links import Weight
from cmlang.syntax.tree import ConceptRow
from cmlang.text import exact, one_of

FORMAT = 1
_Check = tuple[str, Callable[[Any], bool]]


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= limits.MAGNITUDE and not math.isnan(value)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and value.encode("utf-8", "ignore").decode() == value


def _is_name(value: Any) -> bool:
    return _is_text(value) and bool(value.strip()) and not {"`", "\n", "\r"} & set(value)


def _list_of(check: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and all(map(check, value))


def _table_of(check: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: (
        isinstance(value, dict) and all(map(_is_name, value)) and all(map(check, value.values()))
    )


_TEXT: _Check = "text", _is_text
_NAME: _Check = "a name on one line, with no backtick", _is_name
_NUMBER: _Check = "a number", _is_number
_FLAG: _Check = "true or false", lambda value: isinstance(value, bool)
_PAIR: _Check = "two numbers", lambda value: _list_of(_is_number)(value) and len(value) == 2
_OBJECTS: _Check = "a list of objects", _list_of(lambda value: isinstance(value, dict))
_TEXTS: _Check = "an object of texts", _table_of(_is_text)
_TOP = {
    **dict.fromkeys(("concepts", "links", "scenarios"), _OBJECTS),
    **dict.fromkeys(("settings", "about"), _TEXTS),
    "layers": ("a list of names", _list_of(_is_name)),
    "lines": ("a list of texts", _list_of(_is_text)),
}
_CONCEPT = {
    **dict.fromkeys(("name", "layer"), _NAME),
    **dict.fromkeys(("label", "squash", "unit", "group", "note"), _TEXT),
    **dict.fromkeys(("value", "bias", "threshold"), _NUMBER),
    **dict.fromkeys(("range", "position"), _PAIR),
    "held": _FLAG,
    "history": (
        "a list of numbers, with null for a gap",
        lambda value: bool(value) and _list_of(lambda each: each is None or _is_number(each))(value),
    ),
}
_LINK = {
    **dict.fromkeys(("from", "to"), _NAME),
    **dict.fromkeys(("stated", "note"), _TEXT),
    "weight": _NUMBER,
    "after": (
        "a whole number of steps",
        lambda value: _is_number(value) and value in range(limits.DELAY + 1),
    ),
    "feedback": _FLAG,
}
_SCENARIO = {"name": _NAME, "hold": ("an object of numbers", _table_of(_is_number))}


def _checked(
    entry: dict[str, Any], checks: dict[str, _Check], needed: tuple[str, ...], place: FilePlace
) -> dict[str, Any]:
    """The known keys that are not null."""
    given = {key: entry[key] for key in checks if entry.get(key) is not None}
    for key, (what, holds) in checks.items():
        if (key in given and not holds(given[key])) or (key in needed and key not in given):
            raise error(f'"{key}" must be {what}', place, "cm convert writes a file of the right form")
    return given


def _warn_of_unknown_keys(
    entries: list[dict[str, Any]],
    checks: dict[str, _Check],
    place: Callable[[int], FilePlace],
    report: Report,
) -> None:
    first_at = {
        key: at for at, entry in reversed(list(enumerate(entries))) for key in entry if key not in checks
    }
    for key, at in first_at.items():
        report.warn(f'the key "{key}" means nothing here, and is left out', place(at), one_of(key, [*checks]))


def _refuse_stale_weight(link: dict[str, Any], terms: dict[str, str], place: FilePlace) -> None:
    """A run uses "stated", so an edit to "weight" alone would be lost."""
    stated, sign = link["stated"], 1
    if stated.removeprefix("-") in terms:
        stated, sign = terms[stated.removeprefix("-")], -1 if stated.startswith("-") else 1
    shape, _, inside = stated.removesuffix(")").rpartition("(")
    with suppress(ValueError, IndexError):  # any other form is judged by the parser
        numbers = tuple(map(float, re.split(r"\.\.|,", inside)))
        nominal = sign * Weight(shape or "uniform", numbers).nominal
        if not math.isclose(nominal, link["weight"], rel_tol=0.005, abs_tol=1e-12):
            message = f'"weight" is {exact(link["weight"])}, but "stated" comes to {exact(nominal)}'
            raise error(message, place, 'make them agree, or take out "stated"')


def read_json(file: str, text: str, report: Report) -> MapFile:
    root = parse_json(file, text)
    if not isinstance(root, dict) or not {"format", "links"} & root.keys():
        return read_tree(file, root, report)
    if root.pop("format", FORMAT) not in (FORMAT, str(FORMAT)):
        raise error(
            f"this file is not of format {FORMAT}", FilePlace(file), "a later cmlang may have written it"
        )
    top = _checked(root, _TOP, ("concepts", "links"), FilePlace(file))
    _warn_of_unknown_keys([root], _TOP, lambda _: FilePlace(file), report)

    def entries(key: str, checks: dict[str, _Check], *needed: str) -> list[dict[str, Any]]:
        _warn_of_unknown_keys(top.get(key, []), checks, lambda at: place(key, at), report)
        return [_checked(entry, checks, needed, place(key, at)) for at, entry in enumerate(top.get(key, ()))]

    def place(key: str, at: int) -> FilePlace:
        return FilePlace(file, f'entry {at + 1} of "{key}"')

    links = entries("links", _LINK, "from", "to", "weight")
    terms = dict(re.findall(r"^term (.+) = (.+)", "\n".join(top.get("lines", ())), re.MULTILINE))
    for at, link in enumerate(links):
        if link.get("stated"):
            _refuse_stale_weight(link, terms, place("links", at))
    columns = LinkColumns(
        [link["from"] for link in links],
        [link["to"] for link in links],
        [link.get("stated") or float(link["weight"]) for link in links],
        lambda link, _: place("links", link),
        [int(link.get("after", 0)) for link in links],
        [link.get("note") for link in links],
        [link.get("feedback", False) for link in links],
    )
    concepts = [
        ConceptRow(
            entry.pop("name"),
            place("concepts", at),
            {key: value for key, value in entry.items() if value is not False},
        )
        for at, entry in enumerate(entries("concepts", _CONCEPT, "name"))
    ]
    layers = dict.fromkeys(
        [*top.get("layers", ()), *(each.options["layer"] for each in concepts if "layer" in each.options)]
    )
    blocks = entries("scenarios", _SCENARIO, "name")
    titles = distinct_names(
        [each["name"] for each in blocks], lambda at: place("scenarios", at), "scenario", report
    )
    scenarios = {title: each.get("hold", {}) for title, each in zip(titles, blocks, strict=True)}
    return MapFile(
        file,
        concepts,
        columns,
        top.get("settings", {}),
        list(layers),
        scenarios,
        top.get("lines", []),
        top.get("about", {}),
    )


def write_json(map: MapFile) -> bytes:
    links = [
        {"from": source, "to": target, "weight": nominal, "after": delay}
        | ({"stated": weight} if isinstance(weight, str) else {})
        | ({"feedback": True} if feedback else {})
        | ({"note": note} if note else {})
        for (source, target, weight, delay, feedback, note), nominal in zip(
            map.links.rows(), map.links.nominal, strict=True
        )
    ]
    parts = {
        "format": FORMAT,
        "about": map.about,
        "settings": map.settings,
        "layers": map.layers,
        "concepts": [{"name": name, "label": None, **options} for name, _, options in map.concepts],
        "links": links,
        "scenarios": [{"name": name, "hold": holds} for name, holds in map.scenarios.items()],
        "lines": map.lines,
    }

    def shown(value: object) -> str:
        """An entry on each line, so that a change is one line of a diff."""
        if isinstance(value, list) and value:
            return "[\n  " + ",\n  ".join(json.dumps(entry, ensure_ascii=False) for entry in value) + "\n ]"
        return json.dumps(value, ensure_ascii=False)

    return (
        "{\n" + ",\n".join(f' "{key}": {shown(value)}' for key, value in parts.items()) + "\n}\n"
    ).encode()
