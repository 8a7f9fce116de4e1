"""A whole `cm report` of a workshop-sized map, against a cold `cm run` of it."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.maps import map_lines, random_weights
from benchmarks.startup import KATTEGAT
from benchmarks.timing import CM, Comparison, fastest, process


def compare(folder: Path) -> Iterator[Comparison]:
    if not (model := KATTEGAT).exists():
        model = folder / "generated.cm"
        scenarios = [f"scenario s{each} {{ hold c{each} = 1 }}" for each in range(3)]
        model.write_text("\n".join(map_lines(random_weights(64, 289, seed=1)) + scenarios))
    report = process(CM, "report", model, "-o", folder / "report.html")
    times = fastest(report, process(CM, "run", model), repeats=5)
    yield Comparison(f"cm report {model.name}", "cm run of it", *times, target=20)
