"""A batch with a column of weights for each run equals as many separate models."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

from cmlang.diagnostics import Source
from cmlang.engine.backends import BACKENDS
from cmlang.engine.batch import Batch, Status
from cmlang.engine.dendritic import starting_state
from cmlang.engine.form import MatrixForm
from cmlang.engine.simulate import simulate
from cmlang.formats.selection import Selection
from cmlang.run import check
from cmlang.studies.schedules import schedule
from tests import naive
from tests.generated import any_cases, text

both_backends = pytest.mark.parametrize("backend", ["dense", "sparse"])


def run_scaled(source, factors, backend):
    """Run k has each weighted link times factors[k], under the scenario s0 if there is one."""
    checked = check(Source("model.cm", source), Selection(), {})
    form = MatrixForm(checked.maps.own)
    weights = form.links.weight[:, None] * np.where(form.links.selective[:, None], 1.0, factors)
    start = np.repeat(form.stated_start[:, None], len(factors), axis=1)
    batch = Batch(start, BACKENDS[backend], weights=weights)
    if form.settings.dendritic:
        batch = batch._replace(start=starting_state(form, batch)[0])
    if scenario := checked.model.blocks.get("s0"):
        holds, raises = schedule([scenario], batch.start)
        batch = batch._replace(holds=holds, raises=raises)
    outcome = simulate(form, batch)
    return outcome.status.tolist(), dict(zip(form.concepts.names, outcome.values.tolist(), strict=True))


@given(any_cases(), st.lists(st.sampled_from([1, -1, 0, 0.1, 0.5, -0.7]), min_size=1, max_size=4))
def test_each_run_equals_a_model_with_its_weights(case, factors):
    model, scenario = case
    scenario = naive.Scenario(scenario.holds, scenario.raises if model.rule == "dendritic" else ())
    expected = []
    for factor in factors:
        links = (
            link if link.selective else replace(link, weight=link.weight * factor) for link in model.links
        )
        try:
            expected.append(naive.trace(replace(model, links=tuple(links)), scenario))
        except naive.KnifeEdge:
            reject()
    for backend in ("dense", "sparse"):
        status, values = run_scaled(text(model, scenario), factors, backend)
        assert status == [Status.FINISHED if model.steps else Status.SETTLED] * len(factors)
        for name, by_run in values.items():
            assert by_run == pytest.approx([each[name][-1] for each in expected], abs=1e-8)


@both_backends
def test_a_run_that_overflows_is_unsettled_and_spoils_no_other(backend):
    status, values = run_scaled("squash = linear\nconcept a bias 1\na -> a : 0.5", [1, 1e50, -2, 0], backend)
    assert status == [Status.SETTLED, Status.UNSETTLED, Status.CYCLE, Status.SETTLED]
    assert values["a"][::3] == pytest.approx([2, 1])


@both_backends
def test_a_run_whose_loop_is_too_strong_is_unsettled_and_spoils_no_other(backend):
    source = "rule = dendritic\nconcept a bias 1\nconcept b\na -> b : 0.5\nb -> a : 0.5"
    status, values = run_scaled(source, [1, 2, 1e3, 1.99999], backend)
    assert status == [Status.FINISHED, Status.UNSETTLED, Status.UNSETTLED, Status.FINISHED]
    assert values["a"][::3] == pytest.approx([1 / (1 - 0.25), 1 / (1 - 0.999995**2)])
