"""What a model learns from its data: the weights of its map, and its networks."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

from cmlang.arrays import Flags, Floats
from cmlang.diagnostics import Place
from cmlang.ir.blocks import Expectation
from cmlang.ir.settings import FitSettings
from cmlang.tables.frame import Frame

Task: TypeAlias = Literal["predict", "classify", "inputs"]
# A regression behind `by` has this many members, each with coefficients drawn by their error.
REGRESSION_MEMBERS = 2**20


@dataclass(frozen=True, eq=False)
class Fit:
    """`values` is concepts x rows in the user's units, with NaN for a gap or a concept with no column.

    `inferred` are the concepts whose ranges come from the training rows.
    """

    settings: FitSettings
    place: Place
    frame: Frame
    values: Floats
    has_column: Flags
    is_test: Flags
    inferred: tuple[int, ...]
    expectations: tuple[Expectation, ...]


class Input(NamedTuple):
    """A column as it was `lag` steps ago, to a power. With a `level` it is 1 for that word and else 0."""

    column: str
    lag: int = 0
    power: int = 1
    level: str | None = None

    @property
    def name(self) -> str:
        lag, power = f"[-{self.lag}]" * bool(self.lag), f"^{self.power}" * (self.power > 1)
        return self.column + lag + power + ("" if self.level is None else f"={self.level}")


class Strongest(NamedTuple):
    """Stands for the `size` columns with most effect on the target, each with this lag and power."""

    size: int
    lag: int = 0
    power: int = 1


@dataclass(frozen=True, eq=False)
class Network:
    """`settings` are those of its kind. One that is `included` is trained only if something needs it."""

    kind: str
    name: str
    place: Place
    settings: Any
    places: dict[str, Place]
    frame: Frame
    task: Task
    targets: tuple[str, ...]
    inputs: tuple[Input, ...]
    line: Place
    seed: int
    expectations: tuple[Expectation, ...]
    included: bool
    # Of an ensemble, in the order of their names; and how many of itself a member adds.
    members: tuple["Network", ...] = ()
    copies: int = 1
    # Choosing what these stand for adds to `inputs`, and fixes which of the frame's rows are for testing.
    strongest: tuple[Strongest, ...] = ()
    test_rows: Flags | None = None
    # Once `inputs` has all that its kind reads, these are the ones that its block names.
    written: tuple[Input, ...] = ()
    # Of a kind that takes whole tables, by setting. `frame` is then the first of them.
    tables: dict[str, Frame] = field(default_factory=dict)


def held_back(amount: float, rows: int) -> int:
    """How many rows a `test` or `validate` asks for. Below 1 it is a share."""
    return int(amount) if amount >= 1 else max(int(amount * rows + 0.5), amount > 0)
