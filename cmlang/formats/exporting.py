"""A checked model as a MapFile, ready for any writer."""

import math
from dataclasses import fields
from typing import Literal

import numpy as np

from cmlang.diagnostics import error
from cmlang.formats.cm_text import prune_line
from cmlang.formats.map_file import LinkColumns, MapFile
from cmlang.ir.blocks import Goal, Model, Scenario, cases_of, scenario_of
from cmlang.ir.links import Weight
from cmlang.ir.maps import Concept, Map
from cmlang.ir.settings import MapSettings, Squash, declared
from cmlang.syntax.tree import ConceptRow
from cmlang.text import counted, listed, literal, quoted, spell

# Which links of weight 0 are written.
Zeros = Literal["all", "noted", "none"]
_OPTIONS = [
    each.name for each in fields(Concept) if each.compare and each.name not in ("name", "history", "by")
]


def weight_text(weight: Weight, by_term: bool = True) -> str:
    numbers = list(map(literal, weight.parameters))
    if weight.term and by_term:
        return "-" * weight.flipped + spell(weight.term)
    if weight.shape == "sign":
        return "+" if weight.nominal > 0 else "-"
    return (
        f"{weight.shape}({', '.join(numbers)})"
        if weight.shape in ("tri", "peak_tri", "normal")
        else "..".join(numbers)
    )


def _squash_text(squash: Squash) -> str:
    return squash.name if squash.steepness == 1 else f"{squash.name}({literal(squash.steepness)})"


def settings_text(settings: MapSettings) -> dict[str, str]:
    """Those that differ from their defaults."""
    texts = {}
    for name, setting in declared(MapSettings).items():
        value = getattr(settings, name)
        if value != getattr(MapSettings, name) and name != "members":
            match setting.type.kind:
                case "text":
                    texts[name] = quoted(value)
                case "word":
                    texts[name] = next(
                        word for word, meaning in setting.type.words.items() if meaning == value
                    )
                case "periods":
                    texts[name] = f"{value[0]}..{value[-1]}"
                case kind:
                    texts[name] = _squash_text(value) if kind == "squash" else literal(value)
    return texts


def concept_row(concept: Concept) -> ConceptRow:
    options = {
        name: value
        for name in _OPTIONS
        if (value := getattr(concept, name)) is not None and value is not False
    }
    if concept.squash:
        options["squash"] = _squash_text(concept.squash)
    if concept.history:
        options["history"] = tuple(None if math.isnan(value) else value for value in concept.history[::-1])
    return ConceptRow(concept.name, concept.place, options)


def exported(model: Model, map: Map, zeros: Zeros, whole: bool = False) -> MapFile:
    """`map` is the model's own, or its pruned one. `whole` is for a format that holds .cm text."""
    concepts, links = map.concepts, map.links
    for at in concepts.by_network[:1].tolist():
        message = "a network gives this concept its value, and a converted map would run without it"
        raise error(message, concepts[at].places["by"], "share the .cm file with its data")
    rank = np.argsort(concepts.listing)
    order = np.lexsort((links.delay, rank[links.target], rank[links.source]))
    kept = (links.weight != 0) | (zeros == "all")
    for at in np.flatnonzero(~kept).tolist():  # -0.5..0.5 runs at 0, but is a link
        stated = links.stated[at]
        kept[at] = bool(stated) and bool(stated.parameters) and stated.uncertain and not stated.nominal
        kept[at] |= zeros == "noted" and links.note[at] is not None
    links = links.take(order[kept[order]])
    rows = [concept_row(concepts[at]) for at in concepts.listing.tolist()]
    if not map.settings.dendritic:  # losing a link of weight 0 must not make a driver
        for at in np.flatnonzero(map.anchored & ~map.drivers & ~concepts.marked(links.target)).tolist():
            rows[rank[at]].options["bias"] = 0.0
    nominal = links.weight.tolist()
    weights = [
        ("=>" if number > 0 else "=|")
        if selective
        else weight_text(stated)
        if stated and stated.parameters
        else number
        for number, stated, selective in zip(nominal, links.stated, links.selective.tolist(), strict=True)
    ]
    sources, targets = ([concepts.names[at] for at in ends.tolist()] for ends in (links.source, links.target))
    columns = LinkColumns(
        sources,
        targets,
        weights,
        lambda link, _: links.place(link),
        links.delay.tolist(),
        links.note.tolist(),
        links.feedback.tolist(),
        nominal,
    )
    result = MapFile(
        "", rows, columns, settings_text(map.settings), list(concepts.layers), about=dict(model.about)
    )
    result.unread = list(model.unread)
    result.unread += ["the data and errors of learned weights"] * bool(model.fit)
    result.unread += ["networks"] * bool(model.networks)
    result.unread += ["panels' separate members"] * bool(map.panels)
    if arrows := sum(note is not None for note in map.links.note[~kept]):
        result.unread.append(f"the notes of {counted(arrows, 'link')} of weight 0")
    _add_blocks(model, result, whole)
    used = " ".join([*{weight for weight in weights if isinstance(weight, str)}, *result.lines])
    terms = [
        f"term {spell(name)} = {weight_text(weight, by_term=False)}"
        for name, weight in model.terms.items()
        if name in used
    ]
    prunes = [prune_line(prune, map.concepts.names) for prune in model.prunes if prune.into != ()]
    result.lines = [*terms, *prunes, *(each.place.text for each in model.expectations), *result.lines]
    return result


def _add_blocks(model: Model, result: MapFile, whole: bool) -> None:
    names, left_out = model.map.concepts.names, []
    # A confidence allows for the errors of learned weights, and without them would promise too much.
    resting_on_data = {
        name
        for name, block in model.blocks.items()
        if model.fit and any(isinstance(case, Goal) and case.settings.confidence for case in cases_of(block))
    }
    for name, block in model.blocks.items():
        scenario = scenario_of(block)
        # `lines` are written after `scenarios`, so to keep the order, all after the first text are text too.
        as_text = whole and (result.lines or scenario.expectations or "with" in scenario.text.split())
        if scenario.needs_sources or not resting_on_data.isdisjoint((name, *scenario.replays)):
            left_out.append(spell(name))
        elif not as_text and isinstance(block, Scenario) and _only_holds(scenario, model.map.settings):
            result.scenarios[name] = {names[hold.concept]: hold.value for hold in scenario.holds}
            if scenario.expectations and "scenarios' expect lines" not in result.unread:
                result.unread.append("scenarios' expect lines")
        else:
            result.lines.append(scenario.text)
    if left_out:
        result.unread.append(f"the blocks that need a table or a panel ({listed(left_out)})")


def _only_holds(scenario: Scenario, settings: MapSettings) -> bool:
    others = scenario.starts or scenario.raises or scenario.replays or len(scenario.links)
    return not others and scenario.settings == settings and not any(hold.when for hold in scenario.holds)
