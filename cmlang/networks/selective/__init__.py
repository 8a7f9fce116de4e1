"""Networks whose hidden neurons have no weights, only exciting, inhibiting and blocked channels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cmlang import limits
from cmlang.arrays import Floats
from cmlang.charts import Chart, Shades
from cmlang.ir.settings import SettingType, Squash, setting
from cmlang.networks.base import Details, Kind, Learned, Lesson, Listing, Sample, State, Validated
from cmlang.networks.selective.growing import grown, neurons
from cmlang.text import counted, listed

_MOST_SHOWN = 32
_BLOCK_CELLS = 4_000_000


@dataclass(frozen=True)
class SelectiveSettings(Validated):
    hidden: int = setting(32, SettingType("whole", 0, limits.UNITS), "the most neurons")
    squash: Squash = setting(Squash("tanh"), SettingType("squash"), "the function of each neuron")
    tolerance: int = setting(
        0, SettingType("whole", 0, limits.INPUTS), "the wrong bits that a code still admits"
    )


def _bits(lesson: Lesson) -> Floats | None:
    """The inputs, if this is a matter of recognising codes of 0 and 1."""
    raw = lesson.coding.centre + lesson.coding.scale * lesson.x
    bits = np.round(raw).clip(0, 1)
    return bits if lesson.coding.classes and np.abs(raw - bits).max() < 1e-9 else None


def _codes(lesson: Lesson, bits: Floats, counts: Floats) -> State:
    """One neuron for each code, excited by its ones and inhibited by its zeros."""
    codes, code_of = np.unique(bits[counts > 0], axis=0, return_inverse=True)
    votes = np.zeros((len(codes), lesson.y.shape[1]))
    np.add.at(votes, code_of, (counts[:, None] * lesson.y)[counts > 0])
    middle = (0.5 - lesson.coding.centre) / lesson.coding.scale
    shares, tolerance = votes / votes.sum(axis=1, keepdims=True), lesson.network.settings.tolerance
    return {"clusters": 2 * codes - 1, "shares": shares, "middle": middle, "tolerance": tolerance}


def _recognised(state: State, x: Floats) -> Floats:
    """Of the neurons that fire, the nearest codes decide. A row for which none fires has all zeros."""
    clusters = state["clusters"]
    wrong = (clusters > 0).sum(axis=1) - (x > state["middle"]) @ clusters.T
    fires = wrong <= np.minimum(wrong.min(axis=1, keepdims=True), state["tolerance"])
    return np.asarray(fires @ state["shares"] / fires.sum(axis=1, keepdims=True).clip(1))


class Selective(Kind):
    settings = SelectiveSettings

    def _one(self, lesson: Lesson, sample: Sample) -> tuple[State, Floats]:
        settings = lesson.network.settings
        if settings.tolerance:
            raise lesson.fault("a tolerance is for classifying codes of 0 and 1", "leave it out", "tolerance")
        return grown(lesson.x, lesson.y, sample, settings.hidden, settings.squash)

    def train(self, lesson: Lesson) -> Learned:
        names, classes = np.array(lesson.coding.names, dtype=object), lesson.coding.classes
        details: Details = {}
        if (bits := _bits(lesson)) is not None:
            state = _codes(lesson, bits, np.ones(len(bits)))
            more = [{"class": classes[at]} for at in state["shares"].argmax(axis=1).tolist()]
        else:
            state, errors = self._one(lesson, sample := lesson.sample())
            details = lesson.curves(errors, sample)
            more = [{"threshold": threshold} for threshold in state["thresholds"].tolist()]
        details["clusters"] = [
            {"exciting": names[cluster > 0].tolist(), "inhibiting": names[cluster < 0].tolist(), **rest}
            for cluster, rest in zip(state["clusters"], more, strict=True)
        ]
        return Learned(state, details | {"neurons": len(more)})

    def train_copies(self, lesson: Lesson, samples: Sequence[Sample]) -> list[State]:
        bits = _bits(lesson)
        return [
            self._one(lesson, each)[0] if bits is None else _codes(lesson, bits, each.counts)
            for each in samples
        ]

    def answer(self, state: State, x: Floats) -> Floats:
        if "shares" in state:
            blocks = np.array_split(x, -(-len(x) * len(state["clusters"]) // _BLOCK_CELLS))
            return np.vstack([_recognised(state, block) for block in blocks])
        hidden = neurons(state["clusters"], state["sds"], state["thresholds"], Squash(*state["squash"]), x.T)
        readout, count = state["readout"], x.shape[1]
        return np.asarray(readout[0] + x @ readout[1 : count + 1] + hidden.T @ readout[count + 1 :])

    def describe(self, result: Details) -> list[Listing | str]:
        clusters = result["clusters"]
        if not clusters:
            return ["No neuron did better on the held rows than the linear readout alone, so it has none."]
        lines = []
        for number, each in enumerate(clusters[:_MOST_SHOWN], start=1):
            parts = [
                f"{verb} by {listed(each[key], most=12)}"
                for verb, key in (("excited", "exciting"), ("inhibited", "inhibiting"))
                if each[key]
            ]
            meaning = f" It means {each['class']}." if "class" in each else ""
            lines.append(f"Neuron {number} is {', and '.join(parts)}.{meaning}")
        rest = len(clusters) - len(lines)
        lines += [f"--json has {counted(rest, 'more neuron')}."] * bool(rest)
        if "class" in clusters[0] and "test" in result:
            lines.append("The test rows were not stored. Write test = 0 to store the code of every row.")
        return ["\n".join(lines)]

    def charts(self, result: Details) -> list[Chart]:
        clusters, names = result["clusters"][:12], result["inputs"][:40]
        if not clusters:
            return []
        signs = np.array(
            [
                [(name in each["exciting"]) - (name in each["inhibiting"]) for each in clusters]
                for name in names
            ]
        )
        columns = [each.get("class", str(number)) for number, each in enumerate(clusters, start=1)]
        table = Shades(
            "", names, columns, 1.0 * signs, [[" +-"[sign] for sign in row] for row in signs.tolist()]
        )
        text = "The first neurons' channels: + excites, - inhibits, and the rest are blocked."
        return [Chart("clusters", text, [table])]
