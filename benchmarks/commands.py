"""Each command and its Python call, on a small input and on ten times the usual one, against bare.py."""

import io
import json
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas

from benchmarks import bare
from benchmarks.command_inputs import write_inputs
from benchmarks.timing import CM, Comparison, Figure, fastest, process
from cmlang import diff, load

SMALL, USUAL, TENFOLD = 0.2, 1, 10


class Job(NamedTuple):
    """`call` is None for a command with no Python call. `peer` names a function of bare.py."""

    command: str
    call: Callable[[], object] | None
    peer: str


def _predicted() -> str:
    return load("regression.cm").network("line").predict("new.csv").to_csv()


def _converted() -> list[str]:
    return load("map.csv").save("map.graphml", force=True)


JOBS = [
    Job("check map.cm", lambda: load("map.cm"), "check"),
    Job("fmt map.cm", None, "check"),
    Job("run map.cm", lambda: repr(load("map.cm").run()), "run"),
    Job("test map.cm", lambda: load("map.cm").test(), "run"),
    Job("run unsure.cm", lambda: repr(load("unsure.cm").run()), "draws"),
    Job("run panel.cm --samples 0", lambda: repr(load("panel.cm", samples=0).run()), "panel"),
    Job("run plan.cm", lambda: repr(load("plan.cm").run()), "plan"),
    Job("fit learned.cm", lambda: repr(load("learned.cm").fit()), "fit"),
    Job("predict regression.cm line new.csv --csv", _predicted, "predict"),
    Job("convert map.csv map.graphml --force", _converted, "convert"),
    Job("report map.cm", lambda: load("map.cm").report("map.html"), "report"),
    Job("analyze map.cm --on c2", lambda: repr(load("map.cm").analyze(on="c2")), "analyze"),
    Job("explain map.cm s0 c2", lambda: repr(load("map.cm").explain("s0", "c2")), "explain"),
    Job("prune map.cm --below 0.2", lambda: repr(load("map.cm").prune(below=0.2)), "prune"),
    Job("diff map.cm edited.cm", lambda: repr(diff("map.cm", "edited.cm")), "diff"),
]


def _cm(command: str, given: bytes = b"") -> Callable[[], None]:
    def work() -> None:
        done = subprocess.run([CM, *command.split()], input=given, capture_output=True, check=False)
        # Files that differ are status 1 of cm diff.
        assert done.returncode <= command.startswith("diff"), done.stderr.decode()

    return work


def _check_agreement() -> None:
    result = load("map.cm").run()
    runs = [*result.blocks.values(), result.baseline]
    np.testing.assert_allclose([list(run["values"].values()) for run in runs], bare.run().T, atol=1e-7)
    spread = load("unsure.cm").run().baseline["spread"].values()
    np.testing.assert_allclose([each["p50"] for each in spread], bare.draws()[1], atol=0.005)
    values = load("panel.cm", samples=0).run().baseline["values"]
    np.testing.assert_allclose([values[f"c{at}"] for at in range(30)], bare.panel()[:, 0], atol=1e-7)
    np.testing.assert_allclose(load("plan.cm").run().blocks["up"]["plan"]["cost"], bare.plan(), 1e-7)
    fits, links = bare.fit(), load("learned.cm").to_pandas()
    theirs = [fits[to][0][cause] for cause, to in zip(links["from"], links["to"], strict=True)]
    np.testing.assert_allclose(links["weight"], theirs, atol=1e-9)
    ours, theirs = (pandas.read_csv(io.StringIO(text)) for text in (_predicted(), bare.predict()))
    np.testing.assert_allclose(ours["y"], theirs["mean"], atol=1e-9)


def _editor_messages() -> bytes:
    """Opens map.cm, points at its first concept, and leaves."""
    path = Path("map.cm").resolve()
    document = {"uri": path.as_uri(), "languageId": "cm", "version": 1, "text": path.read_text()}
    pointer = {"textDocument": {"uri": path.as_uri()}, "position": {"line": 0, "character": 9}}
    messages = [
        {"id": 1, "method": "initialize", "params": {"capabilities": {}}},
        {"method": "textDocument/didOpen", "params": {"textDocument": document}},
        {"id": 2, "method": "textDocument/hover", "params": pointer},
        {"id": 3, "method": "shutdown"},
        {"method": "exit"},
    ]
    bodies = (json.dumps({"jsonrpc": "2.0", **message}).encode() for message in messages)
    return b"".join(b"Content-Length: %d\r\n\r\n%s" % (len(body), body) for body in bodies)


def _init() -> None:
    shutil.rmtree("new", ignore_errors=True)
    _cm("init new")()


def _script(peer: str) -> Callable[[], str]:
    return process(sys.executable, bare.__file__, peer)


def compare(folder: Path) -> Iterator[Comparison | Figure]:
    folders = {scale: folder / str(scale) for scale in (SMALL, USUAL, TENFOLD)}
    for scale, own in folders.items():
        own.mkdir()
        write_inputs(own, scale)
    with chdir(folders[USUAL]):
        _check_agreement()
    for job in JOBS:
        yield from _compare_job(job, folders)
    for size, scale in (("small", SMALL), ("tenfold", TENFOLD)):
        with chdir(folders[scale]):
            times = fastest(_cm("lsp", _editor_messages()), _script("check"), repeats=3)
        yield Comparison(f"cm lsp, {size}", "bare.py check", *times)
    with chdir(folder):
        yield Comparison("cm init", "starting Python", *fastest(_init, process(sys.executable, "-c", "")))


def _compare_job(job: Job, folders: dict[float, Path]) -> Iterator[Comparison | Figure]:
    against, called = f"bare.py {job.peer}", {}
    for size, scale in (("small", SMALL), ("usual", USUAL), ("tenfold", TENFOLD)):
        with chdir(folders[scale]):
            if scale != USUAL:
                times = fastest(_cm(job.command), _script(job.peer), repeats=3)
                yield Comparison(f"cm {job.command}, {size}", against, *times)
            if job.call:
                called[scale] = fastest(job.call, getattr(bare, job.peer), repeats=4)
                if scale != USUAL:
                    yield Comparison(f"its Python call, {size}", against, *called[scale])
    if job.call:
        ours, theirs = np.divide(called[TENFOLD], called[USUAL])
        yield Figure("its Python call, tenfold / usual", ours, against=against, theirs=theirs)
