"""Bounds on a plan's results for all weights within their own bounds, by interval arithmetic.

It is a batch of two runs, the lowest and the highest, through the ordinary engine. Every step but the
product rises with its input, so only the backend needs to know. Where each weight always pushes a
target the same way, the bounds are exact.
"""

from dataclasses import replace

import numpy as np

from cmlang.arrays import Flags, Floats
from cmlang.engine.backends import Product, Wiring
from cmlang.engine.batch import Batch, Outcome
from cmlang.engine.contraction import contracts
from cmlang.engine.form import MatrixForm, Stage
from cmlang.engine.simulate import simulate
from cmlang.studies.draws.drawn_map import LOW, Weights
from cmlang.studies.plans.trials import Trials
from cmlang.studies.simulator import run_baseline, scenario_batch, start_of

# A run that stops at a looser tolerance may end outside the bounds on its resting state.
_LOOSEST_TOLERANCE = 1e-8


def interval_backend(wiring: Wiring, weights: Floats) -> Product:
    def product(inputs: Floats) -> Floats:
        corners = weights[:, :, None] * inputs[wiring.columns, None, :]
        ends = corners.min(axis=(1, 2)), corners.max(axis=(1, 2))
        # One run is left if the other has ended, and what follows is then no bound.
        sums = [np.bincount(wiring.rows, end, wiring.shape[0]) for end in ends[: inputs.shape[1]]]
        return np.column_stack(sums).astype(float)

    return product


def lowest_margins(trials: Trials, plan: Floats, ends: Weights) -> Floats | None:
    """For each cell, a margin that no weights can go below. None where that cannot be shown."""
    if trials.form.map.predictions:
        return None
    bounds = Weights(ends.base[:, LOW:], ends.own[:, LOW:])
    outcome = (_by_periods if trials.idle.settings.dendritic else _iterated)(trials, plan, bounds)
    return None if outcome is None else trials.cells.margins(outcome).min(axis=1)


def _batch(trials: Trials, plan: Floats, bounds: Weights, start: Floats, base: Floats) -> Batch:
    batch = scenario_batch([trials.idle], start, base, interval_backend)
    return trials.with_moves(batch._replace(weights=bounds.own, trace=trials.cells.need_trace), plan[:, None])


def _iterated(trials: Trials, plan: Floats, bounds: Weights) -> Outcome | None:
    form, scenario, settings = trials.drawn.form, trials.idle, trials.idle.settings
    baseline = run_baseline(trials.drawn.base.form, interval_backend, bounds.base, trace=False)
    base = baseline.outcome.values
    batch = _batch(trials, plan, bounds, baseline.start, base)
    if scenario.raises and not (settings.steps and baseline.outcome.at_rest.all()):
        return None
    if any(each.percent and np.ptp(base[each.concept]) for each in scenario.raises):
        return None
    if settings.steps:
        return simulate(form, batch)
    if settings.tolerance > _LOOSEST_TOLERANCE or not contracts(form, np.abs(bounds.own).max(axis=1)):
        return None

    def after(steps: int) -> Outcome:
        return simulate(
            MatrixForm(replace(form.map, settings=replace(settings, steps=steps)), drawn=True), batch
        )

    # One end may pause while the other still moves, so both go on until twice the steps change nothing.
    if not (outcome := simulate(form, batch)).at_rest.all():
        return None
    steps = int(outcome.steps.max()) + form.longest_delay + 25
    outcome = after(steps)
    for _ in range(5):
        before, outcome = outcome, after(steps := 2 * steps + 1)
        if (np.abs(outcome.values - before.values) <= 1e-10 * form.scale[:, None]).all():
            return outcome
    return None


def _by_periods(trials: Trials, plan: Floats, bounds: Weights) -> Outcome | None:
    base_form, form = trials.drawn.base.form, trials.drawn.form
    if not (
        _settles(base_form, base_form.start_stages, bounds.base) and _settles(form, form.stages, bounds.own)
    ):
        return None
    start, settled = start_of(base_form, interval_backend, bounds.base)
    # A change is measured from the start, and a share is one of the start, so that must be known.
    vague = start[:, 0] != start[:, 1]
    if not settled.all() or any(each.percent and vague[each.concept] for each in trials.idle.raises):
        return None
    if not vague[form.links.source[form.observed[form.links.target]]].any():
        return simulate(form, _batch(trials, plan, bounds, start, start))
    if not _only_changes_matter(trials, vague):
        return None
    each = tuple(
        replace(concept, value=0.0, bias=None) if is_vague else concept
        for concept, is_vague in zip(form.concepts.each, vague, strict=True)
    )
    in_changes = MatrixForm(replace(form.map, concepts=replace(form.concepts, each=each)), drawn=True)
    known = np.where(vague[:, None], 0.0, start)
    outcome = simulate(in_changes, _batch(trials, plan, bounds, known, known))
    return outcome._replace(uncut=outcome.uncut + (start - known))


def _settles(form: MatrixForm, stages: list[Stage], bounds: Floats) -> bool:
    """The engine stops sweeping a loop once each run has paused, so neither end may depend on the other."""
    links = form.links
    for stage in (stage for stage in stages if stage.loop):
        inside = np.isin(links.source[stage.links], stage.concepts) & (links.delay[stage.links] == 0)
        if (bounds[stage.links[inside]] < 0).any():
            return False
    return contracts(form, np.abs(bounds).max(axis=1))


def _only_changes_matter(trials: Trials, vague: Flags) -> bool:
    """A plain sum changes by the sum of its inputs' changes, as an observed concept at 0 would."""
    form, links = trials.drawn.form, trials.drawn.form.links
    plain = form.linear & ~form.ranged & ~form.fixed
    plain[[each.concept for each in trials.idle.holds]] = False
    readers = links.target[vague[links.source]]
    as_at_start = trials.drawn.own is trials.drawn.base and not form.histories
    return as_at_start and bool(plain[vague].all() and (vague | form.observed)[readers].all())
