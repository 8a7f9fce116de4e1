import csv
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import cmlang
from cmlang.cli import command_line
from cmlang.studies.results import runs_of
from cmlang.text import quoted
from tests.formats.support import described, written

MODELS = sorted((Path(__file__).parents[2] / "models").glob("*/*.cm"))
WITH_NETWORKS = [path for path in MODELS if re.search(r"(?m)^\s*concept .* by \w+", path.read_text("utf-8"))]
WITH_BLOCKS = [path for path in MODELS if re.search(r"(?ms)->.*^(scenario|goal) ", path.read_text("utf-8"))]
MAPS = [path for path in WITH_BLOCKS if path not in WITH_NETWORKS]
DESCRIPTIONS = {"unit", "group", "note", "position"}
# For each target: what it keeps of a concept, and of a link.
HOLDS = {
    ("map.cm", None): (DESCRIPTIONS | {"label"}, {"after", "note", "stated"}),
    ("map.json", None): (DESCRIPTIONS | {"label"}, {"after", "note", "stated"}),
    ("map.mmp", None): (DESCRIPTIONS, {"note"}),
    ("map.graphml", None): (DESCRIPTIONS | {"label"}, {"after", "note"}),
    ("map.csv", "matrix"): (set(), set()),
    ("map.tsv", "matrix"): (set(), set()),
    ("map.xlsx", "matrix"): (set(), set()),
    ("map.csv", "links"): (set(), {"after", "note", "stated"}),
    ("map.xlsx", "links"): (DESCRIPTIONS, {"after", "note", "stated"}),
}
NAMES = [
    *("a", "Fish, large", 'the "best"', "=1+1", "-x", "@home", "a;b", "<b>&", "Київ", "1", "2.5"),
    *(
        "NA",
        "null",
        "from",
        "to",
        "weight",
        "Total",
        "Note: x",
        "# of boats",
        "concept",
        "a -> b",
        "2020-01-02",
    ),
]
TEXTS = st.sampled_from(["x", 'a, "b"; c', "<é>&", "=A1", "two\nlines", "- point"]).map(quoted)
NUMBERS = st.sampled_from([1, -1, 0.125, 1.234, 1e-7, -1 / 3]) | st.floats(0.001, 1)
SPREADS = st.sampled_from(
    ["-0.5..0.5", "-0.4..-0.2", "tri(0, 0.1, 1)", "peak_tri(0, 0.1, 1)", "normal(1, 2)"]
)


@st.composite
def models(draw):
    names = [
        f"`{name}`" for name in draw(st.lists(st.sampled_from(NAMES), min_size=2, max_size=5, unique=True))
    ]
    lines = []
    for at, name in enumerate(names):
        texts = [f"{option} {draw(TEXTS)}" for option in ("", "unit", "group", "note") if draw(st.booleans())]
        lines.append(f"concept {name} {' '.join(texts)} position ({at}, -2.5)")
    ends = st.sampled_from(names)
    for cause, effect in draw(st.lists(st.tuples(ends, ends), min_size=1, max_size=8, unique=True)):
        weight, note = draw(NUMBERS | SPREADS), draw(st.just("") | TEXTS)
        lines.append(f"{cause} -> {effect} : {weight} after {draw(st.integers(0, 2))} {note}")
    return "\n".join(lines)


def kept(model, of_concept, of_link):
    data = described(model)
    concepts = {each["name"]: {key: each.get(key) for key in of_concept} for each in data["concepts"]}
    links = {
        (each["from"], each["to"]): {key: each.get(key) for key in of_link}
        | {"weight": pytest.approx(each["weight"], rel=1e-15, abs=0)}
        for each in data["links"]
        if each["weight"] or "stated" in of_link
    }
    return concepts, links


@pytest.mark.parametrize(("name", "layout"), HOLDS)
@given(text=models())
@example(text="concept a position (0, 0)\nconcept b position (1, 0)\na -> b : -1.234")
def test_reading_back_keeps_what_the_format_holds(name, layout, text):
    model = cmlang.loads(text)
    with TemporaryDirectory() as folder:
        model.save(Path(folder, name), layout)
        back = cmlang.load(Path(folder, name))
    assert kept(back, *HOLDS[name, layout]) == kept(model, *HOLDS[name, layout])


@pytest.mark.parametrize("suffix", [".cm", ".json"])
@pytest.mark.parametrize("path", MAPS, ids=lambda path: path.parent.name)
def test_whole_models_give_the_same_results(tmp_path, path, suffix):
    model, target = cmlang.load(path), tmp_path / f"copy{suffix}"
    model.save(target)
    before, after = model.run(), cmlang.load(target).run()
    assert after.baseline["values"] == pytest.approx(before.baseline["values"])
    assert after.blocks
    assert list(after.blocks) == [name for name in before.blocks if name in after.blocks]
    for name, run in after.blocks.items():
        for case, original in zip(runs_of(run), runs_of(before.blocks[name]), strict=True):
            assert case["values"] == pytest.approx(original["values"], abs=1e-6)


@pytest.mark.parametrize("path", WITH_NETWORKS, ids=lambda path: path.parent.name)
def test_a_map_is_not_converted_without_its_network(tmp_path, path):
    with pytest.raises(cmlang.CmError, match="a network gives this concept its value"):
        cmlang.load(path).save(tmp_path / "copy.cm")
    assert not list(tmp_path.iterdir())


PAST = """rule = dendritic
periods = 2024..2026
data past = "past.csv"
concept a
concept b
a -> b : 0.5 after 4
set from past at 2023
"""


@pytest.mark.parametrize("suffix", [".cm", ".json"])
def test_the_history_that_delayed_links_read_is_kept(tmp_path, suffix):
    written(tmp_path, "past.csv", "year,a\n2020,10\n2022,30\n2023,40\n")
    assert cmlang.load(written(tmp_path, "in.cm", PAST)).save(tmp_path / f"copy{suffix}") == []
    # The starting value stands in for 2021.
    checks = "expect b = 5 at 2024\nexpect b = 20 at 2025\nexpect b = 15 at 2026"
    copy = cmlang.load(written(tmp_path, "check.cm", f'use "copy{suffix}"\n{checks}'))
    assert [each["met"] for each in copy.run().data["expectations"]] == [True] * 3
    assert described(copy)["concepts"][0]["history"] == [10, None, 30]
    assert "history before the start" in copy.save(tmp_path / "copy.graphml")[0]


def test_a_table_wins_over_a_written_history(tmp_path):
    written(tmp_path, "past.csv", "year,a\n2022,30\n2023,40\n")
    model = cmlang.load(written(tmp_path, "in.cm", PAST.replace("concept a", "concept a history (1, 2)")))
    assert described(model)["concepts"][0]["history"] == [30]


LAKE = """
title = "Lake"
concept a "Algae" bias 0.1
concept b
a -> b : 0.2..0.4 after 1 "seen twice"
scenario bloom { hold a = 1 }
scenario none { hold a = 0 }
"""


@pytest.mark.parametrize(
    ("name", "lost", "not_lost"),
    [
        (
            "map.mmp",
            ["labels", "biases", "uncertain", "delays", "scenario none"],
            ["title", "bloom", "notes"],
        ),
        ("map.csv", ["labels", "biases", "title", "scenarios"], ["delays", "uncertain", "notes"]),
        ("map.graphml", ["biases", "uncertain", "title", "scenarios"], ["labels", "delays", "notes"]),
        ("map.json", [], ["warning"]),
    ],
)
def test_convert_says_what_is_lost(convert, name, lost, not_lost):
    status, message = convert(name)
    assert status == 0
    assert [word for word in lost + not_lost if word in message] == lost


def test_mental_modeler_gets_the_scenarios_that_it_can_hold(tmp_path):
    cmlang.loads(LAKE).save(tmp_path / "map.mmp")
    assert described(cmlang.load(tmp_path / "map.mmp"))["scenarios"] == [{"name": "bloom", "hold": {"a": 1}}]


@pytest.fixture
def convert(tmp_path, monkeypatch, capsys):
    """Converts LAKE as the command does, and gives the exit status and standard error."""
    monkeypatch.chdir(tmp_path)
    written(tmp_path, "in.cm", LAKE)

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["cm", "convert", "in.cm", *arguments])
        with pytest.raises(SystemExit) as end:
            command_line()
        return end.value.code, capsys.readouterr().err

    return run


def test_a_file_is_replaced_only_with_force(tmp_path, convert):
    target = written(tmp_path, "out.csv", "mine")
    status, message = convert("out.csv")
    assert (status, target.read_text()) == (2, "mine")
    assert "--force" in message
    assert convert("out.csv", "--force")[0] == 0
    assert target.read_text().startswith("From,To,Weight")


@pytest.mark.parametrize("arguments", [["out.pdf"], ["out.json", "--layout", "links"], ["nowhere/out.cm"]])
def test_a_refusal_writes_nothing(tmp_path, convert, arguments):
    assert convert(*arguments)[0] == 2
    assert [path.name for path in tmp_path.iterdir()] == ["in.cm"]


def test_a_list_of_links_says_when_it_cannot_keep_names_apart(tmp_path):
    model = cmlang.loads("concept a\nconcept A\na -> A : 1")
    assert "letter case" in model.save(tmp_path / "links.csv", "links")[0]
    assert model.save(tmp_path / "matrix.csv") == []


def test_the_note_of_an_arrow_without_weight_is_kept(tmp_path):
    model = cmlang.loads('concept a\nconcept b\na -> b : 0 "ask again"\nb -> a : 1\nb -> b : 0')
    for name in ("map.cm", "map.json", "map.graphml", "map.mmp"):
        assert "note" not in " ".join(model.save(tmp_path / name))
        links = described(cmlang.load(tmp_path / name))["links"]
        assert [(link["weight"], link.get("note")) for link in links] == [(0, "ask again"), (1, None)]
    assert model.save(tmp_path / "map.csv") == ["converting leaves out the notes of 1 link of weight 0"]


def test_a_confidence_is_not_kept_without_the_learned_errors_that_it_allows_for(tmp_path):
    written(tmp_path, "d.csv", "a,b\n1,2.2\n2,3.7\n3,6.4\n4,7.8\n5,10.1\n")
    goal = "reach b >= 5\nlever a step 0..9\n"
    text = f"""rule = dendritic\ndata d = "d.csv"\nconcept a = 1\nconcept b\na -> b : ?
        goal plain {{\n{goal}}}\ngoal sure {{\n{goal}confidence = 95%\n}}\nscenario replay {{ with sure }}"""
    losses = cmlang.load(written(tmp_path, "in.cm", text)).save(tmp_path / "out.cm")
    assert "(sure and replay)" in losses[0]
    assert list(cmlang.load(tmp_path / "out.cm").run().blocks) == ["plain"]


@pytest.mark.parametrize("layout", ["matrix", "links"])
def test_a_name_like_a_formula_stays_text(tmp_path, layout):
    model = cmlang.loads("concept `=1+1`\nconcept b\n`=1+1` -> b : -0.5")
    model.save(tmp_path / "map.csv", layout)
    model.save(tmp_path / "map.xlsx", layout)
    texts = {cell for row in csv.reader((tmp_path / "map.csv").read_text().splitlines()) for cell in row}
    assert {"'=1+1", "-0.5"} <= texts and "=1+1" not in texts
    cells = [cell for sheet in openpyxl.load_workbook(tmp_path / "map.xlsx") for row in sheet for cell in row]
    assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}
