"""The neuro-fuzzy network on Jang's task, and the hybrid: `strongest(3)` of 20 inputs, then that network."""

from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import gmean

import cmlang
from benchmarks.forecasts import mackey_glass
from benchmarks.timing import Figure
from cmlang.arrays import Floats

INPUTS, ROWS, RUNS, NOISE = 20, 400, 5, 0.1
EFFECTS: dict[str, Callable[[Floats, Floats, Floats], Floats]] = {
    "monotone": lambda a, b, c: np.tanh(2 * a) + 0.5 * b + np.exp(c / 2),
    "even": lambda a, b, c: a + b**2 + np.cos(2 * c),
    "product": lambda a, b, c: np.sin(a) + b * c,
    "even and product": lambda a, b, c: np.abs(a) + np.tanh(b) * c,
}
# The map, and the inputs of the hybrid and of the MLP. Under an iterated map, causes act a step later.
MAPS = {
    "dendritic": ("rule = dendritic", "strongest(3)", "{}"),
    "iterated": ("", "lag(strongest(3), 1)", "lag({}, 1)"),
}


def trained(folder: Path, columns: dict[str, Floats], text: str, *names: str) -> list[dict[str, Any]]:
    np.savetxt(
        folder / "rows.csv",
        np.array([*columns.values()]).T,
        "%.17g",
        ",",
        header=",".join(columns),
        comments="",
    )
    (file := folder / "hybrid.cm").write_text(
        f'data rows {{\nfile = "rows.csv"\n{"index = t" * ("t" in columns)}\n}}\n{text}'
    )
    model = cmlang.load(file)
    return [model.network(name).data for name in names]


def jang(folder: Path, start: float = 1.2) -> float:
    """RMSE / sd of x(t+6) from x(t-18), x(t-12), x(t-6) and x(t), for t from 118 to 1117."""
    series, times = mackey_glass(1_124, start), np.arange(118, 1_118)
    columns = {name: series[times + shift] for name, shift in zip("abcdy", range(-18, 7, 6), strict=True)}
    text = "anfis net {\npredict y from a, b, c, d\ntest = 500\nvalidate = 0\n}"
    (result,) = trained(folder, {"t": 1.0 * times} | columns, text, "net")
    return float(result["test"]["rmse"] / columns["y"].std())


def hybrid_run(folder: Path, map: str, effect: str, seed: int) -> tuple[bool, float]:
    """Whether it found the three, and its RMSE over that of an MLP on all inputs."""
    random, names = np.random.default_rng([seed, *effect.encode()]), [f"x{at}" for at in range(INPUTS)]
    x, causes = random.uniform(-2, 2, (INPUTS, ROWS)), random.permutation(INPUTS)[:3]
    y = EFFECTS[effect](*x[causes])
    y = np.roll(y + NOISE * y.std() * random.normal(size=ROWS), map == "iterated")
    top, chosen, each = MAPS[map]
    text = (
        f"{top}\nconcept y, {', '.join(names)} in -10..10\n* -> y : ?\n"
        f"anfis hybrid {{ predict y from {chosen} }}\n"
        f"mlp plain {{ predict y from {', '.join(each.format(name) for name in names)} }}"
    )
    hybrid, plain = trained(folder, dict(zip(names, x, strict=True)) | {"y": y}, text, "hybrid", "plain")
    found = set(hybrid["strongest"]) == {names[at] for at in causes}
    return found, hybrid["test"]["rmse"] / plain["test"]["rmse"]


def compare(folder: Path) -> Iterator[Figure]:
    yield Figure("anfis, Jang's task: RMSE / sd", jang(folder), None, 0.006, "Jang's paper", 0.007)
    for map in MAPS:
        runs = [hybrid_run(folder, map, effect, seed) for effect, seed in product(EFFECTS, range(RUNS))]
        found, ratios = zip(*runs, strict=True)
        job = f"hybrid, {map} map, {len(runs)} runs"
        yield Figure(f"{job}: share that find the 3 of {INPUTS} inputs", float(np.mean(found)), least=0.9)
        yield Figure(f"{job}: RMSE / an mlp's on all inputs", gmean(ratios), most=0.65)
