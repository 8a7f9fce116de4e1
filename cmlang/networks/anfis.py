"""The neuro-fuzzy network: first-order Takagi-Sugeno rules over bell-shaped sets.

A set is 1 / (1 + |(x - c) / a|^(2 b)), with parameters c, log a and log b. Levenberg-Marquardt moves the
sets, and the rules' linear consequents are solved again at each step.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from cmlang import limits
from cmlang.arrays import Floats, Ints
from cmlang.charts import Chart, Plot, Series
from cmlang.ir.settings import SettingType, setting
from cmlang.networks.base import Details, Kind, Learned, Lesson, Listing, Sample, State, Validated
from cmlang.networks.coding import Coding
from cmlang.text import counted

_WORDS = {
    1: ["any"],
    2: ["low", "high"],
    3: ["low", "middle", "high"],
    4: ["very low", "low", "high", "very high"],
}
_WORDS[5] = ["very low", "low", "middle", "high", "very high"]
_PATIENCE, _MOST_SHOWN = 10, 27


@dataclass(frozen=True)
class AnfisSettings(Validated):
    sets: int = setting(2, SettingType("whole", 1, 15), "the fuzzy sets of each input")
    epochs: int = setting(100, SettingType("whole", 1, limits.EPOCHS), "the most steps of training")


def _rules(sets: Floats) -> Ints:
    """rules x inputs: the set that each rule asks of each input."""
    return np.array(list(product(range(sets.shape[2]), repeat=sets.shape[1])))


def _bells(sets: Floats, x: Floats) -> tuple[Floats, Floats]:
    """log of the membership, and log |(x - c) / a|^(2 b). Each is rows x inputs x sets."""
    centre, log_width, log_slope = sets
    power = 2 * np.exp(log_slope) * (np.log(np.abs(x[:, :, None] - centre) + 1e-150) - log_width)
    return -np.logaddexp(0, power), power


def _strengths(sets: Floats, x: Floats) -> Floats:
    """rows x rules, each row adding up to 1."""
    logs = _bells(sets, x)[0]
    shares = np.exp(logs - logs.max(axis=2, keepdims=True))
    shares /= shares.sum(axis=2, keepdims=True)
    strengths: Floats = shares[:, 0]
    for each in shares.transpose(1, 0, 2)[1:]:
        strengths = (strengths[:, :, None] * each[:, None]).reshape(len(x), -1)
    return strengths


def _with_ones(x: Floats) -> Floats:
    return np.column_stack([np.ones(len(x)), x])


def _output(sets: Floats, consequents: Floats, x: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", _strengths(sets, x) @ consequents, _with_ones(x)))


def set_slopes(sets: Floats, consequents: Floats, x: Floats) -> Floats:
    """The output's derivatives by the sets' parameters: rows x (3 x inputs x sets)."""
    strengths, ruled = _strengths(sets, x), _with_ones(x) @ consequents.T
    moves = strengths * (ruled - (strengths * ruled).sum(axis=1, keepdims=True))
    uses = _rules(sets)[:, :, None] == np.arange(sets.shape[2])
    by_log = (moves @ uses.reshape(len(uses), -1)).reshape(len(x), *sets.shape[1:])
    logs, power = _bells(sets, x)
    by_power, offsets, twice = by_log * np.expm1(logs), x[:, :, None] - sets[0], 2 * np.exp(sets[2])
    by_centre = -twice * np.divide(by_power, offsets, out=np.zeros_like(offsets), where=offsets != 0)
    return np.stack([by_centre, -twice * by_power, by_power * power], axis=1).reshape(len(x), -1)


class _Solved(NamedTuple):
    sets: Floats
    consequents: Floats
    design: Floats
    gram: Floats
    residuals: Floats
    cost: float


def _solved(sets: Floats, x: Floats, y: Floats, root: Floats, ridge: float) -> _Solved:
    design = (_strengths(sets, x)[:, :, None] * (_with_ones(x) * root[:, None])[:, None]).reshape(len(x), -1)
    gram = design.T @ design + ridge * np.eye(design.shape[1])
    weights: Floats = np.linalg.solve(gram, design.T @ (root * y)).astype(float)
    residuals = root * y - design @ weights
    cost = float(residuals @ residuals + ridge * weights @ weights)
    return _Solved(sets, weights.reshape(-1, x.shape[1] + 1), design, gram, residuals, cost)


def _trained(lesson: Lesson, sample: Sample) -> tuple[State, Floats]:
    """The rules learn what a straight line leaves over, so one that few rows reach stays near that line."""
    count, inputs, used = lesson.network.settings.sets, lesson.x.shape[1], sample.counts > 0
    if count**inputs > limits.RULES:
        message = f"{inputs} inputs with {count} sets each make more rules than the limit of {limits.RULES:,}"
        raise lesson.fault(message, "keep the inputs that matter, as in: from strongest(3)", "sets")
    x, root = lesson.x[used], np.sqrt(sample.counts[used])
    line = np.linalg.lstsq(_with_ones(x) * root[:, None], lesson.y[used, 0] * root)[0]
    y, low, span = (
        lesson.y[used, 0] - _with_ones(x) @ line,
        x.min(axis=0)[:, None],
        np.ptp(x, axis=0)[:, None].clip(1e-6),
    )
    centres = low + span * (np.linspace(0, 1, count) if count > 1 else 0.5)
    sets = np.array(np.broadcast_arrays(centres, np.log(span / max(1, 2 * count - 2)), np.log(2.0)))
    judged = sample.held if sample.held.any() else used
    variance, damping, errors, states = float(np.average(y**2, weights=root**2)), 1.0, [], []
    for _ in range(lesson.network.settings.epochs + 1):
        # The ridge is a prior on the consequents, which fades as the data are fitted.
        now = _solved(sets, x, y, root, ridge := max(1e-8, 0.1 * variance))
        variance = float(now.residuals @ now.residuals / (root @ root))
        states.append({"sets": sets, "consequents": now.consequents + line})
        misses = _output(sets, now.consequents + line, lesson.x[judged]) - lesson.y[judged, 0]
        errors.append((variance, float(np.mean(misses**2))))
        best = int(np.argmin([held for _, held in errors]))
        if len(errors) - best > _PATIENCE:
            break
        slopes = set_slopes(sets, now.consequents, x) * root[:, None]
        # What the consequents can make up for is no use to the sets.
        shared = now.design.T @ slopes
        curvature = slopes.T @ slopes - shared.T @ np.linalg.solve(now.gram, shared)
        for _ in range(10):
            step = np.linalg.solve(curvature + damping * np.eye(len(curvature)), slopes.T @ now.residuals)
            tried = sets + step.reshape(sets.shape).clip(-1, 1)
            tried[2] = tried[2].clip(np.log(0.55), np.log(10))
            gained = _solved(tried, x, y, root, ridge).cost < now.cost
            damping = max(1e-9, damping * (0.25 if gained else 5))
            if gained:
                sets = tried
                break
        else:
            break
    return states[best], np.array(errors)


def _in_words(state: State, coding: Coding) -> Details:
    sets, count = state["sets"], state["sets"].shape[2]
    words = np.array(_WORDS.get(count) or [f"level {at + 1}" for at in range(count)])[
        np.argsort(np.argsort(sets[0]))
    ]
    slopes = state["consequents"][:, 1:] * coding.target_scale / coding.scale
    constants = (
        coding.target_centre + state["consequents"][:, 0] * coding.target_scale - slopes @ coding.centre
    )
    rules = []
    for rule, constant, own in zip(_rules(sets), constants, slopes, strict=True):
        conditions = " and ".join(f"{name} is {words[at, rule[at]]}" for at, name in enumerate(coding.names))
        terms = "".join(
            f" {'-' if slope < 0 else '+'} {abs(slope):.4g} {name}"
            for slope, name in zip(own, coding.names, strict=True)
        )
        rules.append(f"If {conditions}, then {coding.targets[0]} = {constant:.4g}{terms}.")
    centres, widths = (
        coding.centre[:, None] + coding.scale[:, None] * sets[0],
        coding.scale[:, None] * np.exp(sets[1]),
    )
    shapes = np.stack([centres, widths, np.exp(sets[2])], axis=2).tolist()
    described = {
        name: {
            str(word): dict(zip(("centre", "width", "slope"), shape, strict=True))
            for word, shape in zip(words[at], shapes[at], strict=True)
        }
        for at, name in enumerate(coding.names)
    }
    return {"rules": rules, "sets": described}


class Anfis(Kind):
    settings, tasks, several_targets = AnfisSettings, ("predict",), False

    def train(self, lesson: Lesson) -> Learned:
        state, errors = _trained(lesson, sample := lesson.sample())
        own, held = (lesson.coding.target_scale * np.sqrt(errors)).T.tolist()
        ends = lesson.coding.centre + lesson.coding.scale * np.array(
            [lesson.x.min(axis=0), lesson.x.max(axis=0)]
        )
        details = _in_words(state, lesson.coding) | {
            "spans": dict(zip(lesson.coding.names, ends.T.tolist(), strict=True))
        }
        return Learned(
            state, details | {"history": own} | ({"validation_history": held} if sample.held.any() else {})
        )

    def train_copies(self, lesson: Lesson, samples: Sequence[Sample]) -> list[State]:
        return [_trained(lesson, sample)[0] for sample in samples]

    def answer(self, state: State, x: Floats) -> Floats:
        return _output(state["sets"], state["consequents"], x)[:, None]

    def describe(self, result: Details) -> list[Listing | str]:
        rules, rest = result["rules"][:_MOST_SHOWN], max(0, len(result["rules"]) - _MOST_SHOWN)
        rows = [
            [f"{name} is {word}", shape["centre"], shape["width"]]
            for name, own in result["sets"].items()
            for word, shape in own.items()
        ]
        text = "\n".join([*rules, *[f"--json has {counted(rest, 'more rule')}."] * bool(rest)])
        return [text, Listing(["Fuzzy set", "fully true at", "half true this far off"], rows)]

    def charts(self, result: Details) -> list[Chart]:
        panels = []
        for name, own in result["sets"].items():
            x = np.linspace(result["spans"][name][0], result["spans"][name][1], 100)
            curves = {
                word: 1 / (1 + np.abs((x - each["centre"]) / each["width"]) ** (2 * each["slope"]))
                for word, each in own.items()
            }
            panels.append(Plot(name, [Series(word, x, curve) for word, curve in curves.items()]))
        return [Chart("sets", "How true each word is of each input, over the training rows' range.", panels)]
