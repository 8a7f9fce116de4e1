"""A panel: many people's links, and the ways to combine them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.diagnostics import Place
from cmlang.ir.links import Links, Weight

# The value of the setting `members` that picks everyone, unless a group has this name.
EVERYONE = "all"
FROM_PANEL = Weight("panel", ())


class Member(NamedTuple):
    name: str
    group: str | None
    weight: float
    concepts: frozenset[str]


@dataclass(frozen=True, eq=False)
class Panel:
    """`votes` is members x links, with NaN for no vote.

    Under `centroid`, `ratings` gives each vote's row in `triangles`, or -1.
    """

    name: str
    place: Place
    members: tuple[Member, ...]
    links: Links
    votes: Floats
    combine: str
    ratings: Ints
    triangles: Floats
    dropped_loops: int
    alias_targets: frozenset[str]

    @property
    def groups(self) -> list[str]:
        return sorted({member.group for member in self.members if member.group is not None})

    def say(self, group: str | None) -> Floats:
        """Each member's weight, or 0 outside the group. A group that this panel lacks picks everyone."""
        picked = group in self.groups
        return np.array([member.weight * (not picked or member.group == group) for member in self.members])

    def combined(self, say: Floats) -> Floats:
        """From members x batch, links x batch. A link with no vote is 0."""
        if self.combine == "centroid":
            return np.array([self._centroid(ratings, say) for ratings in self.ratings.T]).reshape(
                -1, say.shape[1]
            )
        voted, votes = ~np.isnan(self.votes), np.nan_to_num(self.votes)
        if self.combine == "median":
            medians = [_median(column[has], say[has]) for column, has in zip(votes.T, voted.T, strict=True)]
            return np.array(medians).reshape(-1, say.shape[1])
        # Measured from one of the votes, so that equal votes give exactly that weight.
        origin = np.nanmax(self.votes, axis=0, initial=-np.inf)
        total = voted.T @ say
        mean = origin[:, None] + ((votes - origin) * voted).T @ say / np.where(total > 0, total, 1.0)
        return np.where((total > 0) & (np.abs(mean) > 1e-14 * np.abs(votes).max(axis=0)[:, None]), mean, 0.0)

    def _centroid(self, ratings: Ints, say: Floats) -> Floats:
        chosen = sorted(set(ratings[ratings >= 0].tolist()))
        if not chosen:
            return np.zeros(say.shape[1])
        shares = (ratings == np.array(chosen)[:, None]) @ say / say.sum(axis=0)
        return _centroid_of_cut_triangles(self.triangles[chosen], shares)

    def rows_in(self, links: Links) -> tuple[Ints, Ints]:
        """Where this panel's links still stand among a map's, and which of its own they are."""
        if not len(self.links):
            return self.links.row, self.links.row
        rows = np.flatnonzero(links.origin == self.links.origin[:1])
        rows = rows[np.array([stated == FROM_PANEL for stated in links.stated[rows]], dtype=bool)]
        return rows, links.row[rows]

    def applied_to(self, links: Links, group: str | None) -> Links:
        rows, own = self.rows_in(links)
        weight = links.weight.copy()
        weight[rows] = self.combined(self.say(group)[:, None])[own, 0]
        return replace(links, weight=weight)


def _median(votes: Floats, say: Floats) -> Floats:
    """The weighted median, or the middle of two where the weight divides evenly between them."""
    if not len(votes):
        return np.zeros(say.shape[1])
    order = np.argsort(votes)
    below = np.cumsum(say[order], axis=0)
    ends = [votes[order][np.argmax(below > half * below[-1], axis=0)] for half in (0.5 - 1e-12, 0.5 + 1e-12)]
    return np.where(below[-1] > 0, (ends[0] + ends[1]) / 2, 0.0)


def _centroid_of_cut_triangles(triangles: Floats, heights: Floats) -> Floats:
    """The centroid of the maximum over triangles, each cut at its height. `heights` is triangles x batch.

    The outline is straight between corners, crossings and cuts, so two Gauss points a piece are exact.
    """
    low, peak, high = triangles.T
    # Each side as x = foot + run * height.
    foot, run = np.concatenate([low, high]), np.concatenate([peak - low, peak - high])
    apart = run[:, None] - run
    crossing = np.divide(foot - foot[:, None], apart, out=np.zeros_like(apart), where=apart != 0).clip(0, 1)
    corners = np.array(sorted({*peak.tolist(), *(foot[:, None] + run[:, None] * crossing).ravel().tolist()}))
    cuts = (foot[:, None, None] + run[:, None, None] * heights).reshape(-1, heights.shape[1])
    breaks = np.sort(np.concatenate([np.repeat(corners[:, None], heights.shape[1], axis=1), cuts]), axis=0)
    middle, half = (breaks[1:] + breaks[:-1]) / 2, (breaks[1:] - breaks[:-1]) / 2
    points = np.array([middle - half / np.sqrt(3), middle + half / np.sqrt(3)])
    outline = np.zeros_like(points)
    for triangle, height in zip(triangles, heights, strict=True):
        np.maximum(outline, np.minimum(np.interp(points, triangle, [0, 1, 0], 0, 0), height), out=outline)
    area, moment = ((outline * half * factor).sum(axis=(0, 1)) for factor in (1.0, points))
    centroid = moment / np.where(area > 0, area, 1.0)
    return np.where(np.abs(centroid) > 1e-14, centroid, 0.0)
