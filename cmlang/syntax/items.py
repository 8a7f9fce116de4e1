"""Lark's tokens and subtrees as the items of a line."""

import json
import unicodedata

from lark import Token, Tree

from cmlang import limits
from cmlang.diagnostics import Source, Span, error
from cmlang.syntax.hints import stray_character
from cmlang.syntax.tree import Call, Item, Name, Number, Pair, Path, Range, SignedName, String, Symbol


def name_text(written: str) -> str:
    return unicodedata.normalize("NFC", written.strip("`"))


def read_name(written: str, span: Span) -> Name:
    text, quoted = name_text(written), written[0] == "`"
    if quoted and not text.strip():
        raise error("this name is empty", span, "write the name between the backticks")
    if not quoted and not text.isidentifier():
        fits = ((("a" if at else "") + character).isidentifier() for at, character in enumerate(written))
        raise stray_character(span.source, span.start + next((at for at, ok in enumerate(fits) if not ok), 0))
    return Name(text, span, quoted)


def read_number(written: str, span: Span) -> Number:
    value = float(written.rstrip("% "))
    if abs(value) > limits.MAGNITUDE:
        raise error(f"this number is beyond the limit of {limits.MAGNITUDE:g}", span, "use a larger unit")
    # Dividing by a smaller number could overflow, and no model can tell it from 0.
    value = value if abs(value) >= 1 / limits.MAGNITUDE else 0.0
    return Number(value, span, written[-1] == "%")


def read_word_or_sign(written: str, span: Span) -> Item:
    """`strong`, `-strong` or `-`."""
    if written in ("+", "-"):
        return Symbol(written, span)
    if written[0] in "+-":
        name = read_name(written[1:], span._replace(start=span.start + 1))
        return SignedName(-1 if written[0] == "-" else 1, name, span)
    return read_name(written, span)


def token_span(token: Token, source: Source) -> Span:
    start = token.start_pos or 0
    return Span(source, start, start + (1 if token.type == "COMMA" else len(token)))


def read_item(node: Token | Tree[Token], source: Source, depth: int = 0) -> Item:
    if isinstance(node, Token):
        return read_token(node.type, node.value, token_span(node, source))
    if depth > 2 * limits.NESTING:  # a call is two levels of the tree
        first = next(child for child in node.children if isinstance(child, Token))
        message = f"parentheses are nested deeper than the limit of {limits.NESTING}"
        raise error(message, token_span(first, source), "take some of them out")
    parts = [read_item(child, source, depth + 1) for child in node.children]
    span = parts[0].span.to(parts[-1].span)
    match node.data, parts:
        case "range", [Number() as low, Number() as high]:
            return Range(low, high, span)
        case "call", [Name() as name, Pair() as arguments]:
            return Call(name, arguments, span)
        case "path", _:
            return Path(tuple(part for part in parts if isinstance(part, Name)), span)
    return Pair(tuple(parts[1:-1]), span)


def read_token(kind: str, written: str, span: Span) -> Item:
    """`kind` is a terminal of the grammar, or NUMBERS for a number or a whole range."""
    match kind:
        case "NAME":
            return read_name(written, span)
        case "SIGNED_NAME":
            return read_word_or_sign(written, span)
        case "NUMBERS" if ".." in written:
            low, _, high = written.partition("..")
            first = read_number(low, Span(span.source, span.start, span.start + len(low)))
            return Range(first, read_number(high, Span(span.source, span.end - len(high), span.end)), span)
        case "NUMBER" | "NUMBERS":
            return read_number(written, span)
        case "STRING":
            return String(_read_string(written, span), span)
    return Symbol(span.text.replace("±", "+-"), span)


def _read_string(written: str, span: Span) -> str:
    try:
        text: str = json.loads(written, strict=False) if "\\" in written else written[1:-1]
        text.encode("utf-8")
    except ValueError:
        hint = "write a backslash as \\\\, and use / between the folders of a path"
        raise error("this text has a backslash that starts no valid escape", span, hint) from None
    return text
