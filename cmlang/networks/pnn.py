"""Specht's probabilistic network: each training row votes, weighted by a Gaussian of its distance.

For numbers it is his general regression network, the weighted mean of the rows' targets.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cmlang.arrays import Floats
from cmlang.ir.settings import SettingType, setting
from cmlang.networks.base import Common, Details, Kind, Learned, Lesson, Listing, State
from cmlang.networks.coding import Coding
from cmlang.networks.distances import closeness, nearest, sums_by

_WIDTHS = 2.0 ** np.arange(-8, 0.6, 0.5)
# The width is chosen on the error of at most this many rows, each left out of its own vote.
_MOST_ROWS = 1_000
# Past this many rows, neighbours vote together, so that time does not grow as the square of the rows.
_MOST_UNITS = 10_000


@dataclass(frozen=True)
class PnnSettings(Common):
    width: float | None = setting(
        None, SettingType("number", 1e-6, 1e6), "each row's reach, in standard deviations"
    )


def _units(x: Floats, y: Floats, random: np.random.Generator) -> State:
    """Each unit's place, and its `ballots`: the sums of its rows' targets, and then their count."""
    ballots = np.column_stack([y, np.ones(len(y))])
    if len(x) <= _MOST_UNITS:
        return {"x": x, "ballots": ballots}
    sites = x[random.choice(len(x), _MOST_UNITS, replace=False)]
    used, pools = np.unique(nearest(x, sites), return_inverse=True)
    ballots = sums_by(pools, ballots, len(used))
    return {"x": sums_by(pools, x, len(used)) / ballots[:, -1:], "ballots": ballots}


def _voted(close: Floats, ballots: Floats, width: float) -> Floats:
    """Measured from the nearest unit, so that a far row still gets an answer."""
    votes = close - close.max(axis=1, keepdims=True)
    votes *= width**-2
    sums = np.exp(np.maximum(votes, -100, out=votes), out=votes) @ ballots
    return np.asarray(sums[:, :-1] / sums[:, -1:])


def _best_width(x: Floats, y: Floats, random: np.random.Generator) -> float:
    some, rest = np.split(random.permutation(len(x)), [_MOST_ROWS])
    widths, errors = _WIDTHS * np.sqrt(x.shape[1]), np.zeros(len(_WIDTHS))
    # One row cannot be taken out of a pool, so then all the judged rows stay out.
    pooled = len(x) > _MOST_UNITS
    units = _units(x[rest], y[rest], random) if pooled else _units(x, y, random)
    for rows, close in closeness(x[some], units["x"]) if len(x) > 1 else ():
        if not pooled:
            close[np.arange(len(close)), some[rows]] = -np.inf
        errors += [((_voted(close, units["ballots"], each) - y[some[rows]]) ** 2).sum() for each in widths]
    return float(widths[errors.argmin()])


class Pnn(Kind):
    settings, repeats_rows = PnnSettings, False

    def train(self, lesson: Lesson) -> Learned:
        x, y, random = lesson.x, lesson.y, np.random.default_rng(lesson.network.seed)
        width, units = lesson.network.settings.width or _best_width(x, y, random), _units(x, y, random)
        return Learned(units | {"width": width}, {"hidden": len(units["x"]), "width": width})

    def answer(self, state: State, x: Floats) -> Floats:
        blocks = closeness(x, state["x"])
        return np.vstack([_voted(close, state["ballots"], state["width"]) for _, close in blocks])

    def columns(self, state: State, coding: Coding, x: Floats) -> dict[str, list[Any]]:
        return {"support": self.answer(state, x).max(axis=1).tolist()} if coding.classes else {}

    def describe(self, result: Details) -> list[Listing | str]:
        pools = f" in one of {result['hidden']:,} groups" * (result["hidden"] < result["train"]["rows"])
        return [
            f"Each training row votes{pools}, with a reach of {result['width']:.3g} standard deviations. "
            "A training row votes on itself too, so only test rows show how well it does."
        ]
