"""Which uncertain links matter most: each in turn at its 5% and 95% weight, with the others nominal."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from cmlang import limits
from cmlang.arrays import Floats, Ints
from cmlang.ir.blocks import Scenario
from cmlang.studies.draws.drawn_map import HIGH, LOW, NOMINAL, DrawnMap, Weights
from cmlang.studies.results import Sensitivity
from cmlang.workers import Workers

_TAIL = 0.05
_LISTED = 5


class Asked(NamedTuple):
    """About a scenario's changes, or a goal's or the baseline's values. `targets` are never left out."""

    scenario: Scenario | None
    as_change: bool
    targets: list[int]


def sensitivities(
    drawn: DrawnMap, asked: Sequence[Asked], workers: Workers
) -> list[dict[str, list[Sensitivity]]]:
    if not len(drawn.unknowns):
        return [{} for _ in asked]
    ends = drawn.ends(_TAIL)
    # The last row takes the links that are known.
    weights = np.zeros((len(drawn.unknowns) + 1, 3))
    weights[drawn.base.unknown], weights[drawn.own.unknown] = ends.base, ends.own
    widest_first = np.argsort(weights[:-1, LOW] - weights[:-1, HIGH], kind="stable")
    tried = np.sort(widest_first[: limits.SENSITIVITY_LINKS])
    size = drawn.chunk_size // 2
    tasks = [tried[first : first + size] for first in range(0, len(tried), size)]
    listing, found = drawn.form.concepts.listing, []
    for scenario, as_change, targets in asked:
        others = np.setdiff1d(listing, targets)[: max(0, limits.SENSITIVITY_CONCEPTS - len(targets))]
        concepts = listing[np.isin(listing, [*targets, *others])]
        work = partial(_at_both_ends, drawn, ends, scenario, as_change, concepts)
        results = np.hstack(list(workers.map(work, tasks, "Trying each uncertain link")))
        used, unsettled = weights[tried, LOW:], np.isnan(results[0])
        if unsettled.any():  # Such a link matters a great deal, so it is ranked by the half that settles.
            # The row past the last unknown stands for no link, so this run is the nominal one.
            nominal = work(np.array([len(drawn.unknowns)]))
            results = np.where(unsettled, nominal, results)
            used = np.where(unsettled, weights[tried, NOMINAL, None], used)
        found.append(_ranked(drawn, concepts, tried, used, results))
    return found


def _at_both_ends(
    drawn: DrawnMap, ends: Weights, scenario: Scenario | None, as_change: bool, concepts: Ints, tried: Ints
) -> Floats:
    """concepts x tried x 2, with NaN where a run does not settle."""
    picks = np.full((len(drawn.unknowns) + 1, len(tried), 2), NOMINAL)
    picks[tried, np.arange(len(tried))] = LOW, HIGH
    weights = drawn.picked(ends, picks.reshape(len(picks), -1)[:-1])
    baseline = drawn.baseline(weights)
    outcome = drawn.run(scenario, weights, baseline) if scenario else baseline.outcome
    values = np.where(outcome.at_rest, outcome.values[concepts], np.nan)
    if scenario and as_change:
        values -= np.where(baseline.outcome.at_rest, baseline.outcome.values[concepts], np.nan)
    return values.reshape(len(concepts), -1, 2)


def _ranked(
    drawn: DrawnMap, concepts: Ints, tried: Ints, weights: Floats, results: Floats
) -> dict[str, list[Sensitivity]]:
    """`weights` is tried x 2."""
    names, links = drawn.form.concepts.names, drawn.unknowns
    swings = np.nan_to_num(np.abs(results[:, :, 1] - results[:, :, 0]))
    rounding = 1e-12 * np.nan_to_num(np.abs(results)).max(axis=(1, 2))[:, None]
    swings *= swings > np.maximum(rounding, min(1e-6, 1000 * drawn.settings.tolerance))
    squares = (swings / np.maximum(swings.max(axis=1, keepdims=True), 1e-300)) ** 2
    ranked: dict[str, list[Sensitivity]] = {}
    for row in np.flatnonzero(swings.any(axis=1)).tolist():
        largest = np.argsort(-squares[row].round(9), kind="stable")[:_LISTED]
        ranked[names[concepts[row]]] = [
            {
                "from": names[links.source[tried[at]]],
                "to": names[links.target[tried[at]]],
                "after": int(links.delay[tried[at]]),
                "weights": (weights[at] + 0.0).tolist(),
                "results": (results[row, at] + 0.0).tolist(),
                "share": float(squares[row, at] / squares[row].sum()),
            }
            for at in largest[swings[row, largest] > 0].tolist()
        ]
    return ranked
