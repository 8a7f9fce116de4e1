"""Suggests which of a panel's names mean the same."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from difflib import SequenceMatcher
from itertools import combinations
from typing import NamedTuple

from cmlang.ir.panels import Member
from cmlang.studies.results import AliasSuggestion

_FILLERS = set(
    "of the a an in and for amount level number size abundance population quantity total overall "
    "high higher more good increase increased increasing".split()
)
_OPPOSITES = set(
    "no not non anti without lack loss scarcity shortage absence low lower less fewer poor bad "
    "decline declining decrease decreased decreasing reduce reduced reducing reduction".split()
)
_NEGATING_PREFIXES = ("un", "in", "im", "il", "ir", "non", "dis", "de", "anti")
_ENDING = re.compile(r"(?<=\w\w)(ies|y|(?<=[sxh])es?|(?<!s)s)$")
# Of a thing and its doing: floods and flooding. Not -er, since farmers are not farming.
_DOING = re.compile(r"(?<=\w{4})((?:at)?(?:ing|ion|ed|e)|e?ment|ant|age)$")
# A word that this many names share, such as "fish" in a fishery's panel, says nothing about any pair of them.
_MOST_SHARING = 60
_SAME_WORDS, _SAME_ROOTS, _SAME_LETTERS, _MISSPELT, _NEGATED, _ONE_MORE_WORD = range(6)


class _Words(NamedTuple):
    """The words that carry a name's meaning, and whether it names their absence."""

    stems: frozenset[str]
    absence: bool


def _words(name: str) -> _Words:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKD", name))
    # Accents go. Other marks, such as Hindi's vowels, are letters here.
    plain = re.sub("[\\u0300-\\u036f]", "", spaced).casefold()
    words = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in plain).split()
    stems = {_ENDING.sub("", word) for word in words if word not in _FILLERS and word not in _OPPOSITES}
    absence = bool(stems) and sum(word in _OPPOSITES for word in words) % 2 == 1
    return _Words(frozenset(stems or words or [name]), absence)


def _unnegated(stem: str) -> set[str]:
    return {stem.removeprefix(prefix) for prefix in _NEGATING_PREFIXES if len(stem) > len(prefix) + 4} - {
        stem
    }


def _roots(stems: frozenset[str]) -> set[str]:
    """A doubled last letter counts once, as in transfers and transferring."""
    return {re.sub(r"(.)\1$", r"\1", _DOING.sub("", stem)) for stem in stems}


def _kinship(one: frozenset[str], other: frozenset[str]) -> int | None:
    """How two names are related. A lower number is surer."""
    if one == other:
        return _SAME_WORDS
    first, second = ("".join(sorted(words)) for words in (one - other, other - one))
    if re.search(r"\d", first + second):  # Concept 1 is not Concept 2
        return None
    if not first or not second:
        return _ONE_MORE_WORD if len(one ^ other) == 1 else None
    if first in _unnegated(second) or second in _unnegated(first):
        return _NEGATED
    if min(len(first), len(second)) <= 4:  # fish is not fishing, nor male female
        return None
    if _roots(one) == _roots(other):
        return _SAME_ROOTS
    if sorted(first) == sorted(second):
        return _SAME_LETTERS
    # A slip is seldom in the first letters, where inflow differs from outflow.
    alike = first[:2] == second[:2] and SequenceMatcher(None, first[:100], second[:100]).ratio() >= 0.8
    return _MISSPELT if alike else None


def _related(words: Sequence[_Words]) -> list[tuple[int, int, int]]:
    """The kinship and the numbers of each related pair, surest first."""
    sharing: dict[str, list[int]] = defaultdict(list)
    for at, (stems, _) in enumerate(words):
        # Two letters are all that a slip keeps. Three still pair names where too many share two.
        starts = {form[:end] for stem in stems for form in (stem, *_unnegated(stem)) for end in (2, 3)}
        for key in starts | {"".join(sorted(stems))}:
            sharing[key].append(at)
    pairs = {
        pair for group in sharing.values() if len(group) <= _MOST_SHARING for pair in combinations(group, 2)
    }
    related = sorted(
        (kinship, one, other)
        for one, other in pairs
        if (kinship := _kinship(words[one].stems, words[other].stems)) is not None
    )
    # Beside both "river fish" and "sea fish", "fish" is a wider idea, and another name for neither.
    rivals: dict[frozenset[str], set[frozenset[str]]] = defaultdict(set)
    for kinship, one, other in related:
        if kinship == _ONE_MORE_WORD:
            rivals[words[one].stems].add(words[other].stems)
            rivals[words[other].stems].add(words[one].stems)
    return [
        (kinship, one, other)
        for kinship, one, other in related
        if kinship != _ONE_MORE_WORD or len(rivals[words[one].stems]) == len(rivals[words[other].stems]) == 1
    ]


def suggest_aliases(members: Sequence[Member], chosen: Collection[str] = ()) -> list[AliasSuggestion]:
    """Each rarer name goes to its likeliest commoner one. Two names in one member's map are two things.

    The `chosen` names head alias lines already, so they cannot become aliases themselves.
    """
    users: dict[str, set[int]] = defaultdict(set)
    for number, member in enumerate(members):
        for name in member.concepts:
            users[name].add(number)
    names = sorted(
        users, key=lambda name: (name not in chosen, -len(users[name]), _words(name).absence, len(name), name)
    )
    words = [_words(name) for name in names]
    found: dict[int, AliasSuggestion] = {}
    joined: set[int] = set()
    for kinship, kept, other in _related(words):
        taken = kept in joined or other in joined or other in found or names[other] in chosen
        if not taken and not users[names[kept]] & users[names[other]]:
            joined.add(other)
            users[names[kept]] |= users[names[other]]
            suggestion = found.setdefault(kept, AliasSuggestion(name=names[kept], same=[], opposite=[]))
            flipped = words[kept].absence ^ words[other].absence ^ (kinship == _NEGATED)
            (suggestion["opposite"] if flipped else suggestion["same"]).append(names[other])
    return [found[kept] for kept in sorted(found)]
