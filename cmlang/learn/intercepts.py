"""Warns where the rule puts a fit through the origin, and its data clearly do not go there."""

import numpy as np
from scipy.special import stdtr

from cmlang.arrays import Floats
from cmlang.diagnostics import Report
from cmlang.learn.equations import Equation
from cmlang.learn.estimates import Estimate, unknown_names
from cmlang.learn.fit import Learned
from cmlang.linear import triangle
from cmlang.text import listed, spell

# The p-value under which an intercept is needed, and the one that is enough if it also turns a sign.
_CLEAR, _CLEAR_IF_TURNED = 0.001, 0.05
# A scatter under this share of the target's size is rounding.
_ROUNDING = 1e-9


def warn_of_intercepts(learned: Learned, report: Report) -> None:
    for equation, estimate in zip(learned.equations, learned.estimates, strict=True):
        concept = equation.form.concepts[equation.concept]
        through_origin = equation.form.settings.dendritic and not equation.intercept and concept.bias is None
        if not (through_origin and equation.curve.smooth):
            continue
        p, weights = _with_intercept(equation, estimate)
        turned = np.flatnonzero(weights * estimate.weights < 0).tolist()
        if p < (_CLEAR_IF_TURNED if turned else _CLEAR):
            name, links = spell(concept.name), unknown_names(equation)
            message = f"{name} is fitted with no intercept, but its data need one, so its weights are off"
            if turned:
                message += f": with one, {listed([links[at] for at in turned], most=4)} would change sign"
            hint = f"write: concept {name} bias ?; or bias 0, if it must go through the origin"
            report.warn(message, concept.place, hint)


def _with_intercept(equation: Equation, estimate: Estimate) -> tuple[float, Floats]:
    """The intercept's two-sided p-value by Student's t, and the weights beside it.

    It takes one Gauss-Newton step from the estimate, which is exact for a straight line.
    """
    problem, free = equation.problem(estimate.rows)[0], estimate.free
    fitted, spare = problem.predicted(estimate.weights), estimate.spare - 1
    # Weights that have no error cannot be judged, and the fit's notes say so.
    if spare < 1 or (not len(free) and estimate.weights[problem.low < problem.high].any()):
        return 1.0, estimate.weights
    columns = np.vstack([problem.columns[free], np.ones(len(fitted))]) * problem.curve.slope(fitted)
    residuals = problem.target - fitted
    factor = triangle(columns, residuals)
    if len(factor.tied()):  # its sources already make up a constant
        return 1.0, estimate.weights
    step, weights = factor.solution(), estimate.weights.copy()
    weights[free] += step[:-1]
    left = residuals - step @ columns
    sd = max(np.sqrt(left @ left / spare), _ROUNDING * np.abs(problem.target).max(), 1e-150)
    t = abs(step[-1]) / (sd * np.linalg.norm(factor.root()[-1]))
    return 2 * float(stdtr(spare, -t)), weights.clip(problem.low, problem.high)
