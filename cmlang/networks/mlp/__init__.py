"""The multilayer perceptron."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cmlang import limits
from cmlang.arrays import Floats
from cmlang.diagnostics import error
from cmlang.ir.learning import Network
from cmlang.ir.maps import Bounds
from cmlang.ir.settings import SettingType, Squash, setting, words
from cmlang.networks.base import Details, Kind, Learned, Lesson, Listing, Sample, State, Validated
from cmlang.networks.mlp.descent import Job, adam, levenberg_marquardt, perceptron
from cmlang.networks.mlp.layers import Shape
from cmlang.text import counted, listed

# Levenberg-Marquardt's work in an epoch is rows x outputs x parameters^2. Past this, Adam is quicker.
_MOST_LM_WORK = 2e9
_BATCH_CELLS = 8_000_000
_METHODS = {"lm": levenberg_marquardt, "adam": adam, "perceptron": perceptron}
_NAMES = {"lm": "Levenberg-Marquardt", "adam": "Adam", "perceptron": "the perceptron rule"}


@dataclass(frozen=True)
class MlpSettings(Validated):
    hidden: tuple[int, ...] | None = setting(
        None, SettingType("wholes", 0, limits.UNITS), "the units of each hidden layer, or 0 for no such layer"
    )
    squash: Squash = setting(Squash("tanh"), SettingType("squash"), "the function of each hidden unit")
    train: str = setting("auto", words("auto", "lm", "adam"), "Levenberg-Marquardt, or Adam")
    epochs: int | None = setting(
        None, SettingType("whole", 1, limits.EPOCHS), "the most passes over the rows"
    )
    restarts: int = setting(
        1, SettingType("whole", 1, 100), "how many starts are tried, of which the best is kept"
    )
    weights: Bounds | None = setting(
        None, SettingType("bounds"), "the range of every weight, on standardised values"
    )


def _planned(lesson: Lesson) -> tuple[Shape, str]:
    settings, (rows, outputs) = lesson.network.settings, lesson.y.shape
    classifies = bool(lesson.coding.classes)
    hidden = filter(None, settings.hidden or [max(32, min(64, 3 * outputs)) if classifies else 8])
    shape = Shape((lesson.x.shape[1], *hidden, outputs), settings.squash, softmax=False)
    method = "perceptron" if settings.squash.name == "bivalent" else settings.train
    if method == "auto":
        small = shape.length <= 500 and rows * outputs * shape.length**2 <= _MOST_LM_WORK
        method = "lm" if small and not classifies else "adam"
    if shape.length > (most := limits.LM_WEIGHTS if method == "lm" else limits.WEIGHTS):
        message = (
            f"this network has {shape.length:,} weights, past the limit of {most:,} for {_NAMES[method]}"
        )
        raise lesson.fault(
            message, "use fewer hidden units" + ", or train = adam" * (method == "lm"), "hidden"
        )
    return shape._replace(softmax=classifies and method == "adam"), method


def _trained(lesson: Lesson, samples: Sequence[Sample]) -> list[tuple[State, list[tuple[float, float]]]]:
    """Each copy's state and learning curve."""
    settings, (shape, method) = lesson.network.settings, _planned(lesson)
    starts = [each._replace(seed=(*each.seed, at)) for each in samples for at in range(settings.restarts)]
    ends = np.array([[-np.inf], [np.inf]]).repeat(shape.length, axis=1)
    if not lesson.coding.classes:  # a constant target is then exact, however small its units
        shape.layers(ends)[-1][:, np.ptp(lesson.y, axis=0) == 0] = 0
    for layer in shape.layers(ends) if settings.weights else ():
        layer[:, :, :-1] = np.reshape(settings.weights, (2, 1, 1))
    # A few rows make an epoch of Adam a single step, so it gets more of them.
    epochs = settings.epochs or (max(200, 2_000 // -(-len(lesson.x) // 128)) if method == "adam" else 200)
    x, y = np.ascontiguousarray(lesson.x.T), np.ascontiguousarray(lesson.y.T)
    progress = _METHODS[method](Job(shape, x, y, starts, epochs, *ends))
    best = progress.least.reshape(len(samples), -1).argmin(axis=1) + settings.restarts * np.arange(
        len(samples)
    )
    described = {
        "sizes": list(shape.sizes),
        "squash": list(shape.squash),
        "softmax": shape.softmax,
        "method": method,
    }
    return [(described | {"parameters": progress.best[at]}, progress.curves[at]) for at in best.tolist()]


class Mlp(Kind):
    settings = MlpSettings

    def check(self, network: Network) -> None:
        settings, places = network.settings, network.places
        if settings.hidden and 0 in settings.hidden and len(settings.hidden) > 1:
            raise error(
                "a layer has at least one unit", places["hidden"], "write hidden = 0 for no hidden layer"
            )
        if settings.squash.name in ("trivalent", "clip"):
            hint = "use tanh, sigmoid or linear, or bivalent with hidden = 0"
            raise error(f"an mlp has no {settings.squash.name} units", places["squash"], hint)
        if settings.squash.name == "bivalent" and settings.hidden != (0,):
            hint = "use a selective network for that, or write hidden = 0 for a perceptron"
            raise error("hidden threshold units have no slope to learn by", places["squash"], hint)
        if settings.squash.name == "bivalent" and (network.task != "classify" or settings.train != "auto"):
            hint = "write classify, and leave train out"
            raise error(
                "threshold units give classes, and learn by the perceptron rule", places["squash"], hint
            )

    def train(self, lesson: Lesson) -> Learned:
        ((state, curve),) = _trained(lesson, [sample := lesson.sample()])
        details = {"hidden": state["sizes"][1:-1], "method": state["method"], "epochs": len(curve)}
        # A classifier's curve shows its loss as it is, so the root that `curves` takes is undone.
        errors = np.array(curve) ** (2 if lesson.coding.classes else 1)
        return Learned(state, details | lesson.curves(errors, sample))

    def copies_together(self, lesson: Lesson) -> int:
        shape, method = _planned(lesson)
        cells = len(lesson.x) * sum(shape.sizes[1:]) + shape.length ** (2 if method == "lm" else 1)
        return int(np.clip(_BATCH_CELLS // (cells * lesson.network.settings.restarts), 1, 16))

    def train_copies(self, lesson: Lesson, samples: Sequence[Sample]) -> list[State]:
        return [state for state, _ in _trained(lesson, samples)]

    def answer(self, state: State, x: Floats) -> Floats:
        answers: Floats = self.answer_copies([state], x)[0]
        return answers

    def answer_copies(self, states: Sequence[State], x: Floats) -> Floats:
        first, parameters = states[0], np.array([state["parameters"] for state in states])
        shape = Shape(first["sizes"], Squash(*first["squash"]), first["softmax"])
        size = max(1, _BATCH_CELLS // (len(states) * sum(shape.sizes)))
        parts = [shape.forward(parameters, x[at : at + size].T)[-1] for at in range(0, len(x), size)]
        answers: Floats = np.concatenate(parts, axis=2).transpose(0, 2, 1)
        if first["method"] == "perceptron":
            answers = np.eye(answers.shape[2])[answers.argmax(axis=2)]
        return answers

    def describe(self, result: Details) -> list[Listing | str]:
        hidden = (
            f"Hidden units: {listed(list(map(str, result['hidden'])))}"
            if result["hidden"]
            else "No hidden layer"
        )
        return [f"{hidden}. Trained by {_NAMES[result['method']]} for {counted(result['epochs'], 'epoch')}."]
