"""A plan as the lines of a scenario."""

from dataclasses import replace
from typing import NamedTuple

from cmlang.arrays import Floats
from cmlang.ir.blocks import Goal, Hold, Raise, Scenario, When


class Moves(NamedTuple):
    goal: str
    holds: tuple[Hold, ...]
    raises: tuple[Raise, ...]

    def added_to(self, scenario: Scenario) -> Scenario:
        """The plan wins over the goal's own holds, but not over those of a block that takes the goal in."""
        holds = sorted((*scenario.holds, *self.holds), key=lambda hold: self.goal in hold.overrides)
        return replace(
            scenario,
            holds=tuple(holds) if self.holds else scenario.holds,
            raises=scenario.raises + self.raises,
        )


def moves_of(goal: Goal, steps: Floats) -> Moves:
    """`steps` is periods x levers. Under an iterated rule a lever is held even where it does not move."""
    settings, name = goal.circumstances.settings, goal.circumstances.name
    holds, raises = [], []
    for lever, column in zip(goal.levers, steps.T.tolist(), strict=True):
        if lever.holds:
            holds.append(Hold(lever.concept, column[0], None, name, lever.place))
            continue
        for period, step in enumerate(column):
            if step or not (period or settings.dendritic):
                when = When(settings.plan_times[period : period + 1], lever.place)
                raises.append(Raise(lever.concept, step, False, when, name, lever.place))
    return Moves(name, tuple(holds), tuple(raises))
