import csv
import json

import pytest

import cmlang
from cmlang.views.pictures.maps import map_pictures


def test_each_group_has_its_own_weights_with_the_widest_gap_first(tmp_path):
    maps = {"f1": "a,b,0.2\nb,c,0.5\nc,a,0.3", "f2": "a,b,0.4\nc,a,0.3", "g1": "a,b,0.5\nb,c,-0.6\nc,a,0.3"}
    for name, rows in maps.items():
        (tmp_path / f"{name}.csv").write_text(f"from,to,weight\n{rows}\n", encoding="utf-8")
    model = 'samples = 0\npanel p {\nuse "f?.csv" group f\nuse "g?.csv" group g\n}\n'
    (tmp_path / "m.cm").write_text(model, encoding="utf-8")
    result = cmlang.load(tmp_path / "m.cm").run()
    links = json.loads(result.to_json())["panels"]["p"]["by_group"]
    assert [(link["from"], link["weights"]) for link in links] == [
        ("b", pytest.approx({"f": 0.5 / 2, "g": -0.6})),
        ("a", pytest.approx({"f": (0.2 + 0.4) / 2, "g": 0.5})),
        ("c", pytest.approx({"f": 0.3, "g": 0.3})),
    ]
    shown = repr(result).split("Where groups differ most")[1].split("\n\n")[0]
    assert [line.split()[3:] for line in shown.splitlines()[1:]] == [["+0.25", "-0.60"], ["+0.30", "+0.50"]]
    table = {tuple(row[2:5]): float(row[5]) for row in csv.reader(result.to_csv().splitlines()[1:])}
    assert table["group_weight", "b -> c", "f"] == pytest.approx(0.5 / 2)
    assert table["group_weight", "b -> c", "g"] == pytest.approx(-0.6)
    assert table["weight", "b -> c", ""] == pytest.approx((0.5 - 0.6) / 3)
    assert table["same_sign", "", "f and g"] == pytest.approx(2 / 3)


def panel_model(folder, lines="", inside=""):
    """All of f drew a -> b and one drew c -> a. Only g linked t."""
    maps = {"f1": "a,b,0.6\nc,a,0.3", "f2": "a,b,0.6", "f3": "a,b,0.6", "g1": "a,b,0.1\nb,t,0.8\nt,a,0.4"}
    for name, rows in maps.items():
        (folder / f"{name}.csv").write_text(f"from,to,weight\n{rows}\n", encoding="utf-8")
    text = f'panel p {{\nuse "f?.csv" group f\nuse "g?.csv" group g\n{inside}\n}}\n{lines}\n'
    return cmlang.loads(text, name=str(folder / "m.cm"))


def words(shown):
    return " ".join(repr(shown).split())


@pytest.mark.parametrize(
    ("lines", "inside", "links"),
    [
        ("members = f", "", {("a", "b"), ("c", "a")}),
        ("members = f", "absent = skip", {("a", "b"), ("c", "a")}),
        ("", "combine = median", {("a", "b")}),
    ],
)
def test_a_link_that_the_votes_leave_at_0_is_in_no_count_list_or_picture(tmp_path, lines, inside, links):
    model = panel_model(tmp_path, lines, inside)
    structure = model.analyze().data
    assert (structure["links"], structure["density"]) == (len(links), len(links) / (4 * 3))
    assert structure["nodes"]["t"]["role"] == "isolated"
    assert {(row[0], row[1]) for row in model.to_pandas().to_numpy()} == links
    assert len(map_pictures(model._checked.maps.own)[0].links) == len(links)
    assert f"{len(links)} link" in repr(model)
    model.save(tmp_path / "flat.cm")
    assert (tmp_path / "flat.cm").read_text(encoding="utf-8").count("->") == len(links)
    pruned = model.prune(below=0.01).data
    assert (pruned["links"], pruned["kept"], pruned["dropped"]) == (len(links), len(links), [])


def test_a_stated_range_around_0_is_still_a_link(tmp_path):
    model = panel_model(tmp_path, "members = f\nb -> t : -0.5..0.5")
    assert model.analyze().data["links"] == 3


@pytest.mark.parametrize("name", ["flat.cm", "flat.json", "flat.graphml"])
def test_a_group_converts_to_a_map_with_the_same_results(tmp_path, name):
    model = panel_model(tmp_path, "members = f\nset t = 0.9")
    model.save(tmp_path / name)
    assert cmlang.load(tmp_path / name).run().baseline["values"] == model.run().baseline["values"]


BY_G = "scenario s {\nmembers = g\nhold a = 1\n}"


@pytest.mark.parametrize(("line", "choice"), [("below 0.25", {"below": 0.25}), ("top 1", {"top": 1})])
def test_the_prune_command_does_what_a_prune_line_does_for_every_group(tmp_path, line, choice):
    wanted = panel_model(tmp_path, f"{BY_G}\nprune {line}").run().data
    panel_model(tmp_path, BY_G).prune(**choice, path=tmp_path / "pruned.cm")
    assert cmlang.load(tmp_path / "pruned.cm").run().data == wanted


def test_pruning_within_a_distance_keeps_it_for_every_group(tmp_path):
    model = panel_model(tmp_path, BY_G)
    assert model.prune(within=0.02, on="b", path=tmp_path / "pruned.cm").data["dropped"]
    old, new = model.run(), cmlang.load(tmp_path / "pruned.cm").run()
    for runs in ((old.baseline, new.baseline), (old.blocks["s"], new.blocks["s"])):
        assert runs[0]["values"]["b"] == pytest.approx(runs[1]["values"]["b"], abs=0.02)


def test_dropped_links_are_not_listed_above_a_group_that_may_keep_them(tmp_path):
    model = panel_model(tmp_path, f"{BY_G}\nprune below 0.25")
    assert "Pruning drops" not in words(model.run("s"))
    assert "t -> a and b -> t. A run with other members is pruned by their weights" in words(model.run())


@pytest.mark.parametrize(
    ("lines", "note"),
    [
        ("scenario s {\nvary members = f, g\nhold t = 1\n}", "f gave no link from t."),
        ("scenario s {\nvary members = f, g\nhold a = 1\n}", "f gave no link into t."),
        ("members = f\nscenario s { hold t = 1 }", "f gave no link from t."),
        ("scenario s {\nmembers = g\nhold t = 1\n}", None),
        ("scenario s { hold t = 1 }", None),
    ],
)
def test_a_change_of_0_from_a_missing_link_has_a_note(tmp_path, lines, note):
    shown = words(panel_model(tmp_path, lines).run("s"))
    assert note in shown if note else "gave no link" not in shown
