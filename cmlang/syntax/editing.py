"""Changes a file's text by spans, and leaves the rest as it was."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cmlang.diagnostics import Span
from cmlang.syntax.plain_concepts import unfolded
from cmlang.syntax.tree import Block, Call, Comment, Document, Item, Pair, Statement


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def edited(text: str, edits: Iterable[Edit]) -> str:
    """The edits must not overlap."""
    parts, done = [], 0
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        parts += [text[done:start], new]
        done = end
    return "".join([*parts, text[done:]])


def statements(body: Iterable[Statement]) -> Iterator[Statement]:
    """At any depth."""
    for statement in unfolded(body):
        yield statement
        if isinstance(statement, Block):
            yield from statements(statement.body)


def nested_items(items: Iterable[Item]) -> Iterator[Item]:
    """With what stands inside parentheses in place of them."""
    for item in items:
        if isinstance(item, Call | Pair):
            yield from nested_items((item.arguments if isinstance(item, Call) else item).items)
        else:
            yield item


def indent_of(span: Span) -> str:
    line = span.source.text[span.source.text.rfind("\n", 0, span.start) + 1 : span.start]
    return line[: len(line) - len(line.lstrip())]


def comments_in(document: Document, span: Span) -> list[str]:
    """Those inside a statement that goes on over several lines."""
    if "\n" not in span.text:
        return []
    found = (each for each in statements(document.body) if isinstance(each, Comment))
    return [each.text for each in found if span.start < each.span.start < span.end]


def as_lines(document: Document, span: Span, lines: list[str], comments_before: int | None = None) -> Edit:
    """Puts lines in place of a statement. The comments inside it, or up to that offset, move above them."""
    comments = comments_in(document, span._replace(end=comments_before or span.end))
    follows_brace = span.source.text[span.source.text.rfind("\n", 0, span.start) + 1 : span.start].strip()
    indent = indent_of(span) + "  " * bool(follows_brace)
    return Edit(span.start, span.end, f"\n{indent}".join([*comments, *lines]))


def appended(text: str, lines: list[str]) -> Edit:
    """The text ends in a newline only if it did before."""
    added = "\n".join(lines)
    return Edit(len(text), len(text), f"{added}\n" if text.endswith("\n") else f"\n{added}")
