"""Fits under the dendritic rule, against statsmodels, SciPy and exact fractions."""

import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize, special

import cmlang
from tests.learn.fitted import COLLEGE, YEARS, fit, load, notes, of_links

HEAD = "rule = dendritic\nconcept a = 1\nconcept b = 2\nconcept c = 3\n"


def table(seed=0, rows=30):
    random = np.random.default_rng(seed)
    a, b, c = random.normal(size=(3, rows))
    return {"a": a, "b": b, "c": c, "y": 4 + 2 * a - b + 0.5 * c + 0.3 * random.normal(size=rows)}


def ols(target, *columns, intercept=True):
    return sm.OLS(target, np.column_stack([*columns, *[np.ones(len(target))] * intercept])).fit()


def agrees(found, name, peer):
    own = found["concepts"][name]
    more = own["intercept"] is not None
    np.testing.assert_allclose(of_links(found) + [own["intercept"]] * more, peer.params, rtol=1e-9)
    np.testing.assert_allclose(of_links(found, "stderr") + [own["intercept_stderr"]] * more, peer.bse, 1e-9)
    assert own["rows"] == peer.nobs


def test_five_rows(tmp_path):
    found, peer = fit(tmp_path, COLLEGE, YEARS), ols(YEARS["score"], YEARS["staff"], YEARS["projects"])
    agrees(found, "score", peer)
    assert found["concepts"]["score"]["r2"] == pytest.approx(peer.rsquared)
    np.testing.assert_allclose(of_links(found, "margin"), (peer.conf_int()[:, 1] - peer.params)[:2])
    assert "sign of staff -> score (" in notes(found) and "move together" in notes(found)
    assert "(5 rows for 3 unknowns)" in notes(found) and "mean and sd rest on a few" in notes(found)


def test_plenty_of_good_rows_need_no_caveat(tmp_path):
    assert fit(tmp_path, HEAD + "concept y = 1\na, b, c -> y : ?", table())["notes"] == []


@pytest.mark.parametrize(
    ("declared", "known", "intercept"),
    [
        ("y = 1", 0, True),
        ("y", 0, False),
        ("y bias ?", 0, True),
        ("y bias 3", 3, False),
        ("y = 1 bias ?", 0, True),
    ],
)
def test_known_weights_and_biases_are_subtracted(tmp_path, declared, known, intercept):
    d = table()
    found = fit(tmp_path, HEAD + f"concept {declared}\na, b -> y : ?\nc -> y : 0.2..0.6", d)
    agrees(found, "y", ols(d["y"] - 0.4 * d["c"] - known, d["a"], d["b"], intercept=intercept))


def test_a_bias_alone(tmp_path):
    d = table()
    model = load(tmp_path, HEAD + "concept y bias ?\na -> y : 2", d)
    assert model.run().baseline["values"]["y"] == pytest.approx(2 + np.mean(d["y"] - 2 * d["a"]))
    assert "intercept" in repr(model.fit())


def test_delays_follow_the_index_through_gaps_and_disorder(tmp_path):
    d = table() | {"year": np.arange(1990, 2020)}
    d["b"][20] = np.nan
    shuffled = np.random.default_rng(1).permutation(np.delete(np.arange(30), 10))
    text = HEAD + "concept y = 1\na -> y : ? after 2\nb -> y : ?"
    model = load(tmp_path, text, {name: column[shuffled] for name, column in d.items()}, "index = year")
    rows = np.setdiff1d(np.arange(2, 30), [10, 12, 20])
    agrees(model.fit().data, "y", ols(d["y"][rows], d["a"][rows - 2], d["b"][rows]))
    assert "1 row for y" in str(model.warnings)


def test_a_source_with_no_column_is_computed(tmp_path):
    d = table()
    model = load(
        tmp_path, HEAD + "concept m bias 1\nconcept y = 1\na -> m : 2 after 1\nb -> m : 3\nm -> y : ?", d
    )
    agrees(model.fit().data, "y", ols(d["y"][1:], 1 + 2 * d["a"][:-1] + 3 * d["b"][1:]))
    assert "missing value" not in str(model.warnings)


def test_a_free_run_goes_through_a_source_with_no_column(tmp_path):
    y = np.random.default_rng(0).normal(size=20).cumsum()
    text = (
        "rule = dendritic\nfit { test = 5 }\nconcept y = 1 bias 0\nconcept m\ny -> m : 2\nm -> y : ? after 1"
    )
    growth = ols(y[1:15], y[:14], intercept=False).params[0]
    misses = {
        "one_step": growth * y[14:19] - y[15:],
        "free_running": y[14] * growth ** np.arange(1, 6) - y[15:],
        "naive": y[14:19] - y[15:],
    }
    expected = {key: np.sqrt(np.mean(each**2)) for key, each in misses.items()}
    assert fit(tmp_path, text, {"y": y})["test"] == pytest.approx(expected | {"rows": 5})


@pytest.mark.parametrize("seed", range(6))
def test_ranges_on_weights(tmp_path, seed):
    d = table(seed, rows=8)
    d["b"] += 3 * d["a"]
    found = fit(tmp_path, HEAD + "concept y = 1\na -> y : ? in 0..1\nb -> y : ? in 0..5\nc -> y : ?", d)
    design = np.column_stack([d["a"], d["b"], d["c"], np.ones(8)])
    bounds = [0, 0, -np.inf, -np.inf], [1, 5, np.inf, np.inf]
    peer = optimize.lsq_linear(design, d["y"], bounds, tol=1e-14, lsq_solver="exact")
    np.testing.assert_allclose(of_links(found), peer.x[:3], atol=1e-6)
    assert "end of the allowed range" in notes(found)


def test_a_squashed_target_with_a_range(tmp_path):
    def curve(sources, a, b, bias):
        return 10 + 90 * special.expit(2 * (a * sources[0] + b * sources[1] + bias))

    d = table()
    d["y"] = curve([d["a"], d["b"]], 0.7, -0.4, 0.2) + d["c"]
    text = HEAD + "concept y in 10..100 bias ? squash sigmoid(2)\na, b -> y : ?"
    peer, covariance = optimize.curve_fit(curve, [d["a"], d["b"]], d["y"], [0, 0, 0])
    model = load(tmp_path, text, d)
    np.testing.assert_allclose(of_links(model.fit().data), peer[:2], rtol=1e-5)
    np.testing.assert_allclose(of_links(model.fit().data, "stderr"), np.sqrt(np.diag(covariance))[:2], 1e-4)
    assert model.run().baseline["values"]["y"] == pytest.approx(curve([1, 2], *peer), rel=1e-5)


def test_a_target_that_is_cut_to_its_range(tmp_path):
    d = table()
    d["y"] = (4 + 2 * d["a"] - d["b"]).clip(2, 5)
    found = fit(tmp_path, HEAD + "concept y = 3 in 2..5\na, b -> y : ?", d)
    np.testing.assert_allclose(of_links(found), [2, -1], rtol=1e-9)


def test_rows_at_the_top_of_the_range_give_no_false_certainty(tmp_path):
    """Three rows settle three unknowns exactly, and the other two only agree that the score is cut."""
    capped = YEARS | {"score": np.array([88.0, 94.5, 99, 100, 100])}
    found = fit(tmp_path, COLLEGE.replace("56", "100 in 0..100"), capped)
    assert of_links(found, "stderr") == [None, None] and "error is unknown" in notes(found)


def test_as_many_rows_as_weights(tmp_path):
    d = table(rows=3)
    model = load(tmp_path, HEAD + "concept y = 1\na, b -> y : ?", d)
    found = model.fit().data
    np.testing.assert_allclose(of_links(found), np.linalg.solve(np.c_[d["a"], d["b"], [1] * 3], d["y"])[:2])
    assert of_links(found, "stderr") == [None, None] and "Any data would fit" in notes(found)
    assert "spread" not in model.run().baseline


@pytest.mark.parametrize(("degree", "rtol"), [(3, 1e-10), (5, 1e-9), (10, 1e-6)])
def test_badly_conditioned_powers(tmp_path, degree, rtol):
    """Like NIST's Filip. The normal equations are solved in exact fractions."""
    x = np.linspace(-9, -3, 40)
    powers, y = {f"x{power}": x**power for power in range(1, degree + 1)}, np.sin(3 * x)
    exact = np.vectorize(Fraction, otypes=[object])(np.column_stack([*powers.values(), np.ones(40), y]))
    count = degree + 1
    system = np.hstack([exact[:, :-1].T @ exact, np.eye(count, dtype=int).astype(object)])
    for row in range(count):
        pivot = system[row] / system[row, row]
        system -= np.outer(system[:, row], pivot)
        system[row] = pivot
    misses = exact[:, :-1] @ system[:, count] - exact[:, -1]
    variances = system[:, count + 1 :].diagonal() * (misses @ misses) / (40 - count)
    declared = "".join(f"concept {name} = 0\n" for name in powers)
    found = fit(tmp_path, f"rule = dendritic\n{declared}concept y = 0\n* -> y : ?", powers | {"y": y})
    np.testing.assert_allclose(of_links(found), system[:-1, count].astype(float), rtol)
    np.testing.assert_allclose(of_links(found, "stderr"), np.sqrt(variances[:-1].astype(float)), rtol)


@pytest.mark.parametrize("method", ["auto", "lasso", "genetic"])
@pytest.mark.parametrize("unit", [1e-60, 1e-6, 1e9, 1e60])
def test_a_unit_changes_only_its_weight(tmp_path, method, unit):
    d, text = table(), HEAD + f"fit {{ method = {method} }}\nconcept y = 1\na, b, c -> y : ?"
    plain = np.array(of_links(fit(tmp_path, text, d)))
    np.testing.assert_allclose(plain, ols(d["y"], d["a"], d["b"], d["c"]).params[:3], atol=0.05)
    source = of_links(fit(tmp_path, text, d | {"a": d["a"] * unit}))
    np.testing.assert_allclose(source, plain / [unit, 1, 1], rtol=1e-5)
    np.testing.assert_allclose(of_links(fit(tmp_path, text, d | {"y": d["y"] * unit})), plain * unit, 1e-5)


def test_the_lasso_on_more_weights_than_rows_says_so(tmp_path):
    d = table(rows=4)
    found = fit(tmp_path, HEAD + "fit { method = lasso }\nconcept y = 1\na, b, c -> y : ?", d)
    assert "lasso picked" in notes(found) or "no more rows than weights" in notes(found)


@pytest.mark.parametrize("method", ["auto", "genetic"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: {name: column[:3] for name, column in d.items()}, "c -> y and the intercept of y from 3"),
        (lambda d: d | {"c": 3 * d["a"]}, "cannot tell apart a -> y and c -> y, since"),
        (lambda d: d | {"c": 0 * d["a"] + 7}, "cannot tell apart c -> y and the intercept"),
        (lambda d: d | {"c": 0 * d["a"]}, "cannot learn c -> y"),
        (lambda d: d | {"c": np.nan * d["a"]}, "no row of the data has y"),
        (lambda d: d | {"c": ["many"] * 30}, "holds text"),
        (lambda d: {name: d[name] for name in "aby"}, "no column for c, which the fit of y needs"),
        (lambda d: {name: d[name] for name in "abc"}, "no column for y"),
    ],
)
def test_data_that_cannot_tell(tmp_path, method, change, message):
    with pytest.raises(cmlang.CmError, match=message):
        fit(tmp_path, HEAD + f"fit {{ method = {method} }}\nconcept y = 1\na, b, c -> y : ?", change(table()))


def test_a_weight_beyond_the_limit_is_refused(tmp_path):
    d = table()
    with pytest.raises(cmlang.CmError, match="beyond the limit"):
        fit(tmp_path, HEAD + "concept y\na -> y : ?", {"a": 1e-90 * d["a"], "y": 1e90 * d["y"]})


def test_checking_loads_no_heavy_library(tmp_path):
    load(tmp_path, COLLEGE, YEARS)
    command = [sys.executable, "-X", "importtime", "-m", "cmlang", "check", tmp_path / "m.cm"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "numpy" in imports and "scipy" not in imports and "statsmodels" not in imports
