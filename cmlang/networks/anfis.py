"""The neuro-fuzzy network: first-order Takagi-Sugeno rules over bell-shaped sets.

A set is 1 / (1 + |(x - c) / a|^(2 b)), with parameters c, log a and log b. Levenberg-Marquardt moves the
sets, and the rules' linear consequents are solved again at each step.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from cmlang import limits
from cmlang.arrays import Floats, Ints
from cmlang.charts import Chart, Plot, Series
from cmlang.ir.settings import SettingType, setting
from cmlang.networks.base import Details, Kind, Learned, Lesson, Listing, Sample, State, Validated
from cmlang.networks.coding import Coding
from cmlang.networks.coefficients import with_ones
from cmlang.text import counted

_WORDS = {
    1: ["any"],
    2: ["low", "high"],
    3: ["low", "middle", "high"],
    4: ["very low", "low", "high", "very high"],
}
_WORDS[5] = ["very low", "low", "middle", "high", "very high"]
_PATIENCE, _MOST_SHOWN, _FEW_RULES = 10, 27, 36
# The sets are fitted on at most this many rows, and the consequents on all.
_MOST_ROWS = 5_000
# The width and slope of each start.
_SHAPES = [(1, 2), (0.5, 1), (2, 2), (0.5, 3)]
_RIDGES = np.logspace(-8, 4, 49)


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


def _output(sets: Floats, consequents: Floats, x: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", _strengths(sets, x) @ consequents, with_ones(x)))


def set_slopes(sets: Floats, consequents: Floats, x: Floats) -> Floats:
    """The output's derivatives by the sets' parameters: rows x (3 x inputs x sets)."""
    strengths, ruled = _strengths(sets, x), with_ones(x) @ consequents.T
    moves = strengths * (ruled - (strengths * ruled).sum(axis=1, keepdims=True))
    uses = _rules(sets)[:, :, None] == np.arange(sets.shape[2])
    by_log = (moves @ uses.reshape(len(uses), -1)).reshape(len(x), *sets.shape[1:])
    logs, power = _bells(sets, x)
    by_power, offsets, twice = by_log * np.expm1(logs), x[:, :, None] - sets[0], 2 * np.exp(sets[2])
    by_centre = -twice * np.divide(by_power, offsets, out=np.zeros_like(offsets), where=offsets != 0)
    return np.stack([by_centre, -twice * by_power, by_power * power], axis=1).reshape(len(x), -1)


def _design(sets: Floats, x: Floats, root: Floats) -> Floats:
    """rows x consequents, with each row weighted by `root`."""
    return (_strengths(sets, x)[:, :, None] * (with_ones(x) * root[:, None])[:, None]).reshape(len(x), -1)


class _Solved(NamedTuple):
    """`gram` holds the ridge."""

    sets: Floats
    consequents: Floats
    design: Floats
    gram: Floats
    residuals: Floats
    ridge: float

    @property
    def cost(self) -> float:
        return float(self.residuals @ self.residuals + self.ridge * (self.consequents**2).sum())


class _Rows(NamedTuple):
    """Each row counts `root`^2 times, and `y` is already multiplied by `root`."""

    x: Floats
    y: Floats
    root: Floats

    def take(self, rows: Ints) -> "_Rows":
        return _Rows(*(each[rows] for each in self))

    def solved(self, sets: Floats, ridge: float) -> _Solved:
        design = _design(sets, self.x, self.root)
        gram = design.T @ design + ridge * np.eye(design.shape[1])
        weights: Floats = np.linalg.solve(gram, design.T @ self.y).astype(float)
        consequents = weights.reshape(-1, self.x.shape[1] + 1)
        return _Solved(sets, consequents, design, gram, self.y - design @ weights, ridge)

    def consequents_in_blocks(self, sets: Floats, ridge: float) -> Floats:
        size = sets.shape[2] ** sets.shape[1] * (sets.shape[1] + 1)
        gram, pull = ridge * np.eye(size), np.zeros(size)
        for block in map(self.take, np.array_split(np.arange(len(self.x)), -(-len(self.x) // _MOST_ROWS))):
            design = _design(sets, block.x, block.root)
            gram, pull = gram + design.T @ design, pull + design.T @ block.y
        return np.linalg.solve(gram, pull).astype(float).reshape(-1, sets.shape[1] + 1)

    def ridge_and_noise(self, design: Floats) -> tuple[float, float]:
        """By generalised cross-validation: the least squared error / (rows - 1.4 x fitted parameters)^2.

        The 1.4 is the usual guard against that rule's bent for too small a ridge.
        """
        wide = len(design) < design.shape[1]  # both products have the same eigenvalues, but for zeros
        sizes, axes = np.linalg.eigh(design @ design.T if wide else design.T @ design)
        pulls = sizes.clip(0) * (self.y @ axes) ** 2 if wide else (self.y @ design @ axes) ** 2
        shrunk = 1 / (sizes.clip(0) + _RIDGES[:, None])
        explained = (shrunk * (1 + _RIDGES[:, None] * shrunk)) @ pulls
        errors = (self.y @ self.y - explained).clip(1e-14)
        spare = (len(self.x) - self.x.shape[1] - 1 - 1.4 * shrunk @ sizes.clip(0)).clip(1e-3)
        # Where no row is to spare, nothing speaks for a bend.
        best = (errors / spare**2).argmin() if spare[-1] > 1 else -1
        return float(_RIDGES[best]), float(errors[best] / max(spare[best], 1))


def _descent(start: Floats, rows: _Rows) -> Iterator[_Solved]:
    """Steps of Levenberg-Marquardt, until none gains.

    Few or noisy rows must not be fitted too closely. So the consequents have a ridge, and the sets pay
    noise x |sets - start|^2 / 4. Both fade as the rows are fitted.
    """
    sets, damping = start, 1.0
    while True:
        ridge, noise = rows.ridge_and_noise(_design(sets, rows.x, rows.root))
        pull = noise / 4
        yield (now := rows.solved(sets, ridge))
        slopes = set_slopes(sets, now.consequents, rows.x) * rows.root[:, None]
        # What the consequents can make up for is no use to the sets.
        shared, moved = now.design.T @ slopes, (sets - start).ravel()
        curvature = slopes.T @ slopes - shared.T @ np.linalg.solve(now.gram, shared)
        downhill, cost = slopes.T @ now.residuals - pull * moved, now.cost + pull * moved @ moved
        for _ in range(10):
            step = np.linalg.solve(curvature + (pull + damping) * np.eye(len(curvature)), downhill)
            sets = now.sets + step.reshape(start.shape).clip(-1, 1)
            sets[2] = sets[2].clip(np.log(0.55), np.log(10))
            gained = rows.solved(sets, ridge).cost + pull * ((sets - start) ** 2).sum() < cost
            damping = max(1e-9, damping * (0.25 if gained else 5))
            if gained:
                break
        else:
            return


def _starts(x: Floats, count: int) -> list[Floats]:
    """Evenly spaced sets of usual, soft, wide and sharp shape. Many rules take too long for more than one."""
    span = np.ptp(x, axis=0)[:, None].clip(1e-6)
    centres = x.min(axis=0)[:, None] + span * (np.linspace(0, 1, count) if count > 1 else 0.5)
    return [
        np.array(np.broadcast_arrays(centres, np.log(width * span / max(1, 2 * count - 2)), np.log(slope)))
        for width, slope in _SHAPES[: None if count ** x.shape[1] <= _FEW_RULES else 1]
    ]


def _trained(lesson: Lesson, sample: Sample) -> tuple[State, Floats]:
    """The rules learn what a straight line leaves over, so one that few rows reach stays near that line."""
    settings, inputs, used = lesson.network.settings, lesson.x.shape[1], sample.counts > 0
    if (count := settings.sets) ** inputs > limits.RULES:
        message = f"{inputs} inputs with {count} sets each make more rules than the limit of {limits.RULES:,}"
        raise lesson.fault(message, "keep the inputs that matter, as in: from strongest(3)", "sets")
    x, y, root = lesson.x[used], lesson.y[used, 0], np.sqrt(sample.counts[used])
    line = np.linalg.lstsq(with_ones(x) * root[:, None], y * root)[0]
    every, random = _Rows(x, root * (y - with_ones(x) @ line), root), np.random.default_rng(sample.seed)

    def some_of(rows: Ints) -> Ints:
        return np.sort(random.permutation(rows)[:_MOST_ROWS])

    some = every.take(some_of(np.arange(len(x))))
    judged = some_of(np.flatnonzero(sample.held if sample.held.any() else used))

    def from_start(start: Floats) -> tuple[Floats, float, Floats]:
        steps, errors = [], []
        for now in islice(_descent(start, some), settings.epochs + 1):
            steps.append((now.sets, now.ridge))
            misses = _output(now.sets, now.consequents + line, lesson.x[judged]) - lesson.y[judged, 0]
            errors.append((now.residuals @ now.residuals / (some.root @ some.root), np.mean(misses**2)))
            best = int(np.argmin([held for _, held in errors]))
            if len(errors) - best > _PATIENCE:
                break
        return *steps[best], np.array(errors)

    sets, ridge, errors = min(map(from_start, _starts(x, count)), key=lambda found: found[2][:, 1].min())
    return {"sets": sets, "consequents": every.consequents_in_blocks(sets, ridge) + line}, errors


def _figure(number: float, weight: float) -> str:
    """With digits enough that number x weight is right to 0.0005, since terms such as years nearly cancel."""
    return f"{number:.{int(np.clip(4 + np.ceil(np.log10(abs(number) * weight + 1e-9)), 4, 16))}g}"


def _in_words(state: State, coding: Coding) -> Details:
    sets, count = state["sets"], state["sets"].shape[2]
    words = np.array(_WORDS.get(count) or [f"level {at + 1}" for at in range(count)])[
        np.argsort(np.argsort(sets[0]))
    ]
    slopes = state["consequents"][:, 1:] * coding.target_scale / coding.scale
    constants = (
        coding.target_centre + state["consequents"][:, 0] * coding.target_scale - slopes @ coding.centre
    )
    rules, per_unit = [], 1 / float(coding.target_scale[0])
    reaches = (np.abs(coding.centre) + 2 * coding.scale) * per_unit
    for rule, constant, own in zip(_rules(sets), constants, slopes, strict=True):
        conditions = " and ".join(f"{name} is {words[at, rule[at]]}" for at, name in enumerate(coding.names))
        terms = "".join(
            f" {'-' if slope < 0 else '+'} {_figure(abs(slope), reach)} {name}"
            for slope, reach, name in zip(own, reaches, coding.names, strict=True)
        )
        rules.append(f"If {conditions}, then {coding.targets[0]} = {_figure(constant, per_unit)}{terms}.")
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
        ends = lesson.coding.centre + lesson.coding.scale * np.array(
            [lesson.x.min(axis=0), lesson.x.max(axis=0)]
        )
        details = _in_words(state, lesson.coding) | {
            "spans": dict(zip(lesson.coding.names, ends.T.tolist(), strict=True))
        }
        return Learned(state, details | lesson.curves(errors, sample))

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
