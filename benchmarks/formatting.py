"""The layout of ten times as many links should take about ten times as long."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.timing import Comparison, fastest
from cmlang.diagnostics import Source
from cmlang.syntax.formatting import formatted


def compare(folder: Path) -> Iterator[Comparison]:
    for kind, line in (("plain", "c{}->c{}:0.5\n"), ("grouped", "c{},x->c{}:tri(0,0.5,1) # survey\n")):
        sources = (
            Source("map.cm", "".join(line.format(*divmod(link, 400)) for link in range(links)))
            for links in (100_000, 10_000)
        )
        times = fastest(*(partial(formatted, source) for source in sources), repeats=2)
        yield Comparison(f"cm fmt, 100,000 {kind} link lines", "10,000 of them", *times, target=15)
