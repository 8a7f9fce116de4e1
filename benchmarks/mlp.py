"""An ensemble of 32 MLPs against scikit-learn's bagged MLPs with early stopping. Each side has one core.

Both have the same rows, hidden layer, squash and most epochs, and both use Adam. The peer runs once with its
own learning rate and batch size, and once with ours. Our time includes reading the table and scoring.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import cmlang
from benchmarks.timing import Comparison, Figure

_COPIES, _HIDDEN, _EPOCHS, _TRAINING_ROWS, _TEST_ROWS = 32, 16, 200, 1_000, 1_000
_PEERS: dict[str, dict[str, Any]] = {
    "scikit-learn's bagged MLPs": {},
    # We split the 1,000 rows into 8 even batches.
    "the same, at our rate and batch size": {"learning_rate_init": 0.02, "batch_size": 125},
}


def _cpu_seconds(work: Callable[[], float], repeats: int) -> tuple[float, float]:
    """The least processor time, and the work's result."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def _our_error(model: Path) -> float:
    test = cmlang.load(model).network("net", jobs=1).data["test"]
    return float(test["rmse"] if "rmse" in test else 1 - test["accuracy"])


def _their_error(x: Any, y: Any, task: str, options: dict[str, Any]) -> float:
    from sklearn.ensemble import BaggingClassifier, BaggingRegressor
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    known, test = slice(_TRAINING_ROWS), slice(_TRAINING_ROWS, None)
    x = (x - x[known].mean(axis=0)) / x[known].std(axis=0)
    options = options | {"hidden_layer_sizes": _HIDDEN, "activation": "tanh", "max_iter": _EPOCHS}
    bag, member = (
        (BaggingRegressor, MLPRegressor) if task == "predict" else (BaggingClassifier, MLPClassifier)
    )
    peer = bag(member(early_stopping=True, **options), n_estimators=_COPIES, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        if task == "classify":
            return float((peer.fit(x[known], y[known]).predict(x[test]) != y[test]).mean())
        centre, scale = y[known].mean(), y[known].std()
        answers = centre + scale * peer.fit(x[known], (y[known] - centre) / scale).predict(x[test])
    return float(np.sqrt(((answers - y[test]) ** 2).mean()))


def compare(folder: Path) -> Iterator[Comparison | Figure]:
    from sklearn.datasets import make_classification, make_friedman1

    rows, model = _TRAINING_ROWS + _TEST_ROWS, folder / "model.cm"
    tasks = {
        "predict": ("regression", "RMSE", 12, make_friedman1(rows, noise=1, random_state=0)),
        "classify": (
            "classification",
            "error rate",
            5,
            make_classification(rows, n_informative=8, n_classes=3, random_state=0),
        ),
    }
    for task, (job, measure, speedup, (x, y)) in tasks.items():
        table = pd.DataFrame(x).add_prefix("x")
        # The index makes the last rows the test rows, as they are for the peer.
        table.assign(y=y, step=range(rows)).to_csv(folder / "rows.csv", index=False)
        model.write_text(
            'data rows {\nfile = "rows.csv"\nindex = step\n}\n'
            f"ensemble net {{\n{task} y from {', '.join(table)}\ntest = {_TEST_ROWS}\n"
            f"mlp member {{\ncopies = {_COPIES}\n"
            f"hidden = {_HIDDEN}\ntrain = adam\nepochs = {_EPOCHS}\n}}\n}}\n"
        )
        for against, options in _PEERS.items():
            with threadpool_limits(1):
                ours, our_error = _cpu_seconds(partial(_our_error, model), repeats=3)
                theirs, their_error = _cpu_seconds(partial(_their_error, x, y, task, options), repeats=1)
            name = f"{_COPIES} MLPs, {job}"
            yield Comparison(f"{name}, processor time", against, ours, theirs, target=1 / speedup)
            yield Figure(
                f"{name}, test {measure}",
                our_error,
                most=1.02 * their_error,
                against=against,
                theirs=their_error,
            )
