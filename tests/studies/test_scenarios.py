"""Holds, raises, settings and `with`, on a chain a -> b whose values can be read off."""

import math

import pytest

import cmlang
from cmlang.diagnostics import CmError

ITERATED = "squash = linear\nsteps = 4\nconcept a = 10\nconcept b\na -> b : 2"
DENDRITIC = "rule = dendritic\nperiods = 1..4\nconcept a = 10\nconcept b\na -> b : 2"


def block(name, *lines):
    return "\n".join([f"scenario {name} {{", *lines, "}"])


def last(*parts):
    model = cmlang.loads("\n".join(parts))
    return model.run(trace=True).blocks[model.blocks[-1]]


@pytest.mark.parametrize(
    ("lines", "iterated", "dendritic"),
    [
        (["hold a = 3"], [3, 3, 3, 3, 3], [10, 3, 3, 3, 3]),
        (["hold a = 3 at 2..3"], [10, 10, 3, 3, 10], [10, 10, 3, 3, 10]),
        (["hold a = 3 at 1", "hold a = 4 at 4"], [10, 3, 10, 10, 4], [10, 3, 10, 10, 4]),
        (["raise a by 1"], [11, 11, 11, 11, 11], [10, 11, 11, 11, 11]),
        (["raise a by 1 at 2..3"], [10, 10, 11, 12, 12], [10, 10, 11, 12, 12]),
        (["raise a by -10% at 3..4"], [10, 10, 10, 9, 8], [10, 10, 10, 9, 8]),
        (["hold a = 3", "raise a by 1 at 3"], [3, 3, 3, 4, 4], [10, 3, 3, 4, 4]),
    ],
)
def test_holds_and_raises_follow_their_times(lines, iterated, dendritic):
    assert last(ITERATED, block("s", *lines))["trace"]["a"] == iterated
    assert last(DENDRITIC, block("s", *lines))["trace"]["a"] == dendritic


@pytest.mark.parametrize("model", [ITERATED, DENDRITIC])
@pytest.mark.parametrize(
    ("taken", "own", "path"),
    [
        ("hold a = 3", "hold a = 4", [4, 4, 4, 4]),
        ("hold a = 3", "hold a = 4 at 2..3", [3, 4, 4, 3]),
        ("hold a = 3", "raise a by 1", [4, 4, 4, 4]),
        ("raise a by 1", "raise a by 2 at 3", [11, 11, 13, 13]),
        ("raise a by 1", "hold a = 4", [4, 4, 4, 4]),
        ("raise a by 1 at 1..4", "hold a = 4 at 2..3", [11, 4, 4, 14]),
    ],
)
def test_own_lines_win_over_those_taken_in(model, taken, own, path):
    assert last(model, block("first", taken), block("s", own, "with first"))["trace"]["a"][1:] == path


def test_with_takes_each_block_once():
    blocks = block("root", "raise a by 1"), block("left", "with root"), block("right", "with root")
    assert last(DENDRITIC, *blocks, block("s", "with left, right, root"))["change"] == {"a": 1, "b": 2}


def test_own_settings_links_and_starts_win():
    first = block("first", "steps = 1", "a -> b : 3", "set a = 1")
    assert last(ITERATED, first, block("s", "with first"))["trace"]["b"] == [0, 3]
    own = block("s", "with first", "steps = 2", "a -> b : 5", "set a = 2")
    assert last(ITERATED, first, own)["trace"]["b"] == [0, 10, 10]


def test_rival_holds_need_a_line_that_settles_them():
    rivals = block("one", "hold a = 1"), block("two", "hold a = 2")
    with pytest.raises(CmError, match="the hold on a is given in two ways"):
        last(DENDRITIC, *rivals, block("s", "with one, two"))
    assert last(DENDRITIC, *rivals, block("s", "with one, two", "hold a = 3"))["values"]["b"] == 6


def test_a_delayed_link_reads_the_starting_value_before_step_zero():
    run = last(ITERATED + " after 2", block("s", "hold a = 3"))
    assert run["trace"]["b"] == [0, 20, 20, 6, 6]


def test_a_run_waits_for_a_late_hold_to_come_and_go():
    model = "squash = linear\nconcept tap = 0\nconcept tank\ntap -> tank : 1\ntank -> tank : 1"
    run = last(model, block("s", "hold tap = 2 at 200..204"))
    assert (run["status"], run["values"]) == ("settled", {"tap": 0, "tank": 10})


def test_an_iterated_raise_builds_on_the_baseline_result():
    run = last(ITERATED, block("s", "raise b by 50% at 2", "hold a = 0"))
    assert run["trace"]["b"] == [20, 20, 30, 30, 30]


def test_an_iterated_raise_needs_a_baseline_at_rest():
    with pytest.raises(CmError, match="the baseline does not settle"):
        last("squash = clip\nconcept a = 1\na -> a : -1", block("s", "raise a by 0.1"))


def test_change_is_null_where_the_baseline_cycles():
    run = last("squash = clip\nconcept a = 1\na -> a : -1", block("s", "hold a = 0"))
    assert (run["status"], run["change"]) == ("settled", None)


def test_change_is_measured_under_the_scenario_settings():
    run = last("concept a = 0.2\nconcept b\na -> b : 1", block("s", "squash = tanh", "hold a = 0.7"))
    assert run["change"] == pytest.approx({"a": 0.5, "b": math.tanh(0.7) - math.tanh(0.2)})


def test_a_new_link_carries_only_changes_to_an_observed_concept():
    run = last(DENDRITIC, "concept c = 7", block("s", "b -> c : 1", "raise a by 1 at 3"))
    assert run["trace"]["c"] == [7, 7, 7, 9, 9]


def test_an_iterated_raise_is_cut_to_the_range():
    run = last("concept a = 80 in 0..100\nconcept b\na -> b : 1", block("s", "raise a by 30"))
    assert run["values"] == pytest.approx({"a": 100, "b": 1 / (1 + math.exp(-1))})
    assert [(cut["concept"], cut["uncut"]) for cut in run["cuts"]] == [("a", 110)]


def test_more_scenarios_than_fit_one_batch_keep_their_own_results():
    blocks = (block(f"s{value}", f"hold a = {value}") for value in range(1100))
    result = cmlang.loads("\n".join([ITERATED, *blocks])).run()
    assert [run["values"]["b"] for run in result.blocks.values()] == [2 * value for value in range(1100)]
