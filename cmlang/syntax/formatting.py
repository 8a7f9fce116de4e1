"""The one layout of a .cm file. Only white space changes, and a line is laid out from its own tokens."""

import re
from collections.abc import Iterator

from cmlang.diagnostics import Report, Source
from cmlang.sources import with_line_ends_of
from cmlang.syntax.parser import parse
from cmlang.syntax.tokens import Token, tokens

INDENT = "  "
_NO_SPACE_BEFORE = {"COMMA", "RIGHT", "DOTS", "DOT"}
_NO_SPACE_AFTER = {"LEFT", "DOTS", "DOT"}
_COMMA_IN_NUMBER = re.compile(r"[-+]?\d+,(?:\d+|\d{3}\.\d+)(?: ?%)?")


def formatted(source: Source) -> str:
    """Raises CmError for a syntax error. Nothing else is checked, and no other file is read."""
    report = Report()
    parse(source, report)
    report.stop_on_errors()
    lines: list[str] = []
    depth, goes_on, gap, at_top = 0, False, False, True
    for written in source.text.split("\n"):
        code = list(tokens(written))
        if not code:
            gap = not at_top
            continue
        comment = code.pop().text.rstrip() if code[-1].kind == "COMMENT" else ""
        if gap and not (code and code[0].kind == "CLOSE"):
            lines.append("")
        gap = at_top = False
        if not code:
            lines.append(INDENT * (depth + goes_on) + comment)
            continue
        for part in _parts(code) if "{" in written or "}" in written else [code]:
            closes, at_top = part[0].kind == "CLOSE", part[-1].kind == "OPEN"
            lines.append(INDENT * (depth - 1 if closes else depth + goes_on) + _spaced(part))
            depth += at_top - closes
            goes_on = part[-1].kind == "COMMA"
        if comment:
            lines[-1] += f"  {comment}"
    return "".join(f"{line}\n" for line in lines)


def in_style_of(old: str, text: str) -> str:
    """With the byte order mark and line ends of a text that came from no file."""
    bare = old.removeprefix("\ufeff")
    return old.removesuffix(bare) + with_line_ends_of(bare, text)


def _parts(code: list[Token]) -> Iterator[list[Token]]:
    """A block that opens and closes on one line stays there. Any other { ends a line, and } has its own."""
    kinds = [token.kind for token in code]
    if kinds.count("OPEN") == kinds.count("CLOSE"):
        yield code
        return
    start = 0
    for end, (kind, following) in enumerate(zip(kinds, [*kinds[1:], "CLOSE"], strict=True), start=1):
        if kind == "OPEN" or following == "CLOSE":
            yield code[start:end]
            start = end


def _spaced(code: list[Token]) -> str:
    pieces, parentheses = [code[0].text], 0
    for at in range(1, len(code)):
        left, right = code[at - 1], code[at]
        parentheses += (left.kind == "LEFT") - (left.kind == "RIGHT")
        if not (_touch(left, right) or (not parentheses and _ends_number_with_comma(code, at))):
            pieces.append(" ")
        pieces.append(right.text)
    return "".join(pieces)


def _touch(left: Token, right: Token) -> bool:
    if left.kind in _NO_SPACE_AFTER:
        return right.text[0] != "."  # 0...5 would not be a range
    if right.kind == "LEFT":
        return left.kind == "NAME" and left.text not in ("position", "history")
    return right.kind in _NO_SPACE_BEFORE or (left.kind, right.kind) == ("OPEN", "CLOSE")


def _ends_number_with_comma(code: list[Token], at: int) -> bool:
    """0,5 and 1,000 stay as they are: a space would turn a slip that the checker explains into a list."""
    if at < 2 or code[at - 1].kind != "COMMA" or code[at].start - code[at - 2].end != 1:
        return False
    return bool(_COMMA_IN_NUMBER.fullmatch(f"{code[at - 2].text},{code[at].text}"))
