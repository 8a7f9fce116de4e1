"""An analysis and a pruning, in words and tables."""

from collections import Counter

from cmlang.ir.maps import Map
from cmlang.studies.analysis.results import Analysis, Pruned, Structure
from cmlang.studies.analysis.structure import structure
from cmlang.text import counted, link_text, listed, spell
from cmlang.views.layout import cell, figure, figures
from cmlang.views.parts import Parts, Section, paragraph, spaced, table

_ROWS = 20


def structure_section(map: Map) -> Section:
    """The short form, for a report."""
    found = structure(map)
    return Section(
        "Structure", spaced([_indices(found), _concepts(found, 8), _loops(found, 5)]), ("structure",)
    )


def analysis_sections(data: Analysis, on: str | None) -> list[Section]:
    sections = [
        Section("Structure", spaced([_indices(data), _concepts(data, 2 * _ROWS)])),
        Section("Loops", _loops(data, _ROWS // 2), ("loops",)),
        Section("Stability", _stability(data), ("stability",)),
        Section("Influence" + (f" on {spell(on)}" if on else ""), _influence(data), ("influence",)),
    ]
    return sections + ([Section("Signs", _signs(data), ("signs",))] if data["signs"] else [])


def _indices(found: Structure) -> Parts:
    indices = {
        "Density": found["density"],
        "complexity": found["complexity"],
        "hierarchy": found["hierarchy"],
    }
    shown = (
        f"{name} {'none' if value is None else figure(value, digits=3)}" for name, value in indices.items()
    )
    given = listed(
        [f"{spell(name)} by {spell(network)}" for name, network in found["networks"].items()], most=6
    )
    note = (
        f"A network's inputs stand in for the links into its concept ({given}). "
        "Each counts as a link whose weight is the network's mean slope over its training rows."
    )
    return (
        paragraph(
            f"{counted(found['concepts'], 'concept')} and {counted(found['links'], 'link')}: "
            f"{counted(found['drivers'], 'driver')}, {counted(found['receivers'], 'receiver')}, "
            f"{found['ordinary']:,} ordinary and {found['isolated']:,} isolated."
        )
        + paragraph(", ".join(shown) + ".")
        + (paragraph(note) if found["networks"] else [])
    )


def _concepts(found: Structure, most: int) -> Parts:
    names = sorted(found["nodes"], key=lambda name: -found["nodes"][name]["centrality"])[:most]
    nodes = [found["nodes"][name] for name in names]
    columns = (
        [node["role"] for node in nodes],
        figures(node["indegree"] for node in nodes),
        figures(node["outdegree"] for node in nodes),
        figures(node["centrality"] for node in nodes),
        ["" if node["betweenness"] is None else f"{node['betweenness']:.3f}" for node in nodes],
    )
    first = "concept" if len(names) == len(found["nodes"]) else "most central"
    return table(
        [first, "role", "in", "out", "centrality", "betweenness"], list(zip(names, *columns, strict=True))
    )


def path_text(names: list[str]) -> str:
    return " -> ".join(map(spell, names))


def _loops(found: Structure, most: int) -> Parts:
    loops = found["loops"]
    if not loops:
        return paragraph("The map has no loops." if found["loops_complete"] else "The search was cut short.")
    kinds = Counter(loop["kind"] for loop in loops)
    text = f"{counted(len(loops), 'loop')}: "
    text += f"{kinds['reinforcing']:,} reinforcing and {kinds['balancing']:,} balancing."
    if not found["loops_complete"]:
        text = f"The search was cut short, so there may be more loops, and stronger ones. It kept {text}"
    rows = [
        [
            path_text([*loop["path"], loop["path"][0]]) + f" (delay {loop['delay']})" * bool(loop["delay"]),
            loop["kind"],
            "huge" if loop["gain"] is None else figure(loop["gain"], signed=True),
        ]
        for loop in loops[:most]
    ]
    return spaced(
        [paragraph(text), table(["loop" if len(loops) <= most else "strongest loops", "kind", "gain"], rows)]
    )


def _stability(data: Analysis) -> Parts:
    stability = data["stability"]
    if (radius := stability["spectral_radius"]) is None:
        text = f"There is no spectral radius, since {stability['note']}."
    else:
        fate = "lasts" if abs(radius - 1) < 1e-9 else "dies away" if radius < 1 else "grows"
        text = f"The spectral radius is {figure(radius)}, so a small disturbance {fate}."
    proved = "The map is a contraction, so it has exactly one equilibrium."
    return paragraph(text) + paragraph(
        proved if stability["unique"] else "It is not proved to have just one equilibrium."
    )


def _influence(data: Analysis) -> Parts:
    if data["influence"] is None:
        return paragraph(f"None is given, since {data['influence_note']}.")
    effects = [
        (source, target, effect)
        for source, row in data["influence"].items()
        for target, effect in row.items()
        if effect
    ]
    largest = sorted(effects, key=lambda each: -abs(each[2]))[:_ROWS]
    note = paragraph(f"Note: {data['influence_note']}.") if data["influence_note"] else []
    if not largest:
        return note + paragraph("No small change is seen to have any effect.")
    which = (
        f"The {_ROWS} largest of {len(effects):,} total effects" if len(effects) > _ROWS else "Total effects"
    )
    rows = [
        [f"{spell(source)} on {spell(target)}", figure(effect, signed=True)]
        for source, target, effect in largest
    ]
    return spaced(
        [paragraph(f"{which}, per unit of a small held change.") + note, table(["pair", "effect"], rows)]
    )


def _signs(data: Analysis) -> Parts:
    rows = [
        [f"{spell(source)} on {spell(target)}", effect]
        for source, row in (data["signs"] or {}).items()
        for target, effect in row.items()
        if effect != "none"
    ]
    notes = [f"The first {2 * _ROWS} of {len(rows):,} pairs; --on or --json gives the rest."] * (
        len(rows) > 2 * _ROWS
    )
    notes += ['The search was cut short, so a "mixed" may rest on a way round a loop.'] * (
        not data["signs_complete"]
    )
    return spaced([*map(paragraph, notes), table(["pair", "sign"], rows[: 2 * _ROWS])])


def pruning_sections(data: Pruned) -> list[Section]:
    parts = paragraph(f"Dropped {len(data['dropped']):,} of {counted(data['links'], 'link')}.")
    if gone := [link_text(link["from"], link["to"], link["after"]) for link in data["dropped"]]:
        parts += paragraph(f"Gone: {listed(gone, most=_ROWS // 2)}.")
    differences = data["differences"]
    names = sorted(
        differences, key=lambda name: (name != data["on"], -(differences[name]["measured"] or 0.0))
    )
    rows = [
        [name, cell(each["measured"]), cell(each["bound"]), cell(each["block"] or "baseline")]
        for name in names[: _ROWS // 2]
        if (each := differences[name])["measured"] or name == data["on"]
    ]
    if data["difference"] is not None:
        moves = table(["largest difference", "measured", "proved bound", "in"], rows)
        parts = spaced([parts, moves if rows else paragraph("No result moves.")])
    return [Section("", spaced([parts, *map(paragraph, data["notes"])]))]
