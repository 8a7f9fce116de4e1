import pytest

import cmlang
from tests.resolve.marks import MARK, assert_one

MAP = "concept a = 0.5\nconcept b, c\na -> b : 1\nb -> c : 1\n"
PLAN = "rule = dendritic\n" + MAP
IDLE = "can change nothing"


@pytest.mark.parametrize(
    ("text", "words", "hint"),
    [
        ("‸\n", "file is empty", "concept"),
        (MAP + "concept ‸d", "d has no links", "link it"),
        (MAP + "‸set a = 1", "replaces a value", "one place"),
        (PLAN + "‸start = 1", "start does nothing", "values"),
        (MAP + "scenario ‸s { }", IDLE, "give it a hold"),
        (MAP + "scenario ‸s { squash = sigmoid }", IDLE, "give it a hold"),
        (MAP + "scenario ‸s { hold a = 0.5 }", IDLE, "at that value already"),
        (PLAN + "scenario ‸s { hold a = 0.5 }", IDLE, "at that value already"),
        (MAP + "scenario ‸s { raise a by 0 }", IDLE, "by 0"),
        (MAP + "scenario ‸s { set a = 0.5 }", IDLE, "starts at that value"),
        (MAP + "scenario ‸s { set b = 1 }", IDLE, "use hold"),
        (MAP + "scenario ‸s { a -> b : 1 }", IDLE, "the model's own"),
        (PLAN + "goal g {\nreach b >= 0\n‸lever c step 0..1\n}", "no link leads from the lever c", "prune"),
    ],
)
def test_warnings(text, words, hint):
    assert_one(cmlang.loads(text.replace(MARK, "")).warnings, text, words, hint)


@pytest.mark.parametrize(
    "lines",
    [
        "scenario s { hold a = 1 }",
        "scenario s { hold b = 0 }",
        "scenario s { set a = 1 }",
        "scenario s { raise b by 1% }",
        "scenario s { a -> b : 0 }",
        "scenario s { squash = tanh }",
        "concept d\nscenario s { a -> d : 1 }",
        "steps = 1\nscenario s { set b = 1 }",
        "squash = tanh\nc -> c : 9\nscenario s { set c = -1 }",
    ],
)
def test_a_scenario_that_changes_something_gets_no_warning(lines):
    model = cmlang.loads(MAP + lines)
    result = model.run()
    assert result.blocks["s"]["values"] != pytest.approx(result.baseline["values"])
    assert model.warnings == ()


def test_many_lone_concepts_are_counted_after_the_first_twenty():
    warnings = cmlang.loads("".join(f"concept c{at}\n" for at in range(25))).warnings
    assert len(warnings) == 20
    assert warnings[-1].message == "c19 has no links, nor do 5 more"


OBSERVED = "rule = dendritic\nconcept staff = 10\nconcept sales = 200{}\nstaff -> sales : 5\n"


@pytest.mark.parametrize(("bias", "sales"), [("", 200), (" bias 0", 40)])
def test_a_new_start_is_warned_of_just_where_nothing_follows_it(bias, sales):
    model = cmlang.loads(OBSERVED.format(bias), set={"staff": 8})
    assert model.run().baseline["values"]["sales"] == sales
    assert ["raise staff" in each.hint for each in model.warnings] == [True] * (sales == 200)
