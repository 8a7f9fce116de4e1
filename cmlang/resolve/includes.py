"""Follows `use` lines, and reads each file once."""

from pathlib import Path
from typing import NamedTuple

from cmlang import limits
from cmlang.diagnostics import Place, Report, Source, error
from cmlang.resolve.cursor import Cursor
from cmlang.resolve.lines import FILE, Lines
from cmlang.sources import RESOURCES, read_source
from cmlang.syntax import tree
from cmlang.syntax.parser import parse
from cmlang.text import one_of


class File(NamedTuple):
    """`uses` gives the offset of each `use` line, and the file that it names."""

    identity: str
    lines: Lines
    uses: tuple[tuple[int, int], ...]
    overrides: frozenset[int]


def gather_files(source: Source, report: Report) -> list[File]:
    """Each file comes after those that it uses, so the main one is last."""
    files: list[File] = []
    numbers: dict[str, int] = {}
    open_files: list[str] = []

    def add(source: Source, identity: str) -> int:
        open_files.append(identity)
        lines = Lines(parse(source, report).body, FILE, report)
        uses = []
        for cursor in lines.cursors("use"):
            with report:
                uses.append((cursor.line.start, include(_named_path(cursor, source), cursor.line)))
        open_files.pop()
        if len(uses) < len(lines.cursors("use")):
            # Every name from the missing file would be reported too.
            report.stop_on_errors()
        overrides = frozenset().union(*({used, *files[used].overrides} for _, used in uses))
        numbers[identity] = len(files)
        files.append(File(identity, lines, tuple(uses), overrides))
        return numbers[identity]

    def include(path: Path, line: Place) -> int:
        if len(open_files) > limits.USE_DEPTH:
            raise error(
                f"use goes deeper than the limit of {limits.USE_DEPTH} files", line, "merge some files"
            )
        source = read_source(path, line)
        identity = identity_of(path)
        if identity in open_files:
            chain = " -> ".join(
                Path(name).name for name in [*open_files[open_files.index(identity) :], identity]
            )
            raise error(f"{path.name} includes itself: {chain}", line, "move what they share to another file")
        return numbers[identity] if identity in numbers else add(source, identity)

    add(source, identity_of(Path(source.name)))
    return files


def is_fragment(source: Source) -> bool:
    """True if `use` brings all of this file: it has no scenario, goal or expect line of its own."""
    lines = Lines(parse(source, Report()).body, FILE, Report())
    return not lines.cursors("expect") and all(block.kind.text == "layer" for block in lines.blocks)


def identity_of(path: Path) -> str:
    return str(path.resolve())


def _named_path(cursor: Cursor, source: Source) -> Path:
    written = cursor.next
    if isinstance(written, tree.Path) and len(written.parts) == 2 and written.parts[0].text == "std":
        name = cursor.take(tree.Path, "a file").parts[1]
        library = {path.stem: path for path in sorted((RESOURCES / "stdlib").glob("*.cm"))}
        if name.text not in library:
            raise error(
                f"the standard library has no {name.text}", name.span, one_of(name.text, list(library))
            )
        path = library[name.text]
    else:
        path = Path(source.name).parent / cursor.string().replace("\\", "/")
    cursor.end()
    return path
