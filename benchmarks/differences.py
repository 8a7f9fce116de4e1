"""`cm diff` grows linearly: ten times the links, all of them changed, take about ten times as long."""

from collections.abc import Iterator
from pathlib import Path

import cmlang
from benchmarks.maps import map_lines, random_weights
from benchmarks.timing import CM, Comparison, fastest, process


def _pair(folder: Path, links: int) -> list[Path]:
    weights = random_weights(links // 50, links, seed=6)
    files = [folder / f"{side}{links}.cm" for side in ("old", "new")]
    files[0].write_text("\n".join(map_lines(weights / 10)) + "\n")
    files[1].write_text("\n".join(map_lines(weights / 20)[::-1]) + "\n")
    return files


def compare(folder: Path) -> Iterator[Comparison]:
    large, small = _pair(folder, 100_000), _pair(folder, 10_000)
    # In one process, so that start-up does not flatter the ratio. Sorting and caches get half as much again.
    times = fastest(*(lambda pair=pair: repr(cmlang.diff(*pair)) for pair in (large, small)), repeats=2)
    yield Comparison("diff, 100,000 changed links", "10,000 changed links", *times, target=15)
    times = fastest(process(CM, "diff", *large), process(CM, "run", large[1]), repeats=2)
    yield Comparison("cm diff, 100,000 changed links", "cm run of one side", *times)
