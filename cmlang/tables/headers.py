"""Headers in two rows, as rankings have them: an indicator above its own Score and Rank."""

from collections import Counter
from collections.abc import Collection, Sequence

from cmlang.tables.dates import readings
from cmlang.tables.grid import Grid, filled, text_of
from cmlang.tables.numbers import NumberReader, is_missing, is_number
from cmlang.tables.table import Table, find_header, key_of

# A heading over several columns stands for the one that is called this.
_MAIN = ("score", "value")


class _TwoLevels(Table):
    """A column answers to both its headings together, and to either one if that leaves no doubt."""

    def __init__(self, grid: Grid, lower_row: int, numbers: NumberReader) -> None:
        super().__init__(grid, lower_row, numbers)
        pairs = _pairs(grid, lower_row)
        uppers, lowers = (Counter(map(key_of, level)) for level in zip(*pairs, strict=True))
        self.header, self._others = [], dict[str, int]()
        for column, (upper, lower) in enumerate(pairs):
            alone = uppers[key_of(upper)] == 1
            names = [upper] * alone + [lower] * (lowers[key_of(lower)] == 1) + [f"{upper} {lower}".strip()]
            names = [name for name in (*names, upper * (key_of(lower) in _MAIN)) if name]
            self.header.append(names[0] if names else "")
            for name in names:
                self._others.setdefault(key_of(name), column)
        self.keys = list(map(key_of, self.header))

    def find(self, keys: Sequence[str]) -> int | None:
        if (column := super().find(keys)) is not None:
            return column
        return next((self._others[key] for key in keys if key in self._others), None)


def _pairs(grid: Grid, lower_row: int) -> list[tuple[str, str]]:
    """Each column's two headings. An upper one reaches to the right, as a merged cell does."""
    pairs, reaching = [], ""
    for column in range(max(map(len, grid.rows[lower_row - 1 : lower_row + 1]))):
        upper, lower = (text_of(grid.cell(row, column)) for row in (lower_row - 1, lower_row))
        upper = upper or reaching * bool(lower)
        pairs.append((upper, lower))
        reaching = upper * bool(lower)
    return pairs


def _is_lower_level(grid: Grid, row: int) -> bool:
    """It has words above numbers, and tells apart columns that share a heading."""
    if not 0 < row < len(grid.rows) or len(filled(grid.rows[row - 1])) < 2:
        return False
    if any(is_number(cell) or any(readings(cell)) for cell in grid.rows[row]):
        return False
    named = [column for column, cell in enumerate(grid.rows[row]) if not is_missing(cell)]
    shared = Counter(upper for upper, lower in set(_pairs(grid, row)) if upper and lower)
    above_numbers = any(is_number(grid.cell(row + down, column)) for column in named for down in (1, 2))
    return above_numbers and max(shared.values(), default=0) > 1


def data_table(grid: Grid, wanted: Collection[str], numbers: NumberReader) -> Table:
    """The table whose header has most of the wanted keys."""
    row = find_header(grid, wanted)
    keys = [key_of(text_of(cell)) for cell in grid.rows[row] if not is_missing(cell)]
    needs_more = len(set(keys)) < len(keys) or any(key in _MAIN for key in keys)
    if _is_lower_level(grid, row + 1):
        table: Table = _TwoLevels(grid, row + 1, numbers)
    elif needs_more and _is_lower_level(grid, row):
        table = _TwoLevels(grid, row, numbers)
    else:
        table = Table(grid, row, numbers)
    table.drop_units_row()
    table.refuse_overhang()
    return table
