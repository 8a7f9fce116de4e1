"""Random goals against brute force and against scipy's linprog."""

from dataclasses import replace
from random import Random

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from pytest import approx

from tests.studies.plans import oracle
from tests.studies.plans.cases import planned
from tests.studies.plans.generate import cases, random_case
from tests.studies.plans.peer import Peer
from tests.studies.plans.relaxed import relaxations, with_only


@given(cases())
def test_whole_plans_are_what_brute_force_finds(case):
    plan, best = planned(case), oracle.brute_force(case)
    assert plan["status"] == ("infeasible" if best is None else "optimal")
    if best is not None:
        oracle.assert_sound(case, plan)
        assert oracle.scores(case, oracle.steps_of(case, plan))[0] == approx(best, abs=1e-7)


@given(cases(whole=0.3))
@example(random_case(Random(30147), whole=0.3))  # equally cheap plans that leave no interior
def test_fractional_steps_do_at_least_as_well_as_whole_ones(case):
    plan, best = planned(case), oracle.brute_force(case)
    assert plan["status"] in (("infeasible", "optimal") if best is None else ("optimal",))
    if plan["status"] == "optimal":
        oracle.assert_sound(case, plan)
    if best is not None:
        gains = best - oracle.scores(case, oracle.steps_of(case, plan))[0]
        assert next((gain for gain in gains if abs(gain) > 1e-6), 0) >= 0


@given(cases(whole=0, ranges=0))
def test_continuous_plans_are_what_linprog_finds(case):
    plan, peer = planned(case), Peer(case)
    assert plan["status"] == ("infeasible" if peer.best() is None else "optimal")
    if plan["status"] == "optimal":
        oracle.assert_sound(case, plan)
        steps = oracle.steps_of(case, plan)
        # A convex function is least at x exactly if no allowed y has gradient . y < gradient . x.
        gradient = (steps / oracle.widths(case) ** 2).ravel()
        assert oracle.scores(case, steps)[0] == approx(peer.best(gradient), abs=1e-6)


@given(cases(whole=0, ranges=0))
def test_worth_at_the_margin_is_the_slope_of_the_relaxed_goal(case):
    if (best := Peer(case).best()) is None:
        return
    by, slopes = 1e-4, {}
    for text, looser in relaxations(case, by):
        slopes[text] = max(slopes.get(text, 0), (best[0] - Peer(looser).best()[0]) / by)
    limits = planned(case)["limits"]
    assert {limit["text"]: limit["worth"] for limit in limits} == approx(
        {text: slope for text, slope in slopes.items() if slope > 1e-6}, rel=1e-4
    )
    assert all(limit["relaxed_by"] is None for limit in limits)


@given(cases())
def test_worth_with_whole_steps_is_what_brute_force_saves(case):
    if (best := oracle.brute_force(case)) is None:
        return
    limits = {limit["text"]: limit for limit in planned(case)["limits"]}
    for limit in limits.values():
        by = limit["relaxed_by"]
        savings = [
            best[0] - oracle.brute_force(looser)[0]
            for text, looser in relaxations(case, by)
            if text == limit["text"]
        ]
        assert limit["worth"] * by == approx(max(savings), abs=1e-7)


@given(cases())
def test_conflicting_lines_cannot_hold_together_but_can_without_any_one(case):
    if oracle.brute_force(case) is not None:
        return
    texts = {line["text"] for line in planned(case)["conflict"]}
    texts = {text for text in texts if " step " not in text and not text.endswith(" whole")}
    assert oracle.brute_force(with_only(case, texts)) is None
    for text in texts:
        assert oracle.brute_force(with_only(case, texts - {text})) is not None


@given(cases())
def test_the_closest_plan_misses_least_within_the_other_lines(case):
    kept = replace(case, conditions=tuple(each for each in case.conditions if each.word == "keep"))
    if oracle.brute_force(case) is not None or oracle.brute_force(kept) is None:
        return

    def shortfall(steps):
        run = oracle.simulate(case, steps)
        return sum(
            oracle.misses(case, each, *run).sum(axis=1) / max(1, abs(each.bound)) for each in case.conditions
        )

    plan, every = planned(case), oracle.whole_plans(case)
    steps = oracle.steps_of(case, plan)
    oracle.assert_sound(kept, plan)
    assert shortfall(steps)[0] == approx(shortfall(every[oracle.meets(kept, every)]).min(), abs=1e-7)
    uncut, _ = oracle.simulate(case, steps)
    assert plan["closest"].keys() == {each.name for each in case.conditions}
    for name, value in plan["closest"].items():
        assert np.isclose(uncut[name], value).any()


@given(cases(whole=0.5), st.integers(0, 1000))
def test_the_order_of_lines_changes_nothing(case, seed):
    def facts(plan):
        worths = [(limit["text"], limit["worth"]) for limit in plan["limits"]]
        conflict = {line["text"] for line in plan.get("conflict", ())}
        return plan["status"], plan["steps"], worths, conflict, plan.get("closest")

    shuffled = case.text(order=lambda lines: Random(seed).sample(lines, len(lines)))
    assert facts(planned(shuffled)) == facts(planned(case))


@given(cases(whole=0.3), st.integers(0, 1000))
@example(random_case(Random(1169), whole=0.3), 1169)  # a loop in mixed units
def test_a_change_of_units_changes_no_plan(case, seed):
    plan, random = planned(case), Random(seed)
    if plan["status"] != "optimal":
        return
    factors = {concept.name: random.choice([1e-6, 1, 1e6]) for concept in case.concepts}
    factors |= {lever.name: 1 for lever in case.levers if lever.whole}
    other = planned(case.in_units(factors, money=random.choice([1e-6, 1, 1e6])))
    assert other["status"] == "optimal"
    steps = oracle.steps_of(case, other) / [factors[lever.name] for lever in case.levers]
    assert oracle.scores(case, steps) == approx(oracle.scores(case, oracle.steps_of(case, plan)), abs=1e-5)
