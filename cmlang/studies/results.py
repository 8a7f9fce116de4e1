"""Results as plain data. This is the JSON form, which `expect`, the views and the API all read."""

from typing import TYPE_CHECKING, Any, Literal, NotRequired, TypedDict, final

from cmlang.networks.kinds import KINDS
from cmlang.text import exact

if TYPE_CHECKING:
    from typing_extensions import TypeIs

    from cmlang.learn.summary import FitResult

FORMAT = 1
PlanStatus = Literal["optimal", "found", "infeasible", "not found"]


class Cut(TypedDict):
    """A value that its range cut, at a period or step."""

    concept: str
    at: int
    uncut: float
    value: float


class Outside(TypedDict):
    """The network behind `concept` gets this `value` for an input that training met within `low`..`high`."""

    concept: str
    network: str
    input: str
    value: float
    low: float
    high: float


class ConditionResult(TypedDict):
    """`value` is uncut, and from `at`, the period that comes closest to a miss."""

    text: str
    line: int
    concept: str
    bound: float
    times: list[int]
    at: int
    value: float
    met: bool


class Growth(TypedDict):
    """`share` is `total` over the size of `start`, and None where that is 0."""

    lever: str
    start: float
    total: float
    share: float | None
    cost: float


class Limit(TypedDict):
    """`worth` is the cost saved, or the aim gained, for each unit by which the limit is relaxed.

    It holds at the margin if `relaxed_by` is None, and otherwise comes from solving again with the
    limit relaxed by that much. It is None where the solver ran out of time.
    """

    text: str
    line: int
    worth: float | None
    relaxed_by: float | None


class Line(TypedDict):
    """`line` is 0 for a setting that the caller gave."""

    text: str
    line: int


class AimResult(TypedDict):
    concept: str
    maximize: bool


class Assurance(TypedDict):
    """How a confidence was checked. `worst` has each target's value at its tightest, or None if unsettled."""

    by: Literal["draws", "proof", "search"]
    draws: NotRequired[int]
    least_chance: NotRequired[float]
    worst: NotRequired[dict[str, float | None]]


class Plan(TypedDict):
    status: PlanStatus
    cost: float
    chance: float | None
    confidence: float | None
    assurance: NotRequired[Assurance]
    steps: dict[str, list[float]]
    held: dict[str, float]
    cost_by_period: list[float]
    budget: float | None
    period_budget: list[float] | None
    aim: AimResult | None
    conditions: list[ConditionResult]
    growth: list[Growth]
    limits: list[Limit]
    closest: NotRequired[dict[str, float]]
    conflict: NotRequired[list[Line]]


class Spread(TypedDict):
    mean: float
    sd: float
    p05: float
    p50: float
    p95: float
    rises: NotRequired[float]
    falls: NotRequired[float]


class Draws(TypedDict):
    """`uncompared` is the share with no change, since the run or its baseline did not settle."""

    count: int
    unsettled: float
    uncompared: NotRequired[float]
    sources: list[str]


# `results` are those at the link's 5% and 95% `weights`. `share` is its part of all the squared swings.
Sensitivity = TypedDict(
    "Sensitivity",
    {"from": str, "to": str, "after": int, "weights": list[float], "results": list[float], "share": float},
)


@final
class Run(TypedDict):
    vary: NotRequired[dict[str, float | str]]
    kind: NotRequired[Literal["scenario", "goal"]]
    status: str
    steps: int
    period: int | None
    low: dict[str, float] | None
    high: dict[str, float] | None
    values: dict[str, float]
    cuts: list[Cut]
    outside: NotRequired[list[Outside]]
    periods: NotRequired[list[int]]
    trace: NotRequired[dict[str, list[float]]]
    change: NotRequired[dict[str, float] | None]
    change_trace: NotRequired[dict[str, list[float]]]
    forced: NotRequired[list[str]]
    tolerance: NotRequired[float]
    members: NotRequired[str]
    replays: NotRequired[dict[str, str]]
    plan: NotRequired[Plan]
    draws: NotRequired[Draws]
    spread: NotRequired[dict[str, Spread]]
    change_spread: NotRequired[dict[str, Spread]]
    targets: NotRequired[list[str]]
    bands: NotRequired[dict[str, dict[str, list[float]]]]
    sensitivity: NotRequired[dict[str, list[Sensitivity]]]


@final
class SweepResult(TypedDict):
    kind: Literal["scenario", "goal"]
    cases: list[Run]


@final
class NetworkResult(TypedDict):
    """Each kind adds keys of its own. One with targets has `naive`, and `test` if it has test rows."""

    kind: str
    data: NotRequired[str]
    targets: NotRequired[list[str]]
    inputs: list[str]
    train: NotRequired[dict[str, Any]]
    history: list[float]


class Verdict(TypedDict):
    """One `expect` line. `found` says what the run gave."""

    block: str | None
    file: str
    line: int
    column: int
    text: str
    met: bool
    found: str


LinkResult = TypedDict("LinkResult", {"from": str, "to": str, "after": int, "weight": float})

PanelLink = TypedDict(
    "PanelLink", {"from": str, "to": str, "after": int, "weight": float, "drawn": int, "agreed": int}
)


class MemberResult(TypedDict):
    name: str
    group: str | None
    weight: float
    links: int


class Likeness(TypedDict):
    """Two groups' maps. `concepts` and `links` are what both have over what either has.

    `signs` is the share of their common links that have one sign, and `cosine` compares all weights.
    """

    groups: list[str]
    concepts: float
    links: float
    signs: float | None
    cosine: float | None


# A link with each group's own combined weight.
GroupLink = TypedDict("GroupLink", {"from": str, "to": str, "after": int, "weights": dict[str, float]})


class AliasSuggestion(TypedDict):
    name: str
    same: list[str]
    opposite: list[str]


class PanelResult(TypedDict):
    combine: str
    members: list[MemberResult]
    names: int
    names_used_once: int
    links: list[PanelLink]
    likeness: list[Likeness]
    by_group: list[GroupLink]
    dropped_loops: int
    suggestions: list[AliasSuggestion]


class Results(TypedDict):
    format: int
    title: str | None
    rule: str
    seed: int
    labels: dict[str, str]
    units: dict[str, str]
    pruned: list[LinkResult]
    panels: dict[str, PanelResult]
    fit: NotRequired["FitResult"]
    baseline: NotRequired[Run]
    blocks: dict[str, Run | SweepResult | NetworkResult]
    expectations: list[Verdict]


def is_network(block: Run | SweepResult | NetworkResult) -> "TypeIs[NetworkResult]":
    return block.get("kind") in KINDS


def runs_of(block: Run | SweepResult | NetworkResult) -> list[Run]:
    if is_network(block):
        return []
    if "cases" in block:
        return block["cases"]
    return [block]


def label_text(label: float | str) -> str:
    return label if isinstance(label, str) else exact(label)


def choice_text(choice: dict[str, float | str]) -> str:
    return ", ".join(f"{name} = {label_text(label)}" for name, label in choice.items())


def without_traces(results: Results) -> Results:
    """But for dendritic runs and plans by step, whose paths are their results."""

    def lighter(block: Any) -> Any:
        if "cases" in block:
            return block | {"cases": list(map(lighter, block["cases"]))}
        if "trace" not in block or "periods" in block or ("plan" in block and block["plan"]["steps"]):
            return block
        return {key: value for key, value in block.items() if key not in ("trace", "change_trace", "bands")}

    light = results.copy()
    light["blocks"] = {name: lighter(block) for name, block in results["blocks"].items()}
    if "baseline" in results:
        light["baseline"] = lighter(results["baseline"])
    return light


def at_rest(run: Run) -> bool:
    return run["status"] in ("settled", "finished")


def reaches_goal(plan: Plan) -> bool:
    return plan["status"] in ("optimal", "found")


def least_change(tolerance: float) -> float:
    """A smaller one is neither a rise nor a fall."""
    return 1000 * tolerance


def direction(change: float, tolerance: float) -> int:
    return 0 if abs(change) < least_change(tolerance) else 1 if change > 0 else -1
