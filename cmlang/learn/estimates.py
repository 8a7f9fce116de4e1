"""One concept's learned weights, and how well its data pin them down."""

from typing import NamedTuple

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.diagnostics import CmError, Place, error
from cmlang.learn.equations import Equation, Problem
from cmlang.learn.lasso import lasso
from cmlang.learn.least_squares import first_guess, least_squares, linearised, noise, selective_least_squares
from cmlang.linear import triangle
from cmlang.text import counted, link_text, listed, spell


class Estimate(NamedTuple):
    """`weights` end with any intercept. `free` are those with an error, whose covariance is root @ root.T.

    `observed` and `fitted` are for `rows`, in the user's units.
    """

    weights: Floats
    low: Floats
    high: Floats
    free: Ints
    root: Floats
    rows: Ints
    observed: Floats
    fitted: Floats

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
    count, rows = problem.columns.shape
    if rows < count:
        raise _untold(equation, np.arange(count), f"from {counted(rows, 'row')}")
    guess = first_guess(problem)
    # Rows at a squash's ends count for little in the guess, which can look like a tie that is none.
    if len(guess.tied()) and len(tied := triangle(problem.columns, problem.target).tied()):
        raise _untold(equation, tied, "since their columns move together or not at all")
    return (selective_least_squares if method == "auto" else least_squares)(problem, guess)


def estimate(equation: Equation, problem: Problem, rows: Ints, weights: Floats, method: str) -> Estimate:
    free = np.flatnonzero(((weights != 0) | (method == "least_squares")) & (problem.low < problem.high))
    fitted, root = problem.predicted(weights), np.zeros((0, 0))
    if len(rows) > len(free) > 0 and problem.curve.smooth:
        rest = np.where(np.isin(np.arange(len(weights)), free), 0.0, weights)
        own = problem.only(free)._replace(known=problem.known + rest @ problem.columns)
        factor, residuals = linearised(own, weights[free])
        if not len(factor.tied()):
            root = noise(residuals, len(free)) * factor.root()
    observed, fitted = equation.to_units(problem.target), equation.to_units(fitted)
    return Estimate(weights, problem.low, problem.high, free[: len(root)], root, rows, observed, fitted)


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
