"""A network's results and answers in words and tables."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from cmlang.networks.base import Listing, Solver
from cmlang.networks.kinds import block_kind
from cmlang.networks.outside import OutsideInput
from cmlang.networks.predicting import Predictions
from cmlang.text import counted, listed, spell
from cmlang.views.captions import outside_words
from cmlang.views.layout import cell, figures
from cmlang.views.parts import Parts, paragraph, spaced, table

_MOST_CLASSES = 12


def _with_lags_joined(names: Sequence[str]) -> list[str]:
    """Three or more lags of one column in a row become "x[-1] to x[-3]"."""

    def run_of(item: tuple[int, str]) -> tuple[str, int]:
        at, name = item
        lagged = re.fullmatch(r"(.*)\[-(\d+)\]", name)
        return (lagged[1] + "[", int(lagged[2]) - at) if lagged else (name, at)

    runs = ([name for _, name in run] for _, run in groupby(enumerate(names), run_of))
    return [name for run in runs for name in ([f"{run[0]} to {run[-1]}"] if len(run) > 2 else run)]


def network_parts(result: Mapping[str, Any]) -> Iterator[Listing | str]:
    """Paragraphs and tables, in reading order."""
    if isinstance(kind := block_kind(result["kind"]), Solver):
        yield from kind.describe(dict(result))
        return
    inputs, rows = (
        listed(_with_lags_joined(result["inputs"]), most=8),
        counted(result["train"]["rows"], "row"),
    )
    what = f"{listed(result['targets'])} from {inputs}" if result["targets"] else inputs
    yield f"{what}, learned on {rows} of {spell(result['data'])}."
    if shares := result.get("strongest"):
        yield Listing(
            ["Strongest on the training rows", "share of the effect"],
            [[name, f"{share:.0%}"] for name, share in shares.items()],
        )
    yield from kind.describe(dict(result))
    if "naive" not in result:
        return
    judged, naive = result.get("test", result["train"]), result["naive"]
    keys = ["accuracy"] if "classes" in result else ["rmse", "mae", "r2"]
    scores = {part: result[part] for part in ("train", "test") if part in result}
    scores |= {f"  {name}": each for name, each in judged.get("targets", {}).items()}
    scores[f"guessing {naive['by']}"] = naive
    yield Listing(
        ["", "rows", *keys],
        [[name, f"{each['rows']:,}", *(each[key] for key in keys)] for name, each in scores.items()],
    )
    ours, theirs = (-(each["accuracy"]) if "classes" in result else each["rmse"] for each in (judged, naive))
    if ours is None or (theirs is not None and ours >= theirs):
        yield f"It does no better than guessing {naive['by']}."
    if 0 < len(classes := result.get("classes", ())) <= _MOST_CLASSES:
        counts = [
            [f"is {name}", *(f"{count:,}" for count in row.values())]
            for name, row in judged["confusion"].items()
        ]
        yield Listing([f"{'Test' if 'test' in result else 'Training'} rows, taken for", *classes], counts)


def network_lines(result: Mapping[str, Any]) -> Parts:
    sections = (
        [line for text in part.split("\n") for line in paragraph(text)]
        if isinstance(part, str)
        else table(part.header, [list(map(cell, row)) for row in part.rows])
        for part in network_parts(result)
    )
    return spaced(sections)


def outside_warning(network: str, outside: list[OutsideInput]) -> str:
    first, *others = outside
    words = outside_words(spell(first["input"]), first["value"], spell(network), first["low"], first["high"])
    more = f", like those for {counted(first['rows'] - 1, 'other row')}" * (first["rows"] > 1)
    also = f"; also outside: {listed([spell(each['input']) for each in others], most=6)}" if others else ""
    return f"outside the training data: {words}, so its answer for row {first['row']} is a guess{more}{also}"


def answer_table(answers: Predictions) -> list[list[Any]]:
    columns = answers["predictions"]
    filled = (["" if value is None else value for value in column] for column in columns.values())
    return [["row", *columns], *map(list, zip(answers["rows"], *filled, strict=True))]


def answer_lines(answers: Predictions) -> Parts:
    columns = []
    for values in answers["predictions"].values():
        numbers = iter(figures((value for value in values if isinstance(value, float)), digits=5))
        columns.append([next(numbers) if isinstance(value, float) else cell(value) for value in values])
    return table(["", *answers["predictions"]], list(zip(answers["rows"], *columns, strict=True)))
