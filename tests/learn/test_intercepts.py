"""A fit through the origin says so where the data need an intercept."""

import numpy as np
import pytest
import statsmodels.api as sm
from click.testing import CliRunner

from cmlang.cli import cm
from tests.learn.fitted import load, of_links

NEEDS = "fitted with no intercept"


def shop(intercept, slope=-27.0, noise=20.0, rows=40, seed=0):
    random = np.random.default_rng(seed)
    price, ads = random.uniform(15, 25, rows), random.uniform(10, 100, rows)
    sales = intercept + slope * price + 2 * ads + noise * random.normal(size=rows)
    return {"price": price, "ads": ads, "sales": sales}


def model(sales="", more=""):
    concepts = f"concept price = 20\nconcept ads = 50\nconcept sales {sales}\n"
    return f"rule = dendritic\n{concepts}price, ads -> sales : ?\n{more}"


def peer(data, intercept=True):
    x = np.column_stack([data["price"], data["ads"], *[np.ones(len(data["ads"]))] * intercept])
    return sm.OLS(data["sales"], x).fit()


def warned(folder, text, data):
    loaded = load(folder, text, data)
    loaded.fit(jobs=1)
    return "".join(str(each) for each in loaded.warnings if NEEDS in str(each))


def test_the_rule_stays_and_the_warning_is_at_the_concept(tmp_path):
    data = shop(1300)
    assert of_links(load(tmp_path, model(), data).fit().data) == pytest.approx(peer(data, False).params)
    warning = warned(tmp_path, model(), data)
    for part in ("m.cm:8:", "price -> sales would change sign", "concept sales bias ?"):
        assert part in warning


def test_it_warns_exactly_where_a_peer_finds_the_intercept_significant(tmp_path):
    seen = set()
    for seed in range(40):
        data = shop(3 * seed, slope=-1 if seed % 2 else 5, seed=seed)
        free = peer(data)
        turned = bool((free.params[:2] * peer(data, False).params < 0).any())
        expected = free.pvalues[-1] < (0.05 if turned else 0.001)
        assert bool(warned(tmp_path, model(), data)) == expected
        seen.add((turned, bool(expected)))
    assert seen >= {(False, False), (False, True), (True, True)}


@pytest.mark.parametrize("sales", ["bias ?", "bias 0", "bias 7", "= 900"])
def test_a_bias_or_a_value_settles_it(tmp_path, sales):
    assert not warned(tmp_path, model(sales), shop(1300))


@pytest.mark.parametrize("intercept", [0, 5])
def test_exact_data(tmp_path, intercept):
    assert bool(warned(tmp_path, model(), shop(intercept, noise=0))) == bool(intercept)


@pytest.mark.parametrize("method", ["lasso", "genetic"])
def test_other_methods_warn_too(tmp_path, method):
    assert warned(tmp_path, model(more=f"fit {{ method = {method} }}"), shop(1300))


@pytest.mark.parametrize(
    "command", ["run", "fit", "test", "analyze", "explain dear sales", "prune --top 1", "convert out.cm"]
)
def test_every_command_that_fits_warns(tmp_path, monkeypatch, command):
    load(tmp_path, model(more="scenario dear {\nraise price by 1\nexpect sales > 0\n}"), shop(1300))
    monkeypatch.chdir(tmp_path)
    name, *rest = command.split()
    assert NEEDS in CliRunner().invoke(cm, [name, "m.cm", *rest]).stderr


@pytest.mark.parametrize("sales", ["by net", "= 900 by net", "by net bias 0"])
def test_the_links_that_a_network_replaces_get_an_intercept(tmp_path, sales):
    data, text = shop(1300), model(sales, "regression net { predict sales from price }")
    found = load(tmp_path, text, data).fit().data
    assert of_links(found) == pytest.approx(peer(data, "bias" not in sales).params[:2])
    assert not warned(tmp_path, text, data)
