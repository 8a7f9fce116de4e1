"""A million links from a CSV file, and what a small foreign file adds to a cold run."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import cmlang
from benchmarks.maps import map_lines, random_weights
from benchmarks.timing import CM, Comparison, fastest, peak_gigabytes, process

_BARE_LOOP = """
import sys, numpy, pandas, scipy.sparse
table = pandas.read_csv(sys.argv[1])
ends, names = pandas.factorize(pandas.concat([table["from"], table["to"]]))
causes, effects = ends.reshape(2, -1)
weights = scipy.sparse.csr_array((table["weight"], (effects, causes)), shape=(len(names), len(names)))
state, before = numpy.zeros(len(names)), 1
while numpy.abs(state - before).max() > 1e-9:
    before, state = state, 1 / (1 + numpy.exp(-(weights @ state)))
"""


def compare(folder: Path) -> Iterator[Comparison]:
    random, large = np.random.default_rng(6), folder / "large.csv"
    causes, effects = np.divmod(random.choice(100_000**2, 1_000_000, replace=False), 100_000)
    rows = zip(causes.tolist(), effects.tolist(), random.uniform(-1, 1, len(causes)).tolist(), strict=True)
    large.write_text("from,to,weight\n" + "".join("c{},c{},{:.4f}\n".format(*row) for row in rows))
    times = fastest(process(CM, "run", large), process(sys.executable, "-c", _BARE_LOOP, large))
    job = f"cm run, 1,000,000 links in CSV ({peak_gigabytes(CM, 'run', large):.2f} GB)"
    yield Comparison(job, "pandas and a bare sparse loop", *times, target=4)

    model = cmlang.loads("\n".join(map_lines(random_weights(25, 100, seed=7))))
    for suffix in ("cm", "csv", "mmp"):
        model.save(folder / f"small.{suffix}")
    for suffix in ("csv", "mmp"):
        runs = (process(CM, "run", folder / f"small.{each}") for each in (suffix, "cm"))
        yield Comparison(
            f"cm run small.{suffix}", "the same map as .cm", *fastest(*runs, repeats=15), target=1.3
        )
