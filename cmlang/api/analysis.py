"""What analysing, explaining and pruning give in Python."""

import json
import math
from dataclasses import replace
from pathlib import Path
from typing import Generic, Literal, TypeVar
from unicodedata import normalize

import numpy as np

from cmlang import limits
from cmlang.arrays import Flags
from cmlang.diagnostics import CmError, Report, Source, error
from cmlang.engine.backends import BACKENDS
from cmlang.formats.selection import FOREIGN_SUFFIXES, Selection
from cmlang.formats.writing import converted
from cmlang.ir.blocks import Sweep, cases_of
from cmlang.ir.maps import Map, Prune
from cmlang.resolve.documents import Opened
from cmlang.resolve.model import resolve
from cmlang.run import Checked, check
from cmlang.studies.analysis.analyze import analyze
from cmlang.studies.analysis.explain import explain
from cmlang.studies.analysis.playing import Player
from cmlang.studies.analysis.results import Analysis, Explained, Pruned
from cmlang.studies.analysis.rewriting import moved_to, must_stay_fed, with_prunes, with_zeros, without_links
from cmlang.studies.analysis.simplify import Comparison, Without
from cmlang.studies.pruning import PrunedMaps, dropped_links, prunes_for, standing
from cmlang.studies.results import FORMAT
from cmlang.studies.simulator import Simulator
from cmlang.syntax.parser import parse
from cmlang.text import counted, one_of, quoted, spell
from cmlang.views.analysis import analysis_sections, pruning_sections
from cmlang.views.explanations import explanation_sections
from cmlang.views.parts import Section, sections_text
from cmlang.workers import Workers

Data = TypeVar("Data")


class Study(Generic[Data]):
    """`data` is the object that the command prints with `--json`."""

    def __init__(self, data: Data, sections: list[Section]) -> None:
        self.data, self._sections = data, sections

    def to_json(self) -> str:
        return json.dumps(self.data, allow_nan=False)

    def __repr__(self) -> str:
        return sections_text(self._sections)


def _simulator(checked: Checked, workers: Workers) -> Simulator:
    if not len(checked.model.map.concepts):
        raise error(
            "this model has no concepts, so it has no map to study", None, "use cm run for its networks"
        )
    checked.make_ready(workers)
    return Simulator(checked.maps, BACKENDS["auto"])


def _concept(map: Map, name: str) -> int:
    index, name = map.concepts.index, normalize("NFC", name)
    if name not in index and (name := name.strip("`")) not in index:
        raise error(f"there is no concept {spell(name)}", None, one_of(name, map.concepts.names))
    return index[name]


def analyzed(checked: Checked, on: str | None, workers: Workers) -> Study[Analysis]:
    simulator = _simulator(checked, workers)
    target = None if on is None else _concept(simulator.map, on)
    data = analyze(simulator, target)
    return Study(
        data, analysis_sections(data, None if target is None else simulator.map.concepts.names[target])
    )


def explained(
    checked: Checked, name: str, concept: str, case: int | None, paths: int, workers: Workers
) -> Study[Explained]:
    simulator = _simulator(checked, workers)
    player = Player(checked.model, simulator, False, workers)
    blocks = checked.model.blocks
    if name not in blocks:
        hint = one_of(name, list(blocks)) if blocks else "this model has none"
        raise error(f"there is no scenario or goal {spell(name)}", None, hint)
    block, cases = blocks[name], cases_of(blocks[name])
    case = 1 if case is None and len(cases) == 1 else case
    if case is None or not 1 <= case <= len(cases):
        hint = f"choose one with --case, from 1 to {len(cases)}, in the order of cm run"
        raise error(f"{spell(name)} has {counted(len(cases), 'case')}", None, hint)
    vary = block.choices[case - 1] if isinstance(block, Sweep) else {}
    data = explain(player, cases[case - 1], vary, _concept(simulator.map, concept), max(0, paths))
    return Study(data, explanation_sections(data))


def simplified(
    checked: Checked,
    below: float | None,
    top: int | None,
    within: float | None,
    on: str | None,
    path: Path | None,
    workers: Workers,
) -> Study[Pruned]:
    """`path` is where the text will stand, which decides what its `use` and `data` lines find."""
    _check_choice(below, top, within, on)
    if checked.call.overrides.keys() - {"--samples"}:
        raise error("this pruning would rest on values that the file lacks", None, "load it without set")
    if checked.model.map.panels and not _is_text(checked):
        checked = _using_survey(checked)
    simulator = _simulator(checked, workers)
    map, whole, notes = simulator.map, checked.model.map, []
    target = None if on is None else _concept(map, on)
    comparison = Comparison(Player(checked.model, simulator, False, workers))
    sizes: dict[Literal["below", "top"], float | None] = {"below": below, "top": top}
    rules = [Prune(by, size, None, map.concepts[0].place) for by, size in sizes.items() if size is not None]
    # Numbers in place of each ? would lose their joint error, and a link line less would change the fit.
    # A link line of 0 would also erase that link for a panel's group in which it is strong.
    # And `strongest` chooses by the links as they are written.
    chooses = any(network.strongest for network in checked.stated.networks.values())
    by_lines = bool(checked.learned or whole.panels or chooses) and _is_text(checked)

    def under(rules: list[Prune]) -> PrunedMaps:
        return PrunedMaps(whole, [*checked.model.prunes, *rules])

    def without(chosen: Flags) -> PrunedMaps:
        return under(prunes_for(whole, chosen)) if by_lines else Without(simulator.maps, chosen)

    if within is not None and target is not None:
        chosen, ended = comparison.within(within, target, limits.PRUNE_TRIALS, without)
        rules, simpler = prunes_for(whole, chosen), without(chosen).own
        if not ended:
            notes.append(f"The search stopped after {limits.PRUNE_TRIALS:,} trials, so more links may go.")
    else:
        simpler = under(rules).own
    name = str(path or Path(checked.document.source.name).with_suffix(".cm"))
    if by_lines:
        text = with_prunes(moved_to(checked.document, Path(name)), map.concepts.names, rules)
        written: Checked | None = _read(name, text)
        notes += _line_notes(checked, chooses)
    else:
        written = _in_own_words(checked, simpler, name)
    if written is None and map.predictions:
        message = (
            "this model cannot be pruned in its own words, and written afresh it would lose its networks"
        )
        raise error(message, None, "add a prune line to it, or give these links a weight of 0")
    if written is None:
        flat = replace(checked.model, map=simpler, prunes=())
        content, losses = converted(flat, simpler, Path(name).with_suffix(".cm"), None)
        try:
            written = _read(name, _without_zeros(_read(name, content.decode())))
        except CmError as fault:  # its places are in a text that nobody has seen
            message = f"the pruned model cannot run: {fault.diagnostics[0].message}"
            raise error(message, None, "drop fewer links") from None
        notes += ["The model is written afresh, as cm convert would, without comments."] * _is_text(checked)
        notes += [f"{loss[0].upper()}{loss[1:]}." for loss in losses]
    written.networks |= checked.networks
    written.make_ready(workers)
    notes += ["A network's inputs, and the links that it replaces, are never dropped."] * bool(
        map.predictions
    )
    differences, remarks = comparison.differences(Simulator(written.maps, BACKENDS["auto"]))
    on = None if target is None else map.concepts.names[target]
    judged = [differences[on]] if on is not None else list(differences.values())
    data = Pruned(
        format=FORMAT,
        model=written.document.source.text,
        links=int(standing(whole.links).sum()),
        kept=int(standing(simpler.links).sum()),
        dropped=dropped_links(checked.model.map, simpler),
        on=on,
        difference=max((each["measured"] for each in judged if each["measured"] is not None), default=None),
        bound=max((each["bound"] for each in judged if each["bound"] is not None), default=None),
        differences=differences,
        notes=notes + remarks,
    )
    return Study(data, pruning_sections(data))


def _line_notes(checked: Checked, chooses: bool) -> list[str]:
    notes = []
    if checked.learned:
        notes.append("Each ? stays and prune lines drop the links, so the other weights keep their error.")
    if chooses:
        notes.append("The link lines stay beside the prune lines, so strongest chooses the same inputs.")
    if any(panel.groups for panel in checked.model.map.panels):
        notes.append("Prune lines judge each group by its own weights, so a group may drop other links.")
    return notes


def _check_choice(below: float | None, top: int | None, within: float | None, on: str | None) -> None:
    if (below is None and top is None) == (within is None):
        raise error("say how to prune", None, "give --below, --top or both; or else --within with --on")
    if within is not None and on is None:
        raise error("--within needs the concept whose results must stay", None, "add --on NAME")
    for option, value, least in (("below", below, 0), ("top", top, 1), ("within", within, 0)):
        if value is not None and not least <= value < math.inf:
            raise error(f"--{option} cannot be {value}", None, f"give a number from {least} up")


def _read(name: str, text: str) -> Checked:
    return check(Source(name, text), Selection(), {})


def _using_survey(checked: Checked) -> Checked:
    """Written as a map, a survey would lose its members, and with them its spread."""
    file, selection = Path(checked.document.source.name), checked.call.selection
    options = {"sheet": selection.sheet, "decimal": selection.decimal}
    line = "".join(f" {name} {quoted(value)}" for name, value in options.items() if value)
    return _read(str(file.with_suffix(".cm")), f"use {quoted(file.name)}{line}\n")


def _without_zeros(checked: Checked) -> str:
    model, links = checked.model, checked.model.map.links
    needed = must_stay_fed(model) & model.map.settings.dendritic
    return without_links(checked.document, model, ~links.present & ~needed[links.target])


def _is_text(checked: Checked) -> bool:
    return Path(checked.document.source.name).suffix.lower() not in FOREIGN_SUFFIXES


def _in_own_words(checked: Checked, simpler: Map, name: str) -> Checked | None:
    """The user's text without those links, read back. None unless that gives exactly the simpler map."""
    if not _is_text(checked):
        return None
    kept = simpler.links.take(simpler.links.present)
    try:
        if (text := moved_to(checked.document, Path(name))) != checked.document.source.text:
            checked = _read(name, text)
        model, links = checked.model, checked.model.map.links
        gone = ~np.isin(links.keys(), kept.keys())
        text = without_links(checked.document, model, gone & links.present)
        # The draft may have faults that the lines of 0 will cure.
        report = Report()
        draft = resolve(Opened(parse(Source(name, text), report)), {}, report).map
        if draft.concepts.names != simpler.concepts.names:
            return None
        left = np.isin(links.keys(), draft.links.keys()[draft.links.present])
        starved = np.flatnonzero(gone & (must_stay_fed(model) & draft.drivers)[links.target])
        zeros = gone & left
        zeros[starved[np.unique(links.target[starved], return_index=True)[1]]] = True
        written = _read(name, with_zeros(text, simpler.concepts.names, links.take(zeros)))
    except CmError:
        return None
    return written if _same_links(written.maps.own, simpler) else None


def _same_links(one: Map, other: Map) -> bool:
    ours, theirs = (each.links.take(each.links.present) for each in (one, other))
    same = one.concepts.names == other.concepts.names and np.array_equal(ours.keys(), theirs.keys())
    return same and np.array_equal(ours.weight, theirs.weight)
