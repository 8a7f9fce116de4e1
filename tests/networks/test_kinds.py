import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from cmlang import CmError
from tests.networks.learners import model_of, sample, trained, values, write

ORDER = ["Intercept", "a", "b", "soil[T.loam]", "soil[T.sand]"]


def assert_same_estimates(ours, theirs):
    low, high = (theirs.conf_int()[end] for end in (0, 1))
    expected = {"coefficients": theirs.params, "stderr": theirs.bse, "p": theirs.pvalues}
    for key, column in (expected | {"low": low, "high": high}).items():
        assert_allclose(values(ours, key), column[ORDER], rtol=1e-6)


def test_regression_matches_statsmodels(tmp_path):
    table, new = sample(), sample(5, seed=1)
    network = trained(tmp_path, table, "regression", "predict y from a, b, soil")
    theirs = smf.ols("y ~ a + b + soil", table).fit()
    assert_same_estimates(network.data, theirs)
    assert network.data["train"]["r2"] == pytest.approx(theirs.rsquared)
    assert network.data["train"]["mae"] == pytest.approx(theirs.resid.abs().mean())
    assert network.data["naive"]["rmse"] == pytest.approx(table.y.std(ddof=0))
    answers = network.predict(write(tmp_path / "new.csv", new)).data
    expected = theirs.get_prediction(new).summary_frame()[["mean", "obs_ci_lower", "obs_ci_upper"]]
    assert_allclose(values(answers, "predictions"), expected.T)


@pytest.mark.parametrize("inputs", ["a, b", "soil, a"])
def test_regression_without_an_intercept(tmp_path, inputs):
    table = sample()
    ours = trained(tmp_path, table, "regression", f"predict y from {inputs}", "intercept = no").data
    theirs = smf.ols(f"y ~ 0 + {inputs.replace(',', ' +')}", table).fit()
    assert_allclose(values(ours, "coefficients"), theirs.params)
    assert_allclose(values(ours, "stderr"), theirs.bse)
    assert ours["train"]["r2"] == pytest.approx(1 - theirs.ssr / theirs.centered_tss)
    assert ours["uncentred_r2"] == pytest.approx(1 - theirs.ssr / theirs.uncentered_tss)


def test_collinear_inputs_are_named(tmp_path):
    table = sample().assign(c=lambda t: 1e6 * t.a + 3)
    with pytest.raises(CmError, match="intercept, a and c are collinear"):
        trained(tmp_path, table, "regression", "predict y from a, b, c")


@pytest.mark.parametrize("outlier", [0, 40])
def test_logit_matches_statsmodels(tmp_path, outlier):
    table = sample(150)
    table.loc[0, ["a", "ok"]] = outlier, "yes"
    network = trained(tmp_path, table, "logit", "classify ok from a, b, soil", "cutoff = 0.7")
    theirs = smf.logit("won ~ a + b + soil", table.assign(won=1 * (table.ok == "yes"))).fit(disp=False)
    assert_same_estimates(network.data, theirs)
    assert_allclose(values(network.data, "odds_ratios"), np.exp(theirs.params[ORDER]), rtol=1e-6)
    assert network.data["pseudo_r2"] == pytest.approx(theirs.prsquared)
    counts = [list(row.values()) for row in network.data["train"]["confusion"].values()]
    assert counts == theirs.pred_table(0.7).tolist()
    assert_allclose(network.predict().data["predictions"]["chance"], theirs.predict())


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
@pytest.mark.parametrize("how", ["complete", "tied", "group"])
def test_separation_is_reported(tmp_path, how, unit):
    table = sample().round(1)
    if how == "group":
        table.loc[table.soil == "sand", "ok"] = "yes"
    else:
        table["ok"] = np.where(table.a > 0, "yes", "no")
    if how == "tied":
        table = pd.concat([table, *(table[:9].assign(a=0.0, ok=word) for word in ("yes", "no"))])
    culprit = "soil=sand" if how == "group" else "a"
    with pytest.raises(CmError, match=f"separation: the class follows from {culprit} without"):
        trained(tmp_path, table.assign(a=table.a * unit), "logit", "classify ok from a, b, soil")


def two_factor_table(rows=400):
    random = np.random.default_rng(2)
    loadings = np.array([[0.9, 0], [0.8, 0.1], [0.7, 0], [0, 0.8], [0.2, 0.7], [0, 0.6]])
    between = np.array([[1, 0.3], [0.3, 1]])
    correlation = loadings @ between @ loadings.T
    np.fill_diagonal(correlation, 1)
    noise = random.normal(size=(rows, 6))
    white = np.linalg.qr(noise - noise.mean(axis=0))[0] * np.sqrt(rows)
    return pd.DataFrame(white @ np.linalg.cholesky(correlation).T, columns=list("abcdef")), correlation


@pytest.mark.parametrize("rotate", ["none", "varimax", "quartimax", "oblimin"])
def test_factors_give_back_the_correlations(tmp_path, rotate):
    table, correlation = two_factor_table()
    network = trained(
        tmp_path, table * [1, 10, 100, 1, 1, 1e-6], "factors", "inputs = *", f"rotate = {rotate}"
    )
    loadings, between = (pd.DataFrame(network.data[key]).T.to_numpy() for key in ("loadings", "correlation"))
    assert loadings.shape == (6, 2)
    implied = loadings @ between @ loadings.T
    assert_allclose(np.triu(implied, 1), np.triu(correlation, 1), atol=1e-5)
    assert_allclose(between.diagonal(), 1, atol=1e-6)
    assert values(network.data, "explained").sum() == pytest.approx(implied.diagonal().mean())
    scores = values(network.predict().data, "predictions")
    assert_allclose(scores @ table.to_numpy() / len(table), between @ loadings.T, atol=1e-8)
    if rotate in ("varimax", "quartimax"):
        turns = [[[np.cos(t), -np.sin(t)], [np.sin(t), np.cos(t)]] for t in np.linspace(0, np.pi / 2, 2000)]
        squares = (loadings @ np.array(turns)) ** 2
        merit = (squares.var(axis=1) if rotate == "varimax" else (squares**2).mean(axis=1)).sum(axis=1)
        assert merit[0] > merit.max() - 1e-7


def test_varimax_separates_two_equal_groups(tmp_path):
    """The unrotated loadings are then the worst point, where the gradient is 0 too."""
    correlation = np.kron([[0.64, 0.2], [0.2, 0.64]], np.ones((3, 3))) + 0.36 * np.eye(6)
    table, old = two_factor_table()
    rows = table.to_numpy() @ np.linalg.inv(np.linalg.cholesky(old)).T @ np.linalg.cholesky(correlation).T
    for rotate in ("varimax", "quartimax", "oblimin"):
        lines = "inputs = *", f"rotate = {rotate}"
        result = trained(tmp_path, pd.DataFrame(rows, columns=table.columns), "factors", *lines).data
        assert pd.DataFrame(result["loadings"]).abs().min().max() < 0.15


@pytest.mark.parametrize(
    ("kind", "line"), [("regression", "predict y from a, power(b, 1..3)"), ("logit", "classify ok from a, b")]
)
def test_units_change_no_prediction(tmp_path, kind, line):
    table = sample()
    plain = trained(tmp_path, table, kind, line).predict().data["predictions"]
    other = table.assign(a=table.a * 1e12 + 1e14, b=table.b * 1e-9)
    for name, answers in trained(tmp_path, other, kind, line).predict().data["predictions"].items():
        assert answers == pytest.approx(plain[name])


def test_checking_loads_no_heavy_library(tmp_path):
    more = "logit two { classify ok from a }\nfactors three { inputs = a, b, y }"
    model_of(tmp_path, sample(), "regression", "predict y from *", top=more)
    code = "import sys, cmlang; cmlang.load('model.cm'); print({'scipy', 'statsmodels'} & set(sys.modules))"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "set()\n"
