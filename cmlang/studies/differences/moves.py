"""How results moved between two runs."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypedDict, cast

from cmlang.ir.blocks import slack
from cmlang.ir.settings import MapSettings
from cmlang.networks.kinds import block_kind
from cmlang.studies.results import (
    PanelResult,
    Plan,
    Results,
    Run,
    at_rest,
    choice_text,
    least_change,
    runs_of,
)
from cmlang.text import link_text, spell

Value = float | str | None
# Two runs that settle on one state stop at slightly different points.
_SETTLING = least_change(MapSettings.tolerance)
# Keys of a network's result that only repeat other things, and those that say how sure an estimate is.
_STATED = ("kind", "data", "colours", "rules")
_DOUBTS = ("stderr", "p", "low", "high")


class Move(TypedDict):
    """A side that lacks the measure has None.

    A `headline` sums its section up, as a status or cost does. A `detail` is the first to be cut from a list.
    """

    section: str
    measure: str
    old: Value
    new: Value
    headline: bool
    detail: bool


class Measure(NamedTuple):
    """A move within `noise` is none."""

    name: str
    value: Value
    noise: float = 0.0
    headline: bool = False
    detail: bool = False


def _rounding(value: Value) -> float:
    return 1e-9 * abs(value) if isinstance(value, float | int) else 0.0


def _headline(name: str, value: Value) -> Measure:
    return Measure(name, value, _rounding(value), True)


def _detail(name: str, value: Value, noise: float = 0.0) -> Measure:
    return Measure(name, value, noise + _rounding(value), detail=True)


def _plan(plan: Plan, times: list[int] | None) -> Iterator[Measure]:
    yield _headline("plan's status", plan["status"])
    yield Measure("plan's cost", plan["cost"], slack(plan["cost"]), True)
    yield _headline("plan's chance", plan["chance"])
    for name, steps in plan["steps"].items():
        for time, step in zip(times or range(1, len(steps) + 1), steps, strict=True):
            yield Measure(f"step of {spell(name)} at {time}", step, 10 * slack(step))
    for name, level in plan["held"].items():
        yield Measure(f"level of {spell(name)}", level, 10 * slack(level))
    for name, value in plan.get("closest", {}).items():
        yield Measure(f"closest {spell(name)}", value, 10 * slack(value))


def _paths(run: Run) -> Iterator[Measure]:
    """Between the start, which is a fact, and the end, which has its own measure."""
    if run["status"] != "finished" and "periods" not in run and not ("plan" in run and run["plan"]["steps"]):
        return  # the way to a settled state is no result
    for name, path in run.get("trace", {}).items():
        noise = _rounding(max(map(abs, path)))
        for time, value in zip(run.get("periods") or range(1, len(path)), path[1:-1], strict=False):
            yield _detail(f"{spell(name)} at {time}", value, noise)


def _spreads(run: Run, settling: float) -> Iterator[Measure]:
    if "draws" in run:
        yield _detail("share of unsettled draws", run["draws"]["unsettled"] or None)
    for words, spreads in (("", run.get("spread", {})), ("change in ", run.get("change_spread", {}))):
        for name, spread in spreads.items():
            figures, noise = cast(dict[str, float], spread), settling + _rounding(run["values"].get(name))
            for key, end in (("p05", "5%"), ("p95", "95%")):
                yield _detail(f"{end} of {words}{spell(name)}", figures[key], noise)
            for key in filter(figures.__contains__, ("rises", "falls")):
                yield _detail(f"chance that {spell(name)} {key}", figures[key])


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
    yield from _paths(run)
    yield from _spreads(run, settling)


def _scores(result: Mapping[str, Any]) -> Iterator[Measure]:
    for part in ("test", "train"):
        for name, value in result.get(part, {}).items():
            if isinstance(value, float | int):
                yield _headline(f"{part}.{name}", value)


def _floor(values: Iterable[object]) -> float:
    """What arithmetic leaves of a 0 among these, such as a correlation of 2e-16 beside one of 1."""
    return 1e-14 * max((abs(each) for each in values if isinstance(each, float)), default=0.0)


def _leaves(value: object, path: str, detail: bool, noise: float = 0.0) -> Iterator[Measure]:
    """Every number and text. An entry of a list goes by its own name, or else by its place from 1."""
    if isinstance(value, dict):
        noise = _floor(value.values())
        for key, inner in value.items():
            yield from _leaves(inner, f"{path}.{spell(str(key))}", detail, noise)
    elif isinstance(value, list | tuple):
        if all(isinstance(each, str) for each in value):
            yield Measure(path, ", ".join(value) or None, detail=detail)
            return
        names = [each.get("name") if isinstance(each, dict) else None for each in value]
        noise = _floor(value)
        named = None not in names and len(set(names)) == len(names)
        for at, (name, each) in enumerate(zip(names, value, strict=True), 1):
            inner = {key: each[key] for key in each if key != "name"} if named else each
            yield from _leaves(inner, f"{path}[{name if named else at}]", True, noise)
    elif isinstance(value, bool):
        yield Measure(path, "yes" if value else "no", detail=detail)
    elif isinstance(value, float | int | str):
        yield Measure(path, value, noise + _rounding(value), detail=detail)


def _network(result: Mapping[str, Any]) -> Iterator[Measure]:
    """All of its result, since what it learned can move while its scores stay."""
    from cmlang.networks.base import Solver

    if isinstance(kind := block_kind(result["kind"]), Solver):
        yield from (_headline(key, result[key]) for key in kind.headlines)
        for quantity, name, where, number in kind.records(dict(result)):
            yield Measure(f"{quantity} of {spell(name)} at {spell(where)}", number)
        return
    scores = {each.name: each for each in _scores(result)}
    yield from scores.values()
    for key, value in result.items():
        if key not in _STATED:
            yield from (each for each in _leaves(value, key, key in _DOUBTS) if each.name not in scores)


def _weights(links: list[Any]) -> Iterator[Measure]:
    for link in links:
        yield Measure(
            link_text(link["from"], link["to"], link["after"]), link["weight"], _rounding(link["weight"])
        )


def _panel(panel: PanelResult) -> Iterator[Measure]:
    yield from _weights(panel["links"])
    for pair in panel["likeness"]:
        groups = " and ".join(map(spell, pair["groups"]))
        shares = {"shared concepts": pair["concepts"], "shared links": pair["links"]}
        for words, value in (shares | {"same sign": pair["signs"], "cosine": pair["cosine"]}).items():
            yield Measure(f"{words} of {groups}", value, 1e-9)
    for link in panel["links"]:
        text = link_text(link["from"], link["to"], link["after"])
        yield _detail(f"drew {text}", link["drawn"])
        yield _detail(f"same sign on {text}", link["agreed"])
    for each in panel["by_group"]:
        text = link_text(each["from"], each["to"], each["after"])
        for group, weight in each["weights"].items():
            yield _detail(f"{text} by {spell(group)}", weight, 1e-12)


def _fit(fit: Mapping[str, Any]) -> Iterator[Measure]:
    yield from _scores(fit)
    yield from _weights(fit["links"])
    for name, each in fit["concepts"].items():
        for key in ("intercept", "rows", "r2", "rmse"):
            yield Measure(f"{key} of {spell(name)}", each[key], _rounding(each[key]))
    for link in fit["links"]:
        yield _detail(f"stderr of {link_text(link['from'], link['to'], link['after'])}", link["stderr"])
    yield from _leaves(fit["ranges"], "ranges", True)


def _sections(results: Results) -> Iterator[tuple[str, list[Measure]]]:
    missed = sum(not verdict["met"] for verdict in results["expectations"])
    yield "expect lines", [_headline("missed", missed)]
    for name, panel in results["panels"].items():
        yield f"panel {spell(name)}", list(_panel(panel))
    if fit := results.get("fit"):
        yield "learned weights", list(_fit(fit))
    yield "pruned links", list(_weights(results["pruned"]))
    if "baseline" in results:
        yield "baseline", list(_run(results["baseline"]))
    for name, block in results["blocks"].items():
        title = f"{block.get('kind')} {spell(name)}"
        if not runs_of(block):
            yield title, list(_network(block))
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
                moves.append(
                    Move(
                        section=section,
                        measure=name,
                        old=was,
                        new=now,
                        headline=either.headline,
                        detail=either.detail,
                    )
                )
    return moves
