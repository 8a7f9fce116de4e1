"""How results moved between two runs."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypedDict

from cmlang.ir.blocks import slack
from cmlang.ir.settings import MapSettings
from cmlang.networks.kinds import block_kind
from cmlang.studies.results import Plan, Results, Run, at_rest, choice_text, least_change, runs_of
from cmlang.text import link_text, spell

Value = float | str | None
# Two runs that settle on one state stop at slightly different points.
_SETTLING = least_change(MapSettings.tolerance)


class Move(TypedDict):
    """A side that lacks the measure has None. A `headline` sums its section up, as a status or cost does."""

    section: str
    measure: str
    old: Value
    new: Value
    headline: bool


class Measure(NamedTuple):
    """A move within `noise` is none."""

    name: str
    value: Value
    noise: float = 0.0
    headline: bool = False


def _rounding(value: Value) -> float:
    return 1e-9 * abs(value) if isinstance(value, float | int) else 0.0


def _headline(name: str, value: Value) -> Measure:
    return Measure(name, value, _rounding(value), True)


def _plan(plan: Plan, times: list[int] | None) -> Iterator[Measure]:
    yield _headline("plan's status", plan["status"])
    yield Measure("plan's cost", plan["cost"], slack(plan["cost"]), True)
    yield _headline("plan's chance", plan["chance"])
    for name, steps in plan["steps"].items():
        for time, step in zip(times or range(1, len(steps) + 1), steps, strict=True):
            yield Measure(f"step of {spell(name)} at {time}", step, 10 * slack(step))


def _run(run: Run) -> Iterator[Measure]:
    """The last state of a run that never came to rest is no result."""
    yield _headline("run's status", run["status"])
    if "plan" in run:
        yield from _plan(run["plan"], run.get("periods"))
    columns = {"": run["values"] if at_rest(run) else None, "change in ": run.get("change")}
    columns |= {"lowest ": run["low"], "highest ": run["high"]}
    settling = _SETTLING * (run["status"] in ("settled", "cycle"))
    for words, column in columns.items():
        for name, value in (column or {}).items():
            noise = settling + _rounding(value) + _rounding(run["values"].get(name))
            yield Measure(words + spell(name), value, noise)


def _scores(result: Mapping[str, Any]) -> Iterator[Measure]:
    for part in ("test", "train"):
        for name, value in result.get(part, {}).items():
            if isinstance(value, float | int):
                yield _headline(f"{part}.{name}", value)


def _solution(result: Mapping[str, Any]) -> Iterator[Measure]:
    """That of a block which works out one answer, as a timetable does."""
    from cmlang.networks.base import Solver

    if isinstance(kind := block_kind(result["kind"]), Solver):
        yield from (_headline(key, result[key]) for key in kind.headlines)
        for quantity, name, where, number in kind.records(dict(result)):
            yield Measure(f"{quantity} of {spell(name)} at {spell(where)}", number)


def _weights(links: list[Any]) -> Iterator[Measure]:
    for link in links:
        yield Measure(
            link_text(link["from"], link["to"], link["after"]), link["weight"], _rounding(link["weight"])
        )


def _sections(results: Results) -> Iterator[tuple[str, list[Measure]]]:
    missed = sum(not verdict["met"] for verdict in results["expectations"])
    yield "expect lines", [_headline("missed", missed)]
    for name, panel in results["panels"].items():
        yield f"panel {spell(name)}", list(_weights(panel["links"]))
    if fit := results.get("fit"):
        intercepts = [
            Measure(f"intercept of {spell(name)}", each["intercept"], _rounding(each["intercept"]))
            for name, each in fit["concepts"].items()
        ]
        yield "learned weights", [*_scores(fit), *_weights(fit["links"]), *intercepts]
    if "baseline" in results:
        yield "baseline", list(_run(results["baseline"]))
    for name, block in results["blocks"].items():
        title = f"{block.get('kind')} {spell(name)}"
        if not runs_of(block):
            yield title, [*_scores(block), *(_solution(block) if "inputs" in block else ())]
        for run in runs_of(block):
            yield title + (f", {choice_text(run['vary'])}" if "vary" in run else ""), list(_run(run))


def _moved(old: Measure | None, new: Measure | None) -> bool:
    before, after = (each.value if each else None for each in (old, new))
    if old and new and isinstance(before, float | int) and isinstance(after, float | int):
        return abs(after - before) > max(old.noise, new.noise)
    return before != after


def moves_between(old: Results, new: Results) -> list[Move]:
    """A block that is gone has no results to show. One that is new shows all of its own."""
    earlier, moves = dict(_sections(old)), []
    for section, measures in _sections(new):
        before, after = ({each.name: each for each in side} for side in (earlier.get(section, []), measures))
        for name, either in (after | before).items():
            if _moved(before.get(name), after.get(name)):
                was, now = (side[name].value if name in side else None for side in (before, after))
                moves.append(Move(section=section, measure=name, old=was, new=now, headline=either.headline))
    return moves
