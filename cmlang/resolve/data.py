"""A model's data sources by name. The table reader loads only if there is one."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence, Set
from typing import TYPE_CHECKING

from cmlang.diagnostics import Place, Report, already_reported, error
from cmlang.networks.kinds import KINDS
from cmlang.resolve.cursor import Cursor
from cmlang.resolve.includes import File
from cmlang.resolve.precedence import Claim, winners
from cmlang.syntax.editing import nested_items, statements
from cmlang.syntax.tree import Block, Clause, Name, Setting, String, Symbol
from cmlang.text import did_you_mean, listed, spell

if TYPE_CHECKING:
    from cmlang.resolve.data_sources import DataSource


class Data:
    def __init__(
        self, files: Sequence[File], labels: Callable[[], Mapping[str, str | None]], report: Report
    ) -> None:
        claims: list[tuple[str, Claim[Block | Cursor]]] = []
        for owner, file in enumerate(files):
            for cursor in file.lines.cursors("data"):
                with report:
                    claims.append((cursor.name("the data's name").text, Claim(owner, cursor, cursor.line)))
            for block in (block for block in file.lines.blocks if block.kind.text == "data"):
                if block.name:
                    claims.append((block.name.text, Claim(owner, block, block.name.span)))
                elif block.intact:
                    report.error("this data has no name", block.kind.span, "for example: data runs {")
        won = winners(
            claims, [file.overrides for file in files], lambda name: f"the data {spell(name)}", report
        )
        self._names = sorted(won)
        self._declared = set(won).union(*(file.lines.doubtful for file in files))
        self._sources: dict[str, DataSource] = {}
        words, targets = _network_words(files)
        for name, claim in won.items():
            from cmlang.resolve.data_sources import DataSource

            with report:
                self._sources[name] = DataSource(name, claim.value, labels(), words, report, targets)

    def named(self, name: Name) -> DataSource:
        return self.chosen(name.text, name.span, "")

    def table(self, line: Setting, words: Set[str], report: Report) -> DataSource:
        """That of a setting which names a data source or a file. `words` may head its columns."""
        from cmlang.resolve.data_sources import DataSource

        (item,) = line.items
        if isinstance(item, String) and item.value not in self._declared:
            return DataSource(
                line.name.text, Cursor([Symbol("=", item.span), item], line.span, ""), {}, words, report
            )
        return self.chosen(Cursor(line.items, line.span, "").text(), item.span, "")

    def chosen(self, name: str | None, place: Place, where: str) -> DataSource:
        """With no name, the only one. `where` is the block in which a choice is made."""
        if name is None and len(self._names) != 1:
            if not self._names:
                raise error(
                    "there is no data to learn from", place, 'add a line such as: data runs = "runs.csv"'
                )
            message = f"the data could be {listed([spell(each) for each in self._names], 'or')}"
            raise error(message, place, f"choose in {where}: data = {spell(self._names[0])}")
        name = self._names[0] if name is None else name
        if name in self._sources:
            return self._sources[name]
        if name in self._declared:
            raise already_reported()
        hint = did_you_mean(name, self._sources) or f'declare it: data {spell(name)} = "table.csv"'
        raise error(f"there is no data {spell(name)}", place, hint)


def _network_words(files: Sequence[File]) -> tuple[set[str], set[str]]:
    """Whatever may name a column in a network's block, and those among them that name a target."""
    blocks = (block for file in files for block in file.lines.blocks if block.kind.text in KINDS)
    words: set[str] = set()
    targets: set[str] = set()
    for line in (line for line in statements(blocks) if isinstance(line, Clause | Setting)):
        task = (line.word if isinstance(line, Clause) else line.name).text
        if task in ("predict", "classify", "inputs"):
            items = (item for item in nested_items(line.items) if isinstance(item, Name | String))
            named = [item.text if isinstance(item, Name) else item.value for item in items]
            words.update(named)
            targets.update(named[: named.index("from")] if "from" in named else ())
    return words, targets
