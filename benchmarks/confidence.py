"""A whole `cm run` of the QS example, with and without its 95% plan."""

import re
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import CM, ROOT, Comparison, fastest, process


def compare(folder: Path) -> Iterator[Comparison]:
    example, without = ROOT / "models" / "qs" / "plan.cm", folder / "plan.cm"
    text = example.read_text(encoding="utf-8")
    without.write_text(re.sub(r"goal safe \{.*?\}", "", text, flags=re.S), encoding="utf-8")
    ours, theirs = (process(CM, "run", model) for model in (example, without))
    assert "Goal safe" in ours() and "Goal safe" not in theirs()
    yield Comparison("QS example with its 95% plan", "the same without it", *fastest(ours, theirs), target=5)
