"""Which uncertain links matter most: each in turn at its 5% and 95% weight, with the others nominal."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.ir.blocks import Scenario
from cmlang.studies.draws.drawn_map import HIGH, LOW, NOMINAL, DrawnMap, Weights
from cmlang.studies.results import Sensitivity
from cmlang.workers import Workers

_TAIL = 0.05
# Of more uncertain links, those with the widest intervals are tried. Of more concepts, the first get a list.
MOST_LINKS = 2_000
MOST_CONCEPTS = 1_000
_LISTED = 5


class Asked(NamedTuple):
    """About a goal's `targets` and other values, a scenario's changes, or the baseline's values."""

    scenario: Scenario | None
    targets: Ints | None


def sensitivities(
    drawn: DrawnMap, asked: Sequence[Asked], workers: Workers
) -> list[dict[str, list[Sensitivity]]]:
    ends = drawn.ends(_TAIL)
    weights = np.zeros((len(drawn.unknowns) + 1, 2))
    weights[drawn.base.unknown], weights[drawn.own.unknown] = ends.base[:, LOW:], ends.own[:, LOW:]
    tried = np.sort(np.argsort(weights[:-1, 0] - weights[:-1, 1], kind="stable")[:MOST_LINKS])
    size = drawn.chunk_size // 2
    tasks = [tried[first : first + size] for first in range(0, len(tried), size)]
    listing, found = drawn.form.concepts.listing, []
    for scenario, targets in asked:
        wanted = np.isin(listing, [] if targets is None else targets)
        concepts = listing[wanted | (np.arange(len(listing)) < MOST_CONCEPTS)]
        work = partial(_at_both_ends, drawn, ends, scenario, targets is None, concepts)
        results = np.hstack(list(workers.map(work, tasks, "Trying each uncertain link")))
        found.append(_ranked(drawn, concepts, tried, weights, results))
    return found


def _at_both_ends(
    drawn: DrawnMap, ends: Weights, scenario: Scenario | None, as_change: bool, concepts: Ints, tried: Ints
) -> Floats:
    """concepts x tried x 2, with NaN where a run does not settle."""
    picks = np.full((len(drawn.unknowns), len(tried), 2), NOMINAL)
    picks[tried, np.arange(len(tried))] = LOW, HIGH
    weights = drawn.picked(ends, picks.reshape(len(picks), -1))
    baseline = drawn.baseline(weights)
    outcome = drawn.run(scenario, weights, baseline) if scenario else baseline.outcome
    values = np.where(outcome.at_rest, outcome.values[concepts], np.nan)
    if scenario and as_change:
        values -= np.where(baseline.outcome.at_rest, baseline.outcome.values[concepts], np.nan)
    return values.reshape(len(concepts), -1, 2)


def _ranked(
    drawn: DrawnMap, concepts: Ints, tried: Ints, weights: Floats, results: Floats
) -> dict[str, list[Sensitivity]]:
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
                "weights": weights[tried[at]].tolist(),
                "results": (results[row, at] + 0.0).tolist(),
                "share": float(squares[row, at] / squares[row].sum()),
            }
            for at in largest[swings[row, largest] > 0].tolist()
        ]
    return ranked
