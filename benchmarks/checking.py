"""`cm check` of 100,000 link lines, against lark building a plain tree of them token by token."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from lark import Lark

from benchmarks.timing import CM, Comparison, fastest, process

_PLAIN_GRAMMAR = r"""
start: link*
link: NAME "->" NAME ":" NUMBER (".." NUMBER)? ("after" NUMBER)? STRING? _NEWLINE
NAME: /\w+|`[^`]*`/
NUMBER: /-?\d+(\.\d+)?/
STRING: /"[^"]*"/
_NEWLINE: /\n/
%ignore " "
"""


def compare(folder: Path) -> Iterator[Comparison]:
    random, parser = np.random.default_rng(4), Lark(_PLAIN_GRAMMAR, parser="lalr")
    pairs = np.divmod(random.choice(5000**2, 100_000, replace=False), 5000)
    rows = list(zip(*pairs, random.uniform(-1, 1, 100_000), strict=True))
    for kind, name, line in (
        ("plain", "c{}", "c{} -> c{} : {:.3f}\n"),
        ("annotated", "`Concept {}`", '`Concept {}` -> `Concept {}` : {:.3f}..1 after 1 "survey"\n'),
    ):
        links, model = "".join(line.format(*row) for row in rows), folder / f"{kind}.cm"
        model.write_text("".join(f"concept {name.format(each)}\n" for each in range(5000)) + links)
        times = fastest(process(CM, "check", model), lambda links=links: parser.parse(links), repeats=2)
        yield Comparison(f"cm check, 100,000 {kind} links", "lark's plain tree", *times, target=1 / 2)
