"""A pandas DataFrame as a grid, so that it is read as a workbook's sheet would be."""

import datetime
from numbers import Real
from typing import Any

from cmlang.tables.grid import Cell, Grid

# A row of blanks would be skipped, and the answers would then slip against the user's rows.
_GAP = "NA"


def dataframe_grid(table: Any, time_header: str | None) -> Grid:
    """An index is a column if it has a name. One of dates that has none takes `time_header`."""
    import pandas

    index, headers = table.index, list(map(str, table.columns))
    names = list(index.names)
    if isinstance(index, pandas.DatetimeIndex | pandas.PeriodIndex) and index.name is None:
        names = [time_header]
    levels = [at for at, name in enumerate(names) if name is not None and str(name) not in headers]
    columns = [*map(index.get_level_values, levels), *(column for _, column in table.items())]
    cells = (
        [_GAP if gap else _cell(value) for value, gap in zip(each.tolist(), each.isna(), strict=True)]
        for each in columns
    )
    header = (*(str(names[at]) for at in levels), *headers)
    return Grid("the DataFrame", None, [header, *zip(*cells, strict=True)])


def _cell(value: object) -> Cell:
    if isinstance(value, Real) and not isinstance(value, bool):
        return float(value)
    if isinstance(value, datetime.datetime):
        return value.date() if value.time() == datetime.time() else value.isoformat(" ")
    return value if isinstance(value, datetime.date) else str(value)
