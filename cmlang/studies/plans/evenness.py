"""Picks the most even of equally good plans: the least weighted sum of squared steps."""

import numpy as np
import piqp
from scipy import sparse

from cmlang.arrays import Flags, Floats, Ints
from cmlang.studies.plans.program import Program
from cmlang.studies.plans.solver import Deadline, Solver

# The search among whole numbers stops by these counts, so it gives the same plan on every machine.
_MOST_NODES = 1_000
_MOST_ROUNDS = 8
# With more integer variables than this, the search stays near a good plan and takes fewer nodes.
_MOST_INTEGERS = 100
_FEW_NODES = 30
# A square with less weight than this, beside the heaviest, is lost in the solvers' tolerances.
_FAINT = 1e-5
# PIQP takes a bound of 1e30 for none, and prints a warning for each row that has no other.
_ENDLESS = 1e29


def most_even(face: Program, weights: Floats, point: Floats, deadline: Deadline) -> Floats:
    """`point` is a solution of `face`. Faint squares get a turn of their own, with the others fixed."""
    while (free := (weights > 0) & (face.low < face.high)).any():
        if face.integer.any():
            point = _nearly_even(face, weights, point, deadline)
        else:
            point = _exactly_even(face, weights, point)
        heavy = weights >= _FAINT * weights[free].max()
        face, weights = face.with_fixed(heavy, point), np.where(heavy, 0.0, weights)
    return point


def _exactly_even(face: Program, weights: Floats, point: Floats) -> Floats:
    """For a program with no integers.

    PIQP's interior-point method does this, since the active-set method of HiGHS is 400 times slower on
    1,000 tied steps. It ends near bounds and not on them, so it runs again with the near ones fixed.
    """
    near = _least_squares(face, weights, point)
    if near is None:  # a face with no interior can look empty to an interior-point method
        margin = 1e-9 * np.abs(point).max(initial=1.0)
        wider = face._replace(row_low=face.row_low - margin, row_high=face.row_high + margin)
        near = _least_squares(wider, weights, point)
    if near is None:
        return point
    pinned, sums = face.copy(), face.matrix @ near
    size = np.abs(near).max(initial=1.0)
    for low, high, values in ((pinned.low, pinned.high, near), (pinned.row_low, pinned.row_high, sums)):
        bound = np.where(values - low < high - values, low, high)
        touching = np.abs(values - bound) <= 1e-5 * np.minimum(size, high - low)
        low[:], high[:] = np.where(touching, bound, -np.inf), np.where(touching, bound, np.inf)
    exact = _least_squares(pinned, weights, near)
    sound = exact is not None and _violation(face, exact) <= 1e-10 * size
    if exact is not None and sound and weights @ exact**2 <= (1 + 1e-7) * (weights @ near**2):
        return np.clip(exact, face.low, face.high)
    return near if _violation(face, near) <= 1e-8 * size else point


def _violation(program: Program, point: Floats) -> float:
    sums = program.matrix @ point
    beyond = (program.low - point, point - program.high, program.row_low - sums, sums - program.row_high)
    return float(np.concatenate(beyond).max())


def _least_squares(program: Program, weights: Floats, point: Floats) -> Floats | None:
    """Its precision goes by the size of `point`, so it runs again where the answer is far smaller."""

    def scale(near: Floats) -> float:
        return float(2.0 ** np.round(np.log2(max(1.0, np.abs(near[weights > 0]).max() / 1e3))))

    while (found := _run_piqp(program, weights, point, scale(point))) is not None:
        if scale(found) >= scale(point) / 16:
            break
        point = found
    return found


def _run_piqp(program: Program, weights: Floats, point: Floats, scale: float) -> Floats | None:
    free: Flags = program.low < program.high
    result = np.where(free, 0.0, program.low)
    if not weights[free].any():
        return np.where(free, point, result)
    matrix, fixed_sums = program.matrix[:, free], program.matrix @ result
    low, high = program.row_low - fixed_sums, program.row_high - fixed_sums
    largest = abs(matrix).max(axis=1).toarray().ravel()
    endless = _ENDLESS * scale * largest
    binding = (largest > 0) & ((low > -endless) | (high < endless))
    by_row = 1 / np.where(binding, largest, 1.0)
    matrix, low, high = sparse.diags_array(by_row) @ matrix, low * by_row, high * by_row
    equal, between = binding & (low == high), binding & (low != high)
    solver = piqp.SparseSolver()
    settings = solver.settings
    settings.eps_abs = settings.eps_duality_gap_abs = 1e-10
    settings.eps_rel = settings.eps_duality_gap_rel = 1e-13
    # A bound that no sum of squares would come near only spoils the conditioning.
    far = 1e6 * np.abs(point).max(initial=1.0)
    solver.setup(
        sparse.csc_matrix(sparse.diags_array(weights[free] / weights[free].max())),
        np.zeros(free.sum()),
        sparse.csc_matrix(matrix[equal]),
        low[equal] / scale,
        sparse.csc_matrix(matrix[between]),
        low[between] / scale,
        high[between] / scale,
        np.where(program.low[free] < -far, -np.inf, program.low[free]) / scale,
        np.where(program.high[free] > far, np.inf, program.high[free]) / scale,
    )
    if solver.solve() not in (piqp.PIQP_SOLVED, piqp.PIQP_MAX_ITER_REACHED):
        return None
    result[free] = scale * solver.result.x
    return np.clip(result, program.low, program.high) if np.isfinite(result).all() else None


def _nearly_even(face: Program, weights: Floats, point: Floats, deadline: Deadline) -> Floats:
    """For a program with integers, which HiGHS can only solve with a linear objective.

    Each square is bounded below by lines: tangents, or for a whole step the chords between neighbouring
    integers, which are exact at both. Lines are added where the last answer fell between them.
    """
    columns = np.flatnonzero((weights > 0) & (face.low < face.high))
    whole, low, high = face.integer[columns], face.low[columns], face.high[columns]
    large = face.integer.sum() > _MOST_INTEGERS
    nodes = _FEW_NODES if large else _MOST_NODES
    if (face.integer & (weights == 0) & (face.low < face.high)).sum() > _MOST_INTEGERS:
        face = face.with_fixed(face.integer & (weights == 0), np.round(point))
    if large and not whole.any():
        return point
    relaxed = _least_squares(face, weights, point)
    centre = (point if relaxed is None else relaxed)[columns]
    if whole.all() and (rounded := _rounded(face, weights, columns, centre, deadline, nodes)) is not None:
        point = min(point, rounded, key=lambda plan: float(weights @ plan**2))
        if relaxed is not None and (large or weights @ point**2 <= (1 + 1e-9) * (weights @ relaxed**2)):
            return point
    size = np.maximum(1.0, np.minimum(high, np.abs(point[columns]).max()))
    spacing = np.where(whole, 1.0, size / 16)
    knots = [*(centre + offset * spacing for offset in (-4, -2, -1, 0, 1, 2, 4)), point[columns], low]
    best = point
    for _ in range(_MOST_ROUNDS):
        lines = np.clip(knots, low, high)
        lines = np.where(whole, np.floor(lines), lines)
        program = _with_squares(face, columns, lines, size)
        objective = np.concatenate([np.zeros(len(point)), weights[columns] * size])
        start = np.concatenate([best, best[columns] ** 2 / size])
        solution = Solver(program, objective, deadline, nodes).solve(start)
        if solution.point is None:
            break
        found = solution.point[: len(point)]
        found = np.where(face.integer, np.round(found), found)
        best = min(best, found, key=lambda plan: float(weights @ plan**2))
        if not solution.proved or solution.value >= (1 - (1e-9 if whole.all() else 1e-4)) * (
            weights @ best**2
        ):
            break
        knots += [found[columns], (found[columns] + centre) / 2]
    return best


def _rounded(
    face: Program, weights: Floats, columns: Ints, centre: Floats, deadline: Deadline, nodes: int
) -> Floats | None:
    """The most even way to round each step up or down. From k to k + 1 a square grows by 2k + 1."""
    box, slopes = face.copy(), np.zeros(len(weights))
    below = np.clip(np.floor(centre + 1e-6), face.low[columns], face.high[columns] - 1)
    box.low[columns], box.high[columns] = below, below + 1
    slopes[columns] = weights[columns] * (2 * below + 1)
    found = Solver(box, slopes, deadline, nodes).solve().point
    return None if found is None else np.where(face.integer, np.round(found), found)


def _with_squares(face: Program, columns: Ints, knots: Floats, size: Floats) -> Program:
    """Adds a variable e for each column x, with size x e >= (a + b) x - a b for each line's ends a, b."""
    which, first = np.unique(np.stack([np.tile(np.arange(len(columns)), len(knots)), knots.ravel()]), axis=1)
    which = which.astype(np.intp)
    second = first + face.integer[columns[which]]
    rows, width = np.arange(len(which)), len(face.low)
    lines = sparse.csr_array(
        (
            np.concatenate([-(first + second) / size[which], np.ones(len(which))]),
            (np.tile(rows, 2), np.concatenate([columns[which], width + which])),
        ),
        shape=(len(which), width + len(columns)),
    )
    wider = sparse.hstack([face.matrix, sparse.csr_array((face.matrix.shape[0], len(columns)))])
    return Program(
        sparse.vstack([wider, lines], format="csr"),
        np.concatenate([face.row_low, -first * second / size[which]]),
        np.concatenate([face.row_high, np.full(len(which), np.inf)]),
        np.concatenate([face.low, np.zeros(len(columns))]),
        np.concatenate([face.high, np.full(len(columns), np.inf)]),
        np.concatenate([face.integer, np.zeros(len(columns), dtype=bool)]),
    )
