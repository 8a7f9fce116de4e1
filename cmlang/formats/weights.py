"""Weights as tables give them: numbers, signs, words, ranges and triangles."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from cmlang.diagnostics import Place, Report, error
from cmlang.tables.grid import Cell, text_of
from cmlang.tables.numbers import NumberReader, is_missing, is_number
from cmlang.text import exact, literal

MENTAL_MODELER_WORDS = {"H+": 1.0, "M+": 0.62, "L+": 0.25, "H-": -1.0, "M-": -0.62, "L-": -0.25}
_STRENGTHS = {
    "very_weak": "vl verylow veryweak",
    "weak": "l low weak weakly small",
    "medium": "m medium moderate moderately",
    "strong": "h high strong strongly large",
    "very_strong": "vh veryhigh verystrong",
}
_TERMS = {word: term for term, words in _STRENGTHS.items() for word in words.split()}
_SIGNS = {
    "+": "+ positive positively pos plus increase increases same s adds addsto",
    "-": "- negative negatively neg minus decrease decreases opposite o subtracts subtractsfrom",
}
_SIGN_WORDS = {word: sign for sign, words in _SIGNS.items() for word in words.split()}
NO_EFFECT = ("nocausality", "noeffect", "nolink", "no", "zero")
NO_VOTE = ("unsure", "notsure", "notrated", "unknown", "undefined", "dontknow", "don'tknow")
_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d{1,2})?"


def word_key(cell: Cell) -> str:
    return re.sub(r"[\s_()]+", "", text_of(cell).casefold()).replace("−", "-").replace("–", "-").lstrip("'")


def sign_of(cell: Cell) -> str | None:
    return _SIGN_WORDS.get(word_key(cell))


def term_of(cell: Cell) -> str | None:
    """`-VH` and `very strong negative` are both -very_strong."""
    key = word_key(cell)
    for word, sign in (("", "+"), *_SIGN_WORDS.items()):
        for rest in (
            (key.removeprefix(word), key.removesuffix(word)) if len(word) != 1 or word in "+-" else ()
        ):
            if term := _TERMS.get(rest):
                return term if sign == "+" else f"-{term}"
    return None


def negated(weight: float | str) -> float | str:
    if isinstance(weight, float):
        return -weight
    if numbers := [float(number) for number in re.findall(_NUMBER, weight.replace("..", " "))]:
        if weight.startswith("normal"):
            return f"normal({literal(-numbers[0])}, {literal(numbers[1])})"
        return spread([-number for number in reversed(numbers)], weight.split("(")[0]) or weight
    return {"+": "-", "-": "+"}.get(weight) or (weight[1:] if weight.startswith("-") else f"-{weight}")


def is_negative(weight: float | str) -> bool:
    return weight < 0 if isinstance(weight, float) else bool(re.match(r"(\w+\()?-", weight))


def read_signs(cells: Sequence[Cell], place: Callable[[int], Place]) -> list[str]:
    """For each cell + or -, or "" where it gives no sign."""
    signs = {}
    for cell in dict.fromkeys(cells):
        key = word_key(cell).removesuffix(".0")
        signs[cell] = {"1": "+", "+1": "+", "-1": "-"}.get(key) or sign_of(cell) or ""
        if not (signs[cell] or key == "0" or is_missing(cell)):
            raise error(f'"{text_of(cell)}" is not a sign', place(cells.index(cell)), "write + or -")
    return list(map(signs.__getitem__, cells))


def signed(weight: float | str, sign: str, place: Place) -> float | str:
    """Beside a minus sign, a weight may be written as a size or as a negative number."""
    if sign == "+" and is_negative(weight):
        raise error("this weight is negative, but its sign is positive", place, "change one of them")
    return negated(weight) if weight and sign == "-" and not is_negative(weight) else weight


def spread(numbers: Sequence[float], triangle: str = "peak_tri") -> str | None:
    """Two ascending numbers as a range, or three as a triangle. Who writes low, mid, high means mid."""
    if list(numbers) != sorted(numbers) or len(numbers) not in (2, 3):
        return None
    written = list(map(literal, numbers))
    return "..".join(written) if len(numbers) == 2 else f"{triangle}({', '.join(written)})"


def _worded(cell: Cell) -> float | str | None:
    text, key = text_of(cell)[:200], word_key(cell)[:200]
    if key.upper() in MENTAL_MODELER_WORDS:
        return MENTAL_MODELER_WORDS[key.upper()]
    if key in NO_EFFECT or key in NO_VOTE:
        return 0.0
    if found := re.fullmatch(rf"normal({_NUMBER}),({_NUMBER})", key):
        return f"normal({found[1]}, {found[2]})" if float(found[2]) >= 0 else None
    if found := re.fullmatch(rf"({_NUMBER})\.\.({_NUMBER})", key):
        return spread([float(end) for end in found.groups()])
    inside = re.sub(r"^(peak_tri|tri)?[(\[]|[)\]]$", "", text.replace("−", "-")).strip()
    for parts in (re.split(r" ?; ?|, | ", inside), inside.split(",")):
        parts = [part.replace(",", ".") for part in parts]
        if len(parts) == 3 and all(re.fullmatch(_NUMBER, part, re.IGNORECASE) for part in parts):
            return spread([float(part) for part in parts], "tri" if text.startswith("tri") else "peak_tri")
    return sign_of(cell) or term_of(cell)


def is_weight(cell: Cell) -> bool:
    return is_number(cell) or _worded(cell) is not None


def is_link(cell: Cell) -> bool:
    """Whether a cell that is not 0 gives a link, whatever the other cells hold."""
    return is_number(cell) or is_worded_link(cell)


def is_worded_link(cell: Cell) -> bool:
    return not is_missing(cell) and bool(_worded(cell))


def read_weights(
    cells: Sequence[Cell], place: Callable[[int], Place], numbers: NumberReader, report: Report
) -> list[float | str | None]:
    """0 for a cell that says "nothing", and None for one that is no weight.

    A lone - is a sign among other signs, and otherwise a blank.
    """
    values = numbers.read(cells, place)
    weights: list[float | str | None] = values.tolist()
    others = np.flatnonzero(np.isnan(values)).tolist()
    known = {cell: _worded(cell) for cell in {cells[at] for at in others}}
    signs_only = "+" in known.values() or (
        not np.nan_to_num(values).any() and set(known.values()) <= {"-", None, 0.0}
    )
    for cell in known:
        if is_missing(cell) and not (signs_only and word_key(cell) in ("-", "--")):
            known[cell] = 0.0
    for at in others:
        weights[at] = known[cells[at]]
    if len(large := np.flatnonzero(np.abs(values) > 1)):
        more = f", as are {len(large) - 1:,} more" if len(large) > 1 else ""
        message = f"the weight {exact(values[large[0]])} is outside -1..1{more}"
        report.warn(message, place(int(large[0])), "it is used as it stands, so check that it is no slip")
    return weights


WEIGHT_HINT = "a weight is a number, + or -, a word such as strong or H+, or low, mid, high"
