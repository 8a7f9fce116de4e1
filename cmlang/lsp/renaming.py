"""Finds every place of a name across files, and refuses a rename that would change what a model means."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from cmlang.diagnostics import CmError, Report, Span, error
from cmlang.lsp.assistance import declarations_of
from cmlang.lsp.outline import Files, Included, Outline
from cmlang.lsp.roles import NAMED, Role, Word
from cmlang.resolve.concepts import ConceptTable
from cmlang.resolve.data import Data
from cmlang.resolve.documents import Opened
from cmlang.resolve.model import gather
from cmlang.sources import RESOURCES, identity_of
from cmlang.syntax.items import name_text
from cmlang.syntax.parser import parse
from cmlang.text import spell

_RIVALS: dict[Role, Role] = {"scenario": "block", "block": "scenario"}


def _refusal(reason: str) -> CmError:
    return error(reason, None, None)


def check_renamable(files: Files, outline: Outline, word: Word | None) -> Word:
    if word is None or word.role not in NAMED:
        raise _refusal("only a concept, a layer, a term or a block can be renamed")
    if not declarations_of(files, outline, word):
        raise _refusal(f"{spell(word.name)} is declared nowhere")
    return word


def renamed(
    files: Files, outline: Outline, word: Word, written: str, others: Iterable[Path]
) -> dict[Span, str]:
    """`others` are files that may include this one, or what it includes."""
    new = name_text(written.strip())
    if not new.strip() or not new.replace("\u200c", "").replace("\u200d", "").isprintable() or "`" in new:
        raise _refusal("a name is some text on one line, with no backtick in it")
    if new == word.name:
        return {}
    models = [[Included(outline)]]
    if word.role != "scenario":
        models = _models_with(
            word, files.closure(outline), [files.closure(files.outline(path)) for path in others]
        )
    edits: dict[tuple[str, int], Span] = {}
    for model in models:
        main = model[0].outline
        for each in files.visible(main):
            if each.name == new and each.role in (word.role, _RIVALS.get(word.role)):
                raise _refusal(f"{spell(new)} is declared already, at {each.place.locate()}")
        for included in model:
            if _mentions(included, word):
                _check_editable(included, word)
                file = included.outline
                edits |= {(file.identity, span.start): span for span in _places(file, word)}
        if word.role == "concept":
            _check_columns(model, word.name, new)
    return dict.fromkeys(edits.values(), spell(new))


def _places(outline: Outline, word: Word) -> Iterator[Span]:
    return (outline.span(each) for each in outline.words if each.role == word.role and each.name == word.name)


def _mentions(included: Included, word: Word) -> bool:
    outline = included.outline
    if included.member and word.role != "concept":
        return False
    declared = any((each.role, each.name) == (word.role, word.name) for each in outline.declarations)
    return declared or any(_places(outline, word))


def _models_with(word: Word, first: list[Included], others: list[list[Included]]) -> list[list[Included]]:
    """Those that share a file with this name in it, directly or through one another."""
    waiting = {model[0].outline.identity: model for model in others}
    waiting.pop(first[0].outline.identity, None)
    models = [first]
    for model in models:
        touched = {each.outline.identity for each in model if _mentions(each, word)}
        for key, other in list(waiting.items()):
            if any(each.outline.identity in touched and _mentions(each, word) for each in other):
                models.append(waiting.pop(key))
    return models


def _check_editable(included: Included, word: Word) -> None:
    outline = included.outline
    path = Path(outline.identity)
    if included.member:
        reason = "is a member of a panel; give it an alias there"
    elif outline.imported is not None:
        reason = "is not a .cm file"
    elif path.parent == Path(identity_of(RESOURCES / "stdlib")):
        reason = "belongs to the standard library"
    elif path.exists() and not os.access(path, os.W_OK):
        reason = "is read-only"
    else:
        return
    raise _refusal(f"{spell(word.name)} is named in {path.name}, which {reason}")


def _check_columns(model: list[Included], old: str, new: str) -> None:
    """A concept finds its data by name, so a rename could lose a column or gain one with no error."""
    own = [each.outline for each in model if not each.member]
    tables = {
        each.name: each.place for outline in own for each in outline.declarations if each.role == "data"
    }
    if not tables:
        return
    named = [word for outline in own for word in outline.words if word.name == old]
    bound = {word.line.owner for word in named if (word.line.head, word.role) == ("column", "concept")}
    try:
        report = Report()
        files = gather(Opened(parse(own[0].source, report)), report)
        labels = ConceptTable(files, report).labels()
        data = Data(files, lambda: labels, report)
        sources = [data.chosen(name, place, "") for name, place in tables.items()]
    except CmError:
        name = Path(own[0].source.name).name
        raise _refusal(f"the data of {name} cannot be read; mend its errors first") from None
    for source in sources if old in labels else ():
        before = source.column_of(old)
        if before is not None and any(word.role == "column" for word in named):
            raise _refusal(f"a network reads {spell(old)} from the data {spell(source.name)} by this name")
        source.labels = {new if name == old else name: label for name, label in labels.items()}
        if source.name not in bound and source.column_of(new) != before:
            raise _refusal(
                f"this would change which column of the data {spell(source.name)} the concept reads;"
                f' first add a line to that data\'s block: column {spell(old)} = "HEADER"'
            )
