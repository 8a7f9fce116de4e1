"""The indices of a map, which depend on its links and its networks' inputs alone."""

from collections import Counter
from typing import Literal

import numpy as np

from cmlang import limits
from cmlang.arrays import Floats
from cmlang.ir.links import Links
from cmlang.ir.maps import Map
from cmlang.studies.analysis.loops import strongest_loops
from cmlang.studies.analysis.results import Node, Structure
from cmlang.studies.analysis.slopes import input_links
from cmlang.studies.pruning import standing

_ROLES: tuple[Literal["driver", "receiver", "ordinary", "isolated"], ...] = (
    "isolated",
    "driver",
    "receiver",
    "ordinary",
)


def drawn_links(map: Map) -> Links:
    """Those that a picture of the map shows, even if they lead into a held concept."""
    links = map.links
    links = links.take(standing(links) & (map.settings.feedback | ~links.feedback) & ~map.replaced)
    return Links.joined([links, input_links(map)]) if map.predictions else links


def structure(map: Map) -> Structure:
    concepts, links = map.concepts, drawn_links(map)
    size, count = len(concepts), len(links)
    into, out = (np.bincount(end, np.abs(links.weight), size) + 0.0 for end in (links.target, links.source))
    role = concepts.marked(links.source) + 2 * concepts.marked(links.target)
    between = _betweenness(size, links)
    nodes = {
        concepts.names[at]: Node(
            role=_ROLES[role[at]],
            indegree=float(into[at]),
            outdegree=float(out[at]),
            centrality=float(into[at] + out[at]),
            betweenness=between.get(at),
        )
        for at in concepts.listing.tolist()
    }
    roles = Counter(node["role"] for node in nodes.values())
    loops, complete = strongest_loops(concepts, links.take(links.weight != 0))
    return Structure(
        concepts=size,
        links=count,
        density=count / (size * (size - 1)) if size > 1 else None,
        density_n2=count / size**2,
        drivers=roles["driver"],
        receivers=roles["receiver"],
        ordinary=roles["ordinary"],
        isolated=roles["isolated"],
        complexity=roles["receiver"] / roles["driver"] if roles["driver"] else None,
        # 12 sum (outdegree - mean)^2 / ((N - 1) N (N + 1))
        hierarchy=12 * float(out.var()) / (size**2 - 1) if size > 1 else None,
        networks={concepts.names[each.concept]: each.network for each in map.predictions},
        nodes=nodes,
        loops=loops,
        loops_complete=complete,
    )


def _betweenness(size: int, links: Links) -> dict[int, float]:
    """By the number of links on a path, as a share of the (N - 1)(N - 2) pairs of other concepts."""
    if size * (20 * size + len(links)) > limits.BETWEENNESS_STEPS:
        return {}
    if size > 2 and 10 * len(links) > size**2:
        return dict(enumerate(_dense_betweenness(size, links).tolist()))
    import networkx

    graph = networkx.DiGraph()
    graph.add_nodes_from(range(size))
    graph.add_edges_from(zip(links.source.tolist(), links.target.tolist(), strict=True))
    return dict(networkx.betweenness_centrality(graph))


def _dense_betweenness(size: int, links: Links) -> Floats:
    """Brandes's algorithm from all sources at once, a row for each. networkx takes seconds on a dense map."""
    linked, counts = np.zeros((size, size)), np.eye(size)
    linked[links.source, links.target] = 1.0
    levels = [counts > 0]
    while (arriving := (counts * levels[-1]) @ linked * (counts == 0)).any():
        counts += arriving
        levels.append(arriving > 0)
    shares = np.zeros((size, size))
    for nearer, farther in zip(levels[-2:0:-1], levels[::-1], strict=False):
        shares += (farther * (1 + shares) / np.maximum(counts, 1)) @ linked.T * counts * nearer
    between: Floats = shares.sum(axis=0) / ((size - 1) * (size - 2))
    return between
