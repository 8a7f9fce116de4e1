"""The language's own words with their help, read from the tables that the checker uses."""

from collections.abc import Iterable

from cmlang.ir import settings as ir
from cmlang.lsp.roles import Word
from cmlang.networks.base import Kind
from cmlang.networks.kinds import KINDS, block_kind
from cmlang.resolve import concepts, goals, lines, link_lines, panel_members
from cmlang.resolve.documents import USE_OPTIONS
from cmlang.sources import RESOURCES
from cmlang.text import listed

_BLOCKS = {
    "": (lines.FILE, (ir.MapSettings,), ""),
    "layer": (lines.LAYER, (), "a level of concepts, whose name stands for all of them in a link"),
    "scenario": (lines.SCENARIO, (ir.MapSettings,), "what if: a run with some things changed"),
    "goal": (lines.GOAL, (ir.MapSettings, ir.GoalSettings), "what must we do: the cheapest plan to a target"),
    "data": (lines.DATA, (ir.DataSettings,), "a table, and how to read it"),
    "panel": (lines.PANEL, (ir.PanelSettings,), "several people's maps, combined into one"),
    "fit": (lines.FIT, (ir.FitSettings,), "how each ? is learned from data"),
}
_KIND_HELP = {"timetable": "a network that finds the times of the trains on a railway line"}
OPTIONS: dict[str, Iterable[str]] = {
    "concept": concepts.OPTIONS,
    "lever": goals.LEVER_OPTIONS,
    "->": (*link_lines.OPTIONS, "in"),
    "prune": ("below", "top", "into"),
    "expect": ("rises", "falls", "at"),
    "hold": ("from", "at"),
    "set": ("from", "at"),
    "raise": ("by", "at"),
    "vary": ("hold", "at"),
    "reach": ("at",),
    "keep": ("at",),
    "predict": ("from",),
    "classify": ("from",),
}
_OPTION_HELP = {
    "in": "the range that the value never leaves",
    "held": "keeps its value whatever feeds it",
    "bias": "added to its input sum; ? is learned",
    "squash": "its own squashing function",
    "threshold": "what a selective neuron needs to fire",
    "by": "the network that gives a concept its value, or the amount of a raise",
    "unit": "the unit shown beside its value",
    "group": "the group that it belongs to",
    "note": "a remark that is kept with it",
    "history": "its values before the start, which delayed links read; the latest comes last",
    "position": "where pictures put it",
    "after": "reads the source as it was this many steps earlier",
    "feedback": "marks a link that feedback = off takes out",
    "step": "how far the lever may move in one period",
    "total": "how far the lever may move in all",
    "cost": "what a move of one unit costs",
    "upkeep": "what each added unit costs in every period",
    "whole": "moves in whole units only",
    "at": "the periods, steps or row that this line is about",
    "below": "drops the links whose size is under this",
    "top": "keeps this many of each concept's largest incoming links",
    "into": "prunes only the links into these concepts or layers",
}
_WEIGHTS = {
    "tri": "tri(lowest, likeliest, highest)",
    "peak_tri": "peak_tri(lowest, likeliest, highest)",
    "normal": "normal(mean, standard deviation)",
}
_INPUTS = {
    "lag": "earlier values, as in lag(x, 1..3)",
    "power": "powers, as in power(x, 2)",
    "strongest": "the concepts with most influence on the target in the map, as in lag(strongest(3), 1)",
}


_COPIES = ir.Setting(ir.SettingType("whole"), "how many of this member to train")


def _room(block: str, in_member: bool = False) -> lines.Room:
    if block not in KINDS:
        return _BLOCKS.get(block, _BLOCKS[""])[0]
    if not isinstance(kind := block_kind(block), Kind):
        return lines.SOLVER
    return lines.MEMBER if in_member else lines.ENSEMBLE if kind.has_members else lines.NETWORK


def _can_be_member(name: str) -> bool:
    kind = block_kind(name)
    return (
        isinstance(kind, Kind) and not kind.has_members and not {"predict", "classify"}.isdisjoint(kind.tasks)
    )


def _settings(block: str, in_member: bool = False) -> dict[str, ir.Setting]:
    if block in KINDS:
        kind = block_kind(block)
        if in_member:
            own = ir.declared(kind.settings).items()
            return {name: each for name, each in own if name not in ("data", "test")} | {"copies": _COPIES}
        inputs = {"inputs": ir.Setting(ir.SettingType("name"), "the columns to learn from")}
        return ir.declared(kind.settings) | (inputs if "inputs" in kind.tasks else {})
    tables = _BLOCKS.get(block, _BLOCKS[""])[1]
    return {name: setting for table in tables for name, setting in ir.declared(table).items()}


def _choices(setting: ir.Setting | None) -> list[str]:
    if not setting:
        return []
    return list(ir.SQUASH_SHAPES if setting.type.kind == "squash" else setting.type.words)


def _example(keyword: str) -> str:
    return f"for example: {lines.USAGE[keyword]}" if keyword in lines.USAGE else ""


def vocabulary(word: Word) -> dict[str, str]:
    """The words that could have this one's role in its place, each with its help."""
    head, block, in_member = word.line.head, word.line.block, word.line.in_member
    match word.role:
        case "keyword":
            allowed = _room(block, in_member).words
            if block in KINDS:
                allowed = tuple(each for each in allowed if each in ("expect", *block_kind(block).tasks))
            return {keyword: _example(keyword) for keyword in allowed}
        case "kind":
            network = "a network that learns from a table"
            if block in KINDS:
                members = filter(_can_be_member, _room(block, in_member).blocks)
                return dict.fromkeys(members, "a member of this ensemble")
            return {
                kind: _BLOCKS[kind][2] if kind in _BLOCKS else _KIND_HELP.get(kind, network)
                for kind in _room(block).blocks
            }
        case "setting":
            return {
                name: setting.help + (f": {listed(_choices(setting), 'or')}" if _choices(setting) else "")
                for name, setting in _settings(block, in_member).items()
            }
        case "choice":
            setting = _settings("" if head == "concept" else block).get(word.after)
            return dict.fromkeys(_choices(setting), setting.help if setting else "")
        case "option":
            of_use = panel_members.OPTIONS if block == "panel" else USE_OPTIONS
            options = (each.rstrip("(") for each in (of_use if head == "use" else OPTIONS.get(head, ())))
            return {each: _OPTION_HELP.get(each, _example(head)) for each in options if each.isalpha()}
        case "function":
            return _WEIGHTS if head in ("->", "term") else _INPUTS if block in KINDS else {}
        case "library":
            files = sorted((RESOURCES / "stdlib").glob("*.cm"))
            return {path.stem: path.read_text("utf-8").partition("\n")[0].lstrip("# ") for path in files}
    return {}


def takes_links(block: str) -> bool:
    return _room(block).links
