"""Turns scenarios' holds and raises into the windows of steps that the engine reads."""

from collections.abc import Iterator, Sequence

import numpy as np

from cmlang.arrays import Floats
from cmlang.engine.batch import FOREVER, Windows
from cmlang.ir.blocks import Hold, Raise, Scenario
from cmlang.ir.settings import MapSettings

_Entry = tuple[int, int, int, int, float]


def schedule(scenarios: Sequence[Scenario], base: Floats) -> tuple[Windows, Windows]:
    """The holds and raises of a batch in which each scenario has a stretch of runs, one for each draw.

    `base`, concepts x draws, is what a raise builds on: the start of a dendritic map, or the
    baseline's result under an iterated rule, where a raised concept is held.
    """
    holds: list[_Entry] = []
    raises: list[_Entry] = []
    # Which entries are multiples of the base.
    held_at_base: list[int] = []
    shares: list[int] = []
    for at, scenario in enumerate(scenarios):
        settings, run = scenario.settings, at * base.shape[1]
        for each in scenario.raises:
            if not settings.dendritic:
                held_at_base.append(len(holds))
                holds.append((each.concept, run, 0, FOREVER, 1.0))
            for window in _raise_windows(each, scenario):
                shares += [len(raises)] * each.percent
                raises.append((each.concept, run, *window, each.amount))
        for hold in scenario.holds:
            holds.append((hold.concept, run, *_hold_window(hold, settings), hold.value))
    return _for_each_draw(holds, held_at_base, base, 1), _for_each_draw(raises, shares, base, 100)


def _for_each_draw(entries: list[_Entry], scaled: list[int], base: Floats, whole: float) -> Windows:
    windows = Windows.of(entries)
    amount = np.repeat(windows.amount, base.shape[1], axis=1)
    amount[scaled] = amount[scaled] * base[windows.concept[scaled]] / whole
    return windows._replace(amount=amount)


def _hold_window(hold: Hold, settings: MapSettings) -> tuple[int, int]:
    if hold.when is None:
        return 0, FOREVER
    times = hold.when.times
    return settings.step_of(times[0]), settings.step_of(
        times[-1]
    ) if times.stop < settings.times.stop else FOREVER


def _raise_windows(each: Raise, scenario: Scenario) -> Iterator[tuple[int, int]]:
    """From each step of the raise on, but for the holds that silence it."""
    settings = scenario.settings
    silences = sorted(
        _hold_window(hold, settings)
        for hold in scenario.holds
        if hold.concept == each.concept and each.block in hold.overrides
    )
    times = each.when.times if each.when else settings.times[:1]
    for time in range(times.start, min(times.stop, settings.times.stop)):
        first = settings.step_of(time)
        for silent_from, silent_to in silences:
            if first < silent_from:
                yield first, silent_from - 1
            first = max(first, silent_to + 1)
        if first <= FOREVER:
            yield first, FOREVER
