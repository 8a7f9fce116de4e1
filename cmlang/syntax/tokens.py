"""Cuts any text into the grammar's tokens, for tools that must also read lines with errors."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from cmlang.syntax.parser import grammar


class Token(NamedTuple):
    """`kind` is a terminal of grammar/cm.lark without its underscore, or STRAY for what fits none."""

    kind: str
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@cache
def _scanner() -> re.Pattern[str]:
    # The order is that of lark's own lexer. A comma is only itself here, and lines are not run together.
    terminals = sorted(
        (each for each in grammar().terminals if not each.name.startswith(("PLAIN_", "__"))),
        key=lambda each: (-each.priority, -each.pattern.max_width, -len(each.pattern.value), each.name),
    )
    patterns = {each.name.lstrip("_"): each.pattern.to_regexp() for each in terminals}
    patterns |= {"COMMA": ",", "STRAY": r'["`][^\n]*|\S'}
    return re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in patterns.items()))


def tokens(text: str) -> Iterator[Token]:
    """All but the spaces. A quote or backtick that is never closed takes the rest of its line."""
    for found in _scanner().finditer(text):
        yield Token(found.lastgroup or "", found[0], found.start())
