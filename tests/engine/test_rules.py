"""The rules at the edges that generated models avoid, against values worked out by hand."""

import math
from itertools import product

import pytest

import cmlang


def run(*lines):
    return cmlang.loads("\n".join(lines)).run(trace=True)


@pytest.mark.parametrize(("rule", "s"), [("kosko", 0.4), ("modified", 0.4 + 0.3), ("rescaled", 0.3 - 0.4)])
def test_one_step_of_each_iterated_rule(rule, s):
    result = run(f"rule = {rule}\nsteps = 1\nconcept a = 0.8\nconcept b = 0.3\na -> b : 0.5")
    assert result.baseline["values"] == pytest.approx({"a": 0.8, "b": 1 / (1 + math.exp(-s))})


@pytest.mark.parametrize("squash", ["bivalent", "trivalent"])
def test_a_sum_that_is_zero_on_paper_does_not_fire(squash):
    result = run(
        f"squash = {squash}\nconcept a = 1\nconcept b = 1\nconcept c = 1\nconcept out",
        "a -> out : 0.1\nb -> out : 0.2\nc -> out : -0.3",
    )
    assert result.baseline["values"]["out"] == 0


def test_a_steep_sigmoid_saturates_without_a_warning():
    result = run("squash = sigmoid(1e6)\nconcept low bias -1\nconcept high bias 1")
    assert result.baseline["values"] == {"low": 0, "high": 1}


def test_a_driver_is_decided_by_link_lines_whatever_their_weights():
    result = run("concept driver = 0.9\nconcept biased = 0.9 bias 0\nconcept fed = 0.9\ndriver -> fed : 0")
    assert result.baseline["values"] == {"driver": 0.9, "biased": 0.5, "fed": 0.5}


@pytest.mark.parametrize("rule", ["kosko", "modified", "rescaled", "dendritic"])
def test_a_neuron_recognises_exactly_one_code(rule):
    codes = list(product((0, 1), repeat=3))
    blocks = run(
        f"rule = {rule}\nconcept a = 0\nconcept b = 0\nconcept c = 0\nconcept n\na => n\nb =| n\nc => n",
        *(f"scenario s{a}{b}{c} {{\nhold a = {a}\nhold b = {b}\nhold c = {c}\n}}" for a, b, c in codes),
    ).blocks
    assert {name for name, block in blocks.items() if block["values"]["n"]} == {"s101"}


@pytest.mark.parametrize("setting", ["squash = sigmoid", "squash = tanh", "rule = dendritic"])
@pytest.mark.parametrize(
    ("value", "on"),
    [("0.5", 0), ("0.51", 1), ("6 in 2..10", 0), ("6.1 in 2..10", 1), ("0.4 in 0.1..0.7", 0)],
)
def test_an_input_is_on_only_above_its_middle(setting, value, on):
    assert run(setting, f"concept a = {value}\nconcept n\na => n").baseline["values"]["n"] == on


def test_the_cut_value_flows_on_and_each_cut_is_listed():
    pushed = run(
        "rule = dendritic\nperiods = 2020..2022\nconcept a = 90 in 0..100\nconcept b = 5\na -> b : 2",
        "scenario s { raise a by 10 at 2020..2022 }",
    ).blocks["s"]
    assert pushed["trace"] == {"a": [90, 100, 100, 100], "b": [5, 25, 25, 25]}
    assert pushed["cuts"] == [
        {"concept": "a", "at": 2021, "uncut": 110, "value": 100},
        {"concept": "a", "at": 2022, "uncut": 120, "value": 100},
    ]


def test_dendritic_links_read_real_units():
    result = run("rule = dendritic\nconcept a in 0..80 bias 0 squash sigmoid\nconcept b\na -> b : 2")
    assert result.baseline["values"] == {"a": 40, "b": 80}


@pytest.mark.parametrize(("feedback", "expected"), [("on", 1 / (1 - 0.5)), ("off", 1)])
def test_feedback_links_can_be_left_out(feedback, expected):
    result = run(
        f"rule = dendritic\nfeedback = {feedback}",
        "layer low { concept a = 0 }\nlayer high { concept b = 0 }",
        "a -> b : 1\nb -> a : 0.5 feedback\nscenario s { raise a by 1 }",
    )
    assert result.blocks["s"]["values"]["b"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("weight", "nominal"),
    [("+", 1), ("-", -1), ("0.2..0.4", 0.3), ("tri(0.2, 0.3, 0.7)", 0.4), ("normal(0.3, 0.05)", 0.3)],
)
def test_uncertain_weights_run_at_their_nominal_value(weight, nominal):
    result = run(f"squash = linear\nconcept a = 1\nconcept b\na -> b : {weight}")
    assert result.baseline["values"]["b"] == pytest.approx(nominal)
