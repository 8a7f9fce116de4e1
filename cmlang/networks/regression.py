"""Ordinary least squares."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.ir.learning import REGRESSION_MEMBERS
from cmlang.ir.settings import YES_OR_NO, setting
from cmlang.networks.base import Common, Details, Kind, Learned, Lesson, Listing, State
from cmlang.networks.coding import Coding
from cmlang.networks.coefficients import checked_design, coefficient_listing, inference, with_ones


@dataclass(frozen=True)
class RegressionSettings(Common):
    intercept: bool = setting(True, YES_OR_NO, "whether the line may miss the origin")


@lru_cache(maxsize=4)
def _member_noise(weights: int, spare: int) -> tuple[Floats, Floats]:
    """A row of normal noise for each member, and the chi that makes it Student's t. The rows overlap."""
    random = np.random.default_rng(0)
    normal = random.standard_normal(REGRESSION_MEMBERS + weights - 1)
    chi = np.sqrt(random.chisquare(spare, REGRESSION_MEMBERS) / spare)
    return np.lib.stride_tricks.sliding_window_view(normal, weights), chi


class Regression(Kind):
    settings, tasks, several_targets, test = RegressionSettings, ("predict",), False, 0.0

    def standardises(self, settings: Any) -> bool:
        return False

    def omits_first_word(self, settings: Any, first_text: bool) -> bool:
        return settings.intercept or not first_text

    def train(self, lesson: Lesson) -> Learned:
        intercept, target = lesson.network.settings.intercept, lesson.y[:, 0]
        names, design, root = checked_design(lesson, intercept)
        # By QR, since a pseudo-inverse loses every digit on NIST's Filip.
        lengths = 2.0 ** np.frexp(np.linalg.norm(design, axis=0))[1]
        q, r = np.linalg.qr(design / lengths)
        weights = np.linalg.solve(r, q.T @ target) / lengths
        residuals, spare = target - design @ weights, len(design) - len(names)
        sd = float(np.sqrt(residuals @ residuals / spare)) if spare else np.nan
        details = inference(names, weights, sd * np.linalg.norm(root, axis=1), spare)
        if not intercept:
            # The R^2 that statistics packages give such a line. It is against 0, not the mean.
            total = target @ target
            details["uncentred_r2"] = float(1 - residuals @ residuals / total) if total else None
        state: State = {"weights": weights, "intercept": intercept}
        return Learned(state | ({"root": root, "sd": sd, "spare": spare} if spare else {}), details)

    def answer(self, state: State, x: Floats) -> Floats:
        answers: Floats = with_ones(x, state["intercept"]) @ state["weights"][:, None]
        return answers

    def member_count(self, state: State) -> int:
        """1 if its error is unknown, or only that of rounding."""
        if "root" not in state:
            return 1
        fitted = np.linalg.norm(np.linalg.solve(state["root"], state["weights"]))
        return REGRESSION_MEMBERS if state["sd"] > 1e-14 * fitted else 1

    def drawn_answer(self, state: State, x: Floats, members: Ints) -> Floats:
        normal, chi = _member_noise(len(state["weights"]), state["spare"])
        misses = np.einsum("ij,ij->i", with_ones(x, state["intercept"]) @ state["root"], normal[members])
        return self.answer(state, x) + np.where(members < 0, 0, state["sd"] * misses / chi[members])[:, None]

    def columns(self, state: State, coding: Coding, x: Floats) -> dict[str, list[Any]]:
        """The interval in which 95% of new values should fall."""
        if "root" not in state:
            return {}
        from scipy.special import stdtrit

        leverage = ((with_ones(x, state["intercept"]) @ state["root"]) ** 2).sum(axis=1)
        reach = stdtrit(state["spare"], 0.975) * state["sd"] * np.sqrt(1 + leverage)
        middle = self.answer(state, x)[:, 0]
        return {"low": (middle - reach).tolist(), "high": (middle + reach).tolist()}

    def describe(self, result: Details) -> list[Listing | str]:
        exact = result["train"]["rows"] == len(result["coefficients"])
        note = (
            "There are as many coefficients as rows. Any data would fit as well, so the errors are unknown."
        )
        shown: list[Listing | str] = [coefficient_listing(result), *[note] * exact]
        if (uncentred := result.get("uncentred_r2")) is not None:
            shown.append(
                f"R² is {uncentred:.4f} against 0, as is usual with no intercept. r2 is against the mean."
            )
        return shown
