"""Numbers, paragraphs and tables that fit 80 columns."""

import math
from collections.abc import Iterable, Sequence

from cmlang.text import printable, width

WIDTH = 80
_NAME_WIDTH = 30
_GAP = "  "
_MOST_DECIMALS = 7


def figures(values: Iterable[float], signed: bool = False, digits: int = 4) -> list[str]:
    """Numbers that belong together, with the same decimals: as few as show `digits` of the largest."""
    values = list(values)
    largest = max(map(abs, values), default=0.0)
    sign = "+" if signed else ""
    if largest >= 1e13 or 0 < largest < 1e-6:
        return _with_exponents(values, sign, digits)
    whole_digits = math.floor(math.log10(largest)) + 1 if largest not in (0, 1) else 0
    decimals = max(0, digits - whole_digits)
    while decimals and all(abs(round(value, decimals - 1) - value) <= 1e-9 * largest for value in values):
        decimals -= 1
    if decimals > _MOST_DECIMALS and largest < 1e-4:
        return _with_exponents(values, sign, digits)
    fixed, unit = f"{sign}z,.{decimals}f", 10.0**-decimals
    return [
        format(value, fixed)
        if abs(value) >= unit or round(value, decimals)
        # A number that is not 0 never looks like it.
        else format(value, f"{sign}.2g" if abs(value) > 1e-9 * largest else f"z.{decimals}f")
        for value in values
    ]


def _with_exponents(values: list[float], sign: str, digits: int) -> list[str]:
    return [f"{value:{sign}.{digits - 1}e}" if value else "0" for value in values]


def figure(value: float, signed: bool = False, digits: int = 4) -> str:
    shown = figures([value], signed, digits)[0]
    return shown.rstrip("0").rstrip(".") if "." in shown and "e" not in shown else shown


def cell(value: object, digits: int = 4) -> str:
    """Any value of a result, ready for a table."""
    if isinstance(value, float):
        return figure(value, digits=digits)
    return "" if value is None else printable(str(value))


def percent(share: float) -> str:
    """Only none and all are 0% and 100%."""
    decimals = next((at for at in range(1, 8) if 0 < round(100 * share, at) < 100), 0)
    return f"{100 * share:.{decimals}f}".removesuffix(".0") + "%"


def wrapped(text: str, columns: int = WIDTH) -> list[str]:
    """As textwrap, but by terminal columns, in which a Chinese character takes two."""
    text = printable(text)
    if width(text) <= columns:
        return [text]
    lines = [""]
    for word in text.split():
        if lines[-1] and width(lines[-1]) + 1 + width(word) > columns:
            lines.append("")
        lines[-1] += " " * bool(lines[-1])
        for character in word:
            if width(lines[-1] + character) > columns:
                lines.append("")
            lines[-1] += character
    return lines


def heading(text: str, rule: str = "-") -> list[str]:
    lines = wrapped(text)
    return [*lines, rule * max(map(width, lines))]


def table(header: Sequence[str], rows: Sequence[Sequence[str]], labels: int = 1) -> list[str]:
    """The first column holds names, which wrap. Columns that do not fit go on in another table below.

    That repeats the first `labels` columns, if they leave it room.
    """
    rows = [[printable(cell) for cell in header], *rows]
    widths = [max(width(row[column]) for row in rows) for column in range(len(header))]
    room = WIDTH - sum(widths[1:]) - len(_GAP) * len(widths[1:])
    name_width = min(widths[0], room if room >= 20 else _NAME_WIDTH)

    def fit(*columns: int) -> bool:
        return name_width + sum(widths[each] + len(_GAP) for each in columns) <= WIDTH

    if not all(fit(*range(1, labels), column) for column in range(labels, len(header))):
        labels = 1
    parts = [list(range(1, labels))]
    for column in range(labels, len(header)):
        if column > labels and not fit(*parts[-1], column):
            parts.append(list(range(1, labels)))
        parts[-1].append(column)
    names = [_hanging(row[0], name_width) for row in rows]
    lines = []
    for part in parts:
        for (*above, name), row in zip(names, rows, strict=True):
            line = name + " " * (name_width - width(name))
            for column in part:
                line += _GAP + " " * (widths[column] - width(row[column])) + row[column]
            lines += [*above, line.rstrip()]
        lines.append("")
    return lines[:-1]


def _hanging(text: str, columns: int) -> list[str]:
    if len(lines := wrapped(text, columns)) == 1:
        return lines
    first, *rest = wrapped(text, max(2, columns - 2))
    return [first, *(f"  {line}" for line in rest)]
