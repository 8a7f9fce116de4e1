"""What learning gives in Python: a fit's estimates, a trained network and its answers."""

import json
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Any

from cmlang import limits
from cmlang.api.arguments import guarded
from cmlang.api.model import Model
from cmlang.diagnostics import error
from cmlang.learn.summary import FitResult
from cmlang.networks.base import Details, Solver
from cmlang.networks.predicting import Predictions, predict
from cmlang.networks.storage import save
from cmlang.networks.training import Trained
from cmlang.resolve.new_rows import frame_like
from cmlang.run import Checked
from cmlang.studies.results import FORMAT
from cmlang.tables.dataframes import dataframe_grid
from cmlang.tables.frame import Frame
from cmlang.tables.grid import Grid
from cmlang.views.fits import fit_lines
from cmlang.views.networks import answer_lines, answer_table, network_lines, outside_warning
from cmlang.views.parts import text_lines
from cmlang.views.tidy import csv_text


class Estimates:
    """`data` is the key `fit` of the JSON results."""

    def __init__(self, data: FitResult) -> None:
        self.data = data

    def __repr__(self) -> str:
        return "\n".join(text_lines(fit_lines(self.data, most=None)))


def still_open(model: Model) -> list[str]:
    """The concepts whose `?` outlast `write_fit`."""
    from cmlang.learn.freezing import left_open

    checked = model._checked
    assert checked.learned
    return list(compress(checked.stated.map.concepts.names, left_open(checked.stated, checked.learned)))


class Answers:
    """`data` has the names of the `rows`, and `predictions` with a list for each column."""

    def __init__(self, block: str, data: Predictions, index: Any = None) -> None:
        self.block, self.data, self._index = block, data, index

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, "block": self.block, **self.data}, allow_nan=False)

    def to_csv(self) -> str:
        return csv_text(answer_table(self.data))

    def to_pandas(self) -> Any:
        """The table of `to_csv`, as a DataFrame. The answers for a DataFrame's rows have its index."""
        import pandas

        columns = [self.data["rows"], *self.data["predictions"].values()]
        table = pandas.DataFrame(dict(enumerate(columns)), index=self._index)
        return table.set_axis(["row", *self.data["predictions"]], axis=1)

    def __repr__(self) -> str:
        return "\n".join(text_lines(answer_lines(self.data)))


class Network:
    """A trained network. `data` is its block of the JSON results."""

    def __init__(self, name: str, trained: Trained, checked: Checked) -> None:
        self.name, self._trained, self._checked = name, trained, checked

    @property
    def data(self) -> Details:
        return self._trained.result

    @guarded
    def predict(self, table: Any = None, ahead: int = 0, sheet: str | None = None) -> Answers:
        """For the rows of a file, a DataFrame or its own data, or for `ahead` steps after their last."""
        if ahead < 0:
            raise error(f"ahead cannot be {ahead}", None, "leave it out to get the answers for earlier rows")
        if ahead > limits.PERIODS:
            raise error(f"ahead is from 0 to the limit of {limits.PERIODS:,} steps", None, "ask for fewer")
        own, trained = self._checked.stated.networks[self.name].frame, self._trained
        with self._checked.reporting() as report:
            rows = None if table is None else _rows(table, sheet, own)
            frame = own if rows is None else frame_like(own, rows, sheet, trained.coding, report)
            answers = predict(trained, frame, own, int(ahead), report)
            if outside := answers.get("outside"):
                hint = "check the unit, or train on rows that reach that far"
                report.warn(outside_warning(self.name, outside), frame.place, hint)
        # The grid's row 0 is the header, and a row that is a note or is empty may have been left out.
        kept = sorted(row - 1 for row in frame.table.rows) if isinstance(rows, Grid) and not ahead else None
        return Answers(self.name, answers, None if kept is None else table.index[kept])

    @guarded
    def save(self, path: str | PathLike[str], force: bool = False) -> None:
        save(self._trained, Path(path), force)

    def __repr__(self) -> str:
        return "\n".join(text_lines(network_lines(self.data)))


def _rows(table: Any, sheet: str | None, own: Frame) -> Path | Grid:
    if isinstance(table, str | PathLike):
        return Path(table)
    if sheet is not None:
        raise error("a DataFrame has no sheets", None, "leave the sheet out")
    return dataframe_grid(table, None if own.index_column is None else own.table.header[own.index_column])


class Solution:
    """A block that works out one answer, such as a timetable. `data` is its block of the JSON results."""

    def __init__(self, name: str, kind: Solver, data: Details) -> None:
        self.name, self._kind, self.data = name, kind, data

    @guarded
    def predict(self, table: Any = None, ahead: int = 0, sheet: str | None = None) -> Answers:
        """Its answer as a table."""
        if table is not None or ahead or sheet:
            raise error(f"a {self.data['kind']} answers no other rows", None, "name its tables in its block")
        rows, columns = self._kind.table(self.data)
        return Answers(self.name, Predictions(rows=rows, predictions=columns))

    def save(self, path: str | PathLike[str], force: bool = False) -> None:
        raise error(
            f"a {self.data['kind']} is no network to use again", None, "keep its answer, with --csv or --json"
        )

    def __repr__(self) -> str:
        return "\n".join(text_lines(network_lines(self.data)))
