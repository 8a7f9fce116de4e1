"""A whole `cm analyze` of a map with every possible link, against a `cm run` of a workshop's map."""

from collections.abc import Iterator
from itertools import permutations
from pathlib import Path

import numpy as np

from benchmarks.maps import map_lines, random_weights
from benchmarks.startup import KATTEGAT
from benchmarks.timing import CM, Comparison, fastest, process


def compare(folder: Path) -> Iterator[Comparison]:
    small, dense, names = KATTEGAT, folder / "dense.cm", [f"c{at}" for at in range(200)]
    if not small.exists():
        (small := folder / "workshop.cm").write_text("\n".join(map_lines(random_weights(64, 289, seed=1))))
    pairs = list(permutations(names, 2))
    for largest in (0.2, 1.0):
        weights = np.random.default_rng(1).uniform(-largest, largest, len(pairs))
        links = (f"{a} -> {b} : {weight:.6f}" for (a, b), weight in zip(pairs, weights, strict=True))
        dense.write_text("\n".join([f"concept {', '.join(names)}", *links]))
        times = fastest(process(CM, "analyze", dense, "--json"), process(CM, "run", small), repeats=3)
        job = f"cm analyze, 200 concepts and 39,800 links up to {largest}"
        yield Comparison(job, f"cm run {small.name}", *times, target=10)
