"""The sizes that count as 1 in a goal's program, so that the user's choice of units changes no plan."""

from typing import NamedTuple

import numpy as np

from cmlang.arrays import Floats
from cmlang.ir.blocks import Goal
from cmlang.studies.plans.levers import Levers
from cmlang.studies.plans.situation import Reach, Situation

# What a condition has to gain counts as this many units, so the solver's 1e-7 is far inside its slack.
UNITS = 1000.0


class Scales(NamedTuple):
    """`concept` is for the variables, and `target` for the rows of conditions and of the aim."""

    concept: Floats
    target: dict[int, float]


def scales(goal: Goal, situation: Situation, levers: Levers, reach: Reach) -> Scales:
    """A concept's unit is the move in it that moves some target by about one of that target's units."""
    farthest, links = np.maximum(reach.up, reach.down).max(axis=0), situation.links
    unit = np.full(situation.form.size, np.inf)
    target: dict[int, float] = {}
    for condition in goal.conditions:
        concept = condition.concept
        size = max(abs(condition.bound), min(1.0, farthest[concept]) or 1.0)
        gap = max(np.abs(situation.uncut[:, concept] - condition.bound).max(), 1e-3 * size)
        unit[concept] = min(unit[concept], gap / UNITS)
        # Millions spent down to 0 need a finer row, but not one whose tolerance is lost in rounding.
        target[concept] = min(np.clip(size, 1e-6 * gap, gap / UNITS), target.get(concept, np.inf))
    if (aim := goal.aim) and aim.concept not in target:
        idle = max(1.0, abs(situation.values[-1, aim.concept]))
        unit[aim.concept] = target[aim.concept] = (min(farthest[aim.concept], 1e3 * idle) or 1.0) / UNITS
    while True:
        known = np.isfinite(unit).sum()
        np.minimum.at(unit, links.source, np.clip(unit[links.target] / np.abs(links.weight), 1e-100, None))
        if np.isfinite(unit).sum() == known:
            break
    farthest[situation.lever_concepts] = np.maximum(farthest[situation.lever_concepts], levers.width)
    return Scales(np.minimum(unit, np.where(farthest > 0, farthest, 1.0)), target)
