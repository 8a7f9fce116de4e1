"""How a memory's units settle.

A unit takes the sign of its input and keeps its state on a tie. No weight joins two units that move together,
so the energy -s'Ws / 2 falls with every change, and recall ends. A unit that was not given starts as 0.
"""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from cmlang.arrays import Flags, Floats

_TIE = 1e-9


def steps(weights: Floats, cues: Floats, sides: Sequence[int]) -> Iterator[Floats]:
    """Yields rows x units after each update: of one unit, or of one side if there are two.

    Units that were not given settle first, so that the given ones are judged on a whole pattern.
    """
    first, signs = sides[0], cues.copy()
    groups = (
        [slice(first, None), slice(first)] if len(sides) > 1 else [slice(at, at + 1) for at in range(first)]
    )
    for free in (cues == 0, np.ones(cues.shape, dtype=bool)):
        moved = bool(free.any())
        while moved:
            moved = False
            for group in groups:
                inputs = signs @ weights[group].T
                new = np.where(free[:, group] & (np.abs(inputs) > _TIE), np.sign(inputs), signs[:, group])
                moved |= bool((new != signs[:, group]).any())
                signs[:, group] = new
                yield signs


def recalled(weights: Floats, cues: Floats, sides: Sequence[int]) -> Floats:
    return deque(steps(weights, cues, sides), maxlen=1).pop()


def unstable(weights: Floats, patterns: Floats) -> Flags:
    """The patterns in which some unit would change."""
    return np.asarray(((patterns @ weights) * patterns < -_TIE).any(axis=1))
