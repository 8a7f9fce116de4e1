"""A backend supplies the product of weights and states, and nothing else."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from cmlang import limits
from cmlang.arrays import Floats, Ints
from cmlang.diagnostics import error


class Wiring(NamedTuple):
    """Link k carries input `columns[k]` into sum `rows[k]`. The rows ascend."""

    rows: Ints
    columns: Ints
    shape: tuple[int, int]


# inputs x batch -> sums x batch, as a new array
Product: TypeAlias = Callable[[Floats], Floats]
# The weights are one for each link, or links x batch.
Backend: TypeAlias = Callable[[Wiring, Floats], Product]


def dense_matrices(wiring: Wiring, weights: Floats) -> Floats:
    """sums x inputs for shared weights, and otherwise batch x sums x inputs."""
    matrices = np.zeros((*weights.shape[1:], *wiring.shape))
    np.add.at(matrices.T, (wiring.columns, wiring.rows), weights)
    return matrices


def _dense(wiring: Wiring, weights: Floats) -> Product:
    if wiring.shape[0] * wiring.shape[1] * weights[:1].size > limits.DENSE_CELLS:
        message = f"this map needs more than the dense backend's limit of {limits.DENSE_CELLS:,} numbers"
        raise error(message, None, "use --backend sparse, or leave the choice to cm")
    matrices = dense_matrices(wiring, weights)
    if weights.ndim == 1:
        return matrices.__matmul__
    return lambda inputs: np.ascontiguousarray((matrices @ inputs.T[:, :, None])[:, :, 0].T)


def _sparse(wiring: Wiring, weights: Floats) -> Product:
    if weights.ndim > 1:
        return _by_slots(wiring, weights)
    from scipy.sparse import coo_array

    shared: Product = coo_array((weights, (wiring.rows, wiring.columns)), wiring.shape).tocsr().dot
    return shared


def _by_slots(wiring: Wiring, weights: Floats) -> Product:
    """Slot k holds the k-th link of every sum that has one.

    With the sums ordered by their number of links, each slot adds to a leading block of slot 0.
    """
    counts = np.bincount(wiring.rows, minlength=wiring.shape[0])
    rank = np.argsort(np.argsort(-counts, kind="stable"))
    slot = np.arange(len(wiring.rows)) - np.searchsorted(wiring.rows, wiring.rows)
    order = np.lexsort((rank[wiring.rows], slot))
    columns, weights = wiring.columns[order], weights[order]
    # The last row stays 0, for the sums that have no link.
    terms = np.zeros((len(order) + 1, weights.shape[1]))
    sum_rows = np.where(counts > 0, rank, len(order))
    slots = np.split(terms[:-1], np.cumsum(np.bincount(slot))[:-1])
    additions = [(terms[: len(each)], each) for each in slots[1:]]

    def product(inputs: Floats) -> Floats:
        products = inputs.take(columns, axis=0, out=terms[:-1], mode="clip")
        products *= weights
        for sums, more in additions:
            sums += more
        return terms.take(sum_rows, axis=0)

    return product


def _automatic(wiring: Wiring, weights: Floats) -> Product:
    """The choice ignores the batch's size, so a run's result does not depend on its company."""
    cells = wiring.shape[0] * wiring.shape[1]
    # Below about 500 x 500, importing scipy.sparse costs more than it saves.
    dense = weights.ndim == 1 and cells <= min(limits.DENSE_CELLS, max(250_000, 10 * len(wiring.rows)))
    return (_dense if dense else _sparse)(wiring, weights)


BACKENDS: dict[str, Backend] = {"auto": _automatic, "dense": _dense, "sparse": _sparse}
