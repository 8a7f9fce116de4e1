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
    from scipy.sparse import coo_array

    if weights.ndim == 1:
        shared: Product = coo_array((weights, (wiring.rows, wiring.columns)), wiring.shape).tocsr().dot
        return shared
    # One block-diagonal product serves the batch: entry (i, b) of a state is element i x batch + b.
    batch = weights.shape[1]
    rows, columns = (
        (ends[:, None] * batch + np.arange(batch)).ravel() for ends in (wiring.rows, wiring.columns)
    )
    shape = (wiring.shape[0] * batch, wiring.shape[1] * batch)
    blocks: Product = coo_array((weights.ravel(), (rows, columns)), shape).tocsr().dot
    return lambda inputs: blocks(inputs.ravel()).reshape(-1, batch)


def _automatic(wiring: Wiring, weights: Floats) -> Product:
    """The choice ignores the batch's size, so a run's result does not depend on its company."""
    cells = wiring.shape[0] * wiring.shape[1]
    # Below about 500 x 500, importing scipy.sparse costs more than it saves.
    dense = weights.ndim == 1 and cells <= min(limits.DENSE_CELLS, max(250_000, 10 * len(wiring.rows)))
    return (_dense if dense else _sparse)(wiring, weights)


BACKENDS: dict[str, Backend] = {"auto": _automatic, "dense": _dense, "sparse": _sparse}
