"""Bounds on a plan's results for all weights within their own bounds, by interval arithmetic.

It is a batch of two runs, the lowest and the highest, through the ordinary engine. Every step but the
product rises with its input, so only the backend needs to know. Where each weight always pushes a
target the same way, the bounds are exact.
"""

from dataclasses import replace

import numpy as np

from cmlang.arrays import Floats
from cmlang.engine.backends import Product, Wiring
from cmlang.engine.contraction import contracts
from cmlang.engine.form import MatrixForm
from cmlang.engine.simulate import simulate
from cmlang.studies.draws.drawn_map import LOW, Weights
from cmlang.studies.plans.trials import Trials
from cmlang.studies.simulator import run_baseline, scenario_batch


def interval_backend(wiring: Wiring, weights: Floats) -> Product:
    def product(inputs: Floats) -> Floats:
        corners = weights[:, :, None] * inputs[wiring.columns, None, :]
        ends = corners.min(axis=(1, 2)), corners.max(axis=(1, 2))
        return np.column_stack([np.bincount(wiring.rows, end, wiring.shape[0]) for end in ends]).astype(float)

    return product


def lowest_margins(trials: Trials, plan: Floats, ends: Weights) -> Floats | None:
    """For each cell, a margin that no weights can go below. None where that cannot be shown."""
    drawn, scenario, settings = trials.drawn, trials.idle, trials.idle.settings
    base_form, form = drawn.base.form, drawn.form
    base_ends, own_ends = ends.base[:, LOW:], ends.own[:, LOW:]
    must_settle = settings.dendritic or not settings.steps
    if must_settle and not contracts(form, np.abs(own_ends).max(axis=1)):
        return None
    baseline = run_baseline(base_form, interval_backend, base_ends, trace=False)
    base = baseline.start if settings.dendritic else baseline.outcome.values
    # A change is measured from the start, and a share is one of the base, so those must be known.
    read = [each.concept for each in scenario.raises if each.percent]
    read += form.links.source[form.observed[form.links.target]].tolist()
    vague = base[:, 0] != base[:, 1]
    if settings.dendritic and vague.any() and any(stage.loop for stage in base_form.start_stages):
        return None
    if vague[read].any() or not baseline.start_settled.all():
        return None
    if scenario.raises and not settings.dendritic and not settings.steps and vague.any():
        return None
    batch = scenario_batch([scenario], baseline.start, base, interval_backend)
    batch = trials.with_moves(batch._replace(weights=own_ends, trace=trials.cells.need_trace), plan[:, None])
    outcome = simulate(form, batch)
    if must_settle and not settings.dendritic and outcome.at_rest.all():
        # One end may pause while the other still moves, so both go on well past that.
        steps = 2 * int(outcome.steps.max()) + form.longest_delay + 50
        longer = MatrixForm(replace(form.map, settings=replace(settings, steps=steps)), drawn=True)
        outcome = simulate(longer, batch)
    margins: Floats = trials.cells.margins(outcome).min(axis=1)
    return margins
