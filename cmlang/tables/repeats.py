"""Long columns in which a few texts come again and again."""

from collections.abc import Sequence

import numpy as np

from cmlang.arrays import Ints


def repeats(texts: Sequence[str]) -> tuple[list[int], Ints]:
    """Where each text first comes, in rising order; and for each one, which of those it is.

    Sorting hashes is several times quicker than a look-up for each text, which would miss the processor's
    cache. Two of 100,000 different texts share their 64 bits once in 4 billion tables.
    """
    hashes = np.fromiter(map(hash, texts), np.int64, len(texts))
    order = np.argsort(hashes)
    hashes = hashes[order]
    starts = np.flatnonzero(np.append(True, hashes[1:] != hashes[:-1])[: len(texts)])
    first = np.minimum.reduceat(order, starts)
    which = np.empty(len(texts), dtype=np.intp)
    which[order] = np.repeat(np.argsort(np.argsort(first)), np.diff(starts, append=len(texts)))
    return np.sort(first).tolist(), which
