"""An index column: what each row is called, and where it stands in time."""

import datetime
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import numpy as np

from cmlang.arrays import Floats
from cmlang.diagnostics import error
from cmlang.tables.dates import read_dates, readings
from cmlang.tables.grid import Cell, text_of
from cmlang.tables.table import Table

Stamp = float | datetime.datetime | str
_SPREADSHEET_DAY_0 = datetime.datetime(1899, 12, 30)
_DAY = 86_400
_DATE_CODE = re.compile(r"((?:18|19|20|21)\d\d)(\d\d)(\d\d)?")
_readings_of_name = lru_cache(maxsize=1)(readings)  # it is compared with every row


def read_stamps(table: Table, column: int, date_order: str | None) -> list[Stamp]:
    """Numbers, or dates, or else texts."""
    cells = table.cells(column)
    distinct = dict.fromkeys(cells)
    if len(distinct) > 1 and all(map(_is_two_years, distinct)):
        return list(table.texts(column))
    if all(any(readings(cell)) for cell in distinct):
        dates = read_dates(cells, date_order, lambda row: table.place(row, column))
        return [date for date in dates if date]
    numbers = table.numbers(column)
    if table.keys[column] == "date" and len(numbers) and ((numbers > 10_000) & (numbers < 80_000)).all():
        return [_SPREADSHEET_DAY_0 + datetime.timedelta(seconds=round(_DAY * days)) for days in numbers]
    if not np.isnan(numbers).any():
        return list(numbers.tolist())
    texts, dated = table.texts(column), [any(readings(cell)) for cell in cells]
    for fits, kind in (
        ((~np.isnan(numbers)).tolist(), "a number"),
        (dated, "a date"),
        (list(map(bool, texts)), "a name"),
    ):
        if (
            2 * sum(fits) > len(fits)
            and not all(fits)
            and not all(re.match(r"\d{4}[-/–]\d\d", text) for text in texts)
        ):
            row = fits.index(False)
            message = (
                f'"{texts[row]}" is not {kind}, as the rest of the index is'
                if texts[row]
                else "this row has no index"
            )
            raise error(message, table.place(row, column), "mend the cell, or take the row out")
    return list(texts)


def _is_two_years(cell: Cell) -> bool:
    """As 2010/11 is, though alone it could be November."""
    found = re.fullmatch(r"(\d{4})[-/–](\d\d)", text_of(cell))
    return bool(found and (int(found[1]) + 1) % 100 == int(found[2]))


def time_order(stamps: Sequence[Stamp]) -> list[int]:
    """Texts keep the file's order, unless each starts with a year, as 2019/20 does."""
    rows = list(range(len(stamps)))
    if any(isinstance(stamp, str) and not re.match(r"\d{4}", stamp) for stamp in stamps):
        return rows
    return sorted(rows, key=stamps.__getitem__)


def positions(stamps: Sequence[Stamp]) -> list[int]:
    """For stamps in order, each one's step from the first, so that a missing year or month leaves a gap."""
    clock = _calendar(dates)[1] if (dates := _as_dates(stamps)) else np.array(list(map(_clock, stamps)))
    gaps = np.diff(clock)
    if len(gaps) and gaps.min() > 0 and clock[-1] - clock[0] < 2**53 * min(1.0, gaps.min()):
        step = np.gcd.reduce(gaps.astype(np.int64)) if (gaps % 1 == 0).all() else gaps.min()
        steps = (clock - clock[0]) / step
        if np.allclose(steps, np.round(steps), rtol=0, atol=1e-6):
            return [round(step) for step in steps.tolist()]
    return list(range(len(stamps)))


def _clock(stamp: Stamp) -> float:
    if isinstance(stamp, float):
        return stamp
    return float(year[0]) if (year := re.match(r"\d{4}", str(stamp))) else 0.0


def _as_dates(stamps: Sequence[Stamp]) -> list[datetime.datetime]:
    """Empty unless all are dates, or numbers such as 202001 or 20200131 that stand for dates."""
    dates = []
    for stamp in stamps:
        if isinstance(stamp, float) and (code := _DATE_CODE.fullmatch(text_of(stamp))):
            stamp = readings("-".join(code.groups("01")))[0] or stamp
        if not isinstance(stamp, datetime.datetime):
            return []
        dates.append(stamp)
    return dates


def _calendar(dates: list[datetime.datetime]) -> tuple[Literal["months", "working days", "seconds"], Floats]:
    """The unit in which these dates are spaced, and each date in that unit."""
    moments = np.array(dates, dtype="datetime64[s]")
    days, months = moments.astype("datetime64[D]"), moments.astype("datetime64[M]").astype(float)
    gaps, month_gaps = np.diff(moments).astype(float), np.diff(months)
    least = gaps.min(initial=np.inf)
    # As every six weeks: such dates fall unevenly among the months and the working days.
    fixed = least > _DAY and not (gaps % least).any()
    if month_gaps.all() and (not fixed or len(set(gaps / month_gaps)) < 2):
        return "months", months
    if not fixed and np.is_busday(days).all() and np.diff(days).astype(bool).all():
        return "working days", np.busday_count(days[0], days).astype(float)
    return "seconds", moments.astype(float)


def is_called(stamp: Stamp, name: float | str) -> bool:
    """A number also names any date in that year."""
    if isinstance(stamp, datetime.datetime):
        day_first, month_first = _readings_of_name(name)
        return stamp.year == name or (
            stamp in (day_first, month_first)
            and (not (day_first and month_first) or day_first == month_first)
        )
    return stamp == name or text_of(stamp).casefold() == text_of(name).casefold()


def shown(stamp: Stamp) -> str:
    return text_of(stamp).removesuffix("T00:00:00")


def following(stamps: Sequence[Stamp], last: Stamp, count: int) -> list[str]:
    """What the next rows after `last` would be called, or +1, +2 and so on where that is not plain."""
    distinct, ahead = sorted(set(stamps)), np.arange(1, count + 1)
    if len(distinct) < 2 or isinstance(last, str):
        return [f"+{each}" for each in ahead]
    steps, dates = positions(distinct)[-1], _as_dates(distinct)
    if not dates:
        step = (_clock(distinct[-1]) - _clock(distinct[0])) / steps
        return [shown(value) for value in (_clock(last) + step * ahead).tolist()]
    (unit, clock), start = _calendar(dates), dates[distinct.index(last)]
    ticks = round(float(np.ptp(clock)) / steps) * ahead
    if unit == "working days":
        moments = np.busday_offset([start.date()], ticks)
    else:
        moments = np.datetime64(start, "M" if unit == "months" else "s") + ticks
    names = [str(moment).removesuffix("T00:00:00") for moment in moments]
    return [name.replace("-", "") for name in names] if isinstance(last, float) else names
