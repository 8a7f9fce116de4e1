"""How far a panel's members, and its groups, agree."""

from collections import Counter
from itertools import combinations
from typing import NamedTuple

import numpy as np

from cmlang.arrays import Floats
from cmlang.ir.maps import Concepts
from cmlang.ir.panels import Panel
from cmlang.studies.aliases import suggest_aliases
from cmlang.studies.results import GroupLink, Likeness, PanelLink, PanelResult


class _Group(NamedTuple):
    name: str
    concepts: set[str]
    weights: Floats


def describe_panel(panel: Panel, concepts: Concepts, group: str | None) -> PanelResult:
    """Of the members that `group` picks. The likeness of groups is always for all of them."""
    say, links = panel.say(group), panel.links
    votes, weights = np.nan_to_num(panel.votes), panel.combined(say[:, None])[:, 0]
    positive, negative = ((sign * votes[say > 0] > 0).sum(axis=0) for sign in (1, -1))
    agreed = np.where(weights == 0, np.maximum(positive, negative), np.where(weights > 0, positive, negative))
    rows: list[PanelLink] = [
        {
            "from": concepts.names[links.source[link]],
            "to": concepts.names[links.target[link]],
            "after": int(links.delay[link]),
            "weight": float(weights[link]),
            "drawn": int(positive[link] + negative[link]),
            "agreed": int(agreed[link]),
        }
        for link in np.lexsort((-np.abs(weights), -(positive + negative))).tolist()
        if positive[link] or negative[link]
    ]
    picked = np.flatnonzero(say).tolist()
    uses = Counter(name for member in picked for name in panel.members[member].concepts)
    likeness, by_group = _between_groups(panel, concepts) if len(panel.groups) > 1 else ([], [])
    return PanelResult(
        combine=panel.combine,
        members=[
            {
                "name": member.name,
                "group": member.group,
                "weight": member.weight,
                "links": int(np.count_nonzero(votes[at])),
            }
            for at in picked
            for member in [panel.members[at]]
        ],
        names=len(uses),
        names_used_once=sum(count == 1 for count in uses.values()),
        links=rows,
        likeness=likeness,
        by_group=by_group,
        dropped_loops=panel.dropped_loops,
        suggestions=suggest_aliases(panel.members, panel.alias_targets),
    )


def _between_groups(panel: Panel, concepts: Concepts) -> tuple[list[Likeness], list[GroupLink]]:
    """The links go from the widest gap between two groups' weights to the narrowest."""
    groups, links = panel.groups, panel.links
    weights = panel.combined(np.array([panel.say(group) for group in groups]).T)
    maps = [
        _Group(group, {name for each in panel.members if each.group == group for name in each.concepts}, own)
        for group, own in zip(groups, weights.T, strict=True)
    ]
    return [_likeness(*pair) for pair in combinations(maps, 2)], [
        {
            "from": concepts.names[links.source[link]],
            "to": concepts.names[links.target[link]],
            "after": int(links.delay[link]),
            "weights": dict(zip(groups, weights[link].tolist(), strict=True)),
        }
        for link in np.argsort(-np.ptp(weights, axis=1), kind="stable").tolist()
        if weights[link].any()
    ]


def _likeness(*pair: _Group) -> Likeness:
    groups, (first, second), (one, other) = zip(*pair, strict=True)
    both, size = (one != 0) & (other != 0), float(np.linalg.norm(one) * np.linalg.norm(other))
    return Likeness(
        groups=list(groups),
        concepts=len(first & second) / max(1, len(first | second)),
        links=int(both.sum()) / max(1, int(((one != 0) | (other != 0)).sum())),
        signs=float(np.mean(one[both] * other[both] > 0)) if both.any() else None,
        cosine=float(one @ other) / size if size else None,
    )
