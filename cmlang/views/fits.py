"""A fit in words and tables."""

from __future__ import annotations

from math import log10
from typing import TYPE_CHECKING

from cmlang.text import counted, link_text, listed, spell
from cmlang.views.layout import cell, figure, figures
from cmlang.views.parts import Parts, paragraph, table

if TYPE_CHECKING:
    from cmlang.learn.summary import FitLink, FitResult

_METHODS = {
    "auto": "least squares, with faint links dropped",
    "least_squares": "least squares",
    "lasso": "the lasso",
    "genetic": "a genetic search",
}


def fit_lines(fit: FitResult, most: int | None = 30) -> Parts:
    """`most` links are shown, the largest against their errors."""
    concepts = fit["concepts"]
    methods = sorted({_METHODS[each["method"]] for each in concepts.values()})
    lines = paragraph(
        f"{counted(len(fit['links']), 'weight')} learned from {spell(fit['data'])}, by {listed(methods)}."
    )
    links = [
        link
        for link in fit["links"]
        if link["weight"] or link["stderr"] is not None or len(fit["links"]) <= 30
    ]
    shown = sorted(range(len(links)), key=lambda at: -abs(links[at]["weight"]) / (links[at]["stderr"] or 1))[
        :most
    ]
    rows = [
        [
            link_text(link["from"], link["to"], link["after"]),
            figure(link["weight"]),
            cell(link["stderr"], digits=2),
            _interval(link),
        ]
        for link in map(links.__getitem__, sorted(shown))
    ]
    lines += ["", *table(["Link", "weight", "stderr", "95% interval"], rows)] if rows else []
    if len(shown) < len(links):
        lines.append(f"cm fit shows the other {len(links) - len(shown):,}.")
    if len(links) < len(fit["links"]):
        lines.append(f"Not listed, at 0: {counted(len(fit['links']) - len(links), 'link')}.")
    intercepts = any(each["intercept"] is not None for each in concepts.values())
    rows = [
        [
            *(name, f"{each['rows']:,}", cell(each["r2"]), cell(each["rmse"], digits=3)),
            *[cell(each["intercept"]), cell(each["intercept_stderr"], digits=2)] * intercepts,
        ]
        for name, each in concepts.items()
    ]
    lines += [
        "",
        *table(["Concept", "rows", "R^2", "rmse", *["intercept", "stderr"] * intercepts], rows[:most]),
    ]
    if most and len(rows) > most:
        lines.append(f"cm fit shows the other {len(rows) - most:,}.")
    lines += _test(fit, most)
    if fit["ranges"]:
        ranges = [
            f"{spell(name)} in {figure(low)}..{figure(high)}" for name, (low, high) in fit["ranges"].items()
        ]
        lines += [
            "",
            *paragraph(f"Ranges from the training rows: {listed(ranges, most=most or len(ranges))}."),
        ]
    return lines + [line for note in fit["notes"] for line in ["", *paragraph(note)]]


def _interval(link: FitLink) -> str:
    if not (margin := link["margin"]) or margin < 1e-9 * abs(link["weight"]):
        return ""
    # Enough digits to show the ends apart.
    digits = 2 + int(log10(1 + abs(link["weight"]) / margin))
    return " to ".join(figures([link["weight"] - margin, link["weight"] + margin], digits=digits))


def _test(fit: FitResult, most: int | None) -> Parts:
    if not (whole := fit.get("test")):
        return []
    rows = [
        [name, *(cell(error, digits=3) for error in (each["one_step"], each["free_running"], each["naive"]))]
        for name, concept in fit["concepts"].items()
        for each in [concept["test"]]
    ]
    header = [f"Error on {counted(whole['rows'], 'test row')}", "one step", "free run", "as the row before"]
    worse = [
        spell(name)
        for name, concept in fit["concepts"].items()
        if (naive := concept["test"]["naive"]) is not None and (concept["test"]["one_step"] or 0) > naive
    ]
    note = paragraph(f"Repeating the row before beats the map for {listed(worse, most=6)}.") if worse else []
    return ["", *table(header, rows[:most]), *note]
