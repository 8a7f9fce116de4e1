"""The results of a run in Python."""

import json
import os
import warnings
from pathlib import Path
from typing import Any, Literal

from cmlang.diagnostics import error
from cmlang.run import Checked
from cmlang.sources import make_folder, write_file
from cmlang.studies.results import (
    NetworkResult,
    Results,
    Run,
    SweepResult,
    Verdict,
    reaches_goal,
    runs_of,
    without_traces,
)
from cmlang.text import listed
from cmlang.views.sections import sections_of
from cmlang.views.terminal import as_text
from cmlang.views.tidy import csv_text, tidy_table


class MissingFont(UserWarning):
    """Some characters of a figure could not be drawn."""


def _is_figure(path: Path) -> bool:
    from cmlang.views.pictures.canvas import is_as_rendered

    try:
        return path.is_file() and is_as_rendered(path.read_bytes())
    except OSError:
        return False


class Result:
    """The results of one run. `data` is the object that `cm run --json` prints."""

    def __init__(self, data: Results, checked: Checked, trace: bool, show_baseline: bool) -> None:
        """Pictures are drawn from every trace that `data` has, whether or not `trace` asks to show them."""
        self._traced, self._checked = data, checked
        self.data = data if trace else without_traces(data)
        self._trace, self._show_baseline = trace, show_baseline

    @property
    def baseline(self) -> Run:
        return self.data["baseline"]

    @property
    def blocks(self) -> dict[str, Run | SweepResult | NetworkResult]:
        return self.data["blocks"]

    @property
    def missed_expectations(self) -> list[Verdict]:
        return [verdict for verdict in self.data["expectations"] if not verdict["met"]]

    @property
    def ok(self) -> bool:
        """True if every expectation and goal is met."""
        runs = (run for block in self.blocks.values() for run in runs_of(block))
        goals_met = all(reaches_goal(run["plan"]) for run in runs if "plan" in run)
        return goals_met and not self.missed_expectations

    def to_json(self) -> str:
        return json.dumps(self.data, allow_nan=False)

    def to_csv(self) -> str:
        return csv_text(tidy_table(self.data))

    def to_pandas(self) -> Any:
        """The table of `to_csv`, as a DataFrame."""
        import pandas

        header, *rows = tidy_table(self.data)
        return pandas.DataFrame(rows, columns=header).replace({"": None})

    def plot(
        self, folder: str | os.PathLike[str], format: Literal["svg", "png", "pdf"] = "svg"
    ) -> list[Path]:
        """Writes each figure of the report as a file. Only an unedited earlier figure is replaced."""
        from cmlang.views.gallery import pictures

        if format not in ("svg", "png", "pdf"):
            raise error(f"figures cannot be written as {format}", None, "use svg, png or pdf")
        paths = {
            Path(folder, f"{each.name}.{format}"): each
            for each in pictures(self._traced, self._checked, None)
        }
        for path in paths:
            if os.path.lexists(path) and not _is_figure(path):
                raise error(
                    f"{path} exists, and is no earlier figure as cm wrote it",
                    None,
                    "move it, or name another folder",
                )
        drawn = {path: picture.render(format) for path, picture in paths.items()}
        make_folder(Path(folder))
        for path, each in drawn.items():
            write_file(path, each.content, force=True)
        if unshown := sorted({character for each in drawn.values() for character in each.unshown}):
            lack = f"no installed font has {listed(unshown, 'or', most=5)}, so the figures show boxes there"
            warnings.warn(f"{lack}; install such a font, or write SVG", MissingFont, stacklevel=2)
        return list(drawn)

    def _repr_html_(self) -> str:
        from cmlang.views.gallery import pictures
        from cmlang.views.report import fragment

        sections = sections_of(self.data, self._trace, self._show_baseline)
        return fragment(sections, pictures(self._traced, self._checked))

    def __repr__(self) -> str:
        return as_text(self.data, self._trace, self._show_baseline)
