"""A model's data sources by name. The table reader loads only if there is one."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from cmlang.diagnostics import Report, already_reported, error
from cmlang.resolve.cursor import Cursor
from cmlang.resolve.includes import File
from cmlang.resolve.precedence import Claim, winners
from cmlang.syntax.tree import Block, Name
from cmlang.text import did_you_mean, spell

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
        self._declared = set(won).union(*(file.lines.doubtful for file in files))
        self._sources: dict[str, DataSource] = {}
        for name, claim in won.items():
            from cmlang.resolve.data_sources import DataSource

            with report:
                self._sources[name] = DataSource(name, claim.value, labels(), report)

    def named(self, name: Name) -> DataSource:
        if name.text in self._sources:
            return self._sources[name.text]
        if name.text in self._declared:
            raise already_reported()
        hint = did_you_mean(name.text, self._sources) or f'declare it: data {spell(name.text)} = "table.csv"'
        raise error(f"there is no data {spell(name.text)}", name.span, hint)
