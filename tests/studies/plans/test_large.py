"""Goals of a real size. A search that drags runs into the solver's time limit, and loses its proof."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from tests.studies.plans import oracle
from tests.studies.plans.cases import planned
from tests.studies.plans.large import layered, tied_levers


@pytest.mark.parametrize(("count", "periods", "target"), [(30, 6, 400), (100, 10, 1234)])
def test_tied_whole_steps_differ_by_at_most_one(count, periods, target):
    case = tied_levers(count, periods, target)
    plan = planned(case)
    oracle.assert_sound(case, plan)
    assert (plan["status"], plan["cost"]) == ("optimal", target)
    assert np.ptp(oracle.steps_of(case, plan)) == 1


def test_tied_whole_levers_of_several_sizes_under_a_period_budget():
    case = replace(tied_levers(100, 10, 2233.5, weights=(2, 3, 7)), period_budget=(230,))
    plan = planned(case)
    oracle.assert_sound(case, plan)
    assert (plan["status"], plan["cost"]) == ("optimal", 2234)
    assert oracle.steps_of(case, plan).max() == 1


def test_a_thousand_tied_steps_share_in_proportion_to_their_weights():
    case = tied_levers(100, 10, 2000, weights=(2, 3, 7), whole=False)
    weights = np.array([[lever.cost for lever in case.levers]] * 10)
    assert oracle.steps_of(case, planned(case))[0] == approx(2000 * weights / (weights**2).sum())


def test_mixed_signs_with_a_range_on_every_concept():
    case, witness = layered(seed=0, width=100, periods=6, effort=0.2)
    plan = planned(case)
    oracle.assert_sound(case, plan)
    assert plan["status"] == "optimal"
    assert plan["cost"] <= oracle.costs(case, witness).sum()
