"""Parses XML and JSON files, and reports their faults with a place."""

import json
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from cmlang.diagnostics import FilePlace, Source, Span, error

_DAMAGED = "the file is damaged or cut short; save it again from the program that made it"


def parse_xml(file: str, text: str) -> Element:
    """The text is decoded already, so a declared encoding no longer applies."""
    try:
        root: Element = fromstring(text.lstrip())
    except DefusedXmlException:
        raise error(
            "this XML defines entities, which no map needs", FilePlace(file), "take out its DOCTYPE"
        ) from None
    except ParseError as fault:
        source, (line, column) = Source(file, text.lstrip()), fault.position
        at = min(len(source.text), source.line_starts[min(line, len(source.line_starts)) - 1] + column)
        raise error(
            f"this is not valid XML: {str(fault).split(':')[0]}", Span(source, at, at + 1), _DAMAGED
        ) from None
    return root


def parse_json(file: str, text: str) -> Any:
    source = Source(file, text)

    def entry(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        result = dict(pairs)
        for key, value in pairs:
            if result[key] is not value and result[key] != value:
                raise error(f'an entry gives "{key}" twice', FilePlace(file), "keep one of the two")
        return result

    try:
        return json.loads(source.text, strict=False, object_pairs_hook=entry)
    except json.JSONDecodeError as fault:
        raise error(
            f"this is not valid JSON: {fault.msg}", Span(source, fault.pos, fault.pos + 1), _DAMAGED
        ) from None
    except (RecursionError, ValueError):
        raise error(
            "this JSON is nested too deeply, or has too long a number", FilePlace(file), _DAMAGED
        ) from None
