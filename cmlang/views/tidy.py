"""Results as one tidy table: a row for each number."""

from collections.abc import Iterator
from typing import NamedTuple

from cmlang.studies.results import Results, Run, at_rest
from cmlang.tables.writing import delimited_text
from cmlang.text import printable


class Row(NamedTuple):
    block: str
    status: str
    quantity: str
    concept: str
    at: int | str
    value: float


def rows(results: Results) -> Iterator[Row]:
    """The baseline's rows have no block name, since a scenario may be called baseline."""
    for name, panel in results["panels"].items():
        for link in panel["links"]:
            pair = f"{link['from']} -> {link['to']}" + f" after {link['after']}" * bool(link["after"])
            counts = {"weight": link["weight"], "drawn": link["drawn"], "agreed": link["agreed"]}
            yield from (Row(name, "panel", quantity, pair, "", value) for quantity, value in counts.items())
    baseline = [("", results["baseline"])] if "baseline" in results else []
    for block, run in (*baseline, *results["blocks"].items()):
        status = run["plan"]["status"] if "plan" in run else run["status"]
        for quantity, concept, at, value in _numbers(run):
            yield Row(block, status, quantity, concept, at, value)


def _numbers(run: Run) -> Iterator[tuple[str, str, int | str, float]]:
    periods = run.get("periods")
    finals = {"value": run["values"] if at_rest(run) else None, "change": run.get("change")}
    for quantity, values in (finals | {"low": run["low"], "high": run["high"]}).items():
        for name, value in (values or {}).items():
            yield quantity, name, periods[-1] if periods else "", value
    times: list[int | str] = ["start", *periods] if periods else list(range(run["steps"] + 1))
    for name, path in run.get("trace", {}).items():
        yield from (("trace", name, at, value) for at, value in zip(times, path, strict=True))
    if plan := run.get("plan"):
        for name, steps in plan["steps"].items():
            yield from (("step", name, at, step) for at, step in zip(times[1:], steps, strict=True))
        yield from (
            ("cost", "", at, cost) for at, cost in zip(times[1:], plan["cost_by_period"], strict=True)
        )
        yield "total_cost", "", "", plan["cost"]


def as_csv(results: Results) -> str:
    cleaned = (
        row._replace(block=printable(row.block), concept=printable(row.concept)) for row in rows(results)
    )
    return delimited_text([Row._fields, *cleaned])
