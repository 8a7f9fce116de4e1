"""A network's data as examples, split into training and test rows. Only training rows shape the coding."""

from typing import NamedTuple

import numpy as np

from cmlang import limits
from cmlang.arrays import Flags, Floats, Ints
from cmlang.diagnostics import Report, error
from cmlang.ir.learning import Input, Network, held_back
from cmlang.networks.base import Kind
from cmlang.networks.coding import Coding, Columns, gaps_in
from cmlang.networks.outside import numbers_read
from cmlang.networks.splitting import held_out
from cmlang.text import counted, listed, spell


class Examples(NamedTuple):
    """`x` and `y` are in the user's units, for the frame's `rows`."""

    coding: Coding
    columns: Columns
    rows: Ints
    x: Floats
    y: Floats
    is_test: Flags


def examples_of(network: Network, kind: Kind, report: Report) -> Examples:
    frame, columns = network.frame, _columns(network, kind, report)
    rows = _whole_rows(network, columns, report)
    amount = kind.test if network.settings.test is None else network.settings.test
    if (count := held_back(amount, len(rows))) > len(rows) - 1:
        message = f"testing on {count:,} of {counted(len(rows), 'usable row')} leaves none to learn from"
        raise error(message, network.places.get("test", network.place), "test on fewer, or write test = 0")
    classes = None
    if network.task == "classify" and count:
        classes = np.unique(columns[network.targets[0]][rows].astype(str), return_inverse=True)[1]
    is_test = held_out(network, rows, count, classes, stream=0)
    is_test = is_test if network.test_rows is None else network.test_rows[rows]
    if is_test.all():
        raise error("no training row has all the chosen inputs", network.line, "fill in their gaps")
    coding = _unscaled(network, kind, columns, rows[~is_test])
    x, y = coding.raw(columns, frame.clock.earlier, rows), coding.raw_targets(columns, rows)
    for at in np.flatnonzero((np.abs(x) > limits.MAGNITUDE).any(axis=0))[:1].tolist():
        message = f"{coding.inputs[at].name} passes the limit of {limits.MAGNITUDE:g}"
        raise error(message, network.line, "use a lower power, or a larger unit")
    # A class that training never met stays, as a row that the network must get wrong.
    y, known = np.nan_to_num(y), ~np.isnan(x).any(axis=1)
    if not known.all():
        left_out = counted(int((~known).sum()), "test row")
        message = f"{spell(network.name)} leaves out {left_out} with a word that no training row has"
        report.warn(message, network.line, "merge rare words, or add rows")
        rows, x, y, is_test = rows[known], x[known], y[known], is_test[known]
    seen = numbers_read(coding, columns, frame.clock, rows[~is_test])
    coding = coding._replace(spans={name: [float(own.min()), float(own.max())] for name, own in seen.items()})
    if kind.standardises(network.settings):
        centre, scale = _moments(x[~is_test])
        coding = coding._replace(centre=centre, scale=scale)
        if network.task == "predict":
            centre, scale = _moments(y[~is_test])
            coding = coding._replace(target_centre=centre, target_scale=scale)
    return Examples(coding, columns, rows, x, y, is_test)


def _moments(values: Floats) -> tuple[Floats, Floats]:
    """A constant column gets a scale that cannot magnify its rounding."""
    centre, sd = values.mean(axis=0), values.std(axis=0)
    return centre, np.where(sd > 1e-12 * np.abs(centre), sd, np.where(centre == 0, 1.0, np.abs(centre)))


def _columns(network: Network, kind: Kind, report: Report) -> Columns:
    frame, columns = network.frame, {}
    for name in dict.fromkeys([*network.targets, *(each.column for each in network.inputs)]):
        column, is_target = frame.column(name, network.line), name in network.targets
        is_text = not (frame.holds_numbers(column) or frame.holds_ratios(column))
        as_words = (network.task == "classify" or (is_text and kind.fills_gaps)) if is_target else is_text
        columns[name] = frame.words(column) if as_words else frame.numbers(column, report)
    return columns


def _readings(network: Network) -> list[tuple[str, int]]:
    """Each column that an example reads, and how many steps back."""
    return list(
        dict.fromkeys([*((name, 0) for name in network.targets), *(each[:2] for each in network.inputs)])
    )


def _whole_rows(network: Network, columns: Columns, report: Report) -> Ints:
    frame = network.frame
    if any(each.lag for each in network.inputs):
        frame.require_sequences()
    reachable, whole = np.ones((2, len(frame)), dtype=bool)
    series, step = frame.clock
    start = np.full(series.max() + 1, step.max())
    np.minimum.at(start, series, step)
    gapped = []
    for name, lag in _readings(network):
        earlier = frame.clock.earlier(lag) if lag else np.arange(len(frame))
        gaps, inside = gaps_in(columns[name])[earlier] & (earlier >= 0), step - lag >= start[series]
        skipped = inside & (earlier < 0)
        reachable &= inside
        whole &= ~(gaps | skipped)
        gapped += [spell(name)] * bool(gaps.any()) + ["a row that the index skips"] * bool(skipped.any())
    which = listed(list(dict.fromkeys(gapped)), "or", most=6)
    if not (reachable & whole).any():
        why = f"each lacks {which}" if reachable.any() else "the lags reach further back than its rows do"
        raise error(
            f"no row of {spell(frame.name)} can be used: {why}", network.line, "drop an input, or add rows"
        )
    if lost := int((reachable & ~whole).sum()):
        share = f"{lost:,} of {counted(int(reachable.sum()), 'row')}"
        message = f"{spell(network.name)} leaves out {share}, for lack of {which}"
        report.warn(
            message, network.line, "fill them in if you can, since rows with gaps may differ from the rest"
        )
    return np.flatnonzero(reachable & whole)


def _in_order(words: set[str]) -> list[str]:
    try:
        return sorted(words, key=float)
    except ValueError:
        return sorted(words, key=str.casefold)


def _unscaled(network: Network, kind: Kind, columns: Columns, training: Ints) -> Coding:
    frame = network.frame
    words: dict[str, list[str]] = {}
    for name, lag in (each for each in _readings(network) if columns[each[0]].dtype == object):
        seen = columns[name][frame.clock.earlier(lag)[training] if lag else training]
        words[name] = _in_order({*words.get(name, ()), *seen})
        if len(words[name]) > limits.WORDS:
            message = (
                f"{spell(name)} has {len(words[name]):,} different values, past the limit of {limits.WORDS:,}"
            )
            raise error(message, network.line, "group them, or use predict for a number")
    inputs: list[Input] = []
    for each in network.inputs:
        if each.column not in words:
            inputs.append(each)
        elif each.power > 1:
            raise error(f"{spell(each.column)} holds text, which has no power", network.line, "name it alone")
        else:
            levels, first_text = words[each.column], all(other.level is None for other in inputs)
            omitted = len(levels) > 1 and kind.omits_first_word(network.settings, first_text)
            omitted |= len(levels) == 2 and kind.standardises(network.settings)
            inputs += [each._replace(level=word) for word in levels[omitted:]]
    if len(inputs) > limits.INPUTS or len(inputs) * len(frame) > limits.INPUT_CELLS:
        most = f"{limits.INPUTS:,} inputs or {limits.INPUT_CELLS:,} numbers"
        message = f"{len(inputs):,} inputs x {len(frame):,} rows is past the limit of {most}"
        raise error(message, network.line, "use fewer inputs or rows")
    classes = tuple(words[network.targets[0]]) if network.task == "classify" else ()
    if len(classes) == 1:
        message = f'every training row has the class "{classes[0]}"'
        raise error(message, network.line, "a classifier needs examples of at least two")
    headers = {name: frame.table.header[frame.column(name, None)] for name in columns}
    units = np.zeros(len(inputs)), np.ones(len(inputs)), np.zeros(0), np.zeros(0)
    coding = Coding(tuple(inputs), network.targets, classes, words, headers, *units)
    return coding._replace(
        target_centre=np.zeros(len(coding.outputs)), target_scale=np.ones(len(coding.outputs))
    )
