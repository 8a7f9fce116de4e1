"""`cm fit --write`: the written model runs as the fitted one did, and the rest of the file is untouched."""

import json
import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import cmlang
from cmlang.cli import cm

HEAD = 'rule = dendritic\ndata rows = "rows.csv"\n'
PLAIN = HEAD + "concept a = 1\nconcept b = 2\nconcept c\n"
ROWS = np.random.default_rng(3).uniform(10, 50, (40, 4)).round(2)
A, B, C, _ = ROWS.T


def saved(folder, text, name="model.cm"):
    np.savetxt(Path(folder, "rows.csv"), ROWS, "%g", ",", header="a,b,c,d", comments="")
    Path(folder, name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Path(folder, name)


def nominal(path):
    result = cmlang.load(path, samples=0).run(trace=True)
    runs = [result.baseline, *result.blocks.values()]
    verdicts = [(each["text"], each["met"]) for each in result.data["expectations"]]
    return [(list(run["values"]), run["trace"]) for run in runs], verdicts, "fit" in result.data


def written(folder, text):
    """The new text, which must give every digit of the old results without a fit."""
    path = saved(folder, text)
    *before, fitted = nominal(path)
    cmlang.load(path).write_fit()
    *after, still_fitted = nominal(path)
    assert (after, fitted, still_fitted) == (before, True, False)
    return path.read_bytes() if isinstance(text, bytes) else path.read_bytes().decode()


def test_estimates_and_errors_are_those_of_least_squares(tmp_path):
    text = (
        HEAD + 'concept a = 1\nconcept b = 2\nconcept c bias ?  # why?\na  ->  c :  ? in -9..9 "is it?" # x\n'
    )
    new = written(tmp_path, text + "b -> c : ?\nexpect c > 0\n")
    design = np.column_stack([np.ones(40), A, B])
    weights, (squares,), *_ = np.linalg.lstsq(design, C)
    errors = np.sqrt(np.diag(np.linalg.inv(design.T @ design)) * squares / 37)
    found = re.search(
        r'c bias (\S+)  # why\?\na  ->  c :  (\S+) "is it\?; standard error (\S+)" # x\n'
        r'b -> c : (\S+) "standard error (\S+)"\nexpect c > 0\n$',
        new,
    )
    bias, of_a, error_a, of_b, error_b = map(float, found.groups())
    assert [bias, of_a, of_b] == pytest.approx(weights, rel=1e-9)
    assert [error_a, error_b] == pytest.approx(errors[1:], rel=5e-3)


def test_a_second_write_replaces_the_old_error(tmp_path):
    new = written(tmp_path, PLAIN + 'a -> c : ? "old; standard error 9e-05"\nb -> c : ? "standard error 7"')
    assert re.findall(r'"(.*)standard error 0\.\d+"', new) == ["old; ", ""]


@pytest.mark.parametrize(
    "lines",
    [
        "a, b -> c : ?\na, b -> c : 0.2 after 1",
        "a, b -> c : ?\na, b -> c : 0.1..0.3 after 1\na -> c : 0.4",
        "term w = tri(0, 1, 3)\nlayer top { concept d }\na -> top : -w\na, b -> d : ? after 2",
        "a, b -> c : ?\na, b -> c : ? after 1",
        "a, # first\n  b -> c : ? # last\nb -> c : 0",
        "a, b -> c : ? # kept\na -> c : ?\nb -> c : 1",
    ],
)
def test_group_lines_keep_their_meaning_beside_other_lines(tmp_path, lines):
    new = written(tmp_path, f"{PLAIN}periods = 1..4\n{lines}\nscenario up {{ raise a by 1 }}\n")
    assert re.findall("#.*", lines) == re.findall("# (?!Other).*", new)
    assert "?" not in new


def test_a_weight_just_under_a_pruning_line_stays_under_it(tmp_path):
    path = saved(tmp_path, PLAIN + "a, b -> c : ?\n")
    weight = cmlang.load(path).fit().data["links"][0]["weight"]
    for bound in (weight, np.nextafter(weight, 1).item()):
        written(tmp_path, f"{PLAIN}a, b -> c : ?\nprune below {bound!r}\n")


def test_inferred_ranges_reach_lists_and_included_concepts(tmp_path):
    saved(tmp_path, 'concept d "Dee"\n', "base.cm")
    text = (
        'use "base.cm"\ndata rows = "rows.csv"\nconcept a, # one\n  b unit "kg"\nconcept  c\n* -> * : ? # end'
    )
    new = written(tmp_path, text)
    found = re.findall(r'^concept +(\w)(?: unit "kg")? in (\S+)\.\.(\S+)$', new, re.M)
    assert [name for name, *_ in found] == list("abcd")
    margin = np.ptp(ROWS, axis=0) / 4
    expected = np.column_stack([ROWS.min(axis=0) - margin, ROWS.max(axis=0) + margin])
    assert np.array([ends for _, *ends in found], float) == pytest.approx(expected)
    assert (new.count('"kg"'), new.count("# one"), new.endswith("\n")) == (2, 1, False)


def test_inferred_ranges_reach_the_concepts_of_a_panel(tmp_path):
    saved(tmp_path, "from,to,weight\na,b,0.5\n", "member.csv")
    new = written(tmp_path, 'data rows = "rows.csv"\npanel all { use "member.csv" }\nb -> a : ?\n')
    assert re.search("^concept a in ", new, re.M)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("ends", [["\r\n"], ["\r"], ["\n", "\r\n", "\r\n"]], ids=repr)
def test_other_lines_keep_their_bytes(tmp_path, encoding, ends):
    lines = [*PLAIN.splitlines(), "", "# Ærø \u2028 ?  ", "", "\ta, b -> c : ?", "", "", "expect c > 0"]
    parts = [line + ends[at % len(ends)] for at, line in enumerate(lines)]
    head, tail = (
        ("\ufeff" + "".join(parts[:8])).encode(encoding),
        "".join(parts[9:]).rstrip().encode(encoding),
    )
    new = written(tmp_path, head + parts[8].encode(encoding) + tail)
    assert new.startswith(head) and new.endswith(tail)
    assert re.fullmatch(r"(\t[ab] -> c : [^\r\n]+(\r\n|\r)){2}", new[len(head) : -len(tail)].decode(encoding))


@pytest.mark.parametrize("included", ["concept d\na -> d : ?", "concept d bias ?\na -> d : 1"])
def test_a_mark_in_an_included_file_is_refused(tmp_path, included):
    saved(tmp_path, f"concept a\n{included}\n", "base.cm")
    path = saved(tmp_path, PLAIN + 'use "base.cm"\na, b -> c : ?\n')
    before = {each: each.read_bytes() for each in tmp_path.iterdir()}
    with pytest.raises(cmlang.CmError, match=r"base\.cm:[23]:.*this \? is in another"):
        CliRunner().invoke(cm, ["fit", str(path), "--write"], catch_exceptions=False)
    assert {each: each.read_bytes() for each in tmp_path.iterdir()} == before


def full_disk(_):
    raise OSError(28, "No space left on device")


@pytest.mark.parametrize(
    ("call", "stand_in", "message"),
    [("fsync", full_disk, "No space"), ("access", lambda *_: False, "read-only")],
)
def test_a_failed_write_leaves_the_folder_as_it_was(tmp_path, monkeypatch, call, stand_in, message):
    model = cmlang.load(saved(tmp_path, PLAIN + "a, b -> c : ?\n"))
    model.fit()
    before = {each: each.read_bytes() for each in tmp_path.iterdir()}
    monkeypatch.setattr(os, call, stand_in)
    with pytest.raises(cmlang.CmError, match=message):
        model.write_fit()
    assert {each: each.read_bytes() for each in tmp_path.iterdir()} == before


def test_an_edit_made_meanwhile_is_not_lost(tmp_path):
    path = saved(tmp_path, PLAIN + "a, b -> c : ?\n")
    model = cmlang.load(path)
    path.write_text("# newer")
    with pytest.raises(cmlang.CmError, match="has changed"):
        model.write_fit()
    assert path.read_text() == "# newer"


@st.composite
def models(draw):
    def one(*choices):
        return draw(st.sampled_from(choices))

    bias, rule = one("", " bias ?", " bias ? unit kg"), one("dendritic", "kosko", "modified", "rescaled")
    lines = [f"rule = {rule}", 'data rows = "rows.csv"', "scenario up { hold a = 20 }", "expect d > 0"]
    if rule == "dendritic":
        lines += ["periods = 1..4", "layer causes {\n  concept a = 30\n  concept `b` = 20\n}"]
        lines[-1] += "\n" + one(
            "layer ends {{ concept c, d{} }}", "layer ends {{ concept c, # c?\n d{}\n}}"
        ).format(bias)
        sources, targets = ("causes", "a, b", "a, # a?\n`b`"), ("ends", "c, d")
        lines.append(
            one("", "c -> a : ? in -0.1..0.1 after 1 feedback", "ends -> b : ? in 0..0.1 feedback after 3")
        )
    else:
        lines += [
            "steps = 6",
            one("concept a, b, c, d{}", "concept a = 30\nconcept b, # b?\n c, d{}").format(bias),
        ]
        sources, targets = ("*", "a, b", "a, # a?\n`b`"), ("*", "c, d")
        lines.append(one("", "fit { method = least_squares }", "fit { test = 20% }", "prune top 1"))
    weight = one("?", "? in 0..1", '? "a \\"note\\" # ?"')
    lines.append(f"{one(*sources)} -> {one(*targets)} : {weight}{one('', ' # group?')}")
    lines.append(one("", f"{one(*sources)} -> {one(*targets)} : {one('?', '0.1', '0..0.2')} after 2"))
    lines.append(one("", "a -> c : 0", "a -> c : 0.3 # known", "  a->c:? # single?"))
    return "\n".join(draw(st.permutations(lines))) + one("", "\n")


@settings(max_examples=60)
@given(text=models(), end=st.sampled_from(["\n", "\r\n"]))
def test_any_written_model_runs_the_same_and_keeps_its_other_lines(text, end):
    with TemporaryDirectory() as folder:
        new = written(folder, text.replace("\n", end))
    assert new.count("\n") == new.count(end)
    new = new.replace(end, "\n")
    for comment in re.findall(r"# \w+\??", text):
        assert new.count(comment) == text.count(comment)
    remaining = iter(new.split("\n"))
    assert all(line in remaining for line in text.split("\n") if not re.search(r"\?|concept|c, d| d\b", line))


def test_json_stays_clean_while_the_note_on_draws_is_shown(tmp_path):
    path = saved(tmp_path, PLAIN + "a -> c : ?\n")
    result = CliRunner().invoke(cm, ["fit", str(path), "--write", "--json"])
    assert json.loads(result.stdout)["fit"]["links"][0]["weight"] == pytest.approx(A @ C / (A @ A))
    assert "draws no longer include their error" in result.stderr
    assert "?" not in path.read_text()


def test_an_override_must_match_the_delay_of_a_link_that_is_to_be_learned():
    with pytest.raises(cmlang.CmError, match="c -> d replaces nothing"):
        cmlang.loads("concept a, c, d\nc -> d : 1\nc, a -> d : ? after 2")
