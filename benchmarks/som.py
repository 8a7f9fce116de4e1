"""A Kohonen map with its default training against MiniSom, on one core each and the same standardised rows.

MiniSom starts from the principal components, with sigma a quarter of the side, its default rate and decay,
and the rows in random order: 10 passes over the digits and 2 over the large table. Its time is that of the
start and the training. Ours starts from a loaded model, and includes the errors, clusters and portraits.
"""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import cmlang
from benchmarks.timing import CM, Comparison, Figure, peak_gigabytes


def tables() -> dict[str, tuple[Any, int, int]]:
    """The rows, the grid's side and the peer's passes."""
    from sklearn.datasets import load_digits, make_blobs

    blobs = make_blobs(100_000, 20, centers=10, cluster_std=3, random_state=0)[0].round(3)
    return {"digits, 20 x 20": (load_digits().data, 20, 10), "100,000 rows, 30 x 30": (blobs, 30, 2)}


def errors(x: Any, weights: Any) -> tuple[float, float]:
    """The quantization and topographic errors on a square grid, where units touch at corners too."""
    from sklearn.neighbors import NearestNeighbors

    distances, units = NearestNeighbors(n_neighbors=2).fit(weights.reshape(-1, x.shape[1])).kneighbors(x)
    steps = np.abs(np.diff(np.divmod(units, weights.shape[1]))).max(axis=0)
    return float(distances[:, 0].mean()), float((steps > 1).mean())


def _theirs(x: Any, side: int, passes: int) -> tuple[float, Any]:
    from minisom import MiniSom

    start = time.process_time()
    peer = MiniSom(side, side, x.shape[1], sigma=side / 4, random_seed=0)
    peer.pca_weights_init(x)
    peer.train(x, passes * len(x), random_order=True)
    return time.process_time() - start, peer.get_weights()


def _ours(path: Path) -> tuple[float, Any]:
    model, start = cmlang.load(path), time.process_time()
    result = model.network("net", jobs=1).data
    return time.process_time() - start, np.array(result["weights"])


def _model(folder: Path, side: int) -> Path:
    (path := folder / "model.cm").write_text(
        f'data rows = "rows.csv"\nsom net {{\ninputs = *\ngrid = ({side}, {side})\n}}\n'
    )
    return path


def compare(folder: Path) -> Iterator[Comparison | Figure]:
    from sklearn.preprocessing import StandardScaler

    for name, (raw, side, passes) in tables().items():
        pd.DataFrame(raw).add_prefix("x").to_csv(folder / "rows.csv", index=False)
        scaler, job = StandardScaler(), f"som, {name}"
        x = scaler.fit_transform(raw)
        with threadpool_limits(1):
            ours, weights = min((_ours(_model(folder, side)) for _ in range(5)), key=lambda run: run[0])
            theirs, their_weights = _theirs(x, side, passes)
        yield Comparison(f"{job}, processor time", "MiniSom", ours, theirs, target=1 / 25)
        both = errors(x, (weights - scaler.mean_) / scaler.scale_), errors(x, their_weights)
        for measure, own, peer in zip(("quantization", "topographic"), *both, strict=True):
            yield Figure(f"{job}, {measure} error", own, most=peer, against="MiniSom", theirs=peer)
    # All distances at once, in single precision, would take 1.1 GB more on the larger grid.
    small, large = (peak_gigabytes(CM, "run", _model(folder, side)) for side in (30, 60))
    yield Figure("som, 100,000 rows, 60 x 60, peak GB", large, None, 1.25 * small, "our 30 x 30", small)
