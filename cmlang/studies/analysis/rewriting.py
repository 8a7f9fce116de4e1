"""Takes links out of a model's text, and leaves the rest as it was written."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cmlang.arrays import Flags
from cmlang.diagnostics import Span
from cmlang.formats.cm_text import link_line, prune_line
from cmlang.ir.blocks import Model, scenario_of
from cmlang.ir.links import Links
from cmlang.ir.maps import Map, Prune
from cmlang.studies.pruning import standing
from cmlang.syntax.editing import Edit, appended, comments_in, edited, statements
from cmlang.syntax.tree import Clause, Document, Link, Name, Setting, String, Symbol
from cmlang.tables import TABLE_SUFFIXES
from cmlang.text import quoted


def without_links(document: Document, model: Model, dropped: Flags) -> str:
    """A link with a line of its own loses that line. Its comment stays. `prune` lines have done their job."""
    map, links, source = model.map, model.map.links, document.source
    groups = {line.span.start for line in document.body if isinstance(line, Link) and _is_group(line, model)}
    places = {link: links.place(link) for link in np.flatnonzero(dropped).tolist()}
    lines = {
        link: place
        for link, place in places.items()
        if isinstance(place, Span) and place.source is source and place.start not in groups
        if "->" in place.text
    }
    fed = map.concepts.marked(np.delete(links.target, list(lines)))
    orphans = map.anchored & ~map.drivers & ~fed & ~map.concepts.held
    edits = [*_bias_edits(document, model, orphans)]
    edits += [_removed(document, span) for span in lines.values()]
    prunes = (line for line in document.body if isinstance(line, Clause) and line.word.text == "prune")
    return edited(source.text, [*edits, *(_removed(document, line.span) for line in prunes)])


def with_zeros(text: str, names: list[str], links: Links) -> str:
    """For links that a group line, a panel or another file gives, and those that must keep a concept fed."""
    columns = (links.source.tolist(), links.target.tolist(), links.delay.tolist(), links.feedback.tolist())
    lines = [
        link_line(names[source], names[target], 0.0, delay, feedback, None)
        for source, target, delay, feedback in zip(*columns, strict=True)
    ]
    return (
        edited(text, [appended(text, ["", "# Pruned: a weight of 0 is no link.", *lines])]) if lines else text
    )


def with_prunes(text: str, names: list[str], prunes: Sequence[Prune]) -> str:
    lines = [prune_line(prune, names) for prune in prunes]
    return edited(text, [appended(text, lines)]) if lines else text


def moved_to(document: Document, file: Path) -> str:
    """The text with paths that find the same files from the folder of `file`."""
    home, edits = Path(document.source.name).parent, []
    try:
        way = Path(os.path.relpath(home.resolve(), file.parent.resolve()))
    except ValueError:  # on another drive
        way = home.resolve()
    for line in statements(document.body) if way.parts else ():
        match line:
            case Clause(Name("use"), (String() as path, *_)) | Clause(Name("data"), (_, _, String() as path)):
                pass
            case Setting(_, (String() as path,)) if line not in document.body and _is_table(home, path.value):
                pass
            case _:
                continue
        edits.append(Edit(path.span.start, path.span.end, quoted(_joined(way, path.value).as_posix())))
    return edited(document.source.text, edits)


def _joined(folder: Path, written: str) -> Path:
    return folder / written.replace("\\", "/")


def _is_table(folder: Path, written: str) -> bool:
    return Path(written).suffix.lower() in TABLE_SUFFIXES and os.path.isfile(_joined(folder, written))


def must_stay_fed(model: Model) -> Flags:
    """Those that must not become drivers. An observed one may, unless a block links into it."""
    map = model.map
    fed = map.anchored & ~map.drivers
    linked = np.concatenate([[], *(scenario_of(case).links.target for case in model.cases)]).astype(np.intp)
    iterated = any(not scenario_of(case).settings.dendritic for case in model.cases)
    stay: Flags = fed & (map.concepts.marked(linked) | iterated | (not map.settings.dendritic))
    return stay


def as_combined(model: Model, map: Map) -> Map:
    """Without the rows that a panel's votes leave at 0, unless they alone keep a concept fed."""
    links = map.links
    unvoted = links.present & ~standing(links)
    if not unvoted.any():
        return map
    starved = must_stay_fed(model) & ~map.concepts.marked(links.target[~unvoted])
    return replace(map, links=links.take(~unvoted | starved[links.target]))


def _is_group(line: Link, model: Model) -> bool:
    ends = (*line.sources, *line.targets)
    return len(ends) > 2 or not all(
        isinstance(end, Name) and end.text in model.map.concepts.index for end in ends
    )


def _bias_edits(document: Document, model: Model, orphans: Flags) -> Iterator[Edit]:
    """Under the dendritic rule a bias would make an observed concept a computed one, so it gets none."""
    if any(
        each.dendritic for each in (model.map.settings, *(scenario_of(case).settings for case in model.cases))
    ):
        return
    names = {model.map.concepts.names[at] for at in np.flatnonzero(orphans).tolist()}
    for line in statements(document.body):
        if (
            isinstance(line, Clause)
            and line.word.text == "concept"
            and isinstance(name := line.items[0], Name)
        ):
            several = any(isinstance(item, Symbol) and item.text == "," for item in line.items[1:2])
            if name.text in names and not several:
                yield Edit(line.span.end, line.span.end, " bias 0")


def _removed(document: Document, span: Span) -> Edit:
    text = span.source.text
    start, end = text.rfind("\n", 0, span.start) + 1, (text.find("\n", span.end) + 1) or len(text)
    comments = [*comments_in(document, span), text[span.end : end].strip()]
    if not any(comments):
        return Edit(start, end, "")
    return Edit(
        start,
        end,
        f"# Pruned: {span.text.splitlines()[0].split('#')[0].strip()}  {' '.join(comments).strip()}\n",
    )
