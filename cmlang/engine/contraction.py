"""Proves that a map has one resting state, which every run reaches."""

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.engine.form import MatrixForm
from cmlang.engine.graph import components
from cmlang.engine.loops import RUNAWAY_GAIN, gain_bound
from cmlang.ir.settings import SQUASH_SHAPES


def link_gains(form: MatrixForm, weights: Floats) -> tuple[Ints, Ints, Floats]:
    """Sources, targets, and the most that a move of the one can move the other in a step.

    Under the dendritic rule only links without delay are iterated, and values are in the user's units.
    """
    settings, links = form.settings, form.links
    slopes = np.array([SQUASH_SHAPES[squash.name].slope * squash.steepness for squash in form.squashes])
    slope = np.where(form.fixed, 0.0, np.minimum(slopes[form.squash_of], 1e12))
    if settings.dendritic:
        gains = np.abs(weights) * (slope * form.scale)[links.target] * (links.delay == 0)
        return links.source, links.target, gains
    slope *= 2 if settings.rule == "rescaled" else 1
    own = np.arange(0 if settings.rule == "kosko" else form.size)
    sources, targets = np.append(links.source, own), np.append(links.target, own)
    return sources, targets, np.append(np.abs(weights), np.ones(len(own))) * slope[targets]


def contracts(form: MatrixForm, weights: Floats) -> bool:
    """True if a step is a contraction, with these weights or any smaller ones."""
    if form.map.predictions:
        return False
    sources, targets, gains = link_gains(form, weights)
    acting = gains > 0
    sources, targets, gains = sources[acting], targets[acting], gains[acting]
    # The spectral radius is that of the loops, however strong the links between them are.
    part = components(form.size, sources, targets).label
    inside = part[sources] == part[targets]
    return gain_bound(form.size, sources[inside], targets[inside], gains[inside]) < RUNAWAY_GAIN
