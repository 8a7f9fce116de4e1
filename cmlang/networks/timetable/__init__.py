"""Train timetables by a network of variable conductivity. Only the table of kinds knows this folder."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cmlang import limits
from cmlang.charts import Chart
from cmlang.diagnostics import Report, error
from cmlang.ir.learning import Network
from cmlang.ir.settings import SettingType, setting, words
from cmlang.networks.base import Details, Listing, Solver
from cmlang.networks.timetable.error_signal import error_signal
from cmlang.networks.timetable.line import HEADERS, LONGEST_WAIT, Line, Train, read_line
from cmlang.networks.timetable.showing import described, pictured, stops_of, summary
from cmlang.networks.timetable.times import DAY, clock
from cmlang.text import counted

if TYPE_CHECKING:
    from cmlang.networks.timetable.training import Outcome

_TABLE = SettingType("table")


@dataclass(frozen=True)
class TimetableSettings:
    sections: str | None = setting(None, _TABLE, "the line's sections: a data source, or a file")
    trains: str | None = setting(None, _TABLE, "the trains: a data source, or a file")
    headway: int = setting(
        3, SettingType("whole", 1, 60), "the least minutes between two trains on a section"
    )
    epochs: int | None = setting(
        None, SettingType("whole", 1, limits.TIMETABLE_EPOCHS), "the most passes; by default, by the size"
    )
    control: str = setting("operators", words("none", "operators", "supervisor"), "what steers the learning")
    record: str | None = setting(None, SettingType("text"), "a .db file that keeps the supervisor's trials")
    seed: int | None = setting(None, SettingType("whole", 0, 2**53), "its own seed, in place of the model's")


def _line_of(network: Network) -> Line:
    return read_line(network.tables["sections"], network.tables["trains"])


def _outcome(network: Network, line: Line, trains: list[Train]) -> "Outcome":
    if not find_spec("numba"):
        hint = 'in cmlang\'s folder, run: pip install ".[timetable]"'
        raise error("a timetable needs numba, which is not installed", network.place, hint)
    from cmlang.networks.timetable.record import opened
    from cmlang.networks.timetable.supervisor import Supervisor
    from cmlang.networks.timetable.training import trained, usual_epochs

    settings, seed = network.settings, network.seed
    job = line, trains, settings.headway, settings.epochs or usual_epochs(trains), seed
    if settings.control != "supervisor":
        return trained(*job, settings.control == "operators", None)
    place = network.places.get("record", network.place)
    folder = Path(place.locate().file).parent
    path = folder / settings.record.replace("\\", "/") if settings.record else None
    with opened(path, len(trains), place) as record:
        return trained(*job, True, Supervisor(record, len(trains), seed))


def _stops(line: Line, train: Train, entries: list[int]) -> list[Details]:
    arrivals = [
        None,
        *(entry + line.runs[section] for entry, section in zip(entries, train.sections, strict=True)),
    ]
    return [
        {"station": line.stations[station], "arrive": arrive, "depart": depart}
        for station, arrive, depart in zip(train.stations, arrivals, [*entries, None], strict=True)
    ]


def _why_lost(line: Line, train: Train, entries: list[int] | None) -> str:
    """`entries` is None if it would not arrive on an empty line either."""
    if entries is None:
        needed = counted(line.soonest(train) - train.earliest, "minute")
        return f"it needs {needed} from {clock(train.earliest)}, and the day's last minute is 23:59"
    made, runs = len(entries), [line.runs[section] for section in train.sections]
    here, there = (line.stations[station] for station in train.stations[made : made + 2])
    ready = entries[-1] + runs[made - 1] if entries else train.earliest
    for hop, entry in enumerate(entries):
        if entry + sum(runs[hop:]) >= DAY:
            station, time = line.stations[train.stations[hop + 1]], clock(entry + runs[hop])
            return f"after waiting it reaches {station} at {time}, too late to go all the way"
    last = DAY - 1 - runs[made]
    until = (
        f"{clock(ready + LONGEST_WAIT)}, and a train waits at most {LONGEST_WAIT} minutes"
        if ready + LONGEST_WAIT < last
        else f"{clock(last)}, after which it would pass midnight"
    )
    return f"other trains close the section from {here} to {there} between {clock(ready)} and {until}"


def _warn_if_out_of_reach(line: Line, train: Train, report: Report) -> None:
    soonest, wanted = line.soonest(train), clock(train.wanted)
    if soonest > train.wanted:
        message = f"{train.name} cannot arrive by {wanted}: on an empty line it arrives at {clock(soonest)}"
        wraps = train.wanted < train.earliest
        hint = "nothing wraps at midnight: the latest arrival is 24:00" if wraps else None
        report.warn(message, train.place, hint or "let it leave earlier or arrive later")
    elif soonest + LONGEST_WAIT * len(train.sections) < train.wanted:
        message = (
            f"{train.name} arrives before {wanted}: it waits at most {LONGEST_WAIT} minutes at a station"
        )
        report.warn(message, train.place, "let it leave later")


class Timetable(Solver):
    settings = TimetableSettings
    headlines = ("error", "arrived")
    headers = frozenset(word for names in HEADERS.values() for word in names)

    def check(self, network: Network) -> None:
        settings = network.settings
        if settings.record is not None and (
            settings.control != "supervisor" or Path(settings.record).suffix.lower() not in (".db", ".sqlite")
        ):
            hint = 'write control = supervisor, and a name such as record = "trials.db"'
            raise error(
                "a record is a .db or .sqlite file that the supervisor keeps", network.places["record"], hint
            )
        _line_of(network)

    def solve(self, network: Network, report: Report) -> Details:
        line = _line_of(network)
        able = [train for train in line.trains if line.soonest(train) < DAY]
        for train in able:
            _warn_if_out_of_reach(line, train, report)
        outcome = _outcome(network, line, able) if able else None
        entries = dict(zip((train.name for train in able), outcome.entries if outcome else (), strict=True))
        result: Details = {"trains": {}, "delays": {}, "missing": {}}
        for train in line.trains:
            if len(own := entries.get(train.name, [])) == len(train.sections):
                result["trains"][train.name] = stops = _stops(line, train, own)
                result["delays"][train.name] = stops[-1]["arrive"] - train.wanted
            else:
                result["missing"][train.name] = why = _why_lost(line, train, entries.get(train.name))
                report.warn(f"{train.name} does not arrive: {why}", train.place, "move it to another time")
        errors = (outcome.errors if outcome else np.zeros(1, np.intp)) + DAY**2 * (
            len(line.trains) - len(able)
        )
        result |= {"error": int(errors.min()), "arrived": len(result["delays"]), "epochs": len(errors)}
        result |= {"control": network.settings.control, "operators": outcome.uses if outcome else {}}
        return result | {"stations": line.stations, "runs": line.runs} | error_signal(errors)

    def summary(self, result: Details) -> str:
        return summary(result)

    def describe(self, result: Details) -> list[Listing | str]:
        return described(result)

    def charts(self, result: Details) -> list[Chart]:
        return pictured(result)

    def records(self, result: Details) -> Iterator[tuple[str, str, str, float]]:
        for train, stop in stops_of(result):
            yield from (
                (key, train, stop["station"], stop[key])
                for key in ("arrive", "depart")
                if stop[key] is not None
            )

    def table(self, result: Details) -> tuple[list[str], dict[str, list[Any]]]:
        trains, stops = [train for train, _ in stops_of(result)], [stop for _, stop in stops_of(result)]
        times = {
            key: [None if stop[key] is None else clock(stop[key]) for stop in stops]
            for key in ("arrive", "depart")
        }
        return trains, {"station": [stop["station"] for stop in stops], **times}
