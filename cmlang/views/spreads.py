"""What the draws say, in words and tables."""

from collections.abc import Iterable, Sequence

from cmlang.studies.results import Run, Spread
from cmlang.text import counted, link_text, listed
from cmlang.views.captions import Captions
from cmlang.views.layout import figures, percent
from cmlang.views.parts import Part, Parts, Table, paragraph, table

_SOURCES = {
    "weights": "the uncertain weights",
    "fit": "the learned weights",
    "ensemble": "the ensemble's members",
    "panel": "the panel's members",
}
_MOST_TARGETS = 3
_HEADING = "Links worth asking about"


def varies(spread: Spread) -> bool:
    return spread["sd"] > max(1e-9, 1e-13 * abs(spread["mean"]))


def left_out(run: Run) -> float:
    """The share of draws that the spread on show leaves out. A change needs a settled baseline too."""
    shows_change = run.get("change") and "plan" not in run
    return run["draws"]["uncompared"] if shows_change else run["draws"]["unsettled"]


def draws_note(run: Run) -> Parts:
    if not (draws := run.get("draws")):
        return []
    sources = listed([_SOURCES[source] for source in draws["sources"]])
    if (share := left_out(run)) == 1:
        whose = "" if draws["unsettled"] == 1 else " both here and in the baseline"
        return paragraph(f"None of {counted(draws['count'], 'draw')} of {sources} settles{whose}.")
    spreads = (*run["spread"].values(), *run.get("change_spread", {}).values())
    if not share and not any(map(varies, spreads)):
        return []
    note = f"5% and 95% span the middle 90% of {counted(draws['count'], 'draw')} of {sources}."
    return paragraph(note + f" The {percent(share)} that do not settle are left out." * bool(share))


def sensitivity_lines(run: Run, targets: Sequence[str], caption: Captions, what: str = "") -> Parts:
    """`what` is what was measured, where that is not the target's value."""
    found, rows = run.get("sensitivity", {}), []
    for target in [name for name in targets if name in found][:_MOST_TARGETS]:
        rows.append([f"On {what}{caption(target)}:", "", "", ""])
        for link in (link for at, link in enumerate(found[target]) if not at or link["share"] >= 0.05):
            name = link_text(link["from"], link["to"], link["after"])
            weights = " to ".join(figures(link["weights"], digits=3))
            results = " to ".join(figures(link["results"], signed=bool(what)))
            rows.append([f"  {name}", weights, results, f"{link['share']:.0%}"])
    return ["", *table([_HEADING, "weight", "gives", "share"], rows)] if rows else []


def sensitivity_key(parts: Iterable[Part]) -> Parts:
    """Explains those tables once, if these parts have any."""
    if not any(isinstance(part, Table) and part.header[0] == _HEADING for part in parts):
        return []
    return paragraph(
        f"{_HEADING}: each is tried at its 5% and 95% weight (or its nominal one, where that end does "
        "not settle) while the others stay nominal. Weights that were learned together move together. "
        "Its share is its part of the variance that this gives."
    )


def likelier_way(spread: Spread) -> str:
    rises, falls = spread["rises"], spread["falls"]
    return f"{percent(max(rises, falls))} {'up' if rises >= falls else 'down'}" if rises or falls else ""
