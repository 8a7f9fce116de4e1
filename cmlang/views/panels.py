"""A panel's agreement in words and tables."""

from collections.abc import Collection, Sequence

import numpy as np

from cmlang.studies.results import GroupLink, PanelLink, PanelResult, Run, direction
from cmlang.text import counted, listed, printable, spell, width
from cmlang.views.captions import Captions
from cmlang.views.layout import WIDTH, figures
from cmlang.views.parts import Parts, paragraph, table

_MOST_LINKS = 20
_MOST_DISPUTED = 10
_MOST_GAPS = 5


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.0%}"


def link_name(link: PanelLink | GroupLink) -> str:
    return f"{link['from']} -> {link['to']}" + f" after {link['after']}" * bool(link["after"])


def _gaps(links: list[GroupLink]) -> Parts:
    shown = [link for link in links[:_MOST_GAPS] if np.ptp(list(link["weights"].values())) > 1e-9]
    if not shown:
        return []
    groups = list(shown[0]["weights"])
    cells = iter(figures((link["weights"][group] for link in shown for group in groups), True, 3))
    rows = [[link_name(link), *(next(cells) for _ in groups)] for link in shown]
    return ["", *table(["Where groups differ most", *groups], rows)]


def _summary(panel: PanelResult) -> str:
    members = len(panel["members"])
    text = (
        f"{counted(members, 'member')} drew {counted(len(panel['links']), 'link')} "
        f"among {counted(panel['names'], 'concept')}, combined by {panel['combine']}."
    )
    if panel["names_used_once"] and members > 1:
        text += f" For {counted(panel['names_used_once'], 'concept')}, only one member used the name."
    if disputed := sum(link["agreed"] < link["drawn"] for link in panel["links"]):
        text += f" They disagree on the sign of {counted(disputed, 'link')}."
    if panel["dropped_loops"]:
        text += f" Left out: {counted(panel['dropped_loops'], 'link')} between two names for one concept."
    return text


def panel_lines(panel: PanelResult) -> Parts:
    links = panel["links"]
    shown = links[:_MOST_LINKS]
    shown += [link for link in links[_MOST_LINKS:] if link["agreed"] < link["drawn"]][:_MOST_DISPUTED]
    weights = figures((link["weight"] for link in shown), signed=True, digits=3)
    rows = [
        [link_name(link), weight, str(link["drawn"]), str(link["agreed"])]
        for link, weight in zip(shown, weights, strict=True)
    ]
    lines = [*paragraph(_summary(panel)), "", *table(["Link", "weight", "drew it", "same sign"], rows)]
    if len(links) > len(shown):
        more = f", and {len(shown) - _MOST_LINKS} more in dispute" * (len(shown) > _MOST_LINKS)
        lines += paragraph(
            f"These are the {_MOST_LINKS} drawn most{more}. --csv and --json give all {len(links):,}."
        )
    if panel["likeness"]:
        rows = [
            [
                " and ".join(pair["groups"]),
                *map(_share, (pair["concepts"], pair["links"], pair["signs"])),
                "-" if pair["cosine"] is None else f"{pair['cosine']:.2f}",
            ]
            for pair in panel["likeness"]
        ]
        lines += ["", *table(["Groups", "shared concepts", "shared links", "same sign", "cosine"], rows)]
    lines += _gaps(panel["by_group"])
    if panel["suggestions"]:
        lines += ["", "These names may mean the same. Add the lines that are right to the panel:"]
    for each in panel["suggestions"]:
        names = [*map(spell, each["same"]), *(f"-{spell(name)}" for name in each["opposite"])]
        lines += _alias_lines(f"  alias {spell(each['name'])} =", names)
    return lines


def unlinked_notes(runs: Sequence[Run], panels: Collection[PanelResult], caption: Captions) -> Parts:
    """Where a group left out what others linked, its change of 0 is no judgement that nothing follows."""
    links = [link for panel in panels for link in panel["by_group"]]
    if not links:
        return []
    own = {member["group"] for panel in panels for member in panel["members"]}
    usual = own.pop() if len(own) == 1 else None
    forced = {name for run in runs for name in run.get("forced", ())}
    changes = [run.get("change") or {} for run in runs if "plan" not in run]
    moved = {name for change in changes for name in change if direction(change[name], 1e-9)}
    lines: Parts = []
    for group in filter(None, dict.fromkeys(run.get("members", usual) for run in runs)):
        # A panel that lacks the group gives it every link.
        its = [link for link in links if link["weights"].get(group, True)]
        unused = (forced & {link["from"] for link in links}) - {link["from"] for link in its}
        unfed = ((moved - forced) & {link["to"] for link in links}) - {link["to"] for link in its}
        ways = [
            f"{way} {listed(sorted(map(caption, names)), 'or', most=6)}"
            for way, names in (("from", unused), ("into", unfed))
            if names
        ]
        if ways:
            lines += paragraph(
                f"Unlike other groups, {group} gave no link {', and none '.join(ways)}. "
                "So a change of 0 may only mean that they left it out."
            )
    return lines


def _alias_lines(opening: str, names: list[str]) -> list[str]:
    """Broken only after a comma, so that they can be pasted."""
    lines = [f"{opening} {names[0]}"]
    for name in names[1:]:
        lines[-1:] = (
            [f"{lines[-1]}, {name}"]
            if width(lines[-1] + name) + 3 <= WIDTH
            else [f"{lines[-1]},", f"    {name}"]
        )
    return list(map(printable, lines))
