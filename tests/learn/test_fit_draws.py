"""Draws of learned weights, against the covariance that statsmodels gives."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

import cmlang
from tests.learn.fitted import COLLEGE, YEARS, load

PEER = sm.OLS(YEARS["score"], np.c_[YEARS["staff"], YEARS["projects"], np.ones(5)]).fit()
COMPUTED = COLLEGE.replace("score = 56", "score bias ?")
BOTH = "raise staff by 5\nraise projects by 4"


def sd(*direction):
    return pytest.approx(np.sqrt(direction @ PEER.cov_params() @ direction), rel=0.03)


def run(folder, text, columns=YEARS):
    return load(folder, f"samples = 20000\n{text}", columns).run(jobs=1)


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
    assert spread["sd"] == sd(*direction)


def test_a_learned_bias_is_drawn_with_its_weights(tmp_path):
    result = run(tmp_path, f"{COMPUTED}scenario s {{\n{BOTH}\n}}\nscenario cut {{ staff -> score : 0 }}")
    assert result.baseline["spread"]["score"]["sd"] == sd(50, 17, 1)
    assert result.baseline["spread"]["score"]["mean"] == pytest.approx(PEER.params @ [50, 17, 1], abs=0.02)
    assert result.blocks["s"]["spread"]["score"]["sd"] == sd(55, 21, 1)
    assert result.blocks["s"]["change_spread"]["score"]["sd"] == sd(5, 4, 0)
    assert result.blocks["cut"]["change_spread"]["score"]["sd"] == sd(50, 0, 0)


def test_a_line_that_restates_a_learned_link_as_a_range(tmp_path):
    result = run(tmp_path, f"{COLLEGE}scenario s {{\n{BOTH}\nstaff -> score : 0..1\n}}")
    expected = np.sqrt(25 / 12 + 16 * PEER.bse[1] ** 2)
    assert result.blocks["s"]["change_spread"]["score"]["sd"] == pytest.approx(expected, rel=0.03)


def test_a_pruned_link_is_not_drawn(tmp_path):
    result = run(tmp_path, f"{COLLEGE}prune top 1\nscenario s {{\n{BOTH}\n}}")
    assert [link["from"] for link in result.data["pruned"]] == ["staff"]
    assert result.blocks["s"]["change_spread"]["score"]["sd"] == sd(0, 4, 0)


def test_the_concepts_errors_are_independent_and_a_held_one_has_none(tmp_path):
    text = (
        f"{COMPUTED}concept twin bias ?\nconcept total\nstaff, projects -> twin : ?\nscore, twin -> total : 1"
    )
    result = run(tmp_path, text + "\nscenario s { hold score = 3 }", YEARS | {"twin": YEARS["score"]})
    assert result.baseline["spread"]["total"]["sd"] / np.sqrt(2) == sd(50, 17, 1)
    assert result.blocks["s"]["spread"]["total"]["sd"] == sd(50, 17, 1)


def test_an_iterated_map_draws_its_bias_too(tmp_path):
    x = np.random.default_rng(0).random(13)
    y = np.append(0, 0.5 * x[:-1] + 0.2 + 0.05 * np.sin(7 * np.arange(12)))
    peer = sm.OLS(y[1:], np.c_[x[:-1], np.ones(12)]).fit()
    result = run(tmp_path, "squash = linear\nconcept x = 0.5\nconcept y bias ?\nx -> y : ?", {"x": x, "y": y})
    assert result.baseline["spread"]["y"]["sd"] == pytest.approx(peer.t_test([0.5, 1]).sd.item(), rel=0.03)


@pytest.mark.parametrize("model", [COLLEGE, COMPUTED])
def test_a_plan_with_confidence_allows_for_the_error(tmp_path, model):
    goal = "goal g {\nreach score >= 60\nlever projects step 0..20\nconfidence = 90%\n}"
    result = load(tmp_path, model + goal, YEARS).run(jobs=1)
    projects = result.blocks["g"]["values"]["projects"]
    direction, floor = ([0, projects - 17, 0], 4) if model == COLLEGE else ([50, projects, 1], 60)
    test = PEER.t_test(direction)
    assert 0.9 <= stats.norm.sf(floor, test.effect.item(), test.sd.item()) <= 0.92


def test_a_certain_plan_is_refused_where_the_error_has_no_bound(tmp_path):
    goal = "goal g {\nreach score >= 60\nlever projects step 0..20\nconfidence = 100%\n}"
    with pytest.raises(cmlang.CmError, match="100%"):
        load(tmp_path, COLLEGE + goal, YEARS).run(jobs=1)
