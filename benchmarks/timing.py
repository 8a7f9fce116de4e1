"""Times two ways to do one job, turn by turn, so that both meet the same machine."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parent.parent
CM = Path(sys.executable).with_name("cm")
FCMPY_PYTHON = Path(os.environ.get("FCMPY_PYTHON", ROOT / ".venv-fcmpy" / "bin" / "python"))


class Comparison(NamedTuple):
    """`target` is the most that ours / theirs may be, or None where the figure is only reported."""

    job: str
    against: str
    ours: float
    theirs: float
    target: float | None = None


class Figure(NamedTuple):
    """A measure other than time, to be at `least` or at `most` some number. `theirs` is a peer's."""

    job: str
    ours: float
    least: float | None = None
    most: float | None = None
    against: str = ""
    theirs: float | None = None


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def fastest(*works: Callable[[], object], repeats: int = 7) -> list[float]:
    """The least time of each, since noise only ever adds."""
    rounds = [[seconds(work) for work in works] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]


def process(*command: object) -> Callable[[], str]:
    words = [str(word) for word in command]
    return lambda: subprocess.run(words, check=True, capture_output=True, text=True).stdout


def fcmpy(folder: Path, task: str, **job: object) -> Any:
    """The answer of a task in fcmpy_peer.py, or None where FCMpy is not installed."""
    if not FCMPY_PYTHON.exists():
        print(f"FCMpy is left out, since {FCMPY_PYTHON} does not exist", file=sys.stderr)
        return None
    (file := folder / "job.json").write_text(json.dumps(job))
    printed = process(FCMPY_PYTHON, ROOT / "benchmarks" / "fcmpy_peer.py", task, file)()
    return json.loads(printed.splitlines()[-1])


def peak_gigabytes(*command: object) -> float:
    """Measured from a small parent, since Linux counts a child's memory from the size of its parent."""
    spy = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(process(sys.executable, "-c", spy, *command)()) / (1e9 if sys.platform == "darwin" else 1e6)
