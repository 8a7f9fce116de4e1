"""Resolves a whole file, in reading order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from cmlang import limits
from cmlang.diagnostics import CmError, Diagnostic, Place, Report, Span
from cmlang.ir.blocks import Model
from cmlang.ir.maps import Map, Prune
from cmlang.ir.settings import MapSettings
from cmlang.networks.kinds import KINDS
from cmlang.resolve import checks
from cmlang.resolve.blocks import read_block
from cmlang.resolve.concepts import ConceptTable
from cmlang.resolve.data import Data
from cmlang.resolve.documents import Opened
from cmlang.resolve.expectations import read_expectations
from cmlang.resolve.includes import File, Gatherer
from cmlang.resolve.link_lines import LinkReader, Tier
from cmlang.resolve.link_ranks import merge_tiers
from cmlang.resolve.names import Names
from cmlang.resolve.overrides import read_overrides
from cmlang.resolve.precedence import winners
from cmlang.resolve.scenarios import MAP_SETTINGS, Scenarios
from cmlang.resolve.settings import read_settings
from cmlang.resolve.weights import Terms
from cmlang.sources import identity_of


class Members:
    """Makes a map of a panel's member. A .cm file is resolved once, however many panels lead to it."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[Map | None, Sequence[Diagnostic]]] = {}

    def resolve(self, member: Opened, above: tuple[str, ...], report: Report) -> Map:
        source = member.document.source
        if source.generated:
            map, found = self._resolve(member, above)
        else:
            if (identity := identity_of(Path(source.name))) not in self._known:
                self._known[identity] = self._resolve(member, above)
            map, found = self._known[identity]
        if map is None:
            raise CmError(found)
        report.add(*found)
        return map

    def _resolve(self, member: Opened, above: tuple[str, ...]) -> tuple[Map | None, Sequence[Diagnostic]]:
        own = Report()
        try:
            model = resolve(member, {}, own, above, self)
            if model.fit:
                hint = "run cm fit --write on it first"
                own.error("a panel's member cannot learn its weights", model.fit.place, hint)
            for prune in model.prunes:
                hint = "move this line to the model with the panel, or take the weak links out"
                own.warn("a panel's member votes with all its links, and is not pruned", prune.place, hint)
            own.stop_on_errors()
        except CmError as fault:
            return None, fault.diagnostics
        return model.map, own.diagnostics()


def gather(
    opened: Opened, report: Report, above: tuple[str, ...] = (), members: Members | None = None
) -> list[File]:
    """A model's files, each after those that it uses."""
    return Gatherer(opened, above, partial((members or Members()).resolve, report=report), report).files


def resolve(
    opened: Opened,
    overrides: Mapping[str, str],
    report: Report,
    above: tuple[str, ...] = (),
    members: Members | None = None,
) -> Model:
    """The model is whole only if the report ends with no error. `above` are the files open around it."""
    source = opened.document.source
    if not source.text.strip() and not source.generated:
        report.warn("this file is empty", Span(source, 0, 0), "start with a line such as: concept rain = 0.5")

    files = gather(opened, report, above, members)
    main, ranks = files[-1].lines, [file.overrides for file in files]

    table = ConceptTable(files, report)
    caller = read_overrides(overrides, table.declared, len(files), report)
    data = Data(files, table.labels, report)
    table.take_rows(data)
    table.overrides.append(frozenset(range(len(files))))
    for name, claim in caller.values:
        table.set_value(name, claim)
    names = table.finish()
    concepts, report.doubtful = names.concepts, names.doubtful

    errors = report.error_count
    claims = [
        (setting, claim)
        for owner, file in enumerate(files)
        for setting, claim in read_settings(file.lines.settings, MAP_SETTINGS, owner, concepts.index, report)
        if setting != "title" or file.lines is main
    ]
    given = winners(claims, ranks, str, report) | caller.map_settings
    settings = MapSettings(**{setting: claim.value for setting, claim in given.items()})
    places = {setting: claim.place for setting, claim in given.items()}
    report.settings_sound = (
        report.error_count == errors and not {"rule", "squash", "periods"} & names.doubtful
    )

    reader = LinkReader(names, Terms(files, report), report)
    errors = report.error_count
    tiers, panels = [], []
    for owner, file in enumerate(files):
        tiers += reader.tiers(file.lines.links, owner)
        with report:
            if file.panel:
                file.panel.warn_of_lost_settings(given)
                panels.append(file.panel.panel(concepts, reader.terms.weights))
                tiers.append(Tier(panels[-1].links, owner, single=True))
    report.links_sound = report.error_count == errors and not names.doubtful
    links = merge_tiers(tiers, ranks, concepts, report)
    map = Map(concepts, links, replace(settings, members=None), tuple(panels)).under(settings)
    fit, networks, kinds = None, {}, {block.kind.text for file in files for block in file.lines.blocks}
    learns = links.to_learn.any() or len(concepts.open_biases) > 0
    if learns or "fit" in kinds:
        from cmlang.resolve.fitting import read_fit

        with report:
            map, fit = read_fit(files, map, data, report)
        if learns and not fit:  # any range that the data would have given is missing
            report.doubtful.update(concepts.names)
    if kinds.intersection(KINDS):
        from cmlang.resolve.networks import read_networks

        networks = read_networks(files, data, settings.seed, report)
    if len(concepts.by_network):
        from cmlang.resolve.predicted import check_predicted

        blocks_written = (block for file in files for block in file.lines.blocks if block.kind.text in KINDS)
        check_predicted(map, networks, {block.name.text for block in blocks_written if block.name}, report)
    checks.check_panel_names(map, report)
    prunes = _read_prunes(files, names, report)
    checks.check_layers(concepts, map.links, report)
    if report.links_sound:
        checks.check_thresholds(map, report)

    def check_variant(variant: Map, changed: Mapping[str, Place]) -> None:
        checks.check_neurons(variant, report)
        checks.check_map(variant, places | dict(changed), report)
        # The driver checks loops once learning and pruning have given them their weights.
        if (
            report.settings_sound
            and report.links_sound
            and not (prunes or learns or len(concepts.by_network))
        ):
            checks.check_loops(variant, report)

    check_variant(map, {})
    own = {setting: claim.place for setting, claim in given.items() if claim.owner >= len(files) - 1}
    checks.check_settings(settings, own, report)
    checks.warn_of_old_starts(table.later_years, settings, report)

    scenarios = Scenarios(main.questions, map, reader, data, check_variant)
    blocks = {block: read_block(block, scenarios, caller.goal_settings) for block in scenarios.blocks}
    if not any(draft.is_goal for draft in scenarios.ordered):
        for setting, unused in caller.goal_settings.items():
            report.error(f"this model has no goal for {setting} to apply to", unused.place, "leave it out")
    expectations = read_expectations(main, names, settings, False, report)
    included = frozenset(file.identity for file in files[:-1] if not file.panel)
    terms, about, unread = reader.terms.weights, opened.about, opened.unread
    by_caller = tuple(concepts.index[name.text] for name, _ in caller.values if name.text in concepts.index)
    return Model(map, prunes, blocks, expectations, included, terms, about, unread, fit, networks, by_caller)


def _read_prunes(files: Sequence[File], names: Names, report: Report) -> tuple[Prune, ...]:
    prunes = []
    for cursor in (cursor for file in files for cursor in file.lines.cursors("prune")):
        with report:
            options, _ = cursor.options(
                {
                    "below": lambda cursor: cursor.number(low=0),
                    "top": lambda cursor: cursor.whole(1, limits.LINKS),
                    "into": lambda cursor: names.all_members([cursor.name() for _ in cursor.each()], report),
                }
            )
            into = tuple(np.concatenate(options.pop("into")).tolist()) if "into" in options else None
            if not options:
                raise cursor.wanted("below or top")
            prunes += [
                Prune("top" if by == "top" else "below", size, into, cursor.line)
                for by, size in options.items()
            ]
    return tuple(prunes)
