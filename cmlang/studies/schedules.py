"""Turns scenarios' holds and raises into the windows of steps that the engine reads."""

from collections.abc import Iterator, Sequence

from cmlang.arrays import Floats
from cmlang.engine.batch import FOREVER, Windows
from cmlang.ir.blocks import Hold, Raise, Scenario
from cmlang.ir.settings import MapSettings

_Entry = tuple[int, int, int, int, float]


def schedule(scenarios: Sequence[Scenario], base: Floats) -> tuple[Windows, Windows]:
    """The holds and raises of one run for each scenario.

    `base`, concepts x runs, is what a raise builds on: the start of a dendritic map, or the
    baseline's result under an iterated rule, where a raised concept is held.
    """
    holds: list[_Entry] = []
    raises: list[_Entry] = []
    for run, scenario in enumerate(scenarios):
        settings = scenario.settings
        for each in scenario.raises:
            built_on = float(base[each.concept, run])
            if not settings.dendritic:
                holds.append((each.concept, run, 0, FOREVER, built_on))
            amount = each.amount * built_on / 100 if each.percent else each.amount
            raises += ((each.concept, run, *window, amount) for window in _raise_windows(each, scenario))
        for hold in scenario.holds:
            holds.append((hold.concept, run, *_hold_window(hold, settings), hold.value))
    return Windows.of(holds), Windows.of(raises)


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
