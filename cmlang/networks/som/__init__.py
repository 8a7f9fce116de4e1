"""Kohonen's self-organising map."""

import gc
from dataclasses import dataclass
from typing import Any

import numpy as np

from cmlang import limits
from cmlang.arrays import Floats, Ints
from cmlang.charts import Chart
from cmlang.diagnostics import error
from cmlang.ir.learning import Network
from cmlang.ir.settings import YES_OR_NO, SettingType, setting, words
from cmlang.networks.base import Common, Details, Kind, Learned, Lesson, Listing, State
from cmlang.networks.coding import Coding
from cmlang.networks.distances import two_nearest
from cmlang.networks.som.clusters import portraits, unit_clusters
from cmlang.networks.som.grid import Grid
from cmlang.networks.som.showing import described, pictured
from cmlang.networks.som.training import batch, default_sides, online


@dataclass(frozen=True)
class SomSettings(Common):
    grid: tuple[int, int] | None = setting(
        None, SettingType("pair", 1, limits.GRID_UNITS), "its rows and columns"
    )
    shape: str = setting("square", words("square", "hex"), "four neighbours at each side, or six")
    train: str = setting("batch", words("batch", "online"), "all rows at once, or one at a time")
    epochs: int = setting(20, SettingType("whole", 1, 1_000), "the passes over the rows")
    clusters: int | None = setting(
        None, SettingType("whole", 1, 100), "how many; by default, the clearest number"
    )
    scale: bool = setting(True, YES_OR_NO, "whether each input counts in its own standard deviations")
    colours: str = setting("green", words("green", "grey"), "the U-matrix from green to brown, or in grey")


def _size(x: Floats) -> float:
    """A power of two near the widest range. Dividing by it is exact, and no square then overflows."""
    return float(2.0 ** (np.frexp(np.ptp(x, axis=0).max())[1] - 1))


def _placed(x: Floats, weights: Floats) -> tuple[Ints, Floats]:
    """Each row's nearest and second nearest unit, as 2 x rows, and its distance from the nearest."""
    centre, size = weights.mean(axis=0), _size(weights)
    x, weights = x - centre, (weights - centre) / size
    x /= size
    best = two_nearest(x, weights)
    x -= weights[best[0]]
    return best, size * np.sqrt(np.einsum("ij,ij->i", x, x))


def _errors(x: Floats, weights: Floats, grid: Grid) -> tuple[Ints, Details]:
    """Each row's unit, and the two errors."""
    best, distances = _placed(x, weights)
    return best[0], {
        "quantization_error": float(distances.mean()),
        "topographic_error": float((~grid.touch(*best)).mean()),
    }


def _u_matrix(weights: Floats, grid: Grid) -> Floats:
    """Each unit's mean distance to the units that it touches."""
    one, other = grid.pairs(corners=True)
    ends, gaps = np.append(one, other), np.tile(np.linalg.norm(weights[one] - weights[other], axis=1), 2)
    return np.bincount(ends, gaps, grid.units) / np.bincount(ends, minlength=grid.units)


def _row_records(labels: list[str], winners: Ints, clusters: Ints, grid: Grid) -> list[Details]:
    units, numbers = [list(divmod(unit, grid.columns)) for unit in range(grid.units)], clusters.tolist()
    # So many new dictionaries would make the collector walk the whole table, several times over.
    collecting = gc.isenabled()
    gc.disable()
    try:
        placed = zip(labels, winners.tolist(), strict=True)
        return [{"name": name, "unit": units[at], "cluster": numbers[at]} for name, at in placed]
    finally:
        if collecting:
            gc.enable()


class Som(Kind):
    settings, tasks, test = SomSettings, ("inputs",), 0.0

    def check(self, network: Network) -> None:
        if (sides := network.settings.grid) and not 2 <= sides[0] * sides[1] <= limits.GRID_UNITS:
            message = f"a grid has from 2 units to the limit of {limits.GRID_UNITS:,}"
            raise error(message, network.places["grid"], "leave it out for one that suits the data")

    def standardises(self, settings: Any) -> bool:
        return bool(settings.scale)

    def train(self, lesson: Lesson) -> Learned:
        settings, coding, size = lesson.network.settings, lesson.coding, _size(lesson.x)
        x, random = lesson.x / size, np.random.default_rng(lesson.network.seed)
        rows, columns = settings.grid or default_sides(x)
        grid = Grid(rows, columns, settings.shape == "hex")
        sized, history = (batch if settings.train == "batch" else online)(x, grid, settings.epochs, random)
        winners, errors = _errors(lesson.x, weights := sized * size, grid)
        clusters, labels = unit_clusters(x, winners, sized, settings.clusters, random), lesson.labels
        details = errors | {
            "grid": [rows, columns],
            "shape": settings.shape,
            "method": settings.train,
            "epochs": settings.epochs,
            "colours": settings.colours,
            "scaled": settings.scale,
            "scales": dict(zip(coding.names, coding.scale.tolist(), strict=True)),
            "history": [size * each for each in history],
            "weights": (coding.centre + coding.scale * weights).reshape(rows, columns, -1).tolist(),
            "u_matrix": (size * _u_matrix(sized, grid)).reshape(rows, columns).tolist(),
            "unit_clusters": (clusters + 1).reshape(rows, columns).tolist(),
            "clusters": portraits(x, clusters[winners], labels, coding._replace(scale=size * coding.scale)),
            "rows": _row_records(labels, winners, clusters + 1, grid),
        }
        return Learned({"weights": weights, "clusters": clusters + 1, "grid": list(grid)}, details)

    def answer(self, state: State, x: Floats) -> Floats:
        """Each row's unit's weights."""
        return np.asarray(state["weights"][_placed(x, state["weights"])[0][0]])

    def judged(self, state: State, coding: Coding, x: Floats, y: Floats) -> Details:
        return _errors(x, state["weights"], Grid(*state["grid"]))[1]

    def columns(self, state: State, coding: Coding, x: Floats) -> dict[str, list[Any]]:
        (units, _), distance = _placed(x, state["weights"])
        row, column = np.divmod(units, state["grid"][1])
        found = {
            "cluster": state["clusters"][units],
            "unit row": row,
            "unit column": column,
            "distance": distance,
        }
        return {name: values.tolist() for name, values in found.items()}

    def describe(self, result: Details) -> list[Listing | str]:
        return described(result)

    def charts(self, result: Details) -> list[Chart]:
        return pictured(result)
