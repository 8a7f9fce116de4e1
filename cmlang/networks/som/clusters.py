"""Groups a map's units into clusters, and portrays each by its rows."""

from collections.abc import Iterator

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.networks.base import Details
from cmlang.networks.coding import Coding
from cmlang.networks.distances import k_means, nearest, settled, squared_distances, sums_by

_MOST_BY_DEFAULT, _SMALL_GROUPS = 12, 40
# Almost any data fall neatly into halves, which say little. Two clusters must be clearer by this much.
_HANDICAP_OF_TWO = 0.1
# A cluster stands out in an input if its mean is this many standard deviations from that of all rows.
_STANDS_OUT = 0.5


def _merged(centres: Floats, sizes: Floats) -> Iterator[Floats]:
    """Ward's method. It gives the centres, then one fewer each time, down to one."""
    centres, sizes = centres[sizes > 0], sizes[sizes > 0]
    yield centres
    while len(centres) > 1:
        squares = np.vstack([block for _, block in squared_distances(centres, centres)])
        costs = squares / (1 / sizes + 1 / sizes[:, None])
        np.fill_diagonal(costs, np.inf)
        pair = np.zeros(len(costs), dtype=bool)
        pair[list(divmod(int(costs.argmin()), len(costs)))] = True
        centres = np.vstack([centres[~pair], sizes[pair] @ centres[pair] / sizes[pair].sum()])
        sizes = np.append(sizes[~pair], sizes[pair].sum())
        yield centres


def _clearness(means: Floats, hits: Floats, centres: Floats) -> float:
    """The silhouette, with distances to the centres in place of those to every row."""
    if len(centres) < 2:
        return -1.0
    distances = np.sqrt(np.vstack([block for _, block in squared_distances(means, centres)]))
    (own, other), labels = np.sort(distances)[:, :2].T, distances.argmin(axis=1)
    has_company = np.bincount(labels, hits)[labels] > 1
    silhouette = np.average((1 - own / np.maximum(other, 1e-300)) * has_company, weights=hits)
    return float(silhouette) - _HANDICAP_OF_TWO * (len(centres) == 2)


def unit_clusters(
    x: Floats, winners: Ints, weights: Floats, count: int | None, random: np.random.Generator
) -> Ints:
    """By k-means on the mean row of each unit, started from small groups merged by Ward's method.

    The clusters are numbered from 0, the largest first, and each has rows.
    """
    hits, centre = np.bincount(winners, minlength=len(weights)).astype(float), x.mean(axis=0)
    used = hits > 0
    every = np.where(used[:, None], sums_by(winners, x, len(weights)) / hits.clip(1)[:, None], weights)
    means, hits = every[used] - centre, hits[used]
    groups = k_means(means, hits, max(_SMALL_GROUPS, 2 * (count or 0)), random, rounds=3)
    most = count or min(_MOST_BY_DEFAULT, int(np.sqrt(len(means))) + 1)
    starts = _merged(groups, np.bincount(nearest(means, groups), hits, len(groups)).astype(float))
    allowed = (start for start in starts if len(start) <= most)
    chosen = next(allowed) if count else max(allowed, key=lambda start: _clearness(means, hits, start))
    centres = settled(means, hits, chosen)
    labels = nearest(every - centre, centres[np.unique(nearest(means, centres))])
    sizes = np.bincount(labels[used], hits, labels.max() + 1)
    return np.argsort(np.argsort(-sizes, kind="stable"))[labels]


def portraits(x: Floats, clusters: Ints, labels: list[str], coding: Coding) -> list[Details]:
    """`clusters` has one for each row. Means are in the data's units."""
    found = []
    # Measured from one of the rows, so that a constant input is exactly 0.
    names, origin, x = coding.names, x[0], x - x[0]
    overall = x.mean(axis=0)
    sd = np.sqrt((np.einsum("ij,ij->j", x, x) / len(x) - overall**2).clip(0))
    for cluster in range(clusters.max() + 1):
        rows = np.flatnonzero(clusters == cluster)
        mean = (own := x.take(rows, axis=0)).mean(axis=0)
        apart = (mean - overall) / np.where(sd > 0, sd, np.inf)
        own -= mean
        order = np.argsort(-np.abs(apart), kind="stable").tolist()
        typical = rows[np.argsort(np.einsum("ij,ij->i", own, own), kind="stable")[:3]]
        found.append(
            {
                "cluster": cluster + 1,
                "size": len(rows),
                "means": dict(
                    zip(names, (coding.centre + coding.scale * (origin + mean)).tolist(), strict=True)
                ),
                "high": [names[at] for at in order if apart[at] > _STANDS_OUT],
                "low": [names[at] for at in order if apart[at] < -_STANDS_OUT],
                "typical": [labels[row] for row in typical.tolist()],
            }
        )
    return found
