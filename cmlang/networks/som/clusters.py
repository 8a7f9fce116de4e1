"""Groups a map's units into clusters, and portrays each by its rows."""

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.networks.base import Details, Lesson
from cmlang.networks.distances import k_means, nearest, sums_by

_MOST_BY_DEFAULT, _STARTS = 10, 5
# A cluster stands out in an input if its mean is this many standard deviations from that of all rows.
_STANDS_OUT = 0.5


def _best_of(means: Floats, hits: Floats, count: int, random: np.random.Generator) -> Floats:
    tried = [k_means(means, hits, count, random) for _ in range(_STARTS)]
    return min(
        tried, key=lambda centres: float(hits @ ((means - centres[nearest(means, centres)]) ** 2).sum(axis=1))
    )


def _silhouette(means: Floats, hits: Floats, centres: Floats) -> float:
    """With distances to the centres in place of those to every row."""
    if len(centres) < 2:
        return -1.0
    own, other = np.sort([np.linalg.norm(means - centre, axis=1) for centre in centres], axis=0)[:2]
    sizes = np.bincount(labels := nearest(means, centres), hits > 0, len(centres))
    return float(np.average((1 - own / np.maximum(other, 1e-300)) * (sizes[labels] > 1), weights=hits))


def unit_clusters(
    x: Floats, winners: Ints, weights: Floats, count: int | None, random: np.random.Generator
) -> Ints:
    """By k-means on the mean row of each unit. The clusters are numbered from 0, the largest first."""
    hits = np.bincount(winners, minlength=len(weights)).astype(float)
    means = np.where(hits[:, None] > 0, sums_by(winners, x, len(weights)) / hits.clip(1)[:, None], weights)
    used = hits > 0
    counts = [count] if count else range(2, max(2, min(_MOST_BY_DEFAULT, int(np.sqrt(used.sum())) + 1)) + 1)
    tried = [_best_of(means[used], hits[used], each, random) for each in counts]
    labels = nearest(means, max(tried, key=lambda centres: _silhouette(means[used], hits[used], centres)))
    return np.argsort(np.argsort(-np.bincount(labels, hits), kind="stable"))[labels]


def portraits(lesson: Lesson, clusters: Ints) -> list[Details]:
    """`clusters` has one for each row. Means are in the data's units."""
    coding, x, labels, found = lesson.coding, lesson.x, lesson.labels, []
    sd = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
    for cluster in range(clusters.max() + 1):
        rows = np.flatnonzero(clusters == cluster)
        mean = x[rows].mean(axis=0)
        apart = (mean - x.mean(axis=0)) / sd
        order = np.argsort(-np.abs(apart), kind="stable").tolist()
        typical = rows[np.argsort(((x[rows] - mean) ** 2).sum(axis=1), kind="stable")[:3]]
        found.append(
            {
                "cluster": cluster + 1,
                "size": len(rows),
                "means": dict(zip(coding.names, (coding.centre + coding.scale * mean).tolist(), strict=True)),
                "high": [coding.names[at] for at in order if apart[at] > _STANDS_OUT],
                "low": [coding.names[at] for at in order if apart[at] < -_STANDS_OUT],
                "typical": [labels[row] for row in typical.tolist()],
            }
        )
    return found
