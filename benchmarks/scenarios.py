"""1,000 scenarios on a map of 50 concepts, against a bare batched numpy loop and FCMpy."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import cmlang
from benchmarks.maps import map_lines, random_weights
from benchmarks.timing import Comparison, fastest, fcmpy
from cmlang.arrays import Floats


def bare_loop(weights: Floats, held: list[int], values: list[float]) -> Floats:
    runs = np.arange(len(held))
    state = np.zeros((len(held), len(weights)))
    state[runs, held] = values
    while True:
        before, state = state, 1 / (1 + np.exp(-(state @ weights)))
        state[runs, held] = values
        if np.abs(state - before).max() <= 1e-9:
            return state


def compare(folder: Path) -> Iterator[Comparison]:
    weights, random = random_weights(50, 500, seed=2), np.random.default_rng(3)
    held, values = random.integers(50, size=1000).tolist(), random.random(1000).round(3).tolist()
    scenarios = [f"scenario s{run} {{ hold c{held[run]} = {values[run]} }}" for run in range(1000)]
    model = cmlang.loads("\n".join(map_lines(weights) + scenarios))
    results = [list(run["values"].values()) for run in model.run().blocks.values()]
    np.testing.assert_allclose(results, bare_loop(weights, held, values), atol=1e-8)
    ours, bare = fastest(model.run, lambda: bare_loop(weights, held, values), repeats=25)
    yield Comparison("1,000 scenarios, run()", "a bare numpy loop", ours, bare, target=4)
    if answer := fcmpy(folder, "scenarios", weights=weights.tolist(), held=held, values=values):
        np.testing.assert_allclose(results, answer["values"], atol=1e-8)
        yield Comparison("1,000 scenarios, run()", "FCMpy", ours, answer["seconds"], target=1 / 200)
