"""Goals too large for brute force."""

from dataclasses import replace
from itertools import pairwise
from random import Random

import numpy as np

from tests.studies.plans import oracle
from tests.studies.plans.cases import Case, Concept, Condition, Lever, Link


def tied_levers(count: int, periods: int, target: float, weights=(1,), whole: bool = True) -> Case:
    """Every lever costs 1 for each unit that it adds to y."""
    levers = [Lever(f"x{at}", (0, 5), weights[at % len(weights)], whole=whole) for at in range(count)]
    return Case(
        periods,
        (*(Concept(lever.name, 0) for lever in levers), Concept("y")),
        tuple(Link(lever.name, "y", lever.cost) for lever in levers),
        tuple(levers),
        (Condition("reach", "y", ">=", target),),
    )


def layered(seed: int, width: int, periods: int, effort: float) -> tuple[Case, np.ndarray]:
    """Three layers with mixed signs and a range on every concept, and a plan that meets the goal."""
    random = Random(seed)
    layers = [[f"{letter}{at}" for at in range(width)] for letter in "xmf"]
    links = [
        Link(
            source, target, random.choice([1, 1, 1, -1]) * random.randint(1, 6) / 10, random.choice([0, 0, 1])
        )
        for below, above in pairwise(layers)
        for target in above
        for source in random.sample(below, 4)
    ]
    links += [Link(source, "y", 1 / width) for source in layers[-1]]
    concepts = [Concept(name, random.randint(20, 80), range=(0, 100)) for layer in layers for name in layer]
    levers = tuple(Lever(name, (0, 5), random.randint(1, 3)) for name in layers[0])
    case = Case(periods, (*concepts, Concept("y", 50, range=(0, 100))), tuple(links), levers)
    probes = np.eye(width)[:, None, :].repeat(periods, axis=1)
    witness = np.tile(5 * effort * (oracle.simulate(case, probes)[0]["y"][:, -1] > 50), (1, periods, 1))
    reached = round(float(oracle.simulate(case, witness)[0]["y"][0, -1]) - 0.01, 2)
    return replace(case, conditions=(Condition("reach", "y", ">=", reached),)), witness
