import json
import math
import random

import pytest

import cmlang
from tests.formats.support import described, refusal, warnings, weights, written


def as_xml(tag, value):
    if isinstance(value, dict):
        inside = "".join(as_xml(*pair) for pair in value.items())
    elif isinstance(value, list):
        inside = "".join(as_xml(tag[:-1], each) for each in value)
    else:
        inside = f"<![CDATA[{value}]]>"
    return f"<{tag} >{inside}</{tag}>\r"


@pytest.fixture(params=["mentalModeler", "mentalmodeler", "json"])
def mmp(request, tmp_path):
    def write(*concepts, **rest):
        tree = {"concepts": list(concepts), **rest}
        text = json.dumps(tree) if request.param == "json" else as_xml(request.param, tree)
        return written(tmp_path, "map.mmp", "\ufeff" + text)

    return write


def concept(id, name, links=(), **rest):
    relationships = [{"id": str(to), "name": "", "influence": weight} for to, weight in dict(links).items()]
    return {"id": str(id), "name": name, "relationships": relationships, **rest}


def scenario(name, holds):
    entries = [{"id": str(id), "selected": "True", "influence": value} for id, value in holds.items()]
    return {"name": name, "concepts": entries}


@pytest.mark.parametrize(
    ("text", "weight"),
    {"H+": 1, "M+": 0.62, "L+": 0.25, "H-": -1, "M-": -0.62, "L-": -0.25, "-.3": -0.3, "0,5": 0.5}.items(),
)
def test_weights_are_numbers_or_words(mmp, text, weight):
    assert weights(cmlang.load(mmp(concept(1, "a", {2: text}), concept(2, "b")))) == {("a", "b"): weight}


@pytest.mark.parametrize("text", ["", "undefined", "null"])
def test_an_arrow_without_a_weight_counts_as_zero(mmp, text):
    model = cmlang.load(mmp(concept(1, "a", {2: text}), concept(2, "b", {1: "1"})))
    assert weights(model) == {("b", "a"): 1}


def test_a_bad_weight_is_refused_with_its_link(mmp):
    message = refusal(mmp(concept(1, "a", {2: "lots"}), concept(2, "b")))
    assert "lots" in message and "a -> b" in message


def test_links_go_by_id_and_not_by_a_stale_name(mmp):
    first = concept(1, "a", {900000000003: "0.5"})
    first["relationships"][0]["name"] = "b"
    assert weights(cmlang.load(mmp(first, concept(2, "b"), concept(900000000003, "c")))) == {("a", "c"): 0.5}


def test_a_link_to_a_deleted_concept_is_left_out_with_a_warning(mmp):
    model = cmlang.load(mmp(concept(1, "a", {2: "1", 9: "1"}), concept(2, "b")))
    assert weights(model) == {("a", "b"): 1}
    assert 'no concept has the id "9"' in warnings(model)


def test_names_are_folded_and_repeats_stay_apart(mmp):
    names = [" Fish,\n  large ", "Fish, large", "", "Fish, large (2)"]
    concepts = [concept(at, name, {(at + 1) % 4: "1"}) for at, name in enumerate(names)]
    model = cmlang.load(mmp(*concepts, scenarios=[scenario("Try", {0: "1"}), scenario("Try ", {1: "-1"})]))
    assert model.concepts == ["Fish, large", "Fish, large (3)", "Unnamed concept (1)", "Fish, large (2)"]
    assert described(model)["scenarios"] == [
        {"name": "Try", "hold": {"Fish, large": 1}},
        {"name": "Try (2)", "hold": {"Fish, large (3)": -1}},
    ]
    assert len(model.warnings) == 3


def test_descriptions_are_kept(mmp):
    first = concept(1, "a", {2: "1"}, notes="one\ntwo", units="t", group="1", x="10.5", y="20")
    info = {"name": "Lake", "author": "A & B"}
    model = cmlang.load(mmp(first, concept(2, "b", group="0"), info=info, groupNames=["", "Nature"]))
    data = described(model)
    kept = {"note": "one\ntwo", "unit": "t", "group": "Nature", "position": [10.5, 20]}
    assert data["concepts"] == [{"name": "a", "label": None, **kept}, {"name": "b", "label": None}]
    assert data["about"] == {"author": "A & B"}
    assert model.run().data["title"] == "Lake"


def test_absent_empty_and_zero_leave_a_concept_free(mmp):
    held = scenario("s", {0: "", 1: "0", 2: "M-"})
    held["concepts"].append({"id": "3"})
    ring = [concept(at, f"c{at}", {(at + 1) % 5: "1"}) for at in range(5)]
    model = cmlang.load(mmp(*ring, scenarios=[held, {"name": "bare"}]))
    assert [each["hold"] for each in described(model)["scenarios"]] == [{"c2": -0.62}, {}]


def app_state(matrix, holds):
    """Start at 1; squash each concept's weighted inputs; then put the held values back."""
    state = [1.0] * len(matrix)
    for _ in range(300):
        sums = [sum(row[to] * x for row, x in zip(matrix, state, strict=True)) for to in range(len(matrix))]
        state = [holds.get(at, 1 / (1 + math.exp(-total))) for at, total in enumerate(sums)]
    return state


@pytest.mark.parametrize("seed", range(3))
def test_scenarios_give_the_results_of_the_app(mmp, seed):
    draw, size = random.Random(seed), 8
    # Nothing acts on concept 0: the app does not keep such a driver at its start.
    matrix = [
        [round(draw.uniform(-1, 1), 2) * (to > 0 and draw.random() < 0.4) for to in range(size)]
        for _ in range(size)
    ]
    holds = [{0: 1.0}, {1: -1.0, 4: 0.25}]
    concepts = [
        concept(at, f"c{at}", {to: str(weight) for to, weight in enumerate(row) if weight})
        for at, row in enumerate(matrix)
    ]
    scenarios = [scenario(f"s{n}", {at: str(x) for at, x in held.items()}) for n, held in enumerate(holds)]
    blocks, free = cmlang.load(mmp(*concepts, scenarios=scenarios)).run().blocks, app_state(matrix, {})
    for n, held in enumerate(holds):
        changes = {f"c{at}": value - free[at] for at, value in enumerate(app_state(matrix, held))}
        assert blocks[f"s{n}"]["change"] == pytest.approx(changes, abs=1e-5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<mentalmodeler><concepts>", "not valid XML"),
        ('{"concepts": [', "not valid JSON"),
        ("<html/>", "not a Mental Modeler file"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "entities"),
    ],
)
def test_damaged_files_are_refused(tmp_path, text, cause):
    assert cause in refusal(written(tmp_path, "map.mmp", text))
