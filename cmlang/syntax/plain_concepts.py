"""The grammar's PLAIN_CONCEPTS token, read a line at a time, so that no tree of them all is kept."""

import re
from collections.abc import Iterable, Iterator

from cmlang.diagnostics import Span
from cmlang.syntax.items import read_token
from cmlang.syntax.tree import Clause, Comment, ConceptLines, Name, Statement

# The grammar has accepted these lines, so these only find where their parts end.
_LINE = re.compile(r'\n[ \t]*(concept)((?:[^\n#"`]+|`[^`]*`|"(?:[^"\\]|\\.)*")*+)(#.*)?')
_ITEM = re.compile(
    r'(?P<NUMBERS>[-+.0-9]\S*)|(?P<STRING>"(?:[^"\\]|\\.)*")|(?P<SYMBOL>[=,])|(?P<NAME>`[^`]*`|[^\s,]+)'
)
# Without one of these, no name, number or string is faulty.
_RISKY = re.compile(r"[^\x00-\x5b\x5d-\x7f]|[0-9](?:[eE]|[0-9]{99})|`\s*`")


def read_plain_concepts(span: Span) -> ConceptLines:
    """Raises CmError if any of the lines has a faulty name, number or string."""
    lines = ConceptLines(span._replace(start=span.start + 1))
    for _ in _read(lines) if _RISKY.search(span.text) else ():
        pass
    return lines


def unfolded(body: Iterable[Statement]) -> Iterator[Statement]:
    """With what the general rule would have made of each run of `concept` lines, in its place."""
    for line in body:
        yield from _read(line) if isinstance(line, ConceptLines) else (line,)


def _read(lines: ConceptLines) -> Iterator[Clause | Comment]:
    source = lines.span.source
    for line in _LINE.finditer(source.text, lines.span.start - 1, lines.span.end):
        items = tuple(
            [
                read_token(item.lastgroup or "", item[0], Span(source, *item.span()))
                for item in _ITEM.finditer(source.text, *line.span(2))
            ]
        )
        word = Name("concept", Span(source, *line.span(1)))
        yield Clause(word, items, word.span.to(items[-1].span))
        if line[3]:
            yield Comment(line[3], Span(source, *line.span(3)))
