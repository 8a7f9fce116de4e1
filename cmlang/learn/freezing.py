"""Writes a fit's estimates into the model's text, in place of each `?`.

Numbers keep all their digits. Rounding could move a weight across a `prune` line, and would show in a map
whose large terms cancel.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TypeGuard
from unicodedata import normalize

import numpy as np

from cmlang.arrays import Flags
from cmlang.diagnostics import Place, Source, Span, error
from cmlang.formats.cm_text import link_line
from cmlang.formats.exporting import weight_text
from cmlang.ir.blocks import Goal, Model, cases_of
from cmlang.ir.learning import Fit
from cmlang.ir.maps import Map
from cmlang.learn.fit import Learned
from cmlang.learn.strongest import deciding
from cmlang.syntax.editing import Edit, appended, as_lines, edited, indent_of, statements
from cmlang.syntax.tree import Clause, Document, Link, Name, Range, String, Symbol
from cmlang.text import listed, literal, quoted, spell

# What an earlier --write left in the note of a link that has since got its ? back.
_OLD_ERROR = re.compile(r"(?:^|; )standard error [-+.e\d]+$")


def frozen(document: Document, stated: Model, learned: Learned) -> str:
    assert stated.fit
    kept = left_open(stated, learned)
    _refuse_if_kept(stated, learned, kept)
    if any(not kept[each.concept] for each in learned.map.errors):
        _refuse_confidence(stated)
    edits = [
        *_link_edits(document, stated.map, learned, kept),
        *_concept_edits(document, stated, stated.fit, learned, kept),
    ]
    return edited(document.source.text, edits)


def left_open(stated: Model, learned: Learned) -> Flags:
    """The concepts that keep every `?`, so that each `strongest` chooses as it did."""
    kept = np.zeros(len(stated.map.concepts), dtype=bool)
    for network in (network for network in stated.networks.values() if network.strongest):
        kept |= deciding(network, stated.map, learned.map)
    return kept


def _refuse_if_kept(stated: Model, learned: Learned, kept: Flags) -> None:
    pairs = zip(learned.equations, learned.methods, strict=True)
    methods = [method for equation, method in pairs if kept[equation.concept]]
    if len(methods) == len(learned.methods):
        outcome = "that leaves nothing to write"
    elif "genetic" in methods:  # its random stream depends on which concepts are fitted together
        outcome = "a genetic search for those alone would end elsewhere"
    else:
        return
    names = listed([spell(stated.map.concepts.names[at]) for at in np.flatnonzero(kept)], most=6)
    message = f"each ? into {names} must stay, or strongest would choose by other means, and {outcome}"
    networks = (each for each in stated.networks.values() if each.strongest)
    line = next(each.line for each in networks if deciding(each, stated.map, learned.map).any())
    raise error(message, line, "to write them all, first name the inputs that cm run shows for this network")


def _refuse_confidence(model: Model) -> None:
    for case in (case for block in model.blocks.values() for case in cases_of(block)):
        if isinstance(case, Goal) and case.settings.confidence:
            message = "--write would lose the error of the learned weights, on which this confidence rests"
            hint = "keep each ?, or take out the confidence to plan on the estimates alone"
            raise error(message, case.setting_places["confidence"], hint)


def _is_in(place: Place, source: Source) -> TypeGuard[Span]:
    return isinstance(place, Span) and place.source is source


def _own(place: Place, source: Source) -> Span:
    if not _is_in(place, source):
        hint = "run cm fit --write on that file, or give the line again in this one"
        raise error("--write changes only the file that is named, and this ? is in another", place, hint)
    return place


def _notes(learned: Learned) -> dict[int, str | None]:
    """For each learned link."""
    notes = {}
    for equation, estimate in zip(learned.equations, learned.estimates, strict=True):
        own = equation.links[equation.open].tolist()
        for link, stderr in zip(own, estimate.stderr[: len(own)].tolist(), strict=True):
            written = _OLD_ERROR.sub("", learned.map.links.note[link] or "")
            parts = [written, "" if np.isnan(stderr) else f"standard error {stderr:.3g}"]
            notes[link] = "; ".join(filter(None, parts)) or None
    return notes


def _link_edits(document: Document, stated: Map, learned: Learned, kept: Flags) -> Iterator[Edit]:
    links, concepts, notes = learned.map.links, learned.map.concepts, _notes(learned)
    rank = np.argsort(concepts.listing)
    listing = np.lexsort((rank[links.target], rank[links.source]))
    by_line: dict[int, list[int]] = defaultdict(list)
    stays = kept[links.target]
    for link in listing[np.isin(listing, list(notes))].tolist():
        if not stays[link] or _is_in(links.place(link), document.source):
            by_line[_own(links.place(link), document.source).start].append(link)

    def line_of(link: int) -> str:
        if stays[link]:
            return _single_line(stated, link, _as_stated(stated, link), links.note[link])
        return _single_line(learned.map, link, float(links.weight[link]), notes[link])

    written = [line for line in document.body if isinstance(line, Link) and _has_mark(line)]
    unsplit: set[int] = set()
    for line in written:
        own = by_line.pop(line.span.start, [])
        if own and stays[own].all():
            unsplit.update(own)
            continue
        if _is_single(line, learned.map):
            yield from _in_place(line, literal(float(links.weight[own[0]])), notes[own[0]])
            continue
        lines = list(map(line_of, own))
        yield as_lines(document, line.span, lines or ["# Other lines give every link that stood here."])
    for link, *_ in by_line.values():
        raise error("--write cannot find the ? of this link", links.place(link), "write the ? in its line")
    if not all(_is_single(line, learned.map) for line in written):
        yield from _restated(document, stated, set(notes) - unsplit)


def _has_mark(line: Link) -> bool:
    return len(line.items) > 1 and line.items[1].span.text == "?"


def _is_single(line: Link, map: Map) -> bool:
    ends = (*line.sources, *line.targets)
    return len(ends) == 2 and all(isinstance(end, Name) and end.text in map.concepts.index for end in ends)


def _single_line(map: Map, link: int, weight: float | str, note: str | None) -> str:
    links, names = map.links, map.concepts.names
    ends = names[links.source[link]], names[links.target[link]]
    return link_line(*ends, weight, int(links.delay[link]), bool(links.feedback[link]), note)


def _as_stated(map: Map, link: int) -> float | str:
    weight = map.links.stated[link]
    if weight and weight.shape == "learn":
        return f"? in {weight_text(weight)}" if weight.parameters else "?"
    return weight_text(weight) if weight and weight.parameters else float(map.links.weight[link])


def _restated(document: Document, map: Map, learned: set[int]) -> Iterator[Edit]:
    """A single line is an error beside a group line that gives its pair another delay only.

    So where a pair will have a single line, its links from known group lines get single lines too.
    """
    links, source, pairs = map.links, document.source, map.links.pairs()
    singles: set[int] = set()
    grouped: dict[int, Span] = {}
    for link in np.flatnonzero(np.isin(pairs, pairs[1:][np.diff(pairs) == 0])).tolist():
        if _is_in(place := links.place(link), source):
            if link in learned or _starts_with_its_pair(place, map, link):
                singles.add(int(pairs[link]))
            elif links.weight[link] or links.to_learn[link]:
                grouped[link] = place
    by_line: dict[Span, list[str]] = defaultdict(list)
    for link, place in grouped.items():
        if pairs[link] in singles:
            by_line[place].append(_single_line(map, link, _as_stated(map, link), links.note[link]))
    for place, lines in by_line.items():
        yield Edit(place.start, place.start, "".join(f"{line}\n{indent_of(place)}" for line in lines))


def _starts_with_its_pair(line: Span, map: Map, link: int) -> bool:
    source, target = (
        re.escape(map.concepts.names[end[link]]) for end in (map.links.source, map.links.target)
    )
    return bool(re.match(rf"`?{source}`?\s*->\s*`?{target}`?\s*:", normalize("NFC", line.text)))


def _in_place(line: Link, weight: str, note: str | None) -> Iterator[Edit]:
    yield Edit(line.items[1].span.start, line.items[1].span.end, weight)
    for at, item in enumerate(line.items):
        if isinstance(item, Range):  # with the word "in" before it
            yield Edit(line.items[at - 2].span.end, item.span.end, "")
        elif isinstance(item, String) and item.value != (note or ""):
            yield Edit(line.items[at - 1].span.end, item.span.end, f" {quoted(note)}" if note else "")
    if note and not any(isinstance(item, String) for item in line.items):
        yield Edit(line.span.end, line.span.end, f" {quoted(note)}")


def _concept_edits(
    document: Document, stated: Model, fit: Fit, learned: Learned, kept: Flags
) -> Iterator[Edit]:
    concepts, text = learned.map.concepts, document.source.text
    ranges = {
        concepts.names[at]: f" in {literal(concepts.low[at].item())}..{literal(concepts.high[at].item())}"
        for at in fit.inferred
    }
    # By name: where its ? ends, and the estimate.
    biases = {
        concepts.names[at]: (_own(concepts[at].places["bias"], document.source).end, float(concepts.bias[at]))
        for at in stated.map.concepts.open_biases.tolist()
        if not kept[at]
    }
    for line in statements(document.body):
        if not isinstance(line, Clause) or line.word.text != "concept":
            continue
        names = _declared(line)
        if not any(name.text in ranges or name.text in biases for name in names):
            continue
        lines, start = [], names[-1].span.end
        for name in names:
            options = text[start : line.span.end]
            if name.text in biases:
                end, bias = biases[name.text]
                options = text[start : end - 1].rstrip() + f" {literal(bias)}" + text[end : line.span.end]
            opening = text[line.span.start : start] if len(names) == 1 else f"concept {name.span.text}"
            lines.append(opening + options + ranges.pop(name.text, ""))
        yield as_lines(document, line.span, lines, comments_before=start)
    if ranges:  # of concepts that an included file declares
        yield appended(text, [f"concept {spell(name)}{ends}" for name, ends in ranges.items()])


def _declared(line: Clause) -> list[Name]:
    count = 1
    while count < len(line.items) and isinstance(comma := line.items[count], Symbol) and comma.text == ",":
        count += 2
    return [item for item in line.items[:count:2] if isinstance(item, Name)]
