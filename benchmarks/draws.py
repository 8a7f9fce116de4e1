"""200,000 draws of a map with 50 concepts, 250 uncertain links and 50 steps, through the command line."""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.maps import random_weights
from benchmarks.timing import CM, Comparison, fastest, peak_gigabytes, process, seconds
from cmlang.arrays import Floats

CONCEPTS, LINKS, STEPS, DRAWS = 50, 250, 50, 200_000
MANY_DRAWS = 1_000_000
HALF_WIDTH = 0.05
# The numpy loop costs the same for every draw, so it is timed on this many and scaled up.
LOOPED = 10_000
BLOCK = 500


def numpy_loop(weights: Floats) -> Floats:
    random, linked = np.random.default_rng(0), np.nonzero(weights)
    low, drawn, results = weights[linked] - HALF_WIDTH, weights.copy(), np.empty((LOOPED, CONCEPTS))
    for draw in range(LOOPED):
        drawn[linked] = low + 2 * HALF_WIDTH * random.random(LINKS)
        state = np.zeros(CONCEPTS)
        for _ in range(STEPS):
            state = 1 / (1 + np.exp(-(state @ drawn)))
        results[draw] = state
    return results


def bare_exp() -> None:
    """One exp for each concept, step and draw, on a block that stays in the cache."""
    sums = np.random.default_rng(0).normal(size=(CONCEPTS, BLOCK))
    results = np.empty_like(sums)
    for _ in range(DRAWS // BLOCK * STEPS):
        np.exp(sums, out=results)


def against_loop(job: str, ours: float, loop: float, draws: int, target: float | None) -> Comparison:
    against = f"a numpy loop over draws ({LOOPED:,} timed, x {draws // LOOPED})"
    return Comparison(job, against, ours, loop * draws / LOOPED, target)


def one_core(job: str, run: tuple[object, ...], without: list[str], target: float | None) -> Comparison:
    """The bare calls are timed inside their process, and ours is the whole command."""
    variable = "env", f"NPY_DISABLE_CPU_FEATURES={' '.join(without)}"
    ours = process(*variable, *run, "--samples", DRAWS, "--jobs", 1)
    bare = process(*variable, sys.executable, "-m", __name__)
    rounds = [(seconds(ours), float(bare())) for _ in range(3)]
    return Comparison(job, "the bare exp calls", *np.min(rounds, axis=0), target=target)


def compare(folder: Path) -> Iterator[Comparison]:
    weights, model = random_weights(CONCEPTS, LINKS, seed=4), folder / "draws.cm"
    lines = [f"steps = {STEPS}", *(f"concept c{concept}" for concept in range(CONCEPTS))]
    for cause, effect in np.argwhere(weights):
        low, high = weights[cause, effect] + np.array([-HALF_WIDTH, HALF_WIDTH])
        lines.append(f"c{cause} -> c{effect} : {low:.2f}..{high:.2f}")
    model.write_text("\n".join(lines))
    run = CM, "run", model, "--json"

    two_cores, looped = process(*run, "--samples", DRAWS, "--jobs", 2), numpy_loop(weights)
    spread = json.loads(two_cores())["baseline"]["spread"].values()
    # Within five standard errors of the loop's own sample.
    allowed = 5 * looped.std(axis=0) / np.sqrt(LOOPED)
    for figure, expected in (("mean", looped.mean(axis=0)), ("sd", looped.std(axis=0))):
        np.testing.assert_array_less(np.abs([each[figure] for each in spread] - expected), allowed)
    ours, loop = fastest(two_cores, lambda: numpy_loop(weights), repeats=3)
    yield against_loop(f"{DRAWS:,} draws, two cores", ours, loop, DRAWS, target=1 / 10)

    job = f"{DRAWS:,} draws, one core"
    yield one_core(job, run, [], target=2.5)
    found = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    if wide := [feature for feature in found if feature.startswith(("AVX512", "X86_V4"))]:
        yield one_core(f"{job}, with numpy's AVX-512 kernels off on both sides", run, wide, target=None)

    # With one job a single process holds everything, so its peak is the whole of the memory.
    began = time.perf_counter()
    peak = peak_gigabytes(*run, "--samples", MANY_DRAWS, "--jobs", 1)
    job = f"{MANY_DRAWS:,} draws, one core ({peak:.2f} GB; target under 1{'' if peak < 1 else ', MISSED'})"
    yield against_loop(job, time.perf_counter() - began, loop, MANY_DRAWS, target=None)


if __name__ == "__main__":
    print(seconds(bare_exp))
