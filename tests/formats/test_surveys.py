"""Surveys in which experts rate links in words. A symmetric shape has its centroid in the middle."""

import pytest

from tests.formats.support import refusal, written
from tests.resolve.folder import Folder, weights

TICKS = ["From", "To", "-VH", "-H", "-M", "-L", "-VL", "NA", "+VL", "+L", "+M", "+H", "+VH", "Unsure"]


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def survey(folder, file="s.csv"):
    (panel,) = folder.run(f'use "{file}"')["panels"].values()
    return panel


def sheet(*answers, tick=1):
    rows = [[*pair, *(tick if each == answer else None for each in TICKS[2:])] for pair, answer in answers]
    return [TICKS, *rows]


@pytest.mark.parametrize(
    ("heading", "target", "weight"),
    [
        ("a -> b (+)", "b", 0.75),
        ("a->b", "b", 0.75),
        ("a -> b (-)", "b", -0.75),
        ("a → b ( − )", "b", -0.75),
        ("a –> b (–)", "b", -0.75),
        ("a => b [-]", "b", -0.75),
        ("a -> b （-）", "b", -0.75),
        ("a -> b (Negative)", "b", -0.75),
        ("a -> b (North) (-)", "b (North)", -0.75),
    ],
)
def test_a_heading_gives_the_link_and_its_sign(folder, heading, target, weight):
    folder.write("s.csv", f"Expert;{heading};c -> a", "first;H;L", "second;high;l")
    assert weights(survey(folder)) == pytest.approx({("a", target): weight, ("c", "a"): 0.25})


@pytest.mark.parametrize(
    ("answer", "mean"), [("unsure", 0.5), ("", 0.5), ("not rated", 0.5), ("NA", 0.25), ("no causality", 0.25)]
)
def test_unsure_is_no_vote_and_no_causality_is_zero(folder, answer, mean):
    folder.write("s.csv", "a -> b,b -> c", "M,H", f"{answer},H")
    assert weights(folder.panel('use "s.csv"')) == {("a", "b"): mean, ("b", "c"): 0.75}


def test_an_expert_who_answered_only_the_first_question_counts(folder):
    folder.write("s.csv", "a -> b,b -> c", "L,H", "H,")
    assert weights(survey(folder)) == pytest.approx({("a", "b"): 0.5, ("b", "c"): 0.75})


def test_a_word_that_is_no_rating_is_refused_with_its_cell(folder):
    folder.write("s.csv", "a -> b,b -> c", "L,H", "H,huge")
    (fault,) = folder.errors('use "s.csv"')
    assert '"huge" is not a rating (cell B3)' in str(fault)


def test_ratings_under_a_heading_that_names_no_link_are_not_lost_in_silence(folder):
    folder.write("s.csv", "a -> b,b to c,c -> a", "L,H,M", "H,H,M")
    (warning,) = folder.load('use "s.csv"').warnings
    assert "names no link" in warning.message


@pytest.mark.parametrize("tick", [1, "x", "✓", True])
def test_a_sheet_for_each_expert(folder, tick):
    one = sheet(("ab", "+L"), ("bc", "-H"), ("ca", "NA"), tick=tick)
    two = sheet(("bc", "Unsure"), ("ab", "+H"), ("ca", "+M"), tick=tick)
    two.insert(1, [None, None, "-", "-"])
    folder.workbook("s.xlsx", One=one, Two=two)
    panel = survey(folder, "s.xlsx")
    assert weights(panel) == pytest.approx({("a", "b"): 0.5, ("b", "c"): -0.75, ("c", "a"): 0.5})
    assert [link["drawn"] for link in panel["links"]] == [2, 1, 1]
    assert weights(folder.panel('use "s.xlsx"'))["c", "a"] == 0.25


def test_ticks_for_strength_beside_a_column_of_signs(folder):
    folder.write("s.csv", "From,To,Sign,VL,L,M,H,VH", "a,b,-,,,,x,", "b,c,+,,x,,,")
    assert weights(survey(folder)) == pytest.approx({("a", "b"): -0.75, ("b", "c"): 0.25})


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (["From,To,-H,-L,+L,+H", "a,b,1,,1,"], "a second tick (cell E2)"),
        (["From,To,H,L,+L,+H", "a,b,1,,,"], "a second column stands for the rating +L"),
        (["From,To,Sign,L,M,H", "a,b,maybe,1,,"], "is not a sign (cell C2)"),
    ],
)
def test_unclear_ticks_are_refused(folder, lines, words):
    folder.write("s.csv", *lines)
    assert words in str(folder.errors('use "s.csv"')[0])


def test_a_survey_with_no_answer_to_any_question_is_refused(tmp_path):
    path = written(tmp_path, "survey.csv", "mood;a -> b (+);b -> a (-)\nVH;")
    assert "nobody has answered" in refusal(path)
