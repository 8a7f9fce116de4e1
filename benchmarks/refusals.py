"""How soon a model just past a limit is refused, with 1 GB of address space."""

import resource
import subprocess
import zipfile
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import openpyxl

from benchmarks.timing import CM, Figure, fastest
from cmlang import limits

_MAP = "concept a\nconcept b\na -> b : 0.2..0.4"
_DATA = 'data rows = "rows.csv"'
_SIDE = int(limits.LINKS**0.5) + 2
_HEADER = ("from", "to", "weight")


def _declared(count: int) -> Iterator[str]:
    return (f"concept c{at}" for at in range(count))


def _links(form: str) -> Iterator[str]:
    return (form.format(*divmod(at, _SIDE)) for at in range(limits.LINKS + 1))


def _pairs() -> Iterator[tuple[str, str, float]]:
    return ((f"a{at}", f"b{at}", 0.5) for at in range(limits.CONCEPTS // 2 + 1))


def _matrix(cell: str) -> Iterator[str]:
    yield "".join(f",c{at}" for at in range(_SIDE))
    yield from (f"c{at}" + f",{cell}" * _SIDE for at in range(_SIDE))


def _texts() -> dict[str, Iterable[str]]:
    values = ", ".join(str(at / 100) for at in range(101))
    return {
        "bytes.cm": ["#" * limits.FILE_BYTES],
        "concepts.cm": _declared(limits.CONCEPTS + 1),
        "concepts.csv": ("{},{},{}".format(*row) for row in chain([_HEADER], _pairs())),
        "links.cm": chain(_declared(_SIDE), _links("c{} -> c{} : 0.5")),
        "links.csv": chain([",".join(_HEADER)], _links("c{},c{},0.5")),
        "links_by_star.cm": chain(_declared(_SIDE), ["* -> * : 0.1"]),
        "matrix_of_numbers.csv": _matrix("0.5"),
        "matrix_of_words.csv": _matrix("high"),
        "use_depth.cm": ['use "used0.cm"'],
        "delay.cm": [f"{_MAP} after {limits.DELAY + 1}"],
        "periods.cm": ["rule = dendritic", f"periods = 0..{limits.PERIODS}", _MAP],
        "vary.cm": [_MAP, "scenario s {", f"vary hold a = {values}", f"vary hold b = {values}", "}"],
        "samples.cm": [f"samples = {limits.SAMPLES + 1}", _MAP],
        "rules.cm": [_DATA, "anfis fuzzy { predict x0 from * }"],
        "grid.cm": [
            _DATA,
            "som alike {",
            "inputs = x0, x1",
            f"grid = ({limits.GRID_UNITS // 2 + 1}, 2)",
            "}",
        ],
    }


def _write(path: Path, lines: Iterable[str]) -> Path:
    with path.open("w") as file:
        file.writelines(f"{line}\n" for line in lines)
    return path


def _models(folder: Path) -> Iterator[Path]:
    for depth in range(limits.USE_DEPTH + 1):
        _write(folder / f"used{depth}.cm", [f'use "used{depth + 1}.cm"'])
    rows = (",".join(str(row * column % 101) for column in range(1, 11)) for row in range(90))
    _write(folder / "rows.csv", [",".join(f"x{at}" for at in range(10)), *rows])
    yield from (_write(folder / name, lines) for name, lines in _texts().items())

    sheet = (workbook := openpyxl.Workbook(write_only=True)).create_sheet()
    for row in chain([_HEADER], _pairs()):
        sheet.append(row)
    workbook.save(folder / "concepts.xlsx")
    yield folder / "concepts.xlsx"
    with zipfile.ZipFile(folder / "unpacked.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(limits.UNPACKED_BYTES + 1))
    yield folder / "unpacked.xlsx"


def _refuse(model: Path) -> None:
    capped = partial(resource.setrlimit, resource.RLIMIT_AS, (10**9, 10**9))
    done = subprocess.run([CM, "run", model], capture_output=True, text=True, preexec_fn=capped, check=False)
    assert done.returncode == 2 and "the limit of" in done.stderr, done.stderr


def compare(folder: Path) -> Iterator[Figure]:
    for model in _models(folder):
        yield Figure(f"seconds to refuse {model.name}", *fastest(partial(_refuse, model), repeats=3), most=2)
        model.unlink()
