"""Panels: who the members are, and how their maps become one."""

import json
import statistics
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.resolve.folder import Folder, weights
from tests.resolve.marks import assert_one

PEERS = Path(__file__).parents[3] / "shared" / "data" / "peers"
PAIRS = [("a", "b"), ("b", "a"), ("b", "c"), ("c", "c")]
PEAKS = {"very_weak": 0, "weak": 0.25, "medium": 0.5, "strong": 0.75, "very_strong": 1}
TERMS = [*PEAKS, *(f"-{term}" for term in PEAKS)]


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def members_of(votes):
    """Each member has a weight, and a vote on some of the pairs."""
    ballots = st.dictionaries(st.sampled_from(PAIRS), votes, min_size=1)
    return st.lists(st.tuples(st.integers(1, 3), ballots), min_size=1, max_size=5)


def combined(folder, members, *settings):
    for number, (_, ballot) in enumerate(members):
        folder.links(f"{number}.csv", *((*pair, vote) for pair, vote in ballot.items()))
    uses = [f'use "{number}.csv" weight {weight}' for number, (weight, _) in enumerate(members)]
    return weights(folder.panel(*uses, *settings))


def votes_on(pair, members):
    """A member of weight 3 votes three times."""
    return [ballot.get(pair) for weight, ballot in members for _ in range(weight)]


@pytest.mark.parametrize("combine", ["mean", "median"])
@pytest.mark.parametrize("absent", ["zero", "skip"])
@given(members=members_of(st.sampled_from([-1, -0.7, -0.25, 0.1, 0.25, 0.62, 1])))
def test_mean_and_median_are_those_of_the_repeated_votes(tmp_path_factory, combine, absent, members):
    found = combined(
        Folder(tmp_path_factory.mktemp("p")), members, f"combine = {combine}", f"absent = {absent}"
    )
    assert found.keys() == {pair for _, ballot in members for pair in ballot}
    for pair, weight in found.items():
        votes = [vote or 0 for vote in votes_on(pair, members) if vote or absent == "zero"]
        assert weight == pytest.approx(getattr(statistics, combine)(votes), abs=1e-12)


def centroid_on_a_grid(votes):
    x = np.linspace(-1, 1, 40_001)
    x = (x[1:] + x[:-1]) / 2
    outline = np.zeros_like(x)
    for term in set(votes) - {None}:
        side = -x if term.startswith("-") else x
        triangle = (side > 0) * (1 - 4 * np.abs(side - PEAKS[term.lstrip("-")]))
        outline = np.maximum(outline, np.minimum(triangle, votes.count(term) / len(votes)))
    return outline @ x / outline.sum()


@given(members=members_of(st.sampled_from(TERMS)))
def test_centroid_is_that_of_the_cut_triangles(tmp_path_factory, members):
    found = combined(Folder(tmp_path_factory.mktemp("p")), members, "combine = centroid")
    assert found.keys() == {pair for _, ballot in members for pair in ballot}
    for pair, weight in found.items():
        assert weight == pytest.approx(centroid_on_a_grid(votes_on(pair, members)), abs=1e-6)


MAP = """rule = modified
squash = tanh(2)
concept rain "Rainfall" = 900 in 0..1200 unit "mm"
concept soil bias 0.1
concept crop = 0.3
rain -> soil : 0.7
soil -> crop : 0.1 after 2
crop -> soil : -0.3"""


def assert_every_draw_is(baseline, single):
    assert {key: baseline[key] for key in single} == single
    for name, value in single["values"].items():
        assert baseline["spread"][name] == pytest.approx(
            {"mean": value, "sd": 0, "p05": value, "p50": value, "p95": value}, abs=1e-12
        )


@pytest.mark.parametrize("combine", ["mean", "median"])
def test_a_panel_of_identical_maps_is_that_map(folder, combine):
    for name in "abc":
        folder.write(f"{name}.cm", MAP)
    uses = 'use "a.cm" weight 0.3', 'use "b.cm"', 'use "c.cm" weight 7'
    model = folder.load("panel p {", *uses, f"combine = {combine}", "}")
    assert_every_draw_is(model.run().data["baseline"], folder.run(MAP)["baseline"])
    assert model.warnings == ()


def test_an_alias_keeps_a_value_and_a_range(folder):
    folder.write("a.cm", MAP)
    folder.write("b.cm", MAP.replace("rain", "showers"))
    run = folder.run("panel p {", 'use "*.cm"', "alias rain = showers", "}")
    assert_every_draw_is(run["baseline"], folder.run(MAP)["baseline"])


def test_a_disputed_value_is_not_lost_in_silence(folder):
    folder.write("a.cm", MAP)
    folder.write("b.cm", MAP.replace("900", "800"))
    (warning,) = folder.load('panel p { use "*.cm" }').warnings
    assert "rain the same value" in warning.message
    assert folder.load('panel p { use "*.cm" }', "set rain = 850").warnings == ()


def test_globs_ignore_case_lock_files_and_the_model_itself(folder):
    for name in ("m[1]/A.CSV", "m[1]/b.csv", "m[1]/~$b.csv", "m[1]/deep/c.csv"):
        folder.links(name, ("a", "b", 1))
    folder.write("model.cm", "concept z")
    folder.write("other.cm", "concept a, b", "a -> b : 1")

    def names(pattern):
        return [member["name"] for member in folder.panel(f'use "{pattern}"')["members"]]

    assert names("m[1]/*.csv") == ["m[1]/A.CSV", "m[1]/b.csv"]
    assert names("**/c.csv") == ["m[1]/deep/c.csv"]
    assert names("*.cm") == ["other.cm"]


def test_each_sheet_is_a_member(folder):
    def matrix(weight):
        return [["", "a", "b"], ["a", 0, weight], ["b", 0, 0]]

    folder.workbook("w.xlsx", P1=matrix(0.2), P2=matrix(0.6), Trial=matrix(1), Notes=[["Asked in May"]])
    panel = folder.panel('use "w.xlsx" sheet "*" except "Notes", "Trial"')
    assert [member["name"] for member in panel["members"]] == ["w.xlsx: P1", "w.xlsx: P2"]
    assert weights(panel) == pytest.approx({("a", "b"): 0.4})
    panel = folder.panel('use "w.xlsx" sheet "P?"', 'use "w.xlsx" sheet "Trial" weight 2')
    assert weights(panel) == pytest.approx({("a", "b"): 0.7})
    assert 'except "Notes"' in folder.errors('panel p { use "w.xlsx" sheet "*" }')[0].hint


def test_a_flip_changes_the_sign_at_each_end_that_it_touches(folder):
    folder.links("m.csv", ("x", "dry", 0.1), ("dry", "y", 0.2), ("dry", "cold", 0.3), ("dry", "dry", 0.4))
    panel = folder.panel('use "m.csv"', "alias wet = -dry", "alias warm = -cold")
    assert weights(panel) == {
        ("x", "wet"): -0.1,
        ("wet", "y"): -0.2,
        ("wet", "warm"): 0.3,
        ("wet", "wet"): 0.4,
    }


def test_links_that_collide_are_one_vote_and_new_loops_are_dropped(folder):
    folder.links("1.csv", ("cod", "y", 0.2), ("few", "y", -0.6), ("cod", "few", -1))
    folder.links("2.csv", ("fish", "y", 1))
    panel = folder.panel('use "*.csv"', "alias fish = cod, -few")
    assert weights(panel) == pytest.approx({("fish", "y"): ((0.2 + 0.6) / 2 + 1) / 2})
    assert (panel["dropped_loops"], panel["links"][0]["drawn"]) == (1, 2)


def test_a_flip_mirrors_a_rating_in_words(folder):
    folder.links("1.csv", ("dry", "y", "-strong"))
    folder.links("2.csv", ("wet", "y", "weak"))
    panel = folder.panel('use "*.csv"', "alias wet = -dry", "combine = centroid")
    assert weights(panel) == pytest.approx({("wet", "y"): 0.5})


def test_members_picks_a_group_for_a_scenario_and_for_its_baseline(folder):
    folder.links("1.csv", ("a", "b", 0.2), ("a", "c", 0.5))
    folder.links("2.csv", ("a", "b", -0.8))
    model = "panel p {", 'use "1.csv" group one', 'use "2.csv" group two', "}", "squash = linear", "set a = 1"
    scenarios = [f"scenario {name} {{\nmembers = {name}\nhold a = 3\n}}" for name in ("one", "two", "all")]
    for top, base in (("", -0.3), ("members = two", -0.8)):
        run = folder.run(*model, top, *scenarios)
        assert run["baseline"]["values"]["b"] == pytest.approx(base)
        for name, (b, c) in {"one": (0.2, 0.5), "two": (-0.8, 0), "all": (-0.3, 0.25)}.items():
            assert run["blocks"][name]["change"] == pytest.approx({"a": 2, "b": 2 * b, "c": 2 * c})


def test_the_models_own_link_wins_in_every_group(folder):
    folder.links("1.csv", ("a", "b", 0.2))
    lines = 'panel p { use "1.csv" group one }', "squash = linear", "set a = 1", "a -> b : 0.9"
    run = folder.run(*lines, "scenario s { members = one }")
    assert run["baseline"]["values"]["b"] == run["blocks"]["s"]["values"]["b"] == 0.9


@pytest.mark.parametrize(
    ("lines", "words", "hint"),
    [
        ('‸use "*.mmp"', "no file matches", "folder"),
        ('use "m.csv"\nalias fish = ‸codd', "no member has", "cod"),
        ('use "m.csv"\nalias ‸fish = cod\nalias stock = fish', "itself an alias", "stock"),
    ],
)
def test_faults_point_at_their_cause(folder, lines, words, hint):
    folder.links("m.csv", ("cod", "fish", 0.5))
    text = f"panel p {{\n{lines}\n}}"
    assert_one(folder.errors(text), text, words, hint)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("panel p {\n}", "no members"),
        ('panel p {\nuse "m.csv"\nuse "*.csv"\n}', "the member m.csv"),
        ('panel p {\nuse "m.csv"\nalias x = cod\nalias y = cod\n}', "an alias for cod"),
        ('panel p {\nuse "m.csv"\ncombine = centroid\n}', "ratings in words"),
        ('panel p { use "m.csv" group one }\nmembers = two', "no panel has a group two"),
        ('panel p { use "selective.cm" }', "selective links"),
    ],
)
def test_what_cannot_be_combined_is_refused(folder, text, words):
    folder.links("m.csv", ("cod", "fish", 0.5))
    folder.write("selective.cm", "concept a, b", "a => b")
    assert words in folder.errors(text)[0].message


@pytest.mark.parametrize(
    ("member", "own", "words"),
    [
        ("rule = modified", "", "not all members have the same rule"),
        ("rule = modified", "rule = kosko", None),
        ('title = "One"\nsquash = sigmoid', "", None),
        ("prune below 0.9", "", "is not pruned"),
    ],
)
def test_what_a_panel_leaves_of_a_member_is_named(folder, member, own, words):
    folder.write("one.cm", member, "concept a, b", "a -> b : 0.5")
    folder.write("two.cm", "concept a, b", "a -> b : 1")
    warnings = folder.load(own, "panel p {", 'use "one.cm"', 'use "two.cm"', "}").warnings
    assert [words in each.message for each in warnings] == ([True] if words else [])


def peer(name):
    if not PEERS.is_dir():
        pytest.skip("other tools' results are not beside this checkout")
    case = json.loads((PEERS / name).read_text(encoding="utf-8"))
    return case, weights(case["expected"])


def test_mean_without_zeros_matches_fcmapper(folder):
    case, expected = peer("combine_mean_without_zeros.json")
    members = [(1, weights({"links": links})) for links in case["maps"]]
    assert combined(folder, members, "absent = skip") == pytest.approx(expected, abs=1e-12)


def test_centroids_match_fcmpy_as_far_as_its_grid_allows(folder):
    case, expected = peer("linguistic_mamdani_max.json")
    columns = []
    for link in case["ratings"]:
        votes = [term for term, count in link["votes"].items() for _ in range(count)]
        columns.append(
            [f"{link['from']} -> {link['to']}", *votes, *["unsure"] * (case["experts"] - len(votes))]
        )
    folder.write("survey.csv", *map(",".join, zip(*columns, strict=True)))
    found = weights(folder.panel('use "survey.csv"', "combine = centroid"))
    # A grid 0.05 wide leans the upright side of "very low" out to -0.05, which moves this centroid by 0.017.
    assert found.pop(("C3", "C4")) == pytest.approx(expected.pop(("C3", "C4")), abs=0.018)
    assert found == pytest.approx(expected, abs=0.002)
