"""What learning gives in Python: a fit's estimates, a trained network and its answers."""

import json
from os import PathLike
from pathlib import Path

from cmlang import limits
from cmlang.diagnostics import error
from cmlang.learn.summary import FitResult
from cmlang.networks.base import Details, Solver
from cmlang.networks.predicting import Predictions, predict
from cmlang.networks.storage import save
from cmlang.networks.training import Trained
from cmlang.resolve.new_rows import frame_like
from cmlang.run import Checked
from cmlang.studies.results import FORMAT
from cmlang.views.fits import fit_lines
from cmlang.views.networks import answer_lines, answer_table, network_lines
from cmlang.views.parts import text_lines
from cmlang.views.tidy import csv_text


class Estimates:
    """`data` is the key `fit` of the JSON results."""

    def __init__(self, data: FitResult) -> None:
        self.data = data

    def __repr__(self) -> str:
        return "\n".join(text_lines(fit_lines(self.data, most=None)))


class Answers:
    """`data` has the names of the `rows`, and `predictions` with a list for each column."""

    def __init__(self, block: str, data: Predictions) -> None:
        self.block, self.data = block, data

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, "block": self.block, **self.data}, allow_nan=False)

    def to_csv(self) -> str:
        return csv_text(answer_table(self.data))

    def __repr__(self) -> str:
        return "\n".join(text_lines(answer_lines(self.data)))


class Network:
    """A trained network. `data` is its block of the JSON results."""

    def __init__(self, name: str, trained: Trained, checked: Checked) -> None:
        self.name, self._trained, self._checked = name, trained, checked

    @property
    def data(self) -> Details:
        return self._trained.result

    def predict(
        self, table: str | PathLike[str] | None = None, ahead: int = 0, sheet: str | None = None
    ) -> Answers:
        """For the rows of a table or of its own data, or for `ahead` steps after the last of them."""
        if not 0 <= ahead <= limits.PERIODS:
            raise error(f"ahead is from 0 to the limit of {limits.PERIODS:,} steps", None, "ask for fewer")
        own, trained = self._checked.stated.networks[self.name].frame, self._trained
        with self._checked.reporting() as report:
            frame = own if table is None else frame_like(own, Path(table), sheet, trained.coding, report)
            return Answers(self.name, predict(trained, frame, own, ahead, report))

    def save(self, path: str | PathLike[str], force: bool = False) -> None:
        save(self._trained, Path(path), force)

    def __repr__(self) -> str:
        return "\n".join(text_lines(network_lines(self.data)))


class Solution:
    """A block that works out one answer, such as a timetable. `data` is its block of the JSON results."""

    def __init__(self, name: str, kind: Solver, data: Details) -> None:
        self.name, self._kind, self.data = name, kind, data

    def predict(
        self, table: str | PathLike[str] | None = None, ahead: int = 0, sheet: str | None = None
    ) -> Answers:
        """Its answer as a table."""
        if table or ahead or sheet:
            raise error(f"a {self.data['kind']} answers no other rows", None, "name its tables in its block")
        rows, columns = self._kind.table(self.data)
        return Answers(self.name, Predictions(rows=rows, predictions=columns))

    def save(self, path: str | PathLike[str], force: bool = False) -> None:
        raise error(
            f"a {self.data['kind']} is no network to use again", None, "keep its answer, with --csv or --json"
        )

    def __repr__(self) -> str:
        return "\n".join(text_lines(network_lines(self.data)))
