"""`cm lsp`, through a real client over standard input and output. In a text, ‸ marks the cursor."""

import asyncio
import re
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.client import LanguageClient
from pygls.uris import to_fs_path

from cmlang.cli import cm
from cmlang.networks.kinds import KINDS


def units(text):
    return len(text.encode("utf-16-le")) // 2


def applied(text, edits):
    lines = [line.encode("utf-16-le") for line in re.split("(?<=\n)", text)]
    raw = b"".join(lines)
    for edit in sorted(edits, key=lambda edit: edit.range.start, reverse=True):
        start, end = (
            len(b"".join(lines[: at.line])) + 2 * at.character for at in (edit.range.start, edit.range.end)
        )
        raw = raw[:start] + edit.new_text.encode("utf-16-le") + raw[end:]
    return raw.decode("utf-16-le")


class Editor:
    def __init__(self, run):
        self.run, self.client, self.published = run, LanguageClient("test", "1"), {}

        @self.client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def publish(params):
            self.published[params.uri] = params.diagnostics

    def wait(self, request):
        async def answer():
            return await asyncio.wait_for(request(), 30)

        return self.run(answer())

    def open(self, marked, **files):
        for name, content in files.items():
            (self.folder / name.replace("_", ".")).write_text(content, "utf-8")
        before = marked.partition("‸")[0]
        self.text, self.uri = marked.replace("‸", ""), (self.folder / "main.cm").as_uri()
        self.document = lsp.TextDocumentIdentifier(self.uri)
        self.cursor = lsp.Position(before.count("\n"), units(before.rpartition("\n")[2]))
        item = lsp.TextDocumentItem(self.uri, "cm", 1, self.text)
        self.client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))
        return self

    def ask(self, method, kind, **more):
        params = kind(text_document=self.document, position=self.cursor, **more)
        return self.wait(lambda: getattr(self.client, f"text_document_{method}_async")(params))

    def diagnostics(self):
        async def arrive():
            while self.uri not in self.published:
                await asyncio.sleep(0.01)
            return self.published.pop(self.uri)

        return self.wait(arrive)

    def rename(self, new):
        changes = self.ask("rename", lsp.RenameParams, new_name=new).changes
        paths = {uri: Path(to_fs_path(uri)) for uri in changes}
        return {
            path.name: applied(self.text if uri == self.uri else path.read_text("utf-8"), changes[uri])
            for uri, path in paths.items()
        }


@pytest.fixture(scope="module")
def connected():
    with asyncio.Runner() as runner:
        editor = Editor(runner.run)
        client = editor.client
        editor.wait(lambda: client.start_io(sys.executable, "-m", "cmlang", "lsp"))
        editor.wait(lambda: client.initialize_async(lsp.InitializeParams(lsp.ClientCapabilities())))
        client.initialized(lsp.InitializedParams())
        yield editor
        editor.wait(lambda: client.shutdown_async(None))
        client.exit(None)
        editor.wait(client.stop)


@pytest.fixture
def editor(connected, tmp_path):
    connected.folder = tmp_path
    yield connected
    connected.client.text_document_did_close(lsp.DidCloseTextDocumentParams(connected.document))


def test_diagnostics_follow_the_buffer_in_utf16_columns(editor):
    [found] = editor.open("concept `🐟\u2028`, crop\r\n`🐟\u2028` -> crap : 1\r\n").diagnostics()
    assert found.range == lsp.Range(lsp.Position(1, 9), lsp.Position(1, 13))
    assert found.message == "there is no concept crap\nhint: did you mean crop?"
    change = lsp.TextDocumentContentChangeWholeDocument("concept a = 1\nconcept b\na -> b : 1")
    document = lsp.VersionedTextDocumentIdentifier(version=2, uri=editor.uri)
    editor.client.text_document_did_change(lsp.DidChangeTextDocumentParams(document, [change]))
    assert not editor.diagnostics()


@pytest.mark.parametrize(
    ("line", "file"), [('use "mid.cm"', "deep.cm"), ('data d = "t.csv"\nset from d at 2020', "t.csv")]
)
def test_an_error_in_another_file_is_shown_where_that_comes_in(editor, line, file):
    files = {"mid_cm": 'use "deep.cm"', "deep_cm": "\n\n}", "t_csv": "year,a\n2019,1\n2020,1x\n"}
    editor.open(f"concept a\n{line}", **files)
    [found] = [each for each in editor.diagnostics() if each.severity == lsp.DiagnosticSeverity.Error]
    assert (found.range.start.line, found.message.split(":")[0]) == (1, file)
    there = found.related_information[0].location
    assert (there.uri, there.range.start.line) == ((editor.folder / file).as_uri(), 2)


BROKEN = "use std.terms\nlayer low { concept rain, `a b` }\nrain -> -> (\nscenario dry { }\ndata d = \n"


@pytest.mark.parametrize(
    ("typed", "wanted", "unwanted"),
    [
        ("‸", {"concept", "scenario", "rule", "rain", "low", *KINDS}, {"lever", "budget", "strong"}),
        ("goal g {\n le‸", {"lever", "budget", "steps", "rain"}, {"concept", "scenario"}),
        ("goal g { lever rain ‸ }", {"cost", "upkeep"}, {"rain", "held"}),
        ("goal g { hold ‸", {"rain", "`a b`"}, {"low", "hold"}),
        ("goal g { with ‸", {"dry"}, {"g", "rain"}),
        ("goal g { hold rain from ‸", {"d"}, {"rain"}),
        ("goal g { vary squash = tanh, ‸", {"sigmoid"}, {"rain"}),
        ("rain -> `a ‸", {"`a b`", "low"}, {"strong"}),
        ("rain -> low : -‸", {"strong", "tri"}, {"rain"}),
        ("rain -> low : 1 ‸", {"after", "feedback"}, {"strong"}),
        ("rule = ‸", {"kosko", "dendritic"}, {"tanh"}),
        ("concept z squash ‸", {"tanh"}, {"kosko"}),
        ("use std.‸", {"qs"}, {"rain"}),
        ("factors f {\n‸", {"count", "inputs"}, {"rule", "predict"}),
        ("timetable t {\n‸", {"sections", "headway", "expect"}, {"predict", "data", "mlp", "rain"}),
        ("timetable t { control = ‸", {"none", "supervisor"}, {"rain"}),
        ("timetable t { trains = ‸", {"d"}, {"depart", "rain"}),
        ("ensemble e {\n‸", {"mlp"}, {"timetable"}),
        ("# ra‸", set(), {"rain"}),
    ],
)
def test_completion_in_a_file_with_errors(editor, typed, wanted, unwanted):
    labels = {item.label for item in editor.open(BROKEN + typed).ask("completion", lsp.CompletionParams)}
    assert (wanted - labels, unwanted & labels) == (set(), set())


def test_a_completion_replaces_what_was_typed(editor):
    items = editor.open("concept `🐟 b`\n`🐟 b` -> `🐟‸").ask("completion", lsp.CompletionParams)
    assert [applied(editor.text, [item.text_edit]) for item in items] == ["concept `🐟 b`\n`🐟 b` -> `🐟 b`"]


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("rain -> low : -str‸ong )", "term strong = tri(0.5, 0.75, 1)  # in terms.cm"),
        ("`a b` -> rain‸", "concept rain, `a b`"),
        ("se‸ed = 1", "seed: the seed of every random choice"),
    ],
)
def test_hover(editor, typed, shown):
    assert editor.open(BROKEN + typed).ask("hover", lsp.HoverParams).contents.value == shown


@pytest.mark.parametrize(("name", "file", "line"), [("cost", "part.cm", 1), ("pike", "map.csv", 1)])
def test_definition_in_an_included_file(editor, name, file, line):
    files = {"part_cm": 'use "main.cm"\nconcept cost', "map_csv": "from,to,weight\npike,perch,-0.5\n"}
    editor.open(f'use "part.cm"\nuse "map.csv"\n`🐟🐟` -> ‸{name} : : ', **files)
    [found] = editor.ask("definition", lsp.DefinitionParams)
    assert (found.uri, found.range.start.line) == ((editor.folder / file).as_uri(), line)


@pytest.mark.parametrize(
    ("old", "template"),
    [
        ("cost", 'concept `🐟`, ‸@\n`🐟` -> @ : 1 "cost" # cost\ngoal cost { lever @ cost 2 }'),
        (
            "cost",
            "concept ‸@\ngoal g {\nexpect plan.cost = 1\nexpect plan.held.@ = 1\nexpect spread.@.sd > 0 }",
        ),
        ("steps", "steps = 2\nconcept ‸@\ngoal g {\nvary steps = 1, 2\nvary hold @ = 1, 2\n}"),
        ("top", "layer ‸@ { concept a }\na, @ => @\nprune top 1 into a, @"),
        ("after", "term @ = 1\nconcept after\nafter -> after : -‸@ after 1"),
        ("goal", "concept goal\ngoal @ {}\nscenario s { with t, ‸@ }"),
        ("data", 'data ‸@ = "t.csv"\nfit { data = @ }\nset from @ at data'),
    ],
)
def test_rename_changes_only_that_name(editor, old, template):
    renamed = editor.open(template.replace("@", old)).rename("new name")
    assert renamed == {"main.cm": template.replace("@", "`new name`").replace("‸", "")}


def test_rename_reaches_every_file_that_shares_the_name(editor):
    files = {"part_cm": "concept a", "sister_cm": 'use "part.cm"\nset `a` = 1', "stranger_cm": "concept a"}
    assert editor.open('use "part.cm"\nset ‸a = 2', **files).rename("b") == {
        "main.cm": 'use "part.cm"\nset b = 2',
        "part.cm": "concept b",
        "sister.cm": 'use "part.cm"\nset b = 1',
    }


def test_a_concept_with_a_column_line_can_be_renamed(editor):
    text = 'concept ‸a\ndata d {\nfile = "t.csv"\ncolumn a = "a"\n}'
    renamed = editor.open(text, t_csv="year,a\n2020,1\n").rename("b")
    assert renamed == {"main.cm": 'concept b\ndata d {\nfile = "t.csv"\ncolumn b = "a"\n}'}


@pytest.mark.parametrize(
    ("text", "new", "reason"),
    [
        ("con‸cept a", "b", "only a concept"),
        ("set ‸a = 1", "b", "declared nowhere"),
        ("concept ‸a\nlayer b {}", "b", "declared already"),
        ("scenario ‸s {}\nlogit b {}", "b", "declared already"),
        ("concept ‸a", "b`c", "no backtick"),
        ("use std.qs\nconcept ‸AR", "b", "standard library"),
        ('use "map.csv"\nset ‸pike = 1', "b", "not a .cm file"),
        ('panel p { use "ma*.csv" }\nset ‸pike = 1', "b", "member of a panel"),
        ('concept ‸a\ndata d = "t.csv"', "b", "which column"),
        ('concept ‸b\ndata d = "t.csv"', "a", "which column"),
    ],
)
def test_rename_is_refused(editor, text, new, reason):
    editor.open(text, map_csv="from,to,weight\npike,perch,-0.5\n", t_csv="year,a\n2020,1\n")
    with pytest.raises(JsonRpcException, match=reason):
        editor.rename(new)


@pytest.mark.parametrize(
    ("text", "expected"), [("x=1\r\nset `🐟`=1", "x = 1\r\nset `🐟` = 1\r\n"), ("x=1}", "x=1}")]
)
def test_format(editor, text, expected):
    params = lsp.DocumentFormattingParams(editor.open(text).document, lsp.FormattingOptions(4, True))
    assert (
        applied(text, editor.wait(lambda: editor.client.text_document_formatting_async(params))) == expected
    )


def test_without_the_extra_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygls", None)
    assert 'pip install ".[lsp]"' in str(CliRunner().invoke(cm, ["lsp"]).exception)
