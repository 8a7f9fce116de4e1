"""A whole `cm run` of a regression and of a logit, against a script with pandas and statsmodels."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.timing import CM, Comparison, fastest, process

_SCRIPT = """
import sys, pandas, statsmodels.api as sm
table = pandas.read_csv(sys.argv[1])
inputs = pandas.get_dummies(table.drop(columns=["y", "ok"]), drop_first=True, dtype=float)
model, target = (sm.OLS, table.y) if sys.argv[2] == "regression" else (sm.Logit, table.ok)
print(model(target, sm.add_constant(inputs)).fit().summary())
"""
_INPUTS = 8


def _write_table(path: Path, rows: int) -> str:
    """It gives the names of the inputs."""
    random = np.random.default_rng(rows)
    x, soil = random.normal(size=(rows, _INPUTS)), random.choice(["clay", "loam", "sand"], rows)
    y = x @ np.linspace(-0.5, 0.5, _INPUTS) + (soil == "sand") + random.logistic(size=rows)
    names = ",".join([*(f"x{each}" for each in range(_INPUTS)), "soil"])
    columns = [*x.round(4).T.tolist(), soil.tolist(), y.round(4).tolist(), (1 * (y > 0)).tolist()]
    lines = (",".join(map(str, row)) for row in zip(*columns, strict=True))
    path.write_text("\n".join([f"{names},y,ok", *lines, ""]))
    return names


def compare(folder: Path) -> Iterator[Comparison]:
    table, model = folder / "rows.csv", folder / "model.cm"
    for rows in (200, 200_000):
        inputs = _write_table(table, rows)
        for kind, task in (("regression", "predict y"), ("logit", "classify ok")):
            model.write_text(f'data rows = "rows.csv"\n{kind} net {{ {task} from {inputs} }}\n')
            theirs = process(sys.executable, "-c", _SCRIPT, table, kind)
            times = fastest(process(CM, "run", model), theirs, repeats=3)
            yield Comparison(f"cm run, {kind} on {rows:,} rows", "pandas and statsmodels", *times, target=2)
