"""Fits under the iterated rules, on runs of maps that are known."""

import numpy as np
import pytest
from scipy import optimize, special

import cmlang
from tests.learn.fitted import fit, load, notes, of_links

NAMES, SERIES = ["a", "b", "c", "d"], "series = run\nindex = step"
WEIGHTS = np.array([[0, 0.8, 0, -0.5], [-0.6, 0, 0.9, 0], [0.3, 0, 0, 0.7], [0, -0.4, -0.9, 0]])
SQUASHES = {
    "sigmoid": (special.expit, 0),
    "sigmoid(5)": (lambda sums: special.expit(5 * sums), 0),
    "tanh(2)": (lambda sums: np.tanh(2 * sums), -1),
    "clip": (lambda sums: sums.clip(-1, 1), -1),
    "linear": (lambda sums: sums, -1),
    "bivalent": (lambda sums: 1.0 * (sums > 1e-9), 0),
    "trivalent": (lambda sums: np.sign(sums.round(9)), -1),
}
MAP = "concept a, b, c, d\n* -> * : ?\n"


def step(states, weights=WEIGHTS, rule="kosko", squash="sigmoid"):
    read = 2 * states - 1 if rule == "rescaled" else states
    return SQUASHES[squash][0](read @ weights + read * (rule != "kosko"))


def runs(rule="kosko", squash="sigmoid", series=15, steps=4, noise=0.0, seed=0):
    """series x steps x concepts."""
    random = np.random.default_rng(seed)
    states = [random.uniform(SQUASHES[squash][1], 1, (series, 4))]
    for _ in range(steps - 1):
        states.append(step(states[-1], WEIGHTS, rule, squash))
    return np.stack(states, axis=1) + noise * random.normal(size=(series, steps, 4))


def columns(states):
    run, at = np.indices(states.shape[:2]).reshape(2, -1)
    return {"run": run, "step": at} | dict(zip(NAMES, states.reshape(-1, 4).T.copy(), strict=True))


def matrix(found):
    weights = np.zeros((4, 4))
    for link in found["links"]:
        weights[NAMES.index(link["from"]), NAMES.index(link["to"])] = link["weight"]
    return weights


def settings(method="auto", test=0):
    return f"fit {{\nmethod = {method}\ntest = {test}\n}}\n"


SMOOTH = [(rule, squash) for rule in ("kosko", "modified") for squash in list(SQUASHES)[:5]]


@pytest.mark.parametrize(("rule", "squash"), [*SMOOTH, ("rescaled", "sigmoid"), ("rescaled", "sigmoid(5)")])
@pytest.mark.parametrize(
    ("method", "within"), [("auto", 1e-9), ("least_squares", 1e-9), ("lasso", 0.01), ("genetic", 1e-4)]
)
def test_clean_runs_give_the_map_back(tmp_path, rule, squash, method, within):
    text = f"rule = {rule}\nsquash = {squash}\nfit {{\nmethod = {method}\ngenerations = 150\n}}\n{MAP}"
    found = matrix(fit(tmp_path, text, columns(runs(rule, squash)), SERIES))
    np.testing.assert_allclose(found, WEIGHTS, atol=within)
    assert method != "auto" or ((found == 0) == (WEIGHTS == 0)).all()


@pytest.mark.parametrize(
    ("rule", "squash"),
    [("kosko", "bivalent"), ("modified", "bivalent"), ("rescaled", "bivalent"), ("kosko", "trivalent")],
)
def test_a_step_squash_is_bred_until_it_repeats_the_runs(tmp_path, rule, squash):
    states = runs(rule, squash, series=20)[:, 1:]
    found = fit(tmp_path, f"rule = {rule}\nsquash = {squash}\n{MAP}", columns(states), SERIES)
    np.testing.assert_array_equal(step(states[:, :-1], matrix(found), rule, squash), states[:, 1:])
    assert "only one choice" in notes(found)


@pytest.mark.parametrize("squash", ["sigmoid(5)", "tanh(2)", "clip"])
def test_least_squares_minimises_the_one_step_error(tmp_path, squash):
    """Noise takes some values past the squash's ends, and they are cut to the very ends."""
    curve, bottom = SQUASHES[squash]
    states = runs("modified", squash, noise=0.03).clip(bottom, 1)
    text = f"rule = modified\nsquash = {squash}\n{settings('least_squares')}{MAP}"
    found = fit(tmp_path, text, columns(states), SERIES)
    before, after = states[:, :-1].reshape(-1, 4), states[:, 1:].reshape(-1, 4)
    for at in range(4):

        def misses(weights, at=at):
            return curve(np.delete(before, at, axis=1) @ weights + before[:, at]) - after[:, at]

        peer = optimize.least_squares(misses, np.delete(WEIGHTS[:, at], at), bounds=(-1, 1), gtol=1e-12)
        np.testing.assert_allclose(np.delete(matrix(found)[:, at], at), peer.x, atol=1e-4)
        spare = np.count_nonzero(peer.fun) - 3  # a row that is rightly cut has no error to show
        stderr = np.sqrt(np.diag(np.linalg.inv(peer.jac.T @ peer.jac)) * 2 * peer.cost / spare)
        np.testing.assert_allclose(of_links(found, "stderr")[3 * at : 3 * at + 3], stderr, rtol=1e-2)


@pytest.mark.parametrize("squash", ["sigmoid", "sigmoid(5)"])
def test_auto_is_least_squares_on_the_links_that_stand_out(tmp_path, squash):
    table = columns(runs(squash=squash, series=40, noise=0.005))
    found = fit(tmp_path, f"squash = {squash}\n{MAP}", table, SERIES)
    real = "".join(f"\n{NAMES[cause]} -> {NAMES[effect]} : ?" for cause, effect in np.argwhere(WEIGHTS))
    told = fit(
        tmp_path, f"squash = {squash}\n{settings('least_squares')}concept a, b, c, d{real}", table, SERIES
    )
    np.testing.assert_allclose(matrix(found), matrix(told), atol=1e-5)
    assert "in the draws too: 4 links" in notes(found)


def test_gaps_in_values_and_steps(tmp_path):
    table = columns(runs(steps=6))
    table["b"][[3, 20, 41]] = np.nan
    kept = np.random.default_rng(0).permutation(np.delete(np.arange(90), [8, 14, 33]))
    model = load(tmp_path, MAP, {name: column[kept] for name, column in table.items()}, SERIES)
    np.testing.assert_allclose(matrix(model.fit().data), WEIGHTS, atol=1e-9)
    assert "missing value" in str(model.warnings)


def test_delays_drivers_biases_and_real_units(tmp_path):
    rain, soil = np.random.default_rng(0).random(30), [0.5, 0.5, 0.5]
    for at in range(3, 30):
        soil.append(special.expit(0.7 * rain[at - 3] + 0.2 * rain[at - 1] - 1.5 * soil[-1] + 0.3 * 0.5 + 2))
    text = """concept rain = 600 in 0..1200
        concept sun = 0.5
        concept soil in 10..50 bias ?
        rain -> soil : ? after 2
        rain -> soil : 0.2
        sun -> soil : 0.3
        soil -> soil : ? in -2..0"""
    model = load(tmp_path, text, {"rain": 1200 * rain, "soil": 10 + 40 * np.array(soil)})
    np.testing.assert_allclose(of_links(model.fit().data), [0.7, -1.5])
    rest = optimize.brentq(lambda x: special.expit(0.45 - 1.5 * x + 2.15) - x, 0, 1)
    assert model.run().baseline["values"]["soil"] == pytest.approx(10 + 40 * rest)


@pytest.mark.parametrize("method", ["auto", "least_squares", "lasso", "genetic"])
def test_invariants(tmp_path, method):
    states = runs(squash="sigmoid(5)", series=8, steps=5, noise=0.01) * [100, 7, 1, 1] + [0, 50, 0, 0]
    head = f"squash = sigmoid(5)\nfit {{\nmethod = {method}\ntest = 20%\ngenerations = 100\n}}\n"
    plain = fit(tmp_path, head + MAP, columns(states), SERIES)
    assert set(plain["ranges"]) == set(NAMES)

    other_tests = states.copy()
    other_tests[:, -1] = -3000
    changed = fit(tmp_path, head + MAP, columns(other_tests), SERIES)
    assert (changed["links"], changed["ranges"]) == (plain["links"], plain["ranges"])

    fahrenheit = fit(tmp_path, head + MAP, columns(states * [1, 1.8, 1, 1e4] + [0, 32, 0, 0]), SERIES)
    np.testing.assert_allclose(matrix(fahrenheit), matrix(plain), atol=1e-6)
    assert fahrenheit["test"] == pytest.approx(plain["test"], rel=1e-5)

    reordered = fit(tmp_path, f"* -> * : ?\nconcept d, b, a, c\n{head}", columns(states), SERIES)
    np.testing.assert_array_equal(matrix(reordered), matrix(plain))


def test_errors_on_the_test_rows(tmp_path):
    states = runs(steps=6, noise=0.01).clip(0, 1)
    ranged = "concept a, b, c, d in 0..10\n* -> * : ?"
    found = fit(tmp_path, settings(test=30) + ranged, columns(10 * states), SERIES)
    first = step(states[:, 3], matrix(found))
    guesses = {
        "one_step": step(states[:, 3:5], matrix(found)),
        "free_running": np.stack([first, step(first, matrix(found))], axis=1),
        "naive": states[:, 3:5],
    }
    for key, guess in guesses.items():
        squares = (guess - states[:, 4:]) ** 2
        assert found["test"][key] == pytest.approx(np.sqrt(squares.mean()))
        assert found["concepts"]["b"]["test"][key] == pytest.approx(10 * np.sqrt(squares[..., 1].mean()))


def test_a_value_beyond_an_inferred_range_is_refused(tmp_path):
    with pytest.raises(cmlang.CmError, match="that range comes from the training rows"):
        load(tmp_path, "concept a = 500\nconcept b\na -> b : ?", columns(100 * runs()), SERIES)


@pytest.mark.parametrize("method", ["auto", "least_squares", "genetic"])
@pytest.mark.parametrize("squash", ["sigmoid", "tanh(2)", "clip", "linear"])
@pytest.mark.parametrize("level", [0, 1])
def test_a_target_that_never_moves(tmp_path, method, squash, level):
    table = columns(runs()) | {"d": [level] * 60}
    text = f"squash = {squash}\n{settings(method)}concept a, b, c, d\na, b, c -> d : ?"
    model = load(tmp_path, text, table, SERIES)
    before = np.column_stack([table[name] for name in "abc"])[table["step"] < 3]
    best = optimize.least_squares(
        lambda weights: SQUASHES[squash][0](before @ weights) - level, [0.1] * 3, bounds=(-1, 1)
    )
    found = model.fit().data["concepts"]["d"]
    assert found["r2"] is None and found["rmse"] <= np.sqrt(2 * best.cost / 45) + 0.03
    assert "nan" not in repr(model.fit()) and "NaN" not in model.run().to_json()


@pytest.mark.parametrize(
    ("text", "data", "message"),
    [
        ("squash = bivalent\nfit { method = lasso }\n" + MAP, SERIES, "lasso needs a slope"),
        ("fit { test = 60 }\n" + MAP, SERIES, "leaves none of the 60 rows"),
        (MAP, "index = step", "a second row is at 0"),
        ("concept a, b\na -> b : ? after 9", SERIES, "too few for the delays"),
        ("rule = modified\nconcept a, b, e\na -> e : 1\ne -> b : ?", SERIES, "no column for e"),
    ],
)
def test_refusals(tmp_path, text, data, message):
    with pytest.raises(cmlang.CmError, match=message):
        fit(tmp_path, text, columns(runs()), data)
