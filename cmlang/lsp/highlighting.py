"""The Pygments lexer, for Sphinx, MkDocs and the like. It needs no pygls."""

from collections.abc import Iterator
from typing import Any, ClassVar

from pygments.lexer import Lexer
from pygments.token import Comment, Error, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

from cmlang.lsp.roles import words

_BY_ROLE = {
    "keyword": Keyword,
    "kind": Keyword.Declaration,
    "option": Keyword.Pseudo,
    "setting": Name.Attribute,
    "choice": Name.Constant,
    "term": Name.Constant,
    "function": Name.Function,
    "library": Name.Namespace,
    **dict.fromkeys(("scenario", "data", "block"), Name.Class),
}
_BY_TERMINAL = {
    "NAME": Name,
    "COMMENT": Comment.Single,
    "STRING": String.Double,
    "NUMBER": Number,
    "STRAY": Error,
    **dict.fromkeys(("ARROW", "SYMBOL", "SIGN", "EQUALS", "STAR", "DOTS"), Operator),
}


class CmLexer(Lexer):  # type: ignore[misc]
    name = "cm"
    aliases: ClassVar = ["cm", "cmlang"]
    filenames: ClassVar = ["*.cm"]

    def get_tokens_unprocessed(self, text: str) -> Iterator[tuple[int, Any, str]]:
        done = 0
        for token, role, *_ in words(text):
            if done < token.start:
                yield done, Whitespace, text[done : token.start]
            yield token.start, _BY_ROLE.get(role, _BY_TERMINAL.get(token.kind, Punctuation)), token.text
            done = token.end
        if done < len(text):
            yield done, Whitespace, text[done:]
