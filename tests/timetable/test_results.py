"""What a timetable says: its reasons, its error signal and its tables."""

import csv
import json
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from cmlang import CmError, diff
from cmlang.cli import cm
from cmlang.networks.timetable.error_signal import error_signal
from tests.networks.learners import warnings_of
from tests.timetable.lines import CROSSING, model_of, solved

LONG = "from,to,run,tracks\nAsh,Birch,100,1\n"


@pytest.mark.parametrize(
    ("train", "said"),
    [
        ("a,Ash,Dale,23:31,24:00", "a does not arrive: it needs 29 minutes from 23:31"),
        ("a,Ash,Dale,8:00,8:20", "a cannot arrive by 08:20: on an empty line it arrives at 08:29"),
        ("a,Ash,Dale,23:00,0:20", "nothing wraps at midnight"),
        ("a,Ash,Birch,8:00,9:40", "a arrives before 09:40: it waits at most 89 minutes"),
    ],
)
def test_a_train_that_cannot_make_it_is_named(tmp_path, train, said):
    model = model_of(tmp_path, train)
    model.network("day")
    assert said in warnings_of(model)


def test_the_last_minute_and_the_longest_wait_are_within_reach(tmp_path):
    model = model_of(tmp_path, "a,Ash,Dale,23:30,23:59\nb,Ash,Birch,8:00,9:39\n")
    assert (model.network("day").data["error"], warnings_of(model)) == (0, "")
    assert solved(tmp_path, "b,Ash,Birch,8:00,9:40\n")["delays"] == {"b": -1}


def test_a_train_that_finds_no_gap_is_told_where_and_when(tmp_path):
    trains = "a,Ash,Birch,8:00,9:40\nb,Birch,Ash,8:01,9:41\n"
    result = solved(tmp_path, trains, "epochs = 1", sections=LONG)
    assert result["missing"]["b"].startswith(
        "other trains close the section from Birch to Ash between 08:01 and 09:30"
    )
    assert result["error"] == 1440**2


def test_a_train_that_is_held_up_until_midnight(tmp_path):
    trains = "a,Birch,Ash,23:25,23:35\nb,Ash,Dale,23:26,23:55\nc,Birch,Ash,23:45,23:55\n"
    result = solved(tmp_path, trains, "epochs = 1")
    assert "it reaches Birch at 23:48, too late" in result["missing"]["b"]
    assert "from Birch to Ash between 23:45 and 23:49" in result["missing"]["c"]


def test_without_numba(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)
    with pytest.raises(CmError, match=r"(?s)needs numba.*\[timetable\]"):
        solved(tmp_path)


def test_autocorrelation_follows_its_formula():
    errors = np.random.default_rng(0).integers(0, 1000, 200)
    centred = np.log1p(errors) - np.log1p(errors).mean()
    wanted = [centred[lag:] @ centred[: 200 - lag] / (centred @ centred) for lag in range(37)]
    assert error_signal(errors)["autocorrelation"] == pytest.approx(wanted)


def test_the_trend_is_what_is_left_without_a_cycle_of_twelve():
    epochs = np.arange(240)
    trend = 20 - epochs / 50
    errors = np.expm1(trend + np.sin(2 * np.pi * epochs / 12)).round().astype(int)
    assert error_signal(errors)["trend"] == pytest.approx(np.expm1(trend), rel=1e-4)


@pytest.mark.parametrize("errors", [[0], [7, 0], [0] * 3, [0] * 50, [5] * 24, [9, 4, 0]])
def test_short_and_level_histories_are_their_own_trend(errors):
    signal = error_signal(np.array(errors))
    assert signal["trend"] == pytest.approx(errors)
    assert np.isfinite(signal["autocorrelation"]).all()


def test_a_long_history_keeps_the_least_of_each_stretch():
    errors = np.random.default_rng(0).integers(0, 1000, 4001)
    signal = error_signal(errors)
    assert signal["epochs_per_point"] == 3
    assert signal["history"] == [min(errors[at : at + 3]) for at in range(0, 4001, 3)]


def called(folder, command, *words):
    return CliRunner().invoke(cm, [command, str(folder / "m.cm"), *words])


def test_csv_and_json(tmp_path):
    model_of(tmp_path, "=1+1,Ash,Cedar,8:00,8:22\n")
    rows = list(csv.reader(called(tmp_path, "predict", "day", "--csv").stdout.splitlines()))
    stops = [["Ash", "", "08:00"], ["Birch", "08:10", "08:10"], ["Cedar", "08:22", ""]]
    assert rows[1:] == [["'=1+1", *stop] for stop in stops]
    tidy = called(tmp_path, "run", "--csv").stdout
    assert "'=1+1" in tidy and ",=1+1" not in tidy
    result = json.loads(called(tmp_path, "run", "--json").stdout)["blocks"]["day"]
    assert result["trains"]["=1+1"][1] == {"station": "Birch", "arrive": 490, "depart": 490}


@pytest.mark.parametrize("trains", ["<i>,Ash,Dale,23:50,23:59\n", CROSSING.replace("up", "<i>")])
def test_the_report_keeps_names_as_text(tmp_path, trains):
    model_of(tmp_path, trains)
    assert called(tmp_path, "report").exit_code == 0
    page = (tmp_path / "m.html").read_text("utf-8")
    assert "&lt;i&gt;" in page and "<i>" not in page


def test_diff_shows_the_times_that_moved(tmp_path):
    for name, times in (("old", "8:00,8:10"), ("new", "8:03,8:10")):
        (tmp_path / name).mkdir()
        model_of(tmp_path / name, f"a,Ash,Birch,{times}\n")
    moves = diff(tmp_path / "old" / "m.cm", tmp_path / "new" / "m.cm").results
    assert {move["measure"]: (move["old"], move["new"]) for move in moves} == {
        "error": (0, 3**2),
        "depart of a at Ash": (480, 483),
        "arrive of a at Birch": (490, 493),
    }


def test_it_gives_no_concept_a_value(tmp_path):
    with pytest.raises(CmError, match="day is a timetable, which predicts nothing"):
        model_of(tmp_path, top="concept a = 1\nconcept b by day\na -> b : 1")
