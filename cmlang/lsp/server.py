"""The language server: the protocol's messages and positions, around the modules beside it."""

import asyncio
import os
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import from_fs_path, to_fs_path

from cmlang.diagnostics import CmError, Diagnostic, Place, Source, Span
from cmlang.lsp import assistance, renaming
from cmlang.lsp.outline import Files, Outline, outline_of
from cmlang.lsp.problems import problems
from cmlang.sources import identity_of
from cmlang.syntax.formatting import formatted, in_style_of

_PAUSE_SECONDS = 0.2
_ITEM_KINDS = {
    "concept": lsp.CompletionItemKind.Variable,
    "term": lsp.CompletionItemKind.Constant,
    "scenario": lsp.CompletionItemKind.Class,
    "data": lsp.CompletionItemKind.Struct,
    "setting": lsp.CompletionItemKind.Property,
    "choice": lsp.CompletionItemKind.EnumMember,
    "function": lsp.CompletionItemKind.Function,
    "library": lsp.CompletionItemKind.Module,
}


class Server(LanguageServer):
    def __init__(self) -> None:
        # pygls also ends a line at U+2028 and the like, which would put a partial change in the wrong place.
        super().__init__("cm", version("cmlang"), lsp.TextDocumentSyncKind.Full)
        self.checks: dict[str, asyncio.Task[None]] = {}
        self.checking = asyncio.Lock()

    def written(self, uri: str) -> str:
        return self.workspace.get_text_document(uri).source

    def source(self, uri: str) -> Source:
        return Source(to_fs_path(uri) or uri, self.written(uri))

    def uris(self) -> dict[str, str]:
        """Of the open files by identity, as the editor spells them."""
        uris = (document.uri for document in self.workspace.text_documents.values())
        return {identity_of(Path(to_fs_path(uri) or uri)): uri for uri in uris}

    def files(self) -> Files:
        return Files({identity: self.source(uri) for identity, uri in self.uris().items()})

    def uri_of(self, file: str) -> str:
        identity = identity_of(Path(file))
        return self.uris().get(identity) or from_fs_path(identity) or file

    def units(self, text: str) -> int:
        """In the encoding agreed with the editor, which is UTF-16 unless it asks for another."""
        return int(self.workspace.position_codec.client_num_units(text))

    def at(self, uri: str, position: lsp.Position) -> tuple[Outline, int]:
        source = self.source(uri)
        text, starts = source.text, source.line_starts
        offset, units = starts[position.line] if position.line < len(starts) else len(text), 0
        while units < position.character and offset < len(text) and text[offset] != "\n":
            offset, units = offset + 1, units + self.units(text[offset])
        return outline_of(source.name, text), offset

    def range(self, span: Span) -> lsp.Range:
        starts, ends = span.source.line_starts, []
        for offset in (span.start, span.end):
            line = bisect_right(starts, offset) - 1
            ends.append(lsp.Position(line, self.units(span.source.text[starts[line] : offset])))
        return lsp.Range(*ends)

    def location(self, place: Place) -> lsp.Location:
        where = place.locate()
        columns = [self.units(where.text[:end]) if where.line else 0 for end in where.marked]
        ends = (lsp.Position(max(where.line - 1, 0), column) for column in columns)
        return lsp.Location(self.uri_of(where.file), lsp.Range(*ends))

    def check_soon(self, uri: str) -> None:
        self.stop_checking(uri)
        self.checks[uri] = asyncio.create_task(self._check(uri))

    def stop_checking(self, uri: str) -> None:
        if task := self.checks.pop(uri, None):
            task.cancel()

    async def _check(self, uri: str) -> None:
        """After a pause in typing, and on a thread, so that a large model holds up no other answer."""
        await asyncio.sleep(_PAUSE_SECONDS)
        number = self.workspace.get_text_document(uri).version
        found = await asyncio.shield(self._problems(self.files(), self.source(uri), self.checks[uri]))
        shown = [self._diagnostic(*each) for each in found]
        self.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, shown, number))

    async def _problems(
        self, files: Files, source: Source, wanted_by: asyncio.Task[None]
    ) -> list[tuple[Span, Diagnostic]]:
        """One at a time: a thread cannot be stopped, and stale checks would pile up."""
        async with self.checking:
            return [] if wanted_by.done() else await asyncio.to_thread(list, problems(files, source))

    def _diagnostic(self, span: Span, found: Diagnostic) -> lsp.Diagnostic:
        return lsp.Diagnostic(
            self.range(span),
            found.message + f"\nhint: {found.hint}" * bool(found.hint),
            lsp.DiagnosticSeverity.Error if found.severity == "error" else lsp.DiagnosticSeverity.Warning,
            source="cm",
            related_information=[
                lsp.DiagnosticRelatedInformation(self.location(place), note) for note, place in found.related
            ],
        )

    def models_near(self, outline: Outline) -> Iterator[Path]:
        """The open files, those beside this one, and those in the editor's folders."""
        yield from map(Path, self.uris())
        yield from Path(outline.source.name).parent.glob("*.[cC][mM]")
        roots = {to_fs_path(folder.uri) for folder in self.workspace.folders.values()}
        for root in filter(None, roots | {self.workspace.root_path}):
            for folder, inner, names in os.walk(root):
                inner[:] = [name for name in inner if not name.startswith(".")]
                yield from (Path(folder, name) for name in names if name.lower().endswith(".cm"))


server = Server()


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except CmError as fault:
        raise JsonRpcException(fault.diagnostics[0].message, lsp.LSPErrorCodes.RequestFailed.value) from None


@server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
@server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
def changed(params: lsp.DidOpenTextDocumentParams | lsp.DidChangeTextDocumentParams) -> None:
    server.check_soon(params.text_document.uri)


@server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)
@server.feature(lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def saved(_params: object) -> None:
    """Any open file may include the one that was saved."""
    for uri in server.uris().values():
        server.check_soon(uri)


@server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
def closed(params: lsp.DidCloseTextDocumentParams) -> None:
    server.stop_checking(params.text_document.uri)
    server.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(params.text_document.uri, []))


@server.feature(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=["`", "."]))
def complete(params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
    span, offers = assistance.completions(
        server.files(), *server.at(params.text_document.uri, params.position)
    )
    replaced, quoted = server.range(span), span.text.startswith("`")
    return [
        lsp.CompletionItem(
            text,
            kind=_ITEM_KINDS.get(role, lsp.CompletionItemKind.Keyword),
            detail=help or None,
            filter_text="`" * quoted + text.strip("`") + "`" * quoted,
            text_edit=lsp.TextEdit(replaced, text),
        )
        for text, role, help in offers
    ]


@server.feature(lsp.TEXT_DOCUMENT_HOVER)
def hover(params: lsp.HoverParams) -> lsp.Hover | None:
    outline, offset = server.at(params.text_document.uri, params.position)
    word = outline.word_at(offset)
    if word and (text := assistance.description(server.files(), outline, word)):
        return lsp.Hover(lsp.MarkupContent(lsp.MarkupKind.PlainText, text), server.range(outline.span(word)))
    return None


@server.feature(lsp.TEXT_DOCUMENT_DEFINITION)
def definition(params: lsp.DefinitionParams) -> list[lsp.Location]:
    outline, offset = server.at(params.text_document.uri, params.position)
    word = outline.word_at(offset)
    return list(map(server.location, assistance.definitions(server.files(), outline, word) if word else ()))


@server.feature(lsp.TEXT_DOCUMENT_PREPARE_RENAME)
def prepare_rename(params: lsp.PrepareRenameParams) -> lsp.PrepareRenamePlaceholder:
    outline, offset = server.at(params.text_document.uri, params.position)
    with _refusing():
        word = renaming.check_renamable(server.files(), outline, outline.word_at(offset))
    return lsp.PrepareRenamePlaceholder(server.range(outline.span(word)), word.name)


@server.feature(lsp.TEXT_DOCUMENT_RENAME)
def rename(params: lsp.RenameParams) -> lsp.WorkspaceEdit:
    files, (outline, offset) = server.files(), server.at(params.text_document.uri, params.position)
    with _refusing():
        word = renaming.check_renamable(files, outline, outline.word_at(offset))
        edits = renaming.renamed(files, outline, word, params.new_name, set(server.models_near(outline)))
    uris = {name: server.uri_of(name) for name in {span.source.name for span in edits}}
    changes = defaultdict(list)
    for span, text in edits.items():
        changes[uris[span.source.name]].append(lsp.TextEdit(server.range(span), text))
    return lsp.WorkspaceEdit(dict(changes))


@server.feature(lsp.TEXT_DOCUMENT_FORMATTING)
def lay_out(params: lsp.DocumentFormattingParams) -> list[lsp.TextEdit]:
    """A syntax error is on show already, so formatting on save says nothing more about it."""
    source = server.source(params.text_document.uri)
    try:
        text = formatted(source)
    except CmError:
        return []
    whole = server.range(Span(source, 0, len(source.text)))
    styled = in_style_of(server.written(params.text_document.uri), text)
    return [lsp.TextEdit(whole, styled)] if text != source.text else []
