"""Whether a small disturbance of a result dies away."""

from dataclasses import replace

import numpy as np

from cmlang import limits
from cmlang.arrays import Floats, group_positions, number_distinct
from cmlang.engine.backends import Wiring, dense_matrices
from cmlang.engine.contraction import contracts
from cmlang.engine.form import MatrixForm
from cmlang.engine.graph import components
from cmlang.engine.loops import spectral_radius
from cmlang.studies.analysis.linearised import Arrows


def has_one_equilibrium(form: MatrixForm) -> bool:
    """At rest a delay changes nothing, so delayed loops must contract too."""
    links = form.map.links
    prompt = MatrixForm(replace(form.map, links=replace(links, delay=np.zeros_like(links.delay))))
    return contracts(prompt, prompt.links.weight)


def radius_at(size: int, arrows: Arrows, slopes: Floats) -> float | None:
    """The largest among the strongly connected parts, or None if one is too large."""
    arrows = arrows._replace(weight=arrows.weight * slopes[arrows.target])
    arrows = arrows.take((arrows.weight != 0) & ~arrows.selective)
    label = components(size, arrows.source, arrows.target).label
    arrows = arrows.take(label[arrows.source] == label[arrows.target])
    parts, part_of = number_distinct(label[arrows.target])
    radii = (
        [_radius(arrows.take(rows)) for rows in group_positions(part_of, len(parts))] if len(parts) else []
    )
    return None if np.isnan(radii).any() else max(radii, default=0.0)


def _radius(arrows: Arrows) -> float:
    """Of the loops within a period, or of the step from one state with its past to the next."""
    members, target = number_distinct(arrows.target)
    source, count = np.searchsorted(members, arrows.source), len(members)
    # Each member has a slot for each step back that is read, the latest first.
    depth = np.ones(count, dtype=np.intp)
    np.maximum.at(depth, source, arrows.lag)
    latest, slots = np.cumsum(depth) - depth, int(depth.sum())
    if slots > limits.LOOP_CONCEPTS:
        return np.nan
    now, late = arrows.lag == 0, arrows.lag > 0
    within = dense_matrices(Wiring(target[now], source[now], (count, count)), arrows.weight[now])
    inner = float(spectral_radius(within)) if now.any() else 0.0
    if inner >= 1 or not late.any():
        return inner
    read = latest[source[late]] + arrows.lag[late] - 1
    step = np.eye(slots, k=-1)
    step[latest] = np.linalg.solve(
        np.eye(count) - within,
        dense_matrices(Wiring(target[late], read, (count, slots)), arrows.weight[late]),
    )
    return max(inner, float(spectral_radius(step)))
