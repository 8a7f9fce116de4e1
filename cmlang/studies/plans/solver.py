"""Solves programs with HiGHS."""

import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import highspy
import numpy as np

from cmlang.arrays import Floats
from cmlang.studies.plans.program import Program

_OPTIONS = {
    "output_flag": False,
    "mip_rel_gap": 1e-9,
    "mip_abs_gap": 1e-9,
    "mip_feasibility_tolerance": 1e-8,
    "small_matrix_value": 1e-12,
    "large_matrix_value": 1e20,
    # On plans this heuristic finds nothing, and takes longer than the solve.
    "mip_heuristic_run_feasibility_jump": False,
}
# A linear program with no more entries than this is solved before anyone could wish to stop it.
_QUICK_ENTRIES = 10_000
_NO_SOLUTION = (highspy.HighsModelStatus.kInfeasible, highspy.HighsModelStatus.kUnboundedOrInfeasible)


class Solution(NamedTuple):
    """`point` is None if none was found. `proved` says that it is the best, or that there is none.

    The duals are those of a linear program, in the objective's own scale. `noise` is the size
    below which a dual is rounding.
    """

    point: Floats | None
    proved: bool
    value: float = np.nan
    duals: Floats = np.empty(0)
    row_duals: Floats = np.empty(0)
    noise: float = 0.0


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds, self._end = seconds, time.monotonic() + seconds

    @property
    def left(self) -> float:
        return max(0.0, self._end - time.monotonic())

    def further(self) -> "Deadline":
        """For a search that finishes, refines or explains a plan, even if this time is up."""
        return Deadline(self._seconds / 4)


class Solver:
    """One program and one objective. After a change of bounds it goes on from its last basis."""

    def __init__(
        self, program: Program, objective: Floats, deadline: Deadline, most_nodes: int | None = None
    ) -> None:
        self.program, self.objective, self.deadline = program, objective, deadline
        sizes = np.abs(objective[objective != 0])
        self._scale = 2.0 ** np.round(np.log2(max(sizes.min(), sizes.max() / 1e6))) if len(sizes) else 1.0
        self._highs: Any = highspy.Highs()
        for option, value in (_OPTIONS | ({"mip_max_nodes": most_nodes} if most_nodes else {})).items():
            self._highs.setOptionValue(option, value)
        matrix = program.matrix
        self._highs.passModel(
            *(matrix.shape[1], matrix.shape[0], matrix.nnz),
            *(int(highspy.MatrixFormat.kRowwise), int(highspy.ObjSense.kMinimize), 0.0),
            *(objective / self._scale, program.low, program.high, program.row_low, program.row_high),
            *(matrix.indptr, matrix.indices, matrix.data, program.integer.astype(np.int32)),
        )

    def set_bounds(self, program: Program) -> None:
        old, self.program = self.program, program
        columns = np.flatnonzero((program.low != old.low) | (program.high != old.high))
        self._highs.changeColsBounds(len(columns), columns, program.low[columns], program.high[columns])
        for row in np.flatnonzero((program.row_low != old.row_low) | (program.row_high != old.row_high)):
            self._highs.changeRowBounds(row, program.row_low[row], program.row_high[row])

    def solve(self, start: Floats | None = None) -> Solution:
        """A binary variable of 1e-9 passes for 0, yet beside a huge coefficient it lets a real amount by.

        Where rounding breaks a row, that variable is fixed, kept below and kept above in turn.
        """
        whole, best = self.program, Solution(None, proved=True)
        pending, proved = [whole], True
        while pending:
            self.set_bounds(program := pending.pop())
            found = self._run(start)
            proved &= found.proved
            if found.point is None or found.value >= best.value:
                continue
            if (column := _leaking(program, found.point)) is None:
                best = found
            elif self.deadline.left:
                pending += _branches(program, column, round(found.point[column]))
            else:
                proved = False
        self.set_bounds(whole)
        return best._replace(proved=proved)

    def _run(self, start: Floats | None) -> Solution:
        highs, mixed = self._highs, self.program.integer.any()
        if mixed and start is not None:
            highs.setSolution(len(start), np.arange(len(start)), start)
            # These look for a good solution, and the start is one.
            for heuristic in ("rins", "rens", "root_reduced_cost"):
                highs.setOptionValue(f"mip_heuristic_run_{heuristic}", False)
        # A linear program finishes what a search has begun, so it gets time even when that has used all.
        # HiGHS counts its time over all the runs of a linear program.
        left = self.deadline.left
        highs.setOptionValue("time_limit", left if mixed else highs.getRunTime() + max(left, 5.0))
        _run_interruptibly(highs) if mixed or self.program.matrix.nnz > _QUICK_ENTRIES else highs.run()
        status = highs.getModelStatus()
        if status in _NO_SOLUTION:
            return Solution(None, proved=True)
        proved = status == highspy.HighsModelStatus.kOptimal
        if not proved and highs.getInfo().primal_solution_status != highspy.kSolutionStatusFeasible:
            return Solution(None, proved=False)
        found = highs.getSolution()
        point = np.clip(found.col_value, self.program.low, self.program.high)
        duals, row_duals = (self._scale * np.array(part) for part in (found.col_dual, found.row_dual))
        return Solution(point, proved, float(self.objective @ point), duals, row_duals, 1e-9 * self._scale)


def _run_interruptibly(highs: Any) -> None:
    """Python sees Ctrl-C only between its own steps, so the solve gets a thread and this one waits."""
    ended, faults = threading.Event(), []

    def solve() -> None:
        try:
            highs.run()
            highs.resetGlobalScheduler(False)  # as highspy does, against a deadlock on Windows
        except Exception as fault:
            faults.append(fault)
        finally:
            ended.set()

    try:
        threading.Thread(target=solve, daemon=True).start()
        while not ended.wait(0.1):
            pass
    except BaseException:
        highs.setOptionValue("time_limit", 0.0)  # it stops when it next looks at its clock
        ended.wait(0.2)
        raise
    if faults:
        raise faults[0]


def _leaking(program: Program, point: Floats) -> int | None:
    """The integer variable whose distance from a whole number does most to satisfy a row, if any does."""
    offsets = np.where(program.integer & (program.low < program.high), point - np.round(point), 0.0)
    if not offsets.any():
        return None
    sums, sizes = program.matrix @ (point - offsets), abs(program.matrix)
    broken = np.maximum(program.row_low - sums, sums - program.row_high) > 1e-6
    leaks = (sizes.T @ broken.astype(float)) * np.abs(offsets)
    return int(leaks.argmax()) if leaks.max() > 1e-6 else None


def _branches(program: Program, column: int, value: int) -> Iterator[Program]:
    for low, high in ((program.low[column], value - 1), (value + 1, program.high[column]), (value, value)):
        if low <= high:
            branch = program.copy()
            branch.low[column], branch.high[column] = low, high
            yield branch


class Optimum(NamedTuple):
    """`face` admits just the points that are as good as `point` by every objective."""

    point: Floats | None
    proved: bool
    face: Program
    values: tuple[float, ...] = ()


def optimize(
    program: Program, objectives: Sequence[int], deadline: Deadline, most_nodes: int | None = None
) -> Optimum:
    """Minimises these rows in turn, each without giving up anything of those before."""
    point, proved = None, True
    values: list[float] = []
    for row in objectives:
        objective = program.row(row)
        solution = Solver(program, objective, deadline, most_nodes).solve(point)
        if solution.point is None:
            return Optimum(point, solution.proved and point is None, program, tuple(values))
        point, proved = solution.point, proved and solution.proved
        values.append(solution.value)
        program = program.copy()
        if program.integer.any() or not solution.proved:
            program.row_high[row] = (
                solution.value + 1e-10 * (np.abs(objective) @ np.abs(point)) + solution.noise
            )
        else:
            _keep_optimal(program, objective, solution)
    return Optimum(point, proved, program, tuple(values))


def _keep_optimal(program: Program, objective: Floats, solution: Solution) -> None:
    """By complementary slackness, a point is optimal exactly if it stays at each bound that has a dual."""
    assert solution.point is not None
    terms = np.abs(objective) + abs(program.matrix).T @ np.abs(solution.row_duals)
    pinned = np.abs(solution.duals) > np.maximum(1e-9 * terms, 1e-3 * solution.noise)
    program.low[pinned] = program.high[pinned] = solution.point[pinned]
    tight = np.abs(solution.row_duals) * abs(program.matrix).max(axis=1).toarray().ravel() > solution.noise
    sums = program.matrix @ solution.point
    nearest = np.where(sums - program.row_low < program.row_high - sums, program.row_low, program.row_high)
    tight &= np.isfinite(nearest)
    program.row_low[tight] = program.row_high[tight] = nearest[tight]
