"""What relaxing each binding limit of a plan would save or gain."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cmlang.arrays import Flags, Floats, Ints
from cmlang.diagnostics import Span
from cmlang.studies.plans.formulation import Formulation
from cmlang.studies.plans.program import Program
from cmlang.studies.plans.solver import Deadline, Solution, Solver
from cmlang.studies.results import Limit
from cmlang.text import exact

# A move of a bound, in the program's units, that is well above rounding and still at the margin.
_NUDGE = 1e-3


class Side(NamedTuple):
    """One side of a limit: the upper (1) or lower (-1) bounds of some rows or columns."""

    text: str
    place: Span
    on_rows: bool
    entries: Ints
    side: int
    relaxation: float


def binding_limits(formulation: Formulation, steps: Floats, deadline: Deadline) -> list[Limit]:
    """Duals give the worth where they are unique. Otherwise it comes from solving again."""
    program, row = formulation.program, formulation.objectives[0]
    mixed = bool(program.integer.any())
    solver = Solver(program, program.row(row), deadline)
    best = solver.solve()
    if best.point is None:
        return []
    unique_duals = not mixed and _nondegenerate(program, best.point)
    limits: dict[str, Limit] = {}
    for side in (*_restriction_sides(formulation), *step_sides(formulation, steps)):
        units = (formulation.row_unit if side.on_rows else formulation.unit)[side.entries]
        by = side.relaxation if mixed else _NUDGE * float(units.min())
        gain = None if mixed else by * _marginal_gain(best, side, units)
        if gain is None or (gain and not unique_duals):
            gain = _gain_by_solving(solver, program, best, side, by / units)
        worth = None if gain is None else gain * float(formulation.row_unit[row]) / by
        # Of the two sides of an equation, the one that is worth more stands.
        if worth != 0 and (side.text not in limits or (worth or 0) > (limits[side.text]["worth"] or 0)):
            line = side.place.locate().line
            limits[side.text] = Limit(
                text=side.text, line=line, worth=worth, relaxed_by=by if mixed else None
            )
    return sorted(limits.values(), key=lambda limit: -(limit["worth"] or 0))


def _restriction_sides(formulation: Formulation) -> Iterator[Side]:
    """With whole numbers a limit can matter although the plan stays short of it, so all are tried."""
    program = formulation.program
    for each in formulation.restrictions:
        for side, bounds in ((-1, program.row_low), (1, program.row_high)):
            if np.isfinite(bounds[each.rows]).any():
                yield Side(each.text, each.place, True, each.rows, side, each.relaxation)


def step_sides(formulation: Formulation, steps: Floats) -> Iterator[Side]:
    """The ends of `step` ranges that the plan touches. An end at 0 only says that a lever goes one way."""
    levers, names = formulation.levers, formulation.situation.form.concepts.names
    for side, ends in ((1, levers.high), (-1, levers.low)):
        touched = (ends != 0) & (np.abs(steps - ends) <= 1e-9 * np.abs(ends))
        for at in np.flatnonzero(touched.any(axis=0)).tolist():
            lever, moving = formulation.goal.levers[at], levers.may_move[:, at]
            end = lever.step.high if side > 0 else lever.step.low
            columns = (formulation.up if end > 0 else formulation.down)[moving, at]
            text = f"{names[lever.concept]} step {'<=' if side > 0 else '>='} {exact(end)}"
            yield Side(
                text, lever.place, False, columns, side if end > 0 else -side, levers.relaxation(at, end)
            )


def _nondegenerate(program: Program, point: Floats) -> bool:
    """A vertex has one basic entry for each row. If none of them is at a bound, its duals are unique."""

    def inside(low: Floats, values: Floats, high: Floats) -> Flags:
        return (values > low + 1e-6) & (values < high - 1e-6)

    sums = program.matrix @ point
    basic = (
        inside(program.low, point, program.high).sum() + inside(program.row_low, sums, program.row_high).sum()
    )
    return bool(basic == len(sums))


def _marginal_gain(best: Solution, side: Side, units: Floats) -> float:
    """A dual is the objective's slope in the bound that holds: below 0 at an upper one, above at a lower."""
    gains = -side.side * (best.row_duals if side.on_rows else best.duals)[side.entries]
    return float((np.where(gains > best.noise, gains, 0.0) / units).sum())


def _gain_by_solving(
    solver: Solver, program: Program, best: Solution, side: Side, by: Floats
) -> float | None:
    relaxed = program.copy()
    low, high = (relaxed.row_low, relaxed.row_high) if side.on_rows else (relaxed.low, relaxed.high)
    if side.side > 0:
        high[side.entries] += by
    else:
        low[side.entries] = np.maximum(low[side.entries] - by, -np.inf if side.on_rows else 0.0)
    solver.set_bounds(relaxed)
    again = solver.solve(best.point)
    if again.point is None or not (again.proved and best.proved):
        return None
    gain = best.value - again.value
    rounding = 1e-8 if program.integer.any() else 1e-13
    return gain if gain > rounding * float(np.abs(solver.objective) @ np.abs(again.point)) else 0.0
