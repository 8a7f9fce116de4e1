"""Reads a railway line and its trains from their two tables."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from cmlang import limits
from cmlang.diagnostics import Place, error
from cmlang.networks.timetable.times import DAY as DAY
from cmlang.networks.timetable.times import Times, running_minutes
from cmlang.tables.frame import Frame, folded
from cmlang.tables.grid import Cell, text_of, unguarded
from cmlang.text import did_you_mean

LONGEST_WAIT = 89
_SPELLINGS = {
    "from": "from fromstation origin start startstation",
    "to": "to tostation destination end endstation",
    "run": "run runtime runningtime traveltime minutes min duration time",
    "tracks": "tracks track numberoftracks nooftracks",
    "train": "train trainno trainnumber trainid trainname name id number no service",
    "depart": "depart departure departs dep departuretime deptime earliestdeparture earliest",
    "arrive": "arrive arrival arrives arr arrivaltime arrtime wantedarrival wanted",
}
HEADERS = {name: spellings.split() for name, spellings in _SPELLINGS.items()}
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


def _column(frame: Frame, name: str) -> int:
    """A header may have a unit in brackets, dots and hyphens: Run (min), Train no."""
    table = frame.table
    bare = [re.sub(r"[(\[].*|\W", "", key) for key in table.keys]
    for spelling in HEADERS[name]:
        found = [column for column, key in enumerate(bare) if key == spelling]
        if len(found) > 1:
            message = f"two columns could be {name}"
            raise error(message, table.header_place(found[1]), "rename the one that is not meant")
        if found:
            return found[0]
    return frame.column(name, table.header_place(0))


def _rows(frame: Frame, names: Sequence[str]) -> list[list[tuple[Cell, Place]]]:
    """In the file's order."""
    table, columns = frame.table, [_column(frame, name) for name in names]
    cells = [table.cells(column) for column in columns]
    order = sorted(range(len(frame)), key=table.rows.__getitem__)
    return [
        [(own[row], table.place(row, column)) for own, column in zip(cells, columns, strict=True)]
        for row in order
    ]


def _name(cell: Cell, place: Place) -> str:
    if not (text := text_of(cell)):
        raise error("this name is missing", place, "fill it in")
    return unguarded(text)


def _tracks(cell: Cell, place: Place) -> int:
    count = re.sub(r"([.,]0+|[ -]?tracks?)$", "", text_of(cell).casefold())
    if count not in _TRACKS:
        message = f'"{text_of(cell)}" is not a number of tracks' if count else "the tracks are missing here"
        raise error(message, place, "write 1 or 2")
    return _TRACKS[count]


def _chained(sections: Frame) -> Line:
    """Sections may come in any order and either way round. The first one gives the line its direction."""
    rows, hint = _rows(sections, ["from", "to", "run", "tracks"]), "a line has no loop, branch or gap"
    names: dict[str, str] = {}
    beside: dict[str, dict[str, int]] = {}
    for at, row in enumerate(rows):
        ends = [names.setdefault(folded(_name(*end)), _name(*end)) for end in row[:2]]
        if ends[0] == ends[1]:
            raise error("this section ends where it starts", row[1][1], hint)
        for here, there, (_, place) in zip(ends, ends[::-1], row, strict=False):
            if there in beside.setdefault(here, {}):
                message = f'the section between "{here}" and "{there}" is given twice'
                raise error(message, place, "one row serves both directions")
            if len(beside[here]) == 2:
                raise error(f'a third section meets at "{here}"', place, hint)
            beside[here][there] = at
    stations = list(beside)[:2]
    for _ in range(2):
        while onward := beside[stations[-1]].keys() - {stations[-2]}:
            if (station := onward.pop()) == stations[0]:
                place = rows[beside[stations[-1]][station]][1][1]
                raise error(f'the line comes to "{station}" twice', place, hint)
            stations.append(station)
        stations.reverse()
    order = [beside[here][there] for here, there in pairwise(stations)]
    if apart := set(range(len(rows))).difference(order):
        start = rows[min(apart)][0]
        message = f'"{_name(*start)}" is not joined to the line from "{stations[0]}" to "{stations[-1]}"'
        raise error(message, start[1], did_you_mean(_name(*start), stations) or hint)
    runs = [running_minutes(*rows[at][2]) for at in order]
    return Line(stations, runs, [_tracks(*rows[at][3]) for at in order], [])


def read_line(sections: Frame, trains: Frame) -> Line:
    for frame, most, what in ((sections, limits.SECTIONS, "sections"), (trains, limits.TRAINS, "trains")):
        if len(frame) > most:
            raise error(f"this is past the limit of {most:,} {what}", frame.place, "split the line")
    line = _chained(sections)
    known = {folded(station): at for at, station in enumerate(line.stations)}

    def station_of(cell: Cell, place: Place) -> int:
        if folded(name := _name(cell, place)) not in known:
            hint = did_you_mean(name, line.stations) or "name one from the table of sections"
            raise error(f'there is no station "{name}"', place, hint)
        return known[folded(name)]

    names, rows = set(), _rows(trains, ["train", "from", "to", "depart", "arrive"])
    times = Times([cell for row in rows for cell, _ in row[3:]])
    for name, start, end, depart, arrive in rows:
        route, minutes = (
            (station_of(*start), station_of(*end)),
            (times.minute(*depart), times.minute(*arrive)),
        )
        train = Train(_name(*name), *route, *minutes, name[1])
        if train.name in names:
            raise error(f'two trains are called "{train.name}"', name[1], "give each a name of its own")
        if train.origin == train.end:
            raise error("this train ends where it starts", end[1], "give each direction a row of its own")
        names.add(train.name)
        line.trains.append(train)
    return line
