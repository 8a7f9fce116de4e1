import numpy as np
import pandas as pd
import pytest

from cmlang import CmError
from tests.networks.learners import model_of, trained, write

NAMES = [f"x{at}" for at in range(10)]
CONCEPTS = f"concept y, {', '.join(NAMES)} in -9..9\n"
DENDRITIC = f"rule = dendritic\n{CONCEPTS}"
PLAIN = "regression", "predict y from strongest(3)"


def causes(rows=200, seed=0):
    """A line, a square and a product, in 3 of 10 columns."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.uniform(-2, 2, (rows, 10)), columns=NAMES)
    return table.assign(y=table.x7**2 + table.x2 * table.x5 + table.x2 / 2 + 0.1 * random.normal(size=rows))


def with_gaps(table):
    return table.mask(np.random.default_rng(1).random(table.shape) < 0.03)


def with_classes(table):
    return table.assign(y=np.where(table.y > 1, "high", "low"))


def a_step_later(table):
    return table.assign(y=np.roll(table.y, 1))


KNOWN = "x0 -> y : 0.1\nx2 -> y : -0.9\nx5 -> y : 0.5\nx7 -> y : 0.7"
CASES = {
    "no map": (causes(), "", PLAIN),
    "dendritic": (causes(), DENDRITIC + "* -> y : ?", PLAIN),
    "known weights": (causes(), DENDRITIC + KNOWN, PLAIN),
    "iterated": (
        a_step_later(causes()),
        CONCEPTS + "* -> y : ?",
        ("anfis", "predict y from lag(strongest(3), 1)"),
    ),
    "an empty cause": (causes().assign(x0=lambda t: t.x0[190:]), DENDRITIC + KNOWN, PLAIN),
    "gaps": (with_gaps(causes()), "", PLAIN),
    "classes": (with_classes(causes(400)), "", ("selective", "classify y from strongest(3)")),
    "other inputs": (causes(), "", ("regression", "predict y from x1, strongest(3)")),
    "ensemble": (causes(), "", ("ensemble", PLAIN[1], "selective one { copies = 2 }", "anfis two {}")),
    "a constant column": (causes().assign(x0=0.1, x1=0), "", PLAIN),
    "units": (causes() * np.logspace(-14, 14, 11), "", PLAIN),
}


@pytest.mark.parametrize("case", CASES)
def test_it_finds_the_causes_whatever_the_test_rows_hold(tmp_path, case):
    table, top, lines = CASES[case]
    table = table.assign(t=range(len(table)))
    new = write(tmp_path / "new.csv", table[:20])

    def learned(table):
        network = trained(tmp_path, table, *lines, "test = 40", top=top, data="index = t")
        return network.data["strongest"], network.data["train"], network.predict(new).data["predictions"]

    first = learned(table)
    assert set(first[0]) == {"x2", "x5", "x7"}
    last = table.dropna(subset="y").index[-40:]
    table.loc[last, "y"] = "low" if case == "classes" else 4 * table.x0[last].fillna(0)
    table.loc[last, ["x0", "x2"]] *= 2
    table.loc[last[::3], "x5"] = np.nan
    assert learned(table) == first


def test_rows_held_by_lot_play_no_part(tmp_path):
    """With 2 rows of 12 held, exactly 2 rows can be changed freely."""
    table = causes(12).assign(y=lambda t: t.x3 + t.x4 / 2 + t.y / 20)

    def choice(table):
        return trained(tmp_path, table, "regression", "predict y from strongest(2)", "test = 2").data[
            "strongest"
        ]

    first = choice(table)
    assert sum(choice(table.assign(y=table.y + (table.index == row))) == first for row in range(12)) == 2


def test_known_weights_rank_by_weight_and_spread(tmp_path):
    table = causes()
    result = trained(tmp_path, table, *PLAIN, "test = 0", top=DENDRITIC + KNOWN).data
    effects = (table.std() * pd.Series({"x0": 0.1, "x2": 0.9, "x5": 0.5, "x7": 0.7})) ** 2
    assert result["strongest"] == pytest.approx((effects / effects.sum()).nlargest(3).to_dict())


def test_only_concepts_that_the_map_links_are_chosen(tmp_path):
    links = "".join(f"{name} -> y : ?\n" for name in NAMES if name != "x7")
    chosen = trained(tmp_path, causes(), *PLAIN, top=DENDRITIC + links).data["inputs"]
    assert "x7" not in chosen
    assert {"x2", "x5"} < set(chosen)


@pytest.mark.parametrize("twin", [1, -3])
def test_a_copy_of_a_cause_takes_no_place(tmp_path, twin):
    table = causes(1_000).assign(x0=lambda t: twin * t.x2)
    assert {"x5", "x7"} < set(trained(tmp_path, table, *PLAIN).data["inputs"])


def test_a_cause_that_repeats_with_the_rows_is_seen_in_a_long_table(tmp_path):
    table = causes(10_000)[["x0", "x1", "x2"]].assign(odd=np.arange(10_000) % 2, t=range(10_000))
    table["y"] = 5 * table.odd + table.x1
    lines = "regression", "predict y from strongest(1)"
    assert trained(tmp_path, table, *lines, data="index = t").data["inputs"] == ["odd"]


@pytest.mark.parametrize("table", [causes(6), causes().assign(y=2.0), causes()[["x0", "x1", "x2", "y"]]])
def test_it_gives_as_many_as_were_asked_for(tmp_path, table):
    assert len(trained(tmp_path, table, "selective", PLAIN[1]).data["inputs"]) == 3


def test_asking_for_too_many_is_refused(tmp_path):
    with pytest.raises(CmError, match="only 10 columns"):
        trained(tmp_path, causes(), "regression", "predict y from strongest(11)")


def test_a_saved_network_keeps_its_choice(tmp_path):
    network = trained(tmp_path, causes(), *PLAIN)
    network.save(tmp_path / "net.json")
    model = model_of(tmp_path, causes().assign(y=lambda t: t.x0 + t.x1 + t.x3), *PLAIN)
    loaded = model.network("net", load=tmp_path / "net.json")
    assert loaded.predict().data["predictions"] == network.predict().data["predictions"]


@pytest.mark.parametrize("formula", ["x2 * x5 * x7", "x2**2 * x5 + x7", "x2 + sin(3 * x5) + cos(3 * x7)"])
def test_waves_and_products_of_three_are_seen(tmp_path, formula):
    table = causes().assign(y=lambda t: t.eval(formula) + 0.2 * np.random.default_rng(1).normal(size=200))
    assert set(trained(tmp_path, table, *PLAIN).data["inputs"]) == {"x2", "x5", "x7"}
