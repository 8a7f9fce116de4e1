import pytest

import cmlang
from tests.resolve.marks import assert_one, errors_of

BROKEN = [
    ("a -> b : ‸−0.5", "unexpected −", "plain minus"),
    ("title = ‸“Plan”", "unexpected “", "double quotes"),
    ("title = ‸'Plan'", "unexpected '", "double quotes"),
    ("a ‸→ b : 1", "unexpected →", "->"),
    ("expect a ‸≥ 1", "unexpected ≥", ">="),
    ("expect a ‸≤ 1", "unexpected ≤", "<="),
    ("concept c in 0‸…1", "unexpected …", "two dots"),
    ("a -> b : 1‸;", "unexpected ;", "line of its own"),
    ("‸// note", "unexpected /", "#"),
    ("concept c in ‸[0, 1]", "unexpected [", "0..100"),
    ("set a = ‸%5", "unexpected %", "follows a number"),
    ("set a = ‸$5", "unexpected $", "unit"),
    ("concept R‸&D", "unexpected &", "backticks"),
    ("concept c‸\u200bd", "U+200B", "backticks"),
    ("\na‸€ -> b : 1", "unexpected €", "unit"),
    ('title = ‸"Plan', "never closed", "same line"),
    ("concept ‸`Fish", "never closed", "same line"),
    ("concept ‸` `", "name is empty", "between the backticks"),
    ('title = ‸"C:\\models"', "backslash", "\\\\"),
    ("a -> b : ‸1e999", "beyond the limit", "larger unit"),
    ("a <- b ‸: 1", "unexpected :", "cause first"),
    ("a -‸-> b : 1", "unexpected ->", "an arrow is"),
    ("concept c in 0‸...1", "unexpected ...", "two dots"),
    ("concept c,\na ‸-> b : 1", "unexpected ->", "ends in a comma"),
    ("a -> b ‸-> a : 1", "unexpected ->", "line of its own"),
    ("a -> ‸: 1", "unexpected :", "both of its ends"),
    ("Fish stock ‸-> b : 1", "unexpected ->", "backticks"),
    ("a -> Fish stock ‸: 1", "unexpected :", "backticks"),
    ("a -> b ‸= 1", "unexpected =", "colon"),
    ("‸{\n}", "unexpected {", "end of the line"),
    ("scenario dry year ‸{\nhold a = 1\n}", "unexpected {", "backticks"),
    ("scenario s { hold a = 1 } ‸x", "unexpected x", "new line"),
    ("squash = sigmoid(5‸", "ends too soon", "needs its )"),
    ("set a = 5‸.", "unexpected .", "5.0"),
    ("set a = ‸1.000.000", "unexpected 1.000", "thousands"),
    ("concept ‸3D", "unexpected 3D", "backticks"),
    ("concept c in 0..‸", "ends too soon", "each end"),
    ("rule =‸", "ends too soon", "after the ="),
    ("rule‸: kosko", "unexpected :", "with ="),
    ("‸5", "unexpected 5", "a line is"),
    ("‸scenario s {\nhold a = 1", "never closed", "}"),
    ("‸}", "closes no block", "take it out"),
    ("scenario s {\n" * 20 + "‸scenario s {", "nested deeper than the limit of 20", "close each"),
    ("squash = " + "f(" * 20 + "f‸(1" + ")" * 21, "nested deeper than the limit of 20", "take some"),
]


@pytest.mark.parametrize("ending", ["", "\nb -> a : 1\n"])
@pytest.mark.parametrize(("lines", "words", "hint"), BROKEN, ids=[row[0][:30] for row in BROKEN])
def test_one_slip_gives_one_error(lines, words, hint, ending):
    text = f"concept a, b\n{lines}{ending}"
    assert_one(errors_of(text), text, words, hint)


def test_an_error_shows_its_file_line_caret_and_hint():
    (fault,) = errors_of("concept 降雨, crop\n降雨 -> corp : 1", name="farm.cm")
    assert str(fault).split("\n") == [
        "farm.cm:2:7: error: there is no concept corp",
        "    2 | 降雨 -> corp : 1",
        "      |         ^^^^",
        "  hint: did you mean crop?",
    ]


def test_an_excerpt_is_short_and_holds_no_terminal_codes():
    (fault,) = errors_of(f'concept a "{"x" * 5000}\x1b[2J" hled')
    _, line, carets, _ = str(fault).split("\n")
    assert len(line) < 130
    assert "\x1b" not in line
    assert line[carets.index("^") :] == "hled"


@pytest.mark.parametrize("end", ["", "\n", " \n", "\n\n", " # more\n", "\n# more\n\n", "\t\n  "])
@pytest.mark.parametrize("line", ["concept c,", "a -> b : tri(0.2,"])
def test_a_file_that_ends_after_a_comma(line, end):
    with pytest.raises(cmlang.CmError, match=r":2:\d+: error"):
        cmlang.loads(f"concept a, b\n{line}{end}")
