"""Reads `NAME = value` lines by their declarations in cmlang.ir.settings."""

from collections.abc import Container, Iterable, Mapping
from copy import copy
from typing import Any

from cmlang import limits
from cmlang.diagnostics import Report, error
from cmlang.ir.settings import SQUASH_SHAPES, GoalSettings, Setting, SettingType, Squash, declared
from cmlang.resolve.cursor import Cursor
from cmlang.resolve.precedence import Claim
from cmlang.syntax import tree
from cmlang.text import listed, one_of

_EXAMPLES = {
    "text": '"Some words"',
    "name": '"Some name"',
    "mark": '","',
    "number": "0.5",
    "numbers": "40, 40, 60",
    "whole": "10",
    "share": "95%",
    "amount": "20%",
    "table": '"table.csv"',
    "wholes": "8, 4",
    "bounds": "-1..1",
    "pair": "(10, 15)",
    "periods": "2020..2025",
    "squash": "sigmoid(5)",
}


def read_settings(
    lines: Iterable[tree.Setting],
    known: Mapping[str, Setting],
    owner: int,
    concepts: Container[str],
    report: Report,
) -> list[tuple[str, Claim[Any]]]:
    claims = []
    for line in lines:
        with report:
            name = line.name.text
            if name not in known:
                hint = one_of(name, list(known))
                if name in concepts:
                    hint = f"a concept gets its value with set or hold: set {line.span.text}"
                elif name in declared(GoalSettings):
                    hint = (
                        "it is a setting of a goal, and goes between a goal's braces; to try several values, "
                    )
                    hint += f"write vary {name} = ... there"
                raise error(f"{name} is not a setting here", line.name.span, hint)
            kind = known[name].type
            example = _EXAMPLES.get(kind.kind) or listed(list(kind.words), "or")
            cursor = Cursor(line.items, line.span, f"{name} = {example}")
            value = read_value(cursor, kind)
            cursor.end()
            claims.append((name, Claim(owner, value, line.span)))
    return claims


def read_value(cursor: Cursor, kind: SettingType) -> object:
    match kind.kind:
        case "text":
            return cursor.string()
        case "name" | "table":
            return cursor.text()
        case "mark":
            return read_decimal(cursor)
        case "number":
            return cursor.number(kind.low, kind.high)
        case "numbers":
            return tuple(cursor.number(kind.low, kind.high) for _ in cursor.each())
        case "whole":
            return cursor.whole(kind.low, kind.high)
        case "wholes":
            return tuple(cursor.whole(kind.low, kind.high) for _ in cursor.each())
        case "bounds":
            return cursor.bounds()
        case "pair":
            inside = cursor.inside(cursor.take(tree.Pair, "two numbers in parentheses"))
            first = inside.whole(kind.low, kind.high)
            inside.expect(",")
            second = inside.whole(kind.low, kind.high)
            inside.end()
            return first, second
        case "amount":
            return _read_amount(cursor)
        case "share":
            return cursor.share(kind.low, kind.high)
        case "squash":
            return read_squash(cursor)
        case "periods":
            return _read_periods(cursor)
    word = cursor.name(listed(list(kind.words), "or"))
    if word.text not in kind.words:
        raise error(f"{word.text} is not a choice here", word.span, one_of(word.text, list(kind.words)))
    return kind.words[word.text]


def _read_periods(cursor: Cursor) -> range:
    first, last = copy(cursor).bounds()
    if last - first >= limits.PERIODS:
        message = f"these are more periods than the limit of {limits.PERIODS:,}"
        raise error(message, cursor.take(tree.Range, "").span, "use longer periods, such as months for days")
    return cursor.when().times


def _read_amount(cursor: Cursor) -> float:
    """A share of the rows, which is under 1, or their number."""
    if isinstance(cursor.next, tree.Number) and cursor.next.value >= 1 and not cursor.next.percent:
        return float(cursor.whole(1, limits.TABLE_CELLS))
    return cursor.share(0, 0.99)


def read_decimal(cursor: Cursor) -> str:
    word = cursor.text()
    mark = {"point": ".", "comma": ","}.get(word, word)
    if mark not in (".", ","):
        raise error("a decimal mark is a point or a comma", cursor.last, 'write "." or ","')
    return mark


def read_squash(cursor: Cursor) -> Squash:
    name, numbers = cursor.call("a squash")
    if name.text not in SQUASH_SHAPES:
        raise error(f"{name.text} is not a squash", name.span, one_of(name.text, list(SQUASH_SHAPES)))
    if numbers and not SQUASH_SHAPES[name.text].takes_steepness:
        raise error(f"{name.text} takes no number", cursor.last, f"write {name.text} alone")
    if len(numbers) > 1 or (numbers and numbers[0] <= 0):
        raise error("the steepness is one number above 0", cursor.last, f"for example: {name.text}(2.5)")
    return Squash(name.text, *numbers)
