"""Results that move while the final values and the scores stay as they were."""

from pathlib import Path

import numpy as np
import pytest

import cmlang

RAISED = """
rule = dendritic
periods = 1..3
concept a = 1
concept b = 2
a -> b : {}
scenario s {{
  raise a by 2 at {}
}}
""".format


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def compared(old, new, tables=("", "")):
    for side, model, table in zip(("old", "new"), (old, new), tables, strict=True):
        Path(side).mkdir()
        Path(side, "m.cm").write_text(model, encoding="utf-8")
        Path(side, "t.csv").write_text(table, encoding="utf-8")
    return cmlang.diff("old/m.cm", "new/m.cm", jobs=1)


def moved(found):
    return {each["measure"]: (each["old"], each["new"]) for each in found.results}


def network(kind, body):
    return f'data t = "t.csv"\n{kind} n {{\n{body}\n}}\n'


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


def test_a_wider_range_moves_the_spread():
    found = moved(compared(RAISED("0.4..0.6", 1), RAISED("0.1..0.9", 1)))
    assert "b" not in found
    assert found["5% of change in b"] == pytest.approx((2 * 0.41, 2 * 0.14), abs=0.02)
    assert found["95% of change in b"] == pytest.approx((2 * 0.59, 2 * 0.86), abs=0.02)


def test_a_later_step_moves_the_periods_before_it():
    assert moved(compared(RAISED(0.5, 1), RAISED(0.5, 2))) == {"a at 1": (3, 1), "b at 1": (3, 2)}


def test_a_regression_with_the_same_errors_has_other_coefficients():
    rows = [(1, 2), (2, 5), (3, 5), (4, 9)]
    model = network("regression", "predict y from x")
    tables = table("x,y", rows), table("x,y", [(2 * x, y) for x, y in rows])
    slope = np.polyfit(*zip(*rows, strict=True), 1)[0]
    found = moved(compared(model, model, tables))
    assert found["coefficients.x"] == pytest.approx((slope, slope / 2))
    assert "train.rmse" not in found


def test_a_logit_with_the_same_accuracy_has_other_odds():
    rows = [(0, 0)] * 3 + [(0, 1), (1, 0)] + [(1, 1)] * 3
    model = network("logit", "classify y from x")
    found = moved(compared(model, model, (table("x,y", rows), table("x,y", [(2 * x, y) for x, y in rows]))))
    assert found["odds_ratios.x"] == pytest.approx((9, 3))


@pytest.mark.parametrize(
    ("kind", "setting", "measure"),
    [("factors", "count = 1", "eigenvalues[1]"), ("som", "grid = (2, 2)", "scales.a")],
)
def test_a_changed_cell_moves_a_kind_without_scores(kind, setting, measure):
    random = np.random.default_rng(0)
    old = (random.normal(size=(30, 1)) + random.normal(size=(30, 3))).round(3)
    new = old.copy()
    new[0, 0] += 2
    model = network(kind, f"inputs = a, b, c\n{setting}")
    found = moved(compared(model, model, (table("a,b,c", old), table("a,b,c", new))))
    expected = [
        rows[:, 0].std() if kind == "som" else np.linalg.eigvalsh(np.corrcoef(rows.T))[-1]
        for rows in (old, new)
    ]
    assert found[measure] == pytest.approx(expected)


def test_a_memory_shows_its_patterns_as_text():
    model = network("hopfield", "inputs = *")
    tables = [table("@all,b,c,d", [(1, 0, 1, 0), (0, 1, 0, 1), (first, 1, 1, 0)]) for first in (1, 0)]
    found = compared(model, model, tables)
    assert moved(found)["stored[3].on"] == ("@all, b, c", "b, c")
    assert "| `stored[3].on` | `@all, b, c` | `b, c` |  |" in found.to_markdown().splitlines()


def test_a_member_in_another_group_moves_the_likeness():
    for name, weight in (("x", 0.2), ("y", -0.4), ("z", 0.8)):
        Path(f"{name}.csv").write_text(f"from,to,weight\na,b,{weight}\n", encoding="utf-8")
    panel = 'panel p {{\nuse "../x.csv" group f\nuse "../y.csv" group g\nuse "../z.csv" group {}\n}}\n'.format
    found = moved(compared(panel("f"), panel("g")))
    assert found["cosine of f and g"] == pytest.approx((-1, 1))
    assert found["a -> b by f"] == pytest.approx(((0.2 + 0.8) / 2, 0.2))
    assert "a -> b" not in found


def test_details_are_cut_before_final_values():
    model = "rule = dendritic\nperiods = 1..40\nconcept a = 1\nscenario s {{\n{}\n}}\n".format
    found = compared(model("raise a by 100 at 40"), model("raise a by 102 at 1"))
    assert [each["measure"] for each in found.results if not each["detail"]] == ["a", "change in a"]
    assert "\nchange in a " in found.to_text() and "21 more lines" in found.to_text()
