"""One concept's learned weights, and how well its data pin them down."""

from typing import NamedTuple

import numpy as np

from cmlang import limits
from cmlang.arrays import Floats, Ints
from cmlang.diagnostics import CmError, Place, error
from cmlang.learn.equations import Equation, Problem
from cmlang.learn.lasso import lasso
from cmlang.learn.least_squares import first_guess, least_squares, noise, selective_least_squares
from cmlang.linear import Triangle, triangle
from cmlang.text import counted, link_text, listed, spell


class Estimate(NamedTuple):
    """`weights` end with any intercept. `free` are those with an error, whose covariance is root @ root.T.

    `observed` and `fitted` are for `rows`, in the user's units. `spare` is the rows less the weights fitted.
    """

    weights: Floats
    low: Floats
    high: Floats
    free: Ints
    root: Floats
    rows: Ints
    observed: Floats
    fitted: Floats
    spare: int

    @property
    def correlations(self) -> Floats:
        """Of the `free` weights' errors."""
        directions = self.root / np.linalg.norm(self.root, axis=1, keepdims=True).clip(1e-300)
        correlations: Floats = directions @ directions.T
        return correlations

    @property
    def stderr(self) -> Floats:
        """NaN where there is none."""
        stderr = np.full(len(self.weights), np.nan)
        stderr[self.free] = np.linalg.norm(self.root, axis=1)
        return stderr


def posed(equation: Equation, rows: Ints) -> tuple[Problem, Ints]:
    problem, used = equation.problem(rows)
    if not len(used):
        name = spell(equation.form.concepts.names[equation.concept])
        hint = "look for gaps in these columns, and for rows that are too few for the delays"
        raise error(f"no row of the data has {name} together with all that feeds it", _place(equation), hint)
    return problem, used


def solved(equation: Equation, problem: Problem, method: str) -> Floats:
    if method == "lasso":
        return lasso(problem)
    guess = told_apart(equation, problem)
    return (selective_least_squares if method == "auto" else least_squares)(problem, guess)


def told_apart(equation: Equation, problem: Problem) -> Triangle:
    """The first guess, or an error if the data cannot tell the weights apart."""
    count, rows = problem.columns.shape
    if rows < count:
        raise _untold(equation, np.arange(count), f"from {counted(rows, 'row')}")
    guess = first_guess(problem)
    # Rows at a squash's ends count for little in the guess, which can look like a tie that is none.
    if len(guess.tied()) and len(tied := triangle(problem.columns, problem.target).tied()):
        raise _untold(equation, tied, "since their columns move together or not at all")
    return guess


def estimate(equation: Equation, problem: Problem, rows: Ints, weights: Floats, method: str) -> Estimate:
    free = np.flatnonzero(((weights != 0) | (method == "least_squares")) & (problem.low < problem.high))
    fitted, root = problem.predicted(weights), np.zeros((0, 0))
    slopes, residuals = problem.curve.slope(fitted), problem.target - fitted
    # A row that is rightly cut to an end of its range says nothing about the size of the noise.
    telling = (slopes > 0) | (residuals != 0) | problem.curve.saturates | (not problem.curve.smooth)
    spare = int(telling.sum()) - len(free)
    if spare > 0 and len(free) and problem.curve.smooth:
        factor = triangle(problem.columns[free] * slopes, residuals)
        if not len(factor.tied()):
            root = noise(residuals[telling], len(free)) * factor.root()
    if not max(np.abs(weights).max(), np.abs(root).max(initial=0)) <= limits.MAGNITUDE:
        name = spell(equation.form.concepts.names[equation.concept])
        message = f"a weight into {name}, or its error, would be beyond the limit of {limits.MAGNITUDE:g}"
        raise error(message, _place(equation), "give its columns units of more like size")
    observed, fitted = equation.to_units(problem.target), equation.to_units(fitted)
    spare, free = (spare if len(free) else len(rows)), free[: len(root)]
    return Estimate(weights, problem.low, problem.high, free, root, rows, observed, fitted, spare)


def unknown_names(equation: Equation) -> list[str]:
    names, links = equation.form.concepts.names, equation.form.map.links
    target = spell(names[equation.concept])
    written = [
        link_text(names[links.source[link]], names[equation.concept], int(links.delay[link]))
        for link in equation.links[equation.open].tolist()
    ]
    return written + [f"the intercept of {target}"] * equation.intercept


def _place(equation: Equation, unknown: int = 0) -> Place:
    links = equation.links[equation.open]
    if unknown < len(links):
        return equation.form.map.links.place(int(links[unknown]))
    return equation.form.concepts[equation.concept].places["bias"]


def _untold(equation: Equation, unknowns: Ints, why: str) -> CmError:
    names = unknown_names(equation)
    which = listed([names[at] for at in unknowns.tolist()], most=8)
    verb = "learn" if len(unknowns) == 1 else "tell apart"
    message = f"the data cannot {verb} {which}{' ' if why.startswith('from') else ', '}{why}"
    hint = "give some of them a number, add rows, or let the lasso choose: fit { method = lasso }"
    return error(message, _place(equation, int(unknowns[0])), hint)
