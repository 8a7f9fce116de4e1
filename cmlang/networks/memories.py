"""Associative memories: Hopfield's network, and Kosko's bidirectional one.

Both store rows of two-valued columns as signs, by Hebb's rule. A unit takes the sign of its input and keeps
its state on a tie, so the energy -s'Ws / 2 never rises. A missing value starts as 0.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cmlang import limits
from cmlang.arrays import Floats
from cmlang.charts import Chart, Shades
from cmlang.ir.settings import setting, words
from cmlang.networks.base import Common, Details, Kind, Learned, Lesson, Listing, State
from cmlang.networks.coding import Coding
from cmlang.networks.distances import nearest
from cmlang.text import counted, exact, listed

_TIE = 1e-9


@dataclass(frozen=True)
class HopfieldSettings(Common):
    train: str = setting(
        "hebb", words("hebb", "projection"), "Hebb's rule, or one that keeps alike patterns apart"
    )


def _levels(lesson: Lesson, names: Sequence[str], values: Floats) -> Floats:
    """Each column's off and on. One that never changes takes those of the others, or else 0 and 1."""
    low, high = values.min(axis=0), values.max(axis=0)
    for at in np.flatnonzero(((values != low) & (values != high)).any(axis=0))[:1].tolist():
        found = listed([exact(value) for value in np.unique(values[:, at])], most=5)
        raise lesson.fault(
            f"a memory stores two values in each column, and {names[at]} has {found}", "code it as 0 and 1"
        )
    off, on = (-1.0, 1.0) if (values == -1).any() else (0.0, 1.0)
    steady = low == high
    return np.array(
        [
            np.where(steady, np.where(low == on, off, low), low),
            np.where(steady, np.where(low == on, on, np.maximum(on, low + 1)), high),
        ]
    )


def _signs(levels: Floats, values: Floats) -> Floats:
    return np.asarray(np.nan_to_num(np.sign(values - levels.mean(axis=0))))


def recall(weights: Floats, signs: Floats, groups: Sequence[Any]) -> Iterator[Floats]:
    """Yields rows x units after each group's update. No weight joins two units of one group."""
    signs, moved = signs.copy(), True
    while moved:
        moved = False
        for group in groups:
            inputs = signs @ weights[:, group]
            new = np.where(np.abs(inputs) > _TIE, np.sign(inputs), signs[:, group])
            moved |= bool((new != signs[:, group]).any())
            signs[:, group] = new
            yield signs


def _recalled(state: State, signs: Floats) -> Floats:
    sides = state["sides"]
    groups = [slice(sides[0], None), slice(sides[0])] if len(sides) > 1 else list(range(sides[0]))
    # Units that were not given settle first, so that the given ones are judged on a whole pattern.
    inputs = signs @ state["weights"]
    signs = (
        np.where((signs == 0) & (np.abs(inputs) > _TIE), np.sign(inputs), signs) if len(sides) == 1 else signs
    )
    for signs in recall(state["weights"], signs, groups):  # noqa: B007, B020
        pass
    return signs


class _Memory(Kind):
    test, fills_gaps, in_ensembles = 0.0, True, False

    def standardises(self, settings: Any) -> bool:
        return False

    def omits_first_word(self, settings: Any, first_text: bool) -> bool:
        return False

    def _weights(self, lesson: Lesson, patterns: Floats) -> Floats:
        raise NotImplementedError

    def train(self, lesson: Lesson) -> Learned:
        coding, values = lesson.coding, np.hstack([lesson.x, lesson.y])
        if len(values) > limits.PATTERNS:
            raise lesson.fault(
                f"these rows are past the limit of {limits.PATTERNS:,} patterns", "keep fewer with where"
            )
        names = [*coding.names, *(coding.classes or coding.targets)]
        levels = _levels(lesson, names, values)
        patterns, labels = _signs(levels, values), lesson.labels
        sides = [lesson.x.shape[1], lesson.y.shape[1]] if coding.targets else [len(names)]
        weights = self._weights(lesson, np.unique(patterns, axis=0))
        state = {
            "weights": weights,
            "levels": levels,
            "sides": sides,
            "patterns": patterns,
            "labels": labels,
            "names": names,
        }
        unstable = ((patterns @ weights) * patterns < -_TIE).any(axis=1)
        cues = patterns * (np.arange(len(names)) < sides[0])
        unstable |= (_recalled(state, cues) != patterns).any(axis=1)
        details: Details = {"units": len(names), "patterns": len(patterns), "stable": int((~unstable).sum())}
        details["unstable"] = [labels[row] for row in np.flatnonzero(unstable).tolist()]
        details["stored"] = [
            {"name": name, "on": [names[at] for at in np.flatnonzero(row > 0)]}
            for name, row in zip(labels, patterns, strict=True)
        ]
        if details["unstable"]:
            message = f"{len(details['unstable']):,} of {counted(len(patterns), 'stored pattern')} cannot be recalled"
            hint = "store fewer patterns or use more columns" + ", or write train = projection" * (
                len(sides) == 1
            )
            lesson.report.warn(message, lesson.network.place, hint)
        return Learned(state, details)

    def _values(self, state: State, x: Floats) -> tuple[Floats, Floats]:
        """The recalled signs, and their values, with NaN for a unit that nothing decides."""
        levels = state["levels"]
        cues = np.hstack([x, np.full((len(x), levels.shape[1] - x.shape[1]), np.nan)])
        signs = _recalled(state, _signs(levels, cues))
        return signs, np.where(signs == 0, np.nan, np.where(signs > 0, levels[1], levels[0]))

    def answer(self, state: State, x: Floats) -> Floats:
        values, first = (
            self._values(state, x[:, : state["sides"][0]])[1],
            state["sides"][0] * (len(state["sides"]) > 1),
        )
        return np.where(np.isnan(values), state["levels"][0], values)[:, first:]

    def columns(self, state: State, coding: Coding, x: Floats) -> dict[str, list[Any]]:
        """`pattern` is the stored row that was recalled. Recall can also end in a blend, which has none."""
        signs, values = self._values(state, x)
        closest = nearest(signs, state["patterns"])
        exactly = (state["patterns"][closest] == signs).all(axis=1).tolist()
        names = [state["labels"][at] for at in closest.tolist()]
        found: dict[str, list[Any]] = {
            "pattern": [name if same else None for name, same in zip(names, exactly, strict=True)]
        }
        found |= {"nearest": names, "changed": (np.abs(values[:, : x.shape[1]] - x) > 0).sum(axis=1).tolist()}
        own = {
            f"{name} (column)" if name in found else name: column
            for name, column in zip(coding.names, values.T.tolist(), strict=False)
        }
        return found | own

    def describe(self, result: Details) -> list[Listing | str]:
        text = f"It stores {counted(result['patterns'], 'pattern')} in {counted(result['units'], 'unit')}."
        if not result["unstable"]:
            return [f"{text} Each is stable."]
        return [
            f"{text} These are not stable, as there are too many or they are too alike: {listed(result['unstable'], most=12)}."
        ]

    def charts(self, result: Details) -> list[Chart]:
        names, stored = (
            [*result["inputs"], *result.get("classes", result["targets"])][:40],
            result["stored"][:12],
        )
        values = np.array(
            [
                [
                    float(name in each["on"]) * (-1 if each["name"] in result["unstable"] else 1)
                    for each in stored
                ]
                for name in names
            ]
        )
        table = Shades(
            "", names, [each["name"] for each in stored], values, [[""] * len(stored)] * len(names)
        )
        return [
            Chart(
                "patterns",
                "The first stored patterns. A shaded cell is on, and an orange pattern is not stable.",
                [table],
            )
        ]


class Hopfield(_Memory):
    settings, tasks = HopfieldSettings, ("inputs",)

    def _weights(self, lesson: Lesson, patterns: Floats) -> Floats:
        hebb = lesson.network.settings.train == "hebb"
        weights: Floats = patterns.T @ patterns if hebb else np.linalg.pinv(patterns) @ patterns
        np.fill_diagonal(weights, 0.0)
        return (weights + weights.T) / 2


class Bam(_Memory):
    settings = Common

    def _weights(self, lesson: Lesson, patterns: Floats) -> Floats:
        side = np.arange(patterns.shape[1]) < lesson.x.shape[1]
        return np.asarray(patterns.T @ patterns * (side[:, None] != side))
