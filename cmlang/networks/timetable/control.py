"""Controlled learning, compiled by numba: trials of one operator each, repaired, then kept or undone."""

from typing import Any, NamedTuple

import numpy as np

from cmlang.networks.timetable.line import DAY
from cmlang.networks.timetable.network import (
    BLOCKER,
    DELAY,
    FIRST_OPEN,
    LINKS,
    MINUTE,
    WAIT,
    Network,
    aim,
    compiled,
    end_trial,
    find_peak,
    forward,
    hops_tried,
    keep,
    learn,
    neuron_of,
)

OPERATORS = ("amplify", "diminish", "both", "mutate", "swap")
_AMPLIFY, _DIMINISH, _BOTH, _MUTATE, _SWAP = range(5)
_REPAIRS, _NEARBY = 10, 10
# A cycle starts at this temperature, as a share of the best timetable's error per train.
_WARMTH = 0.5
# The temperature falls to 0 over each cycle, and each is this many times as long as the last. So the
# schedule does not depend on the number of epochs, and a longer run begins with a shorter one.
FIRST_CYCLE, CYCLE_GROWTH = 500, 3
# The entries of `counters`, and the columns of `trials`.
EPOCH, ERROR, BEST, TRIALS, ROWS, LUCK = range(6)
AT, BEFORE, AFTER, OPERATOR, KEPT, ROWS_END = range(6)


class Course(NamedTuple):
    """The passes of a run: the one that stands, the one on trial and the best. `errors` is by epoch.

    `trials` and the `rows` that they changed are filled from the start at each call.
    """

    counters: Any
    kept: Any
    tried: Any
    best: Any
    errors: Any
    spared: Any
    odds: Any
    trials: Any
    rows: Any


@compiled
def _chance(course: Course) -> float:
    """In 0..1, by SplitMix64."""
    course.counters[LUCK] += np.int64(-7046029254386353131)
    bits = np.uint64(course.counters[LUCK])
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


@compiled
def _pick(course: Course, odds: Any, first: int, end: int) -> int:
    """One of first..end-1 in proportion to its odds, or -1 if none has any."""
    total = 0.0
    for at in range(first, end):
        total += odds[at]
    left = total * _chance(course)
    for at in range(first, end):
        left -= odds[at]
        if left < 0:
            return at
    return -1


@compiled
def _copy(source: Any, target: Any) -> None:
    for row in range(len(source)):
        old, new = source[row], target[row]
        for at in range(len(old)):
            new[at] = old[at]


@compiled
def _epoch(net: Network, course: Course, whole: bool) -> int:
    """Unless it is `whole`, it redoes only the part of the pass that stands which this trial can change."""
    counters, start, until = course.counters, 0 if whole else DAY, DAY if whole else 0
    _copy(course.kept, course.tried)
    for at in range(0 if whole else net.changed[0]):
        minute = net.changed[at + 1] % DAY
        start, until = min(start, minute), max(until, minute)
    error = forward(net, course.tried, start, until)
    course.errors[counters[EPOCH]] = error
    counters[EPOCH] += 1
    if error < counters[BEST]:
        counters[BEST] = error
        _copy(course.tried, course.best)
    return error


@compiled
def plain_epochs(net: Network, course: Course, until: int) -> None:
    """Every train learns after every epoch, at a rate that grows."""
    counters = course.counters
    while True:
        counters[ERROR] = _epoch(net, course, True)
        _copy(course.tried, course.kept)
        if counters[EPOCH] >= until or not counters[BEST]:
            return
        for train in range(len(net.earliest)):
            learn(net, course.tried, train, min(1.0, 0.3 + 0.002 * counters[EPOCH]), course.spared)
        end_trial(net, False)


@compiled
def _amplify(net: Network, course: Course, path: Any, train: int) -> None:
    first, end, delay = net.first_hop[train], hops_tried(net, path, train), path[DELAY, train]
    for each in range(first, end):
        course.odds[each] = path[WAIT, each] - path[FIRST_OPEN, each] if delay > 0 else 1
    hop = _pick(course, course.odds, first, end)
    if hop >= 0:
        aim(net, neuron_of(net, path, hop), path[WAIT, hop] - delay, 1.0)


@compiled
def _hurry(net: Network, path: Any, train: int, hop: int) -> None:
    """After this hop the train waits no longer than it must, except before its last section."""
    for later in range(hop + 1, min(hops_tried(net, path, train), net.first_hop[train + 1] - 1)):
        if path[WAIT, later] > path[FIRST_OPEN, later]:
            aim(net, neuron_of(net, path, later), 0, 1.0)


@compiled
def _diminish(net: Network, course: Course, path: Any, train: int, hurry: bool) -> None:
    """The train that kept this one waiting yields to it. With `hurry`, neither then waits by choice."""
    first, end = net.first_hop[train], hops_tried(net, path, train)
    for each in range(first, end):
        course.odds[each] = path[FIRST_OPEN, each]
    hop = _pick(course, course.odds, first, end)
    if hop < 0:
        return
    other, section = path[BLOCKER, hop], net.lane[hop] >> 1
    its_hop = net.first_hop[other] + abs(section - (net.lane[net.first_hop[other]] >> 1))
    neuron = neuron_of(net, path, its_hop)
    clear = path[MINUTE, hop] + net.headway + net.run[section] * (net.lane[hop] != net.lane[its_hop])
    if keep(net, neuron):
        row, lowest = net.weights[neuron], np.float32(0)
        for link in range(LINKS):
            lowest = min(lowest, row[link])
        for link in range(min(LINKS, clear - path[MINUTE, its_hop])):
            row[link] = lowest - 0.01
        find_peak(net, neuron)
        course.spared[its_hop] = True
    if hurry:
        _hurry(net, path, train, hop)
        _hurry(net, path, other, its_hop)


@compiled
def _stir(net: Network, course: Course, path: Any, train: int, swap: bool) -> None:
    """Adds noise to the neurons near one hop, or exchanges that hop's neuron with one of them."""
    first = net.first_hop[train]
    hop = first + int(_chance(course) * (hops_tried(net, path, train) - first))
    lane, minute = net.lane[hop] ^ (not swap and _chance(course) < 0.5), path[MINUTE, hop]
    low, high = lane * DAY + max(0, minute - _NEARBY), lane * DAY + min(DAY, minute + _NEARBY + 1)
    if swap:
        one, other = lane * DAY + minute, low + int(_chance(course) * (high - low))
        if keep(net, one) and keep(net, other):
            for link in range(LINKS):
                net.weights[one, link], net.weights[other, link] = (
                    net.weights[other, link],
                    net.weights[one, link],
                )
            net.peak[one], net.peak[other] = net.peak[other], net.peak[one]
        return
    for neuron in range(low, high):
        if keep(net, neuron):
            for link in range(LINKS):
                net.weights[neuron, link] += 0.3 * _chance(course)
            find_peak(net, neuron)


@compiled
def _repair(net: Network, course: Course, operator: int, again: bool) -> None:
    """Trains that the trial has harmed learn. One that is newly late may have another yield to it."""
    tried, kept, trains, changed = course.tried, course.kept, len(net.earliest), net.changed[0]
    for train in range(trains):
        if abs(tried[DELAY, train]) > abs(kept[DELAY, train]):
            learn(net, tried, train, 1.0, course.spared)
    if operator in (_DIMINISH, _BOTH) and (again or changed == net.changed[0]):
        for train in range(trains):
            course.odds[train] = max(0, tried[DELAY, train] - abs(kept[DELAY, train]))
        late = _pick(course, course.odds, 0, trains)
        if late >= 0:
            _diminish(net, course, tried, late, operator == _BOTH)


@compiled
def _temperature(net: Network, course: Course) -> float:
    epoch, length = course.counters[EPOCH], FIRST_CYCLE
    while epoch >= length:
        epoch, length = epoch - length, length * CYCLE_GROWTH
    squares = 0.0
    for train in range(len(net.earliest)):
        squares += float(course.best[DELAY, train]) ** 2 * (course.best[DELAY, train] < DAY)
    return float(_WARMTH * (squares / len(net.earliest) + 10) * (1 - epoch / length))


@compiled
def controlled_epochs(net: Network, course: Course, until: int, shares: Any) -> None:
    """Starts trials until that epoch. `shares` are the operators' odds."""
    counters, kept, last = course.counters, course.kept, len(course.errors)
    counters[TRIALS] = counters[ROWS] = 0
    while counters[EPOCH] < min(until, last) and counters[BEST]:
        if counters[TRIALS] == len(course.trials) or counters[ROWS] + len(net.saved) > len(course.rows):
            return
        for each in range(len(net.earliest)):
            course.odds[each] = abs(kept[DELAY, each])
        train = _pick(course, course.odds, 0, len(net.earliest))
        operator, before = _pick(course, shares, 0, len(shares)), counters[ERROR]
        if operator == _AMPLIFY:
            _amplify(net, course, kept, train)
        elif operator in (_DIMINISH, _BOTH):
            _diminish(net, course, kept, train, operator == _BOTH)
        else:
            _stir(net, course, kept, train, operator == _SWAP)
        trial, error = course.trials[counters[TRIALS]], before
        trial[AT], trial[BEFORE], trial[OPERATOR] = counters[EPOCH], before, operator
        bearable = before - _temperature(net, course) * np.log(1 - _chance(course))
        if net.changed[0]:
            error = _epoch(net, course, False)
            for repair in range(_REPAIRS):
                if error <= before or counters[EPOCH] == last:
                    break
                _repair(net, course, operator, repair > 0)
                error, last_error = _epoch(net, course, False), error
                if repair and error == last_error:
                    break
        for at in range(net.changed[0]):
            course.rows[counters[ROWS] + at] = net.changed[at + 1]
        counters[ROWS] += net.changed[0]
        counters[TRIALS] += 1
        trial[AFTER], trial[KEPT], trial[ROWS_END] = error, error <= bearable, counters[ROWS]
        if error <= bearable and net.changed[0]:
            counters[ERROR] = error
            _copy(course.tried, kept)
        end_trial(net, error > bearable)
        for hop in range(len(course.spared)):
            course.spared[hop] = False
