"""The squashing functions. Each works in place."""

from collections.abc import Callable

import numpy as np

from cmlang.arrays import Floats

# A sum this close to 0 is 0, so that 0.1 + 0.2 - 0.3 does not fire.
_DEAD_ZONE = 1e-9


def _sigmoid(sums: Floats, steepness: float) -> None:
    sums *= -steepness
    np.exp(sums, out=sums)
    sums += 1.0
    np.divide(1.0, sums, out=sums)


def _tanh(sums: Floats, steepness: float) -> None:
    if steepness != 1:
        sums *= steepness
    np.tanh(sums, out=sums)


def _bivalent(sums: Floats, _: float) -> None:
    sums[...] = sums > _DEAD_ZONE


def _trivalent(sums: Floats, _: float) -> None:
    np.subtract(sums > _DEAD_ZONE, sums < -_DEAD_ZONE, out=sums, dtype=float)


def _clip(sums: Floats, _: float) -> None:
    np.clip(sums, -1.0, 1.0, out=sums)


def _linear(sums: Floats, _: float) -> None:
    pass


SQUASHES: dict[str, Callable[[Floats, float], None]] = {
    "sigmoid": _sigmoid,
    "tanh": _tanh,
    "bivalent": _bivalent,
    "trivalent": _trivalent,
    "clip": _clip,
    "linear": _linear,
}
