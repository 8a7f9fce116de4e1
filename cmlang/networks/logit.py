"""Logistic regression for two classes. It gives the chance of the later one in order, such as yes or 1."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from cmlang.arrays import Floats
from cmlang.ir.settings import SettingType, setting
from cmlang.networks.base import Common, Details, Kind, Learned, Lesson, Listing, State
from cmlang.networks.coding import Coding
from cmlang.networks.coefficients import checked_design, coefficient_listing, inference, with_ones
from cmlang.networks.scores import finite
from cmlang.text import listed

_MOST_NAMED = 8


@dataclass(frozen=True)
class LogitSettings(Common):
    cutoff: float = setting(
        0.5, SettingType("share", 0, 1), "the chance above which a row gets the later class"
    )


class Logit(Kind):
    settings, tasks, test = LogitSettings, ("classify",), 0.0

    def standardises(self, settings: Any) -> bool:
        return False

    def omits_first_word(self, settings: Any, first_text: bool) -> bool:
        return True

    def train(self, lesson: Lesson) -> Learned:
        from statsmodels.discrete import discrete_model

        classes, target = lesson.coding.classes, lesson.y[:, 1]
        if len(classes) > 2:
            message = (
                f"logit tells two classes apart, and there are {len(classes)}: {listed(classes, most=6)}"
            )
            raise lesson.fault(message, "keep two of them with a where line in the data block")
        names, design, root = checked_design(lesson, intercept=True)
        # On orthonormal columns Newton's method works alike in any units.
        root = root * np.sqrt(len(design))
        level = design @ root
        with warnings.catch_warnings(action="ignore"):
            try:
                model = discrete_model.Logit(target, level, check_rank=False)
                found = model.fit(disp=False, maxiter=60, tol=1e-10)
                residuals = target - found.predict()
            except np.linalg.LinAlgError:
                found = None
        if found is None or not _proves_overlap(level, residuals):
            _refuse_separation(lesson, names, design, target)
        if found is None or not found.mle_retvals["converged"] or found.normalized_cov_params is None:
            raise lesson.fault(
                "the coefficients do not settle", "drop an input that nearly decides the class"
            )
        weights, stderr = root @ found.params, np.sqrt(((root @ found.cov_params()) * root).sum(axis=1))
        details = inference(names, weights, stderr, np.inf)
        with np.errstate(over="ignore"):
            details["odds_ratios"] = dict(zip(names, map(finite, np.exp(weights)), strict=True))
        # McFadden's. With only an intercept, each row's chance is its class's share.
        counts = lesson.y.sum(axis=0)
        likelihood = -np.logaddexp(0, (1 - 2 * target) * (level @ found.params)).sum()
        details["pseudo_r2"] = finite(1 - likelihood / (counts @ np.log(counts / len(target))))
        details["positive"] = classes[1]
        return Learned({"weights": weights, "cutoff": lesson.network.settings.cutoff}, details)

    def _chance(self, state: State, x: Floats) -> Floats:
        chance: Floats = 0.5 + 0.5 * np.tanh(with_ones(x) @ state["weights"] / 2)
        return chance

    def answer(self, state: State, x: Floats) -> Floats:
        chance = self._chance(state, x)
        return np.column_stack([2 * state["cutoff"] - chance, chance])

    def columns(self, state: State, coding: Coding, x: Floats) -> dict[str, list[Any]]:
        return {"chance": self._chance(state, x).tolist()}

    def describe(self, result: Details) -> list[Listing | str]:
        note = f"The coefficients are log odds of {result['targets'][0]} = {result['positive']}."
        return [coefficient_listing(result, ("odds ratio", "odds_ratios")), note]


def _proves_overlap(design: Floats, residuals: Floats) -> bool:
    """Along a separating direction, the gradient would be at least the least singular value of `pulls`."""
    pulls = design * residuals[:, None]
    if not np.isfinite(pulls).all():
        return False
    squares = np.linalg.eigvalsh(pulls.T @ pulls)
    return bool(squares[0] > 4 * (pulls.sum(axis=0) ** 2).sum() + 1e-10 * max(1.0, squares[-1]))


def _separating(signed: Floats, columns: list[int]) -> list[int]:
    """Those of these inputs that put no row on its wrong side, with the intercept; none if they cannot."""
    from scipy.optimize import linprog

    both = np.hstack([signed[:, [0, *columns]], -signed[:, [0, *columns]]])
    # Weights with the least sum of sizes name few inputs.
    sizes = np.tile([0.0] + [1.0] * len(columns), 2)
    found = linprog(sizes, -both, np.zeros(len(both)), both.mean(axis=0)[None], [1.0])
    if found.status != 0:
        return []
    weights = np.abs(np.subtract(*found.x.reshape(2, -1)))[1:]
    return [columns[at] for at in np.argsort(weights).tolist() if weights[at] > 1e-7]


def _refuse_separation(lesson: Lesson, names: list[str], design: Floats, target: Floats) -> None:
    """The estimates are infinite exactly if some weights, not all idle, put no row on its wrong side."""
    centred = design - design.mean(axis=0) * (np.arange(len(names)) > 0)
    signed = centred / np.abs(centred).max(axis=0) * (2 * target - 1)[:, None]
    needed = _separating(signed, list(range(1, len(names))))
    for weakest in needed[:-1][:_MOST_NAMED]:
        needed = _separating(signed, [at for at in needed if at != weakest]) or needed
    if needed:
        which = listed([names[at] for at in sorted(needed)], most=_MOST_NAMED)
        message = f"perfect separation: the class follows from {which} without fail, in some or all rows"
        hint = "drop such an input, or add rows"
        raise lesson.fault(f"{message}, so the odds ratios would be infinite", hint)
