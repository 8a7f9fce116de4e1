"""The network's invariants on generated lines, judged by a checker of their own."""

import random
from itertools import combinations_with_replacement, pairwise, product

import numpy as np
import pytest

import cmlang
from tests.timetable import checker

pytest.importorskip("numba")

from cmlang.networks.timetable import network
from cmlang.networks.timetable.line import DAY, Line, Train

CONTROLS = ["none", "operators", "supervisor"]
# Sections, trains, the choice of tracks, the first and last departure, and the headway.
SHAPES = {
    "single": (4, 10, [1], 360, 480, 3),
    "double": (5, 24, [2], 360, 420, 2),
    "mixed": (7, 14, [1, 2], 0, 150, 1),
    "crowded": (3, 40, [1], 600, 630, 5),
    "midnight": (4, 16, [1, 2], 1370, 1439, 3),
    "one section": (1, 9, [1], 0, 5, 4),
    "long headway": (3, 9, [1, 2], 1100, 1300, 60),
}


def generated(seed, count, trains, tracks, first, last, headway, longest=12):
    dice = random.Random(seed)
    sections = [
        (f"S{at}", f"S{at + 1}", dice.randint(1, longest), dice.choice(tracks)) for at in range(count)
    ]
    rows = []
    for at in range(trains):
        ends, depart = dice.sample(range(count + 1), 2), dice.randint(first, last)
        needs = sum(section[2] for section in sections[min(ends) : max(ends)])
        wanted = min(1439, depart + needs + dice.randint(-1, longest))
        rows.append((f"T{at}", f"S{ends[0]}", f"S{ends[1]}", depart, wanted))
    return sections, rows, headway


def solved(folder, sections, trains, headway, **settings):
    rows = [
        (*train[:3], *("{:02}:{:02}".format(*divmod(time, 60)) for time in train[3:])) for train in trains
    ]
    lines = [f"{key} = {value}" for key, value in (settings | {"headway": headway}).items()]
    for name, header, table in (
        ("sections", "from,to,run,tracks", sections),
        ("trains", "train,from,to,depart,arrive", rows),
    ):
        (folder / f"{name}.csv").write_text("\n".join([header, *(",".join(map(str, row)) for row in table)]))
        lines.append(f'{name} = "{name}.csv"')
    (model := folder / "model.cm").write_text("\n".join(["timetable day {", *lines, "}\n"]))
    return cmlang.load(model).network("day", jobs=1).data


def stops(stations, times):
    times = [None, *times, None]
    return [
        {"station": station, "arrive": arrive, "depart": depart}
        for station, arrive, depart in zip(stations, times[::2], times[1::2], strict=True)
    ]


@pytest.mark.parametrize(
    ("stations", "times", "rules"),
    [
        ("ABC", [13, 18, 18, 23], []),
        ("AC", [13, 23], [1]),
        ("ABC", [1430, 1435, 1435, 1440], [2]),
        ("ABC", [4, 9, 9, 14], [3]),
        ("ABC", [30, 35, 34, 39], [3]),
        ("ABC", [30, 34, 35, 40], [4]),
        ("ABC", [12, 18, 18, 23], [5]),
        ("ABC", [7, 13, 30, 35], [5]),
        ("ABC", [5, 30, 30, 35], [5]),
        ("CBA", [13, 18, 18, 23], []),
        ("CBA", [12, 17, 17, 22], [6]),
    ],
)
def test_the_checker_finds_each_broken_rule(stations, times, rules):
    sections = [("A", "B", 5, 1), ("B", "C", 5, 2)]
    trains = [("one", "A", "C", 10, 22), ("two", stations[0], stations[-1], 5, 0), ("lost", "A", "B", 0, 9)]
    timetable = {"one": stops("ABC", [10, 15, 15, 20]), "two": stops(stations, times)}
    assert [fault[0] for fault in checker.faults(sections, trains, 3, timetable)] == rules
    assert checker.error(trains, timetable) == 2**2 + times[-1] ** 2 + 1440**2


@pytest.mark.parametrize("control", CONTROLS)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_timetable_is_valid_and_has_the_checkers_error(tmp_path, shape, control):
    for seed, epochs in enumerate((1, 25, 700)):
        sections, trains, headway = case = generated(seed, *SHAPES[shape])
        found = solved(tmp_path, *case, control=control, epochs=epochs, seed=seed)
        assert checker.faults(sections, trains, headway, found["trains"]) == []
        assert found["error"] == checker.error(trains, found["trains"])
        assert sorted([*found["trains"], *found["missing"]]) == sorted(train[0] for train in trains)


@pytest.mark.parametrize("control", CONTROLS)
@pytest.mark.parametrize("shape", ["single", "crowded"])
def test_a_longer_run_begins_with_the_shorter_one(tmp_path, shape, control):
    case = generated(7, *SHAPES[shape])
    runs = [solved(tmp_path, *case, control=control, epochs=epochs) for epochs in (1, 20, 21, 137, 501, 900)]
    for shorter, longer in pairwise(runs):
        assert longer["history"][: shorter["epochs"]] == shorter["history"]
        assert longer["error"] <= shorter["error"]
    assert runs[-1]["error"] < runs[0]["error"]


@pytest.mark.parametrize("control", CONTROLS)
def test_the_seed_decides_the_result(tmp_path, control):
    case = generated(3, *SHAPES["single"])
    one, again, other = (
        solved(tmp_path, *case, control=control, epochs=600, seed=seed) for seed in (1, 1, 2)
    )
    assert one == again
    assert one["history"] != other["history"]


def _whole_pass(net):
    path = np.zeros((6, len(net.lane)), np.int32)
    path[network.MINUTE, net.first_hop[:-1]], path[network.DELAY] = net.earliest, DAY
    return path, network.forward(net, path, 0, DAY)


def _hops_of(net, path):
    return [
        hop
        for train in range(len(net.earliest))
        for hop in range(net.first_hop[train], network.hops_tried(net, path, train))
    ]


@pytest.mark.parametrize("shape", SHAPES)
def test_redoing_part_of_a_pass_equals_a_whole_pass(shape):
    sections, rows, headway = generated(11, *SHAPES[shape])
    trains = [Train(name, int(origin[1:]), int(end[1:]), *times, None) for name, origin, end, *times in rows]
    line = Line([], [section[2] for section in sections], [section[3] for section in sections], trains)
    net, dice = network.built(line, trains, headway, None), random.Random(0)
    (path, _), errors = _whole_pass(net), set()
    for _ in range(300):
        hops = dice.sample(_hops_of(net, path), dice.randint(1, 2))
        for hop in hops:
            network.aim(net, network.neuron_of(net, path, hop), dice.choice([0, 0, 1, 4, 15, 89]), 1.0)
        network.end_trial(net, False)
        minutes = path[network.MINUTE, hops].tolist()
        error = network.forward(net, path, min(minutes), max(minutes))
        whole, whole_error = _whole_pass(net)
        assert error == whole_error
        assert (path[network.MADE :] == whole[network.MADE :]).all()
        used = np.ix_([network.MINUTE, network.WAIT, network.FIRST_OPEN], _hops_of(net, whole))
        assert (path[used] == whole[used]).all()
        errors.add(error)
    assert len(errors) > 10


def _least_error(sections, trains, headway, ceiling):
    """Of every timetable whose error is at most the ceiling, by trying each train's every way of waiting."""
    runs = {frozenset(section[:2]): section[2] for section in sections}

    def journeys(train):
        stations = checker.route(sections, *train[1:3])
        marks = train[3] + np.cumsum([0, *(runs[frozenset(ends)] for ends in pairwise(stations))])
        spare = train[4] + int(ceiling**0.5) - marks[-1]
        for waited in combinations_with_replacement(range(spare + 1), len(stations) - 1):
            times = [
                int(mark + wait) for ends, wait in zip(pairwise(marks), waited, strict=True) for mark in ends
            ]
            yield stops(stations, times)

    timetables = [{}]
    for count, train in enumerate(trains, 1):
        grown = (known | {train[0]: own} for known, own in product(timetables, journeys(train)))
        timetables = [
            each
            for each in grown
            if checker.error(trains[:count], each) <= ceiling
            and not checker.faults(sections, trains, headway, each)
        ]
    return min(checker.error(trains, each) for each in timetables)


@pytest.mark.parametrize("seed", range(12))
def test_a_tiny_line_reaches_the_least_error(tmp_path, seed):
    case = generated(seed, 2, 4, [1, 1, 2], 600, 604, 2, longest=4)
    found = solved(tmp_path, *case)["error"]
    assert found == _least_error(*case, ceiling=found)
