"""Plans with a confidence of 100%, against every corner of the weights and against draws."""

import itertools

import numpy as np
import pytest
from scipy.special import expit, logit

import cmlang
from cmlang.diagnostics import CmError
from cmlang.studies.draws.drawn_map import HIGH, LOW, Chunk, Purpose, Weights
from cmlang.studies.plans import worst_case
from cmlang.studies.plans.enclosure import lowest_margins
from tests.studies.plans.cases import planned
from tests.studies.plans.uncertain import Linear, corners, odd_units, steps_of, text_of, two_layers


@pytest.mark.parametrize("seed", range(10))
def test_random_plan_costs_what_a_linear_program_over_all_corners_finds(seed):
    case = two_layers(seed, 2 + seed % 3, ("uniform", "tri"), most_unknown=7, loop=seed % 3 == 0)
    units = odd_units(case, seed)
    plan, linear = planned(text_of(case.in_units(units, 1), 1)), Linear(case, corners(case))
    least = linear.cheapest_for_all()
    assert (plan["status"] in ("optimal", "found")) == (least < np.inf)
    if least < np.inf:
        assert plan["cost"] == pytest.approx(least, rel=1e-4)
        assert linear.chance(steps_of(plan, case) / [units[lever.name] for lever in case.levers]) == 1
        if all(link.weight.numbers[0] >= 0 for link in case.links):
            assert plan["assurance"]["by"] == "proof"


def tangled(seed):
    """A small map under any rule, with loops, delays, squashes, ranges, stocks and a scenario's lines."""
    random = np.random.default_rng(seed)

    def pick(*options):
        return options[random.integers(len(options))]

    def weight():
        low = round(random.uniform(-0.5, 0.5), 1)
        return pick(f"{low}", f"{low}..{low + 0.3:.1f}", "0..0.4", "-0.4..0")

    rule = pick("dendritic", "dendritic", "dendritic", "kosko", "modified", "rescaled")
    timed = rule == "dendritic" or pick(True, False)
    lines = [f"rule = {rule}", "concept x = 0.5", "samples = 0"]
    if rule == "dendritic":
        kinds = (
            "",
            "",
            "",
            "bias 1",
            "= 1",
            "= 1",
            "= 1",
            "= 1 in 0..1.2",
            "= 1 bias 0",
            "in 0..1 squash tanh",
        )
        lines += ["periods = 1..3", *(f"concept {name} {pick(*kinds)}" for name in "abc")]
    else:
        squash = "sigmoid" if rule == "rescaled" else pick("sigmoid", "tanh(0.5)", "clip")
        lines += ["concept a, b, c", f"squash = {squash}", *["steps = 3"] * timed]
    lines += [f"{pair[0]} -> {pair[1]} : {weight()}" for pair in ("xa", "ab", "bc")]
    lines += [
        f"{pair[0]} -> {pair[1]} : {weight()}{pick('', ' after 1')}"
        for pair in ("ac", "ba", "ca")
        if pick(0, 1)
    ]
    circumstance = pick("", "", "", "hold b = 0.5 at 1..2", "raise a by -20%", f"a -> b : {weight()}")
    conditions = [f"reach {name} {test}" for name in "abc" for test in (">= 0.01", "<= 0.9")]
    lever = "lever x step -1..1" if timed else "lever x in 0..1"
    return "\n".join([*lines, "goal g {", circumstance, *conditions, lever, "confidence = 100%", "}"])


def trials_of(text):
    """What the planner hands to its adversary."""

    class Caught(Exception):
        pass

    def catch(trials):
        raise Caught(trials)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Caught) as caught:
        patch.setattr(worst_case, "Adversary", catch)
        patch.setattr("cmlang.studies.plans.planner._searched", lambda *_: (None, None))
        cmlang.loads(text).run()
    return caught.value.args[0]


def test_no_corner_and_no_draw_goes_below_the_interval_bounds():
    bounded = 0
    for seed in range(60):
        trials = trials_of(tangled(seed))
        drawn, ends = trials.drawn, trials.drawn.ends(0.0)
        plan = np.random.default_rng(seed).uniform(trials.choices.low, trials.choices.high)
        if (lowest := lowest_margins(trials, plan, ends)) is not None:
            picks = np.array(list(itertools.product((LOW, HIGH), repeat=len(drawn.unknowns)))).T
            weights = Weights.joined([drawn.picked(ends, picks), drawn.draw(Chunk(Purpose.SPREAD, 0, 200))])
            assert (trials.run(plan[:, None], weights).margins >= lowest[:, None] - 1e-8).all(), tangled(seed)
            bounded += np.isfinite(lowest).all()
    assert bounded >= 20


def test_an_iterated_map_is_proved_at_its_worst_corner():
    plan = planned(
        "concept x = 0\nconcept y, z\nx -> y : 2..3\ny -> y : 0.5..1\ny -> z : -2..-1\n"
        "goal g {\nreach z <= 0.31\nlever x in 0..1\nconfidence = 100%\n}"
    )
    y = -logit(0.31)
    assert plan["held"]["x"] == pytest.approx((logit(y) - 0.5 * y) / 2, rel=1e-4)
    assert plan["assurance"]["by"] == "proof"
    assert plan["assurance"]["worst"]["z"] == pytest.approx(expit(-y), abs=1e-6)


def test_the_worst_weight_may_lie_between_its_ends():
    """In period 3, s is x (1 + w + w^2), which is least at w = -1/2."""
    plan = planned(
        "rule = dendritic\nperiods = 1..3\nconcept x = 0\nconcept s = 0\n"
        "x -> s : 1\ns -> s : -0.9..0.3 after 1\n"
        "goal g {\nreach s >= 3\nlever x step 0..10 at 1\nconfidence = 100%\n}"
    )
    assert plan["cost"] == pytest.approx(4, rel=1e-4)
    assert plan["assurance"]["by"] == "search"


def test_a_loop_that_runs_away_for_some_weights_has_no_plan():
    plan = planned(
        "rule = dendritic\nconcept x = 0\nconcept t = 0\nconcept u = 0\n"
        "x -> t : 1\nt -> u : 1\nu -> t : 0.1..1.1\n"
        "goal g {\nreach t >= 1\nlever x step 0..10\nconfidence = 100%\n}"
    )
    assert plan["status"] == "not found"
    assert plan["assurance"] == {"by": "search", "worst": {"t": None}}


@pytest.mark.parametrize("bound", [1, 1000])
def test_a_normal_weight_is_refused_with_its_line(bound):
    text = "rule = dendritic\nconcept x = 0\nconcept t = 0\nx -> t : normal(1, 0.1)\n"
    with pytest.raises(CmError, match=r":4:\d+: error: this weight has no bounds"):
        planned(text + f"goal g {{\nreach t >= {bound}\nlever x step 0..10\nconfidence = 100%\n}}")
