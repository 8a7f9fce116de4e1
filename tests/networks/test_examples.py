"""Inputs, splits and the naive baseline, which all kinds share."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from cmlang import CmError
from tests.networks.learners import model_of, sample, trained, values, warnings_of


def test_lags_keep_to_their_series_and_skip_gaps(tmp_path):
    table = sample().assign(year=[*range(1990, 2020)] * 2, farm=["north"] * 30 + ["south"] * 30).drop([7, 40])
    line = "predict y from lag(y, 1..2), power(lag(a, 1), 2)"
    model = model_of(tmp_path, table.sample(frac=1, random_state=0), "regression", line, data="series = farm")
    result = model.network("net").data
    known = table.set_index(["farm", "year"])
    rows = [
        [1, known.y[farm, year - 1], known.y[farm, year - 2], known.a[farm, year - 1] ** 2, y]
        for (farm, year), y in known.y.items()
        if (farm, year - 1) in known.index and (farm, year - 2) in known.index
    ]
    assert result["inputs"] == ["y[-1]", "y[-2]", "a[-1]^2"]
    x, y = np.array(rows)[:, :-1], np.array(rows)[:, -1]
    assert_allclose(values(result, "coefficients"), np.linalg.lstsq(x, y)[0])
    assert result["naive"]["rmse"] == pytest.approx(np.sqrt(((y - x[:, 1]) ** 2).mean()))
    assert "leaves out 4 of 54 rows, for lack of a row that the index skips" in warnings_of(model)


def test_every_way_to_name_a_column(tmp_path):
    table = sample().rename(columns={"a": "Rain (mm)", "b": "Sun Hours", "y": "Crop yield", "soil": "T"})
    table["c"] = table["Sun Hours"] ** 3
    options = {"data": 'column ground = "T"', "top": 'concept crop "Crop yield"'}
    line = 'predict crop from `Rain (mm)`, "sun hours", ground, C'
    result = trained(tmp_path, table, "regression", line, **options).data
    assert result["inputs"] == ["Rain (mm)", "sun hours", "ground=loam", "ground=sand", "C"]


def test_a_star_leaves_out_names_and_empty_columns(tmp_path):
    table = (
        sample().drop(columns="ok").assign(name=[f"farm {at}" for at in range(60)], notes="", year=range(60))
    )
    assert trained(tmp_path, table, "regression", "predict y from *").data["inputs"] == [
        *("a", "b", "soil=loam", "soil=sand")
    ]


def test_column_lines_may_swap_names(tmp_path):
    table = sample()[["a", "b", "y"]].assign(y=lambda t: 2 * t.a - t.b)
    network = trained(
        tmp_path, table, "regression", "predict y from a, b", data='column a = "b"\ncolumn b = "a"'
    )
    assert network.data["coefficients"]["a"] == pytest.approx(-1)
    assert_allclose(network.predict().data["predictions"]["y"], table.y)


@pytest.mark.parametrize(("amount", "rows"), [("20%", 12), ("30", 30), ("0", 0), ("1", 1), ("0.1", 6)])
def test_the_last_rows_are_tested_and_teach_nothing(tmp_path, amount, rows):
    table, lines = sample().assign(year=range(60)), ("predict y from a, b", f"test = {amount}")
    learned, tested = table[: 60 - rows], table[60 - rows :]
    result = trained(tmp_path, table[::-1], "regression", *lines).data
    weights = np.linalg.lstsq(learned[["a", "b"]].assign(one=1)[["one", "a", "b"]], learned.y)[0]
    assert_allclose(values(result, "coefficients"), weights)
    if rows:
        errors = tested.y - weights[0] - tested[["a", "b"]] @ weights[1:]
        assert result["test"]["rmse"] == pytest.approx(np.sqrt((errors**2).mean()))
    assert ("test" in result) == bool(rows)


@pytest.mark.parametrize("amount", ["100%", "60", "1.5", "-1"])
def test_impossible_amounts(tmp_path, amount):
    with pytest.raises(CmError):
        trained(tmp_path, sample(), "regression", "predict y from a", f"test = {amount}")


def test_scaling_comes_from_the_training_rows(tmp_path):
    table, lines = sample().assign(year=range(60)), ("inputs = a, b, y", "test = 10", "count = 1")
    before = trained(tmp_path, table, "factors", *lines).predict().data["predictions"]["factor1"]
    table.loc[50:, "a"] = 1e6
    after = trained(tmp_path, table, "factors", *lines).predict().data["predictions"]["factor1"]
    assert after[:50] == before[:50]


def test_a_seeded_split_keeps_the_shares_of_the_classes(tmp_path):
    table = sample(100).assign(ok=["yes"] * 20 + ["no"] * 80)
    results = [
        trained(tmp_path, table, "logit", "classify ok from a", "test = 25%", f"seed = {seed}").data
        for seed in (1, 1, 2)
    ]
    assert results[0] == results[1] != results[2]
    for result in results:
        assert [sum(row.values()) for row in result["test"]["confusion"].values()] == [20, 5]
        assert result["naive"]["accuracy"] == 0.8


def test_a_target_called_time_is_no_index(tmp_path):
    table = pd.DataFrame({"time": [5, 3, None, 9, 4, 8], "km": [2.5, 1.5, 1, 4.5, 2, 4]})
    result = trained(tmp_path, table, "regression", "predict time from km").data
    assert result["coefficients"]["km"] == pytest.approx(2)
    assert result["naive"]["by"] == "the mean"
