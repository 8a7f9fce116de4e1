"""The gain of a loop, and the errors that name one."""

import numpy as np

from cmlang import limits
from cmlang.arrays import Flags, Floats, Ints, group_positions, number_distinct
from cmlang.diagnostics import CmError, error
from cmlang.engine.backends import Wiring, dense_matrices
from cmlang.engine.graph import components, reachable
from cmlang.ir.links import Links
from cmlang.ir.maps import Concepts
from cmlang.text import spell

# A gain of exactly 1 must count as 1 despite the rounding of an eigenvalue.
RUNAWAY_GAIN = 1 - 1e-12


def spectral_radius(matrices: Floats) -> Floats:
    radius: Floats = np.abs(np.linalg.eigvals(matrices)).max(axis=-1, initial=0.0)
    return radius


def gain_bound(count: int, sources: Ints, targets: Ints, weights: Floats) -> float:
    """An upper bound on the spectral radius, with any signs and any concepts held.

    For any positive v, rho(|W|) <= max (|W| v)_i / v_i. A few power steps find a good v.
    """
    vector, bound = np.ones(count), np.inf
    for _ in range(50):
        image = np.bincount(targets, np.abs(weights) * vector[sources], count)
        bound = min(bound, float((image / vector).max(initial=0.0)))
        if bound < RUNAWAY_GAIN:
            break
        vector = image + 0.1 * vector
        vector = np.maximum(vector / vector.max(), 1e-150)
    return bound


def loops_of(count: int, links: Links) -> list[Links]:
    """The links inside each strongly connected component."""
    parts = components(count, links.source, links.target)
    label = parts.label[links.target]
    inside = np.flatnonzero(parts.label[links.source] == label)
    distinct, loop = number_distinct(label[inside])
    return [links.take(inside[group]) for group in group_positions(loop, len(distinct))]


def _wiring(loop: Links) -> Wiring:
    members, rows = number_distinct(loop.target)
    return Wiring(rows, np.searchsorted(members, loop.source), (len(members), len(members)))


def runaway_loops(concepts: Concepts, links: Links, kind: str) -> list[CmError]:
    """An error for each loop of these links that has a spectral radius of 1 or more."""
    faults = []
    for loop in loops_of(len(concepts), links):
        wiring = _wiring(loop)
        if gain_bound(wiring.shape[0], wiring.columns, wiring.rows, loop.weight) < RUNAWAY_GAIN:
            continue
        if wiring.shape[0] > limits.LOOP_CONCEPTS:
            message = f"a strong loop {kind} has more than the limit of {limits.LOOP_CONCEPTS:,} concepts"
            faults.append(error(message, loop.place(0), "give the links that close it a delay: after 1"))
        elif (radius := float(spectral_radius(dense_matrices(wiring, loop.weight)))) >= RUNAWAY_GAIN:
            cycle = _strongest_cycle(loop)
            if len(cycle) == len(loop):
                gain = f"has a gain of {np.prod(cycle.weight):.6g}"
            else:
                gain = f"and those that it touches have a gain (spectral radius) of {radius:.6g}"
            hint = "keep the gain between -1 and 1: weaken a link, or give one a delay (after 1)"
            if loop.delay.any():
                hint = "give one of its concepts a starting value, as in a stock: concept stock = 100 bias 0"
            message = f"the loop {_named(concepts, cycle)} {kind} {gain}, so it has no stable value"
            faults.append(error(message, cycle.place(len(cycle) - 1), hint))
    return faults


def overflow(concepts: Concepts, links: Links, burst: Flags, when: str, remembers: bool = False) -> CmError:
    """Blames the loop with the highest gain among those that feed the concepts that burst.

    `remembers` says that the rule adds each concept's own value, so that a weak loop grows too.
    """
    upstream = reachable(burst, links.target, links.source)
    cycles = [_strongest_cycle(loop) for loop in loops_of(len(concepts), links.take(upstream[links.target]))]
    concept = concepts[int(np.argmax(burst))]
    message = f"{spell(concept.name)} overflows {when}"
    if not cycles:
        return error(message, concept.place, "use larger units, so that values and weights are smaller")
    cycle = max(cycles, key=lambda cycle: np.log(np.abs(cycle.weight)).mean())
    gain = float(np.prod(cycle.weight))
    message += f", driven by the loop {_named(concepts, cycle)} with a gain of {gain:.6g}"
    if remembers:
        message += ", on top of the own value that the modified rule adds at each step"
        return error(message, cycle.place(0), "use a bounded squash, or give a concept in that loop a range")
    if abs(gain) <= 1:
        message += " together with other links"
    return error(message, cycle.place(0), "weaken a link of that loop, or give a concept in it a range")


def _strongest_cycle(loop: Links) -> Links:
    """Walks back along each concept's largest incoming link until it meets its own track."""
    by_size = np.argsort(np.abs(loop.weight), kind="stable")
    largest = dict(zip(loop.target[by_size].tolist(), by_size.tolist(), strict=True))
    concept = int(loop.target[by_size[-1]])
    track: dict[int, int] = {}
    while concept not in track:
        track[concept] = largest[concept]
        concept = int(loop.source[largest[concept]])
    cycle = list(track.values())[list(track).index(concept) :]
    return loop.take(np.array(cycle[::-1]))


def _named(concepts: Concepts, cycle: Links) -> str:
    names = [spell(concepts.names[concept]) for concept in [*cycle.source, cycle.source[0]]]
    return " -> ".join(names if len(names) <= 12 else [*names[:10], "...", names[-1]])
