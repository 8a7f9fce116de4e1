"""Scenarios, goals and expectations, and the model that holds them. A concept is its index."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from cmlang.diagnostics import Place, Span
from cmlang.ir.links import NO_LINKS, Links, Weight
from cmlang.ir.maps import Bounds, Map, Prune
from cmlang.ir.settings import GoalSettings, MapSettings

if TYPE_CHECKING:
    from cmlang.ir.learning import Fit, Network

Comparison: TypeAlias = Literal["=", "<=", ">=", "<", ">"]


def slack(bound: float) -> float:
    """How far a value may miss a bound and still meet it."""
    return 1e-7 * max(1.0, abs(bound))


class When(NamedTuple):
    """The periods or steps that an `at` names."""

    times: range
    place: Place


@dataclass(frozen=True)
class Start:
    concept: int
    value: float
    place: Place = field(compare=False)


@dataclass(frozen=True)
class Hold:
    """While it lasts, it silences the raises and plans of the blocks in `overrides`."""

    concept: int
    value: float
    when: When | None
    block: str
    place: Place = field(compare=False)
    overrides: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Raise:
    concept: int
    amount: float
    percent: bool
    when: When | None
    block: str
    place: Place = field(compare=False)


@dataclass(frozen=True)
class Expectation:
    """About a concept's value if `path` has one part, and otherwise about that key of the JSON result."""

    path: tuple[str, ...]
    test: Comparison | Literal["rises", "falls"]
    wanted: float | str | None
    margin: float | None
    when: When | None
    place: Span = field(compare=False)


@dataclass(frozen=True, eq=False)
class Scenario:
    """With the lines of every block that it takes in. A later hold wins over an earlier one."""

    name: str
    place: Place
    settings: MapSettings
    links: Links = NO_LINKS
    starts: tuple[Start, ...] = ()
    holds: tuple[Hold, ...] = ()
    raises: tuple[Raise, ...] = ()
    replays: tuple[str, ...] = ()
    expectations: tuple[Expectation, ...] = ()
    # The block as it was written, and whether it leans on a table or a panel.
    text: str = ""
    needs_sources: bool = False


@dataclass(frozen=True)
class Condition:
    word: Literal["reach", "keep"]
    concept: int
    test: Comparison
    bound: float
    when: When | None
    place: Span = field(compare=False)

    def periods(self, periods: range) -> range:
        return self.when.times if self.when else periods if self.word == "keep" else periods[-1:]


@dataclass(frozen=True)
class Lever:
    """One that `holds` moves once, to a value within `step`."""

    concept: int
    step: Bounds
    place: Span = field(compare=False)
    total: Bounds | None = None
    cost: float = 1.0
    upkeep: float = 0.0
    whole: bool = False
    when: When | None = None
    holds: bool = False


@dataclass(frozen=True)
class Aim:
    """`direction` is 1 for maximize and -1 for minimize."""

    concept: int
    direction: int
    place: Span = field(compare=False)


@dataclass(frozen=True, eq=False)
class Goal:
    """Conditions and levers are sorted, so that the order of lines cannot pick among equal plans."""

    circumstances: Scenario
    conditions: tuple[Condition, ...]
    levers: tuple[Lever, ...]
    aim: Aim | None
    settings: GoalSettings
    setting_places: dict[str, Span]

    @property
    def targets(self) -> list[int]:
        return sorted(
            {each.concept for each in self.conditions} | ({self.aim.concept} if self.aim else set())
        )

    @property
    def period_budgets(self) -> list[float] | None:
        """One for each period."""
        given, periods = self.settings.period_budget, len(self.circumstances.settings.plan_times)
        return list(given * (periods // len(given))) if given else None


Case: TypeAlias = Scenario | Goal
# What each vary line gives in one case.
Choice: TypeAlias = dict[str, float | str]


@dataclass(frozen=True, eq=False)
class Sweep:
    """A block with vary lines: a case for each choice of their values."""

    choices: tuple[Choice, ...]
    cases: tuple[Case, ...]


Block: TypeAlias = Case | Sweep


def cases_of(block: Block) -> tuple[Case, ...]:
    return block.cases if isinstance(block, Sweep) else (block,)


def scenario_of(block: Block) -> Scenario:
    """That of its first case."""
    case = cases_of(block)[0]
    return case.circumstances if isinstance(case, Goal) else case


@dataclass(frozen=True, eq=False)
class Model:
    map: Map
    prunes: tuple[Prune, ...]
    blocks: dict[str, Block]
    expectations: tuple[Expectation, ...]
    included: frozenset[str]
    terms: dict[str, Weight]
    # From another tool's file: its author and description, and what it held that a model cannot.
    about: tuple[tuple[str, str], ...]
    unread: tuple[str, ...]
    fit: "Fit | None"
    networks: "dict[str, Network]"
    # The concepts whose value came from --set.
    set_by_caller: tuple[int, ...] = ()

    @property
    def cases(self) -> list[Case]:
        return [case for block in self.blocks.values() for case in cases_of(block)]
