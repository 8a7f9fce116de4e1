"""Where a map's boxes and arrows go, in points. Graphviz sees only numbers, and never a user's text."""

from typing import Any, NamedTuple

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.ir.links import Links
from cmlang.ir.maps import Concepts

_GAP = 10.0
# Past these, ranks from left to right are slow to find and hard to read.
_MOST_RANKED_CONCEPTS, _MOST_RANKED_LINKS = 20, 30


class Layout(NamedTuple):
    """`curves` has each link's cubic Bezier points. The last is the tip of its arrow."""

    centres: Floats
    curves: list[Floats]
    in_columns: bool = False


def laid_out(concepts: Concepts, shown: Ints, links: Links, sizes: Floats) -> Layout:
    """`sizes` and the centres have a row for each of the concepts that are `shown`, which ascend."""
    sources, targets = np.searchsorted(shown, links.source), np.searchsorted(shown, links.target)
    given = [concepts[at].position for at in shown.tolist()]
    levels = concepts.level[shown]
    if (levels >= 0).any():
        return _ranked(sources, targets, sizes, levels, links.feedback)
    if None not in given and len(set(given)) > len(given) / 2:
        centres = _spaced_out(np.array(given) * [1, -1], sizes)
    elif len(links) > _MOST_RANKED_LINKS and len(shown) <= 40 and not np.isin(sources, targets).any():
        return _two_columns(sources, targets, sizes)
    elif len(shown) <= _MOST_RANKED_CONCEPTS and len(links) <= _MOST_RANKED_LINKS:
        return _ranked(sources, targets, sizes, levels, links.feedback)
    else:
        graph = _graph(sizes, overlap="true", mode="sgd", start="1")
        graph.add_edges_from(zip(sources.tolist(), targets.tolist(), strict=True))
        graph.layout("neato")
        centres = _spaced_out(_centres(graph, len(shown)), sizes, free=True)
    return Layout(centres, [_arc(centres, sizes, *ends) for ends in zip(sources, targets, strict=True)])


def _graph(sizes: Floats, **options: str) -> Any:
    import pygraphviz

    graph = pygraphviz.AGraph(directed=True, strict=False, **options)
    for at, (width, height) in enumerate((sizes / 72).tolist()):
        graph.add_node(at, label="", shape="box", fixedsize="true", width=width, height=height)
    return graph


def _points(text: str) -> Floats:
    return np.array([point.split(",")[-2:] for point in text.split()], dtype=float)


def _centres(graph: Any, count: int) -> Floats:
    return np.vstack([_points(graph.get_node(at).attr["pos"]) for at in range(count)])


def _ranked(sources: Ints, targets: Ints, sizes: Floats, levels: Ints, feedback: Any) -> Layout:
    """A link within a layer makes no rank, so each layer is one column."""
    graph = _graph(sizes, rankdir="LR", nodesep="0.16", ranksep="0.75" if levels.max() >= 0 else "0.45")
    graph.edge_attr["arrowsize"] = "0.6"
    present = sorted(set(levels[levels >= 0].tolist()))
    for at, level in enumerate(present):
        graph.add_node(f"layer{level}", style="invis", label="", width=0.01, height=0.01)
        graph.add_subgraph([f"layer{level}", *np.flatnonzero(levels == level).tolist()], rank="same")
        if at:
            graph.add_edge(f"layer{present[at - 1]}", f"layer{level}", style="invis")
    beside = (levels[sources] >= 0) & (levels[sources] == levels[targets]) & (sources != targets)
    for link in np.flatnonzero(~beside).tolist():
        graph.add_edge(
            sources[link], targets[link], key=str(link), constraint=str(not feedback[link]).lower()
        )
    graph.layout("dot")
    centres, curves = _centres(graph, len(sizes)), []
    for link, (source, target) in enumerate(zip(sources.tolist(), targets.tolist(), strict=True)):
        drawn = "" if beside[link] else graph.get_edge(source, target, str(link)).attr["pos"] or ""
        if drawn.startswith("e,") and ";" not in drawn:
            curves.append(np.roll(_points(drawn), -1, axis=0))
        else:
            curves.append((_bracket if beside[link] else _arc)(centres, sizes, source, target))
    return Layout(centres, curves, in_columns=bool(present))


def _two_columns(sources: Ints, targets: Ints, sizes: Floats) -> Layout:
    """For a map in which no effect is also a cause."""
    right = np.isin(np.arange(len(sizes)), targets)
    height = max(right.sum(), (~right).sum()) * (sizes[:, 1].max() + _GAP)
    centres = np.zeros((len(sizes), 2))
    for side, own in ((-1, ~right), (1, right)):
        centres[own, 0] = side * (150 + sizes[own, 0] / 2)
        centres[own, 1] = -height * (np.arange(own.sum()) + 0.5) / own.sum()
    curves = []
    for source, target in zip(sources, targets, strict=True):
        # Arrows arrive along the box's side, in the order of their sources.
        offset = 0.8 * sizes[target, 1] * (centres[source, 1] / height + 0.5)
        start, tip = np.array([-150, centres[source, 1]]), np.array([150, centres[target, 1] + offset])
        end = tip - 5.5 * (tip - start) / np.linalg.norm(tip - start)
        curves.append(np.vstack([np.linspace(start, end, 4), tip]))
    return Layout(centres, curves)


def _bracket(centres: Floats, sizes: Floats, source: int, target: int) -> Floats:
    """Out of one box's right side, and back into another's in the same column."""
    way = np.sign(centres[target, 1] - centres[source, 1])
    start, tip = (centres[at] + sizes[at] * [0.5, side * way / 4] for at, side in ((source, 1), (target, -1)))
    reach = np.array([18 + min(30.0, abs(tip[1] - start[1]) / 6), 0])
    return np.vstack([start, start + reach, tip + reach, tip + np.array([6, 0]), tip])


def _arc(centres: Floats, sizes: Floats, source: int, target: int) -> Floats:
    """Bent to its right, so that links both ways between two concepts stay apart."""
    if source == target:
        top = centres[source] + sizes[source] * [0, 0.5]
        return np.asarray(top + np.array([[-7, 0], [-16, 18], [16, 22], [10, 6], [7, 0]]))
    way = centres[target] - centres[source]
    bend = centres[source] + way / 2 + 0.1 * np.array([way[1], -way[0]])

    def on_border(at: int) -> Floats:
        outward = bend - centres[at]
        return np.asarray(centres[at] + outward / max(1.0, np.abs(outward / (sizes[at] / 2 + 1)).max()))

    start, tip = on_border(source), on_border(target)
    bend = (start + tip) / 2 + 0.1 * np.array([tip[1] - start[1], start[0] - tip[0]])
    end = tip + 5.5 * (bend - tip) / max(float(np.linalg.norm(bend - tip)), 1e-9)
    return np.array([start, (start + 2 * bend) / 3, (end + 2 * bend) / 3, end, tip])


def _spaced_out(centres: Floats, sizes: Floats, free: bool = False) -> Floats:
    """Scales the places until the boxes fill a fifth of the picture, and pushes apart any that touch."""
    centres = centres - centres.mean(axis=0)
    if free:  # the longer way lies across the page
        centres = centres @ np.linalg.svd(centres)[2].T
        centres *= [1.25, 1.0] / np.maximum(np.ptp(centres, axis=0), 1e-9)
    extent = np.maximum(np.ptp(centres, axis=0), 0.25 * np.ptp(centres, axis=0).max() or 1.0)
    centres = centres * np.sqrt(5 * (sizes + _GAP).prod(axis=1).sum() / extent.prod() / 1.4)
    centres += 1e-3 * np.arange(len(centres))[:, None]
    room = (sizes[:, None] + sizes) / 2 + 1.6 * _GAP
    for _ in range(300):
        apart = centres[:, None] - centres
        overlap = room - np.abs(apart)
        touching = (overlap > 0).all(axis=2) & ~np.eye(len(centres), dtype=bool)
        if not touching.any():
            break
        shorter = overlap == overlap.min(axis=2, keepdims=True)
        centres += (touching[:, :, None] * shorter * np.sign(apart) * (overlap / 2 + 0.5)).sum(axis=1)
    return np.asarray(centres)
