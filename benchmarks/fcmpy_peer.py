"""Runs the scenarios of a job file in FCMpy, which needs an environment of its own.

FCMpy holds a concept that nothing feeds, so each scenario clears the links into its held concept.
"""

import json
import sys
import time
from pathlib import Path

import pandas
from fcmpy import FcmSimulator

job = json.loads(Path(sys.argv[1]).read_text())
names = [f"c{concept}" for concept in range(len(job["weights"]))]
weights = pandas.DataFrame(job["weights"], index=names, columns=names)
results = []
began = time.process_time()
for concept, value in zip(job["held"], job["values"], strict=True):
    own = weights.assign(**{names[concept]: 0.0})
    start = dict.fromkeys(names, 0.0) | {names[concept]: value}
    trace = FcmSimulator.simulate(start, own, "sigmoid", "kosko", thresh=1e-9, iterations=10_000, l=1)
    results.append(trace.iloc[-1].tolist())
print(json.dumps({"seconds": time.process_time() - began, "values": results}))
