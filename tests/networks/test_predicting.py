import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cmlang import CmError
from cmlang.networks.storage import FORMAT
from tests.networks.learners import model_of, sample, trained, warnings_of, write

SAVED = Path(__file__).parent / "format_1"
LINES = {
    "regression": "predict y from a, soil",
    "logit": "classify ok from a, soil",
    "factors": "inputs = a, b, y",
}


def growth(rain, start=1.0):
    """y = 1 + y[-1] / 2 + 2 rain, exactly."""
    return [start := 1 + start / 2 + 2 * each for each in rain]


RAIN = [1, 4, 2, 8, 5, 7, 3, 6]
HISTORY = pd.DataFrame({"year": range(2010, 2018), "rain": RAIN, "y": growth(RAIN)})
GROWTH = "predict y from lag(y, 1), rain"


def answers(network, folder, table, **options):
    found = network.predict(write(folder / "new.csv", table), **options).data
    return dict(zip(found["rows"], found["predictions"]["y"], strict=True))


def test_new_rows_in_another_form(tmp_path):
    table = sample().assign(y=lambda t: 2 * t.a + (t.soil == "sand"))
    model = model_of(tmp_path, table, "regression", "predict y from a, soil")
    new = "Plot;SOIL ;A\nP;Sand;1,5\nQ;peat;1\nR;clay;\nS;CLAY;-2\n"
    assert answers(model.network("net"), tmp_path, new) == pytest.approx(
        {"P": 4, "Q": None, "R": None, "S": -4}
    )
    assert 'no answer for 2 rows, for lack of a or soil (training never met "peat")' in warnings_of(model)
    with pytest.raises(CmError, match="has no column soil"):
        answers(model.network("net"), tmp_path, "a\n1\n")


@pytest.mark.parametrize("new", ["year,rain\n2019,1\n2018,3\n", "year,y,rain\n2018,,3\n2019,,1\n"])
def test_rows_that_continue_the_data(tmp_path, new):
    expected = dict(zip(["2018", "2019"], growth([3, 1], HISTORY.y[7]), strict=True))
    assert answers(trained(tmp_path, HISTORY, "regression", GROWTH), tmp_path, new) == pytest.approx(expected)


def test_history_is_only_what_came_just_before(tmp_path):
    network = trained(tmp_path, HISTORY, "regression", GROWTH)
    rewritten = answers(network, tmp_path, "year,rain\n2013,0\n2014,0\n")
    assert list(rewritten.values()) == pytest.approx(growth([0, 0], HISTORY.y[2]))
    with pytest.raises(CmError, match=r"for lack of y\[-1\]"):
        answers(network, tmp_path, "year,rain\n2020,1\n")


def test_rows_without_an_index(tmp_path):
    model = model_of(tmp_path, HISTORY.drop(columns="year"), "regression", GROWTH)
    network = model.network("net")
    assert answers(network, tmp_path, "y,rain\n10,0\n,1\n") == pytest.approx({"1": None, "2": 8})
    assert "taken to follow" not in warnings_of(model)
    assert list(answers(network, tmp_path, "rain\n3\n1\n").values()) == pytest.approx(
        growth([3, 1], HISTORY.y[7])
    )
    assert "taken to follow the last row of rows" in warnings_of(model)


def test_each_series_goes_on_from_its_own_end(tmp_path):
    south = HISTORY[:6].assign(y=growth(RAIN[:6], 50), farm="South")
    table = pd.concat([HISTORY.assign(farm="North"), south])
    network = trained(tmp_path, table, "regression", GROWTH, data="series = farm")
    found = answers(network, tmp_path, "farm,year,rain\nsouth,2016,0\nNorth,2018,0\nWest,2018,0\n")
    expected = {"south 2016": 1 + south.y[5] / 2, "North 2018": 1 + HISTORY.y[7] / 2, "West 2018": None}
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    ("index", "labels"),
    [
        (range(1980, 2020, 5), ["2020", "2025"]),
        (pd.date_range("2020-05-31", periods=8, freq="ME"), ["2021-01", "2021-02"]),
        (pd.date_range("2020-02-21", periods=8, freq="D"), ["2020-02-29", "2020-03-01"]),
        (pd.date_range("2021-01-04", periods=8, freq="7D"), ["2021-03-01", "2021-03-08"]),
        (pd.date_range("2021-01-06", periods=8, freq="B"), ["2021-01-18", "2021-01-19"]),
        (list("abcdefgh"), ["+1", "+2"]),
    ],
)
def test_steps_ahead(tmp_path, index, labels):
    path = growth([0] * 10, 100)
    network = trained(tmp_path, {"period": index, "y": path[:8]}, "regression", "predict y from lag(y, 1)")
    found = network.predict(ahead=2).data
    assert (found["rows"], found["predictions"]["y"]) == (labels, pytest.approx(path[8:]))
    assert found["predictions"]["low"][1] is None


def test_ahead_of_a_table_that_needs_history(tmp_path):
    table = {"year": range(2000, 2007), "y": [1, 1, 2, 3, 5, 8, 13]}
    network = trained(tmp_path, table, "regression", "predict y from lag(y, 1..2)")
    assert answers(network, tmp_path, "year,y\n2007,20\n", ahead=2) == pytest.approx({"2008": 33, "2009": 53})


def test_a_trend_goes_on_but_other_inputs_are_unknown(tmp_path):
    table = HISTORY.assign(y=3 * HISTORY.year)
    found = trained(tmp_path, table, "regression", "predict y from year").predict(ahead=2).data
    assert found["predictions"]["y"] == pytest.approx([3 * 2018, 3 * 2019])
    with pytest.raises(CmError, match="rain is not known 1 step ahead"):
        trained(tmp_path, HISTORY, "regression", GROWTH).predict(ahead=1)


@pytest.mark.parametrize("kind", LINES)
def test_a_saved_network_answers_as_before(tmp_path, kind):
    network = trained(tmp_path, sample(), kind, LINES[kind])
    network.save(tmp_path / "net.json")
    new, other = (
        write(tmp_path / "new.csv", sample(5, seed=1)),
        model_of(tmp_path, sample(seed=2), kind, LINES[kind]),
    )
    assert other.network("net", load=tmp_path / "net.json").predict(new).data == network.predict(new).data


@pytest.mark.parametrize("kind", LINES)
def test_files_of_format_1_still_open(tmp_path, kind):
    """They were learned from rows.csv beside them, and are never to be written again."""
    model = model_of(tmp_path, (SAVED / "rows.csv").read_text(), kind, LINES[kind])
    saved = model.network("net", load=SAVED / f"{kind}.json")
    assert repr(saved)
    for name, column in model.network("net").predict().data["predictions"].items():
        assert saved.predict().data["predictions"][name] == pytest.approx(
            column, abs=1e-4
        )  # rotation stops at 1e-5


def test_damaged_and_foreign_files_are_refused(tmp_path):
    model, text = model_of(tmp_path, sample(), "logit", LINES["logit"]), (SAVED / "logit.json").read_text()
    changed = json.loads(text)
    changed["state"]["weights"]["numbers"][0] += 1
    cuts = [text[:end] for end in np.linspace(0, len(text) - 2, 5, dtype=int)]
    for content in (*cuts, "[]", "{}", "a,b\n1,2\n", json.dumps(changed)):
        with pytest.raises(CmError, match="damaged"):
            model.network("net", load=write(tmp_path / "bad.json", content))
    with pytest.raises(CmError, match="later version"):
        model.network("net", load=write(tmp_path / "bad.json", json.dumps(changed | {"format": FORMAT + 1})))
    with pytest.raises(CmError, match="holds another network"):
        model.network("net", load=SAVED / "regression.json")
    indented = write(tmp_path / "good.json", json.dumps(json.loads(text), indent=2))
    assert model.network("net", load=indented).data["kind"] == "logit"


def test_saving_replaces_only_the_same_network(tmp_path):
    network = trained(tmp_path, sample(), "logit", LINES["logit"])
    for content in ("notes", (SAVED / "regression.json").read_text()):
        path = write(tmp_path / "kept.json", content)
        with pytest.raises(CmError, match="--force"):
            network.save(path)
        assert path.read_text() == content
    network.save(path, force=True)
    network.save(path)
    assert json.loads(path.read_text())["kind"] == "logit"


def test_words_match_however_their_accents_are_stored(tmp_path):
    table = {"soil": ["clay", "l\u00f6ss", "lo\u0308ss", "clay"], "y": [1, 3, 5, 1]}
    network = trained(tmp_path, table, "regression", "predict y from soil")
    assert list(answers(network, tmp_path, "soil\nLO\u0308SS\n").values()) == pytest.approx([4])


def test_a_saved_classifier_is_not_the_network_that_predicts_its_target(tmp_path):
    table = sample().assign(y=[0, 1] * 30)
    trained(tmp_path, table, "pnn", "classify y from a").save(tmp_path / "net.json")
    with pytest.raises(CmError, match="holds another network"):
        model_of(tmp_path, table, "pnn", "predict y from a").network("net", load=tmp_path / "net.json")
