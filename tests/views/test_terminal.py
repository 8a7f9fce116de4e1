import re

import pytest

import cmlang
from cmlang.text import width
from cmlang.views.layout import figures


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        ([2, 2.5], ["2.0", "2.5"]),
        ([1234567.8, 0], ["1,234,568", "0"]),
        ([1 / 3, -1e-17], ["0.3333", "0.0000"]),
        ([1000, 0.004], ["1,000", "0.004"]),
        ([1e20], ["1.000e+20"]),
        ([3.2224e-6, 0], ["3.222e-06", "0"]),
        ([5e-5], ["0.00005"]),
    ],
)
def test_figures_share_decimals_and_never_hide_a_number(values, shown):
    assert figures(values) == shown


def test_long_names_and_many_periods_fit_80_columns_with_nothing_left_out():
    name = "`" + "漁獲量 of a very long name " * 6 + "`"
    text = repr(
        cmlang.loads(f"""
            rule = dendritic
            periods = 2001..2030
            concept {name} = 1000000 unit "t"
            concept score = 0
            {name} -> score : 0.001
            goal up {{
              reach score >= 9000
              lever {name} step 0..300000
            }}""").run(trace=True)
    )
    assert max(map(width, text.splitlines())) <= 80
    assert all(str(year) in text for year in range(2001, 2031))
    assert "costs 9,000,000" in text


def test_control_characters_in_names_stay_text():
    model = 'title = "\\u001b[2J"\nconcept a "\\u001b[31m\\u202e" = 1\nconcept b\na -> b : 1'
    text = repr(cmlang.loads(model).run())
    assert "\x1b" not in text
    assert "\u202e" not in text


def test_a_cycle_is_not_shown_as_an_equilibrium():
    text = repr(cmlang.loads("squash = linear\nconcept a = 1\na -> a : -1").run())
    assert "No equilibrium: the values repeat every 2 steps" in text
    assert text.split()[-3:] == ["a", "-1", "1"]


def test_cuts_are_listed():
    model = "rule = dendritic\nconcept a = 96 in 0..100\nscenario s { raise a by 10 }"
    assert "Cut: a stops at 100 in 1, and would reach 106." in repr(cmlang.loads(model).run())


def test_a_sweep_that_goes_on_below_repeats_its_labels():
    long = "a_rather_long_name_for_a_lever"
    text = f"concept {long}, b, c\n{long}, b -> c : 0.2..0.6\nscenario s {{\n"
    shown = repr(cmlang.loads(f"{text}vary hold {long} = 0, 1\nvary hold b = 0.25, 0.75\n}}").run("s"))
    assert max(map(width, shown.splitlines())) <= 80
    assert shown.count(long) > 1
    rows = [line.removeprefix("c").split() for line in shown.splitlines() if re.search("% (up|down)", line)]
    assert [row[:2] for row in rows] == [[lever, b] for lever in "01" for b in ("0.25", "0.75")]


def test_what_is_left_of_settling_is_no_change():
    text = "squash = linear\nconcept a, b\nconcept d = 0.25\nd -> a : 1\na -> a : 0.5\na -> b : 0.001\n"
    result = cmlang.loads(text + "scenario s { vary hold a = 0.25, 0.5 }").run("s")
    assert 0 < abs(result.blocks["s"]["cases"][1]["change"]["b"]) < 1e-8  # a rests at 0.5 by itself
    changes = [line.split()[-1] for line in repr(result).splitlines() if line.split()[:1] == ["0.5"]]
    assert list(map(float, changes)) == [0]
