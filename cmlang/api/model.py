"""A model in Python."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from os.path import isfile
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from cmlang import run as driver
from cmlang.api.arguments import guarded
from cmlang.api.results import Result
from cmlang.diagnostics import Diagnostic, Source, error
from cmlang.formats.selection import Selection
from cmlang.sources import rewrite_source, write_file
from cmlang.studies.pruning import standing
from cmlang.studies.results import Verdict
from cmlang.text import counted, listed, one_of, spell
from cmlang.views.parts import Section
from cmlang.workers import Progress, Workers

if TYPE_CHECKING:
    from cmlang.api.analysis import Study
    from cmlang.api.learning import Estimates, Network, Solution
    from cmlang.studies.analysis.results import Analysis, Explained, Pruned


class Model:
    """A checked model. Get one from `load` or `loads`."""

    def __init__(self, checked: driver.Checked) -> None:
        if not isinstance(checked, driver.Checked):
            raise TypeError("get a Model from cmlang.load(path) or cmlang.loads(text)")
        self._checked = checked

    @property
    def warnings(self) -> tuple[Diagnostic, ...]:
        """Learning may add more."""
        return self._checked.warnings

    @property
    def concepts(self) -> list[str]:
        concepts = self._checked.model.map.concepts
        return [concepts.names[concept] for concept in concepts.listing]

    @property
    def blocks(self) -> list[str]:
        return [*self._checked.model.networks, *self._checked.model.blocks]

    @property
    def included_files(self) -> frozenset[Path]:
        return frozenset(map(Path, self._checked.model.included))

    @guarded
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
        return Result(results, self._checked, trace, show_baseline=not blocks)

    @guarded
    def test(self, jobs: int | None = None) -> list[Verdict]:
        """Runs just what the `expect` lines need, and gives a verdict on each."""
        with Workers(jobs) as workers:
            return driver.test(self._checked, workers)

    @guarded
    def fit(self, jobs: int | None = None, progress: Progress | None = None) -> Estimates:
        """Learns every `?`. A run does that by itself, and neither does it twice."""
        from cmlang.api.learning import Estimates

        with Workers(jobs, progress=progress) as workers:
            self._checked.fit(workers)
        if not self._checked.estimates:
            raise error(
                "this model has no ? to learn", None, "write ? in place of a weight, and name some data"
            )
        return Estimates(self._checked.estimates)

    def write_fit(self) -> None:
        """Puts the estimates into the model's file, in place of each `?`."""
        from cmlang.learn.freezing import frozen

        if self._checked.call.overrides:
            raise error("these estimates rest on values that the file lacks", None, "load it without set")
        self.fit()
        checked, source = self._checked, self._checked.document.source
        assert checked.learned
        text = frozen(checked.document, checked.stated, checked.learned)
        loads(text, name=source.name)  # a model that cannot run is never written
        rewrite_source(source, text)

    @guarded
    def network(
        self,
        name: str,
        load: str | PathLike[str] | None = None,
        jobs: int | None = None,
        progress: Progress | None = None,
    ) -> Network | Solution:
        """Trains a network, or takes it from the file that `load` names."""
        from cmlang.api.learning import Network, Solution
        from cmlang.networks.base import Solver
        from cmlang.networks.kinds import block_kind
        from cmlang.networks.storage import load_for

        networks = self._checked.stated.networks
        if name not in networks:
            hint = one_of(name, list(networks)) if networks else "this model has none"
            raise error(f"there is no network {spell(name)}", None, hint)
        with Workers(jobs, progress=progress) as workers:
            if isinstance(kind := block_kind(networks[name].kind), Solver) and load is None:
                return Solution(name, kind, self._checked.result_of(name, workers))
            trained = (
                self._checked.train(name, workers) if load is None else load_for(networks[name], Path(load))
            )
        return Network(name, trained, self._checked)

    @guarded
    def report(
        self,
        path: str | PathLike[str],
        force: bool = False,
        jobs: int | None = None,
        progress: Progress | None = None,
    ) -> Result:
        """Runs every block, and writes one HTML page. Only an earlier report is replaced unasked."""
        from cmlang.api.reporting import write_report

        return write_report(self._checked, Path(path), force, Workers(jobs, progress=progress))

    @guarded
    def analyze(self, on: str | None = None, jobs: int | None = None) -> Study[Analysis]:
        """Indices, loops, stability and influence. `on` limits influence to one target."""
        from cmlang.api.analysis import analyzed

        with Workers(jobs) as workers:
            return analyzed(self._checked, on, workers)

    @guarded
    def explain(
        self, block: str, concept: str, case: int | None = None, paths: int = 10, jobs: int | None = None
    ) -> Study[Explained]:
        """Splits a block's change in a concept among its levers, and among the strongest paths."""
        from cmlang.api.analysis import explained

        with Workers(jobs) as workers:
            return explained(self._checked, block, concept, case, paths, workers)

    @guarded
    def prune(
        self,
        below: float | None = None,
        top: int | None = None,
        within: float | None = None,
        on: str | None = None,
        path: str | PathLike[str] | None = None,
        force: bool = False,
        jobs: int | None = None,
    ) -> Study[Pruned]:
        """The simpler model's text is `data["model"]`, and is written to `path` if there is one."""
        from cmlang.api.analysis import simplified

        target = None if path is None else Path(path)
        if target and target.suffix.lower() != ".cm":
            raise error(
                f"a pruned model cannot be {target.name}", None, "end its name in .cm, then convert it"
            )
        with Workers(jobs) as workers:
            study = simplified(self._checked, below, top, within, on, target, workers)
        if target:
            write_file(target, study.data["model"].encode(), force)
        return study

    def to_pandas(self) -> Any:
        """The links, with the weights that a run uses, as a DataFrame.

        A network's inputs stand in for the links that it replaces. They have a note, and no weight.
        """
        import pandas

        from cmlang.ir.links import Links
        from cmlang.studies.analysis.slopes import input_links

        self._checked.make_ready(Workers())
        map = self._checked.maps.own
        notes = [
            f"input of {each.network}" + f", lag {lag}" * (lag > 0)
            for each in map.predictions
            for lag in each.lags.tolist()
        ]
        inputs = replace(
            input_links(map), weight=np.full(len(notes), np.nan), note=np.array(notes, dtype=object)
        )
        links = Links.joined([map.links.take(standing(map.links) & ~map.replaced), inputs])
        names = np.array(map.concepts.names, dtype=object)
        ends = {"from": names[links.source], "to": names[links.target]}
        return pandas.DataFrame(ends | {"weight": links.weight, "after": links.delay, "note": links.note})

    def __repr__(self) -> str:
        map = self._checked.model.map
        sizes = zip(
            (len(map.concepts), int(standing(map.links).sum()), len(self.blocks)),
            ("concept", "link", "block"),
            strict=True,
        )
        return f"<cmlang model with {listed([counted(*size) for size in sizes])}>"

    def _repr_html_(self) -> str:
        from cmlang.views.gallery import pictures_of_map
        from cmlang.views.report import fragment

        self._checked.make_ready(Workers())
        map = self._checked.maps.own
        return fragment([Section(map.settings.title or "", [], ("map",))], pictures_of_map(map))

    @guarded
    def save(self, path: str | PathLike[str], layout: str | None = None, force: bool = False) -> list[str]:
        """Writes the model in the format that the name ends in, and says what that format cannot hold."""
        from cmlang.formats.writing import converted
        from cmlang.studies.analysis.rewriting import as_combined

        self._checked.make_ready(Workers())
        model = self._checked.model
        whole, pruned = (as_combined(model, map) for map in (model.map, self._checked.maps.own))
        content, losses = converted(replace(model, map=whole), pruned, Path(path), layout)
        write_file(Path(path), content, force)
        return losses


@guarded
def load(
    path: str | PathLike[str],
    set: Mapping[str, object] | None = None,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    seed: int | None = None,
    samples: int | None = None,
) -> Model:
    """Reads and checks a model in any format, or raises CmError. The options are those of `cm run`."""
    if isinstance(path, str) and "\n" in path and not isfile(path):
        raise error("this is several lines, and no file's name", None, "for a model's text, use loads(text)")
    options = {
        f"--{name}": value for name, value in (("seed", seed), ("samples", samples)) if value is not None
    }
    return _checked(Path(path), Selection(sheet=sheet, decimal=decimal), {**(set or {}), **options})


@guarded
def loads(text: str, set: Mapping[str, object] | None = None, name: str = "model.cm") -> Model:
    """As `load`, for text that stands in for the file `name`."""
    return _checked(Source(name, text), Selection(), set)


def _checked(file: Path | Source, selection: Selection, overrides: Mapping[str, object] | None) -> Model:
    written = {
        name: ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        for name, value in (overrides or {}).items()
    }
    return Model(driver.check(file, selection, written))
