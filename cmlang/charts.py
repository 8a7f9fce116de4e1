"""Figures as plain data. Any package may describe one, and only cmlang.views.pictures draws them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from cmlang.arrays import Floats, Ints

Numbers: TypeAlias = Sequence[float] | Floats


class Series(NamedTuple):
    """`low` and `high` give a band. A `faint` or `dashed` line is grey.

    `marks` are bounds to be met, and `crosses` flag points of another series that fail.
    """

    name: str
    x: Numbers
    y: Numbers
    style: Literal["line", "route", "dashed", "faint", "points", "marks", "crosses", "bars"] = "line"
    low: Numbers | None = None
    high: Numbers | None = None


class Plot(NamedTuple):
    """`ticks` name places on the x axis, and `y_ticks` on the y axis. A `divider` is a named upright line."""

    title: str
    series: Sequence[Series]
    x_label: str = ""
    y_label: str = ""
    ticks: Sequence[tuple[float, str]] = ()
    y_ticks: Sequence[tuple[float, str]] = ()
    divider: tuple[float, str] | None = None
    logarithmic: bool = False


class Bars(NamedTuple):
    """One lying bar for each name, from `base` to its value, with whiskers from `low` to `high`."""

    title: str
    names: Sequence[str]
    values: Numbers
    label: str = ""
    low: Numbers | None = None
    high: Numbers | None = None
    base: Numbers | None = None


class Shades(NamedTuple):
    """A table whose cells are shaded by `values` in -1..1, and show `texts`."""

    title: str
    rows: Sequence[str]
    columns: Sequence[str]
    values: Floats
    texts: Sequence[Sequence[str]]


class Cells(NamedTuple):
    """Squares or hexagons at `places`, 1 apart. `borders` are pairs of cells with a line between them.

    `palette` is green or grey for distances, amounts, or groups for whole numbers from 1.
    """

    title: str
    places: Floats
    hexagonal: bool
    values: Floats
    palette: str
    borders: Ints
    labels: Sequence[tuple[int, str]]


Panel: TypeAlias = Plot | Bars | Shades | Cells


class Chart(NamedTuple):
    """`name` goes into its file's name. Panels of one chart share a legend."""

    name: str
    caption: str
    panels: Sequence[Panel]
