"""All the results of a run as terminal text."""

from cmlang.studies.results import Results, Run, Verdict
from cmlang.text import counted, listed, printable, spell
from cmlang.views.captions import Captions
from cmlang.views.fits import fit_lines
from cmlang.views.layout import heading, wrapped
from cmlang.views.panels import panel_lines
from cmlang.views.plans import plan_lines
from cmlang.views.runs import run_lines
from cmlang.views.spreads import sensitivity_key
from cmlang.views.sweeps import sweep_lines


def as_text(results: Results, trace: bool, with_baseline: bool) -> str:
    caption = Captions(results)
    sections = [heading(results["title"], "=")] if results["title"] else []
    for name, panel in results["panels"].items() if with_baseline else ():
        sections.append(heading(f"Panel {name}") + panel_lines(panel))
    if "fit" in results and with_baseline:
        sections.append(heading("Fit") + fit_lines(results["fit"]))
    if pruned := results["pruned"]:
        links = listed([f"{spell(link['from'])} -> {spell(link['to'])}" for link in pruned], most=6)
        sections.append(wrapped(f"Pruning drops {counted(len(pruned), 'link')}: {links}."))
    if "baseline" not in results:
        sections += [["This model has no concepts."]] * (not results["blocks"])
    elif with_baseline:
        sections.append(heading("Baseline") + run_lines(results["baseline"], caption, trace))
    for name, run in results["blocks"].items():
        if "inputs" in run:
            from cmlang.views.networks import network_lines

            lines = network_lines(run)
        elif "cases" in run:
            lines = _group(run["cases"][0]) + sweep_lines(run["cases"], caption)
        else:
            lines = _group(run) + (plan_lines if "plan" in run else run_lines)(run, caption, trace)
        sections.append(heading(f"{run['kind'].capitalize()} {name}") + lines)
    if key := sensitivity_key(line for section in sections for line in section):
        sections.append(key)
    if verdicts := results["expectations"]:
        sections.append(
            [f"{sum(each['met'] for each in verdicts):,} of {counted(len(verdicts), 'expectation')} met."]
        )
    return "\n\n".join("\n".join(section) for section in sections)


def _group(run: Run) -> list[str]:
    if not (group := run.get("members")) or "members" in run.get("vary", ()):
        return []
    whose = "all the members" if group == "all" else f"the group {group}"
    return wrapped(f"This block and its baseline use the map of {whose}.")


def missed(verdict: Verdict) -> str:
    place = f"{verdict['file']}:{verdict['line']}:{verdict['column']}"
    return f"{printable(place)}: missed: {printable(verdict['text'])}\n  but {printable(verdict['found'])}"
