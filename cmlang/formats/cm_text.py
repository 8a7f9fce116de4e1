"""Writes a MapFile as .cm text."""

import textwrap
from collections.abc import Callable, Iterator
from typing import Any

from cmlang.formats.map_file import MapFile
from cmlang.ir.maps import Prune
from cmlang.syntax.tree import ConceptRow
from cmlang.text import literal, printable, quoted, spell

SELECTIVE_ARROWS = ("=>", "=|")


def _joined(values: Any, between: str) -> str:
    return between.join("?" if value is None else literal(value) for value in values)


_OPTIONS: dict[str, Callable[[Any], str]] = {
    "label": quoted,
    "value": lambda value: f"= {literal(value)}",
    "range": lambda ends: f"in {_joined(ends, '..')}",
    "held": lambda _: "held",
    "bias": lambda bias: f"bias {literal(bias)}",
    "squash": lambda squash: f"squash {squash}",
    "threshold": lambda threshold: f"threshold {literal(threshold)}",
    "history": lambda values: f"history ({_joined(values, ', ')})",
    "unit": lambda unit: f"unit {quoted(unit)}",
    "group": lambda group: f"group {quoted(group)}",
    "position": lambda position: f"position ({_joined(position, ', ')})",
    "note": lambda note: f"note {quoted(note)}",
}


def concept_line(concept: ConceptRow) -> str:
    options = (
        write(concept.options[option]) for option, write in _OPTIONS.items() if option in concept.options
    )
    return " ".join(["concept", spell(concept.name), *options])


def link_line(
    source: str, target: str, weight: float | str, delay: int, feedback: bool, note: str | None
) -> str:
    if weight in SELECTIVE_ARROWS:
        line = f"{spell(source)} {weight} {spell(target)}"
    else:
        line = (
            f"{spell(source)} -> {spell(target)} : {weight if isinstance(weight, str) else literal(weight)}"
        )
    return (
        line + f" after {delay}" * bool(delay) + " feedback" * feedback + (f" {quoted(note)}" if note else "")
    )


def _block(opening: str, lines: list[str]) -> str:
    return "\n".join([f"{opening} {{", *(f"  {line}" for line in lines), "}"])


def _opens_file(line: str) -> bool:
    return line.startswith(("use ", "term "))


def preamble(map: MapFile) -> list[str]:
    return [*(f"{name} = {value}" for name, value in map.settings.items()), *filter(_opens_file, map.lines)]


def layer_blocks(map: MapFile) -> Iterator[str]:
    for layer in map.layers:
        inside = [concept_line(each) for each in map.concepts if each.options.get("layer") == layer]
        yield _block(f"layer {spell(layer)}", inside)


def closing_sections(map: MapFile) -> Iterator[str]:
    rest = [line for line in map.lines if not _opens_file(line)]
    yield "\n".join(line for line in rest if not line.endswith("}"))
    for name, holds in map.scenarios.items():
        yield _block(
            f"scenario {spell(name)}",
            [f"hold {spell(held)} = {literal(value)}" for held, value in holds.items()],
        )
    yield from (line for line in rest if line.endswith("}"))


def write_cm(map: MapFile) -> bytes:
    """One fact on each line, with the links from one concept as a paragraph."""
    about = (f"{key.capitalize()}: {printable(text)}" for key, text in map.about.items())
    paragraphs: dict[str, list[str]] = {concept.name: [] for concept in map.concepts}
    for row in map.links.rows():
        paragraphs[row[0]].append(link_line(*row))
    links = ["\n".join(lines) for lines in paragraphs.values() if lines]
    sections = [
        "\n".join(f"# {line}" for text in about for line in textwrap.wrap(text, 100)),
        "\n".join(preamble(map)),
        *layer_blocks(map),
        "\n".join(concept_line(each) for each in map.concepts if "layer" not in each.options),
        *(links if len(map.links.sources) > 2 * len(links) else ["\n".join(links)]),
        *closing_sections(map),
    ]
    return ("\n\n".join(filter(None, sections)) + "\n").encode()


def prune_line(prune: Prune, names: list[str]) -> str:
    into = ", ".join(spell(names[at]) for at in prune.into or ())
    return f"prune {prune.by} {literal(prune.amount)}" + f" into {into}" * bool(into)
