import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import assume, given
from hypothesis import strategies as st

import cmlang
from cmlang.cli import cm
from tests import generated
from tests.resolve.folder import Folder

PLAN = """
title = "Plan"
rule = dendritic
periods = 1..2
samples = 0
term fair = 0.1..0.3
data runs = "runs.csv"
layer low {
  concept effort "Effort" = 4
  concept luck = 1
}
layer high {
  concept score = 10
}
concept y
effort -> score : 0.5 "survey"
luck -> score : fair
effort -> y : ?
prune below 0.01
fit { method = least_squares }
expect score = 10
scenario push {
  raise effort by 2 at 1
  luck -> score : 0.4
}
scenario sweep { vary hold effort = 1, 2 }
goal up {
  reach score >= 13
  lever effort step 0..5 cost 2
  budget = 20
}
regression line {
  predict y from effort
}
"""
RUNS = "effort,y\n1,2\n2,4\n3,6\n4,8\n"
CROP = "squash = linear\nconcept rain = 2\nconcept crop\nrain -> crop : 3\n"


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    write({"runs.csv": RUNS})


def compared(old, new, run=False):
    write({"old.cm": old, "new.cm": new})
    return cmlang.diff("old.cm", "new.cm", run=run)


def pairs(found):
    return [(change["old"], change["new"]) for change in found.facts]


def moved(found, section):
    return {
        each["measure"]: (each["old"], each["new"]) for each in found.results if each["section"] == section
    }


def git(*words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", *identity, *words], check=True, capture_output=True)


def commit(files, at="."):
    write(files)
    for words in (["init"], ["add", "."], ["commit", "-m", "Change"]):
        git("-C", at, *words)


@given(generated.cases(contraction=True), st.randoms())
def test_a_model_differs_in_nothing_from_its_shuffled_self(case, random):
    shuffled = generated.text(*case, order=lambda lines: random.sample(lines, len(lines)))
    try:
        cmlang.loads(shuffled).run()
    except cmlang.CmError:
        assume(False)
    found = compared(generated.text(*case), shuffled, run=True)
    assert (found.facts, found.results, bool(found)) == ([], [], False)


@given(generated.cases(contraction=True), st.randoms())
def test_one_changed_weight_gives_one_line(case, random):
    model, scenario = case
    weighted = [link for link in model.links if link.weight and not link.selective]
    assume(weighted)
    link = random.choice(weighted)
    links = tuple(replace(each, weight=each.weight / 2) if each is link else each for each in model.links)
    new = generated.text(replace(model, links=links), scenario, order=lambda lines: lines[::-1])
    try:
        cmlang.loads(new)
    except cmlang.CmError:
        assume(False)
    ((was, now),) = pairs(compared(generated.text(*case), new))
    assert (float(was.split()[4]), float(now.split()[4])) == (link.weight, link.weight / 2)


@pytest.mark.parametrize(
    ("section", "old", "new"),
    [
        ("settings", 'title = "Plan"', 'title = "Other"'),
        ("terms", "term fair = 0.1..0.3", "term fair = tri(0, 0.2, 1)"),
        ("concepts", 'concept effort "Effort" = 4', 'concept effort "Effort" = 4 in 0..90'),
        ("concepts", "concept y", "concept y bias ?"),
        ("links", 'effort -> score : 0.5 "survey"', 'effort -> score : 0.5 "guess"'),
        ("links", "luck -> score : fair", "luck -> score : -fair"),
        ("links", "effort -> y : ?", "effort -> y : ? in 0..5"),
        ("prune lines", "prune below 0.01", "prune below 0.02"),
        ("fit", "method = least_squares", "method = auto"),
        ("expect lines", "expect score = 10", "expect score >= 10"),
        ("scenario push", "raise effort by 2 at 1", "raise effort by 2% at 1"),
        ("scenario push", "luck -> score : 0.4", "luck -> score : normal(0.4, 0.1)"),
        ("scenario sweep", "vary hold effort = 1, 2", "vary hold effort = 1, 3"),
        ("goal up", "lever effort step 0..5 cost 2", "lever effort step 0..5 cost 2 whole"),
        ("goal up", "budget = 20", "budget = 30"),
        ("regression line", "predict y from effort", "predict y from power(effort, 1..2)"),
    ],
)
def test_each_kind_of_fact_gives_one_line(section, old, new):
    (change,) = compared(PLAN, PLAN.replace(old, new)).facts
    assert (change["section"], change["kind"]) == (section, "changed")
    assert (change["old"].removesuffix(" (layer low)"), change["new"].removesuffix(" (layer low)")) == (
        old,
        new,
    )


def test_another_spelling_is_no_change():
    new = PLAN
    for old, respelt in {
        "step 0..5 cost 2": "cost 2.0   step 0..5.00 # why",
        "  luck -> score : 0.4": "`luck`->score:0.40 after 0",
        'data runs = "runs.csv"': 'data runs { file = "runs.csv" }',
        "samples = 0": "samples = 0\nseed = 0",
    }.items():
        new = new.replace(old, respelt)
    assert not compared(PLAN, new, run=True)


def test_a_repeated_raise_and_an_empty_block_count():
    new = PLAN.replace("at 1\n", "at 1\nraise effort by 2 at 1\n") + "scenario idle {\n}\n"
    assert pairs(compared(PLAN, new)) == [(None, "scenario idle"), (None, "raise effort by 2 at 1")]


def test_layers_have_an_order_and_members():
    one, two = "layer p {\nconcept a = 1\n}\n", "layer q {\nconcept b = 1\n}\n"
    start = "rule = dendritic\n"
    assert pairs(compared(start + one + two, start + two + one)) == [("p, q", "q, p")]
    inside = start + one.replace("}", "concept c = 2\n}")
    assert pairs(compared(start + one + "concept c = 2", inside)) == [
        ("concept c = 2", "concept c = 2 (layer p)")
    ]


def test_results_move_as_the_formulas_say():
    found = compared(PLAN, PLAN.replace("score : 0.5", "score : 0.75"), run=True)
    assert moved(found, "baseline") == {}
    assert moved(found, "scenario push")["score"] == pytest.approx((10 + 2 * 0.5, 10 + 2 * 0.75))
    assert moved(found, "goal up")["plan's cost"] == pytest.approx((2 * 3 / 0.5, 2 * 3 / 0.75))
    assert moved(found, "scenario sweep, effort = 1")["change in score"] == pytest.approx((-1.5, -2.25))
    poorer = compared(PLAN, PLAN.replace("budget = 20", "budget = 2"), run=True)
    assert moved(poorer, "goal up")["plan's status"] == ("optimal", "infeasible")


def test_a_cycle_is_not_shown_as_a_result():
    loop = "squash = linear\nconcept a = 1\na -> a : {}\n"
    found = moved(compared(loop.format(1), loop.format(-1), run=True), "baseline")
    assert (found["run's status"], found["a"], found["lowest a"]) == (
        ("settled", "cycle"),
        (1, None),
        (None, -1),
    )


def test_formats_are_compared_by_their_facts():
    Folder(Path()).workbook("map.xlsx", links=[["from", "to", "weight"], ["a", "b", 0.5], ["b", "a", -0.2]])
    write({"map.cm": "concept a, b\nb -> a : -0.2\na -> b : 0.6\n"})
    assert pairs(cmlang.diff("map.xlsx", Path("map.cm"))) == [("a -> b : 0.5", "a -> b : 0.6")]


def test_surveys_are_compared_whatever_their_files_are_called():
    survey = "Expert,a -> b,b -> a\nAnn,H,L\nBo,{},L\n".format
    write({"may.csv": survey("H"), "june.csv": survey("H"), "july.csv": survey("M")})
    assert not cmlang.diff("may.csv", "june.csv", run=False)
    (change,) = cmlang.diff("may.csv", "july.csv", run=False).facts
    assert change["section"] == 'survey, member "expert 2"'


@pytest.mark.parametrize("fault", ["rain -> corp : 1\n", "crop -> crop : 1e90\n", "concept (\n"])
def test_an_old_side_that_does_not_run_still_has_facts(fault):
    found = compared(CROP + fault, CROP.replace(": 3", ": 4"), run=True)
    assert ("rain -> crop : 3", "rain -> crop : 4") in pairs(found)
    assert found.results is None and "old.cm does not run" in found.data["notes"][0]
    with pytest.raises(cmlang.CmError):
        compared(CROP, CROP + fault, run=True)


def test_a_revision_brings_its_own_data():
    commit({"m.cm": PLAN})
    write({"runs.csv": "effort,y\n1,3\n2,6\n3,9\n4,12\n5,15\n"})
    found = cmlang.diff("HEAD", "m.cm")
    assert pairs(found) == [("table runs.csv, 4 rows", "table runs.csv, 5 rows: 4 changed and 1 added")]
    assert moved(found, "learned weights")["effort -> y"] == pytest.approx((2, 3))
    assert moved(found, "regression line")["train.rows"] == (4, 5)


@pytest.mark.parametrize("pattern", ["people/*.CSV", "**/?.csv", "../sub/people/?.csv"])
def test_a_revision_brings_its_own_includes_and_members(pattern, monkeypatch):
    links = "from,to,weight\na,b,{}\n".format
    model = f'use std.mentalmodeler\nuse "../part.cm"\npanel p {{ use "{pattern}" }}\n'
    people = {"sub/people/x.csv": links(0.2), "sub/people/y.csv": links(0.4), "sub/people/.h.csv": links(1)}
    commit({"sub/m.cm": model, "part.cm": "concept c = 0.1\n"} | people)
    write({"part.cm": "concept c = 0.2\n", "sub/people/z.csv": links(0.8)})
    os.remove("sub/people/y.csv")
    monkeypatch.chdir("sub")
    for old in ("HEAD", "HEAD:m.cm", "HEAD:./m.cm", "HEAD:sub/m.cm"):
        found = cmlang.diff(old, "m.cm")
        assert pairs(found)[0] == ("concept c = 0.1", "concept c = 0.2")
        assert pairs(found)[3:] == [("a -> b : 0.4", None), (None, "a -> b : 0.8")]
        assert moved(found, "panel p")["a -> b"] == pytest.approx((0.3, 0.5))


def test_two_revisions_of_a_folder_that_is_gone():
    commit({"a/m.cm": CROP})
    commit({"a/m.cm": CROP.replace(": 3", ": 4")})
    git("rm", "-r", "a")
    assert moved(cmlang.diff("HEAD~1", "HEAD:a/m.cm"), "baseline") == {"crop": (6, 8)}


def test_a_new_file_is_all_new():
    commit({})
    write({"m.cm": CROP})
    found = cmlang.diff("HEAD", "m.cm")
    assert [change["kind"] for change in found.facts] == ["added"] * 4
    assert "no HEAD:m.cm" in found.data["notes"][0]


def test_ignored_and_outside_files_come_from_the_disk_with_a_note():
    write({"outside.cm": "concept a\n", "repo/secret/b.cm": "concept b\n"})
    commit(
        {"repo/m.cm": 'use "../outside.cm"\nuse "secret/b.cm"\n', "repo/.gitignore": "secret/\n"}, at="repo"
    )
    found = cmlang.diff("HEAD", "repo/m.cm")
    assert not found
    assert "outside.cm and " in found.data["notes"][0] and "b.cm" in found.data["notes"][0]


@pytest.mark.skipif(os.name == "nt", reason="symbolic links need a privilege there")
def test_links_and_submodules_are_those_of_the_revision():
    commit({"lib/v1.cm": "concept a = 0.1\n"}, at="lib")
    os.symlink("lib/v1.cm", "now.cm")
    commit({"m.cm": 'use "now.cm"\n'})
    commit({"lib/v1.cm": "concept a = 0.5\n", "lib/v2.cm": "concept a = 0.2\n"}, at="lib")
    os.remove("now.cm")
    os.symlink("lib/v2.cm", "now.cm")
    assert pairs(cmlang.diff("HEAD", "m.cm")) == [("concept a = 0.1", "concept a = 0.2")]


def test_nothing_in_the_repository_runs_or_changes():
    commit(
        {"m.cm": CROP + 'use "own.cm"\n', ".gitattributes": "*.cm filter=f diff=f\n", ".gitignore": "own.cm"}
    )
    write({"own.cm": "concept z = 1\n"})
    for key in ("filter.f.smudge", "filter.f.clean", "diff.f.textconv", "core.fsmonitor"):
        git("config", key, "touch ran")

    def everything():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before = everything()
    assert not cmlang.diff("HEAD", "m.cm")
    assert everything() == before


@pytest.mark.parametrize(
    ("old", "message"),
    [
        ("--output=x", "no revision has such a name"),
        ("-p:m.cm", "no revision has such a name"),
        ("HEAD~9", "has no such revision"),
        ("n.cm", "did you mean"),
        ("HEAD:other.cm", "there is no file other.cm in HEAD"),
        ("HEAD:big.cm", "Git LFS"),
        ("HEAD:.", "is a folder"),
    ],
)
def test_a_side_that_cannot_be_read_says_why(old, message):
    commit({"m.cm": CROP, "big.cm": "version https://git-lfs.github.com/spec/v1\n"})
    with pytest.raises(cmlang.CmError, match=message):
        cmlang.diff(old, "m.cm")


def test_without_a_repository_or_git(monkeypatch):
    write({"m.cm": CROP})
    with pytest.raises(cmlang.CmError, match="is in no git repository"):
        cmlang.diff("HEAD", "m.cm")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(cmlang.CmError, match="git is not installed"):
        cmlang.diff("HEAD", "m.cm")
    assert not cmlang.diff("m.cm", "m.cm")


def printed(*options):
    result = CliRunner().invoke(cm, ["diff", "old.cm", "new.cm", *options], catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_long_lists_are_cut_only_where_that_is_said():
    compared(*("".join(f"concept c{at} = {value}\n" for at in range(50)) for value in (0.1, 0.2)))
    assert printed().count("\n~ ") == 20 and printed().count("30 more lines") == 2
    assert printed("--all").count("\n~ ") == 50
    data = json.loads(printed("--json", "--no-run"))
    assert (len(data["facts"]), data["results"]) == (50, None)


def test_users_text_stays_text():
    model = 'concept `@all | <b>` = {} note "```\\n@all \\u001b[2J"\nscenario `<i> @all` {{\nseed = {}\n}}\n'
    compared(model.format(0.1, 1), model.format(0.25, 2))
    assert "\x1b" not in printed()
    lines = printed("--markdown").splitlines()
    assert "| `` `@all \\| <b>` `` | 0.10 | 0.25 | +0.15 |" in lines
    assert "#### `` scenario `<i> @all` ``" in lines
    assert [line for line in lines if line.startswith("```")] == ["```diff", "```"] * 2


YEARS = 'rule = dendritic\ndata d = "{}.csv"\nconcept a, b\na -> b : 1 after 1\nset from d at {}\n'


def test_a_filled_gap_is_one_changed_row_and_no_history():
    rows = "year,a,b\n2020,{},1\n2021,2,1\n2022,3,1\n2023,3,1\n"
    write({"gap/d.csv": rows.format(""), "full/d.csv": rows.format(1)})
    write({f"{folder}/m.cm": YEARS.format("d", 2023) for folder in ("gap", "full")})
    found = cmlang.diff("gap/m.cm", "full/m.cm", run=False)
    assert pairs(found) == [("table d.csv, 4 rows", "table d.csv, 4 rows: 1 changed")]
    # These two rows have the same values, and differ only in what came before.
    found = compared(YEARS.format("full/d", 2022), YEARS.format("full/d", 2023))
    assert pairs(found) == [("set from d at 2022", "set from d at 2023")]
