"""Results as one tidy table: a row for each number."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple, cast

from cmlang.networks.kinds import block_kind
from cmlang.studies.results import PanelResult, Results, Run, at_rest, is_network, runs_of
from cmlang.tables.writing import delimited_text
from cmlang.text import link_text, printable
from cmlang.views.panels import link_name

if TYPE_CHECKING:
    from cmlang.networks.base import Solver


class Row(NamedTuple):
    block: str
    status: str
    quantity: str
    concept: str
    at: int | str
    value: float
    # What the block's vary lines give in this case.
    vary: dict[str, float | str]


def rows(results: Results) -> Iterator[Row]:
    """The baseline's rows have no block name, since a scenario may be called baseline."""
    for name, panel in results["panels"].items():
        yield from (Row(name, "panel", *number, {}) for number in _panel_numbers(panel))
    for estimate in results["fit"]["links"] if "fit" in results else ():
        pair = link_text(estimate["from"], estimate["to"], estimate["after"])
        for quantity, number in (("weight", estimate["weight"]), ("stderr", estimate["stderr"])):
            yield from [] if number is None else [Row("fit", "fit", quantity, pair, "", number, {})]
    for name, network in results["blocks"].items():
        for (*path, last), number in _leaves(network) if is_network(network) else ():
            yield Row(name, network["kind"], ".".join(path) or last, last if path else "", "", number, {})
        if is_network(network) and "train" not in network:
            records = cast("Solver", block_kind(network["kind"])).records(dict(network))
            yield from (Row(name, network["kind"], *record, {}) for record in records)
    baseline = [("", results["baseline"])] if "baseline" in results else []
    blocks = ((name, run) for name, block in results["blocks"].items() for run in runs_of(block))
    for block, run in (*baseline, *blocks):
        status = run["plan"]["status"] if "plan" in run else run["status"]
        for quantity, concept, at, value in _numbers(run):
            yield Row(block, status, quantity, concept, at, value, run.get("vary", {}))


def _panel_numbers(panel: PanelResult) -> Iterator[tuple[str, str, str, float]]:
    for link in panel["links"]:
        counts = {"weight": link["weight"], "drawn": link["drawn"], "agreed": link["agreed"]}
        yield from ((quantity, link_name(link), "", value) for quantity, value in counts.items())
    for each in panel["by_group"]:
        yield from (("group_weight", link_name(each), *weight) for weight in each["weights"].items())
    for pair in panel["likeness"]:
        shares = {"shared_concepts": pair["concepts"], "shared_links": pair["links"]}
        for quantity, value in (shares | {"same_sign": pair["signs"], "cosine": pair["cosine"]}).items():
            yield from [] if value is None else [(quantity, "", " and ".join(pair["groups"]), value)]


def _leaves(value: object) -> Iterator[tuple[tuple[str, ...], float]]:
    """Each number of a network's result that has a name, with its path."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from (((key, *path), number) for path, number in _leaves(inner))
    elif isinstance(value, int | float):
        yield (), value


def _numbers(run: Run) -> Iterator[tuple[str, str, int | str, float]]:
    periods = run.get("periods")
    finals = {"value": run["values"] if at_rest(run) else None, "change": run.get("change")}
    for quantity, values in (finals | {"low": run["low"], "high": run["high"]}).items():
        for name, value in (values or {}).items():
            yield quantity, name, periods[-1] if periods else "", value
    for prefix, spreads in (("", run.get("spread", {})), ("change_", run.get("change_spread", {}))):
        for name, spread in spreads.items():
            figures = cast(dict[str, float], spread)
            yield from ((prefix + key, name, periods[-1] if periods else "", figures[key]) for key in figures)
    if "draws" in run:
        yield "unsettled_draws", "", "", run["draws"]["unsettled"]
    times: list[int | str] = ["start", *periods] if periods else list(range(run["steps"] + 1))
    for name, path in run.get("trace", {}).items():
        yield from (("trace", name, at, value) for at, value in zip(times, path, strict=True))
    for name, band in run.get("bands", {}).items():
        for end, path in band.items():
            yield from ((f"trace_{end}", name, at, value) for at, value in zip(times, path, strict=True))
    if plan := run.get("plan"):
        for name, steps in plan["steps"].items():
            yield from (("step", name, at, step) for at, step in zip(times[1:], steps, strict=True))
        yield from (("held", name, "", value) for name, value in plan["held"].items())
        if plan["steps"]:
            costs = zip(times[1:], plan["cost_by_period"], strict=True)
            yield from (("cost", "", at, cost) for at, cost in costs)
        yield "total_cost", "", "", plan["cost"]
        if plan["chance"] is not None:
            yield "chance", "", "", plan["chance"]


def tidy_table(results: Results) -> list[list[float | str]]:
    """With its header. Each thing that a block varies adds a column."""
    blocks = (run for block in results["blocks"].values() for run in runs_of(block)[:1])
    varied = list(dict.fromkeys(name for run in blocks for name in run.get("vary", ())))
    table: list[list[float | str]] = [[*Row._fields[:-1], *(f"vary {name}" for name in varied)]]
    return table + [[*row[:-1], *(row.vary.get(name, "") for name in varied)] for row in rows(results)]


def csv_text(table: list[list[float | str]]) -> str:
    return delimited_text(
        [[printable(cell) if isinstance(cell, str) else cell for cell in row] for row in table]
    )
