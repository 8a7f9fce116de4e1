"""Associative memories: Hopfield's network, and Kosko's bidirectional one. Both store rows as signs."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from cmlang import limits
from cmlang.arrays import Floats
from cmlang.charts import Chart, Shades
from cmlang.ir.settings import setting, words
from cmlang.networks.base import Common, Details, Kind, Learned, Lesson, Listing, State
from cmlang.networks.coding import Coding, gaps_in
from cmlang.networks.distances import nearest
from cmlang.networks.memories.recall import recalled, unstable
from cmlang.networks.memories.signs import cells_of, levels_of, signs_of, values_of
from cmlang.networks.questions import with_targets
from cmlang.text import counted, listed

_SHOWN_PATTERNS, _SHOWN_UNITS = 12, 40


@dataclass(frozen=True)
class HopfieldSettings(Common):
    train: str = setting(
        "hebb", words("hebb", "projection"), "Hebb's rule, or one that keeps alike patterns apart"
    )


class _Memory(Kind):
    test, fills_gaps, in_ensembles = 0.0, True, False
    remedy: ClassVar[str] = "store fewer patterns or use more columns"

    def standardises(self, settings: Any) -> bool:
        return False

    def omits_first_word(self, settings: Any, first_text: bool) -> bool:
        """Two units for two words would hold each other in a damaged state."""
        return True

    @abstractmethod
    def weights(self, lesson: Lesson, patterns: Floats) -> Floats:
        """Symmetric, with 0 between units that move together."""

    def train(self, lesson: Lesson) -> Learned:
        coding, values, labels = lesson.coding, np.hstack([lesson.x, lesson.y]), lesson.labels
        if len(values) > limits.PATTERNS:
            message = f"these rows are past the limit of {limits.PATTERNS:,} patterns"
            raise lesson.fault(message, "keep fewer with where")
        names = [*coding.names, *coding.output_names]
        levels = levels_of(lesson, names, values)
        patterns = signs_of(levels, values)
        weights = self.weights(lesson, np.unique(patterns, axis=0))
        lost = [labels[row] for row in np.flatnonzero(unstable(weights, patterns)).tolist()]
        if lost:
            message = f"{len(lost):,} of {counted(len(patterns), 'stored pattern')} cannot be recalled"
            lesson.report.warn(message, lesson.network.place, self.remedy)
        state: State = {"weights": weights, "levels": levels, "patterns": patterns, "labels": labels}
        state["sides"] = [lesson.x.shape[1], lesson.y.shape[1]] if coding.targets else [len(names)]
        state["classifies"] = bool(coding.classes)
        stored = [
            {"name": name, "on": [names[at] for at in np.flatnonzero(row > 0)]}
            for name, row in zip(labels, patterns, strict=True)
        ]
        counts = {"units": len(names), "patterns": len(patterns), "stable": len(patterns) - len(lost)}
        return Learned(state, counts | {"unstable": lost, "stored": stored})

    def answer(self, state: State, x: Floats) -> Floats:
        """The last side. There is no class unless just one is on."""
        levels, sides = state["levels"], state["sides"]
        signs = recalled(state["weights"], signs_of(levels, x), sides)[:, -sides[-1] :]
        if state["classifies"]:
            return np.asarray(1.0 * (signs > 0) * ((signs >= 0).sum(axis=1, keepdims=True) == 1))
        return values_of(levels[:, -sides[-1] :], signs)

    def columns(self, state: State, coding: Coding, x: Floats) -> dict[str, list[Any]]:
        """`pattern` is the stored row that was recalled. Recall can also end in a blend, which has none."""
        cues = signs_of(state["levels"], x)
        signs = recalled(state["weights"], cues, state["sides"])
        given, cells = (cells_of(with_targets(coding), state["levels"], each) for each in (cues, signs))
        closest = nearest(signs, state["patterns"])
        same = (state["patterns"][closest] == signs).all(axis=1).tolist()
        names = [state["labels"][at] for at in closest.tolist()]
        changed = np.sum([~gaps_in(given[name]) & (given[name] != cells[name]) for name in cells], axis=0)
        found = {
            "pattern": [name if exactly else None for name, exactly in zip(names, same, strict=True)],
            "nearest": names,
            "changed": changed.tolist(),
        }
        return found | {f"{name} (column)" if name in found else name: cells[name].tolist() for name in cells}

    def describe(self, result: Details) -> list[Listing | str]:
        text = f"It stores {counted(result['patterns'], 'pattern')} in {counted(result['units'], 'unit')}."
        if not result["unstable"]:
            return [f"{text} Each is stable."]
        lost = listed(result["unstable"], most=_SHOWN_PATTERNS)
        return [f"{text} These are not stable, as there are too many or they are too alike: {lost}."]

    def charts(self, result: Details) -> list[Chart]:
        names = [*result["inputs"], *(result.get("classes") or result["targets"])][:_SHOWN_UNITS]
        stored = result["stored"][:_SHOWN_PATTERNS]
        labels = [each["name"] for each in stored]
        on = np.array([[name in each["on"] for each in stored] for name in names])
        values = on * np.array([-1.0 if label in result["unstable"] else 1.0 for label in labels])
        text = "The first stored patterns. A shaded cell is on, and an orange pattern is not stable."
        return [
            Chart("patterns", text, [Shades("", names, labels, values, [[""] * len(stored)] * len(names))])
        ]


class Hopfield(_Memory):
    settings, tasks = HopfieldSettings, ("inputs",)
    remedy = f"{_Memory.remedy}, or write train = projection"

    def weights(self, lesson: Lesson, patterns: Floats) -> Floats:
        hebb = lesson.network.settings.train == "hebb"
        weights: Floats = patterns.T @ patterns if hebb else np.linalg.pinv(patterns, 1e-10) @ patterns
        np.fill_diagonal(weights, 0.0)
        return (weights + weights.T) / 2


class Bam(_Memory):
    settings = Common

    def weights(self, lesson: Lesson, patterns: Floats) -> Floats:
        side = np.arange(patterns.shape[1]) < lesson.x.shape[1]
        return np.asarray(patterns.T @ patterns * (side[:, None] != side))
