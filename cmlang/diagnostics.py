"""Places in users' files, and errors and warnings as values."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate
from types import TracebackType
from typing import Literal, NamedTuple, Protocol

from cmlang import limits
from cmlang.text import printable, width

_EXCERPT_WIDTH = 100
_STRETCH = 4096


class Location(NamedTuple):
    """A place, worked out for display. Lines and columns count from 1.

    `line` is 0 where there is none that the user could look up. `detail` says more, such as a cell's name.
    """

    file: str
    line: int
    column: int
    text: str
    marked: tuple[int, int]
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}" if self.line else self.file

    def excerpt(self) -> str:
        """The line with carets under the marked part, cut to fit a terminal."""
        start, end = self.marked
        first = max(0, min(start - _EXCERPT_WIDTH // 2, len(self.text) - _EXCERPT_WIDTH))
        last = first + _EXCERPT_WIDTH
        before = ("..." if first else "") + printable(self.text[first:start])
        marked = printable(self.text[start : min(end, last)])
        after = printable(self.text[end:last]) + ("..." if last < len(self.text) else "")
        carets = " " * width(before) + "^" * max(1, width(marked))
        return (
            f"{self.line or '':>5} | {before}{marked}{after}\n{' ' * max(5, len(str(self.line)))} | {carets}"
        )


class Place(Protocol):
    def locate(self) -> Location: ...


class FilePlace(NamedTuple):
    """A place in a file that has no lines to point at."""

    file: str
    detail: str = ""

    def locate(self) -> Location:
        return Location(self.file, 0, 0, "", (0, 0), self.detail)


class Source:
    """The text of one file, with `\\n` for every line end. `generated` text stands in no file."""

    def __init__(self, name: str, text: str, generated: bool = False) -> None:
        self.name, self.generated = name, generated
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    @cached_property
    def _lines_before(self) -> list[int]:
        """For each stretch of the text. Listing the starts of five million lines would take seconds."""
        starts = range(0, len(self.text), _STRETCH)
        return [0, *accumulate(self.text.count("\n", start, start + _STRETCH) for start in starts)]

    def line_of(self, offset: int) -> int:
        stretch = offset // _STRETCH
        return 1 + self._lines_before[stretch] + self.text.count("\n", stretch * _STRETCH, offset)


class Span(NamedTuple):
    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    def to(self, last: Span) -> Span:
        return Span(self.source, self.start, last.end)

    def locate(self) -> Location:
        whole, line = self.source.text, self.source.line_of(self.start)
        begin, end = whole.rfind("\n", 0, self.start) + 1, whole.find("\n", self.start)
        text = whole[begin : end if end >= 0 else None]
        column = self.start - begin
        marked = column, min(self.end - begin, len(text))
        return Location(self.source.name, 0 if self.source.generated else line, column + 1, text, marked)


class Diagnostic(NamedTuple):
    severity: Literal["error", "warning"]
    message: str
    place: Place | None = None
    hint: str | None = None
    related: tuple[tuple[str, Place], ...] = ()

    def __str__(self) -> str:
        lines = [_shown(self.severity, self.message, self.place)]
        lines += [_shown("note", message, place) for message, place in self.related]
        if self.hint:
            lines.append(f"  hint: {printable(self.hint)}")
        return "\n".join(lines)

    def position(self) -> tuple[str, int, int]:
        return self.place.locate()[:3] if self.place else ("", 0, 0)


def _shown(kind: str, message: str, place: Place | None) -> str:
    if place is None:
        return f"cm: {kind}: {printable(message)}"
    location = place.locate()
    detail = f" ({location.detail})" if location.detail else ""
    heading = printable(f"{location}: {kind}: {message}{detail}")
    return f"{heading}\n{location.excerpt()}" if location.text or location.line else heading


class CmError(Exception):
    """A fault in a model, its data or the call. `diagnostics` holds every one that was found."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))


def error(message: str, place: Place | None, hint: str | None, *related: tuple[str, Place]) -> CmError:
    return CmError([Diagnostic("error", message, place, hint, related)])


def already_reported() -> CmError:
    """Abandons a line whose fault follows from one that has its own message."""
    return CmError([])


class Report:
    """Gathers diagnostics. As a context manager it records a CmError and lets the work go on."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, tuple[str, int, int]], Diagnostic] = {}
        self.error_count = 0
        # False after a misspelt rule or squash, when every check that depends on it would be a false alarm.
        self.settings_sound = True
        # False after a faulty link or concept line, when what feeds a concept is not known.
        self.links_sound = True
        # Names on lines that could not be read whole. Their value or range may be missing.
        self.doubtful: set[str] = set()

    def add(self, *diagnostics: Diagnostic) -> None:
        for diagnostic in diagnostics:
            key = diagnostic.message, diagnostic.position()
            if key not in self._found and self.error_count <= limits.ERRORS:
                self._found[key] = diagnostic
                self.error_count += diagnostic.severity == "error"
        if self.error_count > limits.ERRORS:
            stop = f"stopped at the limit of {limits.ERRORS} errors"
            raise CmError([*self.diagnostics(), Diagnostic("error", stop, hint="mend these and check again")])

    def error(self, message: str, place: Place | None, hint: str | None, *related: tuple[str, Place]) -> None:
        self.add(Diagnostic("error", message, place, hint, related))

    def warn(self, message: str, place: Place | None, hint: str | None, *related: tuple[str, Place]) -> None:
        self.add(Diagnostic("warning", message, place, hint, related))

    def diagnostics(self) -> list[Diagnostic]:
        return [self._found[key] for key in sorted(self._found, key=lambda key: key[1])]

    def stop_on_errors(self) -> None:
        if self.error_count:
            raise CmError(self.diagnostics())

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, kind: type[BaseException] | None, fault: BaseException | None, trace: TracebackType | None
    ) -> bool:
        if not isinstance(fault, CmError) or self.error_count > limits.ERRORS:
            return False
        self.add(*fault.diagnostics)
        return True
