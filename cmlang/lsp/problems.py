"""A buffer's errors and warnings, each at a place in that buffer."""

from collections.abc import Iterator
from pathlib import Path

from cmlang.api import loads
from cmlang.diagnostics import CmError, Diagnostic, Source, Span
from cmlang.lsp.outline import Files, outline_of
from cmlang.sources import identity_of


def problems(files: Files, source: Source) -> Iterator[tuple[Span, Diagnostic]]:
    """One in another file is shown at the line that brings that file in."""
    try:
        found = loads(source.text, name=source.name).warnings
    except CmError as fault:
        found = fault.diagnostics
    entries: dict[str, Span] | None = None
    for diagnostic in found:
        place = diagnostic.place
        where = place.locate() if place else None
        if where and where.file == source.name and where.line:
            start = source.line_starts[where.line - 1]
            yield Span(source, start + where.marked[0], start + where.marked[1]), diagnostic
            continue
        top = Span(source, 0, len(source.text.partition("\n")[0]))
        if not (place and where):
            yield top, diagnostic
            continue
        entries = _entries(files, source) if entries is None else entries
        name = f"{Path(where.file).name}" + f":{where.line}" * bool(where.line)
        message = f"{name}: {diagnostic.message}" + f" ({where.detail})" * bool(where.detail)
        related = ((diagnostic.message, place), *diagnostic.related)
        yield (
            entries.get(identity_of(Path(where.file)), top),
            diagnostic._replace(message=message, related=related),
        )


def _entries(files: Files, source: Source) -> dict[str, Span]:
    """For each included file and table, the line of this buffer that leads to it."""
    entries: dict[str, Span] = {}
    for outline, via, _ in files.closure(outline_of(source.name, source.text)):
        if via:
            entries.setdefault(outline.identity, Span(source, via.start, via.end))
        for word in outline.words:
            if word.token.kind == "STRING" and word.line.head in ("data", "file"):
                path = Path(outline.source.name).parent / word.token.text[1:-1].replace("\\\\", "/")
                line = via or word.line
                entries.setdefault(identity_of(path), Span(source, line.start, line.end))
    return entries
