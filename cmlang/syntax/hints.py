"""What to tell the user about a line that the grammar does not accept."""

import re
import unicodedata

from cmlang.diagnostics import CmError, Source, Span, error

_LOOK_ALIKES = {
    "−–—‐‑": "write a plain minus: -",
    "“”„«»‘’'": 'put text between plain double quotes: "like this"',
    "→⟶⇒": "write an arrow as ->",
    "≥": "write >=",
    "≤": "write <=",
    "…": "write a range with two dots: 0..100",
    ";": "put each statement on a line of its own",
    "/": "a comment starts with #, and a fraction is written as a decimal: 0.25",
    "[]": "write a range as 0..100, and a list with commas alone",
    "%": "% follows a number, in a raise or a share",
    "$€£": "write the number alone, and give the concept a unit if you wish",
}
_SHAPES = "a line is NAME = value, WORD ..., a -> b : weight, KIND NAME { or }"
# Tried in order on the line, with its strings and comments taken out.
_MISTAKES = [
    (r"<-", "write the cause first: a -> b : 0.5"),
    (r"-->|- +>|= +>", "an arrow is ->, => or =|"),
    (r"\.\.\.", "write a range with two dots: 0..100"),
    (
        r",\s*\n(.|\n)*(->|=>|=\||\{|\})",
        "the line before ends in a comma, so it goes on here; drop the comma",
    ),
    (r"(->|=>|=\|).*(->|=>|=\|)", "write each link on a line of its own"),
    (r"^\s*(->|=>|=\|)|(->|=>|=\|)\s*(:|$)", "a link names both of its ends: a -> b : 0.5"),
    (r"^\s*\w+(?:[ -]\w+)+\s*(->|=>|=\|)", "put a name with spaces or signs in backticks: `Fish stock`"),
    (r"->\s*\w+(?:[ -]\w+)+\s*:", "put a name with spaces or signs in backticks: `Fish stock`"),
    (r"->[^:]*=", "a colon comes before the weight: a -> b : 0.5"),
    (r"\}\s*[^\s}]", "start a new line after }"),
    (r"^\s*\{", "the { belongs at the end of the line that names the block"),
    (r"\{", "a block opens as KIND NAME {, and a name with spaces goes in backticks"),
    (r"^[^(]*\)|\([^)]*$", "each ( needs its )"),
    (r"\d\.(?![\d.])", "a dot in a number is followed by a digit: 5 or 5.0"),
    (r"\d\.\d+\.\d", "write a number with one decimal point and no thousands separators"),
    (r"(?<![\w.])[\d.]+(?![eE][-+]?\d)[^\W\d]", "a name that starts with a digit goes in backticks: `3D`"),
    (r"\.\.", "a range has a number at each end: 0..100"),
    (r"=\s*$", "write a value after the ="),
    (r"^[^>]*:", "give a value with =, as in rule = dendritic"),
]


def stray_character(source: Source, position: int) -> CmError:
    character = source.text[position]
    span = Span(source, position, position + 1)
    if character in '"`':
        return error(f"this {character} is never closed", span, f"end it with {character} on the same line")
    hint = next((hint for group, hint in _LOOK_ALIKES.items() if character in group), None)
    visible = character.isprintable() and not unicodedata.combining(character)
    shown = character if visible else f"character U+{ord(character):04X}"
    return error(f"unexpected {shown}", span, hint or "a name with such a sign goes in backticks: `R&D`")


def syntax_error(line: Span, bare_line: str, position: int) -> CmError:
    source = line.source
    found = re.compile(r"[\w.]{1,40}|->|=>|[^\s#]|").match(source.text, position, line.end)
    word = found[0] if found else ""
    if len(word) == 1 and not word.isalnum() and word not in "_.,:={}()*+-<>?":
        return stray_character(source, position)
    shape = bare_line[:500]
    hint = next((hint for pattern, hint in _MISTAKES if re.search(pattern, shape)), _SHAPES)
    message = f"unexpected {word}" if word else "this line ends too soon"
    return error(message, Span(source, position, position + len(word)), hint)
