"""Writes a model in any format, and says what that format cannot hold."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cmlang import limits
from cmlang.diagnostics import error
from cmlang.formats.cm_text import SELECTIVE_ARROWS, write_cm
from cmlang.formats.dot import write_dot
from cmlang.formats.exporting import Zeros, exported, weight_text
from cmlang.formats.json_map import write_json
from cmlang.formats.map_file import MapFile, loose_name
from cmlang.formats.mental_modeler import MOST_GROUPS, write_mmp
from cmlang.formats.table_writers import write_table
from cmlang.ir.blocks import Model
from cmlang.ir.maps import Map
from cmlang.text import listed, spell

_DESCRIBED = frozenset({"unit", "group", "note", "position"})
_OPTION_NAMES = {
    "bias": "biases",
    "squash": "concepts' own squashes",
    "held": "held",
    "history": "history before the start",
    "note": "concepts' notes",
}
_MENTAL_MODELER = {"start": "1"}
# Past this many concepts a matrix is nearly all zeros, so the default is a list of links.
_LARGEST_USUAL_MATRIX = 1_000


class Format(NamedTuple):
    """`holds` names concept options and features of the map, or is None for a whole model."""

    name: str
    write: Callable[[MapFile], bytes]
    holds: frozenset[str] | None
    zeros: Zeros = "none"
    folds_names: bool = False


def _write_graphml(map: MapFile) -> bytes:
    from cmlang.formats.graphml import write_graphml  # loads networkx

    return write_graphml(map)


_FORMATS = {
    ".cm": Format("a .cm file", write_cm, None, "all"),
    ".json": Format("JSON", write_json, None, "noted"),
    ".mmp": Format(
        "a Mental Modeler file",
        write_mmp,
        _DESCRIBED | {"title", "about", "link notes", "scenarios"},
        "all",
    ),
    ".graphml": Format("GraphML", _write_graphml, _DESCRIBED | {"label", "link notes", "delays"}, "noted"),
    ".dot": Format(
        "DOT", write_dot, frozenset({"title", "label", "layer", "delays", "spreads", "selective"})
    ),
}
_TABLES = (".csv", ".tsv", ".xlsx")
LAYOUTS = ("matrix", "links")


def _format(path: Path, layout: str | None, map: Map) -> Format:
    suffix = {".gv": ".dot"}.get(path.suffix.lower(), path.suffix.lower())
    if suffix not in (*_FORMATS, *_TABLES):
        raise error(
            f"cm cannot write {path.name}", None, f"end its name in {listed([*_FORMATS, *_TABLES], 'or')}"
        )
    if layout is not None and (suffix in _FORMATS or layout not in LAYOUTS):
        raise error(
            f"{path.name} has no layout {layout}", None, f"a table is laid out as {listed(LAYOUTS, 'or')}"
        )
    if suffix in _FORMATS:
        return _FORMATS[suffix]
    count = len(map.concepts)
    if layout == "matrix" or (
        layout is None and count <= _LARGEST_USUAL_MATRIX and not map.links.delay.any()
    ):
        if (count + 1) ** 2 > limits.TABLE_CELLS:
            raise error(
                f"this matrix is past the limit of {limits.TABLE_CELLS:,} cells", None, "use --layout links"
            )
        return Format("a matrix", partial(write_table, suffix=suffix, as_matrix=True), frozenset())
    if suffix == ".xlsx" and len(map.links) >= 2**20:
        raise error("these are more links than a worksheet has rows", None, "write a .csv file")
    holds = frozenset({"link notes", "delays", "spreads"}) | (
        _DESCRIBED if suffix == ".xlsx" else frozenset()
    )
    write = partial(write_table, suffix=suffix, as_matrix=False)
    return Format("a list of links", write, holds, "all", folds_names=suffix != ".xlsx")


def converted(model: Model, pruned: Map, path: Path, layout: str | None) -> tuple[bytes, list[str]]:
    """The file's content, and a sentence for each kind of loss."""
    format = _format(path, layout, pruned)
    if format.holds is None:
        map, lost = exported(model, model.map, format.zeros, whole=True), []
    else:
        map = exported(model, pruned, "none" if model.prunes else format.zeros)
        lost = (
            _fit_concepts(map, format.holds)
            + _fit_links(map, model, format.holds)
            + _fit_rest(map, format.holds)
        )
    sentences = [f"{format.name} cannot hold {listed(lost)}"] if lost else []
    names = [concept.name for concept in map.concepts]
    if format.folds_names and len({loose_name(name) for name in names}) < len(names):
        sentences.append("names that differ only in letter case read back as one, so use --layout matrix")
    if model.prunes and format.holds is not None:
        sentences.append("the links that pruning drops are left out")
    if map.unread:
        sentences.append(f"converting leaves out {listed(map.unread)}")
    return format.write(map), sentences


def _fit_concepts(map: MapFile, holds: frozenset[str]) -> list[str]:
    given = dict.fromkeys(option for concept in map.concepts for option in concept.options)
    lost = [_OPTION_NAMES.get(option, f"{option}s") for option in given if option not in holds]
    if "scenarios" in holds and len({each.options.get("group") for each in map.concepts}) > MOST_GROUPS:
        lost.append(f"more than {MOST_GROUPS} groups")
    return lost


def _fit_links(map: MapFile, model: Model, holds: frozenset[str]) -> list[str]:
    """Changes the links to what the format can hold."""
    links, lost = map.links, []
    worded = {weight for weight in links.weights if isinstance(weight, str)}
    numeric = {
        "-" * flipped + spell(name): weight_text(weight.negated() if flipped else weight, by_term=False)
        for name, weight in model.terms.items()
        for flipped in (False, True)
    }
    if "selective" not in holds:
        keeps = {weight for weight in worded - set(SELECTIVE_ARROWS) if "spreads" in holds}
        links.weights = [
            numeric.get(weight, weight) if isinstance(weight, str) and weight in keeps else nominal
            for weight, nominal in zip(links.weights, links.nominal, strict=True)
        ]
        lost += ["selective links (they become 1 and -1)"] * bool(worded & set(SELECTIVE_ARROWS))
        lost += ["uncertain weights (each becomes one number)"] * bool(
            worded - keeps - {"+", "-", *SELECTIVE_ARROWS}
        )
        lost += ["the names of terms"] * bool(keeps & numeric.keys())
    if any(links.delays) and "delays" not in holds:
        totals: dict[tuple[str, str], float] = {}
        first = []
        for pair, nominal in zip(zip(links.sources, links.targets, strict=True), links.nominal, strict=True):
            first.append(pair not in totals)
            totals[pair] = totals.get(pair, 0.0) + nominal
        lost.append("delays" if all(first) else "delays (the links of one pair are added up)")
        map.links = replace(links.only(first), weights=list(totals.values()), nominal=list(totals.values()))
    lost += ["links' notes"] * (any(links.notes) and "link notes" not in holds)
    return lost + ["feedback marks"] * any(links.feedback)


def _fit_rest(map: MapFile, holds: frozenset[str]) -> list[str]:
    settings = {
        name: value
        for name, value in map.settings.items()
        if name != "title" and (name, value) != ("squash", "sigmoid")
    }
    lost = ["the title"] * ("title" in map.settings and "title" not in holds)
    lost += ["the author and description"] * (bool(map.about) and "about" not in holds)
    if "scenarios" in holds:
        # Mental Modeler reads a hold at 0 as no hold, and has none outside -1..1.
        fitting = {
            name: held
            for name, held in map.scenarios.items()
            if all(0 < abs(value) <= 1 for value in held.values())
        }
        lost += [f"the scenario {spell(name)}" for name in map.scenarios if name not in fitting]
        map.scenarios = fitting
        if settings != _MENTAL_MODELER:
            lost.append("these settings (it runs kosko with sigmoid, and starts at 1)")
    else:
        lost += [f"settings ({listed([f'{name} = {value}' for name, value in settings.items()])})"] * bool(
            settings
        )
        lost += ["scenarios"] * bool(map.scenarios)
    kinds = dict.fromkeys(line.split()[0] for line in map.lines if line)
    names = {"scenario": "scenarios that do more than hold", "goal": "goals", "expect": "expect lines"}
    return lost + [names[kind] for kind in kinds if kind in names]
