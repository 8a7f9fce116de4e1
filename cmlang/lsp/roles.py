"""What each name in a text stands for. No word is reserved, so only its place in its line can tell.

This reads tokens and not the tree, since a line that is being typed has none.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

from cmlang.networks.kinds import KINDS
from cmlang.studies.results import Run
from cmlang.syntax.items import name_text
from cmlang.syntax.tokens import Token, tokens

# Concepts and layers share their names, as do scenarios and goals. A `block` is any other with a name.
Role: TypeAlias = Literal[
    "concept", "term", "scenario", "data", "block",
    "keyword", "kind", "setting", "choice", "option", "function", "column", "library", "text", "sign",
]  # fmt: skip
NAMED: tuple[Role, ...] = ("concept", "term", "scenario", "data", "block")

_BLOCK_ROLES: dict[str, Role] = {
    "layer": "concept",
    "scenario": "scenario",
    "goal": "scenario",
    "data": "data",
}
_SUBJECT_ROLES: dict[str, Role] = {"term": "term", "data": "data", "with": "scenario", "where": "column"}
_DECLARING = ("concept", "term", "data", "alias")
_AFTER_OPTION: dict[str, Role] = {"squash": "choice", "from": "data", "into": "concept", "=": "text"}
_TAKE_TEXT = ("unit", "group", "sheet", "except", "at", "by")
_KEYED_BY_CONCEPT = {"concepts", "ranges"} | {
    key
    for key, kind in Run.__annotations__.items()
    if "dict[str" in str(kind) and key not in ("vary", "replays")
}


class Line(NamedTuple):
    """`head` is its first word, or -> for a link. `block` and `owner` are its block's kind and name."""

    head: str
    block: str
    owner: str
    start: int
    end: int
    in_member: bool = False


class Word(NamedTuple):
    """A token's role is `sign` for all but names. `after` is the last option or setting."""

    token: Token
    role: Role
    line: Line
    declares: bool = False
    after: str = ""

    @property
    def name(self) -> str:
        return name_text(self.token.text)


def words(text: str) -> Iterator[Word]:
    """Every token but the line ends, in order."""
    blocks = [("", "")]
    code: list[Token] = []
    comments: list[Token] = []
    for token in _split_signs(text):
        if token.kind == "COMMENT":
            comments.append(token)
        elif token.kind not in ("NEWLINE", "OPEN", "CLOSE", "END"):
            code.append(token)
        elif not (token.kind == "NEWLINE" and code and code[-1].kind == "COMMA"):
            is_link = any(each.kind == "ARROW" for each in code)
            first, last = (code[0], code[-1]) if code else (token, token)
            in_member = len(blocks) > 2 and blocks[-2][0] in KINDS
            line = Line(
                "->" if is_link else name_text(first.text), *blocks[-1], first.start, last.end, in_member
            )
            found = [*(_opening if token.kind == "OPEN" else _statement)(code, line)] if code else []
            signs = [*comments, token] if token.kind in ("OPEN", "CLOSE") else comments
            if signs:
                found += [Word(sign, "sign", line) for sign in signs]
                found.sort(key=lambda word: word.token.start)
            yield from found
            if token.kind == "OPEN":
                blocks.append((line.head, name_text(last.text)))
            elif token.kind == "CLOSE" and len(blocks) > 1:
                blocks.pop()
            code, comments = [], []


def _split_signs(text: str) -> Iterator[Token]:
    for token in tokens(text):
        if token.kind == "SIGNED_NAME":
            yield Token("SIGN", token.text[0], token.start)
            yield Token("NAME", token.text[1:], token.start + 1)
        else:
            yield token
    yield Token("END", "", len(text))


def _opening(code: list[Token], line: Line) -> Iterator[Word]:
    for at, token in enumerate(code):
        role = _BLOCK_ROLES.get(line.head, "block") if at else "kind"
        # No line refers to an ensemble's member, and it may share its name with a network.
        role = "text" if at and line.block in KINDS else role
        yield Word(
            token,
            role if token.kind == "NAME" else "sign",
            line,
            at == 1 and token.kind == "NAME" and role in NAMED,
        )


def _statement(code: list[Token], line: Line) -> Iterator[Word]:
    """A name after a comma has the role of the one before the comma."""
    role: Role = "concept"
    after, previous = "", None
    for at, token in enumerate(code):
        if token.kind != "NAME":
            previous = Word(token, "sign", line)
        else:
            is_call = at + 1 < len(code) and code[at + 1].kind == "LEFT"
            before = code[at - 1 - (code[at - 1].kind == "SIGN")].kind if at else ""
            if before != "COMMA":
                role = _role(code, at, line, previous)
            own = "function" if is_call and role in ("term", "column", "text") else role
            declares = (
                line.head in _DECLARING and own in NAMED and (at == 1 or (before, after) == ("COMMA", ""))
            )
            previous = Word(token, own, line, declares, after)
            after = previous.name if own in ("option", "setting") else after
        yield previous


def _role(code: list[Token], at: int, line: Line, previous: Word | None) -> Role:
    following = code[at + 1].kind if at + 1 < len(code) else ""
    if line.head == "->":
        before = code[at - 1 - (code[at - 1].kind == "SIGN")].kind if at else "ARROW"
        return "concept" if before == "ARROW" else "term" if before == "COLON" else "option"
    if previous is None:
        return "setting" if following == "EQUALS" else "concept" if following == "COMMA" else "keyword"
    if code[1].kind == "EQUALS":
        names_data = line.head in ("data", "sections", "trains")
        return "data" if names_data else "column" if line.head == "inputs" else "choice"
    if line.head == "expect" and (at == 1 or previous.token.kind == "DOT"):
        return _expected(code, at, line, following)
    if line.head in ("predict", "classify"):
        return "option" if previous.role == "column" or previous.token.kind == "STRING" else "column"
    if line.head == "use" and (at == 1 or previous.token.kind == "DOT"):
        return "library"
    if at == 1:
        if line.head == "prune" or (line.head, code[1].text, following) == ("set", "from", "NAME"):
            return "option"
        if line.head == "vary":
            return "option" if (code[1].text, following) == ("hold", "NAME") else "setting"
        return _SUBJECT_ROLES.get(line.head, "concept")
    if line.head == "vary" and at <= 3 and previous.role in ("option", "sign"):
        return "concept" if at == 2 else "choice"
    if previous.token.kind == "SIGN":
        return "text"
    if (line.head, previous.role, previous.name) == ("concept", "option", "by"):
        return "block"
    if previous.role == "option" or previous.token.kind == "EQUALS":
        return "text" if previous.name in _TAKE_TEXT else _AFTER_OPTION.get(previous.name, "option")
    return "text" if line.head == "where" else "option"


def _expected(code: list[Token], at: int, line: Line, following: str) -> Role:
    """In `values.crop` and `plan.steps.crop` only `crop` is a concept. The rest are keys of a result."""
    if line.block in KINDS:
        return "text"
    if at == 1:
        return "concept" if following != "DOT" and line.block != "fit" else "text"
    keyed = code[1].text in _KEYED_BY_CONCEPT if at == 3 else (at, code[1].text) == (5, "plan")
    return "concept" if keyed else "text"
