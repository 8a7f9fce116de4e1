"""Sorts the lines of a file or block by what they say, and refuses those that do not belong there."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cmlang.diagnostics import Report
from cmlang.networks.kinds import KINDS
from cmlang.resolve.cursor import Cursor
from cmlang.syntax.plain_concepts import unfolded
from cmlang.syntax.tree import (
    Block,
    Broken,
    Clause,
    Comment,
    ConceptLines,
    ConceptRows,
    Link,
    LinkRows,
    Setting,
    Statement,
)
from cmlang.text import did_you_mean, listed, one_of

USAGE = {
    "use": 'use "other.cm"',
    "concept": 'concept rain "Rainfall" = 900 in 0..1200 unit "mm" position (120, 40)',
    "set": "set rain = 0.5",
    "term": "term strong = tri(0.5, 0.75, 1)",
    "prune": "prune below 0.1, or prune top 3 into rating",
    "expect": "expect rating = 31.5 +- 0.1 at 2023",
    "with": "with drought",
    "hold": "hold rain = 0.1 at 3..10",
    "raise": "raise projects by 5 at 2021",
    "vary": "vary hold rain = 0, 0.5, 1, or vary squash = sigmoid, tanh",
    "reach": "reach rating >= 40 at 2025",
    "keep": "keep cash >= 0",
    "lever": "lever staff step 0..20 total 0..60 cost 0.5 upkeep 0.1 whole at 2021..2025",
    "maximize": "maximize rating",
    "minimize": "minimize pollution",
    "data": 'data history = "history.csv"',
    "column": 'column AR = "Academic Reputation"',
    "where": 'where country = "Norway"',
    "predict": "predict sales from price, lag(sales, 1..2)",
    "classify": "classify passed from hours, school",
    "alias": "alias prey = Forage, -`Prey scarcity`",
}


class Room(NamedTuple):
    """What one kind of block may hold."""

    where: str
    words: tuple[str, ...]
    blocks: tuple[str, ...] = ()
    links: bool = True
    settings: bool = True


FILE = Room(
    "at the top of a file",
    ("use", "concept", "set", "term", "prune", "data", "expect"),
    ("layer", "scenario", "goal", "data", "panel", "fit", *KINDS),
)
LAYER = Room("in a layer", ("concept",), links=False, settings=False)
SCENARIO = Room("in a scenario", ("with", "hold", "set", "raise", "vary", "expect"))
GOAL = Room("in a goal", (*SCENARIO.words, "reach", "keep", "lever", "maximize", "minimize"))
DATA = Room("in a data block", ("column", "where"), links=False)
PANEL = Room("in a panel", ("use", "alias"), links=False)
FIT = Room("in a fit", ("expect",), links=False)
NETWORK = Room("in a network", ("predict", "classify", "expect"), links=False)
ENSEMBLE = Room("in an ensemble", NETWORK.words, tuple(KINDS), links=False)
SOLVER = Room("in this block", ("expect",), links=False)
MEMBER = Room("in a member, which takes that from its ensemble", (), links=False)
_ROOMS = (FILE, LAYER, SCENARIO, GOAL, DATA, PANEL, FIT, NETWORK, ENSEMBLE)


class Lines:
    """`doubtful` holds names from lines with a syntax error, whose absence needs no second message."""

    def __init__(self, body: Iterable[Statement], room: Room, report: Report) -> None:
        self.settings: list[Setting] = []
        self.links: list[Link | LinkRows] = []
        self.blocks: list[Block] = []
        self.concept_rows: list[ConceptRows] = []
        self.doubtful: set[str] = set()
        self.complete = True
        self._clauses: dict[str, list[Clause | ConceptLines]] = defaultdict(list)
        errors = report.error_count
        for line in body if "concept" in room.words else unfolded(body):
            if isinstance(line, ConceptLines):
                self._clauses["concept"].append(line)
            elif isinstance(line, Clause):
                if _allowed(line, room, report):
                    self._clauses[line.word.text].append(line)
                else:
                    self.doubtful.update(item.span.text.strip("`") for item in line.items)
            elif isinstance(line, Block):
                if _allowed(line, room, report):
                    self.blocks.append(line)
                else:
                    self.doubtful.update(line.span.text.replace(",", " ").split())
            elif isinstance(line, Broken):
                self.doubtful.update(line.names)
                self.complete = False
            elif isinstance(line, ConceptRows):
                self.concept_rows.append(line)
            elif not (
                room.settings if isinstance(line, Setting) else room.links or isinstance(line, Comment)
            ):
                report.error(
                    f"this line does not belong {room.where}", line.span, "move it out of the braces"
                )
            elif isinstance(line, Setting):
                self.settings.append(line)
            elif isinstance(line, Link | LinkRows):
                self.links.append(line)
        self.complete &= report.error_count == errors

    @property
    def questions(self) -> list[Block]:
        return [block for block in self.blocks if block.kind.text in ("scenario", "goal")]

    def cursors(self, word: str) -> list[Cursor]:
        return list(self.stream(word)) if word in self._clauses else []

    def stream(self, word: str) -> Iterator[Cursor]:
        """One at a time, for the lines of which there may be a million."""
        for line in unfolded(self._clauses.get(word, ())):
            if isinstance(line, Clause):
                yield Cursor(line.items, line.span, USAGE[word])


def _allowed(line: Clause | Block, room: Room, report: Report) -> bool:
    is_block = isinstance(line, Block)
    word = line.kind if isinstance(line, Block) else line.word
    allowed = room.blocks if is_block else room.words
    if word.text in allowed and not word.quoted:
        return True
    if isinstance(line, Block) and not line.intact:
        return False
    homes = [other.where for other in _ROOMS if word.text in (other.blocks if is_block else other.words)]
    if homes and not word.quoted:
        hint = f"it goes {listed(homes, 'or')}" + ("; is a } missing above?" if room != FILE else "")
        report.error(f"{word.text} does not belong {room.where}", word.span, hint)
    elif is_block:
        hint = one_of(word.text, allowed) if allowed else "no block goes inside this one"
        report.error(f"{word.text} is not a kind of block", word.span, hint)
    elif word.text in room.blocks:
        report.error(f"a {word.text} needs braces", line.span, f"write {word.text} NAME {{ on one line")
    else:
        hint = (
            did_you_mean(word.text, allowed)
            or f"the first word of a line {room.where} is {listed(allowed, 'or')}"
        )
        report.error(f"no line starts with {word.text}", word.span, hint)
    return False
