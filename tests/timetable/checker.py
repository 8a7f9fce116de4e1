"""The six rules of a timetable, and its error. It shares no code with the network.

Sections are (from, to, run, tracks), and trains are (name, from, to, earliest, wanted) in minutes.
A timetable maps the name of each train that arrives to its stops: {station, arrive, depart}.
"""

from itertools import pairwise, permutations

MINUTES = 24 * 60


def route(sections, origin, end):
    stations = [sections[0][0]] + [section[1] for section in sections]
    if stations.index(origin) > stations.index(end):
        stations.reverse()
    return stations[stations.index(origin) : stations.index(end) + 1]


def _own_faults(sections, train, stops):
    name, origin, end, earliest, _ = train
    if [stop["station"] for stop in stops] != route(sections, origin, end):
        return [(1, name)]
    first, *times, last = (stop[key] for stop in stops for key in ("arrive", "depart"))
    if (first, last) != (None, None):
        return [(1, name)]
    if not all(type(time) is int and 0 <= time < MINUTES for time in times):
        return [(2, name)]
    if times[0] < earliest or any(stop["depart"] < stop["arrive"] for stop in stops[1:-1]):
        return [(3, name)]
    runs = {frozenset(section[:2]): section[2] for section in sections}
    return [
        (4, name)
        for here, there in pairwise(stops)
        if there["arrive"] - here["depart"] < runs[frozenset((here["station"], there["station"]))]
    ]


def faults(sections, trains, headway, timetable):
    """Each is the number of the rule, and the trains that break it."""
    known = {train[0]: train for train in trains}
    found = [
        fault for name, stops in timetable.items() for fault in _own_faults(sections, known[name], stops)
    ]
    if found:
        return found
    for *ends, _, tracks in sections:
        uses = [
            (name, here["station"], here["depart"], there["arrive"])
            for name, stops in timetable.items()
            for here, there in pairwise(stops)
            if {here["station"], there["station"]} == set(ends)
        ]
        for (one, side, enters, leaves), (other, its_side, it_enters, it_leaves) in permutations(uses, 2):
            if it_enters < enters:
                continue
            if side == its_side and (it_enters < enters + headway or it_leaves < leaves + headway):
                found.append((5, one, other))
            if side != its_side and tracks == 1 and it_enters < leaves + headway:
                found.append((6, one, other))
    return found


def error(trains, timetable):
    return sum(
        (timetable[name][-1]["arrive"] - wanted) ** 2 if name in timetable else MINUTES**2
        for name, *_, wanted in trains
    )
