"""Writes a fit's estimates into the model's text, in place of each `?`."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from cmlang.diagnostics import Place, Source, Span, error
from cmlang.formats.cm_text import link_line
from cmlang.ir.blocks import Model
from cmlang.ir.learning import Fit
from cmlang.learn.fit import Learned
from cmlang.syntax.editing import Edit, comments_in, edited, indent_of, statements
from cmlang.syntax.tree import Clause, Document, Link, Name, Range, String, Symbol
from cmlang.text import literal, quoted, spell

# Enough that the written model's results agree with the fitted one's far within their tolerance.
_DIGITS = 13


def _rounded(value: float) -> float:
    return float(f"{value:.{_DIGITS}g}")


def frozen(document: Document, stated: Model, learned: Learned) -> str:
    assert stated.fit
    edits = [*_link_edits(document, learned), *_concept_edits(document, stated, stated.fit, learned)]
    return edited(document.source.text, edits)


def _own(place: Place, source: Source) -> Span:
    if not isinstance(place, Span) or place.source is not source:
        hint = "run cm fit --write on that file, or give the link again in this one"
        raise error("--write changes only the file that is named, and this ? is in another", place, hint)
    return place


def _link_edits(document: Document, learned: Learned) -> Iterator[Edit]:
    links, concepts = learned.map.links, learned.map.concepts
    rank = np.argsort(concepts.listing)
    by_line: dict[int, list[tuple[int, str | None]]] = defaultdict(list)
    for equation, estimate in zip(learned.equations, learned.estimates, strict=True):
        for link, stderr in zip(
            equation.links[equation.open].tolist(), estimate.stderr.tolist(), strict=False
        ):
            parts = [links.note[link], None if np.isnan(stderr) else f"standard error {stderr:.3g}"]
            by_line[_own(links.place(link), document.source).start].append(
                (link, "; ".join(filter(None, parts)) or None)
            )
    for line in statements(document.body):
        if not isinstance(line, Link) or not (len(line.items) > 1 and line.items[1].span.text == "?"):
            continue
        own = sorted(
            by_line[line.span.start],
            key=lambda each: rank[[links.source[each[0]], links.target[each[0]]]].tolist(),
        )
        ends = (*line.sources, *line.targets)
        if len(own) == 1 and len(ends) == 2 and all(end.text in concepts.index for end in ends):
            yield from _in_place(line, literal(_rounded(links.weight[own[0][0]])), own[0][1])
            continue
        lines = [
            link_line(
                concepts.names[links.source[link]],
                concepts.names[links.target[link]],
                _rounded(links.weight[link]),
                int(links.delay[link]),
                bool(links.feedback[link]),
                note,
            )
            for link, note in own
        ]
        between = "\n" + indent_of(line.span)
        yield Edit(line.span.start, line.span.end, between.join([*comments_in(document, line.span), *lines]))


def _in_place(line: Link, weight: str, note: str | None) -> Iterator[Edit]:
    yield Edit(line.items[1].span.start, line.items[1].span.end, weight)
    for at, item in enumerate(line.items):
        if isinstance(item, Range):  # with the word "in" before it
            yield Edit(line.items[at - 2].span.end, item.span.end, "")
    written = next((item.span for item in line.items if isinstance(item, String)), None)
    if note and written:
        yield Edit(written.start, written.end, quoted(note))
    elif note:
        yield Edit(line.span.end, line.span.end, f" {quoted(note)}")


def _concept_edits(document: Document, stated: Model, fit: Fit, learned: Learned) -> Iterator[Edit]:
    concepts = learned.map.concepts
    ranges = {
        concepts.names[at]: f" in {literal(concepts.low[at].item())}..{literal(concepts.high[at].item())}"
        for at in fit.inferred
    }
    biases = {}
    for at in stated.map.concepts.open_biases.tolist():
        biases[_own(concepts[at].places["bias"], document.source).end, concepts.names[at]] = _rounded(
            concepts.bias[at]
        )
    for line in statements(document.body):
        if not isinstance(line, Clause) or line.word.text != "concept":
            continue
        count = 1
        while (
            count < len(line.items) and isinstance(comma := line.items[count], Symbol) and comma.text == ","
        ):
            count += 2
        names = [item for item in line.items[:count:2] if isinstance(item, Name)]
        marks = [
            item.span for item in line.items[count:] for name in names if (item.span.end, name.text) in biases
        ][:1]
        if not marks and not any(name.text in ranges for name in names):
            continue
        text, lines = document.source.text, []
        for name in names:
            options = text[names[-1].span.end : line.span.end]
            for mark in marks:
                bias = literal(biases.get((mark.end, name.text), 0.0))
                options = text[names[-1].span.end : mark.start] + bias + text[mark.end : line.span.end]
            lines.append(f"concept {name.span.text}{options}{ranges.pop(name.text, '')}")
        between = "\n" + indent_of(line.span)
        yield Edit(line.span.start, line.span.end, between.join([*comments_in(document, line.span), *lines]))
    if ranges:  # of concepts that an included file declares
        text = document.source.text
        added = "".join(f"concept {spell(name)}{ends}\n" for name, ends in ranges.items())
        yield Edit(len(text), len(text), "\n" * (not text.endswith("\n")) + added)
