"""Invented tables with the habits of published university rankings."""

import csv

import numpy as np
import openpyxl
import pytest

from cmlang import CmError
from tests.networks.learners import model_of, warnings_of

SCORES = np.random.default_rng(3).uniform(10, 100, (30, 2)).round(1).tolist()
RANKS = ["1", "=2", "=2", *map(str, range(4, 11)), *["601+"] * 10, *["801-1000"] * 10]


def overall(row):
    exact = round(0.6 * SCORES[row][0] + 0.4 * SCORES[row][1], 2)
    return exact if row < 10 else f"{row}.2–{row}.9" if row < 28 else ["-", "n/a"][row - 28]


def learned(folder, rows, suffix, line, data=""):
    file = f"ranking.{suffix}"
    if suffix == "csv":
        with open(folder / file, "w", newline="", encoding="utf-8") as stream:
            csv.writer(stream).writerows(rows)
    else:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cell in (cell for row in book.active for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
        book.save(folder / file)
    model = model_of(folder, None, "regression", line, data=data, file=file)
    return model.network("net"), warnings_of(model)


def two_levels(score_first, codes, merged):
    def pair(score, rank):
        return [score, rank] if score_first else [rank, score]

    upper = [
        "Academic Reputation",
        "Academic Reputation" * (not merged),
        "Citations",
        "Citations" * (not merged),
    ]
    return [
        ["Example University Rankings"],
        [],
        [2024, 2023, "Institution", "Classification", "", *upper, "Overall"],
        ["RANK", "RANK", "", "SIZE", "FOCUS", *pair("SCORE", "RANK") * 2, "SCORE"],
        *[["now", "then", "name", "size", "focus", *pair("ar", "arr"), *pair("c", "cr"), "all"]] * codes,
        *(
            [RANKS[row], RANKS[row], f"U{row}", "L", "FC", *pair(a, RANKS[row]), *pair(b, row), overall(row)]
            for row, (a, b) in enumerate(SCORES)
        ),
        [],
        ["Source: invented"],
    ]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("form", [(True, 0, True), (False, 0, True), (False, 1, True), (False, 0, False)])
@pytest.mark.parametrize(
    "line",
    [
        "predict Overall from `Academic Reputation`, Citations",
        'predict "Overall Score" from "Academic Reputation Score", citations_score',
    ],
)
def test_an_indicator_means_its_score(tmp_path, suffix, form, line):
    network, warnings = learned(tmp_path, two_levels(*form), suffix, line)
    assert list(network.data["coefficients"].values()) == pytest.approx([0, 0.6, 0.4], abs=1e-9)
    assert 'no number in 20 rows: "10.2–10.9", "-", "n/a", "11.2–11.9"' in warnings
    assert network.predict(tmp_path / f"ranking.{suffix}").data["rows"] == [f"U{row}" for row in range(30)]


def test_where_keeps_shared_ranks(tmp_path):
    line, data = "predict Overall from `Citations Rank`", 'where "2024 Rank" <= 700'
    network, warnings = learned(tmp_path, two_levels(True, 0, True), "csv", line, data)
    assert network.data["train"]["rows"] == 10
    assert '"601+" and "801-1000" count as missing' in warnings


def key_statistics():
    rows = [
        [RANKS[row], f"U{row}", f"{round(a * 400):,}", f"{round(b)}%", f"{46 + row % 3} : {54 - row % 3}"]
        for row, (a, b) in enumerate(SCORES)
    ]
    rows = [[*row, round(a * 400) / 1000 + round(b) / 2] for row, (a, b) in zip(rows, SCORES, strict=True)]
    rows[5][3] = "n/a"
    return [["Rank", "Name", "Students", "International", "Female:Male", "Overall"], *rows]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_thousands_percentages_and_ratios(tmp_path, suffix):
    # As text in a workbook, 7,080 could also be 7.08.
    data = 'decimal = "."' * (suffix == "xlsx")
    network, warnings = learned(tmp_path, key_statistics(), suffix, "predict Overall from *", data)
    expected = {"intercept": 0, "Rank": 0, "Students": 0.001, "International": 50}
    assert network.data["coefficients"] == pytest.approx(expected, abs=1e-8)
    assert '"n/a" counts as missing' in warnings
    assert "leaves out Name and `Female:Male`" in warnings
    with pytest.raises(CmError, match="holds ratios"):
        learned(tmp_path, key_statistics(), suffix, "predict Overall from `Female:Male`", data)
