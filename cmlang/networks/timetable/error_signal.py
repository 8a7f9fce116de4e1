"""The error of a run as a signal: its history, its trend and its autocorrelation."""

import warnings

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.networks.base import Details

_MOST_POINTS, _PERIOD, _LAGS = 2_000, 12, 36


def thinned(errors: Ints) -> tuple[Ints, int]:
    """The least error of each stretch of epochs, and the length of a stretch."""
    stretch = -(-len(errors) // _MOST_POINTS)
    return np.minimum.reduceat(errors, np.arange(0, len(errors), stretch)), stretch


def log_trend(history: Ints) -> Floats:
    """That of ln(1 + E), by STL. Under two periods there is nothing to take out."""
    logs: Floats = np.log1p(history.astype(float))
    if len(history) < 2 * _PERIOD:
        return logs
    from statsmodels.tsa.seasonal import STL

    return np.asarray(STL(logs, period=_PERIOD).fit().trend)


def error_signal(errors: Ints) -> Details:
    history, stretch = thinned(errors)
    found: Details = {"history": history.tolist(), "epochs_per_point": stretch, "autocorrelation": []}
    if len(history) > 2 and np.ptp(history):
        from statsmodels.tsa.stattools import acf

        with warnings.catch_warnings(action="ignore"):
            found["autocorrelation"] = acf(np.log1p(history), nlags=min(_LAGS, len(history) - 1)).tolist()
    return found | {"trend": np.expm1(log_trend(history)).clip(0).tolist()}
