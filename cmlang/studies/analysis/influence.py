"""The total effect of a small held change, by running the linearised map with a column for each source."""

from collections import deque

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.engine.backends import BACKENDS
from cmlang.engine.form import MatrixForm
from cmlang.ir.settings import MOST_FREE_STEPS
from cmlang.studies.analysis.linearised import Arrows, solver


class _Response:
    """Source k is held one unit above its own path in column k."""

    def __init__(self, form: MatrixForm, arrows: Arrows, sources: Ints) -> None:
        self.size, self.sources = form.size, sources
        arrows = arrows.take(~arrows.selective)
        self.instant = arrows.take(arrows.lag == 0)
        self.delayed_inputs = arrows.take((arrows.lag > 0) & (arrows.read >= 0))
        longest, arrows = int(arrows.lag.max(initial=1)), arrows.take(arrows.read < 0)
        lagged = {lag: arrows.take(arrows.lag == lag) for lag in sorted(set(arrows.lag.tolist()) - {0})}
        self.products = {
            lag: BACKENDS["auto"](own.wiring(form.size), own.weight) for lag, own in lagged.items()
        }
        self.units = np.zeros((form.size, len(sources)))
        self.units[sources, np.arange(len(sources))] = 1.0
        self.past = deque([] if form.settings.dendritic else [self.units], longest)
        self._gains: Floats | None = None

    def step(self, slopes: Floats, network_slopes: Floats) -> Floats:
        moves, held = np.zeros_like(self.units), (self.sources, np.arange(len(self.sources)))
        for lag, product in self.products.items():
            if lag <= len(self.past):
                moves += product(self.past[-lag])
        inputs = self.delayed_inputs.at(network_slopes)
        for source, target, lag, slope in zip(*inputs[:4], strict=True):
            if lag <= len(self.past):
                moves[target] += slope * self.past[-lag][source]
        moves *= slopes[:, None]
        if len(self.instant.lag):
            gains = self.instant.at(network_slopes).weight * slopes[self.instant.target]
            if self._gains is None or (gains != self._gains).any():
                self._solve = solver(self.size, self.instant, gains)
                self._gains, self._echo = gains, self._solve(self.units)
            # A hold is whatever push on the source keeps it at 1.
            moves = self._solve(moves)
            moves += self._echo * (1 - moves[held]) / self._echo[held]
        moves[held] = 1.0
        self.past.append(moves)
        return moves

    def keep(self, columns: Ints) -> None:
        self.sources, self.units = self.sources[columns], self.units[:, columns]
        self.past = deque((moves[:, columns] for moves in self.past), self.past.maxlen)
        self._gains = None


def effects_after(
    form: MatrixForm, arrows: Arrows, slopes: Floats, network_slopes: Floats, sources: Ints
) -> Floats:
    """targets x sources, after a step for each row of `slopes`."""
    response = _Response(form, arrows, sources)
    for row in zip(slopes, network_slopes, strict=True):
        moves = response.step(*row)
    return moves


def effects_at_rest(
    form: MatrixForm, arrows: Arrows, slopes: Floats, network_slopes: Floats, sources: Ints
) -> Floats:
    """targets x sources. A column is NaN where the map does not settle once that source is held."""
    response = _Response(form, arrows, sources)
    effects, going = np.full((form.size, len(sources)), np.nan), np.arange(len(sources))
    before, quiet = response.units, np.zeros(len(sources), dtype=np.intp)
    # Each effect is judged by its own size, as units differ. The floor ends a wave that has faded to nothing.
    largest = np.maximum(before, 1e-12)
    for step in range(MOST_FREE_STEPS):
        moves = response.step(slopes, network_slopes)
        largest = np.maximum(largest, np.abs(moves))
        # A slow map gets the benefit of a run's usual tolerance in the end.
        closeness = 1e-13 if step < MOST_FREE_STEPS // 2 else 1e-9
        quiet = (quiet + 1) * (np.abs(moves - before) <= closeness * largest).all(axis=0)
        sound = np.isfinite(moves).all(axis=0)
        done = sound & (quiet > form.longest_delay)
        effects[:, going[done]], before = moves[:, done], moves
        if len(kept := np.flatnonzero(sound & ~done)) < len(going):
            going, quiet, before, largest = going[kept], quiet[kept], before[:, kept], largest[:, kept]
            response.keep(kept)
        if not len(going):
            break
    return effects
