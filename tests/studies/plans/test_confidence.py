"""Plans with a confidence under 100%, against formulas and simulations that share no code with cm."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import brentq, minimize
from scipy.special import expit, ndtr, ndtri

import cmlang
from cmlang.diagnostics import CmError
from tests.studies.plans.cases import planned
from tests.studies.plans.uncertain import Linear, drawn, odd_units, steps_of, text_of, two_layers


def direct(weights, *goal, step="0..100", costs=None, periods=1):
    """Levers a0, a1, ... that each feed t, which starts at 0."""
    lines = ["rule = dendritic", f"periods = 1..{periods}", "concept t = 0"]
    lines += [f"concept a{at} = 0\na{at} -> t : {weight}" for at, weight in enumerate(weights)]
    levers = [f"lever a{at} step {step} cost {cost}" for at, cost in enumerate(costs or [1] * len(weights))]
    return "\n".join([*lines, "goal g {", *goal, *levers, "}"])


def totals(plan):
    return np.array([sum(steps) for steps in plan["steps"].values()])


def assert_nearly_cheapest(plan, least):
    assert plan["status"] == "found"
    assert least * 0.995 <= plan["cost"] <= least * 1.05


@pytest.mark.parametrize(
    ("seed", "confidence"),
    [(0, 0.95), (2, 0.5), (3, 0.8), (53, 0.6), (99, 0.95), (132, 0.95)],
)
def test_random_plan_has_its_chance_and_is_nearly_the_cheapest_that_has(seed, confidence):
    case = two_layers(seed)
    units = odd_units(case, seed)
    plan = planned(text_of(case.in_units(units, 1), confidence))
    steps = steps_of(plan, case) / [units[lever.name] for lever in case.levers]
    linear = Linear(case, drawn(case, 60_000))
    assert plan["status"] == "found"
    assert linear.chance(steps) >= confidence
    assert plan["chance"] == pytest.approx(linear.chance(steps), abs=0.015)
    assert plan["cost"] <= 1.05 * linear.least_cost(confidence, steps, plan["cost"] / 1.05 + 1e-9)


@pytest.mark.parametrize(("count", "confidence"), [(4, 0.999), (8, 0.95), (20, 0.9)])
def test_effort_is_spread_over_like_levers(count, confidence):
    text = direct(
        ["normal(1, 0.4)"] * count, "reach t >= 10", f"confidence = {confidence:.1%}", step="0..1e9"
    )
    plan = planned(text)
    assert_nearly_cheapest(plan, 10 / (1 - ndtri(confidence) * 0.4 / np.sqrt(count)))
    moves = totals(plan)
    assert ndtr((moves.sum() - 10) / (0.4 * np.linalg.norm(moves))) >= confidence


def test_a_cost_ten_times_the_nominal_one_is_still_nearly_the_least():
    """The optimum of this cone program has |(1 - price x 10 / cost) / sd| = z, by its Lagrangian."""
    prices, sd = np.linspace(1, 1.5, 8), 1.07
    least = 10 / brentq(lambda t: np.linalg.norm((1 - prices * t) / sd) - ndtri(0.99), 0, 0.5)
    goal = "reach t >= 10", "confidence = 99%"
    plan = planned(direct([f"normal(1, {sd})"] * 8, *goal, step="0..1e9", costs=prices.tolist()))
    assert least > 100
    assert_nearly_cheapest(plan, least)
    assert ndtr((totals(plan).sum() - 10) / (sd * np.linalg.norm(totals(plan)))) >= 0.99


def test_a_plan_that_falls_short_pays_for_no_step_that_comes_too_late():
    plan = planned(
        "rule = dendritic\nperiods = 1..5\nconcept a = 0 in 0..10\nconcept b = 0 in 0..10\nconcept t = 0\n"
        "a -> t : 0.42..1.30 after 1\nb -> t : -0.12..0.87 after 1\ngoal g {\nreach t >= 7.99\n"
        "lever a step 0..5\nlever b step 0..2 cost 2\nperiod_budget = 5\nconfidence = 95%\n}"
    )
    assert plan["status"] == "not found"
    assert [steps[-1] for steps in plan["steps"].values()] == [0, 0]


@pytest.mark.parametrize("confidence", ["95%", "100%"])
@pytest.mark.parametrize(("bound", "status"), [(10, "optimal"), (1000, "infeasible")])
def test_no_chance_is_given_where_nothing_is_drawn(confidence, bound, status):
    plan = planned(direct(["2"], f"reach t >= {bound}", f"confidence = {confidence}"))
    assert (plan["status"], plan["chance"]) == (status, None)
    assert "assurance" not in plan


def test_a_goal_that_even_the_nominal_weights_miss_shows_its_worst_case():
    plan = planned(direct(["1..3"], "reach t >= 1000", "confidence = 100%"))
    assert (plan["status"], plan["assurance"]) == ("infeasible", {"by": "proof", "worst": {"t": 100}})


def test_the_worst_case_weakens_levers_that_the_nominal_plan_leaves_idle():
    costs = [1 + at / 100 for at in range(8)]
    plan = planned(direct(["0.5..1.5"] * 8, "reach t >= 10", "confidence = 100%", costs=costs))
    assert (plan["status"], plan["cost"]) == ("optimal", pytest.approx(10 / 0.5))


def test_a_higher_confidence_costs_more():
    case = two_layers(12)
    costs = [planned(text_of(case, each))["cost"] for each in (0.05, 0.3, 0.5, 0.8, 0.95, 0.99)]
    assert costs == sorted(costs)


def test_an_aim_gets_what_the_confidence_leaves():
    text = direct(["normal(1, 0.3)", "normal(1, 0.1)"], "reach t <= 10", "maximize u", "confidence = 95%")
    plan = planned("concept u = 0\na0 -> u : 1.2\na1 -> u : 1\n" + text)

    def room(moves):
        return 10 - moves.sum() - ndtri(0.95) * np.hypot(*moves * [0.3, 0.1])

    best = minimize(lambda moves: -moves @ [1.2, 1], [1, 1], constraints={"type": "ineq", "fun": room})
    assert plan["status"] == "found"
    assert room(totals(plan)) >= 0
    assert totals(plan) @ [1.2, 1] >= -0.98 * best.fun


def test_tied_steps_are_even():
    plan = planned(direct(["0.5..1.5", "normal(1, 0.2)"], "reach t >= 12", "confidence = 95%", periods=4))
    for steps in plan["steps"].values():
        assert steps == pytest.approx([np.mean(steps)] * 4, rel=1e-3)


def test_a_confidence_out_of_reach_gives_the_likeliest_plan():
    """With the whole budget spent, equal parts have the least spread."""
    plan = planned(direct(["normal(1, 0.5)"] * 4, "reach t >= 10", "budget = 12", "confidence = 99%"))
    assert plan["status"] == "not found"
    assert plan["chance"] == pytest.approx(ndtr(2 / 3), abs=0.012)
    assert "budget = 12" in [line["text"] for line in plan["conflict"]]


def test_a_narrow_window_is_aimed_at_its_middle():
    plan = planned(direct(["normal(1, 0.1)"], "reach t >= 10", "reach t <= 12", "confidence = 95%"))
    moves = np.linspace(10, 12, 201)
    assert plan["status"] == "not found"
    assert plan["chance"] == pytest.approx((ndtr(120 / moves - 10) - ndtr(100 / moves - 10)).max(), abs=0.012)


def test_a_budget_that_only_just_suffices_is_enough():
    least = 10 / (1 - ndtri(0.95) * 0.3 / np.sqrt(2))
    goal = "reach t >= 10", f"budget = {1.006 * least}", "confidence = 95%"
    assert_nearly_cheapest(planned(direct(["normal(1, 0.3)"] * 2, *goal)), least)


def test_a_condition_with_no_spread_is_met_exactly():
    text = direct(["0.5..1.5", "0.1"], "reach t >= 10", "reach a1 = 4", "confidence = 90%")
    plan = planned(text)
    assert_nearly_cheapest(plan, 4 + 9.6 / 0.6)
    assert totals(plan)[1] == pytest.approx(4, abs=4e-7)


def test_a_held_lever_in_an_iterated_map():
    """The resting value of y rises with both weights, and a grid of them gives its chance."""
    plan = planned(
        "concept x = 0\nconcept y\nx -> y : 1..3\ny -> y : 0..1\n"
        "goal g {\nreach y >= 0.75\nlever x in 0..1\nconfidence = 90%\n}"
    )
    push, own = np.meshgrid(*(np.linspace(*ends, 1001)[1::2] for ends in ((1, 3), (0, 1))))

    def chance(x):
        return (expit(push * x + own * 0.75) >= 0.75).mean()

    assert_nearly_cheapest(plan, brentq(lambda x: chance(x) - 0.9, 0, 1))
    assert chance(plan["held"]["x"]) >= 0.9


def test_a_threshold_is_passed_often_enough():
    plan = planned(
        "concept x = 0\nconcept z = 0\nconcept y bias -0.5\nsquash = bivalent\n"
        "x -> y : 0.5..1.5\nz -> y : 0.5..1.5\n"
        "goal g {\nreach y >= 1\nlever x in 0..1\nlever z in 0..1\nconfidence = 95%\n}"
    )
    # With equal parts the weights' sum is triangular on 1..3.
    assert_nearly_cheapest(plan, 1 / (1 + np.sqrt(0.1)))


@pytest.mark.parametrize(("confidence", "status"), [(0.8, "found"), (0.95, "not found")])
def test_draws_that_do_not_settle_are_failures(confidence, status):
    """The loop's gain is past 1 in a tenth of the draws, and t is a0 / (1 - gain) in the rest."""
    text = direct(["1"], "reach t >= 10", f"confidence = {confidence:.0%}")
    plan = planned("concept u = 0\nt -> u : 1\nu -> t : 0.1..1.1\n" + text)
    assert plan["status"] == status
    if status == "found":
        assert_nearly_cheapest(plan, 10 * (1 - 0.2))
    else:
        assert plan["chance"] == pytest.approx(0.9, abs=0.01)


def test_a_panel_is_resampled(tmp_path):
    """Of the 27 ways to pick three of 0.2, 0.5 and 0.8, one has a mean under 0.3 and four under 0.4."""
    for name, weight in zip("abc", (0.2, 0.5, 0.8), strict=True):
        (tmp_path / f"{name}.csv").write_text(f"from,to,weight\nx,y,{weight}\n", encoding="utf-8")
    text = 'panel p {\nuse "?.csv"\n}\nsquash = linear\nset x = 0\n'
    text += "goal g {\nreach y >= 0.24\nlever x in 0..1\nconfidence = 95%\n}"
    plan = cmlang.loads(text, name=str(tmp_path / "m.cm")).run().blocks["g"]["plan"]
    assert_nearly_cheapest(plan, 0.24 / 0.3)
    assert plan["chance"] == pytest.approx(26 / 27, abs=0.005)


def test_the_order_of_lines_changes_nothing():
    case = two_layers(11)
    backwards = replace(case, concepts=case.concepts[::-1], links=case.links[::-1], levers=case.levers[::-1])
    assert planned(text_of(backwards, 0.95))["steps"] == planned(text_of(case, 0.95))["steps"]


def test_a_confidence_that_draws_cannot_confirm_is_refused():
    with pytest.raises(
        CmError, match=r"(?s)cannot confirm a confidence above 99\.99%.*confidence = 99\.9999%"
    ):
        planned(direct(["1..2"], "reach t >= 1", "confidence = 99.9999%"))
