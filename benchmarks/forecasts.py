"""A selective ensemble of 20 against scikit-learn's bagged MLPs: one step ahead, on the last 20% of rows.

Both get the same lags, the same split and one core. The real series are those that statsmodels ships.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.integrate import solve_ivp
from scipy.stats import gmean
from sklearn.ensemble import BaggingRegressor
from sklearn.neural_network import MLPRegressor
from statsmodels.datasets import co2, elnino, macrodata, nile, sunspots
from threadpoolctl import threadpool_limits

import cmlang
from benchmarks.timing import Comparison, Figure, seconds
from cmlang.arrays import Floats

MEMBERS, POINTS = 20, 1_000
# At its default rate, the peer stops early on short series. So it also runs with a faster one.
PEERS: dict[str, dict[str, Any]] = {
    "bagged MLPs, default settings": {},
    "bagged MLPs, 32 units at rate 0.01": {"hidden_layer_sizes": (32,), "learning_rate_init": 0.01},
}


class Series(NamedTuple):
    name: str
    values: Floats
    lags: int

    @property
    def test_rows(self) -> int:
        return round(0.2 * (len(self.values) - self.lags))


class Score(NamedTuple):
    rmse: float
    member_mse: float
    diversity: float
    seconds: float


def mackey_glass(points: int, start: float = 1.2, delay: int = 17) -> Floats:
    """x' = 0.2 x(t - delay) / (1 + x(t - delay)^10) - 0.1 x at whole times, by Heun's method in tenths."""

    def slope(now: float, then: float) -> float:
        return 0.2 * then / (1 + then**10) - 0.1 * now

    x = [0.0] * (10 * delay) + [start]
    for at in range(10 * points):
        first = slope(x[-1], x[at])
        x.append(x[-1] + 0.05 * (first + slope(x[-1] + 0.1 * first, x[at + 1])))
    return np.array(x[10 * delay :: 10][:points])


def real_series() -> list[Series]:
    """CO2 is the change in monthly means, and GDP and prices are growth, so that none has a trend."""
    macro, monthly = macrodata.load_pandas().data, co2.load_pandas().data.co2.resample("MS").mean()
    return [
        Series("sunspots", sunspots.load_pandas().data.SUNACTIVITY.to_numpy(), 9),
        Series("CO2", np.diff(monthly.interpolate()), 12),
        Series("El Nino", elnino.load_pandas().data.drop(columns="YEAR").to_numpy().ravel(), 12),
        Series("Nile", nile.load_pandas().data.volume.to_numpy(), 4),
        Series("GDP growth", 400 * np.diff(np.log(macro.realgdp)), 4),
        Series("inflation", macro.infl.to_numpy()[1:], 4),
        Series("unemployment", macro.unemp.to_numpy(), 4),
    ]


def chaotic_series() -> list[Series]:
    henon, times = [0.1, 0.1], 20 + 0.1 * np.arange(POINTS)
    for _ in range(POINTS + 100):
        henon.append(1 - 1.4 * henon[-1] ** 2 + 0.3 * henon[-2])

    def flow(_: float, at: Floats) -> list[float]:
        x, y, z = at
        return [10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z]

    lorenz = solve_ivp(flow, (0, times[-1]), [1, 1, 1], "DOP853", times, rtol=1e-9, atol=1e-9).y[0]
    return [
        Series("Mackey-Glass", mackey_glass(6 * POINTS + 300)[300::6], 6),
        Series("Henon", np.array(henon[-POINTS:]), 4),
        Series("Lorenz", lorenz, 6),
    ]


def ours(folder: Path, series: Series) -> Score:
    np.savetxt(folder / "series.csv", series.values, "%.17g", header="x", comments="")
    (file := folder / "forecast.cm").write_text(
        f'data series = "series.csv"\nensemble crowd {{\npredict x from lag(x, 1..{series.lags})\n'
        f"test = {series.test_rows}\nselective sparse {{ copies = {MEMBERS} }}\n}}"
    )
    model = cmlang.load(file)
    with threadpool_limits(1):
        took = seconds(lambda: model.run(jobs=1))
    test = model.network("crowd").data["test"]
    return Score(test["rmse"], test["member_mse"], test["diversity"], took)


def theirs(series: Series, peer: str) -> Score:
    rows, split = sliding_window_view(series.values, series.lags + 1), -series.test_rows
    sd = rows[:split].std(axis=0)
    z = (rows - rows[:split].mean(axis=0)) / sd
    member = MLPRegressor(early_stopping=True, max_iter=1_000, **PEERS[peer])
    bag = BaggingRegressor(member, MEMBERS, random_state=0)
    with threadpool_limits(1):
        took = seconds(lambda: bag.fit(z[:split, :-1], z[:split, -1]))
    members = zip(bag.estimators_, bag.estimators_features_, strict=True)
    misses = sd[-1] * np.array([each.predict(z[split:, used]) - z[split:, -1] for each, used in members])
    return Score(
        np.mean(misses.mean(axis=0) ** 2) ** 0.5, np.mean(misses**2), misses.var(axis=0).mean(), took
    )


def compare(
    folder: Path, peer_score: Callable[[Series, str], Score] = theirs
) -> Iterator[Comparison | Figure]:
    groups = {"real": (real_series(), 1.02), "chaotic": (chaotic_series(), 0.9)}
    own = {each.name: ours(folder, each) for group, _ in groups.values() for each in group}
    for peer in PEERS:
        other = {each.name: peer_score(each, peer) for group, _ in groups.values() for each in group}
        for name, score in own.items():
            yield Figure(f"selective ensemble, {name}: RMSE", score.rmse, None, None, peer, other[name].rmse)
        for title, (group, most) in groups.items():
            rmse, error, diversity, _ = gmean([np.divide(own[each.name], other[each.name]) for each in group])
            job = f"{len(group)} {title} series, geometric mean of ours / theirs"
            yield Figure(f"{job}: RMSE", rmse, most=most, against=peer)
            yield Figure(f"{job}: member MSE (published: 0.90 to 0.92)", error, against=peer)
            yield Figure(f"{job}: diversity (published: 1.10 to 1.14)", diversity, against=peer)
        took, their_time = (sum(score.seconds for score in scores.values()) for scores in (own, other))
        yield Comparison(f"selective ensembles on all {len(own)} series", peer, took, their_time, 1 / 4)
