"""The names that a file declares or includes, whether or not it has errors."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from cmlang.diagnostics import CmError, FilePlace, Place, Report, Source, Span
from cmlang.formats.selection import FOREIGN_SUFFIXES, Selection
from cmlang.lsp.roles import Line, Role, Word, words
from cmlang.resolve.cursor import Cursor
from cmlang.resolve.documents import open_all, selection_of
from cmlang.resolve.includes import named_path
from cmlang.resolve.panel_members import OPTIONS, matching_files
from cmlang.sources import identity_of, read_source
from cmlang.syntax.parser import parse
from cmlang.syntax.tree import Clause, ConceptRows
from cmlang.text import spell


class Declaration(NamedTuple):
    """`kind` is the word that declares it, and `shown` the line that does."""

    name: str
    role: Role
    kind: str
    place: Place
    shown: str


class Use(NamedTuple):
    path: Path
    selection: Selection
    line: Line


class Outline:
    """One file. That of another tool's map has no words, and only `imported` declarations."""

    def __init__(self, source: Source, imported: list[Declaration] | None = None) -> None:
        self.source, self.imported = source, imported
        self.identity = identity_of(Path(source.name))
        self.words = list(words(source.text))

    def span(self, word: Word) -> Span:
        return Span(self.source, word.token.start, word.token.end)

    def word_at(self, offset: int) -> Word | None:
        """A cursor just after a name is on it."""
        at = bisect_right(self.words, offset, key=lambda word: word.token.start)
        near = [word for word in self.words[max(at - 2, 0) : at] if offset <= word.token.end]
        return next((word for word in reversed(near) if word.role != "sign"), near[-1] if near else None)

    @cached_property
    def declarations(self) -> list[Declaration]:
        return self.imported or [
            Declaration(word.name, word.role, word.line.head, self.span(word), self._shown(word))
            for word in self.words
            if word.declares
        ]

    def _shown(self, word: Word) -> str:
        line = word.line
        if line.end - line.start > 500:
            return f"{line.head} {word.token.text}"
        return self.source.text[line.start : line.end]

    def uses(self) -> Iterator[Use]:
        """A faulty line is passed over, since the diagnostics report it."""
        for line in (word.line for word in self.words if word.role == "keyword" and word.name == "use"):
            with suppress(CmError):
                source = Source(self.source.name, self.source.text[line.start : line.end])
                for clause in parse(source, Report()).body:
                    if isinstance(clause, Clause):
                        yield from _uses(Cursor(clause.items, clause.span, ""), line)


def _uses(cursor: Cursor, line: Line) -> Iterator[Use]:
    source, in_panel = cursor.line.source, line.block == "panel"
    if in_panel:
        folder, pattern = Path(source.name).parent, cursor.path()
        paths = [folder / file for file in matching_files(folder, pattern, cursor.line)]
    else:
        paths = [named_path(cursor, source)]
    selection = selection_of(cursor.options(OPTIONS)[0], None, in_panel)
    return (Use(path, selection, line) for path in paths)


@lru_cache(maxsize=16)
def outline_of(name: str, text: str) -> Outline:
    return Outline(Source(name, text))


@lru_cache(maxsize=256)
def _saved_outline(path: Path, selection: Selection, _version: tuple[int, int]) -> Outline:
    if path.suffix.lower() not in FOREIGN_SUFFIXES:
        return Outline(read_source(path))
    found, whole = [], FilePlace(str(path))
    for opened in open_all(path, selection, Report()):
        found += [each._replace(place=whole) for each in Outline(opened.document.source).declarations]
        for rows in (each for each in opened.document.body if isinstance(each, ConceptRows)):
            for name, place, _ in rows.rows:
                found.append(Declaration(name, "concept", "concept", place, f"concept {spell(name)}"))
    return Outline(Source(str(path), ""), found)


class Included(NamedTuple):
    """`via` is the line of the main file that leads to it. `member` is true at any depth inside a panel."""

    outline: Outline
    via: Line | None = None
    member: bool = False


class Files:
    """Reads a file from the editor if it is open there, and else from disk. `buffers` go by identity."""

    def __init__(self, buffers: Mapping[str, Source]) -> None:
        self.buffers = buffers

    def outline(self, path: Path, selection: Selection | None = None) -> Outline:
        """An empty one if the file cannot be read."""
        if source := self.buffers.get(identity_of(path)):
            return outline_of(source.name, source.text)
        try:
            status = path.stat()
            version = status.st_mtime_ns, status.st_size
            return _saved_outline(path, selection or Selection(), version)  # type: ignore[arg-type]
        except (CmError, OSError, ValueError):
            return Outline(Source(str(path), ""))

    def closure(self, main: Outline) -> list[Included]:
        """The file itself and then all that it includes, nearest first."""
        found, seen = [Included(main)], {(main.identity, Selection())}
        for outline, via, member in found:
            for path, selection, line in outline.uses():
                if (key := (identity_of(path), selection)) not in seen:
                    seen.add(key)
                    used = self.outline(path, selection)
                    found.append(Included(used, via or line, member or selection.in_panel))
        return found

    def visible(self, main: Outline) -> list[Declaration]:
        """`use` brings no scenario or goal, and a panel only its members' concepts, under their aliases."""
        closure = self.closure(main)
        aliased = {
            word.name
            for each in closure
            for word in each.outline.words
            if word.line.head == "alias" and word.role == "text"
        }
        return [
            each
            for outline, via, member in closure
            for each in outline.declarations
            if not (via and each.role == "scenario")
            and not (member and (each.role != "concept" or each.name in aliased))
        ]
