"""Which line wins: between files, between group lines and single ones, and against `set=`."""

import math
from pathlib import Path

import pytest

import cmlang
from cmlang import limits
from tests.resolve.marks import assert_one, errors_of

BASE = """title = "Base"
rule = dendritic
concept a = 2
concept b
term t = 3
a -> b : t
expect b = 0
scenario own { hold a = 0 }
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(base=BASE)


def write(**files):
    for name, text in files.items():
        Path(f"{name}.cm").write_text(text, encoding="utf-8")


def values(text, **overrides):
    return cmlang.loads(text, set=overrides).run().baseline["values"]


def test_use_leaves_out_the_title_blocks_and_expectations():
    data = cmlang.loads('use "base.cm"').run().data
    assert (data["title"], data["blocks"], data["expectations"]) == (None, {}, [])
    assert data["baseline"]["values"] == {"a": 2, "b": 6}


@pytest.mark.parametrize("layout", ['use "base.cm"\n{}', '{}\nuse "base.cm"'])
@pytest.mark.parametrize(
    ("line", "b"),
    [
        ("set a = 5", 15),
        ("concept a = 5", 15),
        ("concept b in 0..4", 4),
        ("a -> b : 7", 14),
        ("* -> b : 7", 14),
        ("a -> b : 0", 0),
        ("term t = 4", 8),
        ("squash = tanh", math.tanh(6)),
    ],
)
def test_the_including_file_wins_wherever_its_line_stands(layout, line, b):
    assert values(layout.format(line))["b"] == pytest.approx(b)


def test_a_path_is_relative_to_its_file_and_a_file_comes_in_once():
    Path("parts").mkdir()
    write(**{"parts/left": 'use "../base.cm"\nset a = 5', "right": 'use "base.cm"'})
    assert values('use "parts/left.cm"\nuse "right.cm"\nuse "base.cm"') == {"a": 5, "b": 15}


def test_two_included_files_that_disagree_need_a_line_above_them():
    write(left='use "base.cm"\nset a = 5', right='use "base.cm"\nset a = 7')
    both = 'use "left.cm"\nuse "right.cm"\n'
    (fault,) = errors_of(both)
    assert (fault.message, fault.position()) == ("the value of a is given in two ways", ("right.cm", 2, 1))
    assert values(both + "set a = 1")["b"] == 3


def test_a_file_cannot_include_itself():
    write(one='use "two.cm"', two='use "one.cm"')
    (fault,) = errors_of('use "one.cm"')
    assert fault.message == "one.cm includes itself: one.cm -> two.cm -> one.cm"
    assert fault.position() == ("two.cm", 1, 1)


def test_use_has_a_limit_of_depth():
    write(**{f"f{at}": f'use "f{at + 1}.cm"' for at in range(limits.USE_DEPTH + 1)})
    (fault,) = errors_of('use "f0.cm"')
    assert "limit of 50 files" in fault.message


def test_a_fault_under_a_doubling_diamond_is_met_once():
    uses = 'use "a{0}.cm"\nuse "b{0}.cm"'
    write(**{f"{side}{at}": uses.format(at + 1) for at in range(30) for side in "ab"}, a30="concept a")
    assert {fault.message for fault in errors_of(uses.format(0))} == {"there is no file b30.cm"}


@pytest.mark.parametrize("weight", ["0.5", "strong"])
def test_a_member_of_many_panels_is_resolved_once(weight):
    panel = 'panel p {{\nuse "a{0}.cm"\nuse "b{0}.cm"\n}}'
    write(**{f"{side}{at}": panel.format(at + 1) for at in range(20) for side in "ab"})
    write(a20="concept x = 1\nconcept y\nx -> y : 1.5", b20=f"concept x = 1\nconcept y\nx -> y : {weight}")
    if weight == "strong":
        assert [fault.message for fault in errors_of(panel.format(0))] == ["there is no term strong"]
    else:
        assert values("squash = linear\n" + panel.format(0))["y"] == 1


def test_the_files_of_a_model_are_counted_together_before_they_are_parsed(monkeypatch):
    monkeypatch.setattr(limits, "LINKS", 2)
    monkeypatch.setattr(limits, "CONCEPTS", 2)
    write(one="concept a, b\na -> b : 1", links="b -> a : 1\nb -> b : 1\n)", more="concept a\nconcept c\n)")
    assert set(values('use "one.cm"\nconcept a, b')) == {"a", "b"}
    for file, what in (("links", "links"), ("more", "concepts")):
        (fault,) = errors_of(f'use "one.cm"\nuse "{file}.cm"')
        assert fault.message.endswith(f"limit of 2 {what}")
        assert fault.position() == (f"{file}.cm", 2, 1)


def test_an_included_layer_stands_where_its_use_line_does():
    write(mid="rule = dendritic\nlayer mid { concept m }")
    low, high = "layer low { concept l = 1 }\n", "layer high { concept h }\n"
    assert values(f'{low}use "mid.cm"\n{high}low -> mid : 2\nmid -> high : 3')["h"] == 6
    text = f'use "mid.cm"\n{low}‸low -> mid : 2'
    assert_one(errors_of(text), text, "low back to mid", "feedback")


def test_a_line_for_one_pair_overrides_a_group_line_and_a_scenario_overrides_both():
    result = cmlang.loads("""rule = dendritic
a -> y : 5
layer low {
  concept a = 1
  concept b = 10
}
concept x, y
low -> x, y : 2
scenario s { low -> y : 3 }""").run()
    assert result.baseline["values"] == {"a": 1, "b": 10, "x": 22, "y": 25}
    assert result.blocks["s"]["values"]["y"] == 33


@pytest.mark.parametrize(("delay", "total"), [("", 2), ("after 1", 3)])
def test_a_group_line_links_a_concept_to_itself_only_with_a_delay(delay, total):
    text = f"squash = linear\nstart = 1\nsteps = 1\nconcept a, b, c\n* -> * : 1 {delay}"
    assert values(text) == dict.fromkeys("abc", total)


def test_a_delay_changes_when_the_old_link_is_set_to_0():
    assert values('use "base.cm"\na -> b : 0\na -> b : 4 after 1')["b"] == 8


@pytest.mark.parametrize(
    ("weight", "nominal"),
    [
        ("+", 1),
        ("-", -1),
        ("1e-3", 0.001),
        ("0.2..0.4", 0.3),
        ("tri(0.2, 0.3, 0.7)", 0.4),
        ("normal(0.3, 0.05)", 0.3),
        ("strong", 0.75),
        ("-strong", -0.75),
        ("-very_weak", -0.25 / 3),
    ],
)
def test_nominal_weights(weight, nominal):
    text = f'use "base.cm"\nuse std.terms\na -> b : {weight}'
    assert values(text)["b"] == pytest.approx(2 * nominal)


def test_std_qs_needs_six_scores_and_weighs_them():
    scores = {"AR": 19.4, "ER": 28.8, "FSR": 96.6, "CPF": 1.7, "IFR": 10.3, "ISR": 14.5}
    assert [each.message for each in errors_of("use std.qs")] == [f"{name} needs a value" for name in scores]
    assert values("use std.qs", **scores)["rating"] == pytest.approx(31.54)


def test_the_caller_wins_over_every_file():
    assert values('use "base.cm"\nset a = 5', a=7)["b"] == 21
    assert values('use "base.cm"\nsquash = tanh', squash="clip")["b"] == 1
    assert values("concept seed = 1", **{"`seed`": 0.5}) == {"seed": 0.5}


@pytest.mark.parametrize(
    ("name", "value", "words", "hint"),
    [
        ("rian", 1, "no concept rian", "rain?"),
        ("rul", "kosko", "no concept or setting rul", "rule?"),
        ("seed", 1, "both a concept and a setting", "`seed`"),
        ("rain", "0,5", "no comma", "0.5"),
        ("rain", 50, "outside the range", "widen"),
        ("rain", "1\nsteps = 2", "not NAME=VALUE", "rain=0.5"),
        ("budget", 5, "no goal", "leave it out"),
    ],
)
def test_a_faulty_override_is_reported_as_the_callers(name, value, words, hint):
    (fault,) = errors_of("concept rain = 1 in 0..9\nconcept seed", set={name: value})
    assert fault.position()[0] == "--set"
    assert words in fault.message
    assert hint in fault.hint
