import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from cmlang import CmError
from cmlang.networks.anfis import Anfis, set_slopes
from tests.networks.learners import trained


def waves(rows, seed=0, inputs="ab"):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.uniform(-2, 2, (rows, len(inputs))), columns=list(inputs))
    return table.assign(y=np.sin(table.a) * table.b + np.abs(table.a))


@pytest.mark.parametrize(("inputs", "count"), [(1, 1), (1, 3), (2, 2), (3, 2)])
def test_slopes_agree_with_finite_differences(inputs, count):
    random = np.random.default_rng(inputs)
    sets, x = 0.5 * random.normal(size=(3, inputs, count)), random.normal(size=(20, inputs))
    consequents = random.normal(size=(count**inputs, inputs + 1))

    def output(change):
        return Anfis().answer({"sets": sets + change.reshape(sets.shape), "consequents": consequents}, x)

    differences = np.hstack([(output(step) - output(-step)) / 2e-6 for step in 1e-6 * np.eye(sets.size)])
    assert_allclose(set_slopes(sets, consequents, x), differences, atol=1e-6)


def by_hand(result, table):
    total = weights = 0
    for rule in result["rules"]:
        conditions, formula = re.fullmatch(r"If (.*), then y = (.*)\.", rule).groups()
        strength = 1
        for name, word in (each.split(" is ") for each in conditions.split(" and ")):
            bell = result["sets"][name][word]
            strength /= 1 + np.abs((table[name] - bell["centre"]) / bell["width"]) ** (2 * bell["slope"])
        total += strength * table.eval(re.sub(r"(\d) ([ab])", r"\1 * \2", formula))
        weights += strength
    return total / weights


@pytest.mark.parametrize("sets", [1, 2, 3, 6])
@pytest.mark.parametrize("origin", [0, 2020, 1e7])
def test_the_rules_in_words_give_the_predictions(tmp_path, sets, origin):
    table = waves(150) * [1, 300, 10] + [origin, 0, 5]
    network = trained(tmp_path, table, "anfis", "predict y from a, b", f"sets = {sets}", "epochs = 15")
    assert len(network.data["rules"]) == sets**2
    predicted = network.predict().data["predictions"]["y"]
    assert_allclose(by_hand(network.data, table), predicted, atol=1e-3 * table.y.std())


def test_words_go_from_low_to_high(tmp_path):
    result = trained(tmp_path, waves(100), "anfis", "predict y from a, b", "sets = 3").data
    for sets in result["sets"].values():
        assert sets["low"]["centre"] < sets["middle"]["centre"] < sets["high"]["centre"]


def test_too_many_rules_suggest_strongest(tmp_path):
    with pytest.raises(CmError, match=r"(?s)9 inputs with 2 sets.*strongest\(3\)"):
        trained(tmp_path, waves(30, inputs="abcdefghi"), "anfis", "predict y from *")


@pytest.mark.parametrize("seed", range(4))
def test_few_noisy_rows_are_not_fitted_too_closely(tmp_path, seed):
    """There are 32 consequents for 40 rows, and no held rows to stop on."""
    table = waves(340, seed, "abc").assign(t=range(340))
    table.loc[:39, "y"] += 0.3 * np.random.default_rng(seed).normal(size=40)
    lines = "predict y from a, b, c", "test = 300"
    straight = trained(tmp_path, table, "regression", *lines, data="index = t").data["test"]
    fuzzy = trained(tmp_path, table, "anfis", *lines, "validate = 0", data="index = t").data["test"]
    assert fuzzy["rmse"] < 0.8 * straight["rmse"]
