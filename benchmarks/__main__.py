"""python -m benchmarks [NAME...] prints one Markdown table."""

import sys
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import Comparison, Figure

NAMES = [
    "startup",
    "commands",
    "scenarios",
    "checking",
    "plans",
    "importing",
    "draws",
    "confidence",
    "learning",
    "networks",
    "mlp",
    "forecasts",
    "hybrid",
    "som",
    "classics",
    "timetable",
    "analysis",
    "report",
    "formatting",
    "differences",
    "refusals",
]


def ratio(ours_over_theirs: float) -> str:
    return (
        f"{ours_over_theirs:.2f}x its time"
        if ours_over_theirs >= 1
        else f"{1 / ours_over_theirs:.1f}x faster"
    )


def cells(row: Comparison | Figure) -> list[str]:
    """ours, theirs, ratio and target."""
    if isinstance(row, Comparison):
        share, target = row.ours / row.theirs, row.target
        verdict = "" if target is None else ratio(target) + ", MISSED" * (not bool(share <= target))
        return [f"{row.ours:.3g} s", f"{row.theirs:.3g} s", ratio(share), verdict]
    bounds = [f"at least {short(row.least)}"] if row.least is not None else []
    bounds += [f"at most {short(row.most)}"] if row.most is not None else []
    met = (row.least is None or row.ours >= row.least) and (row.most is None or row.ours <= row.most)
    theirs = "" if row.theirs is None else short(row.theirs)
    times = f"{short(row.ours / row.theirs)}x" if row.theirs else ""
    return [short(row.ours), theirs, times, ", ".join(bounds + ["MISSED"] * (not met))]


def short(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"


def print_group(name: str) -> None:
    with TemporaryDirectory() as folder:
        for row in import_module(f"benchmarks.{name}").compare(Path(folder)):
            print(f"| {' | '.join([row.job, row.against, *cells(row)])} |", flush=True)


print("| job | against | ours | theirs | ratio | target |\n|---|---|---|---|---|---|", flush=True)
for name in sys.argv[1:] or NAMES:
    # In a process of its own, a group gives the same figures alone as after the others.
    group = get_context("fork").Process(target=print_group, args=[name])
    group.start()
    group.join()
    if group.exitcode:
        sys.exit(f"the group {name} failed")
