"""Chooses the rows that are held back from training."""

import numpy as np

from cmlang.arrays import Flags, Ints
from cmlang.ir.learning import Network


def in_time_order(network: Network) -> bool:
    return network.frame.is_timed or any(each[1] for each in (*network.inputs, *network.strongest))


def held_out(network: Network, rows: Ints, count: int, classes: Ints | None, stream: int) -> Flags:
    """The last `count` of these rows in time, or else a random choice with each class in its proportion."""
    if not count:
        return np.zeros(len(rows), dtype=bool)
    if in_time_order(network):
        return network.frame.clock.last_rows(rows, count)
    # numpy pads a seed with zeros: without the 1, data drawn from the same seed would decide its own split.
    luck = np.random.default_rng([network.seed, stream, 1]).random(len(rows))
    if classes is not None:
        order = np.lexsort((luck, classes))
        ranked = classes[order]
        first, end = np.searchsorted(ranked, ranked), np.searchsorted(ranked, ranked, "right")
        luck[order] = (np.arange(len(rows)) - first + 0.5) / (end - first) + (end - first == 1)
    marked = np.zeros(len(rows), dtype=bool)
    marked[np.argsort(luck, kind="stable")[:count]] = True
    return marked
