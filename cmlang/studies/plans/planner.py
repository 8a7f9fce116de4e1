"""Chooses how a goal is planned."""

from cmlang.diagnostics import error
from cmlang.ir.blocks import Goal
from cmlang.studies.plans.exact import ExactPlanner
from cmlang.studies.plans.replay import Replay
from cmlang.studies.plans.situation import Situation
from cmlang.studies.results import Run
from cmlang.studies.simulator import Simulator
from cmlang.text import spell


def plan(goal: Goal, simulator: Simulator) -> tuple[Run, Replay]:
    situation = Situation(goal, simulator)
    for concept in situation.nonlinear():
        name = spell(simulator.map.concepts.names[concept])
        message = f"this version plans only through linear concepts, and {name} is squashed or selective"
        raise error(message, goal.circumstances.place, "try the levers in scenarios, with raise")
    return ExactPlanner(goal, situation, simulator).plan()
