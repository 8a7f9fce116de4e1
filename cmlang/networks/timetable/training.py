"""One run of the network, from its first epoch to its best timetable."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.networks.timetable import control
from cmlang.networks.timetable.control import BEST, EPOCH, LUCK, OPERATORS, ROWS, TRIALS, Course
from cmlang.networks.timetable.line import DAY, Line, Train
from cmlang.networks.timetable.network import DELAY, MADE, MINUTE, WAIT, built

_PLAIN_EPOCHS, _STRETCH, _PATIENCE = 20, 100, 1_000
# Hops x epochs of a run that takes some seconds.
_USUAL_WORK, _EPOCH_OVERHEAD = 2.5e8, 500


class Chooser(Protocol):
    def shares(self, errors: Ints, error: int) -> Floats: ...

    def note(self, trials: Ints, rows: Ints) -> None: ...


class Outcome(NamedTuple):
    """`entries` has each train's minute of entry into each section that it reached."""

    errors: Ints
    entries: list[list[int]]
    # For each operator: its trials, and those that lowered the error.
    uses: dict[str, dict[str, int]]


def usual_epochs(trains: list[Train]) -> int:
    """The end of a cycle of cooling."""
    hops, epochs, cycle = sum(len(train.sections) for train in trains), 0, control.FIRST_CYCLE
    while not epochs or (
        (epochs + cycle) * (hops + _EPOCH_OVERHEAD) <= _USUAL_WORK and epochs < 2_000 * hops
    ):
        epochs, cycle = epochs + cycle, cycle * control.CYCLE_GROWTH
    return epochs


def trained(
    line: Line,
    trains: list[Train],
    headway: int,
    epochs: int,
    seed: int,
    controlled: bool,
    chooser: Chooser | None,
) -> Outcome:
    random = np.random.default_rng(seed)
    net = built(line, trains, headway, None if controlled else random)
    hops, counters = len(net.lane), np.zeros(6, np.int64)
    counters[BEST], counters[LUCK] = np.iinfo(np.int64).max, random.integers(2**63)
    course = Course._make(
        [
            counters,
            *np.zeros((3, 6, hops), np.int32),
            np.zeros(epochs, np.int64),
            np.zeros(hops, np.bool_),
            np.zeros(hops),
            np.zeros((20 * _STRETCH, 6), np.int64),
            np.zeros(2 * len(net.saved) + 50 * _STRETCH, np.int32),
        ]
    )
    course.kept[MINUTE, net.first_hop[:-1]], course.kept[DELAY] = net.earliest, DAY
    uses = np.zeros((len(OPERATORS), 2), dtype=np.intp)
    plain = min(epochs, _PLAIN_EPOCHS) if controlled else epochs
    # The kernel comes back every so often, so that Ctrl-C is heard.
    while counters[EPOCH] < plain and counters[BEST]:
        control.plain_epochs(net, course, min(plain, counters[EPOCH] + _PATIENCE))
        # Without control the rule settles, and further epochs only repeat themselves.
        if course.errors[: counters[EPOCH]].argmin() < counters[EPOCH] - _PATIENCE:
            break
    while controlled and counters[EPOCH] < epochs and counters[BEST]:
        done = int(counters[EPOCH])
        shares = (
            chooser.shares(course.errors[:done], int(counters[control.ERROR]))
            if chooser
            else np.ones(len(OPERATORS))
        )
        control.controlled_epochs(net, course, done + _STRETCH, shares)
        trials: Any = course.trials[: counters[TRIALS]]
        gained = trials[:, control.AFTER] < trials[:, control.BEFORE]
        for column, own in enumerate((trials, trials[gained])):
            uses[:, column] += np.bincount(own[:, control.OPERATOR], minlength=len(OPERATORS))
        if chooser:
            chooser.note(trials, course.rows[: counters[ROWS]])
    named = {
        name: {"trials": tried, "gains": gains}
        for name, (tried, gains) in zip(OPERATORS, uses.tolist(), strict=True)
    }
    entries = course.best[MINUTE] + course.best[WAIT]
    made = zip(net.first_hop.tolist(), course.best[MADE, : len(trains)].tolist(), strict=False)
    return Outcome(
        course.errors[: counters[EPOCH]],
        [entries[first : first + count].tolist() for first, count in made],
        named,
    )
