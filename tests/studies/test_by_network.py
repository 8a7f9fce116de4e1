"""`concept X by NETWORK`. The data follow exact formulas, which a regression finds."""

import numpy as np
import pytest
from pytest import approx

import cmlang
from cmlang.lsp.assistance import completions, definitions
from cmlang.lsp.outline import Files, outline_of
from cmlang.lsp.renaming import renamed
from cmlang.views.pictures.maps import map_pictures
from cmlang.views.report.findings import findings
from tests.networks.learners import model_of

ITERATED = [f"rule = {rule}\nsquash = linear\nsteps = 4" for rule in ("kosko", "modified")]
DENDRITIC = "rule = dendritic\nperiods = 1..4"
PLAIN = "concept a = 0.5\nconcept b = 0.2\nconcept y by net\nregression net { predict y from a, b }\n"
SQUARE = PLAIN.replace("y by", "q by").replace("y from a", "q from power(a, 1..2)")
SERIES = """concept s by net
concept a
set from d at 80
regression net { predict s from lag(s, 1..3), lag(a, 1) }
"""


@pytest.fixture
def model(tmp_path):
    """y = 1 + 2a - b, z = 3y, q = a^2 + b, c = (a > 1/2), and s(t) = s(t-1)/2 - s(t-3)/4 + a(t-1)."""
    a, b, other = np.random.default_rng(1).random((3, 80))
    s, y = np.zeros(80), 1 + 2 * a - b
    for t in range(3, 80):
        s[t] = s[t - 1] / 2 - s[t - 3] / 4 + a[t - 1]
    table = np.column_stack([np.arange(1, 81), a, b, other, y, 3 * y, a * a + b, s, a > 0.5])
    np.savetxt(tmp_path / "d.csv", table, "%.17g", ",", header="t,a,b,other,y,z,q,s,c", comments="")

    def load(*lines, name="m.cm"):
        (tmp_path / name).write_text("\n".join(['data d {\nfile = "d.csv"\nindex = t\n}', *lines, ""]))
        return cmlang.load(tmp_path / name)

    load.a, load.s = a, s
    return load


def ran(model):
    data = model.run(trace=True, jobs=1).data
    return data["baseline"], data["blocks"]


@pytest.mark.parametrize("rule", ["kosko", "modified", "rescaled", "dendritic"])
def test_every_rule_takes_the_prediction_as_it_is(model, rule):
    text = PLAIN.replace("y by", "y in 0..2.5 by") + "b -> y : 0.9"
    scenarios = "scenario high { hold a = 0.9 }\nscenario held { hold y = 1 }\nscenario up { raise y by 0.1 }"
    baseline, blocks = ran(
        model(f"rule = {rule}", text, scenarios, "scenario all { vary hold a = 0.1, 0.3 }")
    )
    assert baseline["values"]["y"] == approx(1.8)
    assert [blocks[name]["values"]["y"] for name in ("high", "held", "up")] == approx([2.5, 1, 1.9])
    assert [case["values"]["y"] for case in blocks["all"]["cases"]] == approx([1, 1.4])


@pytest.mark.parametrize("rule", [*ITERATED, DENDRITIC])
def test_a_forecast_reads_history(model, rule):
    s = list(model.s)
    for _ in range(4):
        s.append(s[-1] / 2 - s[-3] / 4 + model.a[-1])
    assert ran(model(rule, SERIES))[0]["trace"]["s"] == approx(s[-5:])
    alone = model(rule, "concept s by net\nset from d at 80\nregression net { predict s from lag(s, 1..3) }")
    ahead = alone.network("net").predict(ahead=4).data["predictions"]["s"]
    assert ran(alone)[0]["trace"]["s"][1:] == approx(ahead)


@pytest.mark.parametrize("rule", [*ITERATED, DENDRITIC])
def test_one_network_feeds_another_in_the_same_step(model, rule):
    chain = model(rule, PLAIN, "concept z by last\nregression last { predict z from y }")
    assert ran(chain)[0]["trace"]["z"][1] == approx(5.4)
    assert chain.analyze().data["influence"]["a"]["z"] == approx(6)


def test_several_targets(model):
    net = "mlp net {\npredict z, y from a, b\nhidden = 3\n}"
    values = ran(
        model(DENDRITIC, "concept a = 0.5\nconcept b = 0.2\nconcept y by net\nconcept z by net", net)
    )[0]
    assert [values["values"][name] for name in "yz"] == approx([1.8, 5.4], rel=0.01)


@pytest.mark.parametrize("rule", ["squash = linear", "rule = dendritic"])
def test_a_loop_through_a_network(model, rule):
    text = PLAIN.replace("a = 0.5", "a")
    looped = model(rule, text, "y -> a : 0.1")
    assert ran(looped)[0]["values"]["y"] == approx(1)
    found = looped.analyze().data
    assert [loop["gain"] for loop in found["loops"]] == approx([0.2])
    assert found["influence"]["b"] == approx({"a": -0.125, "y": -1.25})
    assert found["stability"]["spectral_radius"] == approx(0.2 if "linear" in rule else 0.2**0.5)
    with pytest.raises(cmlang.CmError, match="loop of a and y, through the network net"):
        model(rule, text, "y -> a : 3").run(jobs=1)


@pytest.mark.parametrize("rule", ["squash = linear", ITERATED[0], DENDRITIC])
def test_goals_and_draws(model, rule):
    lever = "lever u in 0..3" if rule == "squash = linear" else "lever u step 0..3 at 1"
    goal = f"reach y >= 2.4\n{lever}\n"
    text = PLAIN.replace("a = 0.5", "a") + "concept u = 1\nu -> a : 0.4..0.6"
    goals = f"goal plain {{\n{goal}}}\ngoal sure {{\n{goal}confidence = 90%\n}}"
    baseline, blocks = ran(model(rule, text, goals))
    assert baseline["spread"]["y"]["sd"] == approx(0.4 / 12**0.5, rel=0.05)
    assert baseline["targets"] == ["y"]
    assert baseline["sensitivity"]["y"][0]["results"] == approx([1.62, 1.98])
    assert blocks["plain"]["plan"]["cost"] == approx(0.6, rel=1e-4)
    assert blocks["sure"]["plan"]["cost"] == approx(0.8 / 0.42 - 1, rel=0.03)


def test_draws_pick_an_ensembles_members(model):
    net = "ensemble net {\npredict q from a, b\nregression line { copies = 4 }\n}"
    text = "concept a = 0.5\nconcept b = 0.2\nconcept q by net"
    baseline, blocks = ran(
        model(DENDRITIC, text, net, "goal g {\nreach q >= 0.7\nlever a step 0..1\nconfidence = 90%\n}")
    )
    assert baseline["draws"]["sources"] == ["ensemble"]
    assert baseline["spread"]["q"]["sd"] > 0
    assert baseline["spread"]["q"]["mean"] == approx(baseline["values"]["q"], abs=2e-3)
    assert blocks["g"]["plan"]["chance"] >= 0.9
    linked = model(DENDRITIC, text, net, "concept w\nq -> w : 1..2")
    assert "leave out the spread of a network" in " ".join(str(linked.run(jobs=1)).split())


def test_draws_pick_members_by_their_weights(model):
    members = "regression line { }\npnn flat { width = 100 }\ncombine = weighted"
    text = "samples = 20000\nconcept a = 0.9\nconcept b = 0.9\nconcept q by net"
    baseline, blocks = ran(model(DENDRITIC, text, "ensemble net {\npredict q from a, b", members, "}"))
    assert blocks["net"]["members"]["flat"]["weight"] < 0.1
    assert baseline["spread"]["q"]["mean"] == approx(baseline["values"]["q"], abs=0.005)


@pytest.mark.parametrize("cycle", [[0, 1], [1, 2], [1, 5, 3]])
def test_a_class_follows_from_its_own_past(tmp_path, cycle):
    top = f"{DENDRITIC}\nconcept c = {cycle[0]} by net"
    baseline, _ = ran(model_of(tmp_path, {"c": cycle * 20}, "pnn", "classify c from lag(c, 1)", top=top))
    assert baseline["trace"]["c"] == (cycle * 3)[:5]
    assert not baseline["outside"]


def test_the_hybrid_keeps_its_inputs_when_pruned(model):
    concepts = "concept a = 0.5\nconcept b = 0.2\nconcept other = 0.5\nconcept y bias ? by net"
    hybrid = model(
        DENDRITIC, concepts, "a, b, other -> y : ?", "regression net { predict y from strongest(2) }"
    )
    baseline = ran(hybrid)[0]
    assert baseline["values"]["y"] == approx(1.8)
    assert "draws" not in baseline
    assert sorted(hybrid.to_pandas()["from"]) == ["a", "b"]
    assert hybrid.prune(top=1).data["difference"] == approx(0, abs=1e-9)


def test_an_included_network_is_trained_only_if_needed(model):
    model("regression net { predict y from a, b }\nregression spare { predict z from y }", name="nets.cm")
    main = model(DENDRITIC, 'use "nets.cm"\nconcept a = 0.5\nconcept b = 0.2\nconcept y by net')
    assert ran(main)[0]["values"]["y"] == approx(1.8)
    assert list(main._checked.networks) == ["net"]


@pytest.mark.parametrize("rule", ["squash = linear", ITERATED[0], DENDRITIC])
def test_leaving_the_training_range_is_said(model, rule):
    lever = "lever a in 0..3" if rule == "squash = linear" else "lever a step 0..3"
    blocks = f"scenario far {{ hold b = 7 }}\ngoal g {{\nreach y >= 5\n{lever}\n}}"
    result = model(rule, PLAIN, blocks).run(jobs=1)
    assert not result.data["baseline"]["outside"]
    found = {name: text for name, _, text in findings(result.data)}
    for block, name in (("far", "b"), ("g", "a")):
        assert [each["input"] for each in result.data["blocks"][block]["outside"]] == [name]
        assert f"takes {name} outside" in found[block]
    assert "Outside the training data: b reaches 7" in str(result)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN.replace("by net", "by nett"), "there is no network nett"),
        (PLAIN.replace("concept b = 0.2", ""), "reads b, which is no concept"),
        (PLAIN.replace("y by", "y = 1 held by"), "no network can give its value"),
        (PLAIN + "scenario s { b -> y : 1 }", "this link would do nothing"),
        (SERIES.replace("set from d at 80", ""), "follows from its own past"),
    ],
)
def test_faults_are_named(model, text, message):
    with pytest.raises(cmlang.CmError, match=message):
        model(DENDRITIC, text)


@pytest.mark.parametrize("rule", ["kosko", "modified", "rescaled", "dendritic"])
def test_influence_and_explanation_follow_the_networks_slopes(model, rule):
    text = SQUARE.replace("q by", "q in 0..4 by") + "concept w\nq -> w : 0.7\nb -> q : 0.9"
    both = "scenario both {\nhold a = 0.8\nhold b = 0.3\n}\nscenario nudge { hold a = 0.5001 }"
    bent = model(f"rule = {rule}\ntolerance = 1e-13", text, both)
    found = bent.analyze().data
    assert (found["links"], found["networks"]) == (3, {"q": "net"})
    assert found["influence"]["a"]["q"] == approx(1) and found["influence"]["b"]["q"] == approx(1)
    assert found["influence"]["a"]["w"] == approx(ran(bent)[1]["nudge"]["change"]["w"] / 1e-4, rel=1e-3)
    why = bent.explain("both", "q").data
    assert {each["lever"]: each["part"] for each in why["levers"]} == approx({"hold a": 0.39, "hold b": 0.1})
    why = bent.explain("both", "w").data
    assert [each["path"] for each in why["paths"]] == [["a", "q", "w"], ["b", "q", "w"]]
    assert sum(each["part"] for each in why["paths"]) == approx(why["change"])


@pytest.mark.parametrize("rule", [*ITERATED, DENDRITIC])
def test_lags_are_followed(model, rule):
    series = model(rule, SERIES, "scenario up { raise a by 0.1 }")
    change = ran(series)[1]["up"]["change"]["s"]
    why = series.explain("up", "s").data
    assert [(each["path"], each["part"]) for each in why["paths"]] == [(["a", "s"], approx(change))]
    found = series.analyze().data
    assert found["influence"]["a"]["s"] == approx(1.75 if rule == DENDRITIC else 1.625)
    assert found["stability"]["spectral_radius"] == approx(np.abs(np.roots([1, -0.5, 0, 0.25])).max())


@pytest.mark.parametrize("option", ["bias 3", "squash tanh"])
def test_an_option_that_does_nothing_is_warned_of(model, option):
    idle = model(DENDRITIC, PLAIN.replace("y by", f"y {option} by"))
    assert f"its {option.split()[0]} does nothing" in idle.warnings[0].message
    assert ran(idle)[0]["values"]["y"] == approx(1.8)


def test_a_change_of_class_is_explained(model):
    text = "concept a = 0.1\nconcept c by net\nmlp net {\nclassify c from a\nhidden = 2\n}"
    why = model(DENDRITIC, text, "scenario s { hold a = 0.9 }").explain("s", "c").data
    assert (why["change"], why["levers"][0]["part"]) == approx((1, 1))


def test_pruning_measures_through_the_network(model):
    text = PLAIN.replace("a = 0.5", "a") + "concept u = 1\nu -> a : 0.5\nb -> a : 0.05\nb -> y : 0.01"
    for choice in ({"below": 0.1}, {"within": 0.03, "on": "y"}):
        found = model(DENDRITIC, text).prune(**choice).data
        assert [(each["from"], each["to"]) for each in found["dropped"]] == [("b", "a")]
        assert found["differences"]["y"] == {"measured": approx(0.02), "block": None, "bound": None}


def test_pictures_tables_and_diffs_show_the_inputs(model, tmp_path):
    linked = model(DENDRITIC, PLAIN, "concept w = 1\nw -> y : 2\nw -> a : 1")
    table = linked.to_pandas()
    assert list(table["from"] + table["to"]) == ["wa", "ay", "by"]
    assert table["weight"].isna().tolist() == [False, True, True]
    (picture,) = map_pictures(linked._checked.maps.own)
    assert picture.caption == "The map: 4 concepts and 1 link, with 2 network inputs."
    model(DENDRITIC, PLAIN.replace(" by net", ""), "concept w = 1\nw -> y : 2\nw -> a : 1", name="old.cm")
    found = cmlang.diff(tmp_path / "old.cm", tmp_path / "m.cm", jobs=1)
    assert [(each["old"], each["new"]) for each in found.facts] == [("concept y", "concept y by net")]
    assert [each["new"] for each in found.results if each["measure"] == "y"] == approx([1.8])


def test_the_editor_knows_networks():
    text = (
        'concept y by net unit "t"\npanel p {\n}\nensemble net {\npredict y from x\nmlp net {\nco\n}\nse\n}\n'
    )
    files, outline = Files({}), outline_of("m.cm", text)

    def offered(after):
        return [each.text for each in completions(files, outline, text.index(after) + len(after))[1]]

    word, block = outline.word_at(text.index("net")), text.index("net {")
    assert offered("by ne") == ["net"]
    assert [place.start for place in definitions(files, outline, word)] == [block]
    assert sorted(span.start for span in renamed(files, outline, word, "other", [])) == [
        word.token.start,
        block,
    ]
    assert "strongest" in offered("from x")
    assert {"copies", "hidden"} <= set(offered("{\nco"))
    assert {"mlp", "selective", "combine"} <= set(offered("}\nse"))
    assert "ensemble" not in offered("}\nse") and "mlp" not in offered("{\nco")
