"""An explanation, as two tables that each add up to the change."""

from cmlang.studies.analysis.results import Explained
from cmlang.text import spell
from cmlang.views.analysis import path_text
from cmlang.views.layout import cell, figure, figures
from cmlang.views.parts import Parts, Section, paragraph, spaced, table


def explanation_sections(data: Explained) -> list[Section]:
    case = ", ".join(f"{name} = {cell(value)}" for name, value in data["vary"].items())
    before, after = figures([data["baseline"], data["value"]])
    opening = paragraph(
        f"{spell(data['concept'])} goes from {before} to {after}, a change of {figure(data['change'], True)}."
    )
    if data["plan"] in ("infeasible", "not found"):
        opening += paragraph("The goal is not met. This is the plan that comes closest.")
    if not data["linear"]:
        opening += paragraph(
            "The map bends here, so each concept's change is shared in proportion to what reached it. "
            "A lever alone may do more or less than its part."
        )
    levers = [(each["lever"], each["part"]) for each in data["levers"]]
    paths = [
        (path_text(each["path"]) + f" ({each['lever']})" * (len(levers) > 1), each["part"])
        for each in data["paths"]
    ]
    # Anything smaller is the rounding of the parts, or the tolerance of a run that settles.
    least = 1e-7 * max(abs(part) for _, part in [("", data["change"]), *levers])
    others, remainder = (
        [(name, part)] * (abs(part) > least)
        for name, part in (("other paths", data["other_paths"]), ("remainder", data["remainder"]))
    )
    tables = [_parts("lever", levers + remainder, data), _parts("path", paths + others + remainder, data)]
    title = f"{spell(data['concept'])} in {spell(data['block'])}" + f" ({case})" * bool(case)
    return [Section(title, spaced([opening, *tables]))]


def _parts(heading: str, parts: list[tuple[str, float]], data: Explained) -> Parts:
    if not parts:
        return []
    names, numbers = zip(*parts, ("change", data["change"]), strict=True)
    return table([heading, "part"], list(zip(names, figures(numbers, signed=True), strict=True)))
