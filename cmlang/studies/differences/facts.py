"""A model as a set of facts, and the changes between two such sets.

The map's facts come from the checked model, so it does not matter which file or format stated them.
A block's facts are its own lines, whatever its kind.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias, TypedDict

import numpy as np

from cmlang.diagnostics import Report, Span
from cmlang.formats.cm_text import concept_line, link_line
from cmlang.formats.exporting import concept_row, settings_text, weight_text
from cmlang.ir.blocks import Model
from cmlang.ir.links import Weight
from cmlang.ir.maps import Concept, Map
from cmlang.ir.panels import FROM_PANEL, Panel
from cmlang.resolve.data import Data
from cmlang.resolve.documents import Opened
from cmlang.resolve.includes import File
from cmlang.resolve.lines import FILE
from cmlang.resolve.model import gather
from cmlang.studies.differences.lines import item_text, stated
from cmlang.studies.differences.tables import Cells, cells_of, table_change
from cmlang.syntax import tree
from cmlang.text import link_text, literal, quoted, spell

# The words at the top of a file whose meaning the checked model holds.
_IN_THE_MAP = ("use", "concept", "set", "term", "data")
_FIRST = ("about", "settings", "terms", "layers", "concepts", "links")
# Section, subject and text. Two texts with one section and subject are versions of one fact.
# A plain tuple of strings, unlike a named one, costs the garbage collector nothing.
Fact: TypeAlias = tuple[str, str, str]


class Facts(NamedTuple):
    """A fact counts as often as it is stated, since two equal `raise` lines add up."""

    lines: Counter[Fact]
    tables: dict[str, Cells]


class Change(TypedDict):
    """`old` is None for a fact that was added, and `new` for one that was removed."""

    section: str
    kind: Literal["added", "removed", "changed"]
    old: str | None
    new: str | None


def facts_of(opened: Opened, model: Model) -> Facts:
    map = model.map
    files = gather(opened, Report())
    # A survey is a panel that is named after its file, and that name is no fact.
    source = opened.document.source
    survey = Path(source.name).name if source.generated and map.panels else None
    lines = Counter(_map_facts(model))
    lines.update(_link_facts(map))
    for panel in map.panels:
        lines.update(_member_facts(panel, map.concepts.names, survey))
    if not survey:
        lines.update(_written_facts(files))
    labels = {concept.name: concept.label for concept in map.concepts.each}
    data, tables = Data(files, lambda: labels, Report()), {}
    for block in _blocks(files):
        if block.kind.text == "data" and block.name:
            with Report():  # a table that cannot be read has had its message
                tables[_title(block)] = cells_of(data.named(block.name).table)
    return Facts(lines, tables)


def _map_facts(model: Model) -> Iterator[Fact]:
    concepts, settings = model.map.concepts, model.map.settings
    for key, text in model.about:
        yield ("about", key, f"{key} = {quoted(text)}")
    members = {"members": spell(settings.members)} if settings.members else {}
    for name, text in (settings_text(settings) | members).items():
        yield ("settings", name, f"{name} = {text}")
    for name, weight in model.terms.items():
        yield ("terms", name, f"term {spell(name)} = {_weight(weight._replace(term=None))}")
    if concepts.layers:
        yield ("layers", "", ", ".join(map(spell, concepts.layers)))
    inferred = set(model.fit.inferred if model.fit else ())
    for at, concept in enumerate(concepts.each):
        yield (
            "concepts",
            concept.name,
            _concept(replace(concept, range=None) if at in inferred else concept),
        )


def _concept(concept: Concept) -> str:
    """A history that follows from a table and a `set from` line is left out, since those are facts."""
    if isinstance(place := concept.places.get("history"), Span) and place.text.startswith("set"):
        concept = replace(concept, history=())
    row = concept_row(replace(concept, bias=None) if concept.learns_bias else concept)
    words = [concept_line(row), *["bias ?"] * concept.learns_bias]
    if concept.by:
        words.append(f"by {spell(concept.by)}")
    for name, value in row.options.items():
        # Such as its layer, which a concept line does not hold.
        if concept_line(row._replace(options={name: value})) == concept_line(row._replace(options={})):
            words.append(f"({name} {spell(value) if isinstance(value, str) else value})")
    return " ".join(words)


def _weight(weight: Weight) -> str:
    if weight.shape == "learn" and not weight.term:
        return f"? in {weight_text(weight)}" if weight.parameters else "?"
    return weight_text(weight)


def _link_facts(map: Map) -> Iterator[Fact]:
    """A panel's links follow from its members' facts."""
    links, names = map.links, map.concepts.names
    columns = links.source, links.target, links.delay, links.weight, links.selective, links.feedback
    rows = zip(*(column.tolist() for column in columns), links.stated, links.note, strict=True)
    for source, target, delay, number, selective, feedback, weight, note in rows:
        if weight != FROM_PANEL:
            text = ("=>" if number > 0 else "=|") if selective else _weight(weight) if weight else number
            ends = names[source], names[target]
            yield ("links", link_text(*ends, delay), link_line(*ends, text, delay, feedback, note))


def _member_facts(panel: Panel, names: Sequence[str], survey: str | None) -> Iterator[Fact]:
    links, title = panel.links, "survey" if survey else f"panel {spell(panel.name)}"
    for member, votes in zip(panel.members, panel.votes, strict=True):
        name = quoted(member.name.removeprefix(f"{survey}: "))
        group = f" group {spell(member.group)}" if member.group else ""
        weight = f" weight {literal(member.weight)}" * (member.weight != 1)
        yield (title, f"member {name}", f"member {name}{weight}{group}")
        for at in np.flatnonzero(np.nan_to_num(votes)).tolist():
            ends, delay = (names[links.source[at]], names[links.target[at]]), int(links.delay[at])
            text = link_line(*ends, float(votes[at]), delay, bool(links.feedback[at]), None)
            yield (f"{title}, member {name}", link_text(*ends, delay), text)


def _title(block: tree.Block) -> str:
    return block.kind.text + (f" {spell(block.name.text)}" if block.name else "")


def _blocks(files: Sequence[File]) -> Iterable[tree.Block]:
    """Those that count, with a `data` line as the block that it is short for. An including file's win."""
    blocks: dict[str, tree.Block] = {}
    for file in files:
        left_out = set() if file is files[-1] else set(map(_title, file.lines.questions))
        own = [block for block in file.lines.blocks if block.kind.text != "layer"]
        for cursor in file.lines.cursors("data"):
            with Report():
                name, _ = cursor.name(), cursor.expect("=")
                setting = tree.Setting(name._replace(text="file"), (cursor.take(tree.String, ""),), name.span)
                own.append(tree.Block(name._replace(text="data"), name, (setting,), cursor.line))
        blocks |= {_title(block): block for block in own if _title(block) not in left_out}
    return blocks.values()


def _written_facts(files: Sequence[File]) -> Iterator[Fact]:
    for file in files:
        for word in FILE.words:
            counts = word not in _IN_THE_MAP and (word != "expect" or file is files[-1])
            for cursor in file.lines.cursors(word) if counts or word == "set" else ():
                if counts or _takes_a_row(cursor.items):
                    clause = tree.Clause(tree.Name(word, cursor.line), tuple(cursor.items), cursor.line)
                    yield from ((f"{word} lines", *fact) for fact in stated(clause))
    for block in _blocks(files):
        yield from _block_facts(block, _title(block))


def _takes_a_row(items: Sequence[tree.Item]) -> bool:
    """`set from DATA at ROW`, and not a value for a concept called from."""
    return len(items) > 1 and item_text(items[0]) == "from" and isinstance(items[1], tree.Name)


def _block_facts(block: tree.Block, section: str) -> Iterator[Fact]:
    yield (section, "", _title(block))
    for line in block.body:
        if isinstance(line, tree.Block):
            yield from _block_facts(line, f"{section}, {_title(line)}")
        elif not (
            isinstance(line, tree.Clause) and item_text(line.word) == "use"
        ):  # its members stand for it
            yield from ((section, *fact) for fact in stated(line))


def changes_between(old: Facts, new: Facts) -> list[Change]:
    """In an order that neither file's order of lines affects."""
    sides = old.lines - new.lines, new.lines - old.lines
    odd = [(*fact, side) for side, only in enumerate(sides) for fact in only.elements()]
    for section in old.tables.keys() & new.tables.keys():
        texts = table_change(old.tables[section], new.tables[section]) or ()
        odd += [(section, "table", text, side) for side, text in enumerate(texts)]
    rank = {section: at for at, section in enumerate(_FIRST)}
    odd.sort(key=itemgetter(1))
    odd.sort(key=itemgetter(0))
    odd.sort(key=lambda each: rank.get(each[0], len(rank)))
    changes = []
    for (section, _), group in groupby(odd, itemgetter(0, 1)):
        versions = sorted((side, text) for _, _, text, side in group)
        match versions:
            case [(0, before), (1, after)]:
                changes.append(Change(section=section, kind="changed", old=before, new=after))
            case _:
                changes += [
                    Change(section=section, kind="added", old=None, new=text)
                    if is_new
                    else Change(section=section, kind="removed", old=text, new=None)
                    for is_new, text in versions
                ]
    return changes
