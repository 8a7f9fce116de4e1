"""Which cell acts on which, and which way a cell must move to help a goal.

A cell is one concept in one period, and its number is period x concepts + concept.
"""

from typing import NamedTuple

import numpy as np

from cmlang.arrays import Flags, Floats, Ints
from cmlang.engine.graph import reachable
from cmlang.ir.blocks import Goal
from cmlang.studies.conditions import condition_bounds
from cmlang.studies.plans.situation import Situation


class CellLinks(NamedTuple):
    tails: Ints
    heads: Ints
    weight: Floats


def cell_links(situation: Situation) -> CellLinks:
    links, size = situation.links, situation.form.size
    period, link = np.nonzero(np.arange(len(situation.periods))[:, None] >= links.delay)
    acts = ~situation.held[period, links.target[link]]
    period, link = period[acts], link[acts]
    tails = (period - links.delay[link]) * size + links.source[link]
    return CellLinks(tails, period * size + links.target[link], links.weight[link])


def helpful_moves(goal: Goal, situation: Situation, links: CellLinks) -> tuple[Flags, Flags]:
    """Where a higher, and where a lower, value after the cut could help a condition or the aim."""
    wanted = np.zeros((2, *situation.uncut.shape), dtype=bool)
    for condition in goal.conditions:
        for side, bound in enumerate(condition_bounds(condition, situation.form.concepts)):
            wanted[side, situation.period_numbers(condition), condition.concept] |= np.isfinite(bound)
    passed_on = np.zeros_like(wanted)
    if goal.aim:
        cell = int(goal.aim.direction < 0), -1, goal.aim.concept
        wanted[cell] = passed_on[cell] = True
    cells, negative = situation.uncut.size, links.weight < 0
    heads = np.concatenate([links.heads, links.heads + cells])
    tails = np.concatenate([links.tails + cells * negative, links.tails + cells * ~negative])
    passed_on.ravel()[tails[reachable(wanted.ravel(), heads, tails)[heads]]] = True
    return passed_on[0], passed_on[1]
