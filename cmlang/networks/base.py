"""What every kind of network is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from cmlang.arrays import Flags, Floats, Ints
from cmlang.charts import Chart
from cmlang.diagnostics import CmError, Report, error
from cmlang.ir.learning import Input, Network, Task, held_back
from cmlang.ir.settings import SettingType, setting
from cmlang.networks.coding import Coding
from cmlang.networks.splitting import held_out
from cmlang.workers import Workers

# All that a trained network needs to answer: arrays, numbers and texts, in lists and dictionaries.
State: TypeAlias = dict[str, Any]
# A block's part of the JSON results.
Details: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Common:
    data: str | None = setting(None, SettingType("name"), "the data to learn from, if there are several")
    test: float | None = setting(None, SettingType("amount"), "the share or number of rows kept for testing")
    seed: int | None = setting(None, SettingType("whole", 0, 2**53), "its own seed, in place of the model's")


@dataclass(frozen=True)
class Validated(Common):
    validate: float = setting(
        0.2, SettingType("amount"), "the share or number of training rows that judge training"
    )


class Sample(NamedTuple):
    """How often one network learns from each training row, and the rows that judge it. They have count 0."""

    counts: Floats
    held: Flags
    seed: tuple[int, ...]


class Lesson(NamedTuple):
    """The training rows as `coding` gives them: `x` is rows x inputs, and `y` rows x targets or classes.

    `rows` are their places in the network's frame.
    """

    network: Network
    coding: Coding
    x: Floats
    y: Floats
    rows: Ints
    workers: Workers
    report: Report

    @property
    def labels(self) -> list[str]:
        return list(map(self.network.frame.labels.__getitem__, self.rows.tolist()))

    def sample(self) -> Sample:
        """Every row once, but for those that the setting `validate` holds back."""
        count = held_back(getattr(self.network.settings, "validate", 0), len(self.rows))
        if count >= len(self.rows):
            raise self.fault("validating leaves no row to learn from", "write validate = 0", "validate")
        classes = self.y.argmax(axis=1) if self.coding.classes else None
        held = held_out(self.network, self.rows, count, classes, stream=1)
        return Sample(np.where(held, 0.0, 1.0), held, (self.network.seed,))

    def curves(self, errors: Floats, sample: Sample) -> Details:
        """From epochs x (training, held) mean squared errors, the learning curves in the target's units."""
        own, held = np.sqrt(errors * (self.coding.target_scale**2).mean()).T.tolist()
        return {"history": own} | ({"validation_history": held} if sample.held.any() else {})

    def fault(self, message: str, hint: str, setting: str = "") -> CmError:
        """At the line of that setting, or else at the line that names the inputs."""
        return error(message, self.network.places.get(setting, self.network.line), hint)


class Learned(NamedTuple):
    state: State
    details: Details


class Listing(NamedTuple):
    """A table for the terminal and the report. Its first column holds names."""

    header: Sequence[str]
    rows: Sequence[Sequence[str | float | None]]


class BlockKind:
    """What the resolver and the views ask of any kind."""

    settings: ClassVar[type[Any]]
    tasks: ClassVar[tuple[Task, ...]] = ()

    def check(self, network: Network) -> None:
        """Refuses settings that do not go together, before anything is trained."""

    def charts(self, result: Details) -> list[Chart]:
        """Its own figures, beside the fit and the learning curve that every kind gets."""
        return []

    def describe(self, result: Details) -> list[Listing | str]:
        """What the terminal and the report show beside the scores."""
        return []


class Solver(BlockKind, ABC):
    """A kind that works out one answer from whole tables, which its settings name."""

    # The keys of its result that sum it up.
    headlines: ClassVar[tuple[str, ...]] = ()
    # The words that may head its tables' columns, which tell a header from a title above it.
    headers: ClassVar[frozenset[str]] = frozenset()

    @abstractmethod
    def solve(self, network: Network, report: Report) -> Details: ...

    @abstractmethod
    def summary(self, result: Details) -> str: ...

    @abstractmethod
    def records(self, result: Details) -> Iterator[tuple[str, str, str, float]]:
        """Its answer for the tidy table: the quantity, of what, where, and the number."""

    @abstractmethod
    def table(self, result: Details) -> tuple[list[str], dict[str, list[Any]]]:
        """Its answer for `cm predict`: the rows' names, and the columns."""


class Kind(BlockKind, ABC):
    """A kind that learns from rows, and then answers for others."""

    tasks: ClassVar[tuple[Task, ...]] = ("predict", "classify")
    several_targets: ClassVar[bool] = True
    test: ClassVar[float] = 0.2
    has_members: ClassVar[bool] = False
    in_ensembles: ClassVar[bool] = True
    # False where a row that came twice would vouch for itself.
    repeats_rows: ClassVar[bool] = True
    # True if it answers for a row with missing values, which reach it as NaN. Such a kind treats its
    # targets as it does its inputs, so they may be words after `predict` too.
    fills_gaps: ClassVar[bool] = False

    def reads(self, network: Network) -> tuple[Input, ...]:
        """All that it needs for one answer, if that is more than its block names."""
        return network.inputs

    def standardises(self, settings: Any) -> bool:
        return True

    def omits_first_word(self, settings: Any, first_text: bool) -> bool:
        """True where a text input's first word would repeat an intercept, or an earlier text input."""
        return False

    @abstractmethod
    def train(self, lesson: Lesson) -> Learned: ...

    @abstractmethod
    def answer(self, state: State, x: Floats) -> Floats:
        """rows x outputs, coded as a lesson's `y` is. The class with the highest output wins."""

    def copies_together(self, lesson: Lesson) -> int:
        """How many copies train as one batch. It may depend on the lesson, but never on the machine."""
        return 1

    def train_copies(self, lesson: Lesson, samples: Sequence[Sample]) -> list[State]:
        """As members of an ensemble. A kind that can weigh rows, or train copies at once, does better."""
        states = []
        for sample in samples:
            rows = np.repeat(
                np.arange(len(lesson.x)), sample.counts.clip(0, None if self.repeats_rows else 1).astype(int)
            )
            network = replace(lesson.network, seed=int(np.random.default_rng(sample.seed).integers(2**53)))
            own = lesson._replace(network=network, x=lesson.x[rows], y=lesson.y[rows], rows=lesson.rows[rows])
            try:
                states.append(self.train(own).state)
            except CmError:  # a sample can lack a rare word or class
                states.append(self.train(lesson).state)
        return states

    def answer_copies(self, states: Sequence[State], x: Floats) -> Floats:
        """copies x rows x outputs."""
        return np.array([self.answer(state, x) for state in states])

    def member_count(self, state: State) -> int:
        """How many members a draw can pick from."""
        return 1

    def drawn_answer(self, state: State, x: Floats, members: Ints) -> Floats:
        """Each row by one member, or by all together where that is -1."""
        return self.answer(state, x)

    def judged(self, state: State, coding: Coding, x: Floats, y: Floats) -> Details:
        """Its own scores on the training or test rows. `y` is in the user's units."""
        return {}

    def columns(self, state: State, coding: Coding, x: Floats) -> dict[str, list[Any]]:
        """What `cm predict` shows beside the targets."""
        return {}
