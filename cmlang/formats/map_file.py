"""The plain form through which every format is read and written."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import compress

from cmlang import limits
from cmlang.diagnostics import FilePlace, Place, Report
from cmlang.syntax.census import past_limit
from cmlang.syntax.tree import ConceptRow, LinkPart
from cmlang.tables.grid import unguarded
from cmlang.text import spell


@dataclass
class LinkColumns:
    """A weight is a number, or text as a .cm file writes it: `+`, `-strong`, `0.2..0.4`, `=>` or `=|`."""

    sources: list[str]
    targets: list[str]
    weights: list[float | str]
    place: Callable[[int, LinkPart], Place]
    # These three may be left empty if no link has one.
    delays: list[int] = field(default_factory=list)
    notes: list[str | None] = field(default_factory=list)
    feedback: list[bool] = field(default_factory=list)
    # The number that each weight stands for. Only the writers get it.
    nominal: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        count = len(self.sources)
        self.delays = self.delays or [0] * count
        self.notes = self.notes or [None] * count
        self.feedback = self.feedback or [False] * count

    def only(self, kept: list[bool]) -> "LinkColumns":
        return self.take(list(compress(range(len(kept)), kept)))

    def take(self, rows: list[int]) -> "LinkColumns":
        columns = {
            name: [column[row] for row in rows] if column else []
            for name, column in vars(self).items()
            if name != "place"
        }
        return LinkColumns(**columns, place=lambda link, part: self.place(rows[link], part))

    def rename(self, new_name: Callable[[str], str]) -> None:
        self.sources, self.targets = (list(map(new_name, names)) for names in (self.sources, self.targets))

    def rows(self) -> Iterable[tuple[str, str, float | str, int, bool, str | None]]:
        return zip(
            self.sources, self.targets, self.weights, self.delays, self.feedback, self.notes, strict=True
        )


@dataclass
class MapFile:
    """Settings are as a .cm file writes them, and `lines` holds whole .cm statements.

    `scenarios` are those that only hold concepts throughout. In a survey (`rated`), a link that is
    left out is no vote, and not a zero. `unread` names what the file held that a model cannot.
    """

    file: str
    concepts: list[ConceptRow]
    links: LinkColumns
    settings: dict[str, str] = field(default_factory=dict)
    layers: list[str] = field(default_factory=list)
    scenarios: dict[str, dict[str, float]] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    about: dict[str, str] = field(default_factory=dict)
    member: str | None = None
    rated: bool = False
    unread: list[str] = field(default_factory=list)

    @property
    def title(self) -> str | None:
        return json.loads(self.settings["title"]) if "title" in self.settings else None


def refuse_too_many(file: str, concepts: int = 0, links: int = 0) -> None:
    for count, most, what in ((concepts, limits.CONCEPTS, "concepts"), (links, limits.LINKS, "links")):
        if count > most:
            raise past_limit(most, what, FilePlace(file))


def clean_name(written: str) -> str:
    """Trimmed and folded, in NFC, and with no backtick, since a .cm file could not write one."""
    return unguarded(unicodedata.normalize("NFC", " ".join(written.split())).replace("`", "'"))


def loose_name(name: str) -> str:
    """What stays of a name that is typed in other letter case, in full-width letters or with a full stop."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(". ")


def xml_text(text: str) -> str:
    """XML cannot hold most control characters, even escaped."""
    return re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "\ufffd", text)


def distinct_names(names: list[str], place: Callable[[int], Place], noun: str, report: Report) -> list[str]:
    """Two things with one name stay two: the later gets a suffix."""
    taken, seen, result = set(names), set(), []
    counts: dict[str, int] = {}
    for at, name in enumerate(names):
        new = name
        while not new or (new in taken and (name in seen or new != name)):
            counts[name] = counts.get(name, 1 if name else 0) + 1
            new = f"{name or f'Unnamed {noun}'} ({counts[name]})"
        if new != name:
            fault = f"two {noun}s are called {spell(name)}" if name else f"a {noun} has no name"
            report.warn(f"{fault}, so this one is now {spell(new)}", place(at), "give it a name of its own")
        taken.add(new)
        seen.add(name)
        result.append(new)
    return result
