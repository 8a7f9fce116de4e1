"""All the results of a run, as the sections that the terminal and the report share."""

from cmlang.studies.results import Results, Run, is_network, runs_of
from cmlang.text import counted, link_text, listed
from cmlang.views.captions import Captions, outside_words
from cmlang.views.fits import fit_lines
from cmlang.views.panels import panel_lines, unlinked_notes
from cmlang.views.parts import Parts, Section, paragraph
from cmlang.views.plans import plan_lines
from cmlang.views.runs import run_lines
from cmlang.views.spreads import sensitivity_key
from cmlang.views.sweeps import sweep_lines


def sections_of(results: Results, trace: bool, with_baseline: bool) -> list[Section]:
    caption, sections = Captions(results), []
    for name, panel in results["panels"].items() if with_baseline else ():
        sections.append(Section(f"Panel {name}", panel_lines(panel), ("panels", name)))
    if "fit" in results and with_baseline:
        sections.append(Section("Fit", fit_lines(results["fit"]), ("fit",)))
    if pruning := _pruning(results, with_baseline):
        sections.append(Section("", pruning, ("pruned",)))
    if "baseline" in results and with_baseline:
        sections.append(
            Section(
                "Baseline",
                run_lines(results["baseline"], caption, trace) + _outside([results["baseline"]], caption),
                ("baseline",),
            )
        )
    elif "baseline" not in results and not results["blocks"]:
        sections.append(Section("", paragraph("This model has no concepts.")))
    for name, run in results["blocks"].items():
        if is_network(run):
            from cmlang.views.networks import network_lines

            parts = network_lines(run)
        elif "cases" in run:
            parts = _group(run["cases"][0]) + sweep_lines(run["cases"], caption)
        else:
            parts = _group(run) + (plan_lines if "plan" in run else run_lines)(run, caption, trace)
        parts += unlinked_notes(runs_of(run), results["panels"].values(), caption)
        parts += _outside(runs_of(run), caption)
        sections.append(Section(f"{run['kind'].capitalize()} {name}", parts, ("blocks", name)))
    if key := sensitivity_key(part for section in sections for part in section.parts):
        runs = [results["baseline"], *(run for each in results["blocks"].values() for run in runs_of(each))]
        fed = (run["draws"]["sources"] for run in runs if "draws" in run and "outside" in run)
        if any({"ensemble", "fit"}.intersection(sources) for sources in fed):
            key += paragraph("Shares are among the links, and leave out the spread of a network's answers.")
        sections.append(Section("", key))
    if verdicts := results["expectations"]:
        met = f"{sum(each['met'] for each in verdicts):,} of {counted(len(verdicts), 'expectation')} met."
        sections.append(Section("", paragraph(met), ("expectations",)))
    return sections


def _pruning(results: Results, with_baseline: bool) -> Parts:
    """The links are those of the model's own map, which a block with other members does not run on."""
    others = ["members" in run for block in results["blocks"].values() for run in runs_of(block)]
    if not (pruned := results["pruned"]):
        return []
    if others and all(others) and not with_baseline:
        return paragraph("Each group's map is pruned by its own weights.")
    links = listed([link_text(link["from"], link["to"], link["after"]) for link in pruned], most=6)
    text = f"Pruning drops {counted(len(pruned), 'link')}: {links}."
    text += " A run with other members is pruned by their weights, and may keep these." * any(others)
    return paragraph(text)


def _outside(runs: list[Run], caption: Captions) -> Parts:
    found = sorted(
        (each for run in runs for each in run.get("outside", ())),
        key=lambda each: max(each["low"] - each["value"], each["value"] - each["high"]),
    )
    parts: Parts = []
    for each in {(each["network"], each["input"]): each for each in found}.values():
        words = outside_words(
            caption(each["input"]), each["value"], each["network"], each["low"], each["high"]
        )
        guess = f"so its answer for {caption(each['concept'])} is a guess"
        parts += ["", *paragraph(f"Outside the training data: {words}, {guess}.")]
    return parts


def _group(run: Run) -> Parts:
    if not (group := run.get("members")) or "members" in run.get("vary", ()):
        return []
    whose = "all the members" if group == "all" else f"the group {group}"
    return paragraph(f"This block and its baseline use the map of {whose}.")
