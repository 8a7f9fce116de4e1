"""New rows that lie outside the training data, or come from Python."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cmlang import CmError
from tests.networks.learners import model_of, trained, warnings_of, write

YEARS = pd.DataFrame({"year": range(2010, 2018), "rain": [1, 4, 2, 8, 5, 7, 3, 60.0]})
YEARS["y"] = 1 + 2 * YEARS.rain


@pytest.mark.parametrize("loaded", [False, True])
def test_an_input_outside_the_training_rows_is_named(tmp_path, loaded):
    """The 60 is in the test row, so training saw 1 to 8."""
    lines = "regression", "predict y from power(rain, 1..2)", "test = 1"
    model = model_of(tmp_path, YEARS, *lines)
    network = model.network("net")
    if loaded:
        network.save(tmp_path / "net.json")
        model = model_of(tmp_path, YEARS.assign(rain=YEARS.rain * 100), *lines)
        network = model.network("net", load=tmp_path / "net.json")
    assert "outside" not in network.predict(write(tmp_path / "new.csv", {"rain": [1, 8]})).data
    assert not model.warnings
    answers = network.predict(write(tmp_path / "new.csv", "rain\nNA\n-2\n50\n3\n"))
    assert json.loads(answers.to_json())["outside"] == [
        {"input": "rain", "rows": 2, "row": "3", "value": 50, "low": 1, "high": 8}
    ]
    assert "rain reaches 50, and the network net saw only 1 to 8" in warnings_of(model)


def test_a_file_of_format_2_still_opens(tmp_path):
    """It learned y = 3 + 2 rain on rain from 1 to 8, and is never to be written again."""
    saved = Path(__file__).parent / "format_2" / "regression.json"
    network = model_of(tmp_path, YEARS, "regression", "predict y from rain").network("net", load=saved)
    answers = network.predict(write(tmp_path / "new.csv", {"rain": [5, 10]})).data
    assert answers["predictions"]["y"] == pytest.approx([13, 23])
    assert [(each["value"], each["low"], each["high"]) for each in answers["outside"]] == [(10, 1, 8)]


def test_only_a_value_that_an_answer_reads_counts(tmp_path):
    network = trained(tmp_path, YEARS, "regression", "predict y from lag(rain, 1)")
    assert "outside" not in network.predict().data
    (found,) = network.predict(ahead=1).data["outside"]
    assert (found["row"], found["value"], found["high"]) == ("2018", 60, 8)


def test_a_forecast_that_feeds_itself_counts(tmp_path):
    network = trained(tmp_path, {"y": 2.0 ** np.arange(6)}, "regression", "predict y from lag(y, 1)")
    (found,) = network.predict(ahead=3).data["outside"]
    assert (found["rows"], found["value"], found["high"]) == (3, pytest.approx(128), 16)


def test_a_dataframe_gets_its_answers_on_its_own_index(tmp_path):
    table = YEARS.drop(columns="year").assign(wet=[True, False] * 4, soil=list("aabbaabb"))
    table["y"] += 10 * table.wet + 100 * (table.soil == "b")
    network = trained(tmp_path, table, "regression", "predict y from rain, wet, soil")
    new = pd.DataFrame(
        {
            "Rain": pd.array([3, None, 1234], dtype="Int64"),
            "wet": [True, None, False],
            "soil": pd.Categorical(["b", None, "a"]),
        },
        index=[7, 2, 5],
    )
    found = network.predict(new).to_pandas()
    assert list(found) == ["row", "y", "low", "high"]
    pd.testing.assert_series_equal(found.y, pd.Series([117, np.nan, 2469], [7, 2, 5], name="y"))


MONTHS = pd.to_datetime(["2020-10-01", "2020-09-01"])


@pytest.mark.parametrize(
    "new",
    [
        pd.DataFrame({"month": MONTHS, "rain": [3, 2]}),
        pd.DataFrame({"rain": [3, 2]}, index=MONTHS.rename("month")),
        pd.DataFrame({"rain": [3, 2]}, index=MONTHS),
    ],
)
def test_the_dates_of_a_dataframe_continue_the_data(tmp_path, new):
    table = YEARS.drop(columns="year").assign(month=pd.date_range("2020-01-01", periods=8, freq="MS"))
    table["y"] = table.rain + 10 * table.rain.shift(1, fill_value=0)
    network = trained(tmp_path, table, "regression", "predict y from rain, lag(rain, 1)")
    assert network.predict(new).to_pandas().y.tolist() == pytest.approx([23, 602])
    with pytest.raises(CmError, match="not known"):
        network.predict(new, ahead=1)


@pytest.mark.parametrize(
    ("options", "fault", "words"),
    [
        ({"ahead": 1.5}, TypeError, "got 1.5 for ahead, which takes a whole number"),
        ({"ahead": "2"}, TypeError, "whole number"),
        ({"ahead": -1}, CmError, "ahead cannot be -1"),
        ({"table": np.ones((2, 1))}, TypeError, "pandas DataFrame"),
        ({"table": YEARS, "sheet": "a"}, CmError, "has no sheets"),
        ({"table": YEARS[["y"]]}, CmError, "the DataFrame has no column rain"),
        ({"table": YEARS[:0]}, CmError, "the DataFrame has no rows"),
        ({"table": pd.DataFrame()}, CmError, "the DataFrame is empty"),
        ({"table": pd.DataFrame({"rain": [1, np.inf]})}, CmError, "beyond the limit"),
    ],
)
def test_a_wrong_call_says_what_to_write(tmp_path, options, fault, words):
    with pytest.raises(fault, match=words):
        trained(tmp_path, YEARS, "regression", "predict y from rain").predict(**options)
