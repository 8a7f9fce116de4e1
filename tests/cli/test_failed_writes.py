"""A full disk, a read-only folder, a closed pipe or Ctrl-C leaves old files whole, and says so in a line."""

import os
import subprocess
import sys
from itertools import product

import pytest
from click.testing import CliRunner

from cmlang.cli import cm

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the faults are made by Linux's means")

MODEL = """rule = dendritic
data rows = "rows.csv"
concept a   = 1
concept b = 2
a -> b : ?
scenario more { hold a = 2 }
fit { data = rows }
regression line { predict b from a }
"""
# The last four load large libraries, so they meet just one fault.
WRITERS = [
    "init project",
    "fmt model.cm",
    "convert plain.cm out.json --force",
    "prune plain.cm --below 0.1 -o out.cm --force",
    "fit model.cm --write",
    "predict model.cm line --save net.json --force",
    "report plain.cm -o out.html --force",
    "run plain.cm --plot figures",
]
# Each runs in the command's own process, just before the command.
FAULTS = {
    "full disk": ("resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))", 2, "File too large"),
    "Ctrl-C": ("os.fsync = lambda _: signal.raise_signal(signal.SIGINT)", 130, "cm: interrupted"),
    # Root may write anywhere, so the refusal comes from an audit hook.
    "read-only folder": ("sys.addaudithook(refuse)", 2, "Permission denied"),
}
SCRIPT = """
import os, resource, signal, sys
from cmlang.__main__ import main

def refuse(event, args):
    if event == "open" and args[2] & os.O_CREAT and os.path.abspath(str(args[0])).startswith(os.getcwd()):
        raise PermissionError(13, "Permission denied")

{}
main()
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.cm").write_text(MODEL)
    (tmp_path / "plain.cm").write_text("concept a = 1\nconcept b\na -> b : 0.5\n")
    (tmp_path / "rows.csv").write_text("a,b\n1,2\n2,4.1\n3,5.9\n4,8.2\n5,9.9\n6,12.1\n")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "fault"), [*product(WRITERS[:4], FAULTS), *product(WRITERS[4:], ["full disk"])]
)
def test_old_files_stay_whole(folder, command, fault):
    if "--force" in command or "--plot" in command:
        assert CliRunner().invoke(cm, command.split()).exit_code == 0
    before, (line, status, cause) = contents(folder), FAULTS[fault]
    call = [sys.executable, "-B", "-c", SCRIPT.format(line), *command.split()]
    done = subprocess.run(call, capture_output=True, text=True, check=False)
    message = done.stderr.removesuffix("\n0 of 1 file changed; 1 left alone for errors.\n")  # fmt's tally
    assert (done.returncode, message.count("\n")) == (status, 1), done.stderr
    assert cause in message
    assert contents(folder) == before


@pytest.mark.parametrize("cause", ["No space left on device", "Broken pipe"])
@pytest.mark.parametrize("command", ["--help", "run --help", "run plain.cm --csv", "analyze plain.cm"])
def test_output_that_cannot_be_written(folder, command, cause):
    reader, writer = os.pipe()
    os.close(reader)
    with open("/dev/full", "wb") as full, open(writer, "wb") as pipe:
        call, output = [sys.executable, "-m", "cmlang", *command.split()], pipe if "pipe" in cause else full
        done = subprocess.run(call, stdout=output, stderr=subprocess.PIPE, text=True, check=False)
    assert (done.returncode, done.stderr) == (2, f"cm: error: the output is incomplete: {cause}\n")
