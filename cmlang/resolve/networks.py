"""Reads network blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

from cmlang import limits
from cmlang.diagnostics import Report, Span, already_reported, error
from cmlang.ir.learning import Input, Network, Strongest
from cmlang.ir.settings import Setting, SettingType, declared
from cmlang.networks.base import Kind, Solver
from cmlang.networks.kinds import KINDS, block_kind
from cmlang.resolve.cursor import Cursor
from cmlang.resolve.data import Data
from cmlang.resolve.expectations import read_result_expectations
from cmlang.resolve.includes import File
from cmlang.resolve.lines import ENSEMBLE, MEMBER, NETWORK, SOLVER, Lines
from cmlang.resolve.precedence import Claim, given_twice, winners
from cmlang.resolve.settings import read_settings
from cmlang.syntax.tree import Block, Call, Name, String
from cmlang.tables.frame import Frame
from cmlang.tables.numbers import is_missing
from cmlang.text import listed, one_of, spell

_EXAMPLES = {
    "predict": "predict y from a, b",
    "classify": "classify y from a, b",
    "inputs": "inputs = a, b, c",
}


_COPIES = {"copies": Setting(SettingType("whole", 1, limits.MEMBERS), "how many of this member to train")}


def read_networks(files: Sequence[File], data: Data, seed: int, report: Report) -> dict[str, Network]:
    claims = []
    for owner, file in enumerate(files):
        for block in (block for block in file.lines.blocks if block.kind.text in KINDS):
            if block.name:
                claims.append((block.name.text, Claim(owner, block, block.name.span)))
            elif block.intact:
                report.error(
                    f"this {block.kind.text} has no name", block.kind.span, f"{block.kind.text} NAME {{"
                )
    won = winners(
        claims, [file.overrides for file in files], lambda name: f"the block name {spell(name)}", report
    )
    for other in files[-1].lines.questions:
        if other.name and other.name.text in won:
            given_twice(
                f"the block name {spell(other.name.text)}",
                won[other.name.text].place,
                other.name.span,
                report,
            )
    networks = {}
    for name, claim in won.items():
        with report:
            networks[name] = _network(claim.value, data, seed, claim.owner < len(files) - 1, report)
    return networks


def _network(block: Block, data: Data, seed: int, included: bool, report: Report) -> Network:
    assert block.name
    kind, errors = block_kind(block.kind.text), report.error_count
    room = SOLVER if not isinstance(kind, Kind) else ENSEMBLE if kind.has_members else NETWORK
    lines = Lines(block.body, room, report)
    plain = [line for line in lines.settings if line.name.text != "inputs" or room is SOLVER]
    given = winners(read_settings(plain, declared(kind.settings), 0, (), report), [frozenset()], str, report)
    values: dict[str, Any] = {name: claim.value for name, claim in given.items()}
    settings, places = kind.settings(**values), {name: claim.place for name, claim in given.items()}
    expectations = read_result_expectations(lines, report)
    own_seed, expectations = (
        seed if settings.seed is None else settings.seed,
        () if included else expectations,
    )
    if not isinstance(kind, Kind):
        if report.error_count > errors:
            raise already_reported()
        tables = _tables(block.name, lines, cast(Solver, kind), data, report)
        first, span = next(iter(tables.values())), block.name.span
        network = Network(
            *(block.kind.text, block.name.text, span, settings, places, first),
            task="inputs",
            targets=(),
            inputs=(),
            line=span,
            seed=own_seed,
            expectations=expectations,
            included=included,
            tables=tables,
        )
        kind.check(network)
        return network
    asked = [(word, cursor) for word in ("predict", "classify") for cursor in lines.cursors(word)]
    asked += [
        ("inputs", Cursor(line.items, line.span, "inputs = a, b, c"))
        for line in lines.settings
        if line.name.text == "inputs"
    ]
    hint = "write " + listed([_EXAMPLES[task] for task in kind.tasks], "or")
    if not asked:
        missing = error(f"this {block.kind.text} does not say what to learn", block.name.span, hint)
        raise missing if lines.complete and report.error_count == errors else already_reported()
    (task, cursor), *others = sorted(asked, key=lambda each: each[1].line.start)
    for _, other in others:
        given_twice("what to learn", cursor.line, other.line, report)
    if task not in kind.tasks:
        raise error(f"a {block.kind.text} takes no {task} line", cursor.line, hint)
    frame = data.chosen(settings.data, places.get("data", block.name.span), "this block").frame
    targets: list[str] = []
    if task != "inputs":
        targets = [_column(cursor, frame) for _ in cursor.each()]
        if len({frame.find(name) for name in targets}) < len(targets):
            raise error("a target is named twice", cursor.line, "name each once")
        if len(targets) > 1 and (task == "classify" or not kind.several_targets):
            raise error(f"this {block.kind.text} takes one target", cursor.last, "write a block for each")
        cursor.expect("from")
    written = _InputReader(frame, targets, report).all(cursor)
    inputs = tuple(each for each in written if isinstance(each, Input))
    strongest = tuple(each for each in written if isinstance(each, Strongest))
    network = Network(
        *(block.kind.text, block.name.text, block.name.span, settings, places, frame, task),
        *(tuple(targets), inputs, cursor.line, own_seed, expectations, included),
        strongest=strongest,
    )
    kind.check(network)
    return replace(network, members=_members(network, lines.blocks, report)) if kind.has_members else network


def _tables(name: Name, lines: Lines, solver: Solver, data: Data, report: Report) -> dict[str, Frame]:
    given, tables = {line.name.text: line for line in lines.settings}, {}
    for key in (key for key, each in declared(solver.settings).items() if each.type.kind == "table"):
        if key not in given:
            raise error(
                f"this block does not name its {key}", name.span, f'add a line such as: {key} = "{key}.csv"'
            )
        tables[key] = data.table(given[key], solver.headers, report).frame
    return tables


def _members(ensemble: Network, blocks: list[Block], report: Report) -> tuple[Network, ...]:
    members: dict[str, Network] = {}
    if not blocks:
        raise error(
            "this ensemble has no members", ensemble.place, "add one, such as: mlp net { copies = 10 }"
        )
    for block in blocks:
        kind, name = block_kind(block.kind.text), block.name or block.kind
        if (
            not isinstance(kind, Kind)
            or kind.has_members
            or not kind.in_ensembles
            or ensemble.task not in kind.tasks
            or (len(ensemble.targets) > 1 and not kind.several_targets)
        ):
            message = f"a {block.kind.text} cannot be a member of this ensemble"
            raise error(message, block.kind.span, f"use a kind that can {ensemble.task} these targets")
        known = {key: each for key, each in declared(kind.settings).items() if key not in ("data", "test")}
        claims = read_settings(Lines(block.body, MEMBER, report).settings, known | _COPIES, 0, (), report)
        given = winners(claims, [frozenset()], str, report)
        values: dict[str, Any] = {key: claim.value for key, claim in given.items()}
        copies, seed = values.pop("copies", 1), values.get("seed", ensemble.seed)
        if name.text in members:
            given_twice(f"the member {spell(name.text)}", members[name.text].place, name.span, report)
        members[name.text] = replace(
            ensemble,
            kind=block.kind.text,
            name=name.text,
            place=name.span,
            settings=kind.settings(**values),
            places={key: claim.place for key, claim in given.items()},
            seed=seed,
            copies=copies,
        )
        kind.check(members[name.text])
    if sum(member.copies for member in members.values()) > limits.MEMBERS:
        raise error(
            f"this is past the limit of {limits.MEMBERS:,} members", ensemble.place, "use fewer copies"
        )
    return tuple(members[name] for name in sorted(members))


def _column(cursor: Cursor, frame: Frame) -> str:
    name = cursor.string() if isinstance(cursor.next, String) else cursor.name("a column").text
    frame.column(name, cursor.last)
    return name


class _InputReader:
    def __init__(self, frame: Frame, targets: list[str], report: Report) -> None:
        self.frame, self.report = frame, report
        # One spelling for each column, so that a lag of the target is known as that.
        self.spelling = {frame.column(name, None): name for name in targets}
        self.targets = set(self.spelling)

    def all(self, cursor: Cursor) -> tuple[Input | Strongest, ...]:
        inputs: dict[Input | Strongest, None] = {}
        for _ in cursor.each():
            for each in self._one(cursor):
                if (
                    isinstance(each, Strongest)
                    or each.lag
                    or self.frame.find(each.column) not in self.targets
                ):
                    inputs[each] = None
                elif "*" not in cursor.last.text:
                    hint = f"for its earlier values write lag({spell(each.column)}, 1)"
                    raise error(f"{spell(each.column)} cannot be an input for itself", cursor.last, hint)
                if len(inputs) > limits.INPUTS:
                    raise error(
                        f"this is past the limit of {limits.INPUTS:,} inputs", cursor.last, "use fewer"
                    )
        cursor.end()
        if not inputs:
            raise error("this leaves no input", cursor.line, "the table needs a column beside the targets")
        return tuple(inputs)

    def _named(self, name: str) -> Input:
        return Input(self.spelling.setdefault(self.frame.column(name, None), name))

    def _one(self, cursor: Cursor) -> Iterator[Input | Strongest]:
        if cursor.accept("*"):
            yield from self._everything(cursor.last)
        elif not isinstance(cursor.next, Call):
            yield self._named(_column(cursor, self.frame))
        else:
            call = cursor.take(Call, "an input")
            inside = Cursor(call.arguments.items, call.span._replace(end=call.span.end - 1), "lag(x, 1..3)")
            yield from self._call(call.name, inside)

    def _call(self, name: Name, cursor: Cursor) -> Iterator[Input | Strongest]:
        if name.text == "strongest":
            if not self.targets:
                raise error("strongest needs a target to be strong on", name.span, "name the inputs")
            yield Strongest(cursor.whole(1, limits.INPUTS))
            return cursor.end()
        if name.text not in ("lag", "power"):
            hint = (
                one_of(name.text, ["lag", "power", "strongest"])
                + "; put a name with parentheses in backticks"
            )
            raise error(f"{name.text} is not a way to make inputs", name.span, hint)
        inner = []
        for each in self._one(cursor):
            inner.append(each)
            if len(inner) > limits.INPUTS:
                break
        cursor.expect(",")
        numbers, is_lag = cursor.when().times, name.text == "lag"
        least, most = (0, limits.DELAY) if is_lag else (1, limits.POWER)
        if numbers[0] < least or numbers[-1] > most:
            raise error(
                f"a {name.text} is from {least} to {most:,}", cursor.last, f"for example: {name.text}(x, 2)"
            )
        cursor.end()
        for each in inner:
            for number in numbers:
                yield (
                    each._replace(lag=each.lag + number)
                    if is_lag
                    else each._replace(power=each.power * number)
                )

    def _names_rows(self, column: int) -> bool:
        rows, distinct = len(self.frame), len(set(self.frame.words(column)))
        return 2 * distinct > max(rows, 6) or (column == 0 and distinct == rows)

    def _everything(self, place: Span) -> Iterator[Input | Strongest]:
        """All columns but the index, the series, empty ones and those that only name the rows."""
        frame, names = self.frame, []
        for column, header in enumerate(frame.table.header):
            if column in self.targets or not header or column in (frame.index_column, frame.series_column):
                continue
            if all(map(is_missing, frame.table.cells(column))):
                continue
            if frame.holds_numbers(column) or not (frame.holds_ratios(column) or self._names_rows(column)):
                # A column line may have given this header's name to another column.
                aliases = (name for name, at in frame.aliases.items() if at == column)
                if name := header if frame.find(header) == column else next(aliases, None):
                    yield self._named(name)
            else:
                names.append(spell(header))
        if names:
            message = f"* leaves out {listed(names)}, whose cells are neither numbers nor a few groups"
            self.report.warn(message, place, "list the inputs by name to choose for yourself")
