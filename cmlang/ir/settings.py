"""Settings, each declared once with its type, default and help."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple, TypeVar

from cmlang import limits

T = TypeVar("T")


class Squash(NamedTuple):
    name: str
    steepness: float = 1.0


class SquashShape(NamedTuple):
    """`output` is None where it has no bounds. `slope` is the largest |f'| at steepness 1."""

    output: tuple[float, float] | None
    slope: float
    takes_steepness: bool = False


SQUASH_SHAPES = {
    "sigmoid": SquashShape((0.0, 1.0), 0.25, takes_steepness=True),
    "tanh": SquashShape((-1.0, 1.0), 1.0, takes_steepness=True),
    "bivalent": SquashShape((0.0, 1.0), float("inf")),
    "trivalent": SquashShape((-1.0, 1.0), float("inf")),
    "clip": SquashShape((-1.0, 1.0), 1.0),
    "linear": SquashShape(None, 1.0),
}
LINEAR = Squash("linear")


class SettingType(NamedTuple):
    kind: Literal[
        "text",
        "name",
        "mark",
        "word",
        "number",
        "numbers",
        "whole",
        "share",
        "amount",
        "wholes",
        "bounds",
        "pair",
        "table",
        "periods",
        "squash",
    ]
    low: float = -limits.MAGNITUDE
    high: float = limits.MAGNITUDE
    words: Mapping[str, object] = {}


class Setting(NamedTuple):
    type: SettingType
    help: str


def setting(default: T, type: SettingType, help: str) -> T:
    return field(default=default, metadata={"setting": Setting(type, help)})


def declared(settings: Any) -> dict[str, Setting]:
    """The settings of a dataclass whose fields were made with `setting`."""
    return {each.name: each.metadata["setting"] for each in fields(settings)}


def words(*choices: str) -> SettingType:
    return SettingType("word", words={choice: choice for choice in choices})


YES_OR_NO = SettingType("word", words={"yes": True, "no": False})


@dataclass(frozen=True)
class MapSettings:
    title: str | None = setting(None, SettingType("text"), "the heading of the results")
    rule: str = setting("kosko", words("kosko", "modified", "rescaled", "dendritic"), "how values update")
    squash: Squash | None = setting(None, SettingType("squash"), "the function applied to each input sum")
    start: float = setting(0.0, SettingType("number"), "where a concept with no value starts")
    steps: int | None = setting(None, SettingType("whole", 1, limits.STEPS), "run exactly this many steps")
    tolerance: float = setting(1e-9, SettingType("number", 1e-15, 1), "the largest move of a settled run")
    periods: range = setting(range(1, 2), SettingType("periods"), "the periods of a dendritic map")
    feedback: bool = setting(
        True, SettingType("word", words={"on": True, "off": False}), "whether feedback links act"
    )
    samples: int = setting(2000, SettingType("whole", 0, limits.SAMPLES), "draws of uncertain weights")
    seed: int = setting(0, SettingType("whole", 0, 2**53), "the seed of every random choice")
    members: str | None = setting(None, SettingType("name"), "the group of a panel whose map is run")

    @property
    def dendritic(self) -> bool:
        return self.rule == "dendritic"

    @property
    def default_squash(self) -> Squash:
        return self.squash or (LINEAR if self.dendritic else Squash("sigmoid"))

    @property
    def times(self) -> range:
        """What `at` may name: the periods, or the steps from the start on."""
        return self.periods if self.dendritic else range((self.steps or MOST_FREE_STEPS) + 1)

    @property
    def plan_times(self) -> range:
        """When a plan's levers move and its conditions count. A run that settles has one such time."""
        return self.periods if self.dendritic else range(1, (self.steps or 1) + 1)

    def step_of(self, time: int) -> int:
        """The index into a trace, whose entry 0 is the start."""
        return time - self.periods.start + 1 if self.dendritic else time


# A run without `steps` that has neither settled nor repeated by now is `unsettled`.
MOST_FREE_STEPS = 10_000


@dataclass(frozen=True)
class GoalSettings:
    budget: float | None = setting(None, SettingType("number", 0), "the most that the whole plan may cost")
    period_budget: tuple[float, ...] | None = setting(
        None, SettingType("numbers", 0), "the most that a period may cost: one number, or one for each period"
    )
    confidence: float | None = setting(
        None, SettingType("share", 0.01, 1), "the share of draws in which the plan must meet all conditions"
    )


@dataclass(frozen=True)
class DataSettings:
    file: str | None = setting(None, SettingType("text"), "a CSV file or a workbook")
    sheet: str | None = setting(None, SettingType("name"), "the sheet of a workbook")
    index: str | None = setting(None, SettingType("name"), "the column that names the rows and orders them")
    series: str | None = setting(None, SettingType("name"), "the column that separates independent sequences")
    decimal: str | None = setting(None, SettingType("mark"), "the decimal mark, if 1.234 leaves it open")
    dates: str | None = setting(None, words("day_first", "month_first"), "how to read 01/02/2020")


@dataclass(frozen=True)
class FitSettings:
    data: str | None = setting(None, SettingType("name"), "the data to learn from, if there are several")
    method: str = setting("auto", words("auto", "least_squares", "lasso", "genetic"), "how weights are found")
    test: float = setting(0.0, SettingType("amount"), "the share or number of last rows kept for testing")
    population: int = setting(60, SettingType("whole", 4, 10_000), "candidates in a genetic search")
    generations: int = setting(600, SettingType("whole", 1, 1_000_000), "rounds of a genetic search")


@dataclass(frozen=True)
class PanelSettings:
    combine: str = setting("mean", words("mean", "median", "centroid"), "how votes become one weight")
    absent: str = setting("zero", words("zero", "skip"), "what a link counts as if a member did not draw it")
