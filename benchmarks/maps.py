"""Random maps for the benchmarks."""

import numpy as np

from cmlang.arrays import Floats


def random_weights(concepts: int, links: int, seed: int) -> Floats:
    """causes x effects, with a ring through all concepts so that none is a driver."""
    random = np.random.default_rng(seed)
    linked = np.roll(np.eye(concepts, dtype=bool), 1, axis=1)
    others = np.flatnonzero(~linked & ~np.eye(concepts, dtype=bool))
    linked.ravel()[random.choice(others, links - concepts, replace=False)] = True
    sizes = random.integers(5, 100, linked.shape) / 100
    return linked * sizes * random.choice([-1, 1], linked.shape)


def map_lines(weights: Floats) -> list[str]:
    lines = [f"concept c{concept}" for concept in range(len(weights))]
    return lines + [
        f"c{cause} -> c{effect} : {weights[cause, effect]}" for cause, effect in np.argwhere(weights)
    ]
