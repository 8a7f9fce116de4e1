"""`cm fmt --check` of ten times as many links should take about ten times as long."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import CM, Comparison, fastest, process

_LINES = (
    ("plain", "c{} -> c{} : 0.5\n", 1),
    ("grouped", "c{}, x -> c{}, y : tri(0, 0.5, 1)  # survey\n", 4),
)


def compare(folder: Path) -> Iterator[Comparison]:
    for kind, line, links_in_line in _LINES:
        works = []
        for links in (100_000, 10_000):
            model = folder / f"{kind}{links}.cm"
            model.write_text("".join(line.format(*divmod(at, 400)) for at in range(links // links_in_line)))
            works.append(process(CM, "fmt", "--check", model))
        times = fastest(*works, repeats=2)
        yield Comparison(f"cm fmt, 100,000 {kind} links", "10,000 of them", *times, target=12)
