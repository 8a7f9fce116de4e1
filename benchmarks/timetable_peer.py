"""A line's timetable by OR-Tools CP-SAT, for benchmarks/timetable.py.

It runs as a process of its own, and shares no code with the network.
python -m benchmarks.timetable_peer FOLDER HEADWAY SECONDS MODE prints the timetable as JSON.
"""

import csv
import json
import sys
import time
from collections import defaultdict
from itertools import combinations, pairwise, product
from pathlib import Path
from typing import Any

from ortools.sat.python import cp_model

_DAY = 1440
# CP-SAT does far better with this bound on a train's lateness, and without its linear relaxation.
_MOST_LATE = 120


def _rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


def _minute(text: str) -> int:
    hours, minutes = text.split(":")
    return 60 * int(hours) + int(minutes)


def solved(folder: Path, headway: int, seconds: float, interleaved: bool) -> dict[str, Any]:
    """Trains run at full speed, which loses nothing, since they may wait at any station."""
    sections, model = _rows(folder / "sections.csv"), cp_model.CpModel()
    stations = [sections[0]["from"], *(section["to"] for section in sections)]
    lanes, journeys, squares = defaultdict(list), {}, []
    for train in _rows(folder / "trains.csv"):
        first, last = stations.index(train["from"]), stations.index(train["to"])
        way = 1 if last > first else -1
        route = range(first, last + way, way)
        runs = [int(sections[min(ends)]["run"]) for ends in pairwise(route)]
        ready: Any = _minute(train["depart"])
        soonest, times = ready, [None]
        latest = min(_DAY - 1, _minute(train["arrive"]) + _MOST_LATE)
        for hop, (ends, run) in enumerate(zip(pairwise(route), runs, strict=True)):
            low, high = soonest + sum(runs[:hop]), latest - sum(runs[hop:])
            entry = model.new_int_var(low, high, "")
            model.add(entry >= ready)
            lanes[min(ends), way].append((entry, low, high))
            ready = entry + run
            times += [entry, ready]
        journeys[train["train"]] = route, [*times, None]
        miss, square = model.new_int_var(0, _DAY, ""), model.new_int_var(0, _DAY**2, "")
        model.add_abs_equality(miss, ready - _minute(train["arrive"]))
        model.add_multiplication_equality(square, [miss, miss])
        squares.append(square)
    pairs = [(*pair, headway) for entries in lanes.values() for pair in combinations(entries, 2)]
    for at, section in enumerate(sections):
        if section["tracks"] == "1":
            pairs += product(lanes[at, 1], lanes[at, -1], [int(section["run"]) + headway])
    for (one, low, high), (other, its_low, its_high), gap in pairs:
        if its_low >= high + gap or low >= its_high + gap:
            continue
        in_order = model.new_bool_var("")
        model.add(other >= one + gap).only_enforce_if(in_order)
        model.add(one >= other + gap).only_enforce_if(~in_order)
    model.minimize(sum(squares))
    solver, start = cp_model.CpSolver(), time.process_time()
    solver.parameters.num_workers, solver.parameters.max_time_in_seconds = 1, seconds
    solver.parameters.interleave_search, solver.parameters.linearization_level = interleaved, 0
    status, trains = solver.solve(model), {}
    for name, (route, times) in journeys.items() if status in (cp_model.OPTIMAL, cp_model.FEASIBLE) else ():
        minutes = [None if each is None else solver.value(each) for each in times]
        trains[name] = [
            {"station": stations[station], "arrive": arrive, "depart": depart}
            for station, arrive, depart in zip(route, minutes[::2], minutes[1::2], strict=True)
        ]
    return {"trains": trains, "proved": status == cp_model.OPTIMAL, "seconds": time.process_time() - start}


if __name__ == "__main__":
    _, line, headway, seconds, mode = sys.argv
    print(json.dumps(solved(Path(line), int(headway), float(seconds), mode == "interleaved")))
