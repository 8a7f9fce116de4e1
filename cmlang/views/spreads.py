"""What the draws say, as terminal text."""

from collections.abc import Sequence

from cmlang.studies.results import Run, Spread
from cmlang.text import counted, listed, spell
from cmlang.views.captions import Captions
from cmlang.views.layout import figure, percent, table, wrapped

_SOURCES = {"weights": "the uncertain weights", "panel": "the panel's members"}
_MOST_TARGETS = 3


def varies(spread: Spread) -> bool:
    return spread["sd"] > 1e-9 * max(1.0, abs(spread["mean"]))


def draws_note(run: Run) -> list[str]:
    if not (draws := run.get("draws")):
        return []
    sources = listed([_SOURCES[source] for source in draws["sources"]])
    left_out = max(draws["unsettled"], draws.get("uncompared", 0.0) * ("plan" not in run))
    if left_out == 1:
        whose = "" if draws["unsettled"] == 1 else " both here and in the baseline"
        return wrapped(f"None of {counted(draws['count'], 'draw')} of {sources} settles{whose}.")
    spreads = (*run["spread"].values(), *run.get("change_spread", {}).values())
    if not left_out and not any(map(varies, spreads)):
        return []
    note = f"5% and 95% are the ends of the middle 90% of {counted(draws['count'], 'draw')} of {sources}."
    return wrapped(note + f" The {percent(left_out)} that do not settle are left out." * bool(left_out))


def sensitivity_lines(run: Run, targets: Sequence[str], caption: Captions, what: str = "") -> list[str]:
    """`what` is what was measured, where that is not the target's value."""
    found, rows = run.get("sensitivity", {}), []
    for target in [name for name in targets if name in found][:_MOST_TARGETS]:
        rows.append([f"On {what}{caption(target)}:", "", "", ""])
        for link in (link for at, link in enumerate(found[target]) if not at or link["share"] >= 0.05):
            name = f"{spell(link['from'])} -> {spell(link['to'])}" + f" after {link['after']}" * bool(
                link["after"]
            )
            weights = " to ".join(figure(weight, digits=3) for weight in link["weights"])
            results = " to ".join(figure(result, signed=bool(what)) for result in link["results"])
            rows.append([f"  {name}", weights, results, percent(link["share"])])
    return ["", *table(["Links worth asking about", "weight", "gives", "share"], rows)] if rows else []
