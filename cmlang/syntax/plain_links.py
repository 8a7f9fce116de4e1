"""The grammar's PLAIN_LINKS token, cut into columns."""

import re
import sys
from array import array
from itertools import filterfalse

from cmlang import limits
from cmlang.diagnostics import Span
from cmlang.syntax.items import name_text, read_name, read_token
from cmlang.syntax.tree import Item, LinkPart, LinkRows

# The grammar has accepted these lines, so this only finds where their parts end.
_ROW = re.compile(
    r"\n[ \t]*(?P<line>(?P<source>`[^`]*`|[^\s-]+)[ \t]*->[ \t]*(?P<target>`[^`]*`|[^\s:]+)[ \t]*:[ \t]*"
    r'(?P<weight>[^\s"#]+)(?: +after +(\d+))?( +feedback)?(?:[ \t]*"([^"]*)")?)[ \t]*(#.*)?'
)


def read_plain_links(span: Span) -> LinkRows:
    """Raises CmError if any of the lines has a faulty name or number."""
    source = span.source
    rows = list(_ROW.finditer(source.text, span.start, span.end))
    _, sources, targets, written, delays, feedback, notes, comments = zip(
        *map(re.Match.groups, rows), strict=True
    )
    # A name comes in many lines, which share one copy of it.
    names = {name: sys.intern(name_text(name)) for name in {*sources, *targets}}
    for name in filterfalse(str.isidentifier, names):
        read_name(name, span)
    starts = array("q", map(re.Match.start, rows))

    def place(row: int, part: LinkPart) -> Span:
        match = _ROW.match(source.text, starts[row])
        assert match
        return Span(source, *match.span(part))

    weights: list[float | Item] = [0.0] * len(rows)
    for row, text in enumerate(written):
        if text[-1].isdigit() and ".." not in text and abs(number := float(text)) <= limits.MAGNITUDE:
            weights[row] = number if abs(number) >= 1 / limits.MAGNITUDE else 0.0
        else:
            kind = "NUMBERS" if text[-1].isdigit() else "SIGNED_NAME"
            weights[row] = read_token(kind, text, Span(source, *rows[row].span("weight")))
    return LinkRows(
        list(map(names.__getitem__, sources)),
        list(map(names.__getitem__, targets)),
        weights,
        [int(delay) if delay else 0 for delay in delays],
        list(map(bool, feedback)),
        list(notes),
        list(comments),
        place,
        place(0, "line").to(span),
    )
