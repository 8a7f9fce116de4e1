"""Trains a network of any kind, and scores it."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cmlang.arrays import Floats
from cmlang.diagnostics import Report
from cmlang.ir.learning import Network
from cmlang.networks.base import Details, Lesson, State
from cmlang.networks.coding import Coding
from cmlang.networks.examples import Examples, examples_of
from cmlang.networks.kinds import kind_named
from cmlang.networks.scores import scores
from cmlang.networks.splitting import in_time_order
from cmlang.workers import Workers


class Trained(NamedTuple):
    """All that `--save` keeps."""

    kind: str
    coding: Coding
    state: State
    result: Details

    def answer(self, raw: Floats) -> Floats:
        """From rows x inputs, rows x targets or classes, both in the user's units."""
        return self.coding.in_units(kind_named(self.kind).answer(self.state, self.coding.coded(raw)))


def widened(network: Network) -> Network:
    """With all the inputs that it or its members read."""
    members = tuple(map(widened, network.members))
    inputs = [
        *kind_named(network.kind).reads(network),
        *(each for member in members for each in member.inputs),
    ]
    return replace(network, inputs=tuple(dict.fromkeys(inputs)), written=network.inputs, members=members)


def train(network: Network, workers: Workers, report: Report) -> tuple[Trained, Examples]:
    kind, network = kind_named(network.kind), widened(network)
    examples = examples_of(network, kind, report)
    coding, _, rows, x, y, is_test = examples
    used = ~is_test
    coded_y = (y[used] - coding.target_centre) / coding.target_scale
    state, details = kind.train(
        Lesson(network, coding, coding.coded(x[used]), coded_y, rows[used], workers, report)
    )
    targets = list(coding.targets) if coding.classes else coding.output_names
    result: Details = {"kind": network.kind, "data": network.frame.name, "targets": targets}
    result |= {"inputs": coding.names, "train": {"rows": int(used.sum())}, "history": []}
    trained = Trained(network.kind, coding, state, result)
    if coding.classes:
        result["classes"] = list(coding.classes)
    if not coding.targets and is_test.any():
        result["test"] = {"rows": int(is_test.sum())} | kind.judged(
            state, coding, coding.coded(x[is_test]), y[is_test]
        )
    if coding.targets:
        answers = trained.answer(x)
        for part, own in (("train", used), ("test", is_test)):
            if own.any():
                more = kind.judged(state, coding, coding.coded(x[own]), y[own])
                result[part] = scores(coding, y[own], answers[own]) | more
        result["naive"] = _naive(network, examples)
    result |= details
    return trained, examples


def _naive(network: Network, examples: Examples) -> dict[str, Any]:
    """The score of a guess that needs no network, on the test rows if there are any."""
    coding, columns, rows, _, y, is_test = examples
    judged = is_test if is_test.any() else ~is_test
    guess, by = np.tile(y[~is_test].mean(axis=0), (judged.sum(), 1)), "the mean"
    if coding.classes:
        by = "the commonest class"
    elif in_time_order(network) and network.frame.is_sequential:
        before = network.frame.clock.earlier(1)[rows[judged]]
        last = coding.raw_targets(columns, before)
        guess, by = np.where((before[:, None] >= 0) & ~np.isnan(last), last, guess), "the last value"
    return {"by": by} | scores(coding, y[judged], guess)
