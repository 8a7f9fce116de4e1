"""Timetables by first come, first served and by OR-Tools CP-SAT, for benchmarks/timetable.py.

They share no code with the network.
python -m benchmarks.timetable_peer FOLDER HEADWAY SECONDS MODE prints CP-SAT's timetable as JSON.
"""

import csv
import heapq
import json
import sys
import time
from collections import defaultdict
from itertools import combinations, pairwise, product
from pathlib import Path
from typing import Any

Rows = list[dict[str, str]]

_DAY = 1440
# No one model suits every line. `intervals` is the usual one. `pairs` orders each two trains by a Boolean,
# has no linear relaxation, and lets no train be later than this.
_MOST_LATE = 120


def _rows(path: Path) -> Rows:
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


def _minute(text: str) -> int:
    hours, minutes = text.split(":")
    return 60 * int(hours) + int(minutes)


def _stations(sections: Rows) -> list[str]:
    return [sections[0]["from"], *(section["to"] for section in sections)]


def _line(folder: Path) -> tuple[Rows, list[tuple[dict[str, str], range, list[int]]]]:
    """The sections, and each train with its stations' numbers and its running times."""
    sections, plans = _rows(folder / "sections.csv"), []
    for train in _rows(folder / "trains.csv"):
        first, last = (_stations(sections).index(train[end]) for end in ("from", "to"))
        route = range(first, last + 1) if last > first else range(first, last - 1, -1)
        plans.append((train, route, [int(sections[min(ends)]["run"]) for ends in pairwise(route)]))
    return sections, plans


def _stops(sections: Rows, route: range, times: list[int]) -> list[dict[str, Any]]:
    stations = _stations(sections)
    return [
        {"station": stations[station], "arrive": arrive, "depart": depart}
        for station, arrive, depart in zip(route, [None, *times[1::2]], [*times[::2], None], strict=True)
    ]


def first_come_first_served(folder: Path, headway: int) -> dict[str, Any]:
    """Each train takes the first free slot, but waits before its last section rather than arrive early."""
    (sections, plans), entries, trains = _line(folder), defaultdict(list), {}
    waiting = sorted((_minute(plan[0]["depart"]), at, list[int]()) for at, plan in enumerate(plans))
    while waiting:
        entry, at, times = heapq.heappop(waiting)
        (train, route, runs), hop = plans[at], len(times) // 2
        section, run, last = min(route[hop : hop + 2]), runs[hop], hop == len(runs) - 1
        gaps = {route.step: headway, -route.step: (run + headway) * (sections[section]["tracks"] == "1")}
        entry = max(entry, (_minute(train["arrive"]) - run) * last)
        while any(abs(entry - other) < gaps[way] for other, way in entries[section]):
            entry += 1
        entries[section].append((entry, route.step))
        times += [entry, entry + run]
        if not last:
            heapq.heappush(waiting, (entry + run, at, times))
        elif entry + run < _DAY:
            trains[train["train"]] = _stops(sections, route, times)
    return trains


def solved(folder: Path, headway: int, seconds: float, by_pairs: bool) -> dict[str, Any]:
    """Trains run at full speed, which loses nothing, since they may wait at any station."""
    from ortools.sat.python import cp_model

    (sections, plans), model = _line(folder), cp_model.CpModel()
    lanes, journeys, squares = defaultdict(list), {}, []
    for train, route, runs in plans:
        ready: Any = _minute(train["depart"])
        soonest, times = ready, []
        latest = min(_DAY - 1, _minute(train["arrive"]) + (_MOST_LATE if by_pairs else _DAY))
        for hop, (ends, run) in enumerate(zip(pairwise(route), runs, strict=True)):
            low, high = soonest + sum(runs[:hop]), latest - sum(runs[hop:])
            entry = model.new_int_var(low, high, "")
            model.add(entry >= ready)
            lanes[min(ends), route.step].append((entry, low, high))
            ready = entry + run
            times += [entry, ready]
        journeys[train["train"]] = route, times
        miss, square = model.new_int_var(0, _DAY, ""), model.new_int_var(0, _DAY**2, "")
        model.add_abs_equality(miss, ready - _minute(train["arrive"]))
        model.add_multiplication_equality(square, [miss, miss])
        squares.append(square)
    pairs = []
    for lane in lanes.values():
        if by_pairs:
            pairs += [(*pair, headway) for pair in combinations(lane, 2)]
        else:
            model.add_no_overlap([model.new_fixed_size_interval_var(use[0], headway, "") for use in lane])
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
    solver.parameters.linearization_level = 0 if by_pairs else 1
    status, trains = solver.solve(model), {}
    for name, (route, times) in journeys.items() if status in (cp_model.OPTIMAL, cp_model.FEASIBLE) else ():
        trains[name] = _stops(sections, route, [solver.value(each) for each in times])
    return {"trains": trains, "proved": status == cp_model.OPTIMAL, "seconds": time.process_time() - start}


if __name__ == "__main__":
    _, line, headway, seconds, mode = sys.argv
    print(json.dumps(solved(Path(line), int(headway), float(seconds), mode == "pairs")))
