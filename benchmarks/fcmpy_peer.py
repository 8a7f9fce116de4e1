"""fcmpy_peer.py TASK JOB.json does one task in FCMpy, which needs an environment of its own."""

import json
import sys
import time
from pathlib import Path

import numpy
import pandas
from fcmpy import RCGA, FcmSimulator


def scenarios(weights: list[list[float]], held: list[int], values: list[float]) -> object:
    """FCMpy holds a concept that nothing feeds, so each scenario clears the links into its held concept."""
    names = [f"c{concept}" for concept in range(len(weights))]
    matrix, results = pandas.DataFrame(weights, index=names, columns=names), []
    for concept, value in zip(held, values, strict=True):
        own = matrix.assign(**{names[concept]: 0.0})
        start = dict.fromkeys(names, 0.0) | {names[concept]: value}
        trace = FcmSimulator.simulate(start, own, "sigmoid", "kosko", thresh=1e-9, iterations=10_000, l=1)
        results.append(trace.iloc[-1].tolist())
    return results


def genetic(sequence: list[list[float]], population: int, generations: int) -> object:
    """causes x effects. A fitness of 1 is a perfect fit, so it runs every generation."""
    numpy.random.seed(0)
    data = pandas.DataFrame(sequence).add_prefix("c")
    learner = RCGA(data=data, population_size=population, inference="kosko", transfer="sigmoid", l=1)
    learner.run(n_iterations=generations, threshold=1.0)
    return learner.solution.to_numpy().tolist()


job = json.loads(Path(sys.argv[2]).read_text())
began = time.process_time()
values = genetic(**job) if sys.argv[1] == "genetic" else scenarios(**job)
print(json.dumps({"seconds": time.process_time() - began, "values": values}))
