"""Completion, hover and definition, by offsets into a file's text."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cmlang.diagnostics import FilePlace, Place, Span
from cmlang.lsp.outline import Declaration, Files, Outline
from cmlang.lsp.roles import NAMED, Role, Word, words
from cmlang.lsp.vocabulary import takes_links, vocabulary
from cmlang.networks.kinds import KINDS
from cmlang.text import spell

_TAKE_LAYERS = ("->", "prune")


class Offer(NamedTuple):
    text: str
    role: Role
    help: str


def completions(files: Files, outline: Outline, offset: int) -> tuple[Span, list[Offer]]:
    """What to replace, and what could stand there."""
    text, under = outline.source.text, outline.word_at(offset)
    start = end = offset
    if under and under.token.start < offset:
        token = under.token
        if token.kind == "NAME":
            start, end = token.start, token.end
        elif token.kind == "STRAY" and token.text[0] == "`":
            start = token.start
        elif token.kind in ("COMMENT", "STRING", "STRAY", "NUMBER"):
            return Span(outline.source, start, end), []
    # A stand-in name shows the role of whatever is typed here.
    rest = re.compile(".*").match(text, end)
    probe = words(f"{text[:start]}x{rest[0] if rest else ''}")
    word = next((each for each in probe if each.token.start == start), None)
    offers = _offers(word, files.visible(outline), text[start - 1 : start]) if word else ()
    unique = {(offer.text, offer.role): offer for offer in reversed(list(offers))}
    return Span(outline.source, start, end), list(reversed(unique.values()))


def _offers(word: Word, visible: list[Declaration], before: str) -> Iterator[Offer]:
    line = word.line
    starts_line = word.token.start == line.start
    roles: list[Role] = [word.role]
    if starts_line and word.role == "keyword":
        roles += ["kind", "setting"]
        roles += ["concept"] if takes_links(line.block) else []
    elif word.role in ("term", "column") or (line.head, word.role) == ("term", "text"):
        roles.append("function")
    if word.role == "library":
        prefix = "" if before == "." else "std."
        yield from (Offer(prefix + name, "library", help) for name, help in vocabulary(word).items())
        return
    if (line.head, word.role) == ("vary", "setting"):
        yield Offer("hold", "option", "tries several values of a concept")
    if (line.head, word.role) == ("set", "concept"):
        yield Offer("from", "option", "takes every value from a row of data")
    for role in roles:
        yield from (Offer(name, role, help) for name, help in vocabulary(word._replace(role=role)).items())
        for each in visible:
            own = isinstance(each.place, Span) and word.declares and each.place.start == word.token.start
            if each.role != role or own or (role == "scenario" and each.name == line.owner):
                continue
            if word.declares and line.head != "concept":  # only a concept is often declared again
                continue
            if role == "block" and each.kind not in KINDS:  # only `by` refers to a block
                continue
            if each.kind != "layer" or starts_line or line.head in _TAKE_LAYERS:
                yield Offer(spell(each.name), role, each.shown)


def declarations_of(files: Files, outline: Outline, word: Word) -> list[Declaration]:
    """The nearest comes first. A lone name may be the start of a link that is being typed."""
    role = "concept" if word.role == "keyword" and word.name not in vocabulary(word) else word.role
    if role not in NAMED:
        return []
    return [each for each in files.visible(outline) if (each.role, each.name) == (role, word.name)]


def definitions(files: Files, outline: Outline, word: Word) -> list[Place]:
    if word.line.head == "use":
        return [FilePlace(str(use.path)) for use in outline.uses() if use.line == word.line]
    return [each.place for each in declarations_of(files, outline, word)]


def description(files: Files, outline: Outline, word: Word) -> str | None:
    """Plain text, so that nothing in a label can act as markup."""
    parts = []
    for each in declarations_of(files, outline, word):
        file = each.place.locate().file
        parts.append(each.shown + ("" if file == outline.source.name else f"  # in {Path(file).name}"))
    if not parts and (help := vocabulary(word).get(word.name)):
        return f"{word.name}: {help}"
    return "\n".join(list(dict.fromkeys(parts))[:10]) or None
