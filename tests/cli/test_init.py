import json
import os
import re
import shlex
import subprocess
import zipfile
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from hatchling.builders.wheel import WheelBuilder

from cmlang import CmError
from cmlang.cli import cm

ROOT = Path(__file__).parents[2]
WORKFLOW = Path(".github/workflows/model.yml")
COMMIT = "0123456789" * 4


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def call(*words):
    result = CliRunner().invoke(cm, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def installed_from(monkeypatch, url):
    origin = {"url": url, "vcs_info": {"vcs": "git", "commit_id": COMMIT}}
    text = url and json.dumps(origin if "//" in url else {"url": url, "dir_info": {}})
    monkeypatch.setattr(metadata, "distribution", lambda _: SimpleNamespace(read_text=lambda _: text))


def test_the_example_passes_the_checks_that_come_with_it():
    call("init", "a/b")
    os.chdir("a/b")
    texts = WORKFLOW.read_text() + Path(".pre-commit-config.yaml").read_text()
    commands = re.findall(r"(?:run|entry): cm (.*)", texts)
    assert [command.split()[0] for command in commands] == ["fmt", "test"] * 2
    for command in commands:
        call(*shlex.split(command), *["model.cm"] * (not command.endswith(".")))
    assert "warning" not in call("run", "model.cm")


def test_nothing_is_replaced():
    Path("README.md").write_text("mine")
    assert call("init").count("Skipped README.md") == 1
    assert Path("README.md").read_text() == "mine"
    again = call("init")
    assert (again.count("Skipped"), again.count("Wrote")) == (6, 0)


def test_a_file_in_the_way_stops_it_before_anything_is_written():
    Path(".github").write_text("")
    with pytest.raises(CmError, match="cannot make the folder"):
        call("init")
    assert os.listdir() == [".github"]


def test_a_public_source_is_pinned_to_its_commit(monkeypatch):
    installed_from(monkeypatch, "https://github.com/owner/cmlang.git")
    assert "CMLANG_SOURCE" not in call("init")
    assert f"|| 'git+https://github.com/owner/cmlang.git@{COMMIT}' }}}}" in WORKFLOW.read_text()


@pytest.mark.parametrize(
    "url",
    [
        None,
        "/home/private",
        "file:///home/private",
        "https://private@github.com/owner/cmlang",
        "https://github.com/owner/cmlang?token=private",
        "ssh://git@github.com/private/cmlang",
        "https://private.example/owner/cmlang",
        "https://github.com/owner/private'}}",
    ],
)
def test_any_other_source_is_left_to_a_variable(url, monkeypatch):
    installed_from(monkeypatch, url)
    assert "CMLANG_SOURCE" in call("init")
    assert "${{ vars.CMLANG_SOURCE }}" in WORKFLOW.read_text()
    texts = "".join(path.read_text() for path in Path().rglob("*") if path.is_file())
    assert "private" not in texts and "install cmlang" not in texts and str(ROOT) not in texts


@pytest.mark.skipif(os.name == "nt", reason="the workflow runs on Linux")
@pytest.mark.parametrize("source", ["", "cmlang", "git+https://example.org/a/b@c"])
def test_the_workflow_installs_only_from_an_address(source):
    call("init")
    script = "python() { echo $*; }\n" + re.search(r"case .*esac", WORKFLOW.read_text(), re.S)[0]
    done = subprocess.run(
        ["/bin/sh", "-c", script], env={"CMLANG_SOURCE": source}, capture_output=True, text=True
    )
    if "//" in source:
        assert (done.returncode, done.stdout) == (0, f"-m pip install {source}\n")
    else:
        assert done.returncode == 1 and done.stdout.startswith("::error::Set the repository variable")


def test_the_wheel_holds_the_templates(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    templates = {path.relative_to(ROOT).as_posix() for path in (ROOT / "cmlang/cli/starter").iterdir()}
    assert len(templates) == 6 and templates <= set(zipfile.ZipFile(wheel).namelist())


def test_git_ignores_the_page_that_report_writes():
    call("init")
    page = call("report", "model.cm").split()[-1].removesuffix(".")
    subprocess.run(["git", "init"], check=True, capture_output=True)
    ignored = subprocess.run(["git", "check-ignore", page, "model.cm"], capture_output=True, text=True)
    assert ignored.stdout.split() == [page]
