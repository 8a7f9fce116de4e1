"""Spreads, bands and sensitivity, against formulas and simulations that share no code with cm."""

import itertools
import json
import random

import numpy as np
import pytest
from scipy import stats

import cmlang
from cmlang import limits
from cmlang.studies.draws.drawn_map import DrawnMap
from tests.resolve.folder import Folder

DRAWS = 20_000
# With a = 1, b is the weight of the link into it.
PAIR = f"samples = {DRAWS}\nsquash = linear\nconcept a = 1\nconcept b"
LOOP = """squash = sigmoid(2)
concept rain = 0.6
concept soil, pests, crop
rain -> soil : 0.5..0.9
rain -> pests : tri(0, 0.1, 0.8)
soil -> crop : 0.6..1
pests -> crop : -0.9..-0.3
crop -> pests : -0.2..0.6"""


def run(*lines, **options):
    return cmlang.loads("\n".join(lines)).run(**options)


def assert_follows(spread, law, draws=DRAWS):
    """Within 4.5 standard errors. A quantile is judged by the share of the law that lies below it."""
    assert spread["mean"] == pytest.approx(law.mean(), abs=4.5 * law.std() / draws**0.5)
    assert spread["sd"] == pytest.approx(law.std(), rel=4.5 / draws**0.5)
    for key, share in (("p05", 0.05), ("p50", 0.5), ("p95", 0.95)):
        assert law.cdf(spread[key]) == pytest.approx(share, abs=4.5 * (share * (1 - share) / draws) ** 0.5)


def assert_like(spread, sample):
    assert_follows(spread, stats.rv_histogram(np.histogram(sample, 2000), density=False), DRAWS / 2)


@pytest.mark.parametrize("rule", ["kosko", "dendritic"])
@pytest.mark.parametrize(
    ("weight", "law", "nominal"),
    [
        ("0.2..0.4", stats.uniform(0.2, 0.2), 0.3),
        ("-1..1", stats.uniform(-1, 2), 0),
        ("tri(0.2, 0.3, 0.7)", stats.triang(0.2, 0.2, 0.5), 0.4),
        ("tri(0, 0, 0.9)", stats.triang(0, 0, 0.9), 0.3),
        ("peak_tri(-0.1, 0, 0.4)", stats.triang(0.2, -0.1, 0.5), 0),
        ("normal(0.3, 0.05)", stats.norm(0.3, 0.05), 0.3),
        ("high", stats.triang(0.2, 0.5, 0.5), 0.7),
        ("-high", stats.triang(0.8, -1, 0.5), -0.7),
    ],
)
def test_each_shape_follows_its_law(rule, weight, law, nominal):
    result = run(PAIR, f"rule = {rule}", "term high = tri(0.5, 0.6, 1)", f"a -> b : {weight}").baseline
    assert result["values"]["b"] == pytest.approx(nominal)
    assert result["draws"] == {"count": DRAWS, "unsettled": 0, "sources": ["weights"]}
    assert_follows(result["spread"]["b"], law)
    (link,) = result["sensitivity"]["b"]
    assert link["weights"] == link["results"] == pytest.approx(law.ppf([0.05, 0.95]))


def test_links_of_one_line_or_term_are_drawn_apart():
    result = run(PAIR, "concept c = 1", "term high = 0..1", "a, c -> b : high").baseline
    assert_follows(result["spread"]["b"], stats.triang(0.5, 0, 2))


def test_a_loop_and_a_raise_match_numpy():
    generator, count = np.random.default_rng(1), 100_000
    bounds = (0.5, 0.9), (0.6, 1), (-0.9, -0.3), (-0.2, 0.6)
    wet, feeds, eats, lures = (generator.uniform(*each, count) for each in bounds)
    breeds = generator.triangular(0, 0.1, 0.8, count)

    def settled(more_soil):
        soil, crop = 1 / (1 + np.exp(-2 * 0.6 * wet)) + more_soil, 0
        for _ in range(25):
            pests = 1 / (1 + np.exp(-2 * (0.6 * breeds + lures * crop)))
            crop = 1 / (1 + np.exp(-2 * (feeds * soil + eats * pests)))
        return crop

    result = run(LOOP, f"samples = {DRAWS}", "scenario s { raise soil by 0.1 }")
    change = result.blocks["s"]["change_spread"]
    assert_like(result.baseline["spread"]["crop"], settled(0))
    assert_like(change["crop"], settled(0.1) - settled(0))
    # The raise builds on each draw's own baseline.
    assert (change["soil"]["mean"], change["soil"]["sd"]) == pytest.approx((0.1, 0), abs=1e-9)


def test_the_chance_of_a_rise():
    change = run(PAIR, "a -> b : -1..3", "scenario s { hold a = 2 }").blocks["s"]["change_spread"]["b"]
    assert_follows(change, stats.uniform(-1, 4))
    assert (change["rises"], change["falls"]) == pytest.approx((0.75, 0.25), abs=0.015)


@pytest.mark.parametrize(
    ("old", "new", "law"),
    [
        ("0..1", "1..3", stats.uniform(1, 1)),
        ("0..1", "2", stats.uniform(1, 1)),
        ("0..1", "0", stats.uniform(-1, 1)),
        ("0.5", "0..1", stats.uniform(-0.5, 1)),
    ],
)
def test_a_scenario_line_takes_the_quantile_of_the_link_it_replaces(old, new, law):
    result = run(PAIR, f"a -> b : {old}", f"scenario s {{ a -> b : {new} }}")
    assert_follows(result.blocks["s"]["change_spread"]["b"], law)


def test_a_restated_link_changes_nothing_and_a_new_one_is_drawn_apart():
    result = run(LOOP, "scenario same { soil -> crop : 0.6..1 }")
    assert result.blocks["same"]["spread"] == result.baseline["spread"]
    assert {value for each in result.blocks["same"]["change_spread"].values() for value in each.values()} == {
        0
    }
    added = run(PAIR, "concept c = 1", "a -> b : 0..1", "scenario s { c -> b : 0..1 }").blocks["s"]
    assert_follows(added["spread"]["b"], stats.triang(0.5, 0, 2))


@pytest.mark.parametrize("rule", ["kosko", "dendritic"])
def test_draws_that_do_not_settle_are_left_out_and_their_link_is_named(rule):
    lines = PAIR.replace(str(DRAWS), "1000"), f"rule = {rule}", "a -> b : 1", "b -> b : 0.2..1.4"
    result = run(*lines, "scenario s { raise a by 1 }")
    # b = 1 / (1 - w) for w under 1, which two thirds of the draws are. Their median is 0.6.
    for each, key in ((result.baseline, "spread"), (result.blocks["s"], "change_spread")):
        assert each["draws"]["unsettled"] == pytest.approx(1 / 3, abs=0.06)
        assert 1 - 1 / each[key]["b"]["p50"] == pytest.approx(0.6, abs=0.06)
        (link,) = each["sensitivity"]["b"]
        assert link["weights"] == pytest.approx([0.26, 0.8])
        assert link["results"] == pytest.approx([1 / 0.74, 5])
    assert "that do not settle are left out" in " ".join(str(result).split())


def test_no_draw_settles():
    result = run("squash = trivalent", "concept a = 1 bias 0", "a -> a : -1..-0.5")
    assert result.baseline["draws"]["unsettled"] == 1
    assert "spread" not in result.baseline
    assert "None of 2,000 draws" in str(result)


def test_a_draw_keeps_its_weights_along_its_band():
    lines = "rule = dendritic", "periods = 2021..2023", "concept a = 1", "concept b = 5", "a -> b : 1..2"
    scenario = "scenario s {", "raise a by 1 at 2021..2023", "expect bands.b.p05 = 7.1 +- 0.05 at 2022", "}"
    result = run(*lines, f"samples = {DRAWS}", *scenario)
    band = result.blocks["s"]["bands"]["b"]
    assert band["p05"] == pytest.approx(5 + 1.05 * np.arange(4), abs=0.03)
    assert band["p95"] == pytest.approx(5 + 1.95 * np.arange(4), abs=0.03)
    assert result.ok
    assert f"s,finished,trace_p95,b,2022,{band['p95'][2]}" in result.to_csv()


@pytest.mark.parametrize(("trace", "least", "most"), [(False, 2_000, 4_096), (True, DRAWS, DRAWS)])
def test_only_a_band_that_is_shown_as_numbers_traces_every_draw(monkeypatch, trace, least, most):
    traced, baseline = [], DrawnMap.baseline

    def counting(drawn, weights, trace=False):
        traced.append(weights.runs * trace)
        return baseline(drawn, weights, trace)

    monkeypatch.setattr(DrawnMap, "baseline", counting)
    result = run(PAIR, "steps = 3", "a -> b : 1..2", trace=trace, jobs=1)
    assert least <= sum(traced) <= most
    assert result.baseline["draws"]["count"] == DRAWS


def test_shares_in_a_sum_are_its_shares_of_variance():
    found = run(PAIR, "concept c = 1", "a -> b : 0..1", "c -> b : 0..2").baseline["sensitivity"]["b"]
    assert [link["from"] for link in found] == ["c", "a"]
    assert [link["share"] for link in found] == pytest.approx([0.8, 0.2])
    assert found[0]["results"] == pytest.approx([0.6, 2.4])


def test_limits_on_sensitivity_keep_the_targets_and_the_widest_links(monkeypatch):
    monkeypatch.setattr(limits, "SENSITIVITY_CONCEPTS", 1)
    monkeypatch.setattr(limits, "SENSITIVITY_LINKS", 1)
    found = run(LOOP, "expect spread.pests.sd > 0").baseline["sensitivity"]
    assert [(link["from"], link["to"]) for link in found["pests"]] == [("crop", "pests")]
    assert list(found) == ["pests"]


@pytest.mark.parametrize("rule", ["kosko", "modified", "rescaled", "dendritic"])
def test_zero_width_gives_the_nominal_run_in_every_draw(rule):
    links = "a -> b : 0.3..0.3", "b -> c : tri(0.5, 0.5, 0.5)", "c -> b : normal(-0.4, 0)"
    result = run(f"rule = {rule}", "concept a = 0.7", "concept b, c", *links, "scenario s { hold a = 0.1 }")
    block = result.blocks["s"]
    for values, spreads in ((block["values"], block["spread"]), (block["change"], block["change_spread"])):
        for name, value in values.items():
            assert spreads[name]["sd"] == 0
            assert [spreads[name][key] for key in ("mean", "p05", "p95")] == pytest.approx(
                [value] * 3, abs=1e-12
            )
    assert "95%" not in str(result)


@pytest.mark.parametrize("seed", range(10))
def test_a_draw_stays_within_interval_arithmetic(seed):
    ends = np.sort(np.random.default_rng(seed).uniform(-1, 1, (2, 4, 4)).round(2), axis=0)
    links = [f"c{i} -> c{j} : {ends[0, i, j]}..{ends[1, i, j]}" for i in range(4) for j in range(4)]
    state = np.full((2, 4), 0.5)
    for _ in range(3):
        products = ends[:, None] * state[None, :, :, None]
        state = np.tanh([products.min(axis=(0, 1)).sum(axis=0), products.max(axis=(0, 1)).sum(axis=0)])
    settings = "squash = tanh", "start = 0.5", "steps = 3", "samples = 1", f"seed = {seed}"
    spread = run(*settings, "concept c0, c1, c2, c3", *links).baseline["spread"]
    assert all(state[0, at] <= spread[f"c{at}"]["mean"] <= state[1, at] for at in range(4))


@pytest.mark.parametrize(
    ("members", "weights", "says"),
    [("all", [0.1, 0.4, 1.0], [1, 1, 2]), ("x", [0.1, 0.4], [1, 1])],
)
def test_panel_members_are_resampled_whole(tmp_path, members, weights, says):
    folder = Folder(tmp_path)
    for name, weight in zip("pqr", [0.1, 0.4, 1.0], strict=True):
        folder.links(f"{name}.csv", ("a", "b", weight), ("c", "d", weight), ("a", "d", -weight))
    uses = 'use "p.csv" group x', 'use "q.csv" group x', 'use "r.csv" weight 2 group y'
    lines = "panel all_three {", *uses, "}", f"samples = {DRAWS}", "squash = linear", "set a = 1", "set c = 1"
    result = folder.load(*lines, "scenario s {", f"members = {members}", "hold a = 1", "}").run()
    picks = map(list, itertools.product(range(len(says)), repeat=len(says)))
    means = [np.average(np.take(weights, pick), weights=np.take(says, pick)) for pick in picks]
    block = result.blocks["s"]
    assert block["draws"]["sources"] == ["panel"]
    assert block["spread"]["b"]["mean"] == pytest.approx(np.mean(means), abs=0.007)
    assert block["spread"]["b"]["sd"] == pytest.approx(np.std(means), rel=0.03)
    # Each member's two links into d cancel, so they do in every draw.
    assert block["spread"]["d"]["sd"] == pytest.approx(0, abs=1e-12)
    assert ("the map of the group x" in str(result)) == (members == "x")


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_lines_changes_nothing(seed):
    def data(shuffled):
        inner = ["hold rain = 0.1", "soil -> pests : 0..0.2", "rain -> crop : 0..0.1", "expect soil falls"]
        block = "\n".join(["scenario s {", *shuffled([*inner, "expect pests > 0"]), "}"])
        lines = LOOP.replace("soil, pests, crop", "soil\nconcept pests\nconcept crop").splitlines()
        result = run(*shuffled([*lines, block, "scenario t { raise soil by 0.1 }"]))
        return json.loads(result.to_json()) | {"expectations": None}

    assert data(lambda lines: random.Random(seed).sample(lines, len(lines))) == data(list)


def test_the_seed_decides_the_draws_and_not_the_values():
    one, other = (run(LOOP, f"seed = {seed}").baseline for seed in (1, 2))
    assert one["values"] == other["values"]
    assert one["spread"]["crop"] != other["spread"]["crop"]


def test_no_samples_give_no_spread_and_say_so_to_an_expect_line():
    result = run(LOOP, "samples = 0", "expect spread.crop.p05 > 0")
    assert not {"draws", "spread", "sensitivity"} & set(result.baseline)
    assert "samples is 0" in result.missed_expectations[0]["found"]


def test_expect_reads_the_draws():
    lines = "hold a = 2", "expect change_spread.b.rises = 1", "expect draws.unsettled = 0"
    result = run(PAIR, "a -> b : 1..2", "scenario s {", *lines, "expect spread.b.p05 > 2.2", "}")
    assert [each["met"] for each in result.data["expectations"]] == [True, True, False]
