"""Learns every `?` of a map."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.diagnostics import CmError, Report, error
from cmlang.engine.form import MatrixForm
from cmlang.ir.learning import Fit
from cmlang.ir.links import FROM_FIT
from cmlang.ir.maps import JointError, Map
from cmlang.learn.equations import Equation, History
from cmlang.learn.estimates import Estimate, estimate, posed, solved, told_apart
from cmlang.learn.genetic import batches, genetic
from cmlang.text import spell
from cmlang.workers import Workers


class Learned(NamedTuple):
    """One estimate and one method for each equation."""

    map: Map
    equations: list[Equation]
    estimates: list[Estimate]
    methods: list[str]


def learn(map: Map, fit: Fit, workers: Workers, report: Report) -> Learned:
    history = History(fit, MatrixForm(map))
    concepts = sorted({*map.links.target[map.links.to_learn].tolist(), *map.concepts.open_biases.tolist()})
    equations = [Equation(history, concept) for concept in concepts]
    for equation in equations:
        with report:
            for needed in (equation.concept, *equation.sources[~history.known[equation.sources]].tolist()):
                history.supply(needed, equation.concept)
    report.stop_on_errors()
    methods = [_method(equation, fit) for equation in equations]
    rows = np.flatnonzero(~fit.is_test)
    estimates: dict[int, Estimate] = {}
    direct = [at for at, method in enumerate(methods) if method != "genetic"]
    work = partial(_one, equations, methods, rows)
    for at, found in zip(direct, workers.map(work, direct, "Learning weights"), strict=True):
        if isinstance(found, CmError):
            report.add(*found.diagnostics)
        else:
            estimates[at] = found
    report.stop_on_errors()
    bred = [at for at, method in enumerate(methods) if method == "genetic"]
    estimates.update(zip(bred, _bred([equations[at] for at in bred], rows, fit, workers), strict=True))
    ordered = [estimates[at] for at in range(len(equations))]
    return Learned(_with_estimates(map, equations, ordered), equations, ordered, methods)


def _method(equation: Equation, fit: Fit) -> str:
    method = fit.settings.method
    if not equation.curve.smooth and method in ("least_squares", "lasso"):
        name, squash = spell(equation.form.concepts.names[equation.concept]), equation.curve.squash.name
        raise error(
            f"{method} needs a slope, and {name} is {squash}", fit.place, "use method = genetic, or auto"
        )
    if method != "auto":
        return method
    if not equation.curve.smooth:
        return "genetic"
    return "least_squares" if equation.form.settings.dendritic else "auto"


def _one(equations: Sequence[Equation], methods: Sequence[str], rows: Ints, at: int) -> Estimate | CmError:
    try:
        problem, used = posed(equations[at], rows)
        return estimate(
            equations[at], problem, used, solved(equations[at], problem, methods[at]), methods[at]
        )
    except CmError as fault:
        return fault


def _bred(equations: Sequence[Equation], rows: Ints, fit: Fit, workers: Workers) -> list[Estimate]:
    posed_ones = [posed(equation, rows) for equation in equations]
    for equation, (problem, _) in zip(equations, posed_ones, strict=True):
        if equation.form.settings.dendritic and equation.curve.smooth:
            told_apart(equation, problem)
    problems, settings = [problem for problem, _ in posed_ones], fit.settings
    groups = batches(problems, settings.population)

    def breed(group: list[int]) -> list[Floats]:
        seed = [equations[0].form.settings.seed, group[0]]
        return genetic([problems[at] for at in group], settings.population, settings.generations, seed)

    weights: dict[int, Floats] = {}
    for group, found in zip(groups, workers.map(breed, groups, "Breeding weights"), strict=True):
        weights.update(zip(group, found, strict=True))
    return [estimate(equations[at], *posed_ones[at], weights[at], "genetic") for at in range(len(equations))]


def _with_estimates(map: Map, equations: Sequence[Equation], estimates: Sequence[Estimate]) -> Map:
    weight, stated, each = map.links.weight.copy(), map.links.stated.copy(), list(map.concepts.each)
    keys, errors, marker = map.links.keys(), [], np.full(1, None)
    marker[0] = FROM_FIT
    for equation, found in zip(equations, estimates, strict=True):
        links, concept = equation.links[equation.open], equation.concept
        weight[links], stated[links] = found.weights[: len(links)], None
        if each[concept].learns_bias:
            each[concept] = replace(each[concept], bias=float(found.weights[-1]))
        # An observed concept moves from its own value, so its intercept has no part in a run.
        acts = (found.free < len(links)) | each[concept].learns_bias
        drawn = found.free[acts]
        if len(drawn):
            own = links[drawn[drawn < len(links)]]
            stated[own] = marker
            ends = found.weights[drawn], found.low[drawn], found.high[drawn]
            errors.append(JointError(concept, keys[own], found.spare, found.root[acts], *ends))
    links_now = replace(map.links, weight=weight, stated=stated)
    return replace(
        map, concepts=replace(map.concepts, each=tuple(each)), links=links_now, errors=tuple(errors)
    )
