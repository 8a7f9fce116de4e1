import pytest

import cmlang
from cmlang import limits
from tests.resolve.marks import assert_one, errors_of, marked_places, places

MAP = "concept a = 0.5\nconcept b, c\na -> b : 1\n"
PLAN = "rule = dendritic\nperiods = 1..3\nconcept a = 1\nconcept b in 0..9\na -> b : 1\n"
LEVER, REACH = "lever a step 0..1", "reach b >= 2"


def scenario(*lines):
    return "\n".join(["scenario s {", *lines, "}"])


def goal(*lines, name="g"):
    return "\n".join([f"goal {name} {{", *lines, "}"])


IN_A_MAP = [
    ("‸concpet d\nd -> b : 1", "no line starts with concpet", "concept?"),
    ("‸senario s {\nhold a = 1\n}", "not a kind of block", "scenario?"),
    ("‸scenario s", "needs braces", "scenario NAME {"),
    ("‸hold a = 1", "does not belong at the top", "in a scenario"),
    (scenario("‸concept d"), "does not belong in a scenario", "} missing"),
    ("‸scenario {\n}", "has no name", "NAME"),
    ("scenario s { }\nscenario ‸s { }", "block name s is given twice", "keep one"),
    ("concept ‸b, d\nd -> c : 1", "concept b is given twice", "keep one"),
    ("concept‸", "name is missing", "for example"),
    ("concept d, e ‸= 1", "takes no value", "line of its own"),
    ("concept Fish ‸stock", "not an option", "`Fish stock`"),
    ("concept d ‸e\ne -> d : 1", "not an option", "backticks"),
    ("concept d held ‸held", "twice on this line", "keep one"),
    ("concept d ‸position 5", "not written like this", "(120, 40)"),
    ("concept d ‸position (5)", "two numbers", "(120, 40)"),
    ("concept d in ‸1..1", "no width", "held"),
    ("concept d in ‸5..1", "backwards", "1..5"),
    ("concept d in ‸0-100", "two dots", "0..100"),
    ("concept d ‸= ?", "needs a value", "set d ="),
    ("concept d ‸= 5 in 0..1", "outside the range of d", "widen"),
    ("concept d ‸= 5", "needs a range", "in 0..10"),
    ("concept d = ‸5%", "% is only for", "0.05"),
    ("concept d = ‸1,200,000", "no comma", "1200000"),
    ("concept d ‸threshold 1", "no selective link", "=>"),
    ("concept d ‸bias 1\na => d", "takes no bias", "threshold"),
    ("set b = 1 ‸2", "expected the end of the line", "set rain"),
    ("set b = 1\n‸set b = 0", "value of b is given twice", "keep one"),
    ("set ‸d = 1", "no concept d", "concept d"),
    ('concept d "Rainfall"\n‸rainfall -> b : 1', "no concept rainfall", "did you mean d?"),
    ("a -> c : ‸0,5", "no comma", "0.5"),
    ("a -> c‸", "colon with the weight is missing", "for example"),
    ("a -> c :‸", "weight is missing", "for example"),
    ("a -> c : ‸- 0.5", "sign touches", "-0.5"),
    ("a -> c : ‸strong", "no term strong", "std.terms"),
    ("a -> c : ‸tri(1, 0, 2)", "lowest, likeliest", "tri("),
    ("a -> c : ‸normal(1, -1)", "standard deviation", "normal("),
    ("a -> c : ‸nromal(1, 1)", "not a kind of weight", "normal?"),
    ("a -> c : 1 after ‸1.5", "whole number", "write 2"),
    ("a -> c : 1 after ‸-1", "at least 0", "0 or more"),
    ("a -> c : 1 after ‸1001", "limit of 1,000 for after", "1000 or less"),
    ("steps = ‸1e9", "limit of 100,000 for steps", "100000 or less"),
    (scenario("vary samples = 1, ‸1e10"), "limit of 10,000,000 for samples", "or less"),
    (scenario("vary hold a = ‸0..1 step 1e-12"), "not a range", "0, 0.5, 1"),
    (scenario("hold a = ‸-20%"), "% is only for", "raise NAME by -20%"),
    (scenario("‸concept d = 1"), "does not belong in a scenario", "} missing"),
    ("periods = ‸1..99999999999", "more periods than the limit of 1,000", "longer periods"),
    ("a => c ‸: 1", "has no weight", "->"),
    ("‸a -> b : 2", "link a -> b is given twice", "keep one"),
    ("a, b -> c : 1\n‸* -> c : 1", "given twice", "keep one"),
    ("‸a, a -> c : 1", "this line gives", "once"),
    ("a, b -> c : 1\n‸a -> c : 1 after 1", "replaces nothing", "old link to 0"),
    ("a => c\n‸b -> c : 1", "both weighted and selective", "one kind"),
    ("term t = 1\n‸term t = 2", "term t is given twice", "keep one"),
    ("term t = ‸0,5\na -> c : t", "no comma", "0.5"),
    ("prune‸", "below or top is missing", "prune below"),
    ("‸rul = dendritic\nconcept d = 50", "not a setting", "rule?"),
    ("‸b = 1", "not a setting", "set b = 1"),
    ("‸budget = 1", "not a setting", "goal"),
    ("rule = ‸dendrtic\nperiods = 1..2\nconcept d = 50", "not a choice", "dendritic?"),
    ("seed = 1\n‸seed = 2", "seed is given twice", "keep one"),
    ("title = ‸Plan", "double quotes", "title ="),
    ("squash = ‸sigmod", "not a squash", "sigmoid?"),
    ("squash = ‸clip(2)", "takes no number", "alone"),
    ("squash = ‸tanh(0)", "steepness", "tanh("),
    ("rule = rescaled\n‸squash = tanh", "does not work with tanh", "sigmoid"),
    ("‸start = 2", "outside -1..1", "scale"),
    ("‸periods = 1..2", "need the dendritic rule", "rule = dendritic"),
    ("periods = ‸1..1001", "limit of 1,000", "longer periods"),
    ("layer l { concept ‸d }", "need the dendritic rule", "rule = dendritic"),
    ("use std.‸term\na -> c : strong", "has no term", "terms?"),
    ('‸use "absent.cm"\nd -> b : 1', "no file absent.cm", "check its name"),
    ("‸expect b rises", "no change", "scenario"),
    ("expect b > 1 ‸+- 1", "goes with =", "bound"),
    (goal("lever a ‸step 0..1", "reach b >= 1"), "needs in", "in 0..1"),
    (scenario("hold a‸"), "= with the value is missing", "hold rain"),
    (scenario("raise a‸"), "by with the amount is missing", "raise projects"),
    (scenario("‸hold a = 5"), "needs a range", "in 0..10"),
    (scenario("hold a = 1 at 1..3", "‸hold a = 0 at 3"), "hold on a is given twice", "keep one"),
    (scenario("steps = 3", "hold a = 1 at ‸4"), "outside the steps", "setting steps"),
    (scenario("‸b -> a : 1"), "is a driver", "bias 0"),
    (scenario("‸a -> b : 1 after 2"), "replaces nothing", "no delay"),
    (scenario("with ‸s"), "takes in itself", "drop"),
    ("scenario dry { }\n" + scenario("with ‸dyr"), "no scenario or goal dyr", "dry"),
    (
        "scenario x { hold a = 0 }\nscenario y { ‸hold a = 1 }\n" + scenario("with x, y"),
        "given in two ways",
        "neither wins",
    ),
    (
        "scenario x { a -> c : 2 }\nscenario y { ‸a -> c : 1 }\n" + scenario("with x, y"),
        "given in two ways",
        "neither wins",
    ),
    # Each of these has a later line that is right, and would look wrong without the faulty one.
    ('concept d = 5 in 0..9 ‸unti "t"\n' + scenario("hold d = 7"), "not an option", "unit?"),
    ("‸bb -> a : 1\n" + scenario("c -> a : 1"), "no concept bb", "b?"),
    ("concept d threshold 1\n‸aa => d", "no concept aa", "a?"),
]
IN_A_PLAN = [
    ("‸steps = 3", "not steps", "periods"),
    ("concept d ‸held", "no value", "d ="),
    ("concept d held\nset d = ‸0,5", "no comma", "0.5"),
    ("concept d = ?\nset d = ‸0,5", "no comma", "0.5"),
    ("concept d = 1 ‸squash tanh", "takes no squash", "bias 0"),
    ("‸layer {\n}", "has no name", "layer levers"),
    ("layer l { }\nlayer ‸l { }", "layer l is given twice", "keep one"),
    ("layer ‸a { }", "a layer and a concept", "rename"),
    ("layer l { ‸a -> b : 1 }", "does not belong in a layer", "move it"),
    ("layer l { concept d }\nset ‸l = 1", "is a layer", "one of its concepts"),
    ("layer l { concept d }\nlayer m { concept e }\n‸e -> d : 1", "m back to l", "feedback"),
    ("expect b = 1 at ‸4", "outside the periods", "setting periods"),
    (scenario("‸set a = 2"), "cannot move the start", "hold"),
    (scenario("‸hold b = 10"), "outside the range", "widen"),
    (goal(LEVER, name="‸g"), "asks for nothing", "reach"),
    (goal(REACH, name="‸g"), "no lever", "lever"),
    (
        goal(REACH, LEVER) + "\n" + goal("‸with g", "period_budget = 4", name="cut"),
        "with replays the plan of g",
        "vary period_budget",
    ),
    (goal(REACH, LEVER) + "\n" + scenario("with g", "‸budget = 4"), "not a setting", "vary budget"),
    (goal(REACH, LEVER, "budget = ‸80%"), "budget is an amount", "80% of a budget of 50 is 40"),
    (goal(REACH, LEVER, "vary budget = 9, ‸+10%"), "budget is an amount", "vary budget = 50, 55"),
    (goal(REACH, "‸levr a step 0..1"), "no line starts", "lever?"),
    (goal(REACH, LEVER, "‸" + LEVER), "lever a is given twice", "keep one"),
    (goal(LEVER, "maximize b", "‸minimize a"), "aim is given twice", "keep one"),
    (goal(LEVER, "reach b ‸> 2"), "cheapest under >", ">="),
    (goal(LEVER, "‸reach b >= 10"), "outside the range", "widen"),
    (goal(REACH, "lever a‸"), "step with", "for example"),
    (goal(REACH, "lever a ‸in 0..1"), "moves by steps", "step 0..5"),
    (goal(REACH, "lever a ‸step 0.2..0.8 whole"), "no whole number", "widen"),
    (goal(REACH, "lever a step ‸0..1e16"), "plan's limit", "larger unit"),
    (goal(REACH, LEVER, "‸period_budget = 1, 2"), "2 budgets are given for 3 periods", "one for each"),
    (goal(REACH, LEVER) + "\nscenario ‸s {\nwith g\nperiods = 2..3\n}", "does not fit", "no later"),
]
BROKEN = [(MAP, *row) for row in IN_A_MAP] + [(PLAN, *row) for row in IN_A_PLAN]


@pytest.mark.parametrize(("start", "lines", "words", "hint"), BROKEN, ids=[row[1][:40] for row in BROKEN])
def test_one_slip_gives_one_error(start, lines, words, hint):
    assert_one(errors_of(start + lines), start + lines, words, hint)


def test_every_error_of_a_file_comes_in_one_go_and_in_order():
    text = """concept rain = 0.5
concept crop, price
concept cost = ‸$5
concept gate ‸hled
rain -> ‸corp : 1
cost -> price : ‸0,5
scenario dry year ‸{
  hold ‸rian = 0
}
scenario wet {
  ‸hold rain = 7
  expect ‸prise falls
}
‸}
"""
    assert places(errors_of(text)) == marked_places(text)


def test_a_link_given_twice_shows_both_lines():
    (fault,) = errors_of(MAP + "a -> b : 2")
    assert [place.locate().line for _, place in fault.related] == [3]


@pytest.mark.parametrize(
    ("limit", "size", "text", "words"),
    [
        ("CONCEPTS", 2, "concept a, b\n‸concept c, d", "limit of 2 concepts"),
        # The broken line shows that nothing was parsed.
        ("CONCEPTS", 2, "concept a\nconcept b\n‸concept c\n)", "limit of 2 concepts"),
        ("LINKS", 1, "concept a, b\n# a -> a\na -> b : 1\n‸b -> a : 1\n)", "limit of 1 links"),
        ("CONCEPTS", 2, "‸layer l { concept a,\n`b, c`, d }\n)", "limit of 2 concepts"),
        ("CONCEPTS", 2, "concept a, b\n‸concept\u00a0c", "limit of 2 concepts"),
        ("LINKS", 1, 'title = "a -> b"\n`a-#` => b\n‸b =| a\n)', "limit of 1 links"),
        ("WITH_DEPTH", 1, "scenario c { }\nscenario b { with c }\nscenario a { with ‸b }", "limit of 1"),
        ("WITH_DEPTH", 1, "scenario a { with b }\nscenario b { with ‸c }\nscenario c { }", "limit of 1"),
        ("RUN_CELLS", 5, PLAN.replace("periods", "‸periods"), "limit of 5"),
        ("PLAN_CELLS", 5, PLAN + goal(REACH, LEVER, name="‸g"), "limit of 5"),
    ],
)
def test_limits_name_their_size(monkeypatch, limit, size, text, words):
    monkeypatch.setattr(limits, limit, size)
    assert_one(errors_of(text), text, words, " ")


def test_a_change_in_percent_from_the_command_line_is_told_to_give_the_amount():
    (fault,) = errors_of(PLAN + goal(REACH, LEVER), set={"period_budget": "-20%"})
    assert fault.message == "period_budget is an amount, and not a percentage"
    assert "-20% on a budget of 50 is 40" in fault.hint


@pytest.mark.parametrize(
    ("written", "warns"), [("1,500,000", True), ("1, 500, 0", False), ("100,200,300", False)]
)
def test_budgets_that_look_like_one_number_bring_a_warning(written, warns):
    model = cmlang.loads(PLAN + goal(REACH, LEVER, f"period_budget = {written}"))
    assert [each.message for each in model.warnings] == [
        "this is read as 3 budgets, one for each period"
    ] * warns


def test_a_grid_of_more_cases_than_can_be_written_is_refused():
    lines = (f"vary hold a = {', '.join(map(str, range(10)))} at {at}" for at in range(13))
    (fault,) = errors_of(MAP + scenario(*lines))
    assert fault.message == "these vary lines make over a trillion cases, past the limit of 10,000"


def test_a_group_line_past_the_limit_is_refused_before_it_is_spread():
    text = "concept " + ", ".join(f"c{at}" for at in range(3000)) + "\n‸* -> * : 1"
    assert_one(errors_of(text), text, "limit of 5,000,000 links", "smaller groups")


@pytest.mark.parametrize("line", ["$", "a -> b : 1", "concept d hled", "set b = 1"])
def test_errors_stop_at_their_limit(line):
    with pytest.raises(cmlang.CmError) as caught:
        cmlang.loads(MAP + f"{line}\n" * 700)
    *found, last = caught.value.diagnostics
    assert len(found) <= limits.ERRORS + 1
    assert last.message == "stopped at the limit of 500 errors"
