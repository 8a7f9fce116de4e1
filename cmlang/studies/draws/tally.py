"""Sums up draws chunk by chunk, in memory that does not grow with their number."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cmlang.arrays import Floats, Ints

_KEPT_CELLS = 4_000_000
LEAST_KEPT = 10_000


def stride_for(rows: int, draws: int) -> int:
    return -(-draws // max(LEAST_KEPT, _KEPT_CELLS // rows))


class Part(NamedTuple):
    """One chunk. `squares` are about its own mean, and `kept` is every stride-th value of each sorted row."""

    draws: int
    mean: Floats
    squares: Floats
    kept: Floats
    rises: Ints
    falls: Ints


def part_of(values: Floats, stride: int, number: int, least_change: float | None = None) -> Part | None:
    """`values` is rows x draws. The first kept rank turns with the chunk's `number`, so none is favoured."""
    if not values.shape[1]:
        return None
    values = np.sort(values, axis=1)
    # Measured from one of the values, so that equal values have exactly that mean.
    middle = values[:, values.shape[1] // 2]
    offsets = values - middle[:, None]
    mean = offsets.mean(axis=1)
    offsets -= mean[:, None]
    first = int((number * 0.6180339887498949 + 0.5) % 1 * stride)
    rises = falls = np.zeros(0, dtype=np.intp)
    if least_change is not None:
        rises, falls = (values >= least_change).sum(axis=1), (values <= -least_change).sum(axis=1)
    kept = values[:, first::stride].copy()
    return Part(values.shape[1], middle + mean, np.einsum("ij,ij->i", offsets, offsets), kept, rises, falls)


class Tally:
    def __init__(self) -> None:
        self.total: Part | None = None
        self._kept: list[Floats] = []

    def add(self, part: Part | None) -> None:
        if part is None:
            return
        self._kept.append(part.kept)
        if old := self.total:  # Chan's rule for joining two variances
            draws, gap = old.draws + part.draws, part.mean - old.mean
            part = Part(
                draws,
                old.mean + gap * (part.draws / draws),
                old.squares + part.squares + gap**2 * (old.draws * part.draws / draws),
                part.kept,
                old.rises + part.rises,
                old.falls + part.falls,
            )
        self.total = part

    def quantiles(self, shares: Sequence[float]) -> Floats:
        """rows x shares."""
        assert self.total
        kept = np.hstack(self._kept)
        if not kept.size:  # so few draws settled that thinning left none
            kept = self.total.mean[:, None].copy()
        kept.sort(axis=1)
        # np.quantile would take five times as long as this sort.
        fraction, whole = np.modf(np.array(shares) * (kept.shape[1] - 1))
        below, above = (kept[:, np.minimum(whole.astype(int) + up, kept.shape[1] - 1)] for up in (0, 1))
        quantiles: Floats = below + fraction * (above - below)
        return quantiles

    def figures(self) -> dict[str, Floats]:
        assert self.total
        draws, mean, squares, _, rises, falls = self.total
        p05, p50, p95 = self.quantiles([0.05, 0.5, 0.95]).T
        figures = {
            "mean": mean,
            "sd": np.sqrt(squares / max(1, draws - 1)),
            "p05": p05,
            "p50": p50,
            "p95": p95,
        }
        return figures | ({"rises": rises / draws, "falls": falls / draws} if len(rises) else {})
