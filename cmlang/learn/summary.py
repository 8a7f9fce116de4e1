"""What a fit found, as plain data, and how it does on the test rows."""

from typing import NotRequired, TypedDict

import numpy as np

from cmlang.arrays import Floats, group_positions, number_distinct
from cmlang.diagnostics import Report
from cmlang.ir.learning import Fit
from cmlang.learn.caveats import caveats, half_widths
from cmlang.learn.fit import Learned
from cmlang.learn.intercepts import warn_of_intercepts
from cmlang.text import counted, listed, spell

_MOST_SWEEPS = 200

# At 95%, the true weight is within `margin` of the estimate.
FitLink = TypedDict(
    "FitLink",
    {"from": str, "to": str, "after": int, "weight": float, "stderr": float | None, "margin": float | None},
)


class Errors(TypedDict):
    """Root mean squared errors on the test rows. `naive` is that of "the same as the row before"."""

    rows: int
    one_step: float | None
    free_running: float | None
    naive: float | None


class FitConcept(TypedDict):
    method: str
    rows: int
    r2: float | None
    rmse: float
    intercept: float | None
    intercept_stderr: float | None
    test: NotRequired[Errors]


class FitResult(TypedDict):
    data: str
    method: str
    links: list[FitLink]
    concepts: dict[str, FitConcept]
    ranges: dict[str, list[float]]
    test: NotRequired[Errors]
    notes: list[str]


def _number(value: float) -> float | None:
    return float(value) + 0.0 if np.isfinite(value) else None


def summary(learned: Learned, fit: Fit, report: Report) -> FitResult:
    concepts, links = learned.map.concepts, learned.map.links
    names, rank = concepts.names, np.argsort(concepts.listing)
    result = FitResult(
        data=fit.frame.name,
        method=fit.settings.method,
        links=[],
        concepts={},
        ranges={names[at]: [concepts.low[at], concepts.high[at]] for at in fit.inferred},
        notes=list(caveats(learned)),
    )
    found = zip(learned.equations, learned.estimates, learned.methods, strict=True)
    for equation, estimate, method in sorted(found, key=lambda each: rank[each[0].concept]):
        own, stderr, target = equation.links[equation.open], estimate.stderr, names[equation.concept]
        order = np.argsort(rank[links.source[own]], kind="stable")
        columns = (
            links.source[own][order],
            links.delay[own][order],
            estimate.weights[order] + 0.0,
            stderr[order],
            half_widths(estimate)[order],
        )
        result["links"] += [
            {
                "from": names[source],
                "to": target,
                "after": delay,
                "weight": weight,
                "stderr": se if se == se else None,
                "margin": margin if margin == margin else None,
            }
            for source, delay, weight, se, margin in zip(
                *(column.tolist() for column in columns), strict=True
            )
        ]
        squares, total = np.mean((estimate.observed - estimate.fitted) ** 2), np.var(estimate.observed)
        result["concepts"][target] = FitConcept(
            method=method,
            rows=len(estimate.rows),
            r2=_number(1 - squares / total) if total > 0 else None,
            rmse=float(np.sqrt(squares)),
            intercept=_number(estimate.weights[-1]) if equation.intercept else None,
            intercept_stderr=_number(stderr[-1]) if equation.intercept else None,
        )
    _warn_of_gaps(learned, fit, report)
    warn_of_intercepts(learned, report)
    if fit.is_test.any():
        _add_test(result, learned, fit)
    return result


def _warn_of_gaps(learned: Learned, fit: Fit, report: Report) -> None:
    lost = {}
    for equation, estimate in zip(learned.equations, learned.estimates, strict=True):
        if count := int((equation.reachable & ~fit.is_test).sum()) - len(estimate.rows):
            lost[learned.map.concepts.names[equation.concept]] = count
    if lost:
        which = listed([f"{counted(count, 'row')} for {spell(name)}" for name, count in lost.items()], most=5)
        report.warn(
            f"the fit leaves out rows with a missing value: {which}", fit.place, "fill them in if you can"
        )


def _free_run(learned: Learned, fit: Fit) -> Floats:
    """In the test rows, learned and computed concepts read each other, and the data for the rest."""
    history = learned.equations[0].history
    state, tested = history.state.copy(), np.flatnonzero(fit.is_test)
    moving = [(equation, np.zeros(0)) for equation in history.computed.values()]
    moving += zip(learned.equations, (estimate.weights for estimate in learned.estimates), strict=True)
    own = np.array([equation.concept for equation, _ in moving])
    steps, step_of = number_distinct(fit.frame.clock.step[tested])
    for group in group_positions(step_of, len(steps)):
        rows = tested[group]
        state[own[:, None], rows] = np.nan_to_num(state[own[:, None], history.earlier(1)[rows]])
        for _ in range(_MOST_SWEEPS if history.form.settings.dendritic else 1):
            before = state[own[:, None], rows]
            for equation, weights in moving:
                values = equation.next_state(weights, rows, state)
                # A gap in an input would end the run, so the data start it again.
                state[equation.concept, rows] = np.where(
                    np.isnan(values), history.state[equation.concept, rows], values
                )
            if np.allclose(before, state[own[:, None], rows], rtol=1e-12, atol=0, equal_nan=True):
                break
    return state


def _add_test(result: FitResult, learned: Learned, fit: Fit) -> None:
    """The errors of all concepts together are on the scale that links read."""
    history, rows = learned.equations[0].history, np.flatnonzero(fit.is_test)
    state, everything = history.state, []
    in_sequence = fit.frame.is_sequential
    with np.errstate(over="ignore", invalid="ignore"):
        free = _free_run(learned, fit) if in_sequence else np.nan * state
        before = history.earlier(1)[rows] if in_sequence else np.full(len(rows), -1)
        for equation, estimate in zip(learned.equations, learned.estimates, strict=True):
            at = equation.concept
            guesses = equation.next_state(estimate.weights, rows, state), free[at, rows], state[at, before]
            misses = np.array(guesses) - state[at, rows]
            everything.append(misses := misses[:, ~np.isnan(misses[0])])
            result["concepts"][learned.map.concepts.names[at]]["test"] = _errors(misses * history.scale[at])
        result["test"] = _errors(np.hstack(everything))
    result["test"]["rows"] = len(rows)


def _errors(misses: Floats) -> Errors:
    known = [each[~np.isnan(each)] for each in misses]
    one_step, free, naive = (_number(np.sqrt(np.mean(each**2))) if len(each) else None for each in known)
    return Errors(rows=misses.shape[1], one_step=one_step, free_running=free, naive=naive)
