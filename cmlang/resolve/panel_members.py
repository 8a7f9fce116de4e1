"""Finds and reads the members that a panel's `use` lines name."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cmlang.diagnostics import Report, Span, error
from cmlang.ir.maps import Map
from cmlang.resolve.cursor import Cursor
from cmlang.resolve.documents import USE_OPTIONS, Opened, open_all, selection_of
from cmlang.resolve.precedence import given_twice
from cmlang.sources import files_matching, identity_of

OPTIONS = {**USE_OPTIONS, "weight": lambda cursor: cursor.number(1e-9, 1e9), "group": Cursor.text}

# Resolves one member's file as a model of its own.
MemberResolver = Callable[[Opened, Span], Map]


class MemberMap(NamedTuple):
    name: str
    group: str | None
    weight: float
    map: Map
    rated: bool


def read_members(cursors: list[Cursor], resolve: MemberResolver, report: Report) -> list[MemberMap]:
    """Sorted by name, so that the order of lines changes no sum."""
    members = []
    taken: dict[tuple[str, str | None], Span] = {}
    for cursor in cursors:
        with report:
            cursor.usage = 'use "maps/*.xlsx" sheet "*" except "Notes" weight 2 group anglers'
            folder, pattern = Path(cursor.line.source.name).parent, cursor.path()
            options, _ = cursor.options(OPTIONS)
            selection = selection_of(options, cursor.line, in_panel=True)
            for file in matching_files(folder, pattern, cursor.line):
                with report:
                    for opened in open_all(folder / file, selection, report):
                        name = file if opened.member is None else f"{file}: {opened.member}"
                        first = taken.setdefault((identity_of(folder / file), opened.member), cursor.line)
                        if first is not cursor.line:
                            given_twice(f"the member {name}", first, cursor.line, report)
                        map = resolve(opened, cursor.line)
                        members.append(
                            MemberMap(
                                name, options.get("group"), options.get("weight", 1.0), map, opened.rated
                            )
                        )
    return sorted(members, key=lambda member: member.name)


def matching_files(folder: Path, pattern: str, line: Span) -> list[str]:
    """Only * and ? are special. Case does not count, so that Windows and Linux find the same members."""
    if "*" not in pattern and "?" not in pattern:
        return [pattern]
    head, tail = re.split(r"(?=[^/]*[*?])", pattern.replace("[", "[[]"), maxsplit=1)
    either_case = head + re.sub("[A-Za-z]", lambda letter: f"[{letter[0].lower()}{letter[0].upper()}]", tail)
    own = identity_of(Path(line.source.name))
    files = [
        file
        for file in files_matching(folder, either_case)
        # Excel keeps a ~$ file beside each open workbook.
        if not Path(file).name.startswith("~$") and identity_of(folder / file) != own
    ]
    if not files:
        raise error(f"no file matches {pattern}", line, "a path starts from the folder of this file")
    return files
