"""Suggests which of a panel's names mean the same."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import combinations

from cmlang.ir.panels import Member
from cmlang.studies.results import AliasSuggestion

_FILLERS = set(
    "of the a an in and for amount level number size abundance population quantity total overall".split()
)
_OPPOSITES = set("no not lack loss scarcity shortage decline decrease reduced low less poor absence".split())
# A word that this many names share, such as "fish" in a fishery's panel, says nothing about any pair of them.
_MOST_SHARING = 60


def _words(name: str) -> tuple[frozenset[str], bool]:
    """The words that carry a name's meaning, and whether it names their absence."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain).casefold())
    stems = {
        re.sub(r"(?<=\w\w)(ies|y|(?<=[sxh])es|(?<!s)s)$", "", word)
        for word in words
        if word not in _FILLERS | _OPPOSITES
    }
    return frozenset(stems or words), bool(stems) and bool(_OPPOSITES.intersection(words))


def _likeness(one: frozenset[str], other: frozenset[str]) -> float:
    """1 for the same words, a little less for a slip in spelling, and less again for one extra word."""
    if one == other:
        return 1.0
    first, second = ("".join(sorted(words)) for words in (one - other, other - one))
    if re.search(r"\d", first + second):  # Concept 1 is not Concept 2
        return 0.0
    if "".join(sorted(one)) == "".join(sorted(other)) or sorted(first) == sorted(second):
        return 0.95
    if first and second:
        ratio = SequenceMatcher(None, first[:100], second[:100]).ratio()
        return 0.9 if ratio >= 0.8 and min(len(first), len(second)) > 3 else 0.0
    return 0.6 if len(one ^ other) == 1 and one & other else 0.0


def suggest_aliases(members: Sequence[Member]) -> list[AliasSuggestion]:
    """Each rarer name goes to its likeliest commoner one. Two names in one member's map are two things."""
    users: dict[str, set[int]] = defaultdict(set)
    for number, member in enumerate(members):
        for name in member.concepts:
            users[name].add(number)
    names = sorted(users, key=lambda name: (-len(users[name]), _words(name)[1], len(name), name))
    words = [_words(name) for name in names]
    sharing: dict[str, list[int]] = defaultdict(list)
    for at, (stems, _) in enumerate(words):
        for key in {stem[:3] for stem in stems} | {"".join(sorted(stems))}:
            sharing[key].append(at)
    pairs = {
        pair for group in sharing.values() if len(group) <= _MOST_SHARING for pair in combinations(group, 2)
    }
    scored = sorted((-_likeness(words[kept][0], words[other][0]), kept, other) for kept, other in pairs)
    joined: dict[int, int] = {}
    for score, kept, other in scored:
        free = other not in joined and kept not in joined and other not in joined.values()
        if score and free and not users[names[kept]] & users[names[other]]:
            joined[other] = kept
            users[names[kept]] = users[names[kept]] | users[names[other]]
    return [
        AliasSuggestion(
            name=names[kept],
            same=[names[other] for other in others if words[other][1] == words[kept][1]],
            opposite=[names[other] for other in others if words[other][1] != words[kept][1]],
        )
        for kept in sorted(set(joined.values()))
        for others in [sorted(other for other in joined if joined[other] == kept)]
    ]
