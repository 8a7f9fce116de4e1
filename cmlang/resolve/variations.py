"""Reads `vary` lines."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from cmlang.diagnostics import Report, Span, error
from cmlang.ir.blocks import When
from cmlang.ir.settings import GoalSettings, Setting, SettingType, declared
from cmlang.resolve.cursor import Cursor
from cmlang.resolve.lines import Lines
from cmlang.resolve.names import Names
from cmlang.resolve.settings import read_value
from cmlang.syntax.tree import Name, Range
from cmlang.text import exact, one_of, spell

_NUMBER = SettingType("number")


class Value(NamedTuple):
    """`label` is what the results call it."""

    value: Any
    label: float | str
    place: Span


class Axis(NamedTuple):
    """One line. `subject` is a setting's name, or the concept that is held. `owner` is its block."""

    subject: str | int
    name: str
    when: When | None
    values: list[Value]
    owner: int
    place: Span

    def covers(self, subject: str | int, when: When | None) -> bool:
        return subject == self.subject and (when and when.times) == (self.when and self.when.times)

    def replaces(self, other: "Axis") -> bool:
        return self.covers(other.subject, other.when) or self.covers(other.subject, None)


def read_axes(
    lines: Lines, known: Mapping[str, Setting], owner: int, names: Names, report: Report
) -> list[Axis]:
    axes = []
    for cursor in lines.cursors("vary"):
        with report:
            word = cursor.name("hold, or a setting")
            if word.text == "hold" and isinstance(cursor.next, Name):
                concept = names.read(cursor)
                options, _ = cursor.options({"=": partial(_values, kind=_NUMBER), "at": Cursor.when})
                if "=" not in options:
                    raise cursor.wanted("= with the values")
                values, when = options["="], options.get("at")
                name = names.concepts.names[concept] + (f" at {when.place.text}" if when else "")
                axes.append(Axis(concept, name, when, values, owner, cursor.line))
            elif word.text in known:
                cursor.subject = word.text
                cursor.expect("=")
                values = _values(cursor, known[word.text].type)
                cursor.end()
                axes.append(Axis(word.text, word.text, None, values, owner, cursor.line))
            else:
                hint = _hint(word.text, known, names)
                raise error(f"{word.text} is not a setting here", word.span, hint)
    return axes


def _hint(word: str, known: Mapping[str, Setting], names: Names) -> str:
    if word in names.concepts.index:
        return f"write vary hold {spell(word)}"
    if word in declared(GoalSettings):
        return "it is a setting of a goal, so vary it between a goal's braces"
    if word in ("hold", "raise", "set"):
        return "vary takes a setting or a hold, as in vary hold NAME = 0, 0.5, 1"
    return one_of(word, list(known))


def _values(cursor: Cursor, kind: SettingType) -> list[Value]:
    values: dict[Any, Value] = {}
    for _ in cursor.each():
        if isinstance(cursor.next, Range) and kind.kind != "periods":
            low, high = cursor.next.low.value, cursor.next.high.value
            hint = f"list each case, as in {', '.join(map(exact, (low, (low + high) / 2, high)))}"
            raise error("vary takes a list of values, and not a range", cursor.next.span, hint)
        # Commas part the cases here, so a setting that takes a list gets one number in each.
        one = cursor.number(kind.low, kind.high) if kind.kind == "numbers" else read_value(cursor, kind)
        is_label = isinstance(one, float | int | str) and not isinstance(one, bool)
        label: Any = one if is_label else cursor.last.text
        if one in values:
            hint = "list each once; a number has a decimal point, and no comma"
            raise error(f"{cursor.last.text} is in this list twice", cursor.last, hint)
        values[one] = Value((one,) if kind.kind == "numbers" else one, label, cursor.last)
    return list(values.values())
