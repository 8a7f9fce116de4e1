import logging

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from lark import Lark, logger

import cmlang
from cmlang.diagnostics import Report, Source, Span
from cmlang.sources import RESOURCES
from cmlang.syntax.editing import statements
from cmlang.syntax.parser import parse
from cmlang.syntax.tree import Block, Clause, Comment, ConceptLines, Link, LinkRows, Setting


def body(text):
    report = Report()
    lines = parse(Source("model.cm", text), report).body
    assert report.diagnostics() == []
    return lines


def test_the_grammar_has_no_conflicts(caplog):
    # Lark raises on a reduce/reduce conflict, and logs a shift/reduce one.
    with caplog.at_level(logging.DEBUG, logger.name):
        Lark((RESOURCES / "grammar" / "cm.lark").read_text("utf-8"), parser="lalr", lexer="basic", debug=True)
    assert [message for message in caplog.messages if "conflict" in message.lower()] == []


def test_comments_and_positions_are_kept():
    top = body(
        '# one\ntitle = "# no" # two\nconcept a, # three\n  b\nscenario s { # four\n  a => b\n} # five\n'
        "a -> b : 1 # six"
    )
    assert [(type(each), *each.span.locate()[1:3]) for each in top] == [
        (Comment, 1, 1),
        (Setting, 2, 1),
        (Comment, 2, 16),
        (Clause, 3, 1),
        (Comment, 3, 12),
        (Block, 5, 1),
        (Comment, 7, 3),
        (LinkRows, 8, 1),
    ]
    assert [each.text for each in top if isinstance(each, Comment)] == ["# one", "# two", "# three", "# five"]
    assert [each.span.text for each in top[5].body] == ["# four", "a => b"]
    assert [item.span.text for item in top[3].items] == ["a", ",", "b"]
    assert top[7].comments == ["# six"]


def test_a_one_pair_line_takes_the_fast_path_unless_it_ends_in_a_wide_space():
    assert [type(each) for each in body("\na -> b : 1\na -> b : 1\u00a0")] == [LinkRows, Link]


def one(*choices):
    return st.sampled_from(choices)


gaps = one("", " ", "\t ")
names = one("a", "a", "after", "é", "e\u0301", "`x -> y:`", "`a`", "l", "फसल", "a€", "``", "absent")
weights = one("1", "-.5", "+2e-1", "0", "1e999", "-1..1", "2..1", "+", "-", "t", "-t", "+t", "feedback")
options = one("", " after 2", " feedback", " after 007 feedback", '"n"', ' after 1 "# ü"', ' ""')
lines = st.tuples(gaps, names, gaps, one("->"), gaps, names, gaps, one(":"), gaps, weights, options, gaps)
DECLARED = """rule = dendritic
term t = tri(0, 0.1, 0.5)
concept after, é, `x -> y:`, `a€`
layer l { concept a, फसल }
"""


def outcome(text):
    try:
        links = cmlang.loads(text)._checked.maps.own.links
    except cmlang.CmError as fault:
        return [(each.message, each.position()) for each in fault.diagnostics]
    columns = ("source", "target", "delay", "weight", "feedback", "stated", "note")
    places = [links.place(link).locate().marked for link in range(len(links))]
    return [getattr(links, column).tolist() for column in columns], places


@given(st.lists(lines.map("".join), min_size=1, max_size=3), one("", "# why"))
@example(["a->a:1", "a->a:2..1", "l->a:feedback"], "")
def test_the_fast_path_equals_the_general_rule(written, comment):
    fast, general = (DECLARED + "".join(f"{line}{gap}{comment}\n" for line in written) for gap in " \u00a0")
    assert outcome(fast) == outcome(general)


items = one(
    *[
        "=",
        "in",
        "é",
        "a€",
        "`a, #b`",
        "``",
        "` `",
        "1",
        "-.5",
        "+2e-1",
        "1e999",
        "9" * 101,
        "0..1",
        "-1..-.5",
    ],
    *[
        '"a, # b"',
        '"`"',
        '"\\"\\u00e9"',
        '"\\q"',
        '"\ud800"',
        '"\t"',
        "5 %",
        "5%",
        "1..2 %",
        "?",
        "f (1)",
        "e1",
    ],
)
declarations = st.tuples(
    gaps,
    st.lists(names, min_size=1, max_size=2).flatmap(lambda each: one(", ".join(each), ",".join(each))),
    st.lists(items, max_size=4).map(" ".join),
).map(lambda parts: "{}concept {} {}".format(*parts))


def without_source(node):
    if isinstance(node, Span):
        return node.start, node.end
    return (type(node), *map(without_source, node)) if isinstance(node, tuple) else node


def parsed(text):
    report = Report()
    lines = tuple(statements(parse(Source("model.cm", text), report).body))
    return [(each.message, each.position()) for each in report.diagnostics()] or without_source(lines)


@given(st.lists(declarations, min_size=1, max_size=3), one("", '# "why` '))
def test_the_fast_path_for_concepts_equals_the_general_rule(written, comment):
    fast, general = ("".join(f"\n{line}{gap}{comment}" for line in written) for gap in " \u00a0")
    assert parsed(fast) == parsed(general)


def test_a_long_run_of_concepts_is_a_few_statements_and_loses_none():
    rows = body("".join(f'\nconcept c{at} "C" = 1 in 0..2' for at in range(1001)))
    assert [type(each) for each in rows] == [ConceptLines] * 3
    assert [line.items[0].text for line in statements(rows)] == [f"c{at}" for at in range(1001)]


def test_each_offset_of_a_long_text_has_its_line_and_column():
    source = Source("model.cm", "abcdefg\n" * 1024)
    for at in range(len(source.text) + 1):
        assert Span(source, at, at).locate()[1:3] == (at // 8 + 1, at % 8 + 1)


@pytest.mark.parametrize("count", [499, 500, 501, 1001])
def test_a_long_run_of_links_loses_none(count):
    rows = body("".join(f"\na -> b : {at}" for at in range(count)))
    assert [weight for each in rows for weight in each.weights] == list(range(count))
