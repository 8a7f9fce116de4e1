"""Which line wins. A file or block wins over those that it takes in, and order never decides."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

from cmlang.diagnostics import Place, Report

T = TypeVar("T")
Key = TypeVar("Key", bound=Hashable)

# For each owner (a file, or a block), the owners that it takes in at any depth. They come before it.
Overrides = Sequence[frozenset[int]] | Mapping[int, frozenset[int]]


class Claim(NamedTuple, Generic[T]):
    owner: int
    value: T
    place: Place


def _winner(claims: Sequence[Claim[T]], overrides: Overrides, what: str, report: Report) -> Claim[T]:
    by_owner: dict[int, Claim[T]] = {}
    for claim in claims:
        first = by_owner.setdefault(claim.owner, claim)
        if first is not claim:
            given_twice(what, first.place, claim.place, report)
    best, *rivals = (
        claim for owner, claim in by_owner.items() if not any(owner in overrides[other] for other in by_owner)
    )
    for rival in rivals:
        if rival.value != best.value:
            rival_lines(what, best.place, rival.place, report)
    return best


def winners(
    claims: Iterable[tuple[Key, Claim[T]]], overrides: Overrides, what: Callable[[Key], str], report: Report
) -> dict[Key, Claim[T]]:
    claims = list(claims)
    if len(unrivalled := dict(claims)) == len(claims):
        return unrivalled
    by_key: dict[Key, list[Claim[T]]] = defaultdict(list)
    for key, claim in claims:
        by_key[key].append(claim)
    return {key: _winner(rivals, overrides, what(key), report) for key, rivals in by_key.items()}


def given_twice(what: str, first: Place, second: Place, report: Report) -> None:
    first, second = sorted((first, second), key=lambda place: place.locate()[:3])
    if first.locate() == second.locate():
        report.error(f"this line gives {what} twice", second, "name each concept once at each end")
    else:
        report.error(f"{what} is given twice", second, "keep one of them", ("it is first given here", first))


def rival_lines(what: str, one: Place, other: Place, report: Report) -> None:
    hint = "both lines are taken in, and neither wins; settle it with a line where they are taken in"
    report.error(f"{what} is given in two ways", other, hint, ("this is the other", one))
