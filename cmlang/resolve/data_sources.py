"""Reads `data` lines and blocks, and the tables that they name."""

import operator
from collections.abc import Mapping, Set
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cmlang.diagnostics import FilePlace, Place, Report, Span, already_reported, error
from cmlang.ir.settings import DataSettings, declared
from cmlang.resolve.cursor import Cursor
from cmlang.resolve.lines import DATA, Lines
from cmlang.resolve.precedence import Claim, winners
from cmlang.resolve.settings import read_settings
from cmlang.syntax.tree import Block, Number
from cmlang.tables.files import named_sheet, read_grids, sheet_names
from cmlang.tables.frame import Frame, folded, read_numbers, warn_of_gaps
from cmlang.tables.grid import Grid
from cmlang.tables.headers import data_table
from cmlang.tables.numbers import NumberReader, is_missing
from cmlang.tables.table import holds_any, key_of
from cmlang.tables.timeline import Stamp, read_stamps, time_order
from cmlang.text import did_you_mean, listed, spell

_TIME_KEYS = ("year", "period", "step", "date", "time", "month", "quarter")
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class DataSource:
    """`table` has the rows that `where` keeps, in time order. `stamps` are their index, or 1, 2, 3..."""

    def __init__(
        self,
        name: str,
        written: Block | Cursor,
        labels: Mapping[str, str | None],
        words: Set[str],
        report: Report,
        targets: Set[str] = frozenset(),
        grid: Grid | None = None,
    ) -> None:
        """`labels` has every concept's name, with its label. `words` are those that networks use.

        `targets` are those that they predict, which are never taken for the index unasked. A `grid` stands
        in for the file.
        """
        self.name, self.labels, self._words = name, labels, words
        lines = Lines(written.body if isinstance(written, Block) else (), DATA, report)
        self.place: Span = (written.name or written.kind).span if isinstance(written, Block) else written.line
        errors = report.error_count
        claims = read_settings(lines.settings, declared(DataSettings), 0, (), report)
        if isinstance(written, Cursor):
            written.expect("=")
            claims.append(("file", Claim(0, written.string(), self.place)))
            written.end()
        given = winners(claims, [frozenset()], str, report)
        self._places = {setting: claim.place for setting, claim in given.items()}
        settings = DataSettings(**{setting: claim.value for setting, claim in given.items()})
        if settings.file is None:
            missing = error(
                f"the data {spell(name)} names no file", self.place, 'add a line such as: file = "runs.xlsx"'
            )
            raise missing if report.error_count == errors else already_reported()
        if self.place.source.generated:  # the user never saw those lines
            self._places = dict.fromkeys(self._places, FilePlace(settings.file))

        renames = [self._read_column(cursor) for cursor in lines.cursors("column")]
        filters = [(cursor.text(), cursor.last, cursor) for cursor in lines.cursors("where")]
        named = [
            settings.index,
            settings.series,
            *words,
            *labels,
            *labels.values(),
            *(each[1] for each in renames),
        ]
        wanted = {key_of(text) for text in (*named, *(each[0] for each in filters)) if text}
        grid = grid or self._grid(settings.file, settings.sheet, wanted)
        numbers = NumberReader(grid, settings.decimal, 'decimal = "{}" in the data block')
        self.table = table = data_table(grid, wanted, numbers)
        given_columns = (
            (concept, Claim(0, self._column(header, place), place)) for concept, header, place in renames
        )
        won = winners(given_columns, [frozenset()], lambda concept: f"the column of {spell(concept)}", report)
        self._renamed = {concept: claim.value for concept, claim in won.items()}

        modelled = {key_of(text) for pair in (*labels.items(), targets) for text in pair if text}
        modelled |= {table.keys[column] for name, column in self._renamed.items() if name in targets}
        times = [at for at, key in enumerate(table.keys) if key in _TIME_KEYS and key not in modelled]
        self.index_column = times[0] if len(times) == 1 else None
        if settings.index is not None:
            self.index_column = self._column(settings.index, self._places["index"])
        self._settings = settings
        self._select_rows(filters, settings, report)

    @cached_property
    def frame(self) -> Frame:
        aliases = {name: column for name in self.labels if (column := self.column_of(name)) is not None}
        keys = self.index_column, self._series_column
        marks = {"decimal": self._settings.decimal, "dates": self._settings.dates}
        return Frame(
            self.name, self.place, self.table, self.stamps, self.series, keys, aliases | self._renamed, marks
        )

    def _read_column(self, cursor: Cursor) -> tuple[str, str, Place]:
        concept = cursor.name("a concept")
        if concept.text not in self.labels and concept.text not in self._words:
            hint = (
                did_you_mean(concept.text, self.labels) or 'the concept comes first: column AR = "Reputation"'
            )
            raise error(f"there is no concept {spell(concept.text)}", concept.span, hint)
        cursor.expect("=")
        header = cursor.text()
        cursor.end()
        return concept.text, header, cursor.line

    def _grid(self, file: str, sheet: str | None, wanted: set[str]) -> Grid:
        """Of several sheets, one is taken unasked only if no other has a column that the model could use."""
        path = Path(self.place.source.name).parent / file.replace("\\", "/")
        grids = read_grids(path, self._places["file"])
        if sheet is not None:
            return named_sheet(grids, sheet, self._places["sheet"])
        useful = [grid for grid in grids if len(grids) == 1 or holds_any(grid, wanted)] or grids
        if len(useful) != 1:
            message = (
                f"{path.name} has the sheets {sheet_names(useful)}" if useful else f"{path.name} is empty"
            )
            raise error(message, self._places["file"], 'choose one in a data block, with sheet = "NAME"')
        return useful[0]

    def _column(self, header: str, place: Place) -> int:
        column = self.table.find([key_of(header)])
        if column is None:
            raise error(f'{self.table.grid.title} has no column "{header}"', place, self.columns_hint(header))
        return column

    def columns_hint(self, wanted: str) -> str:
        headers = [header for header in self.table.header if header]
        return did_you_mean(wanted, headers) or f"its columns are {listed(headers)}"

    def _select_rows(
        self, filters: list[tuple[str, Span, Cursor]], settings: DataSettings, report: Report
    ) -> None:
        """Columns are read before rows are dropped, since any row may settle a date or a decimal mark."""
        table = self.table
        if self.index_column is not None:  # without an index, a row with nothing in it is still a step
            table.rows = [row for row in table.rows if not all(map(is_missing, table.grid.rows[row]))]
        if not table.rows:
            raise error(f"{table.grid.title} has no rows", table.header_place(0), "put them under the header")
        kept = np.ones(len(table.rows), dtype=bool)
        for header, place, cursor in filters:
            kept &= self._matching(self._column(header, place), cursor, report)
            if not kept.any():
                raise error("no row passes this and the other where lines", cursor.line, "loosen one of them")
        rows = np.flatnonzero(kept).tolist()
        self.stamps: list[Stamp] = np.arange(1.0, len(rows) + 1).tolist()
        if self.index_column is not None:
            stamps = read_stamps(table, self.index_column, settings.dates)
            rows = [rows[at] for at in time_order([stamps[row] for row in rows])]
            self.stamps = [stamps[row] for row in rows]
        self.series = [""] * len(rows)
        self._series_column: int | None = None
        if settings.series is not None:
            self._series_column = self._column(settings.series, self._places["series"])
            texts = table.texts(self._series_column)
            self.series = [folded(texts[row]) for row in rows]
        table.rows = [table.rows[row] for row in rows]

    def _matching(self, column: int, cursor: Cursor, report: Report) -> Any:
        test = cursor.expect("=", *_COMPARISONS)
        if test != "=":
            numbers, others = read_numbers(self.table, column)
            if not all(map(is_missing, others)):
                warn_of_gaps(self.table, column, others, report)
            passing = _COMPARISONS[test](numbers, cursor.number())
        else:
            texts = self.table.texts(column)
            words, passing = np.array(list(map(folded, texts)), dtype=object), np.zeros(len(texts), bool)
            for _ in cursor.each():
                if isinstance(cursor.next, Number):
                    found = read_numbers(self.table, column)[0] == cursor.number()
                else:
                    found = words == folded(" ".join(cursor.text().split()))
                if not found.any():
                    held = sorted(set(texts) - {""})
                    hint = did_you_mean(cursor.last.text.strip('"'), held) or (
                        f"it has {listed(held, most=8)}" if held else "it is empty"
                    )
                    raise error(f"the column {self.table.header[column]} never holds this", cursor.last, hint)
                passing |= found
        cursor.end()
        return passing

    def column_of(self, concept: str) -> int | None:
        """By a `column` line, else by the concept's name, else by its label."""
        if concept in self._renamed:
            return self._renamed[concept]
        if self.table.header.count(concept) == 1:
            column = self.table.header.index(concept)
        else:
            found = self.table.find([key_of(text) for text in (concept, self.labels[concept]) if text])
            if found is None or self.table.header[found] in self.labels:
                return None
            column = found
        return None if column in self._renamed.values() else column
