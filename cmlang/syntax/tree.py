"""The syntax tree. It records what was written and where, and knows no word's meaning."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

from cmlang.diagnostics import Place, Source, Span


class Name(NamedTuple):
    """`text` is in NFC, without backticks. Only a name written without them can act as a keyword."""

    text: str
    span: Span
    quoted: bool = False


class Number(NamedTuple):
    value: float
    span: Span
    percent: bool = False


class Range(NamedTuple):
    low: Number
    high: Number
    span: Span


class String(NamedTuple):
    value: str
    span: Span


class Symbol(NamedTuple):
    text: str
    span: Span


class SignedName(NamedTuple):
    sign: int
    name: Name
    span: Span


class Path(NamedTuple):
    parts: tuple[Name, ...]
    span: Span


class Pair(NamedTuple):
    """Whatever stands between parentheses, commas included."""

    items: tuple[Item, ...]
    span: Span


class Call(NamedTuple):
    name: Name
    arguments: Pair
    span: Span


Item: TypeAlias = Name | Number | Range | String | Symbol | SignedName | Path | Pair | Call


class Setting(NamedTuple):
    name: Name
    items: tuple[Item, ...]
    span: Span


class Clause(NamedTuple):
    word: Name
    items: tuple[Item, ...]
    span: Span


class Link(NamedTuple):
    """`items` follow the targets, and start with the colon if there is one."""

    sources: tuple[Name | Symbol, ...]
    arrow: Symbol
    targets: tuple[Name | Symbol, ...]
    items: tuple[Item, ...]
    span: Span


LinkPart: TypeAlias = Literal["line", "source", "target"]


class LinkRows(NamedTuple):
    """Weighted links for one pair each, as columns. A weight that is a plain number is a float."""

    sources: list[str]
    targets: list[str]
    weights: list[float | Item]
    delays: list[int]
    feedback: list[bool]
    notes: list[str | None]
    comments: list[str | None]
    place: Callable[[int, LinkPart], Place]
    span: Span


class ConceptRow(NamedTuple):
    """`options` are fields of cmlang.ir.maps.Concept."""

    name: str
    place: Place
    options: dict[str, Any]


class ConceptRows(NamedTuple):
    """Concepts from another tool's file. `order` lists them with those that `concept` lines declare."""

    rows: list[ConceptRow]
    order: list[str]
    span: Span


class ConceptLines(NamedTuple):
    """A run of `concept` lines. `plain_concepts.unfolded` gives a Clause for each."""

    span: Span


class Comment(NamedTuple):
    """It follows, in its block's body, the statement whose line it shares."""

    text: str
    span: Span


class Broken(NamedTuple):
    """A line with a syntax error, and the names in it, which later lines may rely on."""

    names: tuple[str, ...]
    span: Span


class Block(NamedTuple):
    """`intact` is false when the opening line has a syntax error."""

    kind: Name
    name: Name | None
    body: tuple[Statement, ...]
    span: Span
    intact: bool = True


Statement: TypeAlias = (
    Setting | Clause | Link | LinkRows | ConceptLines | ConceptRows | Block | Comment | Broken
)


class Document(NamedTuple):
    source: Source
    body: tuple[Statement, ...]
