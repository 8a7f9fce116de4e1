"""A comparison of two models, for a terminal and for a pull request."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, TypeVar

from cmlang.studies.differences.comparison import Comparison
from cmlang.studies.differences.facts import Change
from cmlang.studies.differences.moves import Move
from cmlang.text import counted, printable
from cmlang.views import layout

T = TypeVar("T", Change, Move)

_MOST_ROWS = 20
_MOST_SECTIONS = 40
# GitHub refuses a comment of more than 65,536 characters.
_MOST_MARKDOWN = 60_000
_PLAIN = re.compile(r"[a-z ]*|[-+]?[\d,.]+(e[-+]?\d+)?")
_HEADER = ("", "old", "new", "difference")


class Group(NamedTuple):
    """A section's lines or table rows. `more` counts those that were left out."""

    title: str
    changes: list[Change]
    rows: list[list[str]]
    more: int


def _by_section(entries: Sequence[T]) -> Iterator[tuple[str, list[T]]]:
    return ((section, list(each)) for section, each in groupby(entries, lambda entry: entry["section"]))


def _size(move: Move) -> tuple[int, float]:
    """Relative, since concepts have their own units."""
    old, new, rank = move["old"], move["new"], move["headline"] - move["detail"]
    if isinstance(old, float | int) and isinstance(new, float | int):
        return rank, abs(new - old) / max(abs(old), abs(new))
    return rank, 0.0


def _row(move: Move) -> list[str]:
    name, old, new = move["measure"], move["old"], move["new"]
    if not (isinstance(old, float | int) and isinstance(new, float | int)):
        return [name, layout.cell(old) or "none", layout.cell(new) or "none", ""]
    # Two numbers that differ never look the same.
    shown = next(
        (pair for digits in range(4, 16) if len(set(pair := layout.figures([old, new], False, digits))) > 1),
        None,
    )
    return [name, *(shown or map(repr, (old, new))), layout.figure(new - old, signed=True)]


def _groups(comparison: Comparison, whole: bool) -> Iterator[list[Group]]:
    """Those of the facts, then those of the results."""
    most = None if whole else _MOST_ROWS
    yield [
        Group(section, changes[:most], [], len(changes) - len(changes[:most]))
        for section, changes in _by_section(comparison["facts"])
    ]
    results = []
    for section, moves in _by_section(comparison["results"] or []):
        shown = sorted(sorted(range(len(moves)), key=lambda at: _size(moves[at]), reverse=True)[:most])
        results.append(Group(section, [], [_row(moves[at]) for at in shown], len(moves) - len(shown)))
    yield results


def _summaries(comparison: Comparison) -> tuple[str, str]:
    facts, moves = len(comparison["facts"]), comparison["results"]
    results = (
        "" if moves is None else f"{counted(len(moves), 'result')} moved." if moves else "No result moved."
    )
    return f"{counted(facts, 'fact')} changed." if facts else "No fact changed.", results


def _more(count: int, noun: str) -> list[str]:
    return [f"... and {counted(count, f'more {noun}')}; --all shows them."] if count else []


def _change_line(change: Change) -> str:
    old, new = change["old"], change["new"]
    return printable(f"+ {new}" if old is None else f"- {old}" if new is None else f"~ {new}   (was {old})")


def as_text(comparison: Comparison, whole: bool = False) -> str:
    paragraphs = [layout.heading(f"From {comparison['old']} to {comparison['new']}", "=")]
    paragraphs += [layout.wrapped(note) for note in comparison["notes"]]
    for summary, groups in zip(_summaries(comparison), _groups(comparison, whole), strict=True):
        shown = groups[: None if whole else _MOST_SECTIONS]
        paragraphs.append([summary] if summary else [])
        for title, changes, rows, more in shown:
            clean = [list(map(printable, row)) for row in rows]
            lines = layout.table(_HEADER, clean) if rows else map(_change_line, changes)
            paragraphs.append([*layout.heading(title), *lines, *_more(more, "line")])
        paragraphs.append(_more(len(groups) - len(shown), "section"))
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _code(text: str) -> str:
    """Inside a code span, Markdown, HTML, @mentions and #references are all plain text."""
    text = printable(text)
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def _code_cell(text: str) -> str:
    return _code(text).replace("|", "\\|")


def _value_cell(text: str) -> str:
    """A value can be the user's text, such as the name of a class."""
    return text if _PLAIN.fullmatch(text) else _code_cell(text)


def _markdown_group(group: Group) -> str:
    if group.rows:
        rows = [_HEADER, (":--", "--:", "--:", "--:")]
        cells = [[_code_cell(name), *map(_value_cell, values)] for name, *values in group.rows]
        lines = [f"| {' | '.join(row)} |" for row in (*rows, *cells)]
    else:
        # Every line starts with a sign, so none can close the fence.
        signed = (pair for each in group.changes for pair in (("-", each["old"]), ("+", each["new"])))
        lines = ["```diff", *(f"{sign} {printable(text)}" for sign, text in signed if text), "```"]
    return "\n\n".join([f"#### {_code(group.title)}", "\n".join(lines), *_more(group.more, "line")])


def as_markdown(comparison: Comparison, whole: bool = False) -> str:
    paragraphs = [f"### From {_code(comparison['old'])} to {_code(comparison['new'])}"]
    paragraphs += [f"> {_code(note)}" for note in comparison["notes"]]
    for summary, groups in zip(_summaries(comparison), _groups(comparison, whole), strict=True):
        paragraphs += [f"**{summary}**"] if summary else []
        room, left_out = _MOST_MARKDOWN // 2, 0
        for text in map(_markdown_group, groups):
            if whole or len(text) < room:
                paragraphs.append(text)
                room -= len(text) + 2
            else:
                left_out += 1
        paragraphs += _more(left_out, "section")
    return "\n\n".join(paragraphs)
