"""Factor analysis by principal axes: a few latent factors behind many columns."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from cmlang import limits
from cmlang.arrays import Floats
from cmlang.charts import Chart, Shades
from cmlang.ir.settings import SettingType, setting, words
from cmlang.networks.base import Common, Details, Kind, Learned, Lesson, Listing, State
from cmlang.networks.coding import Coding
from cmlang.networks.coefficients import checked_design
from cmlang.text import counted, listed

_MOST_DRAWN = 30


@dataclass(frozen=True)
class FactorsSettings(Common):
    count: int | None = setting(
        None, SettingType("whole", 1, limits.INPUTS), "how many factors; by default, the eigenvalues above 1"
    )
    rotate: str = setting("varimax", words("varimax", "quartimax", "oblimin", "none"), "the rotation")


class Factors(Kind):
    settings, tasks, test = FactorsSettings, ("inputs",), 0.0

    def omits_first_word(self, settings: Any, first_text: bool) -> bool:
        return True

    def train(self, lesson: Lesson) -> Learned:
        from statsmodels.multivariate.factor import Factor

        settings, names = lesson.network.settings, lesson.coding.names
        for at in np.flatnonzero(np.ptp(lesson.x, axis=0) == 0)[:1].tolist():
            raise lesson.fault(f"{names[at]} is the same in every training row", "drop it")
        checked_design(lesson._replace(y=lesson.x), intercept=True)
        correlation = lesson.x.T @ lesson.x / len(lesson.x)
        eigenvalues = np.linalg.eigvalsh(correlation)[::-1]
        count = settings.count or max(1, int((eigenvalues > 1).sum()))
        if count >= len(names):
            message = f"{counted(count, 'factor')} need more than {counted(len(names), 'input')}"
            raise lesson.fault(message, "ask for fewer, or add inputs", "count")
        with warnings.catch_warnings(action="ignore"):
            found = Factor(corr=correlation, n_factor=count, nobs=len(lesson.x)).fit(maxiter=500)
            plain = np.real(found.loadings)
            if plain.shape[1] < count or not plain.any(axis=0).all():
                raise lesson.fault(
                    f"the inputs do not share {counted(count, 'factor')}", "ask for fewer", "count"
                )
        loadings = plain if settings.rotate == "none" or count == 1 else _rotated(plain, settings.rotate)
        loadings = loadings * np.sign(loadings[np.abs(loadings).argmax(axis=0), np.arange(count)])
        # loadings = plain @ turn, so the factors' own correlation is (turn' turn)^-1.
        turn = np.linalg.lstsq(plain, loadings)[0]
        between = np.linalg.inv(turn.T @ turn)
        explained = ((loadings @ between) * loadings).mean(axis=0)
        order = np.argsort(-explained, kind="stable")
        loadings, between, explained = loadings[:, order], between[np.ix_(order, order)], explained[order]
        # Thurstone's regression scores.
        weights = np.linalg.solve(correlation, loadings @ between)
        factors, communality = _factor_names(count), (plain**2).sum(axis=1)

        def table(rows: list[str], values: Floats) -> dict[str, dict[str, float]]:
            return {
                name: dict(zip(factors, row, strict=True))
                for name, row in zip(rows, values.tolist(), strict=True)
            }

        details = {
            "loadings": table(names, loadings),
            "explained": dict(zip(factors, explained.tolist(), strict=True)),
            "communality": dict(zip(names, communality.tolist(), strict=True)),
            "correlation": table(factors, between),
            "slopes": table(names, loadings * lesson.coding.scale[:, None]),
            "eigenvalues": eigenvalues.tolist(),
            "rotate": settings.rotate,
        }
        return Learned({"weights": weights}, details)

    def answer(self, state: State, x: Floats) -> Floats:
        scores: Floats = x @ state["weights"]
        return scores

    def columns(self, state: State, coding: Coding, x: Floats) -> dict[str, list[Any]]:
        scores = self.answer(state, x).T
        return dict(zip(_factor_names(len(scores)), scores.tolist(), strict=True))

    def describe(self, result: Details) -> list[Listing | str]:
        shared, explained = result["communality"], result["explained"]
        rows = [
            [name, *(round(each, 3) for each in (*row.values(), shared[name]))]
            for name, row in result["loadings"].items()
        ]
        rows.append(
            ["share explained", *(round(each, 3) for each in (*explained.values(), sum(explained.values())))]
        )
        shown: list[Listing | str] = [
            Listing([f"Loadings ({result['rotate']})", *explained, "communality"], rows)
        ]
        if over := [name for name, share in shared.items() if share > 1]:
            shown.append(f"A communality above 1 is impossible ({listed(over)}), so try fewer factors.")
        return shown

    def charts(self, result: Details) -> list[Chart]:
        loadings = result["loadings"]
        names = list(loadings)[:_MOST_DRAWN]
        values = np.array([list(loadings[name].values()) for name in names])
        texts = [[f"{value:z.2f}" for value in row] for row in values.tolist()]
        some = f" These are the first {len(names)} of {len(loadings):,}." * (len(names) < len(loadings))
        table = Shades("", names, list(result["explained"]), values, texts)
        return [Chart("loadings", f"How strongly each column goes with each factor.{some}", [table])]


def _rotated(plain: Floats, rotate: str) -> Floats:
    """It starts a little askew: with equally strong groups of inputs, no turn at all is a dead point."""
    from statsmodels.multivariate.factor_rotation import rotate_factors

    count = plain.shape[1]
    askew = np.linalg.qr(np.eye(count) + 0.1 * np.tri(count, k=-1) / np.arange(1, count + 1))[0]
    options = (0, "oblique") if rotate == "oblimin" else ()
    return np.asarray(rotate_factors(plain @ askew, rotate, *options)[0], dtype=float)


def _factor_names(count: int) -> list[str]:
    return [f"factor{number + 1}" for number in range(count)]
