"""Runs the examples in the README and docs/, and holds their tables to the code.

A page's fenced blocks run in order, in a folder that holds a copy of models/.

- `cm` is a model, which must load without warnings and meet its goals and expect lines.
  `cm file=NAME` is also saved under that name, and `cm file=NAME broken` must fail to load.
- `console` holds `$ cm ...` commands. The lines under each must appear in its output, in order, but for
  blank lines and `...`. A command must exit with 0, unless it ends in `# exits with N`.
  `…` stands for the last digits of a number that a search finds, which differ between machines.
- `python` is executed.
- `sh` and `bat` blocks install or time things, so they are not run.
"""

import json
import re
import shlex
import shutil
from dataclasses import fields
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import cmlang
from cmlang import limits
from cmlang.cli import COMMANDS, cm
from cmlang.ir.settings import SQUASH_SHAPES, FitSettings, GoalSettings, MapSettings, Squash, declared
from cmlang.learn.summary import FitResult
from cmlang.networks.base import Validated
from cmlang.networks.kinds import KINDS, kind_named
from cmlang.networks.timetable import TimetableSettings
from cmlang.studies import results

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w+)(.*)\n((?:.*\n)*?)```$", re.M)


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def examples(page):
    return [block for block in FENCE.findall(read(page)) if block[0] in RUNNERS]


def run_model(text, options):
    if name := re.search(r"file=(\S+)", options):
        Path(name[1]).write_text(text, encoding="utf-8")
    if "broken" in options.split():
        with pytest.raises(cmlang.CmError):
            cmlang.loads(text)
        return
    model = cmlang.loads(text)
    result = model.run()
    assert model.warnings == (), text
    assert result.missed_expectations == [], text
    assert result.ok, text


def matches(shown, printed):
    if "…" not in shown:
        return shown == printed
    words = (re.escape(word).replace("…", r"[\d.]*") for word in shown.split())
    return re.fullmatch(" +".join(words), printed.strip())


def run_console(text, _):
    before, *commands = re.split(r"^\$ ", text, flags=re.M)
    assert commands and not before, text
    for command, *shown in map(str.splitlines, commands):
        program, *arguments = shlex.split(command, comments=True)
        assert program == "cm", command
        result = CliRunner().invoke(cm, arguments, catch_exceptions=False)
        wanted = re.search(r"# exits with (\d)$", command)
        assert result.exit_code == (int(wanted[1]) if wanted else 0), result.output
        remaining = iter(result.output.splitlines())
        for line in (line for line in shown if line not in ("", "...")):
            found = any(matches(line, printed) for printed in remaining)
            assert found, f"{command} lacks {line!r}:\n{result.output}"


def run_python(text, _):
    exec(text, {})


RUNNERS = {"cm": run_model, "console": run_console, "python": run_python}


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run_as_shown(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "models", tmp_path / "models")
    monkeypatch.chdir(tmp_path)
    for kind, options, text in examples(page):
        RUNNERS[kind](text, options)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_example_escapes_by_its_label(page):
    labels = re.findall(r"^```(\w*)", read(page), re.M)[::2]
    assert set(labels) <= {*RUNNERS, "sh", "bat"}


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!https?:)([^)]+)\)", read(page))]
    assert links
    for page, link in links:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), f"{page.name}: {link}"
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target), re.M)
            assert anchor in [each.lower().replace(" ", "-") for each in headings], f"{page.name}: {link}"


def table(pages, heading):
    """Maps each name in a first column with this heading to the rest of its row."""
    text = "\n".join(read(f"docs/{page}") for page in pages.split())
    bodies = re.findall(rf"^\| {heading} \|.*\n.*\n((?:\|.*\n)+)", text, re.M)
    rows = [line.strip("| ").split(" | ") for line in "".join(bodies).splitlines()]
    return {name: cells for first, *cells in rows for name in re.findall(r"`(.+?)`", first)}


def shared_by(kind):
    return "every kind" + "|every neural kind" * issubclass(kind_named(kind).settings, Validated)


NETWORK_PAGES = "networks.md neural.md classics.md"
SETTINGS = [
    ("language.md", "Setting", MapSettings),
    ("goals.md", "Setting", GoalSettings),
    ("learning.md", "Setting", FitSettings),
    *(
        (NETWORK_PAGES, f"Setting of (?:{shared_by(kind)}|{kind})", kind_named(kind).settings)
        for kind in KINDS
        if kind != "timetable"
    ),
    ("timetables.md", "Setting of timetable", TimetableSettings),
]


@pytest.mark.parametrize(("page", "heading", "settings"), SETTINGS)
def test_settings_tables_match_the_code(page, heading, settings):
    documented = table(page, heading)
    assert list(documented) == list(declared(settings))
    for field in fields(settings):
        shown, meaning = documented[field.name]
        kind = declared(settings)[field.name].type
        words = kind.words
        assert all(f"`{word}`" in shown + meaning for word in words)
        if field.default is None:
            assert shown in ("none", "by rule", "by kind")
        elif isinstance(field.default, Squash):
            assert shown == f"`{field.default.name}`"
        elif isinstance(field.default, range):
            assert shown == f"`{field.default[0]}..{field.default[-1]}`"
        else:
            assert (words[shown.strip("`")] if words else float(shown.strip("`"))) == field.default


def test_limits_tables_match_the_code():
    rows = table("limits.md", "Constant")
    documented = {name: float(cells[0].replace(",", "")) for name, cells in rows.items()}
    assert documented == {name: value for name, value in vars(limits).items() if name.isupper()}


def test_every_squash_is_documented():
    assert set(table("language.md", "Squash")) == set(SQUASH_SHAPES)


def test_every_command_and_option_is_documented():
    assert {usage.split()[1] for usage in table("commands.md", "Command")} == set(COMMANDS)
    commands = [cm.get_command(click.Context(cm), name) for name in COMMANDS]
    options = {name for command in commands for each in command.params for name in each.opts}
    assert set(table("commands.md", "Option")) == {name for name in options if name.startswith("--")}


@pytest.mark.parametrize(
    ("heading", "shape"), [("the result", results.Results), ("a run", results.Run), ("a plan", results.Plan)]
)
def test_json_tables_match_the_code(heading, shape):
    assert set(table("commands.md", f"Key of {heading}")) == set(shape.__annotations__)


def test_the_table_of_a_fit_matches_the_code():
    assert set(table("learning.md", "Key of a fit")) == set(FitResult.__annotations__)


def test_the_tables_of_networks_match_what_the_examples_give(tmp_path):
    models = [cmlang.load(ROOT / "models" / name) for name in ("sunspots/cycle.cm", "states/factors.cm")]
    common = set(table("networks.md", "Key of every kind"))
    for model, name in zip([models[0], *models], ["next_year", "rising", "hidden"], strict=True):
        network = model.network(name)
        assert set(network.data) - common == set(table("networks.md", f"Key of {network.data['kind']}"))
        network.save(tmp_path / "saved.json", force=True)
        assert set(json.loads(read(tmp_path / "saved.json"))) == set(table("networks.md", "Key of the file"))


@pytest.mark.parametrize("kind", ["mlp", "selective", "anfis", "ensemble"])
def test_the_tables_of_neural_kinds_match_their_results(kind):
    member = "selective one { copies = 2 }" * (kind == "ensemble")
    text = f'data years = "years.csv"\n{kind} net {{\npredict activity from lag(activity, 1..2)\n{member}\n}}'
    result = cmlang.loads(text, name=str(ROOT / "models/sunspots/net.cm")).network("net").data
    common = set(table("networks.md", "Key of every kind"))
    assert set(result) - common == set(table("neural.md", f"Key of {kind}"))
    further = set(table("neural.md", "Further score of an ensemble")) if member else set()
    assert set(result["test"]) - set(table("networks.md", "Score")) == further


@pytest.mark.parametrize(
    ("path", "name", "heading"),
    [
        ("states/alike.cm", "alike", "som"),
        ("situations/memory.cm", "signs", "a memory"),
        ("situations/memory.cm", "responses", "a memory"),
        ("sunspots/classics.cm", "bumps", "rbf"),
        ("sunspots/classics.cm", "analogues", "pnn"),
        ("sunspots/classics.cm", "recurrent", "elman"),
    ],
)
def test_the_tables_of_classic_kinds_match_their_results(path, name, heading):
    result = cmlang.load(ROOT / "models" / path).network(name).data
    common = set(table("networks.md", "Key of every kind"))
    assert set(result) - common == set(table("classics.md", f"Key of {heading}"))


def test_the_table_of_a_timetable_matches_its_result():
    result = cmlang.load(ROOT / "models/valley/morning.cm").network("morning").data
    assert set(result) == set(table("timetables.md", "Key of timetable"))
