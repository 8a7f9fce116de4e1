"""Parses a file into a Document. A broken line is reported, and the rest is still read."""

import re
from collections.abc import Iterator
from functools import cache

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken
from lark.utils import TextSlice

from cmlang import limits
from cmlang.diagnostics import CmError, Report, Source, Span
from cmlang.sources import RESOURCES
from cmlang.syntax.census import Census
from cmlang.syntax.hints import stray_character, syntax_error
from cmlang.syntax.items import name_text, read_item, token_span
from cmlang.syntax.plain_concepts import read_plain_concepts
from cmlang.syntax.plain_links import read_plain_links
from cmlang.syntax.tree import (
    Block,
    Broken,
    Clause,
    Comment,
    Document,
    Link,
    Name,
    Setting,
    Statement,
    Symbol,
)

# These serve recovery alone: they must find the end of a line that the grammar refused.
_OPAQUE = r'"(?:[^"\\\n]|\\.)*+"|\\"|`[^`\n]*`|#[^\n]*'
_WHOLE_LINE = rf"(?:{_OPAQUE}|,(?:\s*+#[^\n]*)*+\s*|[^\n])*+\n?"


@cache
def grammar() -> Lark:
    text = (RESOURCES / "grammar" / "cm.lark").read_text(encoding="utf-8")
    return Lark(text, parser="lalr", lexer="basic", maybe_placeholders=False)


def parse(source: Source, report: Report) -> Document:
    Census().add(source)
    builder = _Builder(source, report)
    position = 0
    while position < len(source.text):
        try:
            builder.add_lines(position, len(source.text))
            break
        except UnexpectedInput as fault:
            at_end = isinstance(fault, UnexpectedToken) and fault.token.type == "$END"
            at = len(source.text) if at_end else fault.pos_in_stream or 0
            line = next(line for line in _whole_lines(source, position) if line.end >= at)
            builder.add_lines(position, line.start)
            bare = _bare(line.text)
            if at_end and bare.rstrip().endswith(","):
                at = (fault.pos_in_stream or 0) + 1  # lark puts the end at the last token, the comma
            builder.add_broken(line, bare, _stray_sign(line, at) or syntax_error(line, bare, at))
            position = line.end + 1
    return builder.finish()


def _stray_sign(line: Span, end: int) -> CmError | None:
    """The grammar takes a sign such as → for a name, and fails only further on."""
    for found in re.compile(rf"{_OPAQUE}|([^\s\x00-\x7f±])").finditer(line.source.text, line.start, end):
        if found[1] and not f"a{found[1]}".isidentifier():
            return stray_character(line.source, found.start())
    return None


def _bare(text: str) -> str:
    """Without comments, and with an x for each quoted text."""
    return re.sub(_OPAQUE, lambda found: "" if found[0][0] == "#" else "x", text)


def _whole_lines(source: Source, position: int) -> Iterator[Span]:
    for found in re.compile(_WHOLE_LINE).finditer(source.text, position):
        last = found.end() == len(source.text) and (
            not found[0].endswith("\n") or _bare(found[0]).rstrip().endswith(",")
        )
        yield Span(source, found.start(), found.end() - (not last))


class _Builder:
    """Nests the grammar's flat lines into blocks."""

    def __init__(self, source: Source, report: Report) -> None:
        self.source = source
        self.report = report
        self.body: list[Statement] = []
        self.open_blocks: list[tuple[Block, list[Statement]]] = []

    def add_lines(self, start: int, end: int) -> None:
        for line in grammar().parse(TextSlice(self.source.text, start, end)).children:
            if isinstance(line, Token):
                self._add_plain_lines(line)
                continue
            for part in line.children:
                if isinstance(part, Tree):
                    self._add_statement(part)
                elif part.type == "CLOSE":
                    self._close(token_span(part, self.source))
                else:
                    self.body.append(Comment(part.value, token_span(part, self.source)))

    def _add_plain_lines(self, token: Token) -> None:
        span = token_span(token, self.source)
        try:
            self.body.append((read_plain_links if token.type == "PLAIN_LINKS" else read_plain_concepts)(span))
        except CmError:
            # Without the line end before it, a line goes by the general rule, which reports its fault.
            for found in re.compile(".+").finditer(self.source.text, span.start, span.end):
                self.add_lines(*found.span())

    def add_broken(self, line: Span, bare: str, fault: CmError) -> None:
        self.report.add(*fault.diagnostics)
        names = tuple(map(name_text, re.findall(r"`[^`\n]+`|[^\s\x00-/:-@\[-^`{-\x7f]+", line.text)))
        self.body.append(Broken(names, line))
        for brace in re.findall("[{}]", bare):
            if brace == "{":
                self._open(Block(Name(names[0] if names else "", line), None, (), line, intact=False))
            elif self.open_blocks:
                self._close(line)

    def finish(self) -> Document:
        while self.open_blocks:
            block = self.open_blocks[-1][0]
            if block.intact:
                self.report.error(
                    "this block is never closed", block.span, "end it with } on a line of its own"
                )
            self._close(Span(self.source, len(self.source.text), len(self.source.text)))
        return Document(self.source, tuple(self.body))

    def _add_statement(self, node: Tree[Token]) -> None:
        try:
            statement = self._read_statement(node)
        except CmError as fault:
            start = token_span(next(_tokens(node)), self.source)
            line = start._replace(end=next(_whole_lines(self.source, start.start)).end)
            self.add_broken(line, "{" * (node.data == "opening"), fault)
            return
        if isinstance(statement, Block):
            self._open(statement)
            return
        self.body.append(statement)
        if "#" in statement.span.text:
            for comma in (token for token in _tokens(node) if token.type == "COMMA"):
                start = token_span(comma, self.source)
                for found in re.finditer("#.*", comma):
                    span = Span(self.source, start.start + found.start(), start.start + found.end())
                    self.body.append(Comment(found[0], span))

    def _read_statement(self, node: Tree[Token]) -> Block | Setting | Clause | Link:
        if node.data == "link":
            sources, targets = self._ends(node.children[0]), self._ends(node.children[2])
            arrow = read_item(node.children[1], self.source)
            assert isinstance(arrow, Symbol)
            items = tuple(read_item(child, self.source) for child in node.children[3:])
            return Link(sources, arrow, targets, items, sources[0].span.to((items or targets)[-1].span))
        first, *rest = parts = [read_item(child, self.source) for child in node.children]
        assert isinstance(first, Name)
        span = first.span.to(parts[-1].span)
        if node.data == "opening":
            return Block(first, rest[0] if isinstance(rest[0], Name) else None, (), span)
        if node.data == "setting":
            return Setting(first, tuple(rest[1:]), span)
        return Clause(first, tuple(rest), span)

    def _ends(self, node: Token | Tree[Token]) -> tuple[Name | Symbol, ...]:
        assert isinstance(node, Tree)
        ends = (read_item(child, self.source) for child in node.children[::2])
        return tuple(end for end in ends if isinstance(end, Name | Symbol))

    def _open(self, block: Block) -> None:
        if len(self.open_blocks) == limits.NESTING:
            message = f"blocks are nested deeper than the limit of {limits.NESTING}"
            self.report.error(message, block.span, "close each block with } before the next one opens")
            self.report.stop_on_errors()
        self.open_blocks.append((block, self.body))
        self.body = []

    def _close(self, brace: Span) -> None:
        if not self.open_blocks:
            self.report.error("this } closes no block", brace, "take it out, or open a block with { above it")
            return
        block, outer = self.open_blocks.pop()
        outer.append(block._replace(body=tuple(self.body), span=block.span.to(brace)))
        self.body = outer


def _tokens(node: Tree[Token]) -> Iterator[Token]:
    for child in node.children:
        yield from _tokens(child) if isinstance(child, Tree) else [child]
