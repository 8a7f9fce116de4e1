"""Puts trained networks behind the concepts that name them with `by`."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.diagnostics import Report, error
from cmlang.ir.learning import Input, Network
from cmlang.ir.maps import Map, Prediction
from cmlang.networks.coding import winners
from cmlang.networks.examples import Examples
from cmlang.networks.kinds import kind_named
from cmlang.networks.outside import values_read
from cmlang.networks.training import Trained
from cmlang.resolve.predicted import concepts_read, target_of
from cmlang.text import counted, spell

_KEPT_EXAMPLES = 500


class _Predictor:
    """Its inputs are the distinct pairs of a column and a lag, and `reading` says which each feature uses."""

    def __init__(self, trained: Trained, reading: Ints, target: int, classes: Floats) -> None:
        self._trained, self._kind = trained, kind_named(trained.kind)
        self._reading, self._target, self._classes = reading, target, classes
        self._powers = np.array([each.power for each in trained.coding.inputs])
        # Only the lags of its own class are read as words, and those are numbers.
        self._levels = np.array([each.level or np.nan for each in trained.coding.inputs], dtype=float)
        self.members = self._kind.member_count(trained.state)
        self.smooth = not len(classes)

    def __call__(self, inputs: Floats, members: Ints | None) -> Floats:
        coding, state, raw = self._trained.coding, self._trained.state, inputs[self._reading].T
        if len(self._classes):
            raw = np.where(np.isnan(self._levels), raw, np.isclose(raw, self._levels, rtol=1e-12, atol=1e-12))
        x = coding.coded(raw**self._powers if (self._powers > 1).any() else raw)
        answers = (
            self._kind.answer(state, x) if members is None else self._kind.drawn_answer(state, x, members)
        )
        if len(self._classes):
            return np.append(self._classes, 0.0)[winners(answers)]
        return coding.in_units(answers)[:, self._target]


def embedded(
    map: Map, networks: Mapping[str, Network], trained: Mapping[str, tuple[Trained, Examples]], report: Report
) -> Map:
    predictions = []
    for concept in map.concepts.by_network.tolist():
        name = map.concepts[concept].by or ""
        predictions.append(prediction := _prediction(map, concept, networks[name], *trained[name]))
        _warn_of_short_history(map, prediction, report)
    return replace(map, predictions=tuple(predictions))


def _prediction(map: Map, concept: int, network: Network, trained: Trained, examples: Examples) -> Prediction:
    concepts, coding = map.concepts, trained.coding
    pairs = list(dict.fromkeys(each[:2] for each in coding.inputs))
    try:
        classes = np.array(coding.classes, dtype=float)
    except ValueError:
        message = f"the classes of {spell(network.name)} are words, and a concept is a number"
        raise error(
            message, concepts[concept].places["by"], "code them as numbers, such as 0 and 1"
        ) from None
    target = Input(network.targets[target_of(concepts, concept, network)])
    if not coding.classes and target not in coding.outputs:
        message = f"{spell(network.name)} gives {spell(target.column)} in words, and a concept is a number"
        raise error(message, concepts[concept].places["by"], "code them as numbers, such as 0 and 1")
    rows = examples.rows[~examples.is_test]
    seen = values_read(examples.columns, network.frame.clock, rows, pairs)
    reading = np.array([pairs.index(each[:2]) for each in coding.inputs])
    return Prediction(
        concept,
        network.name,
        np.array(concepts_read(concepts, concept, network, (column for column, _ in pairs)), dtype=np.intp),
        np.array([lag for _, lag in pairs], dtype=np.intp),
        seen.min(axis=1),
        seen.max(axis=1),
        _Predictor(trained, reading, 0 if coding.classes else coding.outputs.index(target), classes),
        seen[:, :: -(-len(rows) // _KEPT_EXAMPLES)].copy(),
    )


def _warn_of_short_history(map: Map, prediction: Prediction, report: Report) -> None:
    """The first step reads the start as its lag 1."""
    for source in sorted(set(prediction.sources.tolist())):
        concept, needed = map.concepts[source], int(prediction.lags[prediction.sources == source].max()) - 1
        if needed > 0 and (len(concept.history) < needed or np.isnan(concept.history[:needed]).any()):
            message = (
                f"{spell(prediction.network)} reads {spell(concept.name)} up to {counted(needed, 'step')} "
                "before the start, and its starting value stands in where that is not known"
            )
            report.warn(message, map.concepts[prediction.concept].places["by"], "add: set from DATA at ROW")
