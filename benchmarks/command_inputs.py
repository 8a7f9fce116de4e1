"""The files that `commands` runs on. `scale` is 1 at the usual size, and each job grows in one way."""

from pathlib import Path

import numpy as np
import pandas

from benchmarks.bare import HELD, PERIODS, SPREAD
from benchmarks.maps import map_lines, random_weights
from cmlang.arrays import Floats


def write_inputs(folder: Path, scale: float) -> None:
    random = np.random.default_rng(11)
    concepts = round(60 * scale)
    weights = random_weights(concepts, 5 * concepts, seed=12)
    _write_maps(folder, weights, random)
    _write_panel(folder, round(15 * scale), random)
    _write_learned(folder, concepts, random)
    _write_regression(folder, round(2000 * scale), random)
    _write_plan(folder, round(10 * scale), random)


def _write(path: Path, *lines: str) -> None:
    path.write_text("\n".join([*lines, ""]))


def _write_links(path: Path, weights: Floats) -> None:
    _write(path, "from,to,weight", *(f"c{a},c{b},{weights[a, b]}" for a, b in np.argwhere(weights)))


def _write_maps(folder: Path, weights: Floats, random: np.random.Generator) -> None:
    scenarios = [f"scenario s{at} {{\n  hold c{at} = 1\n  expect c{at} rises\n}}" for at in range(HELD)]
    _write(folder / "map.cm", *map_lines(weights), *scenarios)
    _write_links(folder / "map.csv", weights)
    edited = np.where(random.random(weights.shape) < 0.1, weights / 2, weights)
    _write(folder / "edited.cm", *map_lines(edited), *scenarios)
    _write_links(folder / "edited.csv", edited)
    ranges = (
        f"c{a} -> c{b} : {weights[a, b] - SPREAD:.2f}..{weights[a, b] + SPREAD:.2f}"
        for a, b in np.argwhere(weights)
    )
    _write(folder / "unsure.cm", *map_lines(0 * weights), *ranges)


def _write_panel(folder: Path, members: int, random: np.random.Generator) -> None:
    (folder / "members").mkdir()
    common = random_weights(30, 120, seed=13)
    for member in range(members):
        own = common * (random.random(common.shape) < 0.5) * random.uniform(0.5, 1, common.shape)
        _write_links(folder / "members" / f"member{member}.csv", own.round(3))
    _write(folder / "panel.cm", "panel all {", '  use "members/*.csv"', "}")


def _write_learned(folder: Path, concepts: int, random: np.random.Generator) -> None:
    """300 rows, in which each concept follows from three earlier ones."""
    rows, links = random.normal(size=(300, concepts)), []
    for effect in range(3, concepts):
        causes = random.choice(effect, 3, replace=False)
        rows[:, effect] += rows[:, causes] @ random.uniform(-0.5, 0.5, 3)
        links += [(f"c{cause}", f"c{effect}") for cause in causes]
    names = [f"c{at}" for at in range(concepts)]
    pandas.DataFrame(rows.round(4), columns=names).to_csv(folder / "states.csv", index=False)
    pandas.DataFrame(links, columns=["from", "to"]).to_csv(folder / "unknown.csv", index=False)
    lines = [*(f"concept {name} = 0" for name in names), *(f"{a} -> {b} : ?" for a, b in links)]
    _write(folder / "learned.cm", "rule = dendritic", 'data states = "states.csv"', *lines)


def _write_regression(folder: Path, rows: int, random: np.random.Generator) -> None:
    table = pandas.DataFrame(random.normal(size=(rows, 8)), columns=[f"x{at}" for at in range(8)])
    table.round(4).to_csv(folder / "new.csv", index=False)
    block = f"regression line {{ predict y from {', '.join(table)} }}"
    table["y"] = table @ random.normal(size=8) + random.normal(size=rows)
    table.round(4).to_csv(folder / "rows.csv", index=False)
    _write(folder / "regression.cm", 'data rows = "rows.csv"', block)


def _write_plan(folder: Path, levers: int, random: np.random.Generator) -> None:
    """Each lever acts on the target through a concept of its own."""
    first, second, cost = random.uniform(0.2, 1, (3, levers)).round(2)
    wanted, budget = round(0.4 * PERIODS * (first * second).sum(), 2), round(0.5 * cost.sum(), 2)
    table = {"effect": first * second, "cost": cost, "wanted": wanted, "budget": budget}
    pandas.DataFrame(table).to_csv(folder / "levers.csv", index=False)
    lines = ["rule = dendritic", f"periods = 1..{PERIODS}", "concept target = 0"]
    for at in range(levers):
        lines += [f"concept a{at} = 0", f"concept b{at} = 0"]
        lines += [f"a{at} -> b{at} : {first[at]}", f"b{at} -> target : {second[at]}"]
    moves = (f"lever a{at} step 0..1 cost {cost[at]}" for at in range(levers))
    goal = "goal up {", f"reach target >= {wanted}", f"period_budget = {budget}", *moves, "}"
    _write(folder / "plan.cm", *lines, *goal)
