"""A goal with one of its lines relaxed, or left out."""

from collections.abc import Iterator
from dataclasses import replace

from tests.studies.plans.cases import Case


def _swapped(items: tuple, at: int, *new) -> tuple:
    return (*items[:at], *new, *items[at + 1 :])


def _budget_texts(case: Case) -> list[str]:
    budgets = case.period_budget or ()
    return [
        f"period_budget = {most:g}" + (f" at {at}" if len(budgets) > 1 else "")
        for at, most in enumerate(budgets, 1)
    ]


def relaxations(case: Case, by: float) -> Iterator[tuple[str, Case]]:
    """Each limit's text with the relaxed goal. A limit with two sides comes twice."""
    for at, each in enumerate(case.conditions):
        (ends,) = (concept.range or (None, None) for concept in case.concepts if concept.name == each.name)
        tests = [test for test, end in zip((">=", "<="), ends, strict=True) if end != each.bound]
        sides = [replace(each, test=test) for test in tests] if each.test == "=" else [each]
        for side, condition in enumerate(sides):
            looser = replace(condition, bound=each.bound + (by if condition.test == "<=" else -by))
            conditions = _swapped(case.conditions, at, *_swapped(tuple(sides), side, looser))
            yield each.text, replace(case, conditions=conditions)
    if case.budget is not None:
        yield f"budget = {case.budget:g}", replace(case, budget=case.budget + by)
    for at, text in enumerate(_budget_texts(case)):
        budgets = _swapped(case.period_budget, at, case.period_budget[at] + by)
        yield text, replace(case, period_budget=budgets)
    for at, lever in enumerate(case.levers):
        low, high = lever.step
        changes = [(f"step >= {low:g}", {"step": (low - by, high)})] if low else []
        changes += [(f"step <= {high:g}", {"step": (low, high + by)})] if high else []
        if lever.total:
            low, high = lever.total
            ends = [(low - by, high), (low, high + by)]
            changes += [(f"total {low:g}..{high:g}", {"total": total}) for total in ends]
        for text, change in changes:
            levers = _swapped(case.levers, at, replace(lever, **change))
            yield f"{lever.name} {text}", replace(case, levers=levers)


def with_only(case: Case, texts: set[str]) -> Case:
    """The goal without the conditions, budgets and totals that are not named."""
    budgets = zip(case.period_budget or (), _budget_texts(case), strict=True)
    return replace(
        case,
        conditions=tuple(each for each in case.conditions if each.text in texts),
        budget=case.budget if case.budget is not None and f"budget = {case.budget:g}" in texts else None,
        period_budget=tuple(most if text in texts else 1e9 for most, text in budgets),
        levers=tuple(
            v
            if v.total and f"{v.name} total {v.total[0]:g}..{v.total[1]:g}" in texts
            else replace(v, total=None)
            for v in case.levers
        ),
    )
