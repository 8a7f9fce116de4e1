"""Analyses, explanations and prunings of random maps, against brute force and the engine."""

import json
import math
import random
from itertools import permutations
from pathlib import Path

import networkx
import numpy as np
import pytest
from click.testing import CliRunner

import cmlang
from cmlang.cli import cm

PEERS = Path(__file__).parents[4] / "shared" / "data" / "peers"
SETTINGS = [
    "rule = kosko",
    "rule = modified\nsquash = tanh(0.6)",
    "rule = rescaled",
    "squash = linear",
    "squash = linear\nsteps = 7",
    "rule = modified\nsteps = 5",
    "rule = dendritic\nperiods = 1..5",
    "rule = dendritic\nperiods = 1..4\nsquash = tanh",
]
CASES = [(settings, seed) for settings in SETTINGS for seed in range(3)]


def model_text(settings, seed):
    draw = random.Random(seed)
    lines = [settings, "tolerance = 1e-13", "start = 0.3" * ("dendritic" not in settings), "concept c0 = 0.4"]
    for at in range(1, 6):
        value = draw.choice(["", " = 0.3", " = 0.2 bias 0.1", " bias 0.2"])
        lines.append(f"concept c{at}{value}" + " in -2..3" * (draw.random() < 0.4))
    for source, target in permutations(range(6), 2):
        if target and (target == source + 1 or draw.random() < 0.4):
            lines.append(
                f"c{source} -> c{target} : {draw.uniform(-0.3, 0.3):.3f}" + draw.choice(["", "", " after 2"])
            )
    return "\n".join([*lines, "c3 -> c3 : 0.2 after 1", ""])


def block(settings):
    start = "" if "dendritic" in settings else "set c4 = 0.5"
    lines = "hold c0 = 0.9\nhold c2 = 0.7 at 2..3\nraise c1 by 10%\nc5 -> c5 : 0.1 after 1"
    return f"scenario s {{\n{lines}\n{start}\n}}\n"


def plain_map(links, names):
    lines = [f"{source} -> {target} : {weight}" for source, target, weight in links]
    return cmlang.loads("\n".join([f"concept {', '.join(names)}", *lines]))


@pytest.mark.skipif(not PEERS.exists(), reason="needs the peers' results")
@pytest.mark.parametrize("name", ["eight", "star", "wetland"])
def test_indices_match_the_peers(name):
    peer = json.loads((PEERS / f"indices_{name}.json").read_text())
    data = (
        plain_map([(e["from"], e["to"], e["weight"]) for e in peer["links"]], peer["concepts"]).analyze().data
    )
    keys = {"transmitters": "drivers", "density_n_n1": "density", "hierarchy_macdonald": "hierarchy"}
    data["hierarchy_fcmapper"] = data["hierarchy"] / (data["concepts"] + 1)
    for key, wanted in peer["expected"].items():
        found = (
            [node[key] for node in data["nodes"].values()]
            if isinstance(wanted, list)
            else data[keys.get(key, key)]
        )
        assert found == pytest.approx(wanted), key


@pytest.mark.parametrize("size", [3, 5, 6, 8])
def test_the_loops_are_the_strongest_of_all(size):
    draw, names = random.Random(size), [f"c{at}" for at in range(size)]
    weights = {(a, b): round(draw.uniform(-1, 1), 6) for a in names for b in names}
    data = plain_map([(*pair, weight) for pair, weight in weights.items()], names).analyze().data
    cycles = networkx.simple_cycles(networkx.DiGraph(list(weights)))
    gains = [
        math.prod(weights[pair] for pair in zip(each, each[1:] + each[:1], strict=True)) for each in cycles
    ]
    assert [loop["gain"] for loop in data["loops"]] == pytest.approx(sorted(gains, key=abs)[::-1][:1000])
    assert data["loops_complete"] == (len(gains) <= 1000)


@pytest.mark.parametrize("seed", range(8))
def test_signs_are_those_of_all_paths(seed):
    draw, names = random.Random(seed), list("abcdef")
    signs = {pair: draw.choice("++-") for pair in permutations(names, 2) if draw.random() < 0.3}
    data = plain_map([(*pair, sign) for pair, sign in signs.items()], names).analyze().data
    graph = networkx.DiGraph(list(signs))
    graph.add_nodes_from(names)
    for source, target in permutations(names, 2):
        paths = networkx.all_simple_edge_paths(graph, source, target)
        found = {("positive", "negative")[sum(signs[link] == "-" for link in path) % 2] for path in paths}
        assert data["signs"][source][target] == ("mixed" if len(found) > 1 else min(found, default="none"))


@pytest.mark.parametrize(("settings", "seed"), CASES)
def test_influence_matches_finite_differences(settings, seed):
    text = model_text(settings, seed)
    model = cmlang.loads(text)
    influence, baseline = model.analyze().data["influence"], model.run(trace=True).baseline
    for source in ("c0", "c2", "c3"):
        path = list(enumerate(baseline["trace"][source]))["dendritic" in settings :]
        timed = [(f" at {step}", value) for step, value in path]
        holds = timed if baseline["status"] == "finished" else [("", baseline["values"][source])]
        blocks = "".join(
            f"scenario {name} {{\n"
            + "".join(f"hold {source} = {value + by!r}{at}\n" for at, value in holds)
            + "}\n"
            for name, by in (("up", 1e-5), ("down", -1e-5))
        )
        up, down = (run["values"] for run in cmlang.loads(text + blocks).run().blocks.values())
        for target, effect in influence[source].items():
            assert effect == pytest.approx((up[target] - down[target]) / 2e-5, abs=1e-6)


@pytest.mark.parametrize(
    ("text", "radius", "unique"),
    [
        ("squash = linear\na -> b : 0.5\nb -> a : 0.4 after 1", 0.2 ** (1 / 3), True),
        ("rule = dendritic\na -> b : 0.5\nb -> a : 0.4", 0.2**0.5, True),
        ("rule = dendritic\na -> b : 3\nb -> a : 0.5 after 1", 1.5, False),
        ("squash = linear\na -> b : 3\nb -> a : 3", 3, False),
    ],
)
def test_stability(text, radius, unique):
    stability = cmlang.loads(f"concept a = 1 bias 0\nconcept b\n{text}").analyze().data["stability"]
    assert (stability["spectral_radius"], stability["unique"]) == (pytest.approx(radius), unique)


def test_a_cycle_has_no_influence():
    text = "squash = trivalent\nconcept a = 1\nconcept b = 1\na -> b : 1\nb -> a : -1"
    data = cmlang.loads(text).analyze().data
    assert data["influence"] is None
    assert "cycle" in data["influence_note"]


@pytest.mark.parametrize(("settings", "seed"), CASES)
def test_parts_sum_to_the_change(settings, seed):
    model = cmlang.loads(model_text(settings, seed) + block(settings))
    for concept, change in model.run().blocks["s"]["change"].items():
        data = model.explain("s", concept).data
        assert sum(each["part"] for each in data["levers"]) == pytest.approx(change, abs=1e-9)
        paths = sum(each["part"] for each in data["paths"])
        assert paths + data["other_paths"] + data["remainder"] == pytest.approx(change, abs=1e-12)


def test_paths_through_a_stock_and_a_plan():
    text = """rule = dendritic\nperiods = 1..3
    concept a = 0\nconcept b = 0\nconcept stock = 0 bias 0\nconcept y
    a -> stock : 2\nstock -> stock : 1 after 1\nstock -> y : 0.5\na -> y : -1\nb -> y : 4 after 1
    goal g {\nraise b by 1\nreach y >= 6\nlever a step 0..5 at 1\n}"""
    data = cmlang.loads(text).explain("g", "y").data
    assert {each["lever"]: each["part"] for each in data["levers"]} == pytest.approx(
        {"raise b": 4, "plan a": 2}
    )
    paths = {" ".join(each["path"]): each["part"] for each in data["paths"]}
    assert paths == pytest.approx({"b y": 4, "a stock y": 3, "a y": -1})


@pytest.mark.parametrize(("settings", "seed"), CASES)
def test_a_pruned_model_stays_within_its_bound(settings, seed):
    model = cmlang.loads(model_text(settings, seed) + block(settings))
    for data in (model.prune(below=0.15).data, model.prune(within=0.01, on="c5").data):
        runs = [each.run() for each in (model, cmlang.loads(data["model"]))]
        for concept, stated in data["differences"].items():
            old, new = (
                [run["values"][concept] for run in (each.baseline, each.blocks["s"])] for each in runs
            )
            gap = np.abs(np.subtract(old, new)).max()
            assert gap == pytest.approx(stated["measured"], abs=1e-12)
            assert gap <= stated["bound"]
    assert data["difference"] <= 0.01


def test_pruning_keeps_the_text_and_makes_no_driver():
    text = "# Lake\nconcept a = 1\nconcept b = 0.9  # fish\nconcept c, d\n"
    text += "a -> b : 0.01\na -> c, d : 0.05\nb -> d : 0.5\n"
    pruned = cmlang.loads(text).prune(below=0.1).data["model"]
    assert pruned.startswith("# Lake\nconcept a = 1\nconcept b = 0.9 bias 0  # fish\nconcept c, d\na -> c, d")
    assert cmlang.loads(pruned).run().baseline["values"]["b"] == 0.5


def test_an_observed_concept_keeps_its_value():
    pruned = cmlang.loads("rule = dendritic\nconcept a = 1\nconcept b = 7\na -> b : 0.01\n").prune(below=0.1)
    assert pruned.data["model"] == "rule = dendritic\nconcept a = 1\nconcept b = 7\n"


def test_pruning_replaces_no_file_unasked(tmp_path):
    (file := tmp_path / "m.cm").write_text(text := model_text("", 0))
    with pytest.raises(cmlang.CmError, match="exists already"):
        cmlang.load(file).prune(top=1, path=file)
    assert file.read_text() == text
    printed = CliRunner().invoke(cm, ["prune", str(file), "--top", "1"])
    assert len(cmlang.loads(printed.stdout).to_pandas()) == 5


@pytest.mark.parametrize("seed", range(4))
def test_betweenness_of_a_dense_map_matches_networkx(seed):
    graph = networkx.relabel_nodes(networkx.gnp_random_graph(14, 0.2, seed, directed=True), "c{}".format)
    nodes = plain_map([(*pair, 0.1) for pair in graph.edges], graph.nodes).analyze().data["nodes"]
    found = {name: node["betweenness"] for name, node in nodes.items()}
    assert found == pytest.approx(networkx.betweenness_centrality(graph))


@pytest.mark.parametrize("settings", SETTINGS)
def test_without_loops_the_paths_hold_the_whole_change(settings):
    lines = model_text(settings, 1).splitlines()
    forward = [line for line in lines if "->" not in line or line[1] <= line[7]]
    data = cmlang.loads("\n".join([*forward, block(settings)])).explain("s", "c5", paths=100).data
    assert sum(each["part"] for each in data["paths"]) == pytest.approx(data["change"], abs=1e-9)


def test_pruning_reaches_included_and_overridden_links(tmp_path):
    (tmp_path / "part.cm").write_text("concept a = 1\nconcept b = 0.9\na -> b : 0.01\n")
    (tmp_path / "m.cm").write_text('use "part.cm"\nconcept c, d\na -> c, d : 0.9\na -> c : 0.02  # why\n')
    data = cmlang.load(tmp_path / "m.cm").prune(below=0.1, path=tmp_path / "new.cm").data
    values = cmlang.load(tmp_path / "new.cm").run().baseline["values"]
    assert values == pytest.approx({"a": 1, "b": 0.5, "c": 0.5, "d": 1 / (1 + math.exp(-0.9))})
    assert "# why" in data["model"]
