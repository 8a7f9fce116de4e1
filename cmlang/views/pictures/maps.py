"""Draws a map: sign by colour and line style, and strength by width."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection, PathCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch, Patch
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from cmlang.arrays import Floats, Ints
from cmlang.ir.links import Links
from cmlang.ir.maps import Map
from cmlang.studies.analysis.slopes import input_links
from cmlang.studies.pruning import link_sizes, standing
from cmlang.text import counted, width
from cmlang.views.pictures.canvas import GREY, INK, NEGATIVE, POSITIVE, WIDTH, label
from cmlang.views.pictures.map_layout import Layout, laid_out

_FONT = 8.0
_MOST_CONCEPTS, _MOST_LINKS = 120, 500
# A map with more links than this is also shown by its strongest part, which has about this many.
_READABLE_LINKS, _READABLE_CONCEPTS = 70, 50
# The other kinds of line are the signs.
_NETWORK_INPUT = 2
_FILLS = ["#e3eef6", "#fdeedd", "#e0f2ec", "#f6e6f0", "#fbf5d8", "#eae6f4", "#e9e9e9"]


class MapPicture(NamedTuple):
    """`strength` is each link's share of the strongest one's size."""

    name: str
    caption: str
    map: Map
    shown: Ints
    links: Links
    strength: Floats


def map_pictures(map: Map) -> list[MapPicture]:
    """The whole map if it can be drawn, and its strongest part if the whole is crowded."""
    acting = standing(map.links) & ~map.replaced
    links, sizes = map.links.take(acting), np.where(map.links.selective, 0.0, link_sizes(map))[acting]
    # Sizes in real units can differ a hundredfold, so the strongest tenth all count as full.
    full = np.quantile(sizes, 0.9) if len(sizes) and map.settings.dendritic else sizes.max(initial=0.0)
    strength = np.where(links.selective, 0.4, np.minimum(sizes / (full or 1.0), 1.0))
    count = len(map.concepts)
    whole = f"{counted(count, 'concept')} and {counted(len(links), 'link')}"
    if map.predictions:
        # One line stands for all the lags of an input, and has the shortest.
        inputs = input_links(map)
        inputs = inputs.take(np.argsort(inputs.delay, kind="stable"))
        inputs = inputs.take(np.unique(inputs.pairs(), return_index=True)[1])
        whole += f", with {counted(len(inputs), 'network input')}"
        links, strength = Links.joined([links, inputs]), np.append(strength, np.full(len(inputs), 0.3))
        sizes = np.append(sizes, np.full(len(inputs), sizes.max(initial=1.0)))
    pictures = []
    if 0 < count <= _MOST_CONCEPTS and len(links) <= _MOST_LINKS:
        pictures.append(MapPicture("map", f"The map: {whole}.", map, np.arange(count), links, strength))
    if len(links) > 1.5 * _READABLE_LINKS or (count and not pictures):
        degree = np.bincount(links.source, sizes, count) + np.bincount(links.target, sizes, count)
        order = np.lexsort((-degree[links.source] - degree[links.target], -sizes))
        kept = np.sort(order[:_READABLE_LINKS])
        caption = f"The {len(kept)} strongest links, of {whole}. Ties go to the more central concepts."
        if len(np.union1d(links.source[kept], links.target[kept])) > 1.5 * _READABLE_CONCEPTS:
            kept = np.sort(order[_grown(links.take(order), int(degree.argmax()), count)])
            caption = (
                f"The strongest {counted(len(kept), 'link')} around the most central concept, of {whole}."
            )
        part = links.take(kept)
        shown = np.union1d(part.source, part.target) if len(part) else np.arange(min(count, _MOST_CONCEPTS))
        caption = caption if len(part) else f"The first {len(shown)} of {whole}."
        pictures.append(MapPicture("map-strongest", caption, map, shown, part, strength[kept]))
    return pictures


def _grown(links: Links, centre: int, count: int) -> Ints:
    """Where the strongest links lie scattered: from `centre`, takes the first link that touches the part."""
    reached, taken = np.arange(count) == centre, np.zeros(len(links), dtype=bool)
    while taken.sum() < _READABLE_LINKS and reached.sum() < _READABLE_CONCEPTS:
        touching = (reached[links.source] | reached[links.target]) & ~taken
        if not touching.any():
            break
        link = touching.argmax()
        taken[link] = reached[links.source[link]] = reached[links.target[link]] = True
    return np.flatnonzero(taken)


def _box(text: str) -> list[float]:
    """A reader may bring a font for another script, in which a character is as wide as two of ours."""
    lines, font = text.split("\n"), FontProperties(size=_FONT)
    measured = max(text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines)
    return [max(measured, 0.52 * _FONT * max(map(width, lines))) + 12, 1.2 * _FONT * len(lines) + 8]


def map_figure(picture: MapPicture) -> Figure:
    concepts, shown = picture.map.concepts, picture.shown
    texts = [label(concepts[at].label or concepts.names[at], 17, 4) for at in shown.tolist()]
    sizes = np.array([_box(text) for text in texts])
    for level in set(concepts.level[shown].tolist()) - {-1}:
        sizes[concepts.level[shown] == level, 0] = sizes[concepts.level[shown] == level, 0].max()
    layout = laid_out(concepts, shown, picture.links, sizes)
    corners = np.vstack([layout.centres - sizes / 2, layout.centres + sizes / 2, *layout.curves])
    low, high = corners.min(axis=0) - 6, corners.max(axis=0) + np.array([6, 6 + 18 * layout.in_columns])
    spare = max(0.0, 72 * WIDTH - (high - low)[0]) / 2
    low, high = low - np.array([spare, 40]), high + np.array([spare, 0])
    figure = Figure(figsize=tuple((high - low) / 72))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    axes.set_axis_off()
    keys = _draw_links(axes, picture, layout) + _draw_boxes(axes, picture, layout, sizes, texts)
    for level in sorted(set(concepts.level[shown].tolist()) - {-1}) if layout.in_columns else ():
        across = layout.centres[concepts.level[shown] == level, 0].mean()
        name = label(concepts.layers[level], 20, 1)
        axes.text(across, high[1] - 6, name, ha="center", va="top", color=GREY, weight="bold", size=_FONT + 1)
    if keys:
        size = _FONT * max(1.0, ((high - low)[0] / 72 / WIDTH) ** 0.5)
        handles, names = zip(*keys, strict=True)
        figure.legend(
            handles,
            names,
            loc="lower center",
            ncols=min(len(keys), 7 if size > 1.2 * _FONT else 5),
            fontsize=size,
            borderaxespad=0.2,
        )
    return figure


def _draw_links(axes: Axes, picture: MapPicture, layout: Layout) -> list[tuple[Any, str]]:
    links, crowded = picture.links, len(picture.links) > 1.5 * _READABLE_LINKS
    widths, keys = 0.45 + (1.1 if crowded else 1.9) * picture.strength, []
    read = picture.map.predicted[links.target]
    kinds = np.where(read, _NETWORK_INPUT, np.sign(links.weight))
    words = ("excites", "inhibits") if (links.selective | read).all() else ("raises", "lowers")
    for kind, colour, dashes, name in (
        (1, POSITIVE, "solid", words[0]),
        (-1, NEGATIVE, (0, (3.5, 1.6)), words[1]),
        (0, GREY, (0, (1, 1.5)), "either way"),
        (_NETWORK_INPUT, INK, (0, (5, 1.5, 1, 1.5)), "input of a network"),
    ):
        own = np.flatnonzero(kinds == kind).tolist()
        if not own:
            continue
        curves = [layout.curves[link] for link in own]
        paths = [Path(curve[:-1], [Path.MOVETO] + [Path.CURVE4] * (len(curve) - 2)) for curve in curves]
        alpha = 0.55 if crowded else 0.85
        style: Any = {"linewidths": widths[own], "linestyles": [dashes], "alpha": alpha}
        axes.add_collection(PathCollection(paths, facecolors="none", edgecolors=colour, **style))
        heads = [_head(curve[-2], curve[-1], widths[link]) for curve, link in zip(curves, own, strict=True)]
        axes.add_collection(PolyCollection(heads, facecolors=colour, linewidths=0, alpha=alpha + 0.15))
        keys.append((Line2D([], [], color=colour, linestyle=style["linestyles"][0], linewidth=1.5), name))
    delayed = [layout.curves[link] for link in np.flatnonzero(links.delay).tolist()]
    if delayed:
        middles = np.array([_middle(curve[:-1]) for curve in delayed])
        ring = {"markerfacecolor": "white", "markeredgecolor": INK, "markeredgewidth": 0.6, "markersize": 3.6}
        keys.append((axes.plot(*middles.T, "o", **ring)[0], "acts after a delay"))  # type: ignore[arg-type]
    return keys


def _head(base: Floats, tip: Floats, line_width: float) -> Floats:
    way = (tip - base) / max(float(np.linalg.norm(tip - base)), 1e-9)
    across = (1.7 + 0.65 * line_width) * np.array([way[1], -way[0]])
    return np.array([tip, base + across, base - across])


def _middle(points: Floats) -> Floats:
    pieces = (len(points) - 1) // 3
    first = 3 * (pieces // 2)
    return np.asarray(
        points[first] if pieces % 2 == 0 else np.array([1, 3, 3, 1]) @ points[first : first + 4] / 8
    )


def _draw_boxes(
    axes: Axes, picture: MapPicture, layout: Layout, sizes: Floats, texts: list[str]
) -> list[tuple[Any, str]]:
    groups = [picture.map.concepts[at].group for at in picture.shown.tolist()]
    named = sorted(set(filter(None, groups)))
    fill = dict(zip(named, _FILLS, strict=False)) if len(named) <= len(_FILLS) else {}
    boxes = [
        FancyBboxPatch(tuple(centre - size / 2 + 3), size[0] - 6, size[1] - 6, boxstyle="round,pad=3")
        for centre, size in zip(layout.centres, sizes, strict=True)
    ]
    fills = [fill.get(group or "", "#fafafa") for group in groups]
    axes.add_collection(PatchCollection(boxes, facecolors=fills, edgecolors=GREY, linewidths=0.7, zorder=3))
    for (across, up), text in zip(layout.centres.tolist(), texts, strict=True):
        axes.text(across, up, text, ha="center", va="center", size=_FONT, zorder=4)
    return [(Patch(facecolor=colour, edgecolor=GREY), label(name, 18, 1)) for name, colour in fill.items()]
