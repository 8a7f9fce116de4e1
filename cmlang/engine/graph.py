"""The order in which concepts depend on each other.

networkx and scipy.sparse.csgraph do this too, but importing either doubles the time of a small run.
"""

from typing import NamedTuple

import numpy as np

from cmlang.arrays import Flags, Ints


class Components(NamedTuple):
    """Strongly connected components.

    `label` is by concept, the others by component. A link between two components goes to a deeper one.
    """

    label: Ints
    depth: Ints
    loop: Flags


def _neighbours(count: int, tails: Ints, heads: Ints) -> list[list[int]]:
    neighbours: list[list[int]] = [[] for _ in range(count)]
    for tail, head in zip(tails.tolist(), heads.tolist(), strict=True):
        neighbours[tail].append(head)
    return neighbours


def components(count: int, sources: Ints, targets: Ints) -> Components:
    """Tarjan's algorithm along reversed links, so each component is complete after all that feed it."""
    feeders = _neighbours(count, targets, sources)
    found_at, lowest, label = [-1] * count, [0] * count, [-1] * count
    depth: list[int] = []
    pending: list[int] = []
    for root in range(count):
        path = [(root, iter(feeders[root]))] if found_at[root] < 0 else []
        while path:
            concept, unseen = path[-1]
            if found_at[concept] < 0:
                found_at[concept] = lowest[concept] = len(pending)
                pending.append(concept)
            for feeder in unseen:
                if found_at[feeder] < 0:
                    path.append((feeder, iter(feeders[feeder])))
                    break
                if label[feeder] < 0:
                    lowest[concept] = min(lowest[concept], found_at[feeder])
            else:
                path.pop()
                if lowest[concept] < found_at[concept]:
                    lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[concept])
                    continue
                members = pending[found_at[concept] :]
                del pending[found_at[concept] :]
                before = (depth[label[f]] for member in members for f in feeders[member] if label[f] >= 0)
                depth.append(max(before, default=-1) + 1)
                for member in members:
                    label[member] = len(depth) - 1
    labels = np.array(label, dtype=np.intp)
    loop = np.zeros(len(depth), dtype=bool)
    loop[labels[targets[labels[sources] == labels[targets]]]] = True
    return Components(labels, np.array(depth, dtype=np.intp), loop)


def reachable(origins: Flags, sources: Ints, targets: Ints) -> Flags:
    """The origins, and all that links lead to from them."""
    followers = _neighbours(len(origins), sources, targets)
    reached = origins.tolist()
    frontier = np.flatnonzero(origins).tolist()
    while frontier:
        for follower in followers[frontier.pop()]:
            if not reached[follower]:
                reached[follower] = True
                frontier.append(follower)
    return np.array(reached, dtype=bool)
