"""Draws the weights of one map's acting links."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.diagnostics import Place
from cmlang.engine.form import MatrixForm
from cmlang.ir.learning import REGRESSION_MEMBERS
from cmlang.ir.maps import JointError
from cmlang.ir.panels import Panel

# A stream of random numbers for each key. The same key gives the same stream again.
Streams: TypeAlias = Callable[..., np.random.Generator]
_PANEL_STREAM, _FIT_STREAM, _MEMBER_STREAM, _NOISE_SIZE_STREAM = 2, 3, 4, 5
_DRAWS_FOR_ENDS = 2_000


def _uniform(levels: Floats, low: Floats, high: Floats) -> Floats:
    levels *= high - low
    levels += low
    return levels


def _triangular(levels: Floats, low: Floats, peak: Floats, high: Floats) -> Floats:
    width = high - low
    rising = levels * width < peak - low
    root = np.sqrt(width * np.where(rising, levels * (peak - low), (1 - levels) * (high - peak)))
    return np.where(rising, low + root, high - root)


def _normal(levels: Floats, mean: Floats, sd: Floats) -> Floats:
    from scipy.special import ndtri

    weights: Floats = mean + sd * ndtri(levels.clip(2.0**-54, 1 - 2.0**-53))
    return weights


def _student(levels: Floats, middle: Floats, scale: Floats, spare: int) -> Floats:
    from scipy.special import stdtrit

    weights: Floats = middle + scale * stdtrit(spare, levels)
    return weights


# The inverse of each shape's distribution function. It may overwrite `levels`.
_QUANTILES: dict[str, Callable[..., Floats]] = {
    "uniform": _uniform,
    "tri": _triangular,
    "peak_tri": _triangular,
    "normal": _normal,
}


def _placed_errors(form: MatrixForm, learned: Ints) -> list[tuple[int, Ints, JointError]]:
    """For each error that acts: its first row of the shared noise, its rows of the weights, and its part."""
    row_of = dict(zip(form.links.keys()[learned].tolist(), learned.tolist(), strict=True))
    bias_row = {concept: len(form.links) + at for at, concept in enumerate(form.drawn_biases.tolist())}
    placed, first = [], 0
    for error in form.map.errors:
        rows = np.array(
            [row_of.get(key, -1) for key in error.keys.tolist()] + [bias_row.get(error.concept, -1)]
        )
        if len(kept := np.flatnonzero(rows >= 0)):
            part = JointError(*error[:3], *(column[kept] for column in error[3:]))
            placed.append((first, rows[kept], part))
        first += error.root.shape[1]
    return placed


class Sampler:
    """`unknown` gives each of the form's links its row among the uncertain `keys`, or -1.

    Its arrays have a row for each link, and then for each of the form's drawn biases and members.
    """

    def __init__(self, form: MatrixForm, keys: dict[int, int]) -> None:
        self.form, links = form, form.links
        uncertain = np.flatnonzero(links.uncertain)
        self.nominal: Floats = np.concatenate(
            [links.weight, form.bias[form.drawn_biases], [-1.0] * len(form.drawn_members)]
        )
        self.unknown: Ints = np.full(len(self.nominal), -1)
        self.unknown[uncertain] = [keys[key] for key in links.keys()[uncertain].tolist()]
        shapes = np.array([weight.shape for weight in links.stated[uncertain]], dtype=str)
        self._declared = [
            (quantile, rows, np.array([weight.parameters for weight in links.stated[rows]]).T[:, :, None])
            for shape, quantile in _QUANTILES.items()
            if len(rows := uncertain[shapes == shape])
        ]
        self._errors = _placed_errors(form, uncertain[shapes == "fit"])
        self._panels: list[tuple[int, Panel, Ints, Ints]] = []
        for number, panel in enumerate(sorted(form.map.panels, key=lambda panel: panel.name)):
            rows, own = panel.rows_in(links)
            if len(rows) and np.count_nonzero(panel.say(form.settings.members)) > 1:
                self._panels.append((number, panel, rows, own))

    @property
    def sources(self) -> list[str]:
        regressions = [count == REGRESSION_MEMBERS for count in self.form.drawn_members.values()]
        return (
            ["weights"] * bool(self._declared)
            + ["fit"] * bool(self._errors or any(regressions))
            + ["panel"] * bool(self._panels)
            + ["ensemble"] * (not all(regressions))
        )

    @property
    def unbounded(self) -> list[Place]:
        """Where some weight is given that has no lowest or highest value."""
        normal = [rows[sd[:, 0] > 0] for kind, rows, (*_, sd) in self._declared if kind is _normal]
        links, concepts = self.form.links, self.form.concepts
        drawn = (each for each in self.form.map.predictions if each.network in self.form.drawn_members)
        places = [concepts[each.concept].places["by"] for each in drawn]
        return (
            places
            + [links.place(int(rows[0])) for rows in normal if len(rows)]
            + [
                links.place(int(rows[0])) if rows[0] < len(links) else concepts[error.concept].places["bias"]
                for _, rows, error in self._errors
            ]
        )

    def _at_levels(self, levels: Callable[[Ints], Floats], count: int) -> Floats:
        if len(self._declared) == 1 and len(self._declared[0][1]) == len(self.unknown):
            quantile, _, parameters = self._declared[0]  # one shape for all links, so nothing to interleave
            return quantile(levels(self.unknown), *parameters)
        weights = np.empty((len(self.unknown), count))
        declared = np.zeros(len(weights), dtype=bool)
        for quantile, rows, parameters in self._declared:
            weights[rows], declared[rows] = quantile(levels(self.unknown[rows]), *parameters), True
        weights[~declared] = self.nominal[~declared, None]
        return weights

    def draw(self, levels: Floats, streams: Streams) -> Floats:
        """links x draws, from `levels` in 0..1, which are unknowns x draws."""
        weights = self._at_levels(levels.__getitem__, levels.shape[1])
        for at, count in enumerate(self.form.drawn_members.values()):
            weights[at - len(self.form.drawn_members)] = streams(_MEMBER_STREAM, at).integers(
                count, size=levels.shape[1]
            )
        if self._errors:
            noise = self._student_noise(streams, levels.shape[1])
        for first, rows, error in self._errors:
            drawn = error.mean[:, None] + error.root @ noise[first : first + error.root.shape[1]]
            weights[rows] = drawn.clip(error.low[:, None], error.high[:, None])
        for number, panel, rows, own in self._panels:
            weights[rows] = self._resampled(panel, streams(_PANEL_STREAM, number), levels.shape[1])[own]
        return weights

    def _student_noise(self, streams: Streams, count: int) -> Floats:
        """Multivariate t: the normal noise of one concept's weights is divided by one shared chi."""
        ranks = [error.root.shape[1] for error in self.form.map.errors]
        spare = np.array([[error.spare] for error in self.form.map.errors])
        chi = np.sqrt(streams(_NOISE_SIZE_STREAM).chisquare(spare, (len(ranks), count)) / spare)
        noise = streams(_FIT_STREAM).standard_normal((sum(ranks), count))
        noise /= np.repeat(chi, ranks, axis=0)
        return noise

    def couple(self, weights: Floats) -> None:
        """Where one learned weight is off its estimate, those learned with it follow as the data imply."""
        for _, rows, error in self._errors:
            covariance = error.root @ error.root.T
            offsets = (weights[rows] - error.mean[:, None]) / np.maximum(covariance.diagonal(), 1e-300)[
                :, None
            ]
            moved = error.mean[:, None] + covariance @ offsets
            weights[rows] = moved.clip(error.low[:, None], error.high[:, None])

    def _resampled(self, panel: Panel, random: np.random.Generator, count: int) -> Floats:
        """The bootstrap: as many members as there are, picked with replacement."""
        say = panel.say(self.form.settings.members)
        members = np.flatnonzero(say)
        times = np.zeros((len(say), count))
        times[members] = random.multinomial(len(members), np.full(len(members), 1 / len(members)), count).T
        return panel.combined(say[:, None] * times)

    def ends(self, tail: float) -> Floats:
        """links x 3: nominal, and the weights with this share of draws beyond them. 0 gives the bounds."""
        levels = np.array([0.5, tail, 1 - tail])
        weights = self._at_levels(lambda unknowns: np.tile(levels, (len(unknowns), 1)), 3)
        weights[:, 0] = self.nominal
        for _, rows, error in self._errors if tail else ():
            stderr = np.linalg.norm(error.root, axis=1, keepdims=True)
            ends = _student(levels[1:], error.mean[:, None], stderr, error.spare)
            weights[rows, 1:] = ends.clip(error.low[:, None], error.high[:, None])
        for _, panel, rows, own in self._panels:
            if tail:
                drawn = self._resampled(panel, np.random.default_rng(0), _DRAWS_FOR_ENDS)
            else:  # at the extreme every pick is one member
                say = panel.say(self.form.settings.members)
                drawn = panel.combined(np.diag(say)[:, say > 0])
            weights[rows, 1:] = np.quantile(drawn[own], levels[1:], axis=1).T
        return weights
