"""An index column: what each row is called, and where it stands in time."""

import datetime
import re
from collections.abc import Sequence

import numpy as np

from cmlang.arrays import Floats
from cmlang.diagnostics import error
from cmlang.tables.dates import read_dates, readings
from cmlang.tables.grid import text_of
from cmlang.tables.table import Table

Stamp = float | datetime.datetime | str
_SPREADSHEET_DAY_0 = datetime.datetime(1899, 12, 30)


def read_stamps(table: Table, column: int, date_order: str | None) -> list[Stamp]:
    """Numbers, or dates, or else texts."""
    cells = table.cells(column)
    if all(any(readings(cell)) for cell in dict.fromkeys(cells)):
        dates = read_dates(cells, date_order, lambda row: table.place(row, column))
        return [date for date in dates if date]
    numbers = table.numbers(column)
    if table.keys[column] == "date" and len(numbers) and ((numbers > 10_000) & (numbers < 80_000)).all():
        return [_SPREADSHEET_DAY_0 + datetime.timedelta(seconds=round(86_400 * days)) for days in numbers]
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


def time_order(stamps: Sequence[Stamp]) -> list[int]:
    """Texts keep the file's order, unless each starts with a year, as 2019/20 does."""
    rows = list(range(len(stamps)))
    if any(isinstance(stamp, str) and not re.match(r"\d{4}", stamp) for stamp in stamps):
        return rows
    return sorted(rows, key=stamps.__getitem__)


def positions(stamps: Sequence[Stamp]) -> list[int]:
    """For stamps in order, each one's step from the first, so that a missing year or month leaves a gap."""
    clock = np.array([_clock(stamp) for stamp in stamps], dtype=float)
    gaps = np.diff(clock)
    dates = [stamp for stamp in stamps if isinstance(stamp, datetime.datetime)]
    if dates and not gaps.all():
        clock = _day_clock(dates)
        gaps = np.diff(clock)
    if len(gaps) and gaps.min() > 0 and clock[-1] - clock[0] < 2**53 * min(1.0, gaps.min()):
        step = np.gcd.reduce(gaps.astype(np.int64)) if (gaps % 1 == 0).all() else gaps.min()
        steps = (clock - clock[0]) / step
        if np.allclose(steps, np.round(steps), rtol=0, atol=1e-6):
            return [round(step) for step in steps.tolist()]
    return list(range(len(stamps)))


def _clock(stamp: Stamp) -> float:
    if isinstance(stamp, datetime.datetime):
        return 12 * stamp.year + stamp.month
    return stamp if isinstance(stamp, float) else int(stamp[:4]) if re.match(r"\d{4}", stamp) else 0


def _are_working_days(dates: list[datetime.datetime]) -> bool:
    return all(date.weekday() < 5 for date in dates) and len({date.date() for date in dates}) == len(dates)


def _day_clock(dates: list[datetime.datetime]) -> Floats:
    """In seconds, or in working days where there are only those, so that a weekend is no gap."""
    moments = np.array([date.replace(tzinfo=None) for date in dates], dtype="datetime64[s]")
    if _are_working_days(dates):
        days = moments.astype("datetime64[D]")
        return np.asarray(np.busday_count(days[0], days), dtype=float)
    return moments.astype(float)


def is_called(stamp: Stamp, name: float | str) -> bool:
    """A number also names any date in that year."""
    if isinstance(stamp, datetime.datetime):
        day_first, month_first = readings(name)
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
    steps, clock = positions(distinct)[-1], list(map(_clock, distinct))
    if isinstance(last, float):
        return [shown(value) for value in (last + (clock[-1] - clock[0]) / steps * ahead).tolist()]
    if len(set(clock)) == len(clock):
        return list(map(str, np.datetime64(last.date(), "M") + round((clock[-1] - clock[0]) / steps) * ahead))
    dates = [stamp for stamp in distinct if isinstance(stamp, datetime.datetime)]
    ticks = round(float(np.ptp(_day_clock(dates))) / steps) * ahead
    if _are_working_days(dates):
        return list(map(str, np.busday_offset([last.date()], ticks)))
    return [str(moment).removesuffix("T00:00:00") for moment in np.datetime64(last, "s") + ticks]
