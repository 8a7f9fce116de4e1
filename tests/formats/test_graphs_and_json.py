import json

import pytest

import cmlang
from tests.formats.support import described, refusal, warnings, weights, written

GRAPH = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="d0" for="node" attr.name="Label" attr.type="string"/>
<key id="d1" for="edge" attr.name="Weight" attr.type="double"><default>0.5</default></key>
<graph edgedefault="directed">
<node id="n0"><data key="d0"> Heavy
 rain</data></node><node id="n1"/>
<edge source="n0" target="n1"><data key="d1">-0.25</data></edge><edge source="n1" target="n0"/>
</graph></graphml>"""


@pytest.mark.parametrize("text", [GRAPH, GRAPH.replace(' xmlns="http://graphml.graphdrawing.org/xmlns"', "")])
def test_graphml_gives_labels_and_default_weights(tmp_path, text):
    model = cmlang.load(written(tmp_path, "map.graphml", text))
    assert weights(model) == {("Heavy rain", "n1"): -0.25, ("n1", "Heavy rain"): 0.5}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"directed"', '"undirected"', "undirected"),
        ("<default>0.5</default>", "", "no weight"),
        ("-0.25", "much", "not valid GraphML"),
        ("-0.25", "NaN", "no weight"),
        ("</graph>", '</graph><graph edgedefault="directed"><node id="c"/></graph>', "several graphs"),
        ("</graph>", "", "not valid XML"),
    ],
)
def test_faulty_graphml_is_refused(tmp_path, old, new, cause):
    assert cause in refusal(written(tmp_path, "map.graphml", GRAPH.replace(old, new)))


@pytest.mark.parametrize("sign", ["-", "negative", "-1"])
def test_a_sign_beside_a_graphml_weight_counts(tmp_path, sign):
    key = f'<key id="s" for="edge" attr.name="polarity" attr.type="string"><default>{sign}</default></key>'
    model = cmlang.load(written(tmp_path, "map.graphml", GRAPH.replace("<graph ", key + "<graph ")))
    assert weights(model) == {("Heavy rain", "n1"): -0.25, ("n1", "Heavy rain"): -0.5}


def test_a_graphml_sign_that_is_not_understood_is_refused(tmp_path):
    key = '<key id="s" for="edge" attr.name="sign" attr.type="string"><default>inhibits</default></key>'
    path = written(tmp_path, "map.graphml", GRAPH.replace("<graph ", key + "<graph "))
    assert '"inhibits" is not a sign' in refusal(path)


def our_json(tmp_path, link, **top):
    links = [{"from": "a", "to": "b", "weight": 0.5} | link]
    data = {"format": 1, "concepts": [{"name": "a"}, {"name": "b"}], "links": links} | top
    return written(tmp_path, "map.json", json.dumps(data))


def test_json_needs_only_concepts_and_links(tmp_path):
    assert weights(cmlang.load(our_json(tmp_path, {}))) == {("a", "b"): 0.5}


@pytest.mark.parametrize(
    ("link", "cause"),
    [
        ({"weight": None}, '"weight" must be a number'),
        ({"weight": True}, '"weight" must be a number'),
        ({"weight": float("nan")}, '"weight" must be a number'),
        ({"after": 0.5}, '"after" must be a whole number'),
        ({"to": "nowhere"}, "nowhere"),
        ({"stated": "0.2..0.4"}, '"stated" comes to 0.3'),
    ],
)
def test_a_faulty_json_link_is_refused_with_its_entry(tmp_path, link, cause):
    message = refusal(our_json(tmp_path, link))
    assert cause in message and 'entry 1 of "links"' in message


def test_json_drops_nothing_in_silence(tmp_path):
    model = cmlang.load(our_json(tmp_path, {"delay": 2}, scenarios=[{"name": "s", "hold": {"a": 1}}] * 2))
    assert 'the key "delay"' in warnings(model)
    assert model.blocks == ["s", "s (2)"]
    assert '"links" twice' in refusal(written(tmp_path, "map.json", '{"links": [{}], "links": []}'))


def test_json_of_a_later_format_is_refused(tmp_path):
    assert "not of format 1" in refusal(our_json(tmp_path, {}, format=2))


def test_json_gives_the_nominal_weight_beside_its_uncertainty():
    model = cmlang.loads("concept a\nconcept b\na -> b : 0.25..0.75 after 2\nb -> a : -0.5..0.5")
    assert described(model)["links"] == [
        {"from": "a", "to": "b", "weight": 0.5, "after": 2, "stated": "0.25..0.75"},
        {"from": "b", "to": "a", "weight": 0, "after": 0, "stated": "-0.5..0.5"},
    ]


def test_dot_keeps_names_as_text(tmp_path):
    model = cmlang.loads('concept `say "x"\\N` "R&D"\nconcept b\n`say "x"\\N` -> b : -0.5 after 1')
    assert model.save(tmp_path / "map.dot") == []
    text = (tmp_path / "map.dot").read_text()
    assert text.startswith("digraph {")
    assert r'"say \"x\"\\N" [label="R&amp;D"]' in text
    assert r'"say \"x\"\\N" -> "b" [label="-0.5 after 1", color="#b2182b", style=dashed]' in text
