"""Specht's probabilistic network: each training row votes, with a weight that falls as a Gaussian of its distance.

For numbers it is his general regression network, the weighted mean of the rows' targets.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cmlang.arrays import Floats
from cmlang.ir.settings import SettingType, setting
from cmlang.networks.base import Common, Details, Kind, Learned, Lesson, Listing, State
from cmlang.networks.coding import Coding
from cmlang.networks.distances import closeness

_WIDTHS = 2.0 ** np.arange(-8, 0.6, 0.5)
# The width is chosen on the error of at most this many rows, each left out of its own vote.
_MOST_ROWS = 1_000


@dataclass(frozen=True)
class PnnSettings(Common):
    width: float | None = setting(
        None, SettingType("number", 1e-6, 1e6), "each row's reach, in standard deviations"
    )


def _voted(close: Floats, y: Floats, width: float) -> Floats:
    """Measured from the nearest row, so that a far row still gets an answer."""
    votes = np.exp(np.maximum((close - close.max(axis=1, keepdims=True)) / width**2, -100))
    return np.asarray(votes @ y / votes.sum(axis=1, keepdims=True))


class Pnn(Kind):
    settings, repeats_rows = PnnSettings, False

    def train(self, lesson: Lesson) -> Learned:
        x, y, width = lesson.x, lesson.y, lesson.network.settings.width
        if not width:
            some = np.random.default_rng(lesson.network.seed).permutation(len(x))[:_MOST_ROWS]
            widths, errors = _WIDTHS * np.sqrt(x.shape[1]), np.zeros(len(_WIDTHS))
            for rows, close in closeness(x[some], x) if len(x) > 1 else ():
                close[np.arange(len(close)), some[rows]] = -np.inf
                errors += [((_voted(close, y, each) - y[some[rows]]) ** 2).sum() for each in widths]
            width = float(widths[errors.argmin()])
        return Learned({"x": x, "y": y, "width": width}, {"width": width})

    def answer(self, state: State, x: Floats) -> Floats:
        return np.vstack([_voted(close, state["y"], state["width"]) for _, close in closeness(x, state["x"])])

    def columns(self, state: State, coding: Coding, x: Floats) -> dict[str, list[Any]]:
        return {"support": self.answer(state, x).max(axis=1).tolist()} if coding.classes else {}

    def describe(self, result: Details) -> list[Listing | str]:
        return [
            f"Each training row votes, with a reach of {result['width']:.3g} standard deviations. "
            "A training row votes on itself too, so only test rows show how well it does."
        ]
