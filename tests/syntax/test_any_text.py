"""Any text gives a model or a diagnostic, never another exception."""

import re

from hypothesis import given
from hypothesis import strategies as st

import cmlang

MODELS = [
    """use std.terms
steps = 5
squash = tanh(2)
concept a "A" = 5 in 0..10 unit "t" position (1, 2)
concept b bias 0.1 squash clip
concept c, d
concept e threshold 1
a, b -> c : -strong after 1 "why"
a -> b : 0.2..0.4
c -> d : normal(0.3, 0.1)
a => e
b =| e
prune top 2 into c
expect b >= 0 at 2
scenario s {
  hold a = 1 at 1..2
  set b = 0.5
  c -> d : 0
  expect b falls
}
scenario t {
  with s
  raise b by 10%
  expect run.status = finished
}
""",
    """rule = dendritic
periods = 1..3
layer low { concept a = 1 }
layer high {
  concept b = 2 in 0..9
  concept c
}
low -> high : 1
b -> c : 0.5
c -> a : 0.1 after 1 feedback
goal g {
  reach c >= 3 at 3
  keep b <= 8
  lever a step 0..2 total 0..4 cost 3 upkeep 0.1
  period_budget = 9, 9, 9
  expect plan.cost < 99
}
scenario s { with g }
""",
]
TOKEN = re.compile(r'"[^"]*"|->|=>|=\||[<>]=|\d+\.\d+|\w+|\.\.|\s+|.')
ODD = ["`a b`", "`", '"', "\\", "#", "*", "?", "+", "+-", "±", "é", "\r", "\0", "\ud800", "1e100", "1e-320"]
WORDS = sorted({*TOKEN.findall("".join(MODELS)), *ODD, "held", "whole", "maximize", "linear", "rescaled"})
words = st.sampled_from(WORDS)
soup = st.lists(st.tuples(words, st.sampled_from([" ", " ", "", "\n"])).map("".join), max_size=25).map(
    "".join
)


@st.composite
def mutants(draw):
    lines = [TOKEN.findall(line) for line in draw(st.sampled_from(MODELS)).splitlines(keepends=True)]
    for _ in range(draw(st.integers(1, 3))):
        line = draw(st.sampled_from(lines))
        at = draw(st.integers(0, len(line)))
        match draw(st.sampled_from(["word", "number", "move", "drop"])):
            case "word":
                line[at : at + draw(st.integers(0, 1))] = [draw(words)]
            case "number":
                number = st.sampled_from(["0", "1", "-1", "2", "0.5", "1e100", "1e-320"])
                line[:] = [draw(st.just(word) | number) if word[0].isdigit() else word for word in line]
            case "move":
                lines.insert(draw(st.integers(0, len(lines))), line.copy())
            case "drop":
                line.clear()
    return "".join(map("".join, lines))


def assert_model_or_diagnostic(text, **options):
    try:
        result = cmlang.loads(text, **options).run()
    except cmlang.CmError as fault:
        errors = [each for each in fault.diagnostics if each.severity == "error"]
        assert errors
        assert all(each.hint for each in errors)
        assert b"error: " in str(fault).encode()
    else:
        assert result.to_json().startswith('{"format": 1')


def test_the_models_that_are_mutated_are_valid():
    assert [cmlang.loads(text).blocks for text in MODELS] == [["s", "t"], ["g", "s"]]


@given(st.text())
def test_raw_text(text):
    assert_model_or_diagnostic(text)


@given(st.sampled_from(["", "concept a, b, c\n"]), soup)
def test_token_soup(start, text):
    assert_model_or_diagnostic(start + text)


@given(mutants())
def test_mutated_models(text):
    assert_model_or_diagnostic(text)


@given(st.sampled_from(MODELS), words | soup, words | soup)
def test_overrides(text, name, value):
    assert_model_or_diagnostic(text, set={name: value})
