"""Each case of a block with vary lines is that block written out."""

import csv
import io
import itertools
from pathlib import Path

import pytest

import cmlang

LAKE = Path(__file__).parents[2] / "models" / "lake" / "pike.cm"
FARM = """samples = 100
concept rain = 0.5
concept soil, crop
rain -> soil : 0.5..0.9
soil -> crop : 0.8
crop -> soil : -0.3 feedback"""
SHOP = """rule = dendritic
periods = 1..2
concept staff = 10
concept sales = 100 in 0..200
staff -> sales : 2"""
LEVER = "lever staff step 0..5 cost 2"


def block(name, *lines, kind="scenario"):
    return "\n".join([f"{kind} {name} {{", *lines, "}"])


def run(*parts):
    return cmlang.loads("\n".join(parts), name=str(LAKE.with_name("model.cm"))).run()


def flat(result, path=()):
    if not isinstance(result, dict | list):
        return {path: result}
    entries = result.items() if isinstance(result, dict) else enumerate(result)
    return {key: leaf for at, each in entries for key, leaf in flat(each, (*path, at)).items()}


def comparable(case):
    """A case has no sensitivity, and a limit is quoted as its line has it."""
    skipped = {"vary", "sensitivity", "targets", "line", "text"}
    return {path: leaf for path, leaf in flat(case).items() if not skipped & set(path)}


@pytest.mark.parametrize(
    ("model", "kind", "plain", "axes"),
    [
        (FARM, "scenario", [], {"hold rain = {}": ["0", "1"], "squash = {}": ["sigmoid(2)", "tanh"]}),
        (FARM, "scenario", [], {"hold rain = {} at 1..2": ["0", "1"], "steps = {}": ["2", "4"]}),
        (FARM, "scenario", [], {"hold rain at 1 = {}": ["0", "1"], "hold rain at 2 = {}": ["0.2", "1"]}),
        (FARM, "scenario", ["raise rain by 0.1"], {"rule = {}": ["kosko", "rescaled", "dendritic"]}),
        (FARM, "scenario", ["hold rain = 1"], {"feedback = {}": ["on", "off"], "start = {}": ["0", "1"]}),
        (FARM, "scenario", ["rain -> crop : 0..1"], {"samples = {}": ["0", "50"], "seed = {}": ["1", "2"]}),
        (FARM, "scenario", ["hold rain = 1"], {"tolerance = {}": ["0.01", "1e-9"]}),
        (SHOP, "scenario", ["raise staff by 1 at 1..2"], {"periods = {}": ["1..2", "1..4"]}),
        ('use "pike.cm"', "scenario", ["hold stocking = 1"], {"members = {}": ["agency", "all", "anglers"]}),
        (SHOP, "goal", ["maximize sales", LEVER], {"budget = {}": ["0", "8", "100"]}),
        (SHOP, "goal", ["reach sales >= 110", LEVER], {"period_budget = {}": ["1", "10"]}),
        (
            SHOP.replace(": 2", ": 1..3"),
            "goal",
            ["reach sales >= 106", LEVER],
            {"confidence = {}": ["80%", "100%"]},
        ),
    ],
)
def test_each_case_is_the_block_written_out(model, kind, plain, axes):
    varied = [f"vary {line.format(', '.join(values))}" for line, values in axes.items()]
    cases = run(model, block("s", *plain, *varied, kind=kind)).blocks["s"]["cases"]
    for case, values in zip(cases, itertools.product(*axes.values()), strict=True):
        written = run(model, block("s", *plain, *map(str.format, axes, values), kind=kind)).blocks["s"]
        assert comparable(case) == pytest.approx(comparable(written), abs=1e-12)


def test_what_each_budget_buys():
    result = run(SHOP, block("g", "maximize sales", LEVER, "vary budget = 0, 8, 100", kind="goal"))
    assert [case["values"]["sales"] for case in result.blocks["g"]["cases"]] == pytest.approx([100, 108, 120])


def test_a_case_that_misses_its_goal_fails_the_run_and_is_marked():
    result = run(SHOP, block("g", "reach sales >= 110", LEVER, "vary budget = 9, 10", kind="goal"))
    assert [case["plan"]["status"] for case in result.blocks["g"]["cases"]] == ["infeasible", "optimal"]
    assert not result.ok
    assert "comes closest" in str(result)


@pytest.mark.parametrize(
    ("taken", "own", "choices"),
    [
        ("vary hold staff = 1, 2", "raise sales by 1", [1, 2]),
        ("vary hold staff = 1, 2", "vary hold staff = 3, 4", [3, 4]),
        ("hold staff = 1", "vary hold staff = 3, 4", [3, 4]),
        ("vary hold staff = 1, 2", "hold staff = 3", [3]),
        ("vary hold staff = 1, 2 at 2", "hold staff = 3 at 2", [3]),
    ],
)
def test_own_lines_win_over_those_taken_in(taken, own, choices):
    result = run(SHOP, block("first", taken), block("s", "with first", own)).blocks["s"]
    assert [case["values"]["staff"] for case in result.get("cases", [result])] == choices


def test_an_expect_line_must_hold_in_every_case():
    result = run(SHOP, block("s", "vary hold staff = 20, 5", "expect sales >= 90", "expect sales rises"))
    first, second = result.data["expectations"]
    assert first["met"]
    assert (second["met"], second["found"]) == (False, "the change in sales is -10 where staff = 5")


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (["vary staff = 1, 2"], "write vary hold staff"),
        (["vary hold staf = 1, 2"], "did you mean staff?"),
        (["vary hold staff"], "= with the values"),
        (["vary hold staff = 1, 1"], "in this list twice"),
        (["vary hold sales = 1, 300"], "300"),
        (["vary hold staff = 1, 2 at 7"], "outside the periods"),
        (["vary raise staff by 1, 2"], "a setting or a hold"),
        (["vary budget = 1, 2"], "a setting of a goal"),
        (["vary seed = 1, 2", "vary seed = 3"], "given twice"),
        (["vary members = a, b"], "no panel has a group a"),
        ([f"vary {what} = {', '.join(map(str, range(101)))}" for what in ("seed", "hold staff")], "10,201"),
    ],
)
def test_bad_lines(lines, words):
    with pytest.raises(cmlang.CmError) as raised:
        run(SHOP, block("s", *lines))
    first = raised.value.diagnostics[0]
    assert words in f"{first.message} {first.hint}"


def test_a_thousand_cases_fill_the_csv_and_not_the_terminal():
    staff, extra = (", ".join(map(str, range(count))) for count in (50, 20))
    lines = f"vary hold staff = {staff}", f"vary hold extra = {extra}"
    result = run(SHOP, "concept extra = 0", "extra -> sales : 1", block("s", *lines))
    rows = csv.DictReader(io.StringIO(result.to_csv()))
    rows = [row for row in rows if (row["block"], row["quantity"], row["concept"]) == ("s", "value", "sales")]
    assert len(rows) == 1000
    for row in rows:
        assert float(row["value"]) == 80 + 2 * float(row["vary staff"]) + float(row["vary extra"])
    assert "the first 200 of 1,000 rows" in str(result)


def test_the_table_says_where_a_range_cuts():
    assert "a range stops sales in 1 of 2 cases" in str(run(SHOP, block("s", "vary hold staff = 20, 90")))


def test_a_concept_named_like_a_varied_setting_keeps_its_rows():
    model = "concept rain = 0.5", "concept start, crop", "rain -> start, crop : 1", "steps = 1"
    text = str(run(*model, block("s", "hold rain = 1", "vary start = 0, 1")))
    assert any(line.startswith("start ") for line in text.partition("Scenario s")[2].splitlines())


def test_the_table_shows_the_spread_of_values_where_the_baseline_cycles():
    model = "squash = bivalent", "concept a = 1 bias 0.5", "concept d = 1", "concept b", "a -> a : -1"
    text = str(run(*model, "d -> b : -1..2", block("s", "vary hold a = 0, 1"))).partition("Scenario s")[2]
    assert ["b", "0", "1", "0", "1"] in map(str.split, text.splitlines())
    assert "the baseline does not settle" in " ".join(text.split())
