"""A run says settled, cycle or unsettled only when that is so."""

import math

import pytest

import cmlang


def baseline(*lines):
    return cmlang.loads("\n".join(lines)).run().baseline


def rotation(angle, radius=1.0):
    cos, sin = radius * math.cos(angle), radius * math.sin(angle)
    return baseline(
        "squash = linear\nconcept x = 1\nconcept y = 0",
        f"x -> x : {cos!r}\ny -> x : {-sin!r}\nx -> y : {sin!r}\ny -> y : {cos!r}",
    )


def test_a_run_settles_at_the_first_move_within_the_tolerance():
    run = baseline("squash = linear\ntolerance = 0.001\nconcept a = 1\na -> a : 0.5")
    assert (run["status"], run["steps"], run["values"]) == ("settled", 10, {"a": 2**-10})


def test_steps_run_exactly_whether_or_not_the_map_is_at_rest():
    run = baseline("steps = 7\nconcept a")
    assert (run["status"], run["steps"]) == ("finished", 7)


@pytest.mark.parametrize("length", [2, 3, 7, 60, 130])
def test_a_ring_has_its_length_as_period(length):
    run = baseline(
        "squash = bivalent\nconcept c0 = 1",
        *(f"concept c{at}" for at in range(1, length)),
        *(f"c{at} -> c{(at + 1) % length} : 1" for at in range(length)),
    )
    assert (run["status"], run["period"]) == ("cycle", length)
    assert (set(run["low"].values()), set(run["high"].values())) == ({0}, {1})


@pytest.mark.parametrize("delay", [1, 4, 70])
def test_a_pause_within_a_delayed_cycle_is_not_rest(delay):
    run = baseline(f"squash = clip\nconcept a = 1\na -> a : -1 after {delay}")
    assert (run["status"], run["period"]) == ("cycle", 2 * (delay + 1))


def test_a_run_waits_for_what_a_delayed_link_still_carries():
    run = baseline("squash = clip\nconcept a bias 1\nconcept b\na -> b : 0.5 after 100")
    assert (run["status"], run["values"]["b"]) == ("settled", 0.5)


@pytest.mark.parametrize("gain", [-0.9, -0.99])
def test_a_damped_swing_settles(gain):
    run = baseline(f"squash = linear\nconcept a bias 1\na -> a : {gain}")
    assert run["status"] == "settled"
    assert run["values"]["a"] == pytest.approx(1 / (1 - gain), abs=1e-9)


@pytest.mark.parametrize("gain", [1, 0.99999, -0.99999])
def test_a_drift_or_a_slowly_damped_swing_is_unsettled(gain):
    run = baseline(f"squash = linear\nconcept a bias 1\na -> a : {gain}")
    assert (run["status"], run["steps"], run["period"]) == ("unsettled", 10_000, None)


def test_a_rotation_is_a_cycle_only_if_it_closes():
    assert rotation(2 * math.pi / 5)["period"] == 5
    assert rotation(math.pi * (math.sqrt(5) - 1))["status"] == "unsettled"


def test_a_cycle_that_is_approached_has_its_limiting_swing():
    swing = 1.0
    for _ in range(2000):
        swing = math.tanh(1.05 * swing)
    run = baseline("squash = tanh\nconcept a = 100 in 0..100\na -> a : -1.05")
    assert (run["status"], run["period"]) == ("cycle", 2)
    assert (run["low"]["a"], run["high"]["a"]) == pytest.approx((50 - 50 * swing, 50 + 50 * swing), abs=1e-3)


def test_a_large_value_settles_to_its_last_digits():
    run = baseline("squash = linear\nconcept a bias 1e12\na -> a : -0.7")
    assert run["status"] == "settled"
    assert run["values"]["a"] == pytest.approx(1e12 / 1.7, rel=1e-12)


def test_runs_of_one_batch_end_each_in_its_own_way():
    blocks = (
        cmlang.loads("""
        squash = clip
        concept a = 0
        a -> a : -1
        scenario rests { set a = 0 }
        scenario swings { set a = 0.5 }
        scenario stopped {
          set a = 1
          hold a = 0 at 300
        }
        scenario started { hold a = 0.25 at 300 }
    """)
        .run()
        .blocks
    )
    assert {name: run["status"] for name, run in blocks.items()} == {
        "rests": "settled",
        "swings": "cycle",
        "stopped": "settled",
        "started": "cycle",
    }
    assert (blocks["swings"]["high"], blocks["started"]["high"]) == ({"a": 0.5}, {"a": 0.25})
    assert blocks["swings"]["change"] is None


def test_a_dendritic_loop_that_flips_for_ever_is_unsettled():
    assert baseline("rule = dendritic\nconcept a\na =| a\nconcept on = 1\non => a")["status"] == "unsettled"
