"""`rbf` against scikit-learn's kernel ridge, `pnn` against its nearest neighbours, `elman` against an mlp.

Our networks have their default settings. Each peer is tuned by a grid with 5-fold cross-validation, on the
same standardised training rows. Every row is a test row once, in 5 splits, since one split of a small table
holds too few errors to tell 10%. Times are processor time on one core, and ours include reading the table.
"""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import cmlang
from benchmarks.timing import Comparison, Figure

_SPLITS = 5
_PEERS = {"rbf": "scikit-learn's kernel ridge", "pnn": "scikit-learn's nearest neighbours"}


def _our_error(folder: Path, table: pd.DataFrame, kind: str, task: str, test: int) -> tuple[float, float]:
    """The mean squared error or error rate on the last rows, and the seconds taken."""
    table.assign(step=range(len(table))).to_csv(folder / "rows.csv", index=False)
    (model := folder / "model.cm").write_text(
        f'data rows {{\nfile = "rows.csv"\nindex = step\n}}\n{kind} net {{\n{task}\ntest = {test}\n}}\n'
    )
    start = time.process_time()
    found = cmlang.load(model).network("net", jobs=1).data["test"]
    return found["rmse"] ** 2 if "rmse" in found else 1 - found["accuracy"], time.process_time() - start


def _their_error(kind: str, x: Any, y: Any, classify: bool, test: int) -> tuple[float, float]:
    from sklearn.kernel_ridge import KernelRidge
    from sklearn.model_selection import GridSearchCV
    from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
    from sklearn.preprocessing import StandardScaler

    start, (known, truth) = time.process_time(), np.split(y, [-test])
    before, after = np.split(StandardScaler().fit(x[:-test]).transform(x), [-test])
    if kind == "pnn":
        grid = {"n_neighbors": [1, 3, 5, 9, 15, 25, 41], "weights": ["uniform", "distance"]}
        peer = KNeighborsClassifier() if classify else KNeighborsRegressor()
        search = GridSearchCV(peer, grid, scoring="accuracy" if classify else "neg_mean_squared_error")
        answers = search.fit(before, known).predict(after)
    else:
        ridges = {"alpha": [1e-3, 1e-2, 0.1, 1], "gamma": np.array([0.03, 0.1, 0.3, 1]) / x.shape[1]}
        search = GridSearchCV(KernelRidge(kernel="rbf"), ridges, scoring="neg_mean_squared_error")
        targets = np.eye(y.max() + 1)[known] if classify else known
        answers = search.fit(before, targets - targets.mean(axis=0)).predict(after) + targets.mean(axis=0)
        answers = answers.argmax(axis=1) if classify else answers
    return float(
        np.mean(answers != truth if classify else (answers - truth) ** 2)
    ), time.process_time() - start


def _against_peers(folder: Path, name: str, x: Any, y: Any, classify: bool) -> Iterator[Comparison | Figure]:
    table, order = pd.DataFrame(x).add_prefix("x"), np.random.default_rng(0).permutation(len(x))
    task, test = f"{'classify' if classify else 'predict'} y from {', '.join(table)}", len(x) // _SPLITS
    splits = [np.roll(order, split * test) for split in range(_SPLITS)]
    for kind, peer in _PEERS.items():
        with threadpool_limits(1):
            own = [_our_error(folder, table.assign(y=y).iloc[rows], kind, task, test) for rows in splits]
            other = [_their_error(kind, x[rows], y[rows], classify, test) for rows in splits]
        (ours, our_time), (theirs, their_time) = np.mean(own, axis=0), np.mean(other, axis=0)
        measure, power = ("error rate", 1) if classify else ("RMSE", 0.5)
        ours, theirs = ours**power, theirs**power
        yield Figure(f"{kind} on {name}, {measure}", ours, most=1.1 * theirs, against=peer, theirs=theirs)
        yield Comparison(f"{kind} on {name}", peer, our_time, their_time)


def _against_one_lag(folder: Path) -> Iterator[Comparison | Figure]:
    """The yearly sunspots, where one value cannot tell whether the cycle is rising or falling."""
    from statsmodels.datasets import sunspots

    table = pd.DataFrame({"y": sunspots.load_pandas().data.SUNACTIVITY})
    with threadpool_limits(1):
        (ours, our_time), (theirs, their_time) = (
            _our_error(folder, table, kind, "predict y from lag(y, 1)", 60) for kind in ("elman", "mlp")
        )
    peer, theirs = "our mlp with one lag", theirs**0.5
    yield Figure("elman on sunspots, RMSE", ours**0.5, most=theirs, against=peer, theirs=theirs)
    yield Comparison("elman on sunspots", peer, our_time, their_time)


def compare(folder: Path) -> Iterator[Comparison | Figure]:
    from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits

    yield from _against_one_lag(folder)
    for name, load, classify in (
        ("diabetes", load_diabetes, False),
        ("breast cancer", load_breast_cancer, True),
        ("digits", load_digits, True),
    ):
        yield from _against_peers(folder, name, *load(return_X_y=True), classify)
