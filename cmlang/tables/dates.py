"""Dates as people and spreadsheets write them."""

import datetime
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

from cmlang.diagnostics import Place, error
from cmlang.tables.grid import Cell, text_of

_MONTHS = "january february march april may june july august september october november december".split()
_MONTH_OF = {name[:end]: at for at, name in enumerate(_MONTHS, start=1) for end in range(3, len(name) + 1)}
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?)?")
_TIME = re.compile(r"[t ] ?(\d{1,2}):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?([ap]m)? ?(?:z|utc|[-+]\d\d:?\d\d)?$")
_YEAR_AND_PART = re.compile(r"(\d{4})[-/ ]?([qm])(\d\d?)|([qm])(\d\d?)[-/ ](\d{4})")
_Moment = datetime.datetime


def readings(cell: Cell) -> tuple[_Moment | None, _Moment | None]:
    """The cell's date if the day comes before the month, and if it comes after. None where it cannot be."""
    if isinstance(cell, datetime.date):
        moment = (
            cell.replace(tzinfo=None)
            if isinstance(cell, _Moment)
            else _Moment(cell.year, cell.month, cell.day)
        )
        return moment, moment
    if isinstance(cell, str) and _ISO.fullmatch(cell):
        with suppress(ValueError):
            return (_Moment.fromisoformat(cell),) * 2
    text, clock = text_of(cell).casefold()[:100], (0, 0, 0)
    if time := _TIME.search(text):
        hour = int(time[1]) % 12 + 12 * (time[4] == "pm") if time[4] else int(time[1])
        text, clock = text[: time.start()], (hour, int(time[2]), int(time[3] or 0))

    def date(year: str, month: str | int, day: str = "1") -> _Moment | None:
        # Two digits mean 1930 to 2029, as they do in Excel.
        full_year = int(year) + (0 if len(year) == 4 else 2000 if int(year) < 30 else 1900)
        try:
            return _Moment(full_year, int(month), int(day), *clock) if len(year) in (2, 4) else None
        except (ValueError, OverflowError):
            return None

    if found := _YEAR_AND_PART.fullmatch(text):
        kind, part = found[2] or found[4], int(found[3] or found[5])
        return (date(found[1] or found[6], 3 * part - 2 if kind == "q" else part),) * 2
    parts = re.split(r"[-/., ]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text).strip(". "))
    numbers = [part for part in parts if part.isdecimal()]
    named = [_MONTH_OF[part] for part in parts if part in _MONTH_OF]
    if len(numbers) + len(named) != len(parts) or len(parts) not in (2, 3) or len(named) > 1:
        return None, None
    year_first = len(numbers[0]) == 4
    year, *rest = numbers if year_first else [numbers[-1], *numbers[:-1]]
    if named:
        return (date(year, named[0], *rest),) * 2
    if len(rest) == 1:
        return (date(year, rest[0]) if len(year) == 4 and "." not in text else None,) * 2
    if year_first:
        return (date(year, *rest),) * 2
    # Nobody writes the month first with dots.
    return date(year, rest[1], rest[0]), None if "." in text else date(year, *rest)


def read_dates(
    cells: Sequence[Cell], order: str | None, place: Callable[[int], Place]
) -> list[_Moment | None]:
    """`order` is day_first or month_first. Without it, the column has to settle 01/02/2020."""
    both = list(map(cache(readings), cells))
    proofs = {
        int(day_first is None)
        for day_first, month_first in both
        if (day_first is None) != (month_first is None)
    }
    side = int(order == "month_first") if order else proofs.pop() if len(proofs) == 1 else None
    for at, (day_first, month_first) in enumerate(both):
        if side is None and day_first and month_first and day_first != month_first:
            meanings = f"{day_first.day} {day_first:%B} or {month_first.day} {month_first:%B}"
            message = f"{text_of(cells[at])} could mean {meanings}, and no other date settles it"
            raise error(
                message, place(at), "say which in the data block: dates = day_first or dates = month_first"
            )
    return [pair[side or 0] or pair[1 - (side or 0)] for pair in both]
