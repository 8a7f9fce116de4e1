"""A mixed-integer linear program, and the way that one is put together."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.linalg import splu

from cmlang.arrays import Flags, Floats, Ints

_MOST_DENSE_CELLS = 4_000_000


class Program(NamedTuple):
    """row_low <= matrix x <= row_high and low <= x <= high. An objective is a row, to be minimised."""

    matrix: Any
    row_low: Floats
    row_high: Floats
    low: Floats
    high: Floats
    integer: Flags

    def row(self, row: int) -> Floats:
        dense: Floats = self.matrix[[row]].toarray()[0]
        return dense

    def copy(self) -> Program:
        bounds = (part.copy() for part in (self.row_low, self.row_high, self.low, self.high))
        return Program._make([self.matrix, *bounds, self.integer.copy()])

    def with_fixed(self, columns: Flags, point: Floats) -> Program:
        return self._replace(low=np.where(columns, point, self.low), high=np.where(columns, point, self.high))

    def with_integers_at(self, point: Floats) -> Program:
        return self.with_fixed(self.integer, np.round(point))._replace(integer=np.zeros_like(self.integer))


class Built(NamedTuple):
    """A variable is `unit` x its column's value, and a row's sum is `row_unit` x its scaled sum.

    `column` and `row` map the builder's numbers to the program's.
    """

    program: Program
    unit: Floats
    row_unit: Floats
    column: Ints
    row: Ints


class Builder:
    """Takes variables and rows in the user's units, each with the size that should count as 1.

    The solver's tolerances are absolute, so it only ever sees the scaled numbers.
    """

    def __init__(self) -> None:
        self._columns: list[Floats] = []
        self._rows: list[Floats] = []
        self._entries: list[tuple[Ints, Ints, Floats]] = []
        self._defined: list[tuple[Ints, Ints]] = [(np.zeros(0, np.intp), np.zeros(0, np.intp))]
        self._column_count = self._row_count = 0

    def variables(self, low: ArrayLike, high: ArrayLike, unit: ArrayLike, integer: ArrayLike = False) -> Ints:
        block = np.array(np.broadcast_arrays(low, high, np.where(integer, 1.0, unit), integer), dtype=float)
        self._columns.append(block.reshape(4, -1))
        self._column_count += block[0].size
        return np.arange(self._column_count - block[0].size, self._column_count).reshape(block.shape[1:])

    def rows(self, low: ArrayLike, high: ArrayLike, unit: ArrayLike) -> Ints:
        block = np.array(np.broadcast_arrays(low, high, unit), dtype=float)
        self._rows.append(block.reshape(3, -1))
        self._row_count += block[0].size
        return np.arange(self._row_count - block[0].size, self._row_count).reshape(block.shape[1:])

    def add(self, rows: ArrayLike, columns: ArrayLike, coefficients: ArrayLike) -> None:
        """Row or column -1 stands for one that does not exist, and takes nothing."""
        row, column, value = np.broadcast_arrays(rows, columns, np.asarray(coefficients, dtype=float))
        real = (row >= 0) & (column >= 0) & (value != 0)
        self._entries.append((row[real], column[real], value[real]))

    def defines(self, rows: Ints, columns: Ints) -> None:
        """These unbounded variables follow from these equations, given in an order of evaluation."""
        self._defined.append((rows, columns))

    def build(self) -> Built:
        low, high, unit, integer = np.concatenate(self._columns, axis=1)
        row_low, row_high, row_unit = np.concatenate(self._rows, axis=1)
        # Powers of two scale without rounding.
        unit, row_unit = (2.0 ** np.round(np.log2(sizes)) for sizes in (unit, row_unit))
        rows, columns, values = (np.concatenate(part) for part in zip(*self._entries, strict=True))
        scaled = values * unit[columns] / row_unit[rows]
        matrix = sparse.csr_array((scaled, (rows, columns)), shape=(len(row_low), len(low)))
        program = Program(
            matrix, row_low / row_unit, row_high / row_unit, low / unit, high / unit, integer > 0
        )
        defining, defined = (np.concatenate(part) for part in zip(*self._defined, strict=True))
        program, kept_rows, kept = _condensed(program, defining, defined)
        return Built(program, unit[kept], row_unit[kept_rows], _renumbered(kept), _renumbered(kept_rows))


def _renumbered(kept: Flags) -> Ints:
    """Has an extra last entry, so that -1 stays -1."""
    return np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)


def _condensed(program: Program, defining: Ints, defined: Ints) -> tuple[Program, Flags, Flags]:
    """Substitutes the defined variables away, unless that would fill the matrix.

    A plan has a few conditions and many concepts, so what remains is a few rows over the levers' steps.
    With E x_defined + F x_kept = b, a row G x_defined + H x_kept becomes (H - G E^-1 F) x_kept + G E^-1 b.
    """
    all_rows, all_columns = (np.ones(size, dtype=bool) for size in program.matrix.shape)
    rows, columns = all_rows.copy(), all_columns.copy()
    rows[defining] = columns[defined] = False
    equations, others = program.matrix[defining], program.matrix[rows]
    reading = others[:, defined]
    touched = np.flatnonzero(np.diff(reading.indptr))
    if not len(defined) or len(touched) * len(defined) > _MOST_DENSE_CELLS:
        return program, all_rows, all_columns
    # In the order of evaluation E is triangular but for its loops, so it is not reordered.
    factors = splu(equations[:, defined].T.tocsc(), permc_spec="NATURAL", diag_pivot_thresh=1e-8)
    through = sparse.coo_array(factors.solve(reading[touched].toarray().T).T)
    through = sparse.csr_array((through.data, (touched[through.row], through.col)), shape=reading.shape)
    matrix = others[:, columns] - through @ equations[:, columns]
    if matrix.nnz > 3 * program.matrix.nnz:
        return program, all_rows, all_columns
    shift = through @ program.row_low[defining]
    low, high, integer = (part[columns] for part in program[3:])
    return (
        Program(matrix, program.row_low[rows] - shift, program.row_high[rows] - shift, low, high, integer),
        rows,
        columns,
    )
