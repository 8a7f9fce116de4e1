"""Elman's simple recurrent network: h = tanh(W x + U h before + b), under a linear readout.

For each answer it starts from h = 0 and reads the last `memory` steps. So an answer depends only on
rows, and the network serves in an ensemble, behind `by` and for new tables as every other kind does.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cmlang import limits
from cmlang.arrays import Floats, Ints
from cmlang.diagnostics import error
from cmlang.ir.learning import Input, Network
from cmlang.ir.settings import SettingType, setting
from cmlang.networks.base import Details, Kind, Learned, Lesson, Listing, Sample, State, Validated
from cmlang.networks.mlp.descent import Job, levenberg_marquardt
from cmlang.text import counted

_BLOCK_ROWS = 4_096


@dataclass(frozen=True)
class ElmanSettings(Validated):
    hidden: int = setting(8, SettingType("whole", 1, 50), "the recurrent units")
    memory: int = setting(12, SettingType("whole", 1, 200), "the steps that it reads for each answer")
    epochs: int = setting(100, SettingType("whole", 1, limits.EPOCHS), "the most passes over the rows")
    restarts: int = setting(
        2, SettingType("whole", 1, 100), "how many starts are tried, of which the best is kept"
    )


class Recurrent(NamedTuple):
    """`slots` is steps x channels: the inputs that each step reads, the earliest first."""

    slots: Ints
    hidden: int
    outputs: int

    @property
    def length(self) -> int:
        return self.hidden * (len(self.slots[0]) + self.hidden + 1) + self.outputs * (self.hidden + 1)

    def _parts(self, parameters: Any) -> tuple[Any, Any]:
        """hidden x (channels + hidden + 1), and outputs x (hidden + 1)."""
        first, rest = self.length - self.outputs * (self.hidden + 1), parameters.shape[2:]
        cell, readout = parameters[:, :first], parameters[:, first:]
        return cell.reshape(len(cell), self.hidden, -1, *rest), readout.reshape(
            len(cell), self.outputs, -1, *rest
        )

    def initial(self, seed: Sequence[int]) -> Floats:
        """The recurrent weights start as a rotation, a little shrunk, so the past fades slowly."""
        random, channels = np.random.default_rng(seed), self.slots.shape[1]
        parameters = random.uniform(-0.3, 0.3, (1, self.length))
        cell, _ = self._parts(parameters)
        cell[0, :, :channels] *= 2 / np.sqrt(channels)
        cell[0, :, channels:-1] = 0.85 * np.linalg.qr(random.normal(size=(self.hidden, self.hidden)))[0]
        return np.asarray(parameters[0])

    def forward(self, parameters: Any, x: Any) -> list[Any]:
        (cell, readout), channels, values = self._parts(parameters), self.slots.shape[1], [x]
        for step, slots in enumerate(self.slots):
            sums = cell[:, :, :channels] @ x[slots] + cell[:, :, -1:]
            values.append(np.tanh(sums + cell[:, :, channels:-1] @ values[-1] if step else sums))
        return [*values, readout[:, :, :-1] @ values[-1] + readout[:, :, -1:]]

    def _back(self, parameters: Any, values: list[Any], errors: Any) -> Iterator[Any]:
        """Back through time: the derivatives by each step's sums."""
        (cell, readout), channels = self._parts(parameters), self.slots.shape[1]
        weights = readout[:, :, :-1]
        for state in values[-2:0:-1]:
            errors, weights = (weights.transpose(0, 2, 1) @ errors) * (1 - state**2), cell[:, :, channels:-1]
            yield errors

    def jacobian(self, parameters: Any, values: list[Any], errors: Any) -> Any:
        """copies x parameters x rows."""
        copies, rows = len(parameters), errors.shape[2]
        jacobian = np.empty((copies, self.length, rows))
        (cell, readout), ones = self._parts(jacobian), np.ones((copies, 1, rows))
        readout[...] = errors[:, :, None] * np.concatenate([values[-2], ones], axis=1)[:, None]
        before = [0 * values[1], *values[1:-2]]
        read = [
            np.concatenate(
                [np.broadcast_to(values[0][slots], (copies, len(slots), rows)), state, ones], axis=1
            )
            for slots, state in zip(self.slots, before, strict=True)
        ]
        through = np.array(list(self._back(parameters, values, errors))[::-1])
        cell[...] = (through.transpose(1, 3, 2, 0) @ np.array(read).transpose(1, 3, 0, 2)).transpose(
            0, 2, 3, 1
        )
        return jacobian

    def losses(self, outputs: Any, y: Any) -> Any:
        return ((outputs - y) ** 2).mean(axis=1)


def _trained(lesson: Lesson, sample: Sample) -> tuple[State, list[tuple[float, float]]]:
    network, settings, inputs = lesson.network, lesson.network.settings, lesson.coding.inputs
    channels = [each for each in inputs if each._replace(level=None) in network.written]
    slots = [
        [inputs.index(each._replace(lag=each.lag + ago)) for each in channels]
        for ago in range(settings.memory)
    ]
    shape = Recurrent(np.array(slots[::-1]), settings.hidden, lesson.y.shape[1])
    if shape.length > limits.LM_WEIGHTS:
        message = f"this network has {shape.length:,} weights, past the limit of {limits.LM_WEIGHTS:,}"
        raise lesson.fault(message, "use fewer hidden units or inputs", "hidden")
    starts = [sample._replace(seed=(*sample.seed, at)) for at in range(settings.restarts)]
    x, y, loose = (
        np.ascontiguousarray(lesson.x.T),
        np.ascontiguousarray(lesson.y.T),
        np.full(shape.length, np.inf),
    )
    progress = levenberg_marquardt(Job(shape, x, y, starts, settings.epochs, -loose, loose))
    best = int(progress.least.argmin())
    return shape._asdict() | {"parameters": progress.best[best]}, progress.curves[best]


class Elman(Kind):
    settings = ElmanSettings

    def check(self, network: Network) -> None:
        memory, rows = network.settings.memory, len(network.frame)
        if memory >= rows:
            message = f"a memory of {counted(memory, 'step')} is too long for {counted(rows, 'row')}"
            raise error(message, network.places.get("memory", network.line), "lower memory, or add rows")

    def reads(self, network: Network) -> tuple[Input, ...]:
        steps = range(network.settings.memory)
        return tuple(
            dict.fromkeys(each._replace(lag=each.lag + ago) for each in network.inputs for ago in steps)
        )

    def train(self, lesson: Lesson) -> Learned:
        state, curve = _trained(lesson, sample := lesson.sample())
        details = {"hidden": state["hidden"], "memory": len(state["slots"])}
        return Learned(state, details | lesson.curves(np.array(curve), sample))

    def train_copies(self, lesson: Lesson, samples: Sequence[Sample]) -> list[State]:
        return [_trained(lesson, sample)[0] for sample in samples]

    def answer(self, state: State, x: Floats) -> Floats:
        shape = Recurrent(state["slots"], state["hidden"], state["outputs"])
        blocks = (x[first : first + _BLOCK_ROWS].T for first in range(0, len(x), _BLOCK_ROWS))
        return np.vstack([shape.forward(state["parameters"][None], block)[-1][0].T for block in blocks])

    def describe(self, result: Details) -> list[Listing | str]:
        units, steps = counted(result["hidden"], "recurrent unit"), counted(result["memory"], "step")
        return [f"{units}, over the last {steps}."]
