"""Draws a chart's panels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from cmlang.charts import Bars, Cells, Chart, Panel, Plot, Series, Shades
from cmlang.views.pictures.canvas import COLOURS, FAINT, GREY, INK, NEGATIVE, POSITIVE, WIDTH, label
from cmlang.views.pictures.cells import draw_cells, height_of

_SIGNED = LinearSegmentedColormap.from_list("signed", ["#e9965a", "#ffffff", "#6fb1d8"])


def chart_figure(chart: Chart) -> Figure:
    count = len(chart.panels)
    columns = (
        1 if not isinstance(chart.panels[0], Plot | Cells) else count if count < 4 else 2 if count == 4 else 3
    )
    rows = -(-count // columns)
    heights = [_height(panel, columns) for panel in chart.panels[::columns]]
    figure = Figure(figsize=(WIDTH, sum(heights) + 0.3), layout="constrained")
    grid = figure.add_gridspec(rows, columns, height_ratios=heights)
    colours: dict[str, str] = {}
    legend: dict[str, Any] = {}
    for at, panel in enumerate(chart.panels):
        axes = figure.add_subplot(grid[divmod(at, columns)])
        axes.set_title(label(panel.title, 84 // columns, 2))
        if isinstance(panel, Plot):
            legend |= _plot(axes, panel, colours, columns)
        elif isinstance(panel, Cells):
            draw_cells(axes, panel, columns)
        else:
            _bars(axes, panel) if isinstance(panel, Bars) else _shades(axes, panel)
    if len(legend) > 1:
        names = [label(name, 34, 2) for name in legend]
        per_line = max(1, min(len(names), 95 // (max(map(len, "\n".join(names).split("\n"))) + 7)))
        figure.legend(legend.values(), names, loc="outside lower center", ncols=per_line)
    return figure


def _height(panel: Panel, columns: int) -> float:
    if isinstance(panel, Cells):
        return height_of(panel, columns)
    if isinstance(panel, Plot):
        if panel.series[0].style == "bars":
            return 1.9
        return max({1: 2.9, 2: 2.3, 3: 1.75}[columns], 0.17 * len(panel.y_ticks))
    names = panel.names if isinstance(panel, Bars) else panel.rows
    return 0.7 + len(names) * (
        0.3 if max(map(len, names)) > 40 else 0.21 if isinstance(panel, Bars) else 0.26
    )


def _series(axes: Axes, series: Series, colour: str) -> Any:
    x, y = np.asarray(series.x, dtype=float), np.asarray(series.y, dtype=float)
    if series.low is not None and series.high is not None:
        if series.style == "points":
            axes.vlines(x, series.low, series.high, color=colour, alpha=0.5)
        else:
            axes.fill_between(x, series.low, series.high, color=colour, alpha=0.16, linewidth=0)
    match series.style:
        case "bars":
            return axes.bar(x, y, color=colour, width=0.6)
        case "points":
            size = 3.5 if len(x) < 100 else 2
            return axes.plot(x, y, "o", color=colour, markersize=size, alpha=0.75, markeredgewidth=0)[0]
        case "marks":
            return axes.plot(
                x, y, "_", color=INK, markersize=13, markeredgewidth=1.6, zorder=4, clip_on=False
            )[0]
        case "crosses":
            return axes.plot(
                x, y, "x", color=INK, markersize=7, markeredgewidth=1.6, zorder=5, clip_on=False
            )[0]
        case "dashed":
            return axes.plot(x, y, "--", color=GREY, linewidth=1.1, zorder=1.5)[0]
        case "route":
            return axes.plot(x, y, color=colour, linewidth=float(np.clip(40 / np.sqrt(len(x)), 0.5, 1.4)))[0]
        case "faint":
            return axes.plot(x, y, color=FAINT, linewidth=0.7, zorder=1)[0]
    width, marker = 1.7 if len(x) < 60 else 1.0, "o" * (len(x) <= 12)
    return axes.plot(x, y, color=colour, linewidth=width, marker=marker, markersize=3)[0]


def _plot(axes: Axes, plot: Plot, colours: dict[str, str], columns: int) -> dict[str, Any]:
    drawn = {}
    for series in plot.series:
        if series.style in ("line", "route", "points", "bars"):
            colours.setdefault(series.name, COLOURS[len(colours) % len(COLOURS)])
        drawn[series.name] = _series(axes, series, colours.get(series.name, GREY))
    axes.set(xlabel=label(plot.x_label, 90 // columns, 2), ylabel=label(plot.y_label, 36, 2))
    axes.grid(axis="y")
    whole = all((np.nan_to_num(series.x) % 1 == 0).all() for series in plot.series)
    axes.xaxis.set_major_locator(
        MaxNLocator(12 // columns, integer=whole, steps=[1, 2, 5, 10], min_n_ticks=1)
    )
    places = np.unique(np.concatenate([series.x for series in plot.series]))
    if whole and len(places) <= 16 // columns and len(set(np.diff(places).tolist())) == 1:
        axes.set_xticks(places)
    axes.yaxis.set_major_locator(MaxNLocator(8 - columns, steps=[1, 2, 5, 10], min_n_ticks=3))
    if plot.logarithmic:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.9g}"))
        low, high = axes.get_ylim()
        minor = FuncFormatter(lambda value, _: f"{value:,.9g}") if high < 8 * low else NullFormatter()
        axes.yaxis.set_minor_formatter(minor)
    if plot.ticks:
        longest = min(12, max(len(name) for _, name in plot.ticks))
        every = -(-len(plot.ticks) * (longest + 2) * columns // 84)
        # A date that is left out follows from its neighbours, but a name does not.
        upright = every > 1 and plot.series[0].style == "points" and len(plot.ticks) * columns <= 40
        _name_ticks(axes.xaxis, plot.ticks[:: 1 if upright else every], 12)
        axes.tick_params(axis="x", labelrotation=90 * upright)
        if plot.series[0].style == "points":
            axes.set_xlim(plot.ticks[0][0] - 0.5, plot.ticks[-1][0] + 0.5)
    if plot.y_ticks:
        _name_ticks(axes.yaxis, plot.y_ticks, 24)
    if plot.divider:
        drawn[plot.divider[1]] = axes.axvline(plot.divider[0], color=GREY, linewidth=0.9, linestyle=":")
    return {name: each for name, each in drawn.items() if name}


def _name_ticks(axis: Any, ticks: Sequence[tuple[float, str]], columns: int) -> None:
    axis.set_ticks([at for at, _ in ticks], [label(name, columns, 2) for _, name in ticks])


def _bars(axes: Axes, bars: Bars) -> None:
    values, rows = np.asarray(bars.values, dtype=float), np.arange(len(bars.names))
    base = np.zeros(len(values)) if bars.base is None else np.asarray(bars.base)
    axes.barh(rows, values - base, 0.68, base, color=np.where(values < base, NEGATIVE, POSITIVE).tolist())
    if bars.low is not None and bars.high is not None:
        axes.hlines(rows, np.asarray(bars.low), np.asarray(bars.high), color=INK, linewidth=1)
    if bars.base is None:
        axes.axvline(0, color=GREY, linewidth=0.8)
    axes.use_sticky_edges = bars.base is None
    _name_ticks(axes.yaxis, list(enumerate(bars.names)), 40)
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel=label(bars.label, 70, 2))
    axes.grid(axis="x")
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0, labelcolor=INK)


def _shades(axes: Axes, shades: Shades) -> None:
    ends = (np.arange(len(names) + 1) - 0.5 for names in (shades.columns, shades.rows))
    axes.pcolormesh(*ends, shades.values, cmap=_SIGNED, vmin=-1, vmax=1, edgecolors="#f0f0f0", linewidth=0.5)
    roomy = len(shades.columns) <= 12
    for row, texts in enumerate(shades.texts if roomy else ()):
        for column, text in enumerate(texts):
            axes.text(column, row, label(text, 12, 1), ha="center", va="center")
    _name_ticks(axes.xaxis, list(enumerate(shades.columns))[:: -(-len(shades.columns) // 12)], 12)
    _name_ticks(axes.yaxis, list(enumerate(shades.rows)), 40)
    axes.invert_yaxis()
    axes.tick_params(length=0, labeltop=True, labelbottom=False, labelcolor=INK)
    axes.spines[:].set_visible(False)
