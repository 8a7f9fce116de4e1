"""`cm fit --write` leaves `strongest` to choose as it did."""

import numpy as np
import pytest
from click.testing import CliRunner

import cmlang
from cmlang.cli import cm
from tests.learn.fitted import load

RANDOM = np.random.default_rng(0)
A, B, C, NOISE = RANDOM.uniform(-1, 1, (4, 120))
# No weight shows the square, so ranking by the estimates would take a and c.
DATA = {"a": A, "b": B, "c": C, "y": A + 3 * B**2 + C / 2, "z": 2 * A + NOISE / 10}
TOP = "rule = dendritic\nconcept a = 0.5\nconcept b = 0.5\nconcept c = 0.5\nconcept z = 1\n"
NET = "anfis net { predict y from strongest(2) }\n"


def written(folder, text, data=DATA):
    def results():
        found = cmlang.load(folder / "m.cm", samples=0).run()
        return found.baseline["values"], found.blocks

    load(folder, text, data)
    before = results()
    output = CliRunner().invoke(cm, ["fit", str(folder / "m.cm"), "--write"]).output
    assert "stays, so that strongest chooses the same inputs" in output
    assert results() == before
    return (folder / "m.cm").read_text(), before[1]["net"]["inputs"]


@pytest.mark.parametrize("y", ["by net", "= 1", "bias ?"])
@pytest.mark.parametrize(
    ("links", "stays"),
    [
        ("a, b, c -> y : ?\na -> z : ?\n", "a, b, c -> y : ?\n"),
        ("a -> y : ?\nb -> y : ?\nc -> y : 1\na -> z : ?\n", "b -> y : ?\n"),
        ('a, b, c -> y, z : ? in -9..9 "why"\n', 'b -> y : ? in -9..9 "why"\n'),
        ("a, b, c -> y, z : ?\na, b -> y : ? after 1\nperiods = 1..2\n", "a, b -> y : ? after 1\n"),
    ],
)
def test_the_marks_into_the_target_stay_and_the_rest_are_written(tmp_path, y, links, stays):
    text, inputs = written(tmp_path, f"{TOP}concept y {y}\n{links}{NET}")
    assert set(inputs) == {"a", "b"}
    assert stays in text
    assert f"concept y {y}\n" in text
    assert "z : ?" not in text


def test_a_dropped_link_that_leads_to_a_candidate_stays(tmp_path):
    links = "concept y = 1\nconcept d = 1\nz -> y : 1\na, b -> z : ? in 0..9\na -> d : ?\n"
    data = DATA | {"z": 2 * A - B, "y": B**2, "d": A + NOISE}
    text, inputs = written(tmp_path, TOP + links + NET, data)
    assert "b" in inputs
    assert "z : ?" in text
    assert "d : ?" not in text


@pytest.mark.parametrize(
    ("more", "why"),
    [("", "nothing to write"), ("a -> z : ?\nfit {\nmethod = genetic\ngenerations = 5\n}", "genetic search")],
)
def test_it_is_refused_where_no_text_gives_the_same_results(tmp_path, more, why):
    model = load(tmp_path, f"{TOP}concept y by net\na, b, c -> y : ?\n{NET}{more}", DATA)
    before = (tmp_path / "m.cm").read_text()
    with pytest.raises(cmlang.CmError, match=why):
        model.write_fit()
    assert (tmp_path / "m.cm").read_text() == before


def test_pruning_leaves_the_choice_as_it_was(tmp_path):
    links = "concept y = 1\na -> y : 3\nb -> y : 0.2\nc -> y : 0.1\n"
    study = load(tmp_path, TOP + links + NET, DATA).prune(top=1, path=tmp_path / "less.cm")
    assert study.data["kept"] == 1
    assert cmlang.load(tmp_path / "less.cm").network("net").data["inputs"] == ["a", "b"]
