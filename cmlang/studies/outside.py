"""Finds where a run gives a network inputs that its training rows never had."""

from collections.abc import Sequence

import numpy as np

from cmlang.ir.blocks import Hold
from cmlang.ir.maps import Map
from cmlang.networks.outside import excess
from cmlang.studies.results import Outside, Run


def outside_training(run: Run, map: Map, holds: Sequence[Hold] = ()) -> list[Outside]:
    """The farthest value of each such input. A run that settles is judged by its settled state."""
    found, names = [], map.concepts.names
    unused = {hold.concept for hold in holds if not hold.when}
    for prediction in (each for each in map.predictions if each.concept not in unused):
        for source in dict.fromkeys(prediction.sources.tolist()):
            own, name = prediction.sources == source, names[source]
            low, high = float(prediction.low[own].min()), float(prediction.high[own].max())
            values = [run["values"][name]]
            if run["status"] == "finished":
                path = run["trace"][name]
                values = [
                    path[max(0, step - lag)]
                    for lag in prediction.lags[own].tolist()
                    for step in range(1, len(path))
                ]
            elif run["low"] and run["high"]:
                values = [run["low"][name], run["high"][name]]
            if (beyond := excess(np.array(values), low, high)).any():
                value, concept = values[int(beyond.argmax())], names[prediction.concept]
                found.append(
                    Outside(
                        concept=concept,
                        network=prediction.network,
                        input=name,
                        value=value,
                        low=low,
                        high=high,
                    )
                )
    return found
