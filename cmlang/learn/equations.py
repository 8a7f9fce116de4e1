"""Each concept's update as an equation over the rows of the data."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from cmlang.arrays import Flags, Floats, Ints
from cmlang.diagnostics import error
from cmlang.engine.form import MatrixForm
from cmlang.engine.squashes import SQUASHES
from cmlang.ir.learning import Fit
from cmlang.ir.settings import SQUASH_SHAPES, Squash
from cmlang.text import spell


class Curve(NamedTuple):
    """A squash, then a cut to `low`..`high`."""

    squash: Squash
    low: float
    high: float

    @property
    def smooth(self) -> bool:
        return bool(np.isfinite(SQUASH_SHAPES[self.squash.name].slope))

    @property
    def saturates(self) -> bool:
        return SQUASH_SHAPES[self.squash.name].takes_steepness

    def __call__(self, sums: Floats) -> Floats:
        values = sums.copy()
        with np.errstate(over="ignore"):
            SQUASHES[self.squash.name](values, self.squash.steepness)
        return values if self.saturates else values.clip(self.low, self.high, out=values)

    def slope(self, values: Floats) -> Floats:
        """At the sums that give these values."""
        if not self.saturates:
            return ((values > self.low) & (values < self.high)).astype(float)
        return self.squash.steepness * (values - self.low) * (self.high - values)

    def inverse(self, values: Floats) -> tuple[Floats, Floats]:
        """The sums that give these values, and the slopes there, which vanish at the ends."""
        if not self.saturates:
            return values, np.maximum(self.slope(values), 1e-9)
        values = values.clip(self.low + 1e-12, self.high - 1e-12)
        sums = np.log((values - self.low) / (self.high - values)) / (self.high - self.low)
        return sums / self.squash.steepness, self.slope(values)


class Problem(NamedTuple):
    """target = curve(known + weights @ columns), with each weight within its `low`..`high`.

    With an `intercept`, the last column is all ones.
    """

    columns: Floats
    known: Floats
    target: Floats
    curve: Curve
    low: Floats
    high: Floats
    intercept: bool

    def predicted(self, weights: Floats) -> Floats:
        return self.curve(self.known + weights @ self.columns)

    def only(self, kept: Ints) -> "Problem":
        return self._replace(columns=self.columns[kept], low=self.low[kept], high=self.high[kept])


class History:
    """The data as links read it, concepts x rows, with a last column of NaN for a row that is not there."""

    def __init__(self, fit: Fit, form: MatrixForm) -> None:
        self.fit, self.form = fit, form
        # Links read the user's units under the dendritic rule, and the squash's scale under the others.
        self.offset, self.scale = form.offset[:, None], form.scale[:, None]
        if form.settings.dendritic:
            self.offset, self.scale = 0 * self.offset, np.ones_like(self.scale)
        self.state = np.column_stack([(fit.values - self.offset) / self.scale, np.full(form.size, np.nan)])
        self.known = fit.has_column.copy()
        # The concepts that follow from known links, each after those that it reads.
        self.computed: dict[int, Equation] = {}
        self._earlier: dict[int, Ints] = {0: np.arange(len(fit.frame))}

    def earlier(self, lag: int) -> Ints:
        if lag not in self._earlier:
            self.fit.frame.require_sequences()
            self._earlier[lag] = self.fit.frame.clock.earlier(lag)
        return self._earlier[lag]

    def read(self, concepts: Ints, lags: Ints, rows: Ints, state: Floats | None = None) -> Floats:
        state, distinct = self.state if state is None else state, set(lags.tolist())
        if len(distinct) == 1 and 8 * len(rows) > state.shape[1]:
            return state[concepts].take(self.earlier(distinct.pop())[rows], axis=1)
        values = np.empty((len(concepts), len(rows)))
        for lag in distinct:
            values[lags == lag] = state[concepts[lags == lag, None], self.earlier(lag)[rows]]
        return values

    def supply(self, concept: int, needed_by: int, chain: tuple[int, ...] = ()) -> None:
        """A concept with no column keeps its value, or follows from known links."""
        form, concepts = self.form, self.form.concepts
        if self.known[concept]:
            return
        equation, name = Equation(self, concept), spell(concepts.names[concept])
        if form.fixed[concept] and not np.isnan(concepts.value[concept]):
            self.state[concept, :-1] = (concepts.value[concept] - self.offset[concept]) / self.scale[concept]
        elif concept in chain or not equation.stands_alone:
            needs = (
                "" if concept == needed_by else f", which the fit of {spell(concepts.names[needed_by])} needs"
            )
            message = f"the data {spell(self.fit.frame.name)} has no column for {name}{needs}"
            hint = f'name one in a data block, as in: column {name} = "Its header"'
            raise error(message, concepts[concept].place, hint)
        else:
            for source in equation.sources.tolist():
                self.supply(source, needed_by, (*chain, concept))
            self.state[concept, :-1] = equation.next_state(np.zeros(0), self.earlier(0), self.state)
            self.computed[concept] = equation
        self.known[concept] = True


class Equation:
    """`links` are the form's links into the concept, of which `open` are to be learned."""

    def __init__(self, history: History, concept: int) -> None:
        form = history.form
        self.history, self.form, self.concept = history, form, concept
        links = form.map.links
        ends = np.searchsorted(links.target, [concept, concept + 1])
        self.links: Ints = ends[0] + np.flatnonzero(links.present[ends[0] : ends[1]])
        self.open: Flags = links.to_learn[self.links]
        self.sources, self.lags = (
            links.source[self.links],
            links.delay[self.links] + (not form.settings.dendritic),
        )
        own = form.concepts[concept]
        self.remembers = bool(
            form.settings.rule in ("modified", "rescaled") and not form.map.selective[concept]
        )
        # The links into an observed concept give only changes, and those that a network replaces never run.
        replaced = form.settings.dendritic and own.by is not None and own.bias is None
        self.intercept = bool(own.learns_bias or ((form.observed[concept] or replaced) and self.open.any()))
        self.unknowns = int(self.open.sum()) + self.intercept
        squash = form.squashes[form.squash_of[concept]]
        self.curve = Curve(squash, *(SQUASH_SHAPES[squash.name].output or own.range or (-np.inf, np.inf)))

    @property
    def stands_alone(self) -> bool:
        """Whether its values follow from its sources' alone."""
        own_part = self.unknowns or self.remembers or self.form.observed[self.concept]
        return len(self.links) > 0 and not own_part

    @cached_property
    def reachable(self) -> Flags:
        """The rows whose earlier rows exist as far back as it reads, with or without gaps in them."""
        history = self.history
        reached = np.ones(len(history.fit.frame), dtype=bool)
        for lag in {*self.lags.tolist(), *[1] * self.remembers}:
            reached &= history.earlier(lag) >= 0
        for at in np.flatnonzero(~history.fit.has_column[self.sources]).tolist():
            if source := history.computed.get(int(self.sources[at])):
                reached &= source.reachable[history.earlier(int(self.lags[at]))]
        return reached

    def _terms(self, rows: Ints, state: Floats | None = None) -> tuple[Floats, Floats]:
        """The columns of the unknowns, and the known part of the sum."""
        form, concept, links = self.form, self.concept, self.form.map.links
        rule = form.settings.rule
        inputs = self.history.read(self.sources, self.lags, rows, state)
        if form.map.selective[concept]:
            inputs = np.where(np.isnan(inputs), np.nan, inputs > form.middle[self.sources, None])
        elif rule == "rescaled":
            inputs = 2 * inputs - 1
        known = form.bias[concept] + links.weight[self.links[~self.open]] @ inputs[~self.open]
        if self.remembers:
            own = self.history.read(np.array([concept]), np.array([1]), rows, state)[0]
            known += 2 * own - 1 if rule == "rescaled" else own
        columns = inputs if self.open.all() else inputs[self.open]
        return np.vstack([columns, np.ones(len(rows))]) if self.intercept else columns, known

    def problem(self, rows: Ints) -> tuple[Problem, Ints]:
        """On those of these rows that have all that it needs, which it also gives."""
        form, history, concept = self.form, self.history, self.concept
        columns, known = self._terms(rows)
        target = history.state[concept, rows]
        if form.settings.dendritic:
            target = (target - form.offset[concept]) / form.scale[concept]
        whole = np.isfinite(columns.sum(axis=0) + known + target)
        loose = np.inf if form.settings.dendritic else 1.0
        stated = form.map.links.stated[self.links[self.open]]
        bounds = [weight.parameters or (-loose, loose) for weight in stated]
        low, high = np.array(bounds + [(-np.inf, np.inf)] * self.intercept).T
        columns = columns if whole.all() else columns.compress(whole, axis=1)
        problem = Problem(columns, known[whole], target[whole], self.curve, low, high, self.intercept)
        return problem, rows[whole]

    def next_state(self, weights: Floats, rows: Ints, state: Floats) -> Floats:
        """The concept at these rows, as links read it. An input that has no weight need not be known."""
        columns, known = self._terms(rows, state)
        sums = known + weights[weights != 0] @ columns[weights != 0]
        values = np.where(np.isnan(sums), np.nan, self.curve(sums))
        dendritic = self.form.settings.dendritic
        return self.to_units(values) if dendritic else values

    def to_units(self, values: Floats) -> Floats:
        """From the curve's own scale."""
        units: Floats = self.form.offset[self.concept] + self.form.scale[self.concept] * values
        return units
