"""Goals whose plans follow from a formula, at the sizes where a solver's tolerances bite."""

import numpy as np
import pytest
from pytest import approx

from tests.studies.plans.cases import planned


def plan_of(model: str, goal: str, periods: int = 1) -> dict:
    text = f"rule = dendritic; periods = 1..{periods}; {model}; goal g {{; {goal}; }}; "
    return planned(text.replace("; ", "\n"))


def worths(plan: dict) -> dict:
    return {limit["text"]: limit["worth"] for limit in plan["limits"]}


TWO = "concept a = 0; concept b = 0; concept y; a -> y : 1; b -> y : 1"
CAPPED = "concept a = 0; concept b = 0; concept m = 0 in 0..10; concept y; a -> m : 1; b -> y : 1"


@pytest.mark.parametrize("wide", [4, 30, 1e3, 1e6, 1e9])
def test_tied_levers_share_by_the_squares_of_their_widths(wide):
    plan = plan_of(TWO, f"reach y >= 6; lever a step 0..3; lever b step 0..{wide}", periods=3)
    assert plan["steps"]["a"] == approx([2 * 9 / (9 + wide**2)] * 3, abs=1e-7)
    assert plan["steps"]["b"] == approx([2 * wide**2 / (9 + wide**2)] * 3, abs=1e-7)


@pytest.mark.parametrize("whole", ["", " whole"])
@pytest.mark.parametrize("most", [10, 1e9, 1e15])
def test_free_levers_move_evenly_and_no_more_than_needed(most, whole):
    plan = plan_of(TWO, f"reach y >= 6; lever a step 0..{most} cost 0{whole}; lever b step 0..5", periods=3)
    assert plan["steps"] == {"a": approx([2, 2, 2]), "b": [0, 0, 0]}
    assert (plan["status"], plan["cost"], plan["limits"]) == ("optimal", 0, [])


@pytest.mark.parametrize("cost", [0, 1])
def test_a_lever_that_reaches_nothing_moves_only_if_it_must(cost):
    levers = f"lever a step 0..5; lever c step -5..5 cost {cost}; lever d step 1..4 cost {cost}"
    plan = plan_of(f"{TWO}; concept c = 0; concept d = 0", f"reach y >= 4; {levers}", periods=2)
    assert plan["steps"] == {"a": [2, 2], "c": [0, 0], "d": [1, 1]}
    assert plan["cost"] == 4 + 2 * cost


def test_a_target_that_no_lever_reaches_is_infeasible():
    plan = plan_of(f"{TWO}; concept c = 0", "reach y >= 4; lever c step 0..5")
    assert (plan["status"], plan["closest"], plan["cost"]) == ("infeasible", {"y": 0}, 0)
    assert [line["text"] for line in plan["conflict"]] == ["reach y >= 4"]


@pytest.mark.parametrize("floor", ["", " in 0..1e12"])
@pytest.mark.parametrize(
    ("cash", "test"),
    [(5e7, "="), (73_456_789.12, "="), (73_456_789.12, ">="), (9.87654321e8, ">="), (3.3e10, ">=")],
)
def test_millions_can_be_spent_down_to_nothing(cash, floor, test):
    price = cash / 13.7
    model = f"{TWO}; concept cash = {cash}{floor}; a -> cash : {-price}"
    levers = "lever a step 0..9; lever b step 0..9 cost 3"
    plan = plan_of(model, f"reach y >= 20; keep cash >= 0; reach cash {test} 0; {levers}", periods=3)
    assert (plan["status"], plan["cost"]) == ("optimal", approx(13.7 + 3 * 6.3))
    assert plan["steps"]["a"] == approx([13.7 / 3] * 3)


@pytest.mark.parametrize("cash", [5e7, 73_456_789.12, 9.87654321e8])
@pytest.mark.parametrize("floor", ["", " in 0..1e12"])
def test_a_stock_of_millions_is_drawn_down_to_nothing(cash, floor):
    model = (
        f"concept pay = 0; concept cash = {cash} bias 0{floor}; cash -> cash : 1 after 1; pay -> cash : -1.3"
    )
    model += "; concept y; pay -> y : 1e-6"
    plan = plan_of(model, "maximize y; keep cash >= 0; lever pay step 0..1e9 at 1", periods=7)
    assert (plan["status"], plan["cost"]) == ("optimal", approx(cash / 1.3 / 7))
    assert worths(plan) == {"keep cash >= 0": approx(1e-6 / 1.3 / 7)}


@pytest.mark.parametrize("whole", ["", " whole"])
@pytest.mark.parametrize("most", [100, 1e9])
@pytest.mark.parametrize("cost", [0, 1])
@pytest.mark.parametrize("aim", ["", "; minimize b"])
def test_no_limit_beside_a_ceiling_that_hides_harm(most, whole, cost, aim):
    # y = a - 2 min(a, 10) + b, so a pays only beyond the ceiling: 26 of it give y = 6.
    levers = f"lever a step 0..{most} cost {cost}{whole}; lever b step 0..{most} cost 5{whole}"
    plan = plan_of(f"{CAPPED}; a -> y : 1; m -> y : -2", f"reach y >= 6; {levers}{aim}", periods=2)
    assert (plan["status"], plan["cost"]) == ("optimal", approx(26 * cost))
    assert plan["steps"] == {"a": approx([13, 13]), "b": [0, 0]}


@pytest.mark.parametrize("whole", ["", " whole"])
@pytest.mark.parametrize("most", [100, 1e9])
@pytest.mark.parametrize("cost", [0, 1])
@pytest.mark.parametrize("aim", ["", "; maximize y"])
def test_no_limit_does_not_let_a_ceiling_hide_harm_below_it(most, whole, cost, aim):
    # y = a - 2 min(a, 10) + b, and z = a is at most 8, so a only harms.
    model = f"{CAPPED}; a -> y : 1; m -> y : -2; concept z; a -> z : 1"
    levers = f"lever a step 0..{most} cost {cost}{whole}; lever b step 0..3 cost 5{whole}"
    plan = plan_of(model, f"reach y >= 6; keep z <= 8; {levers}{aim}", periods=2)
    assert (plan["status"], plan["steps"]) == ("optimal", {"a": [0, 0], "b": [3, 3]})
    assert worths(plan) == approx({"b step <= 3": 2} if aim else {"reach y >= 6": 5})
    plan = plan_of(model, f"reach y >= 7; keep z <= 8; {levers}{aim}", periods=2)
    assert (plan["status"], plan["closest"]) == ("infeasible", {"y": 6, "z": 0})
    assert {line["text"] for line in plan["conflict"]} == {"reach y >= 7", "keep z <= 8", "b step <= 3"}


@pytest.mark.parametrize("whole", ["", " whole"])
def test_a_range_too_vast_to_search_gives_a_plan_but_no_proof(whole):
    levers = f"lever a step 0..1e15 cost 0{whole}; lever b step 0..1e15 cost 5{whole}"
    plan = plan_of(f"{CAPPED}; a -> y : 1; m -> y : -2", f"reach y >= 6; {levers}", periods=2)
    assert (plan["status"], plan["steps"]) == ("found", {"a": approx([13, 13]), "b": [0, 0]})


def test_a_miss_by_rounding_alone_is_never_called_infeasible():
    # Doubles near 3.3e10 are 4e-6 apart, which is wider than the condition's slack.
    model = f"concept a = 0; concept cash = 3.3e10; a -> cash : {-3.3e10 / 13.7}"
    plan = plan_of(model, "reach cash = 0; lever a step 0..9", periods=3)
    assert plan["status"] != "infeasible"
    assert plan["cost"] == approx(13.7)


def test_members_of_a_loop_may_differ_widely_in_units():
    # b = 0.5e12 a and a = step + 0.5e-12 b, so b = 0.5e12 step / 0.75.
    model = "concept a = 0; concept b = 0 in -1e12..1e12; a -> b : 0.5e12; b -> a : 0.5e-12"
    plan = plan_of(model, "reach b <= -1e12; lever a step -2..0")
    assert (plan["status"], plan["steps"]) == ("optimal", {"a": approx([-1.5])})


def test_a_loop_member_that_is_stuck_at_its_ceiling_does_not_stop_the_planner():
    # b only lifts a, which is full, so y stays 0 and b = step / (1 - 0.125).
    model = "concept a = 2 in -20..2; concept b = 0 in -20..2; concept y = 0; a -> y : 0.375; y -> a : 0.375"
    model += "; b -> a : 0.375; a -> b : -0.1875; b -> b : 0.125"
    plan = plan_of(model, "reach y = 0; reach b >= 1; lever a step 0..3; lever b step 0..2")
    assert (plan["status"], plan["steps"]) == ("optimal", {"a": [0], "b": approx([0.875])})


def test_a_limit_that_another_repeats_is_worth_nothing():
    goal = "reach y >= 8; lever a step 0..5 total 0..5; lever b step 0..9 cost 3"
    assert worths(plan_of(TWO, goal)) == {"reach y >= 8": approx(3)}


def test_at_a_kink_the_worth_is_that_of_relaxing():
    goal = "reach y >= 5; lever a step 0..5; lever b step 0..9 cost 3"
    assert worths(plan_of(TWO, goal)) == {"reach y >= 5": approx(1)}


def test_whole_levers_are_named_where_fractions_would_do():
    plan = plan_of(TWO, "reach y = 2.5; lever a step 0..5 whole")
    assert {line["text"] for line in plan["conflict"]} == {"reach y = 2.5", "a whole"}


@pytest.mark.parametrize("spread", [1e3, 1e6, 1e9, 1e12])
def test_a_very_dear_lever_does_not_blur_the_choice_between_cheap_ones(spread):
    levers = f"lever a step 0..9 cost 1.001; lever b step 0..9; lever c step 0..9 cost {spread}"
    plan = plan_of(f"{TWO}; concept c = 0; c -> y : 1", f"reach y >= 4; {levers}", periods=2)
    assert plan["steps"] == {"a": [0, 0], "b": [2, 2], "c": [0, 0]}
    assert worths(plan) == {"reach y >= 4": approx(1)}


@pytest.mark.parametrize("whole", ["", " whole"])
@pytest.mark.parametrize("size", [1e3, 1e6, 1e8])
def test_large_steps_are_even_too(size, whole):
    levers = f"lever a step 0..{size}{whole}; lever b step 0..{size}{whole}"
    plan = plan_of(TWO, f"reach y >= {3 * size}; {levers}", periods=3)
    assert (plan["status"], plan["cost"]) == ("optimal", approx(3 * size, rel=1e-9))
    assert np.array(list(plan["steps"].values())) == approx(size / 2)


@pytest.mark.parametrize("lever", ["step 0..9", "step 0..9 whole", "step 0..1"])
def test_the_solvers_print_nothing(lever, capfd):
    plan_of(f"{CAPPED}; m -> y : -0.5", f"reach y >= 6; lever a {lever}; lever b {lever}", periods=2)
    plan_of(TWO, f"reach y >= 6; lever a {lever}; lever b {lever}", periods=2)
    assert capfd.readouterr() == ("", "")


def test_a_vast_budget_is_no_budget_and_prints_nothing(capfd):
    goal = "reach y >= 6; lever a step 0..3; lever b step 0..3; period_budget = 1e40"
    assert plan_of(TWO, goal, periods=3)["steps"] == {"a": approx([1, 1, 1]), "b": approx([1, 1, 1])}
    assert capfd.readouterr() == ("", "")
