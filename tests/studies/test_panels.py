"""What a run says about a panel's agreement, and the aliases that it suggests."""

import math
from itertools import product

import pytest

from cmlang.ir.panels import Member
from cmlang.studies.aliases import suggest_aliases
from cmlang.views.panels import panel_lines
from cmlang.views.parts import text_lines
from tests.resolve.folder import Folder

PANEL = 'use "a?.csv" group A', 'use "b.csv" weight 9 group B'


@pytest.fixture
def folder(tmp_path):
    folder = Folder(tmp_path)
    folder.links("a1.csv", ("x", "y", 0.2), ("y", "z", 0.4), ("z", "x", 0.5))
    folder.links("a2.csv", ("x", "y", 0.6), ("y", "z", 0.8), ("z", "x", -0.5))
    folder.links("b.csv", ("x", "y", -0.3), ("y", "z", 0.4), ("w", "x", 1))
    return folder


def counts(panel):
    return {link["from"] + link["to"]: (link["drawn"], link["agreed"]) for link in panel["links"]}


def test_agreement_counts_heads_that_share_the_combined_sign(folder):
    panel = folder.panel(*PANEL)
    assert counts(panel) == {"xy": (3, 1), "yz": (3, 3), "zx": (2, 1), "wx": (1, 1)}
    assert (panel["names"], panel["names_used_once"]) == (4, 1)
    assert "disagree on the sign of 2 links" in " ".join(text_lines(panel_lines(panel)))


def test_members_limits_the_counts_to_a_group(folder):
    panel = folder.run("members = A", "panel p {", *PANEL, "}")["panels"]["p"]
    assert counts(panel) == {"xy": (2, 2), "yz": (2, 2), "zx": (2, 1)}


def test_likeness_compares_the_groups_own_maps(folder):
    (likeness,) = folder.panel(*PANEL)["likeness"]
    cosine = (0.4 * -0.3 + 0.6 * 0.4) / math.hypot(0.4, 0.6) / math.hypot(0.3, 0.4, 1)
    assert likeness.pop("groups") == ["A", "B"]
    assert likeness == pytest.approx({"concepts": 3 / 4, "links": 2 / 3, "signs": 1 / 2, "cosine": cosine})


def test_a_long_list_of_links_still_shows_the_disputed_ones(folder):
    agreed = [(f"c{number}", "x", 1) for number in range(30)]
    folder.links("long1.csv", *agreed, ("tax", "x", 0.1))
    folder.links("long2.csv", *agreed, ("tax", "x", -0.2))
    lines = text_lines(panel_lines(folder.panel('use "long?.csv"')))
    assert sum("-> x" in line for line in lines) == 21
    assert any(line.startswith("tax -> x") for line in lines)


def suggested(*maps, chosen=()):
    members = [Member(str(number), None, 1.0, frozenset(names)) for number, names in enumerate(maps)]
    return [(each["name"], each["same"], each["opposite"]) for each in suggest_aliases(members, chosen)]


@pytest.mark.parametrize(
    ("common", "rare"),
    [
        ("prey", "Prey Abundance"),
        ("Oil and gas", "oil_gas"),
        ("Pelagic fishery", "FisheriesPelagic"),
        ("Pollution", "Polution"),
        ("Irrigation", "Irigation"),
        ("Accommodation", "Acommodation"),
        ("Floods", "Flooding"),
        ("Flood risk", "Risk of flooding"),
        ("Horses", "Horse"),
        ("Graze", "Grazing"),
        ("Migrants", "Migration"),
        ("Drains", "Drainage"),
        ("Invest", "Investments"),
        ("Rainfall", "Rain fall"),
        ("Pêche", "peche"),
        ("Laws", "Enforcement of laws"),
        ("Улов рыбы", "улов_рыбы"),
    ],
)
def test_names_for_one_thing_are_suggested(common, rare):
    assert suggested([common], [common], [rare]) == [(common, [rare], [])]


@pytest.mark.parametrize(
    ("common", "rare"),
    [
        ("prey", "Prey scarcity"),
        ("CO2 emissions", "Reduce CO2 emission"),
        ("High prices", "Low prices"),
        ("Employment", "Unemployment"),
        ("Legal fishing", "Illegal fishing"),
    ],
)
def test_opposites_are_suggested_with_a_flip(common, rare):
    assert suggested([common], [common], [rare]) == [(common, [], [rare])]


@pytest.mark.parametrize(
    "maps",
    [
        [["Concept 1"], ["Concept 2"]],
        [["Fish population"], ["Fisheries"]],
        [["Male anglers"], ["Female anglers"]],
        [["Fish"], ["Fishing"]],
        [["Farmers"], ["Farming"]],
        [["Imports"], ["Exports"]],
        [["Fish"], ["River fish"], ["Sea fish"]],
        [["Prey", "Prey abundance"]],
        [["पानी"], ["पान"]],
        [["?"], ["!"]],
    ],
)
def test_different_things_are_not_suggested(maps):
    assert suggested(*maps) == []


def test_a_slip_is_found_among_many_names_with_the_same_two_letters():
    crowd = [f"co{first}{second} {at}" for at, (first, second) in enumerate(product("abdefghij", repeat=2))]
    assert suggested(["Cotton", *crowd], ["Cotton"], ["Cottton"]) == [("Cotton", ["Cottton"], [])]


def test_suggested_lines_can_be_pasted_beside_the_aliases_already_there(folder):
    names = [
        "Food",
        "Prey abundance",
        "Prey abundance",
        "Lack of prey",
        *(f"prey{'_' * n}" for n in range(1, 12)),
    ]
    for number, name in enumerate(names):
        folder.links(f"m{number}.csv", (name, "pike", -0.5 if "Lack" in name else 0.5))
    written = 'use "m*.csv"', "alias prey = Food"
    lines = text_lines(panel_lines(folder.panel(*written)))
    assert max(map(len, lines)) <= 80
    pasted = lines[next(at for at, line in enumerate(lines) if line.startswith("  alias")) :]
    panel = folder.panel(*written, *pasted)
    assert [(link["from"], link["weight"], link["agreed"]) for link in panel["links"]] == [("prey", 0.5, 15)]
    assert panel["suggestions"] == []
