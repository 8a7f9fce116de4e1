"""The Pygments lexer and the TextMate grammar."""

import json
import re
import tomllib
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pygments.token import Error, Keyword

from cmlang.lsp.highlighting import CmLexer
from cmlang.lsp.roles import words
from cmlang.lsp.vocabulary import vocabulary

ROOT = Path(__file__).parents[2]
MODELS = [
    path.read_text("utf-8") for folder in ("models", "stdlib") for path in (ROOT / folder).rglob("*.cm")
]
RULES = json.loads((ROOT / "grammar" / "cm.tmLanguage.json").read_text("utf-8"))["patterns"]


def by_pygments(text):
    """Each piece of the text as (is it a keyword, is it an error, the piece)."""
    return [(kind in Keyword, kind in Error, piece) for kind, piece in CmLexer().get_tokens(text)]


def by_textmate(text):
    """On each line the earliest match wins, and of those the first rule. What fits no rule is an error."""
    pieces = []
    for line in text.splitlines():
        at = 0
        while line[at:].strip():
            matches = ((re.compile(rule["match"]).search(line, at), rule) for rule in RULES)
            found, rule = min((each for each in matches if each[0]), key=lambda each: each[0].start())
            pieces.append((False, bool(line[at : found.start()].strip()), line[at : found.start()]))
            for group, scope in rule["captures"].items():
                is_keyword = scope["name"].startswith(("keyword.control", "keyword.other", "storage"))
                pieces.append((is_keyword, False, found[int(group)] or ""))
            at = found.end()
    return pieces


@pytest.mark.parametrize("lex", [by_pygments, by_textmate])
def test_the_examples_have_no_errors(lex):
    assert MODELS
    assert [piece for text in MODELS for _, faulty, piece in lex(text) if faulty] == []


@pytest.mark.parametrize("lex", [by_pygments, by_textmate])
@pytest.mark.parametrize(
    ("line", "keywords"),
    [
        ("concept cost, goal,\n  step, in", "concept"),
        ("concept in in 0..1 unit cost", "concept in unit"),
        ("goal -> cost : -after after 1", "after"),
        ("goal, cost => hold feedback", "feedback"),
        ("goal goal { lever cost cost 2 }", "goal lever cost"),
        ("expect values.goal = 1 at 2 # goal", "expect at"),
        ("vary hold cost = 1, 2", "vary hold"),
        ("prune top 2 into top", "prune top into"),
        ("predict cost from goal, lag(step, 1)", "predict from"),
        ("budget = 5", ""),
    ],
)
def test_a_word_is_a_keyword_only_in_a_keywords_place(lex, line, keywords):
    assert " ".join(piece for is_keyword, _, piece in lex(line) if is_keyword) == keywords


def test_every_word_of_the_examples_is_in_the_vocabulary():
    own = ("keyword", "kind", "option", "setting", "function")
    found = [word for text in MODELS for word in words(text) if word.role in own]
    assert [word.name for word in found if word.name not in vocabulary(word)] == []


@given(st.lists(st.sampled_from([*'{},=:.(`"#-\n x1', "->", "expect ", "set ", "vary "])).map("".join))
def test_the_lexer_loses_no_text(text):
    assert "".join(piece for _, _, piece in CmLexer().get_tokens_unprocessed(text)) == text


def test_the_entry_point_names_the_lexer():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert EntryPoint("cm", project["entry-points"]["pygments.lexers"]["cm"], "").load() is CmLexer
