"""Random small goals. Their numbers are round, so that ties and degenerate vertices are common."""

from dataclasses import replace
from random import Random

import numpy as np
from hypothesis import strategies as st

from tests.studies.plans import oracle
from tests.studies.plans.cases import Case, Circumstance, Concept, Condition, Lever, Link

_STEPS = [(0, 1), (0, 2), (0, 2), (0, 3), (-1, 1), (-1, 2), (-2, 0), (1, 2), (-2, -1), (1, 1), (0, 2.5)]


def cases(**kinds) -> st.SearchStrategy[Case]:
    return st.integers(0, 2**32).map(lambda seed: random_case(Random(seed), **kinds))


def random_case(random: Random, whole: float = 1.0, ranges: float = 0.5) -> Case:
    """`whole` and `ranges` are the shares of levers and of concepts that have them."""
    periods = random.randint(1, 3)
    concepts = tuple(_concept(random, f"c{at}", ranges) for at in range(random.randint(2, 6)))
    movable = concepts if random.random() < 0.4 else concepts[: min(3, len(concepts) - 1)]
    chosen = random.sample(movable, random.randint(1, min(len(movable), 3, 6 // periods)))
    levers = tuple(_lever(random, concept.name, periods, whole) for concept in chosen)
    circumstances = tuple(
        Circumstance(word, concept.name, amount, _span(random, periods))
        for concept in concepts
        for word, amount in (("hold", random.randint(0, 2)), ("raise", random.randint(-3, 3)))
        if random.random() < 0.08
    )
    case = Case(periods, concepts, _links(random, concepts), levers, circumstances=circumstances)
    return _with_demands(random, case)


def _concept(random: Random, name: str, ranges: float) -> Concept:
    value = random.choice([None, 0, 1, 2, 2])
    bias = random.choice([None, None, None, 0, 1])
    ends = (random.choice([0, 0, -2, -20]), random.choice([2, 3, 5, 20]))
    return Concept(
        name, value, 0 if value is None and bias is None else bias, ends if random.random() < ranges else None
    )


def _links(random: Random, concepts: tuple[Concept, ...]) -> tuple[Link, ...]:
    """With links that point back, the weights into a concept add up to less than 1, so loops settle."""
    loops, links = random.random() < 0.3, []
    for at, target in enumerate(concepts):
        sources = [
            source.name
            for before, source in enumerate(concepts)
            if random.random() < (0.65 if before < at else 0.25 * loops)
        ]
        for source in sources:
            size = random.choice([0.5, 0.75]) / 2 ** (len(sources) - 1).bit_length()
            weight = random.choice([1, 1, -1]) * (size if loops else random.choice([0.5, 1, 1, 2]))
            links.append(Link(source, target.name, weight, random.choice([0, 0, 0, 0, 1, 2])))
        source = random.choice([target, random.choice(concepts)])
        if source.value is not None and source.name not in sources and random.random() < 0.25:
            links.append(Link(source.name, target.name, random.choice([1, 1, -0.5]), 1))
    return tuple(links)


def _span(random: Random, periods: int) -> tuple[int, int]:
    first = random.randint(1, periods)
    return first, random.randint(first, periods)


def _lever(random: Random, name: str, periods: int, whole: float) -> Lever:
    return Lever(
        name,
        random.choice(_STEPS),
        cost=random.choice([0, 1, 1, 1, 2, 3]),
        upkeep=random.choice([0, 0, 0, 0.5, 1]),
        whole=random.random() < whole,
        total=(random.randint(-2, 1), random.randint(1, 4)) if random.random() < 0.2 else None,
        at=_span(random, periods) if random.random() < 0.2 else None,
    )


def _with_demands(random: Random, case: Case) -> Case:
    """The demands lie near what one random plan gives, so most can be met and few are trivial."""
    witness = random.choice(oracle.whole_plans(case))[None]
    uncut, _ = oracle.simulate(case, witness)
    late = [*case.concepts, *case.concepts[-2:] * 3]
    aim = (random.choice(late).name, random.choice([1, -1])) if random.random() < 0.3 else None
    conditions = []
    for concept in random.sample(late, random.randint(0 if aim else 1, 3)):
        word, test = random.choice(["reach", "reach", "keep"]), random.choice([">=", ">=", "<=", "="])
        at = random.randint(1, case.periods) if random.random() < 0.3 else None
        condition = Condition(word, concept.name, test, 0, at)
        path = uncut[concept.name][0, oracle.judged_periods(case, condition)]
        bound = round(4 * (path.max() if test == "<=" else path.min())) / 4 + random.choice([0] * 8 + [-1, 1])
        bound = float(np.clip(bound, *concept.range or (None, np.inf)))
        if (condition := replace(condition, bound=bound)) not in conditions:
            conditions.append(condition)
    spent = oracle.costs(case, witness)[0].tolist()
    return replace(
        case,
        conditions=tuple(conditions),
        aim=aim,
        budget=max(0, sum(spent) + random.randint(-2, 1)) if random.random() < 0.3 else None,
        period_budget=random.choice([None] * 6 + [(max(spent),), tuple(spent)]),
    )
