"""Follows `use` lines, and reads each file once."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cmlang import limits
from cmlang.diagnostics import CmError, Place, Report, Source, Span, already_reported, error
from cmlang.formats.selection import FOREIGN_SUFFIXES
from cmlang.ir.maps import Map
from cmlang.resolve.cursor import Cursor
from cmlang.resolve.documents import USE_OPTIONS, Opened, open_one, selection_of
from cmlang.resolve.lines import FILE, Lines
from cmlang.sources import RESOURCES, identity_of, read_source
from cmlang.syntax import tree
from cmlang.syntax.census import Census
from cmlang.syntax.parser import parse
from cmlang.tables import TABLE_SUFFIXES
from cmlang.text import one_of

if TYPE_CHECKING:
    from cmlang.resolve.panels import PanelDraft


class File(NamedTuple):
    """`uses` gives the offset of each `use` line, and the file that it names.

    A panel counts as a file that its own file uses, so that file's lines win over it.
    """

    identity: str
    lines: Lines
    uses: tuple[tuple[int, int], ...]
    overrides: frozenset[int]
    panel: PanelDraft | None = None


class Gatherer:
    """`files` has each file after those that it uses, so the main one is last.

    `resolve_member` makes a map of a panel's member, given the files that are open above it.
    """

    def __init__(
        self,
        main: Opened,
        above: tuple[str, ...],
        resolve_member: Callable[[Opened, tuple[str, ...]], Map],
        report: Report,
    ) -> None:
        self.files: list[File] = []
        self.resolve_member, self.report = resolve_member, report
        # None for a faulty file. Trying it again on each way to it would double the time at each level.
        self._numbers: dict[tuple[str, object], int | None] = {}
        self._census, self._counted = Census(), {identity_of(Path(main.document.source.name))}
        self._census.add(main.document.source)
        self._add(main, above)

    def _add(self, opened: Opened, above: tuple[str, ...]) -> int:
        source, report = opened.document.source, self.report
        identity = identity_of(Path(source.name))
        # A table includes nothing, though the panel that stands for a survey names the survey's own file.
        chain = above if Path(source.name).suffix.lower() in TABLE_SUFFIXES else (*above, identity)
        lines = Lines(opened.document.body, FILE, report)
        panels = [block for block in lines.blocks if block.kind.text == "panel"]
        self._count_files(lines, source)
        uses = []
        for cursor in lines.cursors("use"):
            with report:
                uses.append((cursor.line.start, self._include(cursor, source, chain)))
        for block in panels:
            with report:
                uses.append((block.span.start, self._add_panel(block, identity, chain)))
        if len(uses) < len(lines.cursors("use")) + len(panels):
            report.stop_on_errors()  # every name from the missing file would be reported too
        overrides = frozenset().union(*({used, *self.files[used].overrides} for _, used in uses))
        self.files.append(File(identity, lines, tuple(uses), overrides))
        return len(self.files) - 1

    def _count_files(self, lines: Lines, source: Source) -> None:
        """All that this file uses, before the first of them is parsed."""
        for cursor in lines.cursors("use"):
            try:
                path = named_path(cursor, source)
                if path.suffix.lower() in FOREIGN_SUFFIXES or identity_of(path) in self._counted:
                    continue
                used = read_source(path)
            except CmError:
                continue  # it is reported when the file is opened
            self._counted.add(identity_of(path))
            self._census.add(used)

    def _include(self, cursor: Cursor, source: Source, chain: tuple[str, ...]) -> int:
        path = named_path(cursor, source)
        selection = selection_of(cursor.options(USE_OPTIONS)[0], cursor.line)
        _refuse_loop(path, chain, cursor.line)
        key = identity_of(path), selection.sheet
        if key not in self._numbers:
            self._numbers[key] = None
            self._numbers[key] = self._add(open_one(path, selection, self.report), chain)
        if (number := self._numbers[key]) is None:
            raise already_reported()
        return number

    def _add_panel(self, block: tree.Block, identity: str, chain: tuple[str, ...]) -> int:
        from cmlang.resolve.panels import PanelDraft

        def resolve(member: Opened, line: Span) -> Map:
            _refuse_loop(Path(member.document.source.name), chain, line)
            return self.resolve_member(member, chain)

        draft = PanelDraft(block, resolve, self.report)
        self.files.append(
            File(identity, Lines(draft.document().body, FILE, self.report), (), frozenset(), draft)
        )
        return len(self.files) - 1


def _refuse_loop(path: Path, chain: tuple[str, ...], line: Place) -> None:
    identity = identity_of(path)
    if len(chain) > limits.USE_DEPTH:
        raise error(f"use goes deeper than the limit of {limits.USE_DEPTH} files", line, "merge some files")
    if identity in chain:
        loop = " -> ".join(Path(name).name for name in [*chain[chain.index(identity) :], identity])
        raise error(f"{path.name} includes itself: {loop}", line, "move what they share to another file")


def is_fragment(source: Source) -> bool:
    """True if `use` brings all of this file: it has no scenario, goal or expect line of its own."""
    lines = Lines(parse(source, Report()).body, FILE, Report())
    return not lines.cursors("expect") and not lines.questions


def named_path(cursor: Cursor, source: Source) -> Path:
    written = cursor.next
    if not (isinstance(written, tree.Path) and len(written.parts) == 2 and written.parts[0].text == "std"):
        return Path(source.name).parent / cursor.path()
    name = cursor.take(tree.Path, "a file").parts[1]
    library = {path.stem: path for path in sorted((RESOURCES / "stdlib").glob("*.cm"))}
    if name.text not in library:
        raise error(f"the standard library has no {name.text}", name.span, one_of(name.text, list(library)))
    return library[name.text]
