"""Makes a scenario or goal, or a grid of them where the block has vary lines."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import Any

from cmlang import limits
from cmlang.diagnostics import Report
from cmlang.ir.blocks import Block, Case, Sweep
from cmlang.resolve.goals import read_goal
from cmlang.resolve.precedence import Claim, given_twice
from cmlang.resolve.scenarios import Scenarios
from cmlang.resolve.variations import Axis
from cmlang.text import spell


def read_block(name: str, scenarios: Scenarios, goal_overrides: Mapping[str, Claim[Any]]) -> Block:
    draft, report = scenarios.drafts[name], scenarios.report

    def case(chosen: Sequence[tuple[Axis, int]]) -> Case:
        scenario = scenarios.scenario(name, chosen)
        if not draft.is_goal:
            return scenario
        map = replace(scenarios.map, settings=scenario.settings)
        return read_goal(
            draft.choosing(chosen), scenario, map, scenarios.reader.names, goal_overrides, report
        )

    axes = [axis for axis in scenarios.axes(name) if axis.subject not in goal_overrides]
    if not axes or not _is_grid(axes, report):
        return case(())
    # A concept may have the name of a setting.
    settings = {axis.subject for axis in axes}
    axes = [
        axis._replace(name=f"hold {axis.name}") if axis.name in settings - {axis.subject} else axis
        for axis in axes
    ]
    axes.sort(key=lambda axis: axis.name)
    grid = list(product(*([(axis, at) for at in range(len(axis.values))] for axis in axes)))
    choices = ({axis.name: axis.values[at].label for axis, at in chosen} for chosen in grid)
    return Sweep(tuple(choices), tuple(map(case, grid)))


def _is_grid(axes: list[Axis], report: Report) -> bool:
    if (count := math.prod(len(axis.values) for axis in axes)) > limits.CASES:
        made = f"{count:,}" if count <= 10**12 else "over a trillion"
        message = f"these vary lines make {made} cases, past the limit of {limits.CASES:,}"
        report.error(message, axes[-1].place, "use fewer values, or split the block")
        return False
    errors = report.error_count
    for one, other in combinations(axes, 2):
        if one.covers(other.subject, other.when):
            given_twice(f"vary {spell(one.name)}", one.place, other.place, report)
    return report.error_count == errors
