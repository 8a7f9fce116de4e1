"""What every kind of network is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, TypeAlias

from cmlang.arrays import Floats, Ints
from cmlang.charts import Chart
from cmlang.diagnostics import CmError, Report, error
from cmlang.ir.learning import Network, Task
from cmlang.ir.settings import SettingType, setting
from cmlang.networks.coding import Coding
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


class Kind(ABC):
    settings: ClassVar[type[Common]]
    tasks: ClassVar[tuple[Task, ...]] = ("predict", "classify")
    several_targets: ClassVar[bool] = True
    test: ClassVar[float] = 0.2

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

    def columns(self, state: State, coding: Coding, x: Floats) -> dict[str, list[Any]]:
        """What `cm predict` shows beside the targets."""
        return {}

    def charts(self, result: Details) -> list[Chart]:
        """Its own figures, beside the fit and the learning curve that every kind gets."""
        return []

    def describe(self, result: Details) -> list[Listing | str]:
        """What the terminal and the report show beside the scores."""
        return []
