"""Users' text and numbers as they appear in messages and tables."""

import json
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import islice

_DIRECTION_CONTROLS = [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_ESCAPES = {
    code: f"\\u{code:04x}"
    for code in [*range(0x20), *range(0x7F, 0xA0), 0x2028, 0x2029, *_DIRECTION_CONTROLS]
} | {ord("\t"): " ", ord("\n"): " "}
_MOST_CANDIDATES = 2_000


def printable(text: str) -> str:
    """One line that a terminal shows and never obeys."""
    if text.isprintable():
        return text
    return text.translate(_ESCAPES).encode("utf-8", "replace").decode("utf-8")


def width(text: str) -> int:
    """Terminal columns: none for a combining mark, two for a wide character."""
    if text.isascii():
        return len(text)
    return sum(
        2 if unicodedata.east_asian_width(character) in "WF" else 1
        for character in text
        if unicodedata.category(character) not in ("Mn", "Me", "Cf")
    )


def spell(name: str) -> str:
    """A name as a .cm file writes it."""
    return name if name.isidentifier() else f"`{name}`"


def link_text(source: str, target: str, delay: int = 0) -> str:
    return f"{spell(source)} -> {spell(target)}" + f" after {delay}" * bool(delay)


def exact(value: float) -> str:
    """A number for a message: as it was typed, without the noise of binary arithmetic."""
    return f"{value + 0.0:.12g}"


def literal(value: float) -> str:
    """A number as a file writes it, with every digit that it needs to read back the same."""
    return repr(value + 0).removesuffix(".0")


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def listed(words: Sequence[str], last: str = "and", most: int = 30) -> str:
    if len(words) > most:
        return f"{', '.join(words[:most])} {last} {len(words) - most:,} more"
    return "".join(words) if len(words) < 2 else f"{', '.join(words[:-1])} {last} {words[-1]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def did_you_mean(word: str, known: Iterable[str]) -> str | None:
    import difflib

    folded = word.casefold()[:100]
    candidates = {name.casefold()[:100]: name for name in known}
    if len(candidates) > _MOST_CANDIDATES and folded not in candidates:
        alike = (name for name in candidates if name[:2] == folded[:2] and abs(len(name) - len(folded)) < 3)
        candidates = {name: candidates[name] for name in islice(alike, _MOST_CANDIDATES)}
    close = [folded] if folded in candidates else difflib.get_close_matches(folded, candidates, n=1)
    return f"did you mean {spell(candidates[close[0]])}?" if close else None


def one_of(word: str, known: Sequence[str]) -> str:
    """The hint for a word that is not among those allowed."""
    return did_you_mean(word, known) or f"use {listed([spell(name) for name in known], 'or')}"
