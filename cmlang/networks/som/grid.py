"""The units of a Kohonen map as places on a plane. Neighbours are 1 apart on either kind of grid."""

from typing import NamedTuple

import numpy as np

from cmlang.arrays import Flags, Floats, Ints


class Grid(NamedTuple):
    """Unit number row x columns + column. On a hexagonal grid each odd row lies half a unit to the right."""

    rows: int
    columns: int
    hexagonal: bool

    @property
    def units(self) -> int:
        return self.rows * self.columns

    @property
    def places(self) -> Floats:
        """units x (across, down)."""
        row, column = np.divmod(np.arange(self.units), self.columns)
        if not self.hexagonal:
            return np.column_stack([column, row]).astype(float)
        return np.column_stack([column + row % 2 / 2, row * np.sqrt(0.75)])

    def touch(self, one: Ints, other: Ints, corners: bool = True) -> Flags:
        places = self.places
        return np.asarray(((places[one] - places[other]) ** 2).sum(axis=1) < (2.5 if corners else 1.5))

    def pairs(self, corners: bool) -> tuple[Ints, Ints]:
        """Each two units that touch, once."""
        steps = sorted({1, self.columns - 1, self.columns, self.columns + 1} - {0})
        one = np.repeat(np.arange(self.units), len(steps))
        other = one + np.tile(steps, self.units)
        one, other = one[other < self.units], other[other < self.units]
        touching = self.touch(one, other, corners)
        return one[touching], other[touching]

    def smoothed(self, values: Floats, width: float) -> Floats:
        """units x columns, each summed under a Gaussian. That splits into one across and one down."""
        across, down = self.places.reshape(self.rows, self.columns, 2).transpose(2, 0, 1)
        values, result = (
            values.reshape(self.rows, self.columns, -1),
            np.zeros((self.rows, values.size // self.rows)),
        )

        def gaussian(to: Floats, of: Floats) -> Floats:
            return np.exp(-np.minimum((to[:, None] - of) ** 2 / (2 * width**2), 300.0))

        kinds = min(self.rows, 1 + self.hexagonal)
        for to, of in np.ndindex(kinds, kinds):
            along = gaussian(across[to], across[of]) @ values[of::kinds]
            result[to::kinds] += gaussian(down[to::kinds, 0], down[of::kinds, 0]) @ along.reshape(
                len(along), -1
            )
        return result.reshape(self.units, -1)
