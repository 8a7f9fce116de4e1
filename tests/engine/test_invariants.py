"""What must hold of every map: bounds, and indifference to order, names and company."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cmlang
from tests import naive
from tests.generated import any_cases, cases, text


def runs(source, *blocks):
    result = cmlang.loads(source).run(*blocks, trace=True)
    return {"baseline": result.baseline, **result.blocks}


@given(any_cases())
def test_no_value_leaves_its_range_and_no_update_its_squash(case):
    model, scenario = case
    found = runs(text(model, scenario))
    for concept in model.concepts:
        output = naive.OUTPUTS.get(naive.squash_of(model, concept)[0])
        if concept.range:
            low, high = concept.range
            assert all(low <= x <= high for run in found.values() for x in run["trace"][concept.name])
        elif output and not concept.held and not naive.is_driver(model, concept):
            assert all(output[0] <= x <= output[1] for x in found["baseline"]["trace"][concept.name][1:])


@given(cases(["dendritic"], contraction=True))
def test_a_linear_change_is_at_most_the_sum_over_paths(case):
    model, scenario = case
    concepts = tuple(replace(concept, squash=None) for concept in model.concepts)
    model = replace(model, squash=("linear", 1), concepts=concepts)
    raises = tuple(replace(each, percent=False) for each in scenario.raises)
    bound = dict.fromkeys((concept.name for concept in concepts), 0.0)
    for each in raises:
        bound[each.concept] += abs(each.amount) * (each.at[1] - each.at[0] + 1 if each.at else 1)
    # `reach` is the sum over the paths of one length, and shrinks by 0.7 or more with each link.
    reach = dict(bound)
    for _ in range(100):
        reach = {
            name: sum(abs(link.weight) * reach[link.source] for link in model.links if link.target == name)
            for name in bound
        }
        bound = {name: bound[name] + reach[name] for name in bound}
    changes = runs(text(model, naive.Scenario(raises=raises)))["s0"]["change_trace"]
    for name, path in changes.items():
        assert max(map(abs, path)) <= bound[name] + 1e-9


@given(any_cases(count=2), st.randoms(use_true_random=True))
def test_reordering_lines_changes_no_bit(case, random):
    shuffled = runs(text(*case, order=lambda lines: random.sample(lines, len(lines))))
    for block, run in runs(text(*case)).items():
        for each in (run, shuffled[block]):  # cuts are listed in the order of declaration
            each["cuts"].sort(key=lambda cut: (cut["at"], cut["concept"]))
        assert shuffled[block] == run


@given(cases(contraction=True), st.permutations(["cost", "step", "in", "goal", "Zé", "मछली"]))
def test_renaming_changes_nothing(case, new_names):
    names = dict(zip("abcdef", new_names, strict=True))
    renamed = runs(text(*case, names=names.get))
    for block, run in runs(text(*case)).items():
        expected = {names[name]: value for name, value in run["values"].items()}
        assert renamed[block]["values"] == pytest.approx(expected, abs=1e-9)


@given(cases(contraction=True, count=4))
def test_a_batch_equals_its_runs_one_by_one(case):
    model = cmlang.loads(text(*case))
    for name, together in model.run().blocks.items():
        alone = model.run(name).blocks[name]
        assert together["status"] == alone["status"]
        assert together["values"] == pytest.approx(alone["values"], abs=1e-9)
