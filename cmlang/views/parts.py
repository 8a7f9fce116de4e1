"""What views are made of. The terminal and the report each lay these out in their own way."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from cmlang.views import layout


class Paragraph(NamedTuple):
    text: str


class Table(NamedTuple):
    """The first column holds names, and the others numbers. The first `labels` columns say what a row is."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1


# A plain string is one line as it stands, and an empty one is a gap.
Part: TypeAlias = str | Paragraph | Table
Parts: TypeAlias = list[Part]


class Section(NamedTuple):
    """`key` is the path of its results in the JSON."""

    title: str
    parts: Parts
    key: tuple[str, ...] = ()


def paragraph(text: str) -> Parts:
    return [Paragraph(text)]


def table(header: Sequence[str], rows: Sequence[Sequence[str]], labels: int = 1) -> Parts:
    return [Table(header, rows, labels)]


def spaced(groups: Iterable[Parts]) -> Parts:
    """Those that hold anything, with a gap between them."""
    return [part for group in groups if group for part in ["", *group]][1:]


def text_lines(parts: Iterable[Part]) -> list[str]:
    lines: list[str] = []
    for part in parts:
        if isinstance(part, Table):
            lines += layout.table(*part)
        else:
            lines += [part] if isinstance(part, str) else layout.wrapped(part.text)
    return lines


def sections_text(sections: Iterable[Section]) -> str:
    return "\n\n".join(
        "\n".join([*(layout.heading(title) if title else []), *text_lines(parts)])
        for title, parts, _ in sections
    )
