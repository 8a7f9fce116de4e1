"""What the data of a fit can and cannot tell, in plain words."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy.special import stdtrit

from cmlang.arrays import Floats
from cmlang.learn.equations import Equation
from cmlang.learn.estimates import Estimate, unknown_names
from cmlang.learn.fit import Learned
from cmlang.text import counted, listed, spell

# With fewer rows than this to spare, a close fit can be luck.
_FEW_SPARE = 10
# Two weights whose errors are correlated beyond this stand in for each other.
_ALIKE = 0.9

_NO_SD = " Judge a spread by its 5% and 95% points: its mean and sd rest on a few extreme draws."

_CAVEATS = {
    "exact": "There are no more rows than weights for {}. Any data would fit as well, "
    "so the error is unknown, and spreads and chances leave it out.",
    "stepped": "A step squash fits alike over a whole range of weights, and those into {} are only one "
    "choice. Their error is unknown, and spreads and chances leave it out.",
    "tied": "Other weights into {} would fit the data as well. "
    "Their error is unknown, and spreads and chances leave it out.",
    "picked": "The lasso picked among about as many weights as there are rows, or more, for {}. Other links "
    "may explain the data as well, and the errors shown leave that out.",
    "unsure": "The data do not settle even the sign of {} (at 95%).",
    "alike": "The sources of {} move together in the data, "
    "which show their joint effect far better than what each does alone.",
    "bounded": "The data push {} to the end of the allowed range. Widen it with ? in LO..HI.",
    "replaced": "A network gives {}, so the weights learned for it have no part in scenarios and plans.",
}


def half_widths(estimate: Estimate) -> Floats:
    """Of each weight's 95% interval, by Student's t. NaN where there is none."""
    return estimate.stderr * float(stdtrit(max(estimate.spare, 1), 0.975))


def caveats(learned: Learned) -> Iterator[str]:
    subjects: dict[str, list[str]] = defaultdict(list)
    rough, dropped = {}, 0
    for equation, estimate, method in zip(learned.equations, learned.estimates, learned.methods, strict=True):
        name = spell(learned.map.concepts.names[equation.concept])
        for kind in _of_concept(equation, estimate, method):
            subjects[kind].append(name)
        for kind, links in _of_links(equation, estimate, method):
            subjects[kind] += links
        if len(estimate.free) and estimate.spare < _FEW_SPARE:
            rows = counted(estimate.spare + len(estimate.free), "row")
            rough[f"{name} ({rows} for {counted(len(estimate.free), 'unknown')})"] = estimate.spare
        if method in ("auto", "lasso"):
            dropped += int((estimate.weights[: equation.open.sum()] == 0).sum())
    if rough:
        yield (
            f"Few rows stand behind {listed(list(rough), most=4)}. A high R^2 comes easily then, and proves "
            "no cause."
        ) + _NO_SD * (min(rough.values()) <= 2)
    yield from (
        text.format(listed(subjects[kind], most=6)) for kind, text in _CAVEATS.items() if subjects[kind]
    )
    if dropped:
        yield (
            f"The fit sets to 0 what it cannot tell from 0, in the draws too: {counted(dropped, 'link')}. "
            "That does not show that there is no effect."
        ) + " method = least_squares keeps every link, with its error." * ("auto" in learned.methods)


def _of_concept(equation: Equation, estimate: Estimate, method: str) -> Iterator[str]:
    if equation.form.concepts[equation.concept].by is not None:
        yield "replaced"
    if not equation.curve.smooth:
        yield "stepped"
    elif estimate.spare <= 0 and len(estimate.rows) <= equation.unknowns:
        yield "exact"
    elif method == "lasso" and len(estimate.rows) <= equation.unknowns + 1:
        yield "picked"
    elif not len(estimate.free) and (estimate.weights.any() or estimate.spare <= 0):
        yield "tied"


def _of_links(equation: Equation, estimate: Estimate, method: str) -> Iterator[tuple[str, list[str]]]:
    weights, low, high = estimate.weights, estimate.low, estimate.high
    is_link = np.arange(len(weights)) < len(weights) - equation.intercept
    # 0 as an end, as in ? in 0..1, is also where a dropped link lands.
    at_end = ((weights == low) | (weights == high)) & ((weights != 0) | (method not in ("auto", "lasso")))
    alike = np.zeros(len(weights), dtype=bool)
    if equation.form.settings.dendritic:
        alike[estimate.free] = (np.abs(estimate.correlations[:, is_link[estimate.free]]) > _ALIKE).sum(1) > 1
    found = {
        "unsure": np.abs(weights) < half_widths(estimate),
        "alike": alike,
        "bounded": at_end & (low < high) & equation.curve.smooth,
    }
    for kind, flags in found.items():
        if (flags & is_link).any():
            yield kind, np.array(unknown_names(equation), dtype=object)[flags & is_link].tolist()
