"""How well answers match their targets."""

from typing import Any

import numpy as np

from cmlang.arrays import Floats
from cmlang.networks.coding import Coding, winners


def finite(value: Any) -> float | None:
    return float(value) + 0.0 if np.isfinite(value) else None


def scores(coding: Coding, y: Floats, answers: Floats) -> dict[str, Any]:
    """Both are in the user's units. With several targets the errors are pooled, and `r2` is their mean."""
    if coding.classes:
        chosen = winners(answers)[:, None] == np.arange(len(coding.classes))
        counts = (y.T @ chosen).astype(int)
        confusion = {
            name: dict(zip(coding.classes, row, strict=True))
            for name, row in zip(coding.classes, counts.tolist(), strict=True)
        }
        return {"rows": len(y), "accuracy": float(np.trace(counts) / len(y)), "confusion": confusion}
    result = _errors(y, answers)
    if y.shape[1] > 1:
        result["targets"] = {
            name: _errors(y[:, [at]], answers[:, [at]]) for at, name in enumerate(coding.output_names)
        }
    return result


def _errors(y: Floats, answers: Floats) -> dict[str, Any]:
    with np.errstate(all="ignore"):
        squares = ((answers - y) ** 2).mean(axis=0)
        return {
            "rows": len(y),
            "rmse": finite(np.sqrt(squares.mean())),
            "mae": finite(np.abs(answers - y).mean()),
            "r2": finite((1 - squares / np.where(np.ptp(y, axis=0) > 0, y.var(axis=0), np.nan)).mean()),
        }
