"""The network of variable conductivity, compiled by numba: its forward pass and its learning.

A lane is a section in one direction. Neuron lane x DAY + j is minute j at that lane's first station, and its
link o means "wait o minutes, then run". A hop is one train's use of one section.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numba import njit

from cmlang.networks.timetable.line import DAY, LONGEST_WAIT, Line, Train

LINKS = LONGEST_WAIT + 1
# The rows of a pass, by hop: the train's minute, its link, the first open link, and who closed link 0.
MINUTE, WAIT, FIRST_OPEN, BLOCKER = range(4)
# By train, in the first columns of two more rows: the hops that it made, and its delay, which is DAY
# for a train that is lost.
MADE, DELAY = 4, 5

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def compiled(function: Kernel) -> Kernel:
    """No kernel makes an array, so numba need not count references to them."""
    options: dict[str, Any] = {"cache": True, "nogil": True, "_nrt": False}
    return cast(Kernel, njit(**options)(function))


class Network(NamedTuple):
    """Train t has the hops first_hop[t] to first_hop[t + 1]. The rest is what the kernel works on.

    `peak` has each neuron's heaviest link, or -1 where its weights only fall. `changed` lists the neurons of
    a trial after their count, `saved` has their old weights, and `touched` marks them.
    """

    lane: Any
    first_hop: Any
    earliest: Any
    wanted: Any
    run: Any
    single: Any
    headway: int
    weights: Any
    peak: Any
    closed: Any
    queue: Any
    next_hop: Any
    changed: Any
    saved: Any
    touched: Any


def built(line: Line, trains: list[Train], headway: int, random: np.random.Generator | None) -> Network:
    """With random weights, or else pre-amplified ones, which dispatch first come, first served."""
    lanes = [2 * section + (train.end < train.origin) for train in trains for section in train.sections]
    neurons = 2 * len(line.runs) * DAY
    weights: Any
    if random is None:
        weights = np.tile(1 - np.arange(LINKS, dtype=np.float32) / LINKS, (neurons, 1))
    else:
        weights = 0.1 * random.random((neurons, LINKS), np.float32)
    room = min(neurons, 24 * len(lanes) + 64)
    columns = (
        lanes,
        np.cumsum([0, *(len(train.sections) for train in trains)]),
        [train.earliest for train in trains],
        [train.wanted for train in trains],
        line.runs,
        [tracks == 1 for tracks in line.tracks],
    )
    return Network._make(
        [
            *(np.array(column, np.int32) for column in columns),
            headway,
            weights,
            np.full(neurons, -1, np.int8) if random is None else weights.argmax(axis=1).astype(np.int8),
            np.zeros(neurons, np.int16),
            np.zeros(DAY + len(trains), np.int16),
            np.zeros(len(trains), np.int32),
            np.zeros(room + 1, np.int32),
            np.zeros((room, LINKS), np.float32),
            np.zeros(neurons, np.bool_),
        ]
    )


@compiled
def _enqueue(queue: Any, minute: int, train: int) -> None:
    """Each minute heads a list of its signals in the file's order. Entries are train + 1."""
    at = minute
    while 0 < queue[at] <= train:
        at = DAY + queue[at] - 1
    queue[DAY + train], queue[at] = queue[at], train + 1


@compiled
def _close(closed: Any, lane: int, first: int, last: int, train: int) -> None:
    minutes = closed[lane * DAY + max(first, 0) : lane * DAY + min(last + 1, DAY)]
    for at in range(len(minutes)):
        minutes[at] = minutes[at] if minutes[at] else train + 1


@compiled
def _enter(net: Network, lane: int, entry: int, now: int, train: int) -> None:
    """Closes the entries, from now on, that this one forbids."""
    headway, run = net.headway, net.run[lane >> 1]
    _close(net.closed, lane, max(now, entry - headway + 1), entry + headway - 1, train)
    if net.single[lane >> 1]:
        _close(net.closed, lane ^ 1, max(now, entry - run - headway + 1), entry + run + headway - 1, train)


@compiled
def _resume(net: Network, path: Any, now: int) -> None:
    """Puts the signals and the closed entries as they were at this minute of the pass."""
    for at in range(len(net.closed)):
        net.closed[at] = 0
    for minute in range(DAY):
        net.queue[minute] = 0
    for train in range(len(net.earliest) - 1, -1, -1):
        first, end = net.first_hop[train], hops_tried(net, path, train)
        hop = end
        while hop > first and path[MINUTE, hop - 1] >= now:
            hop -= 1
        net.next_hop[train] = hop
        if hop < end:
            _enqueue(net.queue, path[MINUTE, hop], train)
        for earlier in range(min(hop, first + path[MADE, train]) - 1, first - 1, -1):
            lane, entry = net.lane[earlier], path[MINUTE, earlier] + path[WAIT, earlier]
            if entry + net.run[lane >> 1] + net.headway <= now:
                break
            _enter(net, lane, entry, now, train)


@compiled
def _heaviest_open(net: Network, neuron: int, first_open: int, links: int) -> int:
    wait: int = net.peak[neuron] + 0
    if wait < 0 or first_open >= links:
        return first_open
    if wait >= links or net.closed[neuron + wait]:
        wait = first_open
        for link in range(first_open + 1, links):
            if net.weights[neuron, link] > net.weights[neuron, wait] and not net.closed[neuron + link]:
                wait = link
    return wait


@compiled
def forward(net: Network, path: Any, start: int, until: int) -> int:
    """One epoch: each signal takes its heaviest open link. Gives the error.

    `path` is an earlier pass, in which only the neurons used from `start` to `until` have changed since. It
    stands before that, and again once no hop that has changed can matter any more.
    """
    _resume(net, path, start)
    closed, queue = net.closed, net.queue
    for minute in range(start, DAY):
        if minute > until:
            break
        while queue[minute]:
            train = queue[minute] - 1
            queue[minute] = queue[DAY + train]
            hop = net.next_hop[train]
            lane = net.lane[hop]
            run, neuron = net.run[lane >> 1], lane * DAY + minute
            links, first_open = min(LINKS, DAY - run - minute), 0
            while first_open < links and closed[neuron + first_open]:
                first_open += 1
            wait, lost = _heaviest_open(net, neuron, first_open, links), first_open >= links
            entry, made = minute + wait, hop - net.first_hop[train]
            if lost or path[DELAY, train] == DAY:
                until = DAY
            elif minute != path[MINUTE, hop] or wait != path[WAIT, hop]:
                until = max(until, max(entry, path[MINUTE, hop] + path[WAIT, hop]) + run + net.headway)
            path[MINUTE, hop], path[WAIT, hop], path[FIRST_OPEN, hop] = minute, wait, first_open
            path[BLOCKER, hop] = closed[neuron] - 1
            if lost:
                path[MADE, train], path[DELAY, train] = made, DAY
                continue
            _enter(net, lane, entry, minute, train)
            net.next_hop[train] += 1
            if hop + 1 < net.first_hop[train + 1]:
                _enqueue(queue, entry + run, train)
            else:
                path[MADE, train], path[DELAY, train] = made + 1, entry + run - net.wanted[train]
    error = 0
    for train in range(len(net.earliest)):
        error += path[DELAY, train] * path[DELAY, train]
    return error


@compiled
def neuron_of(net: Network, path: Any, hop: int) -> Any:
    return net.lane[hop] * DAY + path[MINUTE, hop]


@compiled
def hops_tried(net: Network, path: Any, train: int) -> Any:
    """The end of the hops that it made, with the one at which it was lost."""
    return min(net.first_hop[train] + path[MADE, train] + 1, net.first_hop[train + 1])


@compiled
def keep(net: Network, neuron: int) -> bool:
    """Saves a neuron's weights before they change. False if this trial has no room for more."""
    if not net.touched[neuron]:
        count = net.changed[0]
        if count == len(net.saved):
            return False
        for link in range(LINKS):
            net.saved[count, link] = net.weights[neuron, link]
        net.changed[0], net.changed[count + 1], net.touched[neuron] = count + 1, neuron, True
    return True


@compiled
def find_peak(net: Network, neuron: int) -> None:
    row, peak, falling = net.weights[neuron], 0, True
    for link in range(1, LINKS):
        falling &= row[link] <= row[link - 1]
        if row[link] > row[peak]:
            peak = link
    net.peak[neuron] = -1 if falling else peak


@compiled
def end_trial(net: Network, restore: bool) -> None:
    for at in range(net.changed[0]):
        neuron = net.changed[at + 1]
        net.touched[neuron] = False
        if restore:
            for link in range(LINKS):
                net.weights[neuron, link] = net.saved[at, link]
            find_peak(net, neuron)
    net.changed[0] = 0


@compiled
def aim(net: Network, neuron: int, target: int, rate: float) -> None:
    """w(o) <- w(o) + rate (1 - |o - target| / LINKS - w(o))."""
    target = min(max(target, 0), LINKS - 1)
    if (target or net.peak[neuron] >= 0) and keep(net, neuron):
        row = net.weights[neuron]
        for link in range(LINKS):
            row[link] = (1 - rate) * row[link] + rate * (1 - abs(link - target) / LINKS)
        find_peak(net, neuron)


@compiled
def learn(net: Network, path: Any, train: int, rate: float, spared: Any) -> None:
    """Walks back along a train's path, and gives each neuron as much of the delay as it can take up."""
    left = np.int64(path[DELAY, train])
    for hop in range(hops_tried(net, path, train) - 1, net.first_hop[train] - 1, -1):
        if not left:
            break
        if not spared[hop]:
            target = min(max(path[WAIT, hop] - left, 0), LINKS - 1)
            aim(net, neuron_of(net, path, hop), target, rate)
            left -= path[WAIT, hop] - max(target, path[FIRST_OPEN, hop])
