"""For a goal that cannot be met: how close a plan can come, and which lines conflict."""

from collections.abc import Iterator

import numpy as np

from cmlang.arrays import Floats
from cmlang.studies.plans.formulation import Formulation, Restriction
from cmlang.studies.plans.program import Program
from cmlang.studies.plans.solver import Deadline, Solver
from cmlang.studies.plans.worth import step_sides
from cmlang.studies.results import Line


def yielding_programs(formulation: Formulation) -> Iterator[Program]:
    """Programs in which ever more may be missed: `reach` lines, then `keep` lines too, then budgets."""
    program = formulation.program
    for kind in ("reach", "keep", "budget"):
        misses = [each.misses for each in formulation.restrictions if each.kind == kind]
        if misses:
            program = program.copy()
            program.high[np.concatenate(misses)] = np.inf
            yield program


def conflicting_lines(formulation: Formulation, closest: Floats, deadline: Deadline) -> list[Line]:
    """A smallest set of lines that cannot hold together, and the levers' limits that hold them back."""

    def impossible(program: Program) -> bool:
        solution = Solver(program, np.zeros(len(program.low)), deadline).solve()
        return solution.point is None and solution.proved

    program, needed = formulation.program, []
    for each in formulation.restrictions:
        if impossible(lighter := _without(program, each)):
            program = lighter
        else:
            needed.append(each)
    lines = [(each.text, each.place) for each in needed]
    fractional = program.copy()
    steps = np.concatenate([formulation.up, formulation.down]).ravel()
    fractional.integer[steps[steps >= 0]] = False
    if formulation.levers.whole.any() and not impossible(fractional):
        names = formulation.situation.form.concepts.names
        lines += [
            (f"{names[lever.concept]} whole", lever.place) for lever in formulation.goal.levers if lever.whole
        ]
    lines += [(side.text, side.place) for side in step_sides(formulation, closest)]
    return sorted(
        (Line(text=text, line=place.locate().line) for text, place in lines), key=lambda line: line["line"]
    )


def _without(program: Program, restriction: Restriction) -> Program:
    program = program.copy()
    program.row_low[restriction.rows], program.row_high[restriction.rows] = -np.inf, np.inf
    return program
