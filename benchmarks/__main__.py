"""python -m benchmarks [NAME...] prints one Markdown table."""

import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

NAMES = ["startup", "scenarios", "checking", "plans", "importing", "draws", "confidence"]


def ratio(ours_over_theirs: float) -> str:
    return (
        f"{ours_over_theirs:.2f}x its time"
        if ours_over_theirs >= 1
        else f"{1 / ours_over_theirs:.1f}x faster"
    )


print("| job | against | ours | theirs | ratio | target |\n|---|---|---|---|---|---|")
for name in sys.argv[1:] or NAMES:
    with TemporaryDirectory() as folder:
        for job, against, ours, theirs, target in import_module(f"benchmarks.{name}").compare(Path(folder)):
            verdict = (
                "" if target is None else ratio(target) + ("" if ours / theirs <= target else ", MISSED")
            )
            print(
                f"| {job} | {against} | {ours:.3g} s | {theirs:.3g} s | {ratio(ours / theirs)} | {verdict} |"
            )
