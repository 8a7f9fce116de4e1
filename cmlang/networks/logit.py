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
        with warnings.catch_warnings(action="ignore"):
            try:
                found = discrete_model.Logit(target, design @ root).fit(disp=False, maxiter=60, tol=1e-10)
            except np.linalg.LinAlgError:
                found = None
        if found is None or not np.abs(design @ root @ found.params).max() < 15:
            _refuse_separation(lesson, names, design, target)
        if found is None or not found.mle_retvals["converged"] or found.normalized_cov_params is None:
            raise lesson.fault(
                "the coefficients do not settle", "drop an input that nearly decides the class"
            )
        weights, stderr = root @ found.params, np.sqrt(((root @ found.cov_params()) * root).sum(axis=1))
        details = inference(names, weights, stderr, np.inf)
        with np.errstate(over="ignore"):
            details["odds_ratios"] = dict(zip(names, map(finite, np.exp(weights)), strict=True))
        details["positive"], details["pseudo_r2"] = classes[1], finite(found.prsquared)
        return Learned({"weights": weights, "cutoff": lesson.network.settings.cutoff}, details)

    def _chance(self, state: State, x: Floats) -> Floats:
        chance: Floats = 0.5 + 0.5 * np.tanh(with_ones(x, True) @ state["weights"] / 2)
        return chance

    def answer(self, state: State, x: Floats) -> Floats:
        chance = self._chance(state, x)
        return np.column_stack([2 * state["cutoff"] - chance, chance])

    def columns(self, state: State, coding: Coding, x: Floats) -> dict[str, list[Any]]:
        return {"chance": self._chance(state, x).tolist()}

    def describe(self, result: Details) -> list[Listing | str]:
        note = f"The coefficients are log odds of {result['targets'][0]} = {result['positive']}."
        return [coefficient_listing(result, ("odds ratio", "odds_ratios")), note]


def _refuse_separation(lesson: Lesson, names: list[str], design: Floats, target: Floats) -> None:
    """The estimates are infinite exactly if some weights, not all idle, put no row on its wrong side."""
    from scipy.optimize import linprog

    centred = design - design.mean(axis=0) * (np.arange(len(names)) > 0)
    signed = centred / np.abs(centred).max(axis=0) * (2 * target - 1)[:, None]
    # Of such weights, those with the least sum of sizes name the fewest inputs.
    both, sizes = np.hstack([signed, -signed]), np.tile(np.arange(len(names)) > 0, 2).astype(float)
    found = linprog(sizes, -both, np.zeros(len(both)), both.mean(axis=0)[None], [1.0])
    if found.status == 0:
        weights = np.abs(np.subtract(*found.x.reshape(2, -1)))[1:]
        which = listed([name for name, size in zip(names[1:], weights, strict=True) if size > 1e-7], most=8)
        message = f"perfect separation: the class follows from {which} without fail, in some or all rows"
        raise lesson.fault(
            f"{message}, so the odds ratios would be infinite", "drop such an input, or add rows"
        )
