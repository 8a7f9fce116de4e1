"""Axelrod's analysis: a path's sign is the product of its links' signs, and it meets no concept twice."""

from cmlang import limits
from cmlang.ir.links import Links
from cmlang.ir.maps import Concepts

# A concept, and whether the way to it is negative.
_Arrival = tuple[int, bool]
_EFFECTS = {
    (False, False): "none",
    (True, False): "positive",
    (False, True): "negative",
    (True, True): "mixed",
}


def only_signs(links: Links) -> bool:
    return bool(len(links)) and all(weight and weight.shape == "sign" for weight in links.stated)


def path_signs(
    concepts: Concepts, links: Links, sources: list[int], targets: list[int]
) -> tuple[dict[str, dict[str, str]], bool]:
    """Also says whether every "mixed" was confirmed by two paths."""
    onward: list[list[_Arrival]] = [[] for _ in concepts.names]
    for source, target, weight in zip(
        links.source.tolist(), links.target.tolist(), links.weight.tolist(), strict=True
    ):
        if source != target:
            onward[source].append((target, weight < 0))
    signs, complete = {}, True
    for source in sources:
        arrivals = _by_walks(onward, source)
        if len({concept for concept, _ in arrivals}) < len(arrivals):
            confirmed = _by_paths(onward, source, len(arrivals), limits.SIGN_SEARCH // len(sources))
            complete &= confirmed is not None
            arrivals = confirmed or arrivals
        signs[concepts.names[source]] = {
            concepts.names[target]: _EFFECTS[(target, False) in arrivals, (target, True) in arrivals]
            for target in targets
            if target != source
        }
    return signs, complete


def _by_walks(onward: list[list[_Arrival]], source: int) -> set[_Arrival]:
    """A walk may go round a loop, so these are all the arrivals by paths, and perhaps more."""
    arrivals: set[_Arrival] = set()
    frontier = [(source, False)]
    while frontier and len(arrivals) < 2 * (len(onward) - 1):
        concept, negative = frontier.pop()
        for target, flips in onward[concept]:
            if target != source and (arrival := (target, negative != flips)) not in arrivals:
                arrivals.add(arrival)
                frontier.append(arrival)
    return arrivals


def _by_paths(onward: list[list[_Arrival]], source: int, most: int, steps: int) -> set[_Arrival] | None:
    """A path is its end, its sign and its concepts as bits. None if the steps run out."""
    arrivals: set[_Arrival] = set()
    paths = [(source, False, 1 << source)]
    # The first path to each arrival goes on before any other does, which is enough in most maps.
    later: list[tuple[int, bool, int]] = []
    while (paths or later) and len(arrivals) < most:
        concept, negative, met = (paths or later).pop()
        if (steps := steps - len(onward[concept])) < 0:
            return None
        for target, flips in onward[concept]:
            if not met >> target & 1:
                arrival = target, negative != flips
                (later if arrival in arrivals else paths).append((*arrival, met | 1 << target))
                arrivals.add(arrival)
    return arrivals
