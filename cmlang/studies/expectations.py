"""Judges `expect` lines against the JSON result of their block."""

from typing import Any

from cmlang.ir.blocks import Comparison, Expectation, slack
from cmlang.ir.settings import MapSettings
from cmlang.studies.results import Run, Verdict, at_rest, choice_text, direction
from cmlang.text import did_you_mean, exact, spell

_FROM_DRAWS = ("draws", "spread", "change_spread", "bands")


class _NothingToCompare(Exception):
    """The result does not hold what the line asks about, so the line fails."""


def meets(value: float, test: Comparison, bound: float, margin: float | None = None) -> bool:
    if margin is not None:
        # 0.3 +- 0.1 includes 0.4, although 0.4 - 0.3 is a little over 0.1 in binary.
        return abs(value - bound) <= margin + 4e-16 * max(abs(value), abs(bound))
    if test in ("<", ">"):
        return value < bound if test == "<" else value > bound
    return (test == "<=" or value >= bound - slack(bound)) and (test == ">=" or value <= bound + slack(bound))


def judge(expectation: Expectation, block: str | None, run: Run, settings: MapSettings) -> Verdict:
    try:
        met, found = _judge(expectation, run, settings)
    except _NothingToCompare as reason:
        met, found = False, str(reason)
    found += f" where {choice_text(run['vary'])}" if "vary" in run else ""
    file, line, column, *_ = expectation.place.locate()
    return Verdict(
        block=block, file=file, line=line, column=column, text=expectation.place.text, met=met, found=found
    )


def _judge(expectation: Expectation, run: Run, settings: MapSettings) -> tuple[bool, str]:
    test, wanted, path = expectation.test, expectation.wanted, expectation.path
    subject = ".".join(map(spell, path))
    if test in ("rises", "falls"):
        path, subject = ("change", *path), f"the change in {subject}"
    for time in expectation.when.times if expectation.when else [None]:
        for value in _values(path, time, run, settings):
            if test == "rises" or test == "falls":
                met = direction(value, settings.tolerance) == (1 if test == "rises" else -1)
            elif (
                isinstance(value, bool) or not isinstance(value, int | float) or not isinstance(wanted, float)
            ):
                met = test == "=" and _word(value) == wanted
            else:
                met = meets(value, test, wanted, expectation.margin)
            found = f"{subject} is {_word(value)}" + ("" if time is None else f" at {time}")
            if not met:
                return False, found
    return True, found


def _word(value: object) -> str:
    if isinstance(value, dict | list):
        return "a list, so name one entry" if isinstance(value, list) else "a table, so name one of its keys"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return exact(value) if isinstance(value, int | float) else str(value)


def _values(path: tuple[str, ...], time: int | None, run: Run, settings: MapSettings) -> list[Any]:
    """What must all pass: one value, or the two ends of a cycle's swing."""
    path = path[1:] if path[0] == "run" and len(path) > 1 else ("values", *path) if len(path) == 1 else path
    key, name = path[0], path[-1]
    if len(path) == 2 and key == "change" and run.get("change") is None:
        raise _NothingToCompare("there is no change, since this run or its baseline does not settle")
    if len(path) == 2 and key in ("values", "trace", "change") and time is not None:
        trace = _follow(run, ("change_trace" if key == "change" else "trace", name))
        step, last = settings.step_of(time), len(trace) - 1
        if settings.dendritic and not at_rest(run):
            raise _NothingToCompare("a loop of this run does not settle")
        return [trace[step if step <= last else last - (last - step) % (run["period"] or 1)]]
    if len(path) == 2 and key == "values" and not at_rest(run):
        if run["status"] != "cycle":
            raise _NothingToCompare("this run does not settle, so it has no final value")
        low, high = _follow(run, ("low", name)), _follow(run, ("high", name))
        return [low, high]
    value = _follow(run, path)
    if time is None:
        return [value]
    if key == "bands" and isinstance(value, list):
        return [value[settings.step_of(time)]]
    if not isinstance(value, list) or len(value) != len(settings.times) - (not settings.dendritic):
        raise _NothingToCompare(f"{'.'.join(path)} does not have one value for each period")
    return [value[settings.step_of(time) - 1]]


def _follow(result: Any, path: tuple[str, ...]) -> Any:
    for depth, key in enumerate(path):
        if not isinstance(result, dict) or key not in result:
            hint = did_you_mean(key, result) if isinstance(result, dict) else None
            if not depth and key in _FROM_DRAWS and "draws" not in result:
                hint = "nothing was drawn, since no weight is uncertain or samples is 0"
            raise _NothingToCompare(
                f"the result has no {'.'.join(path[: depth + 1])}" + (f"; {hint}" if hint else "")
            )
        result = result[key]
    return result
