"""`timetable` against first come, first served and OR-Tools CP-SAT, on the lines in ../shared.

Our error is the median of 5 seeds with default settings. Every error is that of the lines' own checker.
CP-SAT has one worker and 30 s for each of two models, and the better one is shown.
python -m benchmarks.timetable [--no-cp-sat] [LINE...] runs a part of it.
"""

import argparse
import json
import sys
import time
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from shutil import copytree
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

import cmlang
from benchmarks.timetable_peer import first_come_first_served
from benchmarks.timing import ROOT, Comparison, Figure, process

_LINES = ROOT.parent / "shared" / "data" / "timetables"
_MOST_ERROR = {
    "small": 1_045,
    "double": 0,
    "medium": 400,
    "medium_tight": 5_300,
    "large": 160_000,
    "large_planted": 10_000,
}
_HEADWAY, _SEEDS, _PEER_SECONDS = 3, 5, 30


class _Run(NamedTuple):
    error: int
    lost: int
    seconds: float
    processor_seconds: float


def _checked(folder: Path, name: str, trains: dict[str, Any]) -> tuple[int, int]:
    """The error, and the trains that do not arrive. A violation stops the benchmark."""
    (file := folder / "timetable.json").write_text(json.dumps({"trains": trains}))
    printed = process(sys.executable, _LINES / "check_timetable.py", _LINES / name, _HEADWAY, file)()
    found = dict(line.split(": ") for line in printed.splitlines())
    arrived, everyone = map(int, found["arrived"].split("/"))
    return int(found["error"]), everyone - arrived


def _run(folder: Path, name: str, *settings: str) -> _Run:
    tables = [f'{table} = "{name}/{table}.csv"' for table in ("sections", "trains")]
    (model := folder / "model.cm").write_text("\n".join(["timetable day {", *tables, *settings, "}\n"]))
    start, processor_start = time.perf_counter(), time.process_time()
    with threadpool_limits(1):
        found = cmlang.load(model).network("day", jobs=1).data
    times = time.perf_counter() - start, time.process_time() - processor_start
    error, lost = _checked(folder, name, found["trains"])
    if error != found["error"]:
        raise AssertionError(f"{name} reports an error of {found['error']}, but the checker finds {error}")
    return _Run(error, lost, *times)


def _runs(folder: Path, name: str, *settings: str) -> list[_Run]:
    return [_run(folder, name, f"seed = {seed}", *settings) for seed in range(1, _SEEDS + 1)]


def _median_error(runs: list[_Run]) -> float:
    return median(run.error for run in runs)


def _cp_sat(folder: Path, name: str) -> tuple[int, float]:
    """The error and processor time of the better model. With no solution, every train is lost."""
    peer, results = Path(__file__).with_name("timetable_peer.py"), []
    for mode in ("intervals", "pairs"):
        found = json.loads(process(sys.executable, peer, _LINES / name, _HEADWAY, _PEER_SECONDS, mode)())
        results.append((_checked(folder, name, found["trains"])[0], found["seconds"]))
        if found["proved"]:
            break
    return min(results)


def _on_line(folder: Path, name: str, cp_sat: bool) -> Iterator[Comparison | Figure]:
    copytree(_LINES / name, folder / name)
    first_come, _ = _checked(folder, name, first_come_first_served(_LINES / name, _HEADWAY))
    # This warms numba's cache and loads statsmodels.
    _run(folder, name, "epochs = 30")
    runs, job = _runs(folder, name), f"timetable {name}"
    ours, our_time = _median_error(runs), median(run.processor_seconds for run in runs)
    yield Figure(f"{job}, error", ours, None, _MOST_ERROR[name], "first come, first served", first_come)
    yield Figure(f"{job}, trains lost", sum(run.lost for run in runs), most=0)
    yield Figure(f"{job}, slowest run in seconds", max(run.seconds for run in runs), most=_PEER_SECONDS / 2)
    yield Figure(f"{job}, processor seconds", our_time)
    if cp_sat:
        theirs, their_time = _cp_sat(folder, name)
        yield Figure(f"{job}, error", ours, against="CP-SAT", theirs=theirs)
        yield Comparison(job, "CP-SAT", our_time, their_time)
    if name.startswith("medium"):
        plain = _median_error(_runs(folder, name, "control = none"))
        yield Figure(f"{job}, error", ours, most=plain / 2, against="no control", theirs=plain)
    if name.startswith(("medium", "large")):
        guided = _runs(folder, name, "control = supervisor")
        yield Figure(f"{job}, supervisor's error", _median_error(guided), None, None, "uniform choice", ours)
        guided_time = median(run.processor_seconds for run in guided)
        yield Comparison(f"{job}, supervisor", "uniform choice", guided_time, our_time)


def compare(folder: Path, names: Sequence[str] = (), cp_sat: bool = True) -> Iterator[Comparison | Figure]:
    if not _LINES.exists():
        print(f"timetable is left out, since {_LINES} does not exist", file=sys.stderr)
        return
    if cp_sat and not find_spec("ortools"):
        print("CP-SAT is left out, since ortools is not installed", file=sys.stderr)
        cp_sat = False
    for name in names or _MOST_ERROR:
        yield from _on_line(folder, name, cp_sat)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lines", nargs="*", metavar="LINE", help=", ".join(_MOST_ERROR))
    parser.add_argument("--no-cp-sat", action="store_true")
    given = parser.parse_args()
    if unknown := set(given.lines) - set(_MOST_ERROR):
        parser.error(f"there is no line called {min(unknown)}")
    with TemporaryDirectory() as scratch:
        for row in compare(Path(scratch), given.lines, not given.no_cp_sat):
            print(
                *(f"{key}: {cell}" for key, cell in row._asdict().items() if cell not in (None, "")),
                sep=", ",
                flush=True,
            )
