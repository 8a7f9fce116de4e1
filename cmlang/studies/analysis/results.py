"""The JSON forms of an analysis, an explanation and a pruning."""

from typing import Literal, TypedDict

from cmlang.studies.results import LinkResult


class Node(TypedDict):
    role: Literal["driver", "receiver", "ordinary", "isolated"]
    indegree: float
    outdegree: float
    centrality: float
    betweenness: float | None


class Loop(TypedDict):
    """`path` names each concept once. `gain` is None where it is too large for a number."""

    path: list[str]
    gain: float | None
    sign: int
    kind: Literal["reinforcing", "balancing"]
    delay: int


class Structure(TypedDict):
    concepts: int
    links: int
    density: float | None
    density_n2: float
    drivers: int
    receivers: int
    ordinary: int
    isolated: int
    complexity: float | None
    hierarchy: float | None
    networks: dict[str, str]
    nodes: dict[str, Node]
    loops: list[Loop]
    loops_complete: bool


class Stability(TypedDict):
    status: str
    spectral_radius: float | None
    unique: bool
    note: str | None


class Analysis(Structure):
    format: int
    stability: Stability
    influence: dict[str, dict[str, float | None]] | None
    influence_note: str | None
    signs: dict[str, dict[str, str]] | None
    signs_complete: bool | None


class LeverPart(TypedDict):
    lever: str
    kind: str
    part: float


class PathPart(TypedDict):
    lever: str
    path: list[str]
    part: float


class Explained(TypedDict):
    """change = the levers' parts + remainder = the paths' parts + other_paths + remainder."""

    format: int
    block: str
    concept: str
    vary: dict[str, float | str]
    plan: str | None
    baseline: float
    value: float
    change: float
    linear: bool
    levers: list[LeverPart]
    paths: list[PathPart]
    other_paths: float
    remainder: float


class Difference(TypedDict):
    """The largest over the baseline and the blocks. `block` is where it was measured."""

    measured: float | None
    block: str | None
    bound: float | None


class Pruned(TypedDict):
    format: int
    model: str
    links: int
    kept: int
    dropped: list[LinkResult]
    on: str | None
    difference: float | None
    bound: float | None
    differences: dict[str, Difference]
    notes: list[str]
