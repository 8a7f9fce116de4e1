import csv
import io
import json
import subprocess
import sys

import pytest

PLAN = """
rule = dendritic
periods = 2021..2022
concept `=effort` = 4
concept score = 10
`=effort` -> score : 0.5
goal up {
  reach score >= 13
  lever `=effort` step 0..5 cost 2
  budget = 20
}
"""
MAP = "squash = linear\nconcept rain = 2\nconcept crop\nrain -> crop : 3\nscenario dry { hold rain = 1 }\n"


@pytest.fixture
def cm(tmp_path):
    def call(*words, files=None, before=""):
        for name, text in (files or {}).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8")
        command = [sys.executable, "-c", f"{before}\nfrom cmlang.__main__ import main; main()", *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")

    return call


def test_json_is_all_that_standard_output_holds(cm):
    done = cm("run", "m.cm", "--json", files={"m.cm": PLAN + "concept lone = 1\n"})
    plan = json.loads(done.stdout)["blocks"]["up"]["plan"]
    assert (done.returncode, plan["cost"], plan["steps"]) == (0, 3 / 0.5 * 2, {"=effort": [3, 3]})
    assert "warning: lone has no links" in done.stderr


def test_csv_is_tidy_and_keeps_a_formula_as_text(cm):
    rows = list(csv.DictReader(io.StringIO(cm("run", "m.cm", "--csv", files={"m.cm": PLAN}).stdout)))
    steps = [(row["concept"], row["at"], float(row["value"])) for row in rows if row["quantity"] == "step"]
    assert steps == [("'=effort", "2021", 3), ("'=effort", "2022", 3)]


def test_a_missed_goal_fails_run_but_not_test(cm):
    assert cm("run", "m.cm", "--set", "budget=11", files={"m.cm": PLAN}).returncode == 1
    text = PLAN.replace("budget = 20", "budget = 11\nexpect plan.status = infeasible")
    assert cm("test", "m.cm", files={"m.cm": text}).returncode == 0


def test_set_and_trace_and_named_blocks(cm):
    text = MAP + "scenario wet { hold rain = 9 }"
    result = json.loads(
        cm("run", "m.cm", "dry", "--set", "rain=5", "--trace", "--json", files={"m.cm": text}).stdout
    )
    assert result["baseline"]["trace"]["crop"] == [0, 15, 15]
    assert {name: run["change"]["crop"] for name, run in result["blocks"].items()} == {"dry": 3 - 15}


def test_a_missed_expectation_is_shown_with_its_line(cm):
    done = cm("test", ".", files={"sub/m.cm": MAP + "expect crop = 7\n"})
    assert done.returncode == 1
    assert "m.cm:6:1: missed: expect crop = 7\n  but crop is 6" in done.stdout


def test_a_folder_may_hold_parts_that_cannot_stand_alone(cm):
    files = {
        "part.cm": "concept a = ?\nconcept b\na -> b : 1",
        "whole.cm": 'use "part.cm"\nset a = 0\nexpect b = 0.5',
    }
    assert cm("test", ".", files=files).stdout == "1 of 1 expectation met.\n"
    assert cm("check", "part.cm").returncode == 2


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["run", "m.cn"], "did you mean"),
        (["run", "."], "not a file"),
        (["run", "m.cm", "dyr"], "did you mean dry?"),
        (["run", "m.cm", "--set", "rian=1"], "did you mean rain?"),
        (["run", "m.cm", "--set", "rain"], "NAME=VALUE"),
        (["run", "m.cm", "--json", "--csv"], "choose one"),
    ],
)
def test_a_faulty_call_exits_2_with_its_cause(cm, words, said):
    done = cm(*words, files={"m.cm": MAP})
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr
    assert "Traceback" not in done.stderr


SHOW_IMPORTS = "import atexit, sys; atexit.register(lambda: print(sorted(sys.modules)))"


def test_a_plain_run_does_not_wait_for_the_tables_or_networks(cm):
    done = cm("run", "m.cm", files={"m.cm": MAP}, before=SHOW_IMPORTS)
    assert done.returncode == 0
    assert "'cmlang.engine.iterated'" in done.stdout
    assert not [name for name in ("cmlang.tables.frame", "cmlang.ir.learning") if f"'{name}'" in done.stdout]


def test_check_reports_every_error_and_imports_no_heavy_library(cm):
    text = PLAN + "score -> `=effort` : 0.1\nx -> score : 1\nscore -> y : 1\n"
    done = cm("check", "m.cm", files={"m.cm": text}, before=SHOW_IMPORTS)
    assert done.returncode == 2
    assert "1 model: 2 errors, 0 warnings." in done.stdout
    assert not [
        name for name in ("scipy", "highspy", "piqp", "statsmodels", "numba") if f"'{name}'" in done.stdout
    ]
