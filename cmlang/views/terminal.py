"""Results as terminal text."""

from cmlang.studies.results import Results, Verdict
from cmlang.text import printable
from cmlang.views.layout import heading
from cmlang.views.parts import sections_text
from cmlang.views.sections import sections_of


def as_text(results: Results, trace: bool, with_baseline: bool) -> str:
    title = "\n".join([*heading(results["title"], "="), "", ""]) if results["title"] else ""
    return title + sections_text(sections_of(results, trace, with_baseline))


def missed(verdict: Verdict) -> str:
    place = f"{verdict['file']}:{verdict['line']}:{verdict['column']}"
    return f"{printable(place)}: missed: {printable(verdict['text'])}\n  but {printable(verdict['found'])}"
