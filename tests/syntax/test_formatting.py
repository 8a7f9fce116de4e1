"""`cm fmt` changes white space and nothing else."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cmlang.diagnostics import Report, Source, Span
from cmlang.syntax.formatting import formatted
from cmlang.syntax.parser import parse
from cmlang.syntax.tree import Block, Comment

ROOT = Path(__file__).parents[2]


def fmt(text):
    return formatted(Source("m.cm", text))


def cm(*words, **options):
    return subprocess.run([sys.executable, "-m", "cmlang", "fmt", *words], capture_output=True, **options)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("", ""),
        ("\n \n", ""),
        ("a->b:.50 after  1   #  why \t", "a -> b : .50 after 1  #  why\n"),
        ("a ,`b  #`=>*", "a, `b  #` => *\n"),
        ('concept a"x  {"=1e0 in 0 .. 2 position( 1,2 )', 'concept a "x  {" = 1e0 in 0..2 position (1, 2)\n'),
        ("term t=tri (0,1 ,2)", "term t = tri(0, 1, 2)\n"),
        ("a->b:0 .. .5", "a -> b : 0.. .5\n"),
        ("a->b:- strong", "a -> b : - strong\n"),
        ("a->b:0,5", "a -> b : 0,5\n"),
        ("period_budget=1,000", "period_budget = 1,000\n"),
        ("vary hold a=0,0.5,1", "vary hold a = 0, 0.5, 1\n"),
        ("expect plan . cost=1±2", "expect plan.cost = 1 ± 2\n"),
        ("\n\na=1\n\n\n\nb=2\n\n", "a = 1\n\nb = 2\n"),
        ("layer l{concept a}\nfit{ }", "layer l { concept a }\nfit {}\n"),
        ("goal g{a=1#c\nb=2}#d", "goal g {\n  a = 1  #c\n  b = 2\n}  #d\n"),
        ("goal g{\n\n#c\n\ta=1\n\n}", "goal g {\n  #c\n  a = 1\n}\n"),
        (
            "layer l{concept a,#c\n#d\n       b}\nx=1",
            "layer l {\n  concept a,  #c\n    #d\n    b\n}\nx = 1\n",
        ),
    ],
)
def test_layout(written, expected):
    assert fmt(written) == expected
    assert fmt(expected) == expected


ITEMS = ["a", "`b c`", "-t", "-", "?", "+-", "<=", "=", "*", "1", "5", "-.5", "9 %", '"#,{"', "0~..~2"]
ITEMS += ["1~.. .5", "x~.~`y`", "f~(~1~,¶2~)", "position~(~1~,~2~)", ",¶a", ",¶5", ",¶(~1~)"]
HEADS = ["concept a", "x~=~1", "a~->~b~:~0.5", "a~,¶b~=|~* after", "`é`~->~b~:~-"]
spaces = st.sampled_from(["", " ", "  ", "\t", "\xa0"])
ends = st.sampled_from(["\n", "\n", " \n\n\n", "#c,\n", "  # { \n  #d\n"])


@st.composite
def statements(draw):
    """In a template, ~ is any space or none, and ¶ may also end the line."""
    template = " ".join([draw(st.sampled_from(HEADS)), *draw(st.lists(st.sampled_from(ITEMS), max_size=3))])
    return re.sub("[~¶]", lambda mark: draw(spaces | ends if mark[0] == "¶" else spaces), template)


@st.composite
def files(draw, depth=0):
    parts = []
    for _ in range(draw(st.integers(1, 3))):
        if depth < 2 and draw(st.booleans()):
            parts.append("goal g{" + draw(spaces | ends) + draw(files(depth + 1)) + draw(spaces | ends) + "}")
        else:
            parts.append(draw(spaces) + draw(statements()))
    return draw(ends).join(parts)


def meaning(node):
    if isinstance(node, Span):
        return None
    if isinstance(node, Block):
        return meaning(node.kind), meaning(node.name), read(node.body)
    return (type(node).__name__, *map(meaning, node)) if isinstance(node, tuple) else node


def read(body):
    return [meaning(statement) for statement in body if not isinstance(statement, Comment)]


def tree_of(text):
    """A space that is not ASCII before each line keeps link lines apart, so that trees compare."""
    report = Report()
    body = parse(Source("m.cm", text.replace("\n", "\n\xa0")), report).body
    report.stop_on_errors()
    return read(body)


@settings(max_examples=150)
@given(files())
def test_twice_equals_once_and_only_white_space_changes(text):
    once = fmt(text)
    assert fmt(once) == once
    assert tree_of(once) == tree_of(text)
    assert "".join(once.split()) == "".join(text.split())
    assert re.findall("#c,|# {|#d", once) == re.findall("#c,|# {|#d", text)


@given(st.lists(statements().filter(lambda line: "\n" not in line), min_size=2, max_size=6), st.data())
def test_changing_one_line_changes_no_other(lines, data):
    def laid_out(new, *old):
        body = [*old[:at], new, *old[at:]]
        result = fmt("goal g {\n" + "".join(f"{line} # note\n" for line in body) + "}").split("\n")
        return result[: at + 1] + result[at + 2 :]

    at = data.draw(st.integers(0, len(lines) - 1))
    assert laid_out(*lines) == laid_out("a_very_long_name -> another : 0.123456789", *lines[1:])


def test_the_repository_is_formatted():
    done = cm("--check", ROOT / "models", ROOT / "stdlib")
    assert (done.returncode, done.stdout) == (0, b"")


def test_files_are_checked_then_rewritten_and_a_broken_one_is_left(tmp_path):
    old = {"a.cm": '\ufeffuse  "missing.cm"\r\nx=1'.encode("utf-16-le"), "b.cm": b"x = 1\r\n"}
    for name, content in old.items():
        (tmp_path / name).write_bytes(content)
    done = cm("--check", ".", cwd=tmp_path)
    assert (done.returncode, done.stdout.split()) == (1, [b"a.cm"])
    assert (tmp_path / "a.cm").read_bytes() == old["a.cm"]
    (tmp_path / "0.cm").write_bytes(b"x=1\ngoal g {\n")
    (tmp_path / "t.csv").write_bytes(b"a  b\n")
    done = cm(".", "t.csv", cwd=tmp_path)
    assert done.returncode == 2
    assert b"0.cm:2:1: error: this block is never closed" in done.stderr
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {
        "0.cm": b"x=1\ngoal g {\n",
        "a.cm": '\ufeffuse "missing.cm"\r\nx = 1\r\n'.encode("utf-16-le"),
        "b.cm": old["b.cm"],
        "t.csv": b"a  b\n",
    }


@pytest.mark.parametrize(
    ("words", "text", "status", "printed"),
    [
        (["-"], "é=1\r\n".encode(), 0, "é = 1\r\n".encode()),
        (["--check", "-"], b"x=1\n", 1, b"<stdin>"),
        (["--check", "-"], b"x = 1\n", 0, b""),
        (["-"], b"}", 2, b""),
        (["-"], b"\xff", 2, b""),
    ],
)
def test_standard_input(words, text, status, printed):
    done = cm(*words, input=text)
    assert (done.returncode, done.stdout.strip() if status else done.stdout) == (status, printed)
