"""Reads `expect` lines."""

from typing import cast

from cmlang.diagnostics import Report, error
from cmlang.ir.blocks import Comparison, Expectation
from cmlang.ir.settings import MapSettings
from cmlang.resolve.checks import check_when
from cmlang.resolve.cursor import Cursor
from cmlang.resolve.lines import Lines
from cmlang.resolve.names import Names
from cmlang.syntax.tree import Name, Number, Path, String

_KEYED_BY_CONCEPT = ("values", "change", "low", "high", "trace")


def read_expectations(
    lines: Lines, names: Names, settings: MapSettings, in_block: bool, report: Report
) -> tuple[Expectation, ...]:
    expectations = []
    for cursor in lines.cursors("expect"):
        with report:
            expectation = _read(cursor, names)
            check_when(expectation.when, settings, report)
            if not in_block and (
                expectation.test in ("rises", "falls") or expectation.path[:-1] == ("change",)
            ):
                hint = "put it in a scenario, whose change is measured from the baseline"
                raise error("the baseline has no change", cursor.line, hint)
            expectations.append(expectation)
    return tuple(expectations)


def read_result_expectations(lines: Lines, report: Report) -> tuple[Expectation, ...]:
    """Of a block that has no concepts, so that every name is a key of its result."""
    expectations = []
    for cursor in lines.cursors("expect"):
        with report:
            cursor.usage = "expect test.rmse < 20"
            expectations.append(expectation := _read(cursor, None))
            if expectation.when:
                raise error("this block has no periods or steps", expectation.when.place, "drop the at")
    return tuple(expectations)


def _read(cursor: Cursor, names: Names | None) -> Expectation:
    is_path = isinstance(cursor.next, Path)
    parts = cursor.take(Path, "a path").parts if is_path else (cursor.name("a concept"),)
    if names and (not is_path or (len(parts) == 2 and parts[0].text in _KEYED_BY_CONCEPT)):
        names.concept(parts[-1])
    path = tuple(part.text for part in parts)
    if not (names or is_path):
        path, is_path = ("run", *path), True
    if not is_path and (direction := cursor.accept("rises", "falls")):
        options, _ = cursor.options({"at": Cursor.when})
        rises = direction == "rises"
        return Expectation(path, "rises" if rises else "falls", None, None, options.get("at"), cursor.line)
    test = cast(Comparison, cursor.expect("=", "<=", ">=", "<", ">"))
    is_word = is_path and test == "=" and isinstance(cursor.next, Name | String)

    def number(cursor: Cursor, low: float = float("-inf")) -> float:
        """A key of the result may be a share, such as a chance."""
        in_percent = is_path and isinstance(cursor.next, Number) and cursor.next.percent
        return (
            cursor.share(0, 1)
            if in_percent and parts[0].text not in _KEYED_BY_CONCEPT
            else cursor.number(low)
        )

    wanted = cursor.text() if is_word else number(cursor)
    options, places = cursor.options({"+-": lambda cursor: number(cursor, low=0), "at": Cursor.when})
    if "+-" in options and (test != "=" or is_word):
        raise error("+- goes with = and a number", places["+-"], "move the bound itself")
    return Expectation(path, test, wanted, options.get("+-"), options.get("at"), cursor.line)
