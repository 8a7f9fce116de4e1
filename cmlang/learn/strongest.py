"""Chooses the inputs that `strongest(K)` stands for, on a network's training rows alone.

The map says which concepts may act on the target. Its weights cannot see even or joint effects, so the
target's equation is learned with further terms: each concept being low, middle or high, slow waves of it,
and products of two or three.
"""

from dataclasses import replace
from itertools import combinations, combinations_with_replacement

import numpy as np

from cmlang.arrays import Flags, Floats, Ints
from cmlang.diagnostics import CmError, Report, error
from cmlang.engine.graph import reachable
from cmlang.ir.learning import Input, Network, held_back
from cmlang.ir.maps import Map
from cmlang.networks.coding import gaps_in, indicators
from cmlang.networks.kinds import kind_named
from cmlang.networks.splitting import held_out
from cmlang.text import counted, spell

_MOST_TERMS, _MOST_PAIRED, _MOST_TRIPLED, _MOST_ROWS = 60, 60, 12, 5_000


def with_strongest(network: Network, map: Map, report: Report) -> tuple[Network, dict[str, float]]:
    """The network with plain inputs and its test rows fixed, and each chosen column's share of the effect."""
    frame, (wanted, lags) = network.frame, _wanted(network)
    names, known = _candidates(network, map)
    read = frame.words if network.task == "classify" else lambda column: frame.numbers(column, report)
    targets = [read(frame.column(name, None)) for name in network.targets]
    training, test_rows = _split(network, targets)
    # By lot, since every n-th row could hide a season.
    training = np.sort(np.random.default_rng(network.seed).permutation(training)[:_MOST_ROWS])
    if network.task == "classify":
        y = indicators(targets[0][training], sorted(set(targets[0][training]))).T
    else:
        y = np.array(targets, dtype=float)[:, training]

    def column(name: str, lag: int) -> Floats:
        return frame.numbers(frame.column(name, None), report)[
            frame.clock.earlier(lag)[training] if lag else training
        ]

    x = np.array([[column(name, lag) for lag in lags] for name in names])
    if known is not None:
        effects = known**2 * np.ma.masked_invalid(x[:, 0]).var(axis=1).filled(0)
    else:
        numeric = (each for each in network.inputs if frame.holds_numbers(frame.column(each.column, None)))
        given = np.reshape(
            [column(each.column, each.lag) ** each.power for each in numeric], (-1, len(training))
        )
        effects = _effects(_standardised(x), _standardised(given), _standardised(y), wanted)
    order = np.argsort(-effects, kind="stable").tolist()
    chosen = (
        Input(names[at], each.lag, each.power) for each in network.strongest for at in order[: each.size]
    )
    inputs = tuple(dict.fromkeys([*chosen, *network.inputs]))
    members = tuple(replace(member, inputs=inputs) for member in network.members)
    shares = {names[at]: float(effects[at] / (effects.sum() or 1.0)) for at in order[:wanted]}
    return replace(network, inputs=inputs, members=members, test_rows=test_rows), shares


def deciding(network: Network, stated: Map, learned: Map) -> Flags:
    """The concepts whose `?` must stay, since with the estimates in their place it would choose otherwise.

    Stated weights into a target would do the ranking, and a link that the fit dropped would lead nowhere.
    """
    links, kept = stated.links, _targets(network, stated)
    dropped = links.to_learn & (learned.links.weight == 0)
    without = replace(stated, links=links.zeroed(dropped & ~kept[links.target]))
    try:
        same = _candidates(network, without)[0] == _candidates(network, stated)[0]
    except CmError:  # too few are left
        same = False
    if not same:
        upstream = reachable(kept, links.target, links.source)
        kept = kept | (upstream & stated.concepts.marked(links.target[dropped]))
    return kept & stated.concepts.marked(links.target[links.to_learn])


def _targets(network: Network, map: Map) -> Flags:
    frame = network.frame
    columns = {frame.column(name, None) for name in network.targets}
    return np.array([frame.aliases.get(name) in columns for name in map.concepts.names], dtype=bool)


def _wanted(network: Network) -> tuple[int, list[int]]:
    """How many concepts, and at which lags."""
    return max(each.size for each in network.strongest), sorted({each.lag for each in network.strongest})


def _candidates(network: Network, map: Map) -> tuple[list[str], Floats | None]:
    """Their names, and the weights of their links if the map states them all."""
    frame, concepts, links = network.frame, map.concepts, map.links.take(map.links.present)
    wanted, lags = _wanted(network)
    spelling = {frame.column(name, None): name for name in network.targets}
    given = {(frame.find(each.column), each.lag) for each in network.inputs} | {(at, 0) for at in spelling}

    def usable(name: str) -> bool:
        column = frame.find(name)
        taken = any((column, lag) in given for lag in lags) or column in (
            frame.index_column,
            frame.series_column,
        )
        return column is not None and not taken and frame.holds_numbers(column)

    own = _targets(network, map)
    into, known = links.take(own[links.target]), None
    if not len(into):
        names = [name for name in concepts.names or sorted(filter(None, frame.table.header)) if usable(name)]
    else:
        sources = concepts.marked(into.source) | (own & (map.settings.rule in ("modified", "rescaled")))
        names = [concepts.names[at] for at in np.flatnonzero(sources) if usable(concepts.names[at])]
        if len(names) < wanted:
            sources = reachable(sources, links.target, links.source)
            names = [concepts.names[at] for at in np.flatnonzero(sources) if usable(concepts.names[at])]
        elif not into.to_learn.any():
            widths = np.where(
                np.isfinite(concepts.low) & (not map.settings.dendritic), concepts.high - concepts.low, 1
            )
            weights = np.bincount(into.source, np.abs(into.weight), len(concepts)) / widths
            known = weights[[concepts.index[name] for name in names]]
    if len(names) < wanted:
        message = f"only {counted(len(names), 'column')} of {spell(frame.name)} can act on the target"
        raise error(message, network.line, "ask for fewer, or link more concepts to the target")
    return [spelling.get(frame.column(name, None), name) for name in names], known


def _split(network: Network, targets: list[np.ndarray]) -> tuple[Ints, Flags]:
    """The test rows are fixed before any input is chosen, so the choice cannot move them."""
    frame, usable = network.frame, ~np.any([gaps_in(target) for target in targets], axis=0)
    for lag in {each.lag for each in network.strongest} | {each.lag for each in network.inputs}:
        if lag:
            frame.require_sequences()
            usable &= frame.clock.earlier(lag) >= 0
    rows, amount = np.flatnonzero(usable), network.settings.test
    count = held_back(kind_named(network.kind).test if amount is None else amount, len(rows))
    if len(rows) - count < 3:
        raise error(
            "too few training rows are left to choose inputs on", network.line, "add rows, or test on fewer"
        )
    classes = (
        np.unique(targets[0][rows].astype(str), return_inverse=True)[1]
        if network.task == "classify"
        else None
    )
    test_rows = np.zeros(len(frame), dtype=bool)
    test_rows[rows[held_out(network, rows, count, classes, stream=0)]] = True
    return rows[~test_rows[rows]], test_rows


def _standardised(values: Floats) -> Floats:
    """Along the last axis. A gap becomes the mean."""
    known = ~np.isnan(values)
    count = known.sum(axis=-1, keepdims=True).clip(1)
    centred = np.where(known, values - np.nansum(values, axis=-1, keepdims=True) / count, 0.0)
    sd = np.sqrt((centred**2).sum(axis=-1, keepdims=True) / count)
    return np.asarray(
        centred / np.where(sd > 1e-12 * np.nan_to_num(np.abs(values)).max(axis=-1, keepdims=True), sd, np.inf)
    )


def _terms(x: Floats, y: Floats) -> tuple[Floats, Ints]:
    """terms x rows, and terms x 3: the candidates that each comes from. `x` is candidates x lags x rows."""
    owners, z = np.repeat(np.arange(len(x)), x.shape[1]), x.reshape(-1, x.shape[2])
    levels = [np.maximum(-z - 0.5, 0), np.maximum(1 - np.abs(z), 0), np.maximum(z - 0.5, 0), z**2]
    singles = [z, *levels, *(wave(rate * z) for rate in (2, 3.5) for wave in (np.sin, np.cos))]
    # A factor of a product shows in the size of the target, even where it has no effect alone.
    signs = np.abs(z @ y.T).sum(axis=1) + np.abs(_standardised(z**2) @ _standardised(y**2).T).sum(axis=1)
    likely = np.argsort(-signs)
    pairs = np.array([*combinations(np.sort(likely[:_MOST_PAIRED]), 2)], dtype=np.intp).reshape(-1, 2)
    triples = np.array([*combinations_with_replacement(np.sort(likely[:_MOST_TRIPLED]), 3)])
    alone = np.tile(owners, len(singles))[:, None].repeat(3, axis=1)
    terms = np.vstack([*singles, z[pairs[:, 0]] * z[pairs[:, 1]], z[triples].prod(axis=1)])
    return terms, np.vstack([alone, owners[pairs[:, [0, 1, 1]]], owners[triples]])


def _effects(x: Floats, given: Floats, y: Floats, wanted: int) -> Floats:
    """How much the squared error grows without each candidate's terms, which are chosen forward by BIC."""
    (terms, owners), rows = _terms(x, y), y.shape[1]
    base = np.linalg.qr(np.vstack([np.ones(rows), given]).T)[0]
    terms, y = terms - (terms @ base) @ base.T, y - (y @ base) @ base.T
    # Each term is one of many that could fit by luck, and a line is likelier than a bend or a product.
    lines = x.shape[0] * x.shape[1]
    prices = np.log(rows) + 2 * np.log(np.where(np.arange(len(terms)) < lines, 1, len(terms) / lines))
    fresh, residuals, chosen = terms.copy(), y.copy(), list[int]()
    while len(chosen) < min(max(_MOST_TERMS, wanted), rows - base.shape[1] - 1):
        sizes, left = np.einsum("ij,ij->i", fresh, fresh), (residuals**2).sum() + 1e-12 * y.size
        gains = ((fresh @ residuals.T) ** 2).sum(axis=1) / np.where(sizes > 1e-9 * rows, sizes, np.inf)
        worths = -rows * np.log1p(-np.minimum(gains / left, 1 - 1e-15)) - prices * len(y)
        if worths.max() <= 0:
            if len(met := set(owners[chosen].ravel().tolist())) >= wanted:
                break
            worths[np.isin(owners[:, 0], list(met)) | (np.ptp(owners, axis=1) > 0)] = -np.inf
        chosen.append(best := int(worths.argmax()))
        unit = fresh[best] / np.sqrt(max(sizes[best], 1e-300))
        fresh -= np.outer(fresh @ unit, unit)
        residuals -= np.outer(residuals @ unit, unit)

    def error_of(kept: list[int]) -> float:
        return float(((y.T - terms[kept].T @ np.linalg.lstsq(terms[kept].T, y.T)[0]) ** 2).sum())

    effects, whole = np.zeros(len(x)), error_of(chosen)
    for candidate in set(owners[chosen].ravel().tolist()):
        effects[candidate] = max(error_of([at for at in chosen if candidate not in owners[at]]) - whole, 0.0)
    return effects
