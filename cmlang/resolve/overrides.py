"""Values and settings that the caller gives in place of the file's own, as `--set NAME=VALUE` does."""

from collections.abc import Container, Mapping
from typing import Any, NamedTuple

from cmlang.diagnostics import Report, Source, Span, error
from cmlang.resolve.cursor import Cursor
from cmlang.resolve.precedence import Claim
from cmlang.resolve.scenarios import GOAL_SETTINGS, MAP_SETTINGS
from cmlang.resolve.settings import read_settings
from cmlang.syntax.parser import parse
from cmlang.syntax.tree import Name, Setting
from cmlang.text import did_you_mean, spell


class CallerValues(NamedTuple):
    values: list[tuple[Name, Claim[float]]]
    map_settings: dict[str, Claim[Any]]
    goal_settings: dict[str, Claim[Any]]


def read_overrides(
    given: Mapping[str, str], concepts: Container[str], owner: int, report: Report
) -> CallerValues:
    found = CallerValues([], {}, {})
    for written, value in given.items():
        with report:
            # --seed and --samples come as such, and are settings even if a concept has that name.
            option = written if written in ("--seed", "--samples") else None
            quoted, written = written.startswith("`"), written[2:] if option else written
            source = Source(
                option or "--set", f"{written if quoted else spell(written)} = {value}", generated=True
            )
            errors = report.error_count
            body = parse(source, report).body
            if report.error_count > errors:
                continue
            if len(body) != 1 or not isinstance(line := body[0], Setting):
                raise error(
                    "this is not NAME=VALUE", Span(source, 0, len(source.text)), "for example: --set rain=0.5"
                )
            name = line.name.text
            is_setting = not quoted and name in MAP_SETTINGS | GOAL_SETTINGS
            if is_setting and name in concepts and not option:
                hint = f"for the concept write --set '`{name}`={value}'; change the setting in the file"
                raise error(f"{name} is both a concept and a setting", line.name.span, hint)
            if is_setting:
                known, into = (
                    (MAP_SETTINGS, found.map_settings)
                    if name in MAP_SETTINGS
                    else (GOAL_SETTINGS, found.goal_settings)
                )
                into.update(read_settings([line], known, owner, (), report))
            elif name not in concepts and (hint := did_you_mean(name, MAP_SETTINGS | GOAL_SETTINGS) or ""):
                raise error(f"there is no concept or setting {spell(name)}", line.name.span, hint)
            else:
                cursor = Cursor(line.items, line.span, f"--set {written}=0.5")
                found.values.append((line.name, Claim(owner, cursor.number(), line.span)))
                cursor.end()
    return found
