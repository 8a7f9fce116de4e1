"""An `expect` line is met only when the result shows that it is."""

import pytest

import cmlang

STOCK = "rule = dendritic\nperiods = 2020..2022\nconcept a = 100 bias 10\na -> a : 1 after 1"
FLIP = "squash = clip\nconcept a = 1\na -> a : -1"
CHAIN = "squash = linear\nconcept a = 0.4\nconcept b\na -> b : -1"


def verdict(*lines):
    (only,) = cmlang.loads("\n".join(lines)).test()
    return only


@pytest.mark.parametrize(
    ("model", "met", "missed"),
    [
        # The slack is 1e-7 x 130.
        (STOCK, "a = 130.00001", "a = 130.00002"),
        (STOCK, "a >= 130.00001", "a >= 130.00002"),
        (STOCK, "a <= 129.99999", "a <= 129.99998"),
        (STOCK, "a > 129.99999", "a > 130"),
        (STOCK, "a < 130.00001", "a < 130"),
        (STOCK, "a = 129 +- 1", "a = 129 +- 0.99"),
        (STOCK, "a = 110 at 2020", "a = 110 at 2021"),
        (STOCK, "a >= 120 at 2021..2022", "a >= 120 at 2020..2022"),
        (STOCK, "run.status = finished", "run.status = settled"),
        (STOCK, "run.steps = 3", "run.steps > 3"),
        (STOCK, "values.a = 130", "run.values = 130"),
        (CHAIN, "a = 0.3 +- 0.1", "a = 0.3 +- 0.0999"),
        (CHAIN, "b = 0 at 0", "b = 0 at 1"),
        (CHAIN, "b = -0.4 at 5000", "b = 0 at 5000"),
        (CHAIN, "run.period = null", "run.period > 0"),
        (FLIP, "run.status = cycle", "run.status = settled"),
        (FLIP, "run.period = 2", "a = 1"),
        (FLIP, "a >= -1", "a > -1"),
        (FLIP, "low.a = -1", "high.a = -1"),
        (FLIP, "a = 1 at 5000", "a = 1 at 5001"),
        (FLIP, "a = -1 at 5001", "a = -1 at 5000"),
    ],
)
def test_each_form_tells_a_hit_from_a_miss(model, met, missed):
    verdicts = cmlang.loads(f"{model}\nexpect {met}\nexpect {missed}").test()
    assert [each["met"] for each in verdicts] == [True, False]


@pytest.mark.parametrize(
    ("action", "line", "met"),
    [
        ("raise a by 0.1", "a rises", True),
        ("raise a by 0.1", "b falls", True),
        ("raise a by 0.1", "b rises", False),
        ("raise a by 0.1", "change.b = -0.1", True),
        ("raise a by 2e-6", "a rises", True),
        ("raise a by 5e-7", "a rises", False),
        ("hold a = 1 at 3", "b falls at 4", True),
        ("hold a = 1 at 3", "b falls at 3", False),
        ("hold a = 1 at 3", "b falls at 900", False),
        ("hold a = 1 at 3", "b falls", False),
    ],
)
def test_changes_rise_and_fall(action, line, met):
    assert verdict(CHAIN, f"scenario s {{\n{action}\nexpect {line}\n}}")["met"] is met


def test_nothing_rises_or_falls_from_a_cycle():
    found = verdict(FLIP, "scenario s {\nhold a = 0\nexpect a falls\n}")
    assert not found["met"]
    assert "does not settle" in found["found"]


def test_an_unsettled_run_has_no_final_value():
    found = verdict("squash = linear\nconcept a bias 1\na -> a : 1\nexpect a > 0")
    assert not found["met"]
    assert "no final value" in found["found"]


def test_a_slip_in_a_path_is_a_miss_with_a_hint():
    found = verdict(STOCK, "expect run.staus = finished")
    assert not found["met"]
    assert "status" in found["found"]


def test_a_verdict_gives_its_line_and_what_was_found():
    found = verdict(STOCK, "expect a < 115 at 2020..2022")
    assert (found["block"], found["line"], found["found"]) == (None, 5, "a is 120 at 2021")


def test_with_does_not_take_expectations():
    blocks = "scenario first {\nhold a = 1\nexpect b = -1\n}\nscenario s {\nwith first\nhold a = 2\n}"
    assert verdict(CHAIN, blocks)["block"] == "first"


def test_a_trace_made_for_an_expectation_stays_out_of_the_result():
    result = cmlang.loads(CHAIN + "\nexpect b = 0 at 0").run()
    assert result.ok
    assert "trace" not in result.baseline
