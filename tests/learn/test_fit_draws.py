"""Draws of learned weights, against statsmodels' covariance and SciPy's Student's t."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

import cmlang
from tests.learn.fitted import COLLEGE, YEARS, load

PEER = sm.OLS(YEARS["score"], np.c_[YEARS["staff"], YEARS["projects"], np.ones(5)]).fit()
COMPUTED = COLLEGE.replace("score = 56", "score bias ?")
BOTH = "raise staff by 5\nraise projects by 4"
BY_REGRESSION = COLLEGE.replace("score = 56", "score by line").replace(
    "staff, projects -> score : ?", "regression line { predict score from staff, projects }"
)
RANDOM = np.random.default_rng(0)


def reach(*direction):
    return pytest.approx(stats.t.ppf(0.95, 2) * PEER.t_test(list(direction)).sd.item(), rel=0.04)


def half(spread):
    return (spread["p95"] - spread["p05"]) / 2


def run(folder, text, columns=YEARS, samples=20_000):
    return load(folder, f"samples = {samples}\n{text}", columns).run(jobs=1)


@pytest.mark.parametrize(
    ("lines", "direction"),
    [
        (BOTH, (5, 4, 0)),
        ("raise staff by 5", (5, 0, 0)),
        (f"{BOTH}\nstaff -> score : 1", (0, 4, 0)),
        (f"{BOTH}\nprojects -> score : 0", (5, 0, 0)),
    ],
)
def test_a_change_follows_the_joint_covariance(tmp_path, lines, direction):
    spread = run(tmp_path, f"{COLLEGE}scenario s {{\n{lines}\n}}").blocks["s"]["change_spread"]["score"]
    assert half(spread) == reach(*direction)


def test_a_learned_bias_is_drawn_with_its_weights(tmp_path):
    result = run(tmp_path, f"{COMPUTED}scenario s {{\n{BOTH}\n}}\nscenario cut {{ staff -> score : 0 }}")
    assert half(result.baseline["spread"]["score"]) == reach(50, 17, 1)
    assert result.baseline["spread"]["score"]["p50"] == pytest.approx(PEER.params @ [50, 17, 1], abs=0.02)
    assert half(result.blocks["s"]["spread"]["score"]) == reach(55, 21, 1)
    assert half(result.blocks["s"]["change_spread"]["score"]) == reach(5, 4, 0)
    assert half(result.blocks["cut"]["change_spread"]["score"]) == reach(50, 0, 0)


def test_a_line_that_restates_a_learned_link_as_a_range(tmp_path):
    result = run(tmp_path, f"{COLLEGE}scenario s {{\n{BOTH}\nstaff -> score : 0..1\n}}")
    expected = np.quantile(5 * RANDOM.random(10**6) + 4 * PEER.bse[1] * RANDOM.standard_t(2, 10**6), 0.95)
    assert half(result.blocks["s"]["change_spread"]["score"]) == pytest.approx(expected - 2.5, rel=0.03)


def test_a_pruned_link_is_not_drawn(tmp_path):
    result = run(tmp_path, f"{COLLEGE}prune top 1\nscenario s {{\n{BOTH}\n}}")
    assert [link["from"] for link in result.data["pruned"]] == ["staff"]
    assert half(result.blocks["s"]["change_spread"]["score"]) == reach(0, 4, 0)


def test_the_concepts_errors_are_independent_and_a_held_one_has_none(tmp_path):
    text = (
        f"{COMPUTED}concept twin bias ?\nconcept total\nstaff, projects -> twin : ?\nscore, twin -> total : 1"
    )
    result = run(tmp_path, text + "\nscenario s { hold score = 3 }", YEARS | {"twin": YEARS["score"]})
    wider = np.quantile(RANDOM.standard_t(2, (2, 10**6)).sum(axis=0), 0.95) / stats.t.ppf(0.95, 2)
    assert half(result.baseline["spread"]["total"]) / wider == reach(50, 17, 1)
    assert half(result.blocks["s"]["spread"]["total"]) == reach(50, 17, 1)


def test_an_iterated_map_draws_its_bias_too(tmp_path):
    x = np.random.default_rng(0).random(13)
    y = np.append(0, 0.5 * x[:-1] + 0.2 + 0.05 * np.sin(7 * np.arange(12)))
    peer = sm.OLS(y[1:], np.c_[x[:-1], np.ones(12)]).fit()
    result = run(tmp_path, "squash = linear\nconcept x = 0.5\nconcept y bias ?\nx -> y : ?", {"x": x, "y": y})
    expected = peer.t_test([0.5, 1]).sd.item() * stats.t.std(10)
    assert result.baseline["spread"]["y"]["sd"] == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("model", [COMPUTED, BY_REGRESSION])
@pytest.mark.parametrize("spare", [1, 2, 5, 40])
def test_nine_tenths_of_students_t_lie_within_the_spread(tmp_path, model, spare):
    staff, projects, noise = np.random.default_rng(spare).normal(30, 5, (3, spare + 3))
    test = sm.OLS(staff + noise, np.c_[staff, projects, np.ones(spare + 3)]).fit().t_test([50, 17, 1])
    columns = {"staff": staff, "projects": projects, "score": staff + noise}
    baseline = run(tmp_path, model, columns, samples=200_000).baseline
    ends = [baseline["spread"]["score"][key] for key in ("p05", "p50", "p95")]
    found = stats.t.cdf(ends, spare, test.effect.item(), test.sd.item())
    assert (np.abs(found - [0.05, 0.5, 0.95]) < [0.002, 0.005, 0.002]).all()
    assert baseline["values"]["score"] == pytest.approx(test.effect.item())
    assert baseline["draws"]["sources"] == ["fit"]


def test_a_link_is_tried_at_the_ends_of_its_interval(tmp_path):
    links = run(tmp_path, COMPUTED).baseline["sensitivity"]["score"]
    found = {link["from"]: link["weights"] for link in links}
    np.testing.assert_allclose([found["staff"], found["projects"]], PEER.conf_int(0.1)[:2])


def test_neither_workers_nor_the_order_of_lines_change_the_draws(tmp_path):
    lines = [*COMPUTED.splitlines(), "concept year bias ?", "staff -> year : ?", "samples = 20000"]
    first = load(tmp_path, "\n".join(lines), YEARS).run(jobs=1).baseline["spread"]
    assert load(tmp_path, "\n".join(lines[::-1]), YEARS).run(jobs=2).baseline["spread"] == first


@pytest.mark.parametrize("model", [COLLEGE, COMPUTED, BY_REGRESSION])
def test_a_plan_with_confidence_allows_for_the_error(tmp_path, model):
    goal = "goal g {\nreach score >= 60\nlever projects step 0..20\nconfidence = 90%\n}"
    result = load(tmp_path, model + goal, YEARS).run(jobs=1)
    projects = result.blocks["g"]["values"]["projects"]
    direction, floor = ([0, projects - 17, 0], 4) if model == COLLEGE else ([50, projects, 1], 60)
    test = PEER.t_test(direction)
    assert 0.9 <= stats.t.sf(floor, 2, test.effect.item(), test.sd.item()) <= 0.92


@pytest.mark.parametrize("model", [COLLEGE, BY_REGRESSION])
def test_a_certain_plan_is_refused_where_the_error_has_no_bound(tmp_path, model):
    goal = "goal g {\nreach score >= 60\nlever projects step 0..20\nconfidence = 100%\n}"
    with pytest.raises(cmlang.CmError, match="100%"):
        load(tmp_path, model + goal, YEARS).run(jobs=1)


@pytest.mark.parametrize("line", ["confidence = 90%", "vary confidence = 50%, 90%"])
def test_estimates_are_not_written_where_a_confidence_rests_on_their_error(tmp_path, line):
    text = f"{COLLEGE}goal g {{\nreach score >= 60\nlever projects step 0..20\n{line}\n}}"
    with pytest.raises(cmlang.CmError, match="on which this confidence rests"):
        load(tmp_path, text, YEARS).write_fit()
    assert (tmp_path / "m.cm").read_text().endswith(text)


@pytest.mark.parametrize("seed", range(3))
def test_a_confident_plan_on_one_spare_row(tmp_path, seed):
    """The error is then Cauchy's. One lever's safe step is the gap over the weight's 5% point."""
    random = np.random.default_rng(seed)
    a = np.array([-3.0, 1, 4])
    y = a + 0.15 * random.normal(size=3)
    peer = sm.OLS(y, np.c_[a, np.ones(3)]).fit()
    cheapest = 10 / stats.t.ppf(0.05, 1, peer.params[0], peer.bse[0])
    text = COLLEGE[: COLLEGE.index("concept")] + "concept a = 0\nconcept y = 0\na -> y : ?\n"
    goal = "goal g {\nreach y >= 10\nlever a step 0..100\nconfidence = 95%\n}"
    plan = run(tmp_path, text + goal, {"a": a, "y": y}).blocks["g"]["plan"]
    assert cheapest <= plan["cost"] <= 1.05 * cheapest
