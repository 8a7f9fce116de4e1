"""Loops: solved where they have a stable value, and named in an error where they have none."""

import pytest

import cmlang
from cmlang.diagnostics import CmError


def run(*lines, backend="auto"):
    return cmlang.loads("\n".join(lines)).run(backend=backend)


def ring(length, gain, options="= 0"):
    return "\n".join(
        [
            "rule = dendritic",
            *(f"concept c{at} {options}" for at in range(length)),
            *(f"c{at} -> c{at + 1} : 1" for at in range(length - 1)),
            f"c{length - 1} -> c0 : {gain}",
        ]
    )


@pytest.mark.parametrize("backend", ["dense", "sparse"])
@pytest.mark.parametrize("gain", [0.5, 0.99999, -0.99999])
@pytest.mark.parametrize("length", [1, 2, 5, 40])
def test_a_loop_multiplies_a_raise_by_its_geometric_series(length, gain, backend):
    pushed = run(ring(length, gain), "scenario s { raise c0 by 1 }", backend=backend).blocks["s"]
    assert pushed["status"] == "finished"
    assert list(pushed["values"].values()) == pytest.approx([1 / (1 - gain)] * length, rel=1e-8)


@pytest.mark.parametrize("length", [2, 5, 40])
@pytest.mark.parametrize(("value", "amount"), [(0, 1e-10), (1e9, 0.5)])
def test_a_raise_under_the_tolerance_still_goes_round_the_loop(length, value, amount):
    pushed = run(ring(length, 0.99999, f"= {value}"), f"scenario s {{ raise c0 by {amount} }}").blocks["s"]
    assert pushed["change"]["c0"] == pytest.approx(amount * 1e5, rel=1e-4)


@pytest.mark.parametrize("length", [2, 5, 40])
@pytest.mark.parametrize("gain", [0.99999, -0.99999])
@pytest.mark.parametrize("ceiling", [0.3, 1000, 200_000])
def test_a_slow_loop_stops_at_a_ceiling(length, gain, ceiling):
    pushed = run(ring(length, gain, f"= 0 in 0..{ceiling}"), "scenario s { raise c0 by 1 }").blocks["s"]
    assert pushed["status"] == "finished"
    assert list(pushed["values"].values()) == pytest.approx([min(ceiling, 1 / (1 - gain))] * length)


def test_a_slow_loop_is_solved_at_the_start():
    trace = run("rule = dendritic\nconcept a bias 1\na -> a : 0.99999 after 1").baseline["trace"]
    assert trace["a"] == pytest.approx([1e5, 1e5])


@pytest.mark.parametrize("options", ["= 0", "= 0 in 0..1", ""])
@pytest.mark.parametrize("gain", [1, -1, 1.5])
def test_a_gain_of_one_or_more_is_an_error_whatever_the_ranges(gain, options):
    with pytest.raises(CmError, match=rf"loop (c0 -> c1 -> c0|c1 -> c0 -> c1) .* gain of {gain},"):
        cmlang.loads(ring(2, gain, options))


def test_weak_loops_that_are_strong_together_are_an_error():
    # J - I on three concepts has the eigenvalue 2.
    with pytest.raises(CmError, match=r"spectral radius\) of 1\.2,"):
        cmlang.loads("rule = dendritic\nconcept a, b, c\n* -> * : 0.6")


def test_a_delayed_loop_needs_a_starting_value():
    with pytest.raises(CmError, match=r"a -> a with no starting value has a gain of 1\.1"):
        cmlang.loads("rule = dendritic\nconcept a\na -> a : 1.1 after 1")
    stock = run("rule = dendritic\nperiods = 1..3\nconcept a = 100 bias 0\na -> a : 1.1 after 1")
    assert stock.baseline["trace"]["a"] == pytest.approx([100, 110, 121, 133.1])


def test_a_hold_that_frees_a_strong_loop_is_an_error():
    # The matrix [[1.2, -1], [1, -0.8]] has the double eigenvalue 0.2.
    source = (
        "rule = dendritic\nconcept a = 0\nconcept b = 0\na -> a : 1.2\nb -> a : -1\na -> b : 1\nb -> b : -0.8"
    )
    assert run(source, "scenario s { raise a by 1 }").blocks["s"]["values"]["b"] == pytest.approx(1 / 0.64)
    with pytest.raises(CmError, match=r"a -> a that a hold leaves free has a gain of 1\.2"):
        run(source, "scenario s { hold b = 1 }")


def test_a_scenario_link_that_closes_a_strong_loop_is_an_error():
    with pytest.raises(CmError, match="gain of 2,"):
        run(ring(2, 0.5), "scenario s { c1 -> c0 : 2 }")


def test_overflow_names_the_loop_behind_it():
    with pytest.raises(
        CmError, match=r"overflows at step .* loop (a -> b -> a|b -> a -> b) with a gain of 12"
    ):
        run(
            "squash = linear\nconcept a = 1\nconcept b, c, calm",
            "a -> b : 3\nb -> a : 4\nb -> c : 1000\ncalm -> calm : 0.5\ncalm -> a : 1",
        )


def test_overflow_of_a_stock_names_its_period():
    # 1e10 to the 31st is the first power past the largest double, 1.8e308.
    with pytest.raises(CmError, match="a overflows in period 31, driven by the loop a -> a"):
        run("rule = dendritic\nperiods = 1..40\nconcept a = 1 bias 0\na -> a : 1e10 after 1")


@pytest.mark.parametrize("rule", ["kosko", "dendritic"])
def test_overflow_with_no_loop_blames_the_units(rule):
    with pytest.raises(CmError, match=r"(?s)d overflows.*larger units"):
        run(
            f"rule = {rule}\nsquash = linear\nconcept a = 1e90\nconcept b, c, d",
            "a -> b : 1e90\nb -> c : 1e90\nc -> d : 1e90",
        )


def test_overflow_under_the_modified_rule_does_not_blame_a_weak_link():
    # Each step multiplies a by 1 + 0.5.
    with pytest.raises(CmError, match=r"(?s)a overflows.*modified"):
        run("rule = modified\nsquash = linear\nconcept a = 1\na -> a : 0.5")


def test_overflow_from_weak_loops_does_not_blame_one_alone():
    with pytest.raises(CmError, match=r"gain of 0\.81 together with other links"):
        run("squash = linear\nstart = 1\nconcept a, b, c\n* -> * : 0.9")


def test_a_range_stops_an_iterated_loop_from_overflowing():
    result = run("squash = linear\nconcept a = 1 in 0..50\na -> a : 10").baseline
    assert (result["status"], result["values"]) == ("settled", {"a": 50})
    assert [(cut["uncut"], cut["value"]) for cut in result["cuts"]] == [(500, 50)]
