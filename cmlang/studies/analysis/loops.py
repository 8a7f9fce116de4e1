"""The strongest loops, by a beam search whose bounds are counts.

A loop is found once, from its lowest-numbered concept. All open paths grow by one link in each round.
"""

import math

import numpy as np

from cmlang import limits
from cmlang.arrays import Floats, Ints
from cmlang.engine.graph import components
from cmlang.ir.links import Links
from cmlang.ir.maps import Concepts
from cmlang.studies.analysis.results import Loop

_ROUNDS_AT_FULL_WIDTH = 40


def strongest_loops(concepts: Concepts, links: Links) -> tuple[list[Loop], bool]:
    """Also says whether these are all the loops that there are."""
    label = components(len(concepts), links.source, links.target).label
    links = links.take(label[links.source] == label[links.target])
    links = links.take(np.argsort(links.source, kind="stable"))
    found, complete = _search(len(concepts), links) if len(links) else ([], True)
    return [_described(concepts, links, loop) for _, loop in found], complete


def _search(size: int, links: Links) -> tuple[list[tuple[float, Ints]], bool]:
    """Each loop as the logarithm of its strength, and its links."""
    source, target, strength = links.source, links.target, np.log(np.abs(links.weight))
    first = np.searchsorted(source, np.arange(size + 1))
    # The strongest link that could close a loop at each concept.
    closing = np.full(size, -np.inf)
    np.maximum.at(closing, target[source >= target], strength[source >= target])
    fades = bool((strength <= 0).all())

    found: list[tuple[float, Ints]] = []
    complete, work = True, 0
    roots = np.flatnonzero(np.isfinite(closing))
    paths, tips, gains = np.empty((len(roots), 0), np.intp), roots, np.zeros(len(roots))
    while len(roots):
        fans = first[tips + 1] - first[tips]
        parent = np.repeat(np.arange(len(roots)), fans)
        link = np.arange(len(parent)) + np.repeat(first[tips] - np.cumsum(fans) + fans, fans)
        gains, roots, tips = gains[parent] + strength[link], roots[parent], target[link]

        closed = np.flatnonzero(tips == roots)
        complete &= len(found) + len(closed) <= limits.LOOPS
        best = closed[_descending(gains[closed])[: limits.LOOPS]]
        found += [(float(gains[at]), np.append(paths[parent[at]], link[at])) for at in best.tolist()]
        found = sorted(found, key=lambda loop: -round(loop[0], 12))[: limits.LOOPS]

        promise, going = gains + closing[roots], tips > roots
        if fades and not complete and len(found) == limits.LOOPS:
            going &= promise > found[-1][0]
        alive = np.flatnonzero(going)
        work += len(parent) + len(alive) * paths.shape[1] // 8
        visited = target[paths]
        for column in visited.T if len(alive) > paths.shape[1] else ():
            alive = alive[column[parent[alive]] != tips[alive]]
        if len(alive) <= paths.shape[1]:
            alive = alive[(visited[parent[alive]] != tips[alive, None]).all(axis=1)]
        # The beam narrows once the work is spent, so that long loops are still reached.
        spent = work / limits.LOOP_SEARCH
        width = limits.LOOP_SEARCH // _ROUNDS_AT_FULL_WIDTH // (1 if spent < 1 else 100) * (spent < 2)
        fans = first[tips[alive] + 1] - first[tips[alive]]
        if fans.sum() > width:
            order, complete = _descending(promise[alive]), False
            alive = np.sort(alive[order[np.cumsum(fans[order]) <= width]])
        paths = np.column_stack([paths[parent[alive]], link[alive]])
        gains, roots, tips = gains[alive], roots[alive], tips[alive]
    return found, complete


def _descending(values: Floats) -> Ints:
    return np.argsort(-values, kind="stable")


def _described(concepts: Concepts, links: Links, loop: Ints) -> Loop:
    weights = links.weight[loop].tolist()
    gain, sign = math.prod(weights), (-1) ** sum(weight < 0 for weight in weights)
    return Loop(
        path=[concepts.names[at] for at in links.source[loop].tolist()],
        gain=gain if math.isfinite(gain) else None,
        sign=sign,
        kind="reinforcing" if sign > 0 else "balancing",
        delay=int(links.delay[loop].sum()),
    )
