"""The language's rules as plain loops over dictionaries. It shares no code with cmlang."""

import math
from dataclasses import dataclass, replace

OUTPUTS = {"sigmoid": (0, 1), "bivalent": (0, 1), "tanh": (-1, 1), "trivalent": (-1, 1), "clip": (-1, 1)}


@dataclass(frozen=True)
class Concept:
    name: str
    value: float | None = None
    range: tuple[float, float] | None = None
    bias: float | None = None
    held: bool = False
    squash: tuple[str, float] | None = None
    threshold: float | None = None


@dataclass(frozen=True)
class Link:
    """A selective link has the weight 1 if it excites and -1 if it inhibits."""

    source: str
    target: str
    weight: float
    delay: int = 0
    selective: bool = False


@dataclass(frozen=True)
class Hold:
    concept: str
    value: float
    at: tuple[int, int] | None = None


@dataclass(frozen=True)
class Raise:
    concept: str
    amount: float
    percent: bool = False
    at: tuple[int, int] | None = None


@dataclass(frozen=True)
class Scenario:
    holds: tuple[Hold, ...] = ()
    raises: tuple[Raise, ...] = ()
    starts: tuple[tuple[str, float], ...] = ()
    links: tuple[Link, ...] = ()


@dataclass(frozen=True)
class Model:
    """`steps` is also the number of periods, which count from 1. None runs until the map settles."""

    rule: str
    squash: tuple[str, float]
    concepts: tuple[Concept, ...]
    links: tuple[Link, ...]
    steps: int | None
    start: float = 0.0


BASELINE = Scenario()


class KnifeEdge(Exception):
    """A selective link reads a value so near the middle of its range that rounding decides."""


def trace(model, scenario=BASELINE):
    """For each concept its start, then its value after each step or period, in the user's units."""
    states = (_dendritic if model.rule == "dendritic" else _iterated)(model, scenario)
    return {concept.name: [state[concept.name] for state in states] for concept in model.concepts}


def is_neuron(model, concept):
    return any(link.selective and link.target == concept.name for link in model.links)


def is_anchored(model, concept):
    return concept.value is not None and concept.bias is None and not is_neuron(model, concept)


def is_driver(model, concept):
    return is_anchored(model, concept) and all(link.target != concept.name for link in model.links)


def squash_of(model, concept):
    if is_neuron(model, concept):
        return "bivalent", 1
    if model.rule == "dendritic" and is_anchored(model, concept):
        return "linear", 1
    return concept.squash or model.squash


def _squashed(squash, s):
    name, steepness = squash
    sign = 0 if abs(s) <= 1e-9 else math.copysign(1, s)
    return {
        "sigmoid": (1 + math.tanh(steepness * s / 2)) / 2,
        "tanh": math.tanh(steepness * s),
        "bivalent": max(sign, 0),
        "trivalent": sign,
        "clip": max(-1, min(1, s)),
        "linear": s,
    }[name]


def _mapped(value, old, new):
    if old is None or new is None:
        return value
    return new[0] + (value - old[0]) / (old[1] - old[0]) * (new[1] - new[0])


def _to_units(model, concept, value):
    return _mapped(value, OUTPUTS.get(squash_of(model, concept)[0]), concept.range)


def _to_squash_scale(model, concept, value):
    return _mapped(value, concept.range, OUTPUTS.get(squash_of(model, concept)[0]))


def _cut(value, bounds):
    return value if bounds is None else max(bounds[0], min(bounds[1], value))


def _with_links(model, scenario):
    links = {(link.source, link.target, link.delay): link for link in (*model.links, *scenario.links)}
    return replace(model, links=tuple(links.values()))


def _inputs(model, concept, read):
    """Each link into the concept, its source, and the value that `read(link)` gives it."""
    by_name = {each.name: each for each in model.concepts}
    return [(link, by_name[link.source], read(link)) for link in model.links if link.target == concept.name]


def _fires(concept, inputs, careful=True):
    count = 0
    for link, source, value in inputs:
        middle = sum(source.range) / 2 if source.range else 0.5
        if careful and abs(value - middle) < 1e-7:
            raise KnifeEdge
        count += link.weight * (value > middle)
    exciting = sum(link.weight > 0 for link, _, _ in inputs)
    return int(count >= (exciting if concept.threshold is None else concept.threshold))


def _held_at(scenario, concept, step):
    for hold in scenario.holds:
        if hold.concept == concept.name and (hold.at is None or hold.at[0] <= step <= hold.at[1]):
            return hold.value
    return None


def _raised_by(scenario, concept, step, base):
    total = 0
    for each in scenario.raises:
        if each.concept == concept.name:
            times = 1 if each.at is None else sum(time <= step for time in range(each.at[0], each.at[1] + 1))
            total += times * (each.amount * base / 100 if each.percent else each.amount)
    return total


def _iterated(model, scenario):
    result = _iterated(model, BASELINE)[-1] if scenario.raises else {}
    linked, start = _with_links(model, scenario), {}
    for concept in model.concepts:
        unstated = _cut(_to_units(model, concept, model.start), concept.range)
        start[concept.name] = unstated if concept.value is None else concept.value
    start |= dict(scenario.starts)

    def forced(concept, step):
        value = _held_at(scenario, concept, step)
        if any(each.concept == concept.name for each in scenario.raises):
            base = result[concept.name]
            value = (base if value is None else value) + _raised_by(scenario, concept, step, base)
            return _cut(
                value, concept.range or (None if squash_of(model, concept)[0] == "linear" else (-1, 1))
            )
        if value is None and (concept.held or is_driver(model, concept)):
            return start[concept.name]
        return value

    def as_read(concept, value):
        x = _to_squash_scale(model, concept, value)
        return 2 * x - 1 if model.rule == "rescaled" else x

    def following(concept, step):
        if (value := forced(concept, step)) is not None:
            return value
        if step == 0:
            return start[concept.name]
        inputs = _inputs(
            linked,
            concept,
            lambda link: (states[step - 1 - link.delay] if step > link.delay else start)[link.source],
        )
        if is_neuron(model, concept):
            return _to_units(model, concept, _fires(concept, inputs))
        s = (concept.bias or 0) + sum(link.weight * as_read(source, value) for link, source, value in inputs)
        if model.rule != "kosko":
            s += as_read(concept, states[-1][concept.name])
        return _cut(_to_units(model, concept, _squashed(squash_of(model, concept), s)), concept.range)

    states = []
    # With no end given, 200 steps bring a contraction to rest.
    for step in range((model.steps or 200) + 1):
        states.append({concept.name: following(concept, step) for concept in model.concepts})
    return states


def _computed(model, concept, inputs, careful):
    if is_neuron(model, concept):
        return _to_units(model, concept, _fires(concept, inputs, careful))
    s = (concept.bias or 0) + sum(link.weight * value for link, _, value in inputs)
    return _to_units(model, concept, _squashed(squash_of(model, concept), s))


def _at_rest(model, state, value_of):
    """Sweeps all concepts together until nothing moves. Only the last sweep minds a knife edge."""
    for _ in range(1000):
        before, state = state, {each.name: value_of(each, state, False) for each in model.concepts}
        if all(abs(state[name] - before[name]) <= 1e-14 * max(1, abs(state[name])) for name in state):
            return {each.name: value_of(each, state, True) for each in model.concepts}
    raise AssertionError("the oracle runs only loops that settle quickly")


def _dendritic(model, scenario):
    linked = _with_links(model, scenario)

    def at_start(concept, state, careful):
        if concept.value is not None:
            return concept.value
        inputs = _inputs(model, concept, lambda link: state[link.source])
        return _cut(_computed(model, concept, inputs, careful), concept.range)

    start = _at_rest(model, {concept.name: 0 for concept in model.concepts}, at_start)
    states = [start]

    def in_period(concept, state, careful):
        period = len(states)
        inputs = _inputs(
            linked,
            concept,
            lambda link: (states[max(0, period - link.delay)] if link.delay else state)[link.source],
        )
        value = _held_at(scenario, concept, period)
        if value is None and concept.held:
            value = concept.value
        elif value is None and is_anchored(model, concept):
            value = concept.value + sum(link.weight * (x - start[link.source]) for link, _, x in inputs)
        elif value is None:
            value = _computed(model, concept, inputs, careful)
        return _cut(value + _raised_by(scenario, concept, period, start[concept.name]), concept.range)

    for _ in range(model.steps):
        states.append(_at_rest(model, states[-1], in_period))
    return states
