"""Times of day and running times, as people and spreadsheets write them."""

import datetime
import re
from collections.abc import Sequence

from cmlang.diagnostics import Place, error
from cmlang.tables.grid import Cell, text_of

DAY = 1440
_DATED = re.compile(r"(?:(\d{4}-\d\d-\d\d)[t ])?(.*)")
_CLOCK = re.compile(
    r"(\d{1,2}) ?(?:[:.,h]? ?(\d\d)(?::00(?:\.0+)?)?|h|(?= ?[ap])) ?(?:h|hrs|uhr|([ap])\.? ?(?:m\.?)?)?"
)
_DECIMAL = re.compile(r"(\d{1,2})[.,](\d+)")
# A workbook's 24:00 comes as a length of time, or as the first day of its calendar.
_DAY_ENDS = ("1 day, 0:00:00", "1900-01-01", "1900-01-01t00:00:00")
_ONE_DAY = "a timetable covers one day, from 00:00 to 24:00"
# Past this, 7:30 is more likely minutes and seconds than hours and minutes.
_LONGEST_CLOCKED_RUN = 120


def clock(minute: int) -> str:
    return f"{minute // 60:02}:{minute % 60:02}"


def _on_the_clock(text: str) -> int | None:
    if not (found := _CLOCK.fullmatch(text)):
        return None
    hours, minutes, half = int(found[1]), int(found[2] or 0), found[3]
    if minutes >= 60 or (half and not 1 <= hours <= 12):
        return None
    return 60 * (hours % 12 + 12 * (half == "p") if half else hours) + minutes


class Times:
    """The table's other times settle whether 0.25 is 00:25, or a quarter of a day as spreadsheets keep it."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        parts = [found.groups() for cell in cells if (found := _DECIMAL.fullmatch(text_of(cell)))]
        self._shares = any(whole == "0" and len(rest) > 2 for whole, rest in parts)
        self._dotted = any(whole != "0" and len(rest) == 2 for whole, rest in parts)
        # Decimal hours such as 8.25 and 8.5 are no sign that a workbook's 8.3 was typed as 8.30.
        self._lost_zeros = any(whole != "0" and len(rest) == 2 and int(rest) % 25 for whole, rest in parts)
        self._has_moments = any(isinstance(cell, datetime.datetime) for cell in cells)
        self._date: str | None = None

    def minute(self, cell: Cell, place: Place) -> int:
        if not (written := text_of(cell)):
            raise error("this time is missing", place, "write it like 06:30")
        if written.casefold() in _DAY_ENDS:
            return DAY
        if self._has_moments and type(cell) is datetime.date:  # a workbook's midnight
            written += " 00:00"
        date, text = _DATED.findall(written.casefold())[0]
        self._date = self._date or date
        if date and date != self._date:
            raise error(f"this time is on {date}, but an earlier one is on {self._date}", place, _ONE_DAY)
        minute = self._read(text, isinstance(cell, float))
        if minute is None and not re.match(r"\d+ days?,", text):
            message = f'"{written}" is not a time of day in whole minutes'
            raise error(message, place, "write it with a colon, like 06:30")
        if minute is None or minute > DAY:
            raise error(f'"{written}" is past midnight', place, _ONE_DAY)
        return minute

    def _read(self, text: str, is_number: bool) -> int | None:
        if self._shares and re.fullmatch(r"0([.,]\d+)?|1", text):
            minute = DAY * float(text.replace(",", "."))
            return round(minute) if abs(minute - round(minute)) < 0.1 else None
        if is_number and self._lost_zeros and re.fullmatch(r"\d\d?(\.\d)?", text):
            return _on_the_clock(f"{float(text):.2f}")
        return None if re.match(r"0[.,]", text) and not self._dotted else _on_the_clock(text)


def running_minutes(cell: Cell, place: Place) -> int:
    text = text_of(cell).casefold()
    found = re.fullmatch(r"\+?(\d{1,4})(?:[.,]00?)? ?(?:min\w*\.?|m|')?", text)
    minutes = int(found[1]) if found else 0
    if re.fullmatch(r"[\d:]+:\d\d", text) and (clocked := _on_the_clock(text) or 0) < _LONGEST_CLOCKED_RUN:
        minutes = clocked
    if not 0 < minutes < DAY:
        message = f'"{text_of(cell)}" is not a running time' if text else "this running time is missing"
        raise error(message, place, f"give whole minutes, from 1 to {DAY - 1}")
    return minutes
