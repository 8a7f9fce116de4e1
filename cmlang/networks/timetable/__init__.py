"""Train timetables by a network of variable conductivity. Only the table of kinds knows this folder."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cmlang.charts import Chart
from cmlang.diagnostics import Report, error
from cmlang.ir.learning import Network
from cmlang.ir.settings import SettingType, setting, words
from cmlang.networks.base import Details, Listing, Solver
from cmlang.networks.timetable.error_signal import error_signal
from cmlang.networks.timetable.line import DAY, HEADERS, Line, Train, clock, read_line
from cmlang.networks.timetable.showing import described, pictured, stops_of, summary
from cmlang.text import counted

if TYPE_CHECKING:
    from cmlang.networks.timetable.training import Outcome

_TABLE = SettingType("table", words=dict.fromkeys(word for names in HEADERS.values() for word in names))


@dataclass(frozen=True)
class TimetableSettings:
    sections: str | None = setting(None, _TABLE, "the line's sections in order: a data source, or a file")
    trains: str | None = setting(None, _TABLE, "the trains: a data source, or a file")
    headway: int = setting(
        3, SettingType("whole", 1, 60), "the least minutes between two trains on a section"
    )
    epochs: int | None = setting(
        None, SettingType("whole", 1, 10**7), "the most passes; by default, by the size"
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
    path = Path(network.place.locate().file).parent / settings.record if settings.record else None
    with opened(path, len(trains), network.places.get("record", network.place)) as record:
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
    if entries is None:
        return f"it needs {counted(line.soonest(train) - train.earliest, 'minute')} from {clock(train.earliest)}, which is past midnight"
    here, there = (line.stations[station] for station in train.stations[len(entries) : len(entries) + 2])
    return f"other trains keep the section from {here} to {there} closed for 90 minutes, or until the day is over"


class Timetable(Solver):
    settings = TimetableSettings

    def check(self, network: Network) -> None:
        settings = network.settings
        if settings.record and (
            settings.control != "supervisor" or Path(settings.record).suffix not in (".db", ".sqlite")
        ):
            hint = 'write control = supervisor, and a name such as record = "trials.db"'
            raise error(
                "a record is a .db or .sqlite file that the supervisor keeps", network.places["record"], hint
            )
        _line_of(network)

    def solve(self, network: Network, report: Report) -> Details:
        line = _line_of(network)
        able = [train for train in line.trains if line.soonest(train) < DAY]
        for train in (train for train in able if line.soonest(train) > train.wanted):
            message = f"{train.name} cannot arrive by {clock(train.wanted)}: on an empty line it arrives at {clock(line.soonest(train))}"
            report.warn(
                message, train.place, "let it leave earlier or arrive later; nothing wraps at midnight"
            )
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
