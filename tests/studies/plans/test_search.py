"""Goals in nonlinear maps, against closed forms and the best plan on a grid."""

import math
import random
from itertools import product

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import linprog

import cmlang
from cmlang.engine import iterated
from cmlang.studies.plans import trials
from cmlang.views.parts import text_lines
from cmlang.views.plans import plan_lines
from tests.studies.plans.cases import planned
from tests.studies.plans.nonlinear import RandomGoal

pytestmark = pytest.mark.filterwarnings("error")

ONE = "concept x = 2 in 0..10; concept y; x -> y : 1"
GATES = (
    "rule = dendritic; periods = 1..3; concept x = 2 in 0..10; concept z = 10 in 0..100; "
    "concept y; x => y; z => y"
)
RING = (
    "squash = bivalent; concept a = 1 bias 0.5; concept b; concept y; concept x = 0; a -> b : 1; b -> a : -1"
)
SPIRAL = (
    "squash = tanh; concept a = 0.1 bias 0; concept b; concept x = 0.2; "
    "a -> a : 0.9; b -> b : 0.9; a -> b : 0.7; b -> a : -0.73"
)


def text_of(model: str, goal: str) -> str:
    return f"{model}; goal g {{; {goal}; }}; ".replace("; ", "\n")


def plan_of(model: str, goal: str) -> dict:
    return planned(text_of(model, goal))


def logit(share: float) -> float:
    return math.log(share / (1 - share))


def neuron(inputs: int, needed: int) -> tuple[str, str]:
    model = f"rule = dendritic; periods = 1..4; concept y threshold {needed}"
    model += "".join(f"; concept x{at} = 0 in 0..10; x{at} => y" for at in range(inputs))
    return model, "reach y >= 1" + "".join(f"; lever x{at} step 0..2 cost {at + 1}" for at in range(inputs))


# In goal 98 one lever moves the aim only by the error of settling.
@pytest.mark.parametrize(("kind", "seed"), [*product(["in", "steps", "dendritic"], range(3, 11)), ("in", 98)])
def test_no_plan_on_a_grid_is_better(kind, seed):
    goal = RandomGoal(seed, kind, grid=1500 if kind == "in" else 20_000)
    plan = planned(goal.text())
    (sound,), (aim,), (cost,) = goal.judged(goal.moves_in(plan), slack=2e-7)
    assert plan["cost"] == approx(cost, abs=1e-6)
    assert plan["status"] == ("found" if sound else "not found")
    meets, aims, costs = goal.judged(goal.grid)
    if meets.any():
        assert sound and aim >= aims[meets].max() - 1e-4
        assert cost <= 1.002 * costs[meets & (aims >= aim - 1e-8)].min(initial=math.inf) + 1e-5


@pytest.mark.parametrize("kind", ["in", "steps", "dendritic"])
def test_the_order_of_lines_changes_nothing(kind):
    goal, shuffler = RandomGoal(4, kind), random.Random(0)
    plan = planned(goal.text())
    shuffled = planned(goal.text(lambda lines: shuffler.sample(lines, len(lines))))
    assert all(plan[key] == shuffled[key] for key in ("held", "steps", "cost"))


@pytest.mark.parametrize("test", [">=", "="])
def test_a_held_lever_inverts_the_sigmoid(test):
    plan = plan_of(ONE, f"reach y {test} 0.7; lever x in 0..10 cost 3")
    assert plan["held"]["x"] == approx(10 * logit(0.7), abs=1e-5)
    assert plan["cost"] == approx(3 * (10 * logit(0.7) - 2), abs=1e-4)


def test_a_fed_lever_is_paid_from_its_baseline_result():
    assert plan_of(ONE, "reach y >= 0.7; lever y in 0..1")["cost"] == approx(0.7 - 1 / (1 + math.exp(-0.2)))


def test_a_free_lever_moves_no_further_than_it_must():
    assert plan_of(ONE, "reach y >= 0.5; lever x in 0..10 cost 0")["held"] == {"x": 2}
    held = plan_of(ONE, "reach y >= 0.6; lever x in 0..10 cost 0")["held"]
    assert held["x"] == approx(10 * logit(0.6), abs=1e-4)


def test_steps_are_even_under_totals_and_budgets():
    model = "steps = 5; concept x = 0 in 0..10; concept z = 0 in 0..10; concept y; x -> y : 1; z -> y : 0.5"
    plan = plan_of(
        model, "reach y >= 0.7; lever x step 0..3; lever z step 0..10 total 5..5; period_budget = 3"
    )
    # The last step comes too late to reach y.
    assert plan["steps"]["x"] == approx([(10 * logit(0.7) - 2.5) / 4] * 4 + [0], abs=1e-5)
    assert plan["steps"]["z"] == approx([1.25] * 4 + [0], abs=1e-5)


def test_a_lever_with_no_real_limit_crosses_a_flat_stretch():
    model = "rule = dendritic; concept x = 0; concept y squash sigmoid bias -300 in 0..100; x -> y : 0.01"
    assert plan_of(model, "reach y >= 50; lever x step 0..1e9")["cost"] == approx(300 / 0.01)


@pytest.mark.parametrize(("whole", "cost"), [("", 3 + 3 * 40), (" whole", 4 + 3 * 41)])
def test_levers_stop_just_past_their_thresholds(whole, cost):
    plan = plan_of(GATES, f"reach y >= 1; lever x step 0..1e9{whole}; lever z step 0..1e9 cost 3{whole}")
    assert plan["cost"] == approx(cost, rel=2e-5)
    assert all(max(steps) - min(steps) <= bool(whole) for steps in plan["steps"].values())


@pytest.mark.parametrize(("inputs", "needed"), [(12, 12), (12, 5)])
def test_a_neuron_is_fired_by_its_cheapest_inputs(inputs, needed):
    assert plan_of(*neuron(inputs, needed))["cost"] == approx(5 * sum(range(needed + 1)), rel=2e-5)


def test_a_narrow_band_between_two_thresholds_is_found():
    model = (
        "rule = dendritic; concept x = 0; concept a squash bivalent bias -5000; "
        "concept b squash bivalent bias -5010; concept y; x -> a : 1; x -> b : 1; a => y; b =| y"
    )
    assert plan_of(model, "reach y >= 1; lever x step 0..1e9")["cost"] == approx(5000, rel=2e-5)


def test_rounding_does_not_undo_an_aim():
    run = (
        cmlang.loads(
            text_of("squash = bivalent; concept x = 0; concept y; x -> y : 1", "maximize y; lever x in 0..1")
        )
        .run()
        .blocks["g"]
    )
    assert run["values"]["y"] == 1 and 0 < run["plan"]["cost"] < 1e-5


def test_the_steps_on_the_screen_meet_the_goal():
    model = cmlang.loads(text_of(GATES, "reach y >= 1; lever x step 0..9; lever z step 0..99"))
    run = model.run().blocks["g"]
    rows = [line.split() for line in text_lines(plan_lines(run, str, False))]
    shown = {name: next(row[1:4] for row in rows if row[:1] == [name]) for name in "xz"}
    assert 2 + sum(map(float, shown["x"])) > 5 and 10 + sum(map(float, shown["z"])) > 50


def test_an_unreachable_goal_shows_the_closest_and_what_stops_it():
    model = f"{ONE}; concept z = 0; z -> y : 1"
    plan = plan_of(model, "reach y >= 0.9; lever x in 0..10 cost 0.1; lever z in 0..1 cost 4; budget = 2.8")
    assert plan["status"] == "not found"
    assert plan["closest"]["y"] == approx(1 / (1 + math.exp(-1.5)))
    assert [each["text"] for each in plan["conflict"]] == ["lever x in 0..10 cost 0.1", "budget = 2.8"]


def test_a_condition_out_of_reach_does_not_excuse_missing_another():
    """The last step comes too late to reach y."""
    model = "steps = 4; concept x = 0; concept z = 0; concept y; concept u; x -> y : 1; z -> u : 0.6"
    goal = "reach y >= 0.9; reach u >= 0.52; lever x step 0..0.2; lever z step 0..0.2; period_budget = 0.3"
    plan = plan_of(model, goal)
    assert [each["met"] for each in plan["conditions"]] == [False, True]
    assert plan["cost"] == approx(0.6 + logit(0.52) / 0.6, rel=1e-5)


@pytest.mark.parametrize("with_aim", [False, True])
def test_many_moves_that_fill_concepts_to_their_ceilings(with_aim):
    """y rises with the sum of the factors, so the best plan is that of a linear program."""
    numbers, levers, factors, periods = np.random.default_rng(0), 16, 8, 10
    feeds = np.tile(np.eye(factors), 2) * numbers.uniform(0.05, 0.3, levers).round(2)
    worth, costs = numbers.uniform(0.05, 0.2, factors).round(2), numbers.uniform(0.5, 2, levers).round(2)
    needed, prices = 0.8 * worth.sum(), (costs + 0.05 * np.arange(periods, 0, -1)[:, None]).ravel()
    rows = np.block([[-np.tile(feeds, periods), np.eye(factors)], [0 * prices, -worth]])
    bounds = [(0, 3)] * len(prices) + [(0, 1)] * factors
    least = linprog(np.append(prices, 0 * worth), rows, np.append(0 * worth, -needed), bounds=bounds).fun

    model = f"rule = dendritic; periods = 1..{periods}; concept y squash sigmoid"
    model += "".join(f"; concept f{at} in 0..1; f{at} -> y : {each}" for at, each in enumerate(worth))
    model += "".join(f"; concept x{x} = 0; x{x} -> f{f} : {feeds[f, x]}" for f, x in np.argwhere(feeds))
    reached = 1 / (1 + math.exp(-needed))
    goal = f"maximize y; budget = {least}" if with_aim else f"reach y >= {reached}"
    goal += "".join(f"; lever x{at} step 0..3 cost {each} upkeep 0.05" for at, each in enumerate(costs))
    run = cmlang.loads(text_of(model, goal)).run().blocks["g"]
    assert (run["values"]["y"], run["plan"]["cost"]) == approx((reached, least), rel=1e-4)


def test_a_cycle_meets_no_goal_and_has_no_closest_value():
    plan = plan_of(f"{RING}; x -> y : 1", "reach y >= 1; lever x in 0..1")
    assert (plan["status"], plan["closest"]) == ("not found", {})


def test_a_lever_that_ends_a_cycle_is_paid_from_its_start():
    plan = plan_of(f"{RING}; b -> y : 1", "reach y <= 0; lever a in 0..1 cost 7")
    assert (plan["status"], plan["cost"]) == ("found", approx(7))


@pytest.mark.parametrize(("weight", "status"), [(0.01, "not found"), (1, "found")])
def test_a_map_that_never_settles_takes_few_batches(monkeypatch, weight, status):
    long_batches = []

    def counted(form, batch):
        outcome = iterated.iterate(form, batch)
        long_batches.append(outcome.steps.max() == 500)
        return outcome

    for module in (iterated, trials):
        monkeypatch.setattr(module, "MOST_FREE_STEPS", 500)
    monkeypatch.setattr(trials, "simulate", counted)
    assert plan_of(f"{SPIRAL}; x -> a : {weight}", "reach a >= -0.9; lever x in 0..1")["status"] == status
    assert 0 < sum(long_batches) <= 12


@pytest.mark.parametrize("lever", ["lever x in 0..10", "steps = 3; lever x step 0..4"])
def test_a_scenario_replays_the_plan(lever):
    blocks = cmlang.loads(text_of(ONE, f"reach y >= 0.7; {lever}") + "scenario s { with g }").run().blocks
    assert blocks["s"]["values"] == blocks["g"]["values"]
    assert blocks["s"]["values"]["y"] == approx(0.7)
