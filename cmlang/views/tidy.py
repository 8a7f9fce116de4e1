"""Results as one tidy table: a row for each number."""

import csv
import io
from collections.abc import Iterator
from typing import NamedTuple

from cmlang.studies.results import Results, Run, at_rest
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


def as_spreadsheet_text(text: str) -> str:
    """A spreadsheet takes a cell that starts with one of these for a formula, unless a quote comes first."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def as_csv(results: Results) -> str:
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(Row._fields)
    for row in rows(results):
        writer.writerow(
            row._replace(block=as_spreadsheet_text(row.block), concept=as_spreadsheet_text(row.concept))
        )
    return output.getvalue()
