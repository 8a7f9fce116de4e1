"""Plans to start a search from, for goals that plans drawn at random would seldom meet."""

import numpy as np

from cmlang.arrays import Flags, Floats
from cmlang.studies.plans.trials import Trials

_MOST_CORNERS = 16
_MOST_EDGES = 96
_COMBINATIONS = 128
_PARTS = 4


def helpful_corners(trials: Trials) -> Floats:
    """Each lever at the end that its shortest paths favour: for the whole goal, and for each part of it."""
    choices, links, cells, size = trials.choices, trials.form.links, trials.cells, trials.form.size
    wishes = sorted({*zip(cells.concept.tolist(), cells.side.tolist(), strict=True)})
    wishes += [(aim.concept, aim.direction)] if (aim := trials.goal.aim) else []
    pulls = []
    for concept, side in wishes[-_MOST_CORNERS:]:
        pull = np.zeros(size)
        front = side * (np.arange(size) == concept).astype(float)
        while front.any():
            pull += front
            front = np.sign(np.bincount(links.source, links.weight * front[links.target], size)) * (pull == 0)
        pulls.append(pull[choices.levers.concept[choices.lever]])
    pull = np.column_stack([sum(pulls), *pulls])
    corners: Floats = np.select(
        [pull > 0, pull < 0], [choices.high[:, None], choices.low[:, None]], choices.idle[:, None]
    )
    return corners


def past_thresholds(trials: Trials) -> Floats:
    """Plans that move one lever just far enough to switch something, and mixes of those."""
    choices, count = trials.choices, len(trials.goal.levers)
    idle = choices.idle[:, None]
    lines = choices.to_ends(choices.idle)
    # Stretch k runs from the share `near[k]` of line `line[k]` to `near[k] + width`, and holds a switch.
    line = np.flatnonzero(lines.any(axis=0))
    near, width, stalls = np.zeros(len(line)), 1.0, trials.stalls
    while len(line) and width > max(1e-7 * near.min(), 1e-15) and trials.stalls == stalls:
        width /= _PARTS
        shares = near[:, None] + width * np.arange(_PARTS + 1)
        plans = idle + np.repeat(lines[:, line], _PARTS + 1, axis=1) * shares.ravel()
        states = _switches(trials, choices.rounded(plans)).reshape(-1, *shares.shape)
        stretch, part = np.nonzero((states[..., 1:] != states[..., :-1]).any(axis=0))
        nearest = np.argsort(shares[stretch, part], kind="stable")[:_MOST_EDGES]
        line, near = line[stretch[nearest]], shares[stretch, part][nearest]

    singles = lines[:, line] * (near + width)
    random = np.random.default_rng(trials.goal.circumstances.settings.seed)
    mixes, fullness = np.zeros((len(choices), _COMBINATIONS)), random.uniform(0.1, 1.3, _COMBINATIONS)
    for lever in np.unique(line % count):
        own = singles[:, line % count == lever]
        mixes += random.choice(own, _COMBINATIONS, axis=1) * (random.random(_COMBINATIONS) < fullness)
    return choices.rounded(idle + np.hstack([singles, mixes]))


def _switches(trials: Trials, plans: Floats) -> Flags:
    """Which side of its threshold each concept that has one ends on."""
    form, values = trials.form, trials.final_values(plans)
    read = values if form.settings.dendritic else (values - form.offset[:, None]) / form.scale[:, None]
    gates = np.unique(form.links.source[form.links.selective])
    above_rest = (values - form.offset[:, None])[trials.stepped]
    return np.vstack([read[gates] > form.middle[gates, None], above_rest > 0, above_rest < 0])
