"""A whole `cm run` of a workshop-sized map, against importing the three libraries that it needs."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.maps import map_lines, random_weights
from benchmarks.timing import CM, ROOT, Comparison, fastest, process

KATTEGAT = ROOT.parent / "shared" / "cases" / "maps" / "kattegat.cm"


def compare(folder: Path) -> Iterator[Comparison]:
    generated = folder / "generated.cm"
    scenarios = [f"scenario s{each} {{ hold c{each} = 1 }}" for each in range(3)]
    generated.write_text("\n".join(map_lines(random_weights(64, 289, seed=1)) + scenarios))
    imports = process(sys.executable, "-c", "import numpy, lark, click")
    for model in [generated, *([KATTEGAT] if KATTEGAT.exists() else [])]:
        times = fastest(process(CM, "run", model), imports, repeats=15)
        yield Comparison(f"cm run {model.name}", "importing numpy, lark, click", *times, target=2)
