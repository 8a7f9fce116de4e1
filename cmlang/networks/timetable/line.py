"""Reads a railway line and its trains from their two tables."""

import datetime
import re
from collections.abc import Sequence
from typing import NamedTuple

from cmlang import limits
from cmlang.diagnostics import Place, error
from cmlang.tables.frame import Frame
from cmlang.tables.grid import Cell, text_of
from cmlang.text import did_you_mean

DAY = 1440
HEADERS = {
    "from": ["from", "origin", "start"],
    "to": ["to", "destination", "end"],
    "run": ["run", "minutes", "runningtime", "runtime"],
    "tracks": ["tracks", "track"],
    "train": ["train", "name", "id", "trainno", "trainnumber"],
    "depart": ["depart", "departure", "departs", "dep"],
    "arrive": ["arrive", "arrival", "arrives", "arr"],
}
_CLOCK = re.compile(r"(\d{1,2}) ?(?:[:.,h]? ?(\d\d)(?::00)?|h|(?=[ap])) ?(?:h|([ap])\.? ?m\.?)?")
_TRACKS = {"1": 1, "single": 1, "one": 1, "2": 2, "double": 2, "two": 2}


class Train(NamedTuple):
    """Stations are their places on the line, and times are minutes of the day."""

    name: str
    origin: int
    end: int
    earliest: int
    wanted: int
    place: Place

    @property
    def stations(self) -> range:
        way = 1 if self.end > self.origin else -1
        return range(self.origin, self.end + way, way)

    @property
    def sections(self) -> range:
        return self.stations[:-1] if self.end > self.origin else self.stations[1:]


class Line(NamedTuple):
    """Section k joins the stations k and k + 1."""

    stations: list[str]
    runs: list[int]
    tracks: list[int]
    trains: list[Train]

    def soonest(self, train: Train) -> int:
        """Its arrival on an empty line."""
        return train.earliest + sum(self.runs[section] for section in train.sections)


def clock(minute: int) -> str:
    return f"{minute // 60:02}:{minute % 60:02}"


def _minute(cell: Cell, place: Place) -> int:
    text = f"{cell:%H:%M:%S}" if isinstance(cell, datetime.datetime) else text_of(cell)
    # A spreadsheet keeps a time as a share of a day.
    if re.fullmatch(r"0[.,]\d{4,}", text) or (isinstance(cell, float) and 0 <= cell < 1):
        minute = DAY * float(text.replace(",", "."))
        if abs(minute - round(minute)) < 0.1:
            return round(minute)
    elif found := _CLOCK.fullmatch(text.casefold()):
        hours, minutes = int(found[1]), int(found[2] or 0)
        if minutes < 60 and (1 <= hours <= 12 if found[3] else hours < 24):
            return 60 * (hours % 12 + 12 * (found[3] == "p") if found[3] else hours) + minutes
    message = f'"{text}" is not a time of day in whole minutes' if text else "this time is missing"
    raise error(message, place, "write it like 06:30, from 00:00 to 23:59")


def _rows(frame: Frame, names: Sequence[str]) -> list[list[tuple[Cell, Place]]]:
    """In the file's order."""
    table, columns = frame.table, []
    for name in names:
        found = table.find(HEADERS[name])
        columns.append(frame.column(name, table.header_place(0)) if found is None else found)
    cells = [table.cells(column) for column in columns]
    order = sorted(range(len(frame)), key=table.rows.__getitem__)
    return [
        [(own[row], table.place(row, column)) for own, column in zip(cells, columns, strict=True)]
        for row in order
    ]


def _name(cell: Cell, place: Place) -> str:
    if not (text := text_of(cell)):
        raise error("this name is missing", place, "fill it in")
    return text


def _run(cell: Cell, place: Place) -> int:
    text = text_of(cell).casefold()
    found = re.fullmatch(r"(\d{1,4})(?:[.,]0+)? ?(?:min\w*\.?|m|')?", text)
    minutes = _minute(cell, place) if ":" in text else int(found[1]) if found else 0
    if not 0 < minutes < DAY:
        raise error(f'"{text_of(cell)}" is not a running time', place, "give whole minutes, from 1")
    return minutes


def read_line(sections: Frame, trains: Frame) -> Line:
    for frame, most, what in ((sections, limits.SECTIONS, "sections"), (trains, limits.TRAINS, "trains")):
        if len(frame) > most:
            raise error(f"this is past the limit of {most:,} {what}", frame.place, "split the line")
    line, known = Line([], [], [], []), dict[str, int]()
    for start, end, run, tracks in _rows(sections, ["from", "to", "run", "tracks"]):
        if line.stations and _name(*start).casefold() != line.stations[-1].casefold():
            message = (
                f'this section starts at "{_name(*start)}", but the one above ends at "{line.stations[-1]}"'
            )
            raise error(message, start[1], "list the sections of one line, in order")
        for station in (start, end)[bool(line.stations) :]:
            if known.setdefault(_name(*station).casefold(), len(line.stations)) < len(line.stations):
                raise error(
                    f'the line comes to "{_name(*station)}" twice', station[1], "a line has no loop or branch"
                )
            line.stations.append(_name(*station))
        count = re.sub(r"([.,]0+|[ -]?tracks?)$", "", text_of(tracks[0]).casefold())
        if count not in _TRACKS:
            raise error(f'"{text_of(tracks[0])}" is not a number of tracks', tracks[1], "write 1 or 2")
        line.runs.append(_run(*run))
        line.tracks.append(_TRACKS[count])

    def station_of(cell: Cell, place: Place) -> int:
        if (name := _name(cell, place)).casefold() not in known:
            hint = did_you_mean(name, line.stations) or "name one from the table of sections"
            raise error(f'there is no station "{name}"', place, hint)
        return known[name.casefold()]

    names = set()
    for name, start, end, depart, arrive in _rows(trains, ["train", "from", "to", "depart", "arrive"]):
        train = Train(
            _name(*name), station_of(*start), station_of(*end), _minute(*depart), _minute(*arrive), name[1]
        )
        if train.name in names:
            raise error(f'two trains are called "{train.name}"', name[1], "give each a name of its own")
        if train.origin == train.end:
            raise error("this train ends where it starts", end[1], "give each direction a row of its own")
        names.add(train.name)
        line.trains.append(train)
    return line
