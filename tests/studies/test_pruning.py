"""A pruned model equals the one with those weights set to 0."""

from dataclasses import replace

import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

import cmlang
from cmlang.diagnostics import CmError
from tests import naive
from tests.generated import any_cases, cases, text


def sizes(model):
    scale = dict.fromkeys((concept.name for concept in model.concepts), 1)
    if model.rule == "dendritic":
        trace = naive.trace(model)
        for each in model.concepts:
            baseline = abs(trace[each.name][0])
            scale[each.name] = (
                each.range[1] - each.range[0] if each.range else baseline if baseline > 1e-12 else 1
            )
    return {link: abs(link.weight) * scale[link.source] / scale[link.target] for link in model.links}


def without(model, dropped):
    links = (
        replace(link, weight=0) if link in dropped and not link.selective else link for link in model.links
    )
    return replace(model, links=tuple(links))


@given(any_cases(), st.sampled_from([None, 0.1, 0.5, 1]), st.sampled_from([None, 1, 2]), st.booleans())
def test_pruning_equals_zero_weights(case, below, top, limited):
    model, scenario = case
    try:
        size = sizes(model)
    except naive.KnifeEdge:
        reject()
    into = model.concepts[-1].name if limited else None
    dropped, lines = set(), ""
    if below:
        lines += f"prune below {below}" + (f" into {into}\n" if into else "\n")
        dropped |= {link for link in size if size[link] < below * (1 - 1e-9) and into in (None, link.target)}
    if top:
        lines += f"prune top {top}\n"
        for link in size:
            if (
                sum(size[other] * (1 - 1e-9) > size[link] for other in size if other.target == link.target)
                >= top
            ):
                dropped.add(link)
    pruned = cmlang.loads(lines + text(model, scenario)).run(trace=True)
    zeroed = cmlang.loads(text(without(model, dropped), scenario)).run(trace=True)
    assert (pruned.baseline, pruned.blocks) == (zeroed.baseline, zeroed.blocks)


@given(cases(contraction=True), st.integers(0, 5))
def test_links_that_cannot_reach_a_concept_leave_it_as_it_was(case, position):
    model, scenario = case
    name = model.concepts[position % len(model.concepts)].name
    upstream = {name}
    for _ in model.concepts:
        upstream |= {link.source for link in model.links if link.target in upstream and link.weight}
    trimmed = without(model, {link for link in model.links if link.target not in upstream})
    whole, part = (cmlang.loads(text(each, scenario)).run().blocks["s0"] for each in (model, trimmed))
    assert part["values"][name] == pytest.approx(whole["values"][name], abs=1e-9)


@pytest.mark.parametrize(
    ("line", "total"),
    [
        ("below 0.2", 0.9),
        ("below 0.21", 0.5),
        ("top 1", 0.5),
        ("top 2", 0.9),
        ("top 9", 1),
        ("top 1 into a", 1),
    ],
)
def test_ties_and_links_at_the_limit_are_kept(line, total):
    model = cmlang.loads(f"""
        squash = linear
        start = 1
        concept a held
        concept b held
        concept c held
        concept d held
        concept out
        a -> out : 0.5
        b, c -> out : 0.2
        d -> out : 0.1
        prune {line}
    """)
    assert model.run().baseline["values"]["out"] == pytest.approx(total)


def test_dendritic_sizes_allow_for_units():
    # The sizes are 0.001 x 5000 / 10 = 0.5 and 0.5 x 1 / 10 = 0.05.
    model = cmlang.loads("""
        rule = dendritic
        layer causes {
          concept pay = 5000
          concept share = 0.5 in 0..1
        }
        layer effects { concept score = 10 }
        pay -> score : 0.001
        share -> score : 0.5
        prune below 0.1 into effects
        scenario s {
          raise pay by 1000
          raise share by 0.5
        }
    """)
    assert model.run().blocks["s"]["change"]["score"] == pytest.approx(1)


def test_pruning_that_leaves_a_strong_loop_is_an_error():
    # The eigenvalues of [[1.2, -1], [1, -0.8]] are 0.2, but without its smaller links only 1.2 is left.
    source = (
        "rule = dendritic\nconcept a = 1\nconcept b = 1\na -> a : 1.2\nb -> a : -1\na -> b : 1\nb -> b : -0.8"
    )
    with pytest.raises(CmError, match=r"gain of 1\.2"):
        cmlang.loads(source + "\nprune top 1")
