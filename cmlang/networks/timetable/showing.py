"""A timetable in words, tables and pictures."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import numpy as np

from cmlang.charts import Chart, Plot, Series
from cmlang.networks.base import Details, Listing
from cmlang.networks.timetable.times import clock
from cmlang.text import counted


def stops_of(result: Details) -> Iterator[tuple[str, Details]]:
    return ((train, stop) for train, stops in result["trains"].items() for stop in stops)


def summary(result: Details) -> str:
    delays, missing = list(result["delays"].values()), len(result["missing"])
    text = f"{len(delays):,} of {counted(len(delays) + missing, 'train')} arrive"
    text += f", {delays.count(0):,} of them on the minute." if delays else "."
    if any(delays):
        worst = max(delays, key=abs)
        text += f" The furthest is {counted(abs(worst), 'minute')} {'late' if worst > 0 else 'early'}."
    penalty = ", with 1440^2 for each train that does not arrive" * bool(missing)
    return f"{text} The error is {result['error']:,}: the sum of the squared minutes{penalty}."


def described(result: Details) -> list[Listing | str]:
    how = f"It is the best of {counted(result['epochs'], 'epoch')}"
    how += ", and a better one may exist" * bool(result["error"])
    shown: list[Listing | str] = [f"{summary(result)} {how}."]
    shown += [f"{name} does not arrive: {why}." for name, why in result["missing"].items()]
    rows: list[list[Any]] = []
    for name, stops in result["trains"].items():
        for at, stop in enumerate(stops):
            waits = stop["arrive"] != stop["depart"]
            times = ["" if stop[key] is None else clock(stop[key]) for key in ("arrive", "depart")]
            late = f"{result['delays'][name]:+}" if stop is stops[-1] and result["delays"][name] else ""
            rows += [["" if at else name, stop["station"], *times, late]] * waits
    if rows:
        shown.append(Listing(["Train", "station", "arrive", "depart", "late"], rows))
        shown.append("A train passes the other stations without a stop. cm predict gives every time.")
    return shown


def pictured(result: Details) -> list[Chart]:
    along = dict(zip(result["stations"], accumulate([0, *result["runs"]]), strict=True))
    paths: dict[bool, list[tuple[float, float]]] = {True: [], False: []}
    for stops in filter(None, result["trains"].values()):
        times = (
            (stop[key] / 60, -along[stop["station"]])
            for stop in stops
            for key in ("arrive", "depart")
            if stop[key] is not None
        )
        paths[along[stops[0]["station"]] < along[stops[-1]["station"]]] += [*times, (np.nan, np.nan)]
    ends = {True: result["stations"][-1], False: result["stations"][0]}
    series = [
        Series(f"toward {ends[way]}", np.array(path)[:, 0], np.array(path)[:, 1], "route")
        for way, path in paths.items()
        if path
    ]
    charts = []
    if series:
        minutes = 60 * np.concatenate([each.x for each in series])
        first, last = round(np.nanmin(minutes)), round(np.nanmax(minutes))
        step = next(step for step in (1, 5, 10, 15, 30, 60, 120, 180) if last - first <= 10 * step)
        stations = [(-float(place), name) for name, place in along.items()][:: -(-len(along) // 40)]
        ticks = [(minute / 60, clock(minute)) for minute in range(first - first % step, last + step, step)]
        text = "The time-distance diagram. Each line is a train, and it is level where the train waits."
        charts.append(Chart("diagram", text, [Plot("", series, ticks=ticks, y_ticks=stations)]))
    if len(history := result["history"]) > 2:
        epochs = result["epochs_per_point"] * np.arange(1, len(history) + 1)
        lines = [
            Series("error", epochs, np.add(history, 1), "faint"),
            Series("its trend", epochs, np.add(result["trend"], 1)),
        ]
        lines.append(Series("best so far", epochs, np.minimum.accumulate(history) + 1))
        panels = [Plot("The error", lines, "epoch", "1 + error", logarithmic=True)]
        if correlations := result["autocorrelation"]:
            lags = result["epochs_per_point"] * np.arange(len(correlations))
            panels.append(
                Plot("Its autocorrelation", [Series("", lags, correlations, "points")], "lag, in epochs")
            )
        charts.append(Chart("error", "The error as training went on, with its trend by STL.", panels))
    return charts
