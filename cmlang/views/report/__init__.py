"""One HTML page that needs nothing else. The template escapes all text, and the page allows no script."""

import re
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from cmlang.diagnostics import Diagnostic
from cmlang.studies.results import Results, runs_of
from cmlang.text import printable
from cmlang.views.captions import Captions
from cmlang.views.gallery import Picture
from cmlang.views.parts import Paragraph, Part, Section, Table
from cmlang.views.report.findings import aim_in_words, findings

# A page that starts with this is ours to replace.
MARK = b'<!doctype html>\n<html lang="en" data-made-by="cmlang">'
_MOST_ROWS = 400
# A wider table goes on in another below, since paper cannot scroll.
_MOST_COLUMNS = 11
# A longer table is folded on screen.
_OPEN_ROWS, _OPEN_BASELINE_ROWS = 24, 10

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["printable"] = printable


def inline_svg(picture: Picture) -> Markup:
    """matplotlib has escaped its text. Its ids get the picture's name, since a page holds several."""
    svg = re.sub("<metadata>.*?</metadata>", "", picture.render("svg").content.decode(), flags=re.S)
    return Markup(svg[svg.index("<svg") :].replace('<g id="', f'<g id="{picture.name}-'))


def _blocks(parts: Iterable[Part], open_rows: int) -> Iterator[dict[str, Any]]:
    for part in parts:
        if isinstance(part, Table):
            rows = part.rows[:_MOST_ROWS]
            for first in range(part.labels, max(2, len(part.header)), _MOST_COLUMNS):
                header, *own = (
                    [*row[: part.labels], *row[first : first + _MOST_COLUMNS]] for row in [part.header, *rows]
                )
                more = len(part.rows) - len(rows)
                yield {"header": header, "rows": own, "more": more, "folded": len(rows) > open_rows}
        elif part:
            yield {
                "text": part.text if isinstance(part, Paragraph) else part,
                "code": str(part).startswith("  "),
            }


def _laid_out(sections: Sequence[Section], pictures: Sequence[Picture]) -> list[dict[str, Any]]:
    """In each section the pictures come after its opening words, and before its first table."""
    laid_out = []
    for number, (title, parts, key) in enumerate(sections):
        blocks = list(_blocks(parts, _OPEN_BASELINE_ROWS if key == ("baseline",) else _OPEN_ROWS))
        opening = next((at for at, block in enumerate(blocks) if "rows" in block), len(blocks))
        own = [{"svg": inline_svg(each), "caption": each.caption} for each in pictures if each.section == key]
        laid_out.append(
            {
                "id": f"s{number}",
                "key": key,
                "title": title,
                "aim": "",
                "blocks": blocks[:opening] + own + blocks[opening:],
            }
        )
    return laid_out


def fragment(sections: Sequence[Section], pictures: Sequence[Picture]) -> str:
    """For a notebook's cell."""
    return _TEMPLATES.get_template("fragment.html").render(sections=_laid_out(sections, pictures))


def _in_reading_order(sections: Sequence[Section]) -> list[Section]:
    """The map with its pruning, the answers, what they rest on, and last the notes."""
    rank = {"map": 0, "pruned": 0, "blocks": 1, "baseline": 2, "fit": 3, "panels": 3}
    ranked = [(rank.get(section.key[0]) if section.key else None, section) for section in sections]
    notes = [part for place, section in ranked if place is None for part in section.parts]
    ordered = [section for at in range(4) for place, section in ranked if place == at]
    return ordered + [Section("Notes", notes)] * bool(notes)


def page(
    results: Results,
    sections: Sequence[Section],
    pictures: Sequence[Picture],
    sources: dict[str, str],
    command: str,
    warnings: Sequence[Diagnostic],
) -> str:
    """`sources` has the text of each file by its name, with the model's own first."""
    laid_out, caption = _laid_out(_in_reading_order(sections), pictures), Captions(results)
    for section in (section for section in laid_out if section["key"][:1] == ("blocks",)):
        for run in runs_of(results["blocks"][section["key"][1]])[:1]:
            section["aim"] = aim_in_words(run, caption) if "plan" in run else ""
    anchors = {section["key"]: section["id"] for section in laid_out}
    return _TEMPLATES.get_template("page.html").render(
        title=results["title"] or next(iter(sources)),
        findings=[(anchors[("blocks", name)], title, text) for name, title, text in findings(results)],
        sections=laid_out,
        warnings=[each.message for each in warnings],
        missed=[each for each in results["expectations"] if not each["met"]],
        sources=sources,
        command=command,
        seed=results["seed"],
        version=version("cmlang"),
    )
