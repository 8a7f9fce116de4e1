"""Both backends agree with the naive loop, and so with each other."""

import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

import cmlang
from tests import naive
from tests.generated import ITERATED, RULES, cases, text


def check_against_naive(model, scenario):
    try:
        baseline, changed = naive.trace(model), naive.trace(model, scenario)
    except naive.KnifeEdge:
        reject()
    loaded = cmlang.loads(text(model, scenario))
    for backend in ("dense", "sparse"):
        result = loaded.run(trace=True, backend=backend)
        for run, expected in ((result.baseline, baseline), (result.blocks["s0"], changed)):
            assert run["status"] == ("finished" if model.steps else "settled")
            assert run["steps"] == (model.steps or run["steps"])
            for name, path in expected.items():
                assert run["trace"][name][: len(path)] == pytest.approx(path[: run["steps"] + 1], abs=1e-8)
                assert run["values"][name] == pytest.approx(path[-1], abs=1e-8)
        change = {name: changed[name][-1] - baseline[name][-1] for name in baseline}
        assert result.blocks["s0"]["change"] == pytest.approx(change, abs=1e-8)


@pytest.mark.parametrize("rule", RULES)
@given(data=st.data())
def test_every_step_matches(rule, data):
    check_against_naive(*data.draw(cases([rule])))


@given(cases(ITERATED, contraction=True))
def test_a_contraction_settles_at_its_resting_state(case):
    check_against_naive(*case)


@given(cases(["dendritic"], contraction=True))
def test_loops_within_a_period_come_to_rest(case):
    check_against_naive(*case)
