"""Hypothesis strategies for the models of tests/naive.py, and their text as .cm files."""

from dataclasses import replace

from hypothesis import strategies as st

from tests.naive import (
    Concept,
    Hold,
    Link,
    Model,
    Raise,
    Scenario,
    squash_of,
)

ITERATED = ("kosko", "modified", "rescaled")
RULES = (*ITERATED, "dendritic")

_GENTLE = [("sigmoid", 1), ("sigmoid", 0.5), ("tanh", 1), ("tanh", 0.5), ("clip", 1), ("linear", 1)]
_STEEP = [("sigmoid", 5), ("tanh", 2), ("bivalent", 1), ("trivalent", 1)]
_RANGES = st.sampled_from([None, None, (0, 1), (0, 10), (-3, 5), (2, 4), (-4, -1)])
_WEIGHTS = st.integers(-15, 15).map(lambda tenths: tenths / 10)
_SOMETIMES = st.sampled_from([False, False, False, True])


def _values(bounds):
    low, high = bounds or (-1, 1)
    return st.integers(0, 7).map(lambda sevenths: low + (high - low) * sevenths / 7)


def _squashes(rule, contraction):
    squashes = _GENTLE if contraction else _GENTLE + _STEEP
    if contraction and rule in ("modified", "rescaled"):
        squashes = [squash for squash in squashes if squash[0] == "sigmoid"]
    elif rule == "rescaled":
        squashes = [squash for squash in squashes if squash[0] in ("sigmoid", "bivalent")]
    elif rule == "dendritic":
        squashes = [("linear", 1)] * 4 + squashes
    return st.sampled_from(squashes)


@st.composite
def _concepts(draw, name, rule, squashes, neuron):
    bounds = draw(_RANGES)
    value = draw(st.none() | _values(bounds))
    held = (value is not None or rule != "dendritic") and draw(st.integers(0, 9)) == 9
    if neuron:
        threshold = draw(st.sampled_from([None, None, -1, 0, 1, 1.5, 2]))
        return Concept(name, value, bounds, held=held, threshold=threshold)
    bias = draw(_WEIGHTS) if draw(_SOMETIMES) else None
    observed = rule == "dendritic" and value is not None and bias is None
    return Concept(
        name, value, bounds, bias, held, draw(squashes) if not observed and draw(_SOMETIMES) else None
    )


@st.composite
def models(draw, rules=RULES, contraction=False):
    """A contraction has one resting state, and under an iterated rule no `steps`.

    Any other dendritic map has loops only through a delayed link from a concept with a value.
    """
    rule = draw(st.sampled_from(rules))
    squashes = _squashes(rule, contraction)
    names = draw(st.permutations("abcdef"))[: draw(st.integers(2, 6))]
    neurons = {name for name in names[1:] if not contraction and draw(_SOMETIMES)}
    concepts = [draw(_concepts(name, rule, squashes, name in neurons)) for name in names]
    links = []
    for position, target in enumerate(concepts):
        ends = [(at, delay) for delay in (0, 0, 0, 1, 3) for at in range(len(names))]
        if rule == "dendritic" and not contraction:
            ends = [
                (at, delay)
                for at, delay in ends
                if at < position or (delay and concepts[at].value is not None)
            ]
        least = min(position, 1)
        for at, delay in (
            draw(st.lists(st.sampled_from(ends), min_size=least, max_size=3, unique=True)) if ends else ()
        ):
            selective = target.name in neurons
            weight = draw(st.sampled_from([1, 1, -1]) if selective else _WEIGHTS)
            links.append(Link(names[at], target.name, weight, delay, selective))
    steps = None if contraction and rule != "dendritic" else draw(st.integers(1, 6))
    start = 0 if rule == "dendritic" else draw(st.sampled_from([0, 0.3, 1, -0.6]))
    model = Model(rule, draw(squashes), tuple(concepts), tuple(links), steps, start)
    return _contracted(model) if contraction else model


def _contracted(model):
    """Each concept's |weights| add up to under 0.7, allowing for a range that stretches its output."""
    links = []
    for concept in model.concepts:
        own = [link for link in model.links if link.target == concept.name]
        stretched = model.rule == "dendritic" and concept.range and squash_of(model, concept)[0] != "linear"
        stretch = concept.range[1] - concept.range[0] if stretched else 1
        total = max(1, stretch * sum(abs(link.weight) for link in own) / 0.7)
        links += [replace(link, weight=link.weight / total) for link in own]
    return replace(model, links=tuple(links))


@st.composite
def scenarios(draw, model):
    """Link lines only weaken the model's links, so a contraction stays one."""
    times = st.integers(1 if model.rule == "dendritic" else 0, model.steps or 8)
    when = st.none() | st.tuples(times, times).map(lambda ends: tuple(sorted(ends)))
    some = st.lists(st.sampled_from(model.concepts), max_size=2, unique=True)
    holds = [Hold(each.name, draw(_values(each.range)), draw(when)) for each in draw(some)]
    raises = []
    for each in draw(st.lists(st.sampled_from(model.concepts), max_size=3)):
        percent = draw(_SOMETIMES)
        raises.append(Raise(each.name, draw(_WEIGHTS) * (40 if percent else 1), percent, draw(when)))
    starts = (
        [] if model.rule == "dendritic" else [(each.name, draw(_values(each.range))) for each in draw(some)]
    )
    weighted = [link for link in model.links if not link.selective]
    links = []
    if weighted and draw(_SOMETIMES):
        link = draw(st.sampled_from(weighted))
        links.append(replace(link, weight=link.weight * draw(st.sampled_from([0, 0.5, -1]))))
    return Scenario(tuple(holds), tuple(raises), tuple(starts), tuple(links))


def cases(rules=RULES, contraction=False, count=1):
    """A model, then `count` scenarios for it."""
    return models(rules, contraction).flatmap(
        lambda model: st.tuples(st.just(model), *[scenarios(model)] * count)
    )


def any_cases(rules=RULES, count=1):
    return cases(rules, False, count) | cases(rules, True, count)


def _squash_text(squash):
    return squash[0] if squash[1] == 1 else f"{squash[0]}({squash[1]})"


def _concept_line(concept, names):
    options = [
        f"concept {names(concept.name)}",
        concept.value is not None and f"= {concept.value!r}",
        concept.range and "in {}..{}".format(*concept.range),
        concept.bias is not None and f"bias {concept.bias!r}",
        concept.held and "held",
        concept.squash and f"squash {_squash_text(concept.squash)}",
        concept.threshold is not None and f"threshold {concept.threshold}",
    ]
    return " ".join(filter(None, options))


def _link_line(link, names):
    source, target, after = (
        names(link.source),
        names(link.target),
        f" after {link.delay}" if link.delay else "",
    )
    if link.selective:
        return f"{source} {'=>' if link.weight > 0 else '=|'} {target}{after}"
    return f"{source} -> {target} : {link.weight!r}{after}"


def _at(when):
    return "" if when is None else " at {}..{}".format(*when)


def _scenario_lines(scenario, names):
    return [
        *(f"hold {names(each.concept)} = {each.value!r}{_at(each.at)}" for each in scenario.holds),
        *(
            f"raise {names(each.concept)} by {each.amount!r}{'%' * each.percent}{_at(each.at)}"
            for each in scenario.raises
        ),
        *(f"set {names(name)} = {value!r}" for name, value in scenario.starts),
        *(_link_line(link, names) for link in scenario.links),
    ]


def text(model, *blocks, order=list, names=str):
    """The scenarios are called s0, s1 and so on. `order` rearranges a list of lines, and `names` renames."""
    lines = [f"rule = {model.rule}", f"squash = {_squash_text(model.squash)}"]
    if model.rule == "dendritic":
        lines.append(f"periods = 1..{model.steps}")
    else:
        lines += [f"start = {model.start}", f"steps = {model.steps}" if model.steps else "tolerance = 1e-12"]
    lines += [_concept_line(concept, names) for concept in model.concepts]
    lines += [_link_line(link, names) for link in model.links]
    for number, scenario in enumerate(blocks):
        lines.append("\n".join([f"scenario s{number} {{", *order(_scenario_lines(scenario, names)), "}"]))
    return "\n".join(order(lines)) + "\n"
