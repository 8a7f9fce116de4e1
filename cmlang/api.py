"""What `import cmlang` offers."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Literal

from cmlang import run as driver
from cmlang.diagnostics import CmError as CmError
from cmlang.diagnostics import Diagnostic, Source
from cmlang.formats.selection import Selection
from cmlang.sources import write_file
from cmlang.studies.results import Results, Run, SweepResult, Verdict, reaches_goal, runs_of
from cmlang.views.terminal import as_text
from cmlang.views.tidy import as_csv
from cmlang.workers import Progress, Workers


class Result:
    """The results of one run. `data` is the object that `cm run --json` prints."""

    def __init__(self, data: Results, trace: bool, show_baseline: bool) -> None:
        self.data = data
        self._trace, self._show_baseline = trace, show_baseline

    @property
    def baseline(self) -> Run:
        return self.data["baseline"]

    @property
    def blocks(self) -> dict[str, Run | SweepResult]:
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
        return as_csv(self.data)

    def __repr__(self) -> str:
        return as_text(self.data, self._trace, self._show_baseline)


class Model:
    """A checked model. Get one from `load` or `loads`."""

    def __init__(self, checked: driver.Checked) -> None:
        self._checked = checked

    @property
    def warnings(self) -> tuple[Diagnostic, ...]:
        return self._checked.warnings

    @property
    def concepts(self) -> list[str]:
        concepts = self._checked.model.map.concepts
        return [concepts.names[concept] for concept in concepts.listing]

    @property
    def blocks(self) -> list[str]:
        return list(self._checked.model.blocks)

    @property
    def included_files(self) -> frozenset[Path]:
        return frozenset(map(Path, self._checked.model.included))

    def run(
        self,
        *blocks: str,
        trace: bool = False,
        backend: str = "auto",
        jobs: int | None = None,
        cluster: str | None = None,
        progress: Progress | None = None,
    ) -> Result:
        """Runs the baseline and every block, or those named."""
        with Workers(jobs, cluster, progress) as workers:
            results = driver.run(self._checked, blocks or None, backend, trace, workers)
        return Result(results, trace, show_baseline=not blocks)

    def test(self, jobs: int | None = None) -> list[Verdict]:
        """Runs just what the `expect` lines need, and gives a verdict on each."""
        with Workers(jobs) as workers:
            return driver.test(self._checked, workers)

    def save(self, path: str | PathLike[str], layout: str | None = None, force: bool = False) -> list[str]:
        """Writes the model in the format that the name ends in, and says what that format cannot hold."""
        from cmlang.formats.writing import converted

        content, losses = converted(self._checked.model, self._checked.maps.own, Path(path), layout)
        write_file(Path(path), content, force)
        return losses


def load(
    path: str | PathLike[str],
    set: Mapping[str, object] | None = None,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    seed: int | None = None,
    samples: int | None = None,
) -> Model:
    """Reads and checks a model in any format, or raises CmError. The options are those of `cm run`."""
    options = {
        f"--{name}": value for name, value in (("seed", seed), ("samples", samples)) if value is not None
    }
    return _checked(Path(path), Selection(sheet=sheet, decimal=decimal), {**(set or {}), **options})


def loads(text: str, set: Mapping[str, object] | None = None, name: str = "model.cm") -> Model:
    """As `load`, for text that stands in for the file `name`."""
    return _checked(Source(name, text), Selection(), set)


def _checked(file: Path | Source, selection: Selection, overrides: Mapping[str, object] | None) -> Model:
    written = {
        name: ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        for name, value in (overrides or {}).items()
    }
    return Model(driver.check(file, selection, written))
