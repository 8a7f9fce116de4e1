"""Draws a plane of square or hexagonal cells."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap, ListedColormap, to_rgb
from matplotlib.ticker import MaxNLocator

from cmlang.charts import Cells
from cmlang.views.pictures.canvas import COLOURS, INK, WIDTH, label

_PALETTES: dict[str, Any] = {
    "green": LinearSegmentedColormap.from_list("land", ["#7fc47a", "#d9e6a5", "#d8b36a", "#6b3d1b"]),
    "grey": LinearSegmentedColormap.from_list("grey", ["#f7f7f7", "#333333"]),
    "amounts": LinearSegmentedColormap.from_list("amounts", ["#fffbe6", "#7fc6bd", "#17457e"]),
}
# Past this many cells in a plane, they are one image and not a shape each.
_MOST_SHAPES = 400
# A name keeps this many characters, even if it then runs over its cell.
_LEAST_ROOM = 9


def height_of(cells: Cells, columns: int) -> float:
    across, down = np.ptp(cells.places, axis=0) + 1
    return float(
        np.clip(0.85 * WIDTH / columns * down / across, 0.7, 7.5 / columns) + 0.25 * bool(cells.title)
    )


def shortened(name: str, room: int) -> str:
    """Names often differ only at one end, so leading words become initials, and then the middle goes."""
    words = name.split()
    for at, word in enumerate(words[:-1]):
        if len(" ".join(words)) > room and len(word) > 2 and word.isalpha():
            words[at] = f"{word[0]}."
    name, tail = " ".join(words), (room - 1) // 2
    return label(name if len(name) <= room else f"{name[: room - 1 - tail]}…{name[-tail:]}", 2 * room, 1)


def draw_cells(axes: Axes, cells: Cells, columns: int) -> None:
    sides = 6 if cells.hexagonal else 4
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    corners = np.column_stack([np.cos(angles), np.sin(angles)]) / (2 * np.cos(np.pi / sides))
    shapes = PolyCollection(list(cells.places[:, None] + corners), edgecolors="face", linewidths=0.3)
    shapes.set(array=cells.values, rasterized=len(cells.places) > _MOST_SHAPES)
    axes.add_collection(shapes)
    if cells.palette == "groups":
        shapes.set(
            array=(cells.values - 1) % len(COLOURS), clim=(-0.5, len(COLOURS) - 0.5), edgecolors="white"
        )
        shapes.set_cmap(ListedColormap(0.72 + 0.28 * np.array([to_rgb(colour) for colour in COLOURS])))
    else:
        shapes.set_cmap(_PALETTES[cells.palette])
        bar = axes.inset_axes((1.02, 0.1, 0.025 * columns**0.7, 0.8))
        axes.figure.colorbar(shapes, cax=bar, ticks=MaxNLocator(4)).outline.set_visible(False)
        bar.tick_params(labelsize=7, length=2)
    one, other = cells.places[cells.borders.T]
    along = (other - one)[:, ::-1] * [1, -1] * np.tan(np.pi / sides) / 2
    middle = (one + other) / 2
    lines = list(np.stack([middle - along, middle + along], axis=1))
    axes.add_collection(LineCollection(lines, colors=INK, linewidths=1.4 / columns**0.5, capstyle="round"))
    low, high = cells.places.min(axis=0) - 0.6, cells.places.max(axis=0) + 0.6
    cell_points = 72 * min(0.95 * WIDTH / (high - low)[0], height_of(cells, columns) / (high - low)[1])
    for unit, text in cells.labels:
        style: Any = {"weight": "bold", "size": 8 if columns > 1 else 11}
        style["bbox"] = {"boxstyle": "circle,pad=0.15", "facecolor": "white", "alpha": 0.8, "linewidth": 0}
        if cells.palette == "groups":
            style = {"size": float(np.clip(cell_points / 7.5, 4.5, 7.5))}
            room = max(_LEAST_ROOM, int(cell_points / style["size"] / 0.55))
            whole = label(text, room, 4)
            fits = "\n" not in text and whole.split() == text.split()
            text = whole if fits else "\n".join(shortened(line, room) for line in text.split("\n"))
        axes.text(cells.places[unit, 0], cells.places[unit, 1], text, ha="center", va="center", **style)
    axes.set(xlim=(low[0], high[0]), ylim=(high[1], low[1]), aspect="equal")
    axes.set_axis_off()
