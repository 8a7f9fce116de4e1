"""Two models compared, from files or from git."""

import json
import os
import re
from collections import Counter
from os import PathLike
from pathlib import Path
from typing import Literal, NamedTuple

from cmlang import run as driver
from cmlang.api.arguments import guarded
from cmlang.diagnostics import CmError, Diagnostic, Report, error
from cmlang.formats.selection import Selection
from cmlang.resolve.documents import open_one
from cmlang.resolve.model import resolve
from cmlang.revisions import GitFault, Revision
from cmlang.sources import DISK, missing_hint, reading_from
from cmlang.studies.differences.comparison import Comparison
from cmlang.studies.differences.facts import Change, Facts, changes_between, facts_of
from cmlang.studies.differences.moves import Move, moves_between
from cmlang.studies.results import FORMAT
from cmlang.text import listed
from cmlang.views.differences import as_markdown, as_text
from cmlang.workers import Progress, Workers

# A revision may hold a colon within braces: main@{2024-01-31 12:00}.
_REVISION_AND_PATH = re.compile(r"((?:[^:{]|\{[^}]*\})*):(.+)", re.DOTALL)


class Differences:
    """How two models differ. `data` is the object that `cm diff --json` prints."""

    def __init__(self, data: Comparison) -> None:
        self.data = data

    @property
    def facts(self) -> list[Change]:
        return self.data["facts"]

    @property
    def results(self) -> list[Move] | None:
        """None unless both sides were run."""
        return self.data["results"]

    def __bool__(self) -> bool:
        return bool(self.facts or self.results)

    def to_json(self) -> str:
        return json.dumps(self.data, allow_nan=False)

    def to_text(self, all: bool = False) -> str:
        return as_text(self.data, all)

    def to_markdown(self, all: bool = False) -> str:
        return as_markdown(self.data, all)

    def __repr__(self) -> str:
        return self.to_text()


class _Side(NamedTuple):
    path: Path
    revision: Revision | None = None

    def __str__(self) -> str:
        return f"{self.revision.name}:{self.path.as_posix()}" if self.revision else str(self.path)

    def blamed(self, fault: CmError) -> CmError:
        """A place in a revision must not pass for one in the working file."""
        if not self.revision:
            return fault
        return CmError([Diagnostic("error", f"cannot use {self}"), *fault.diagnostics])


def _side(given: str | PathLike[str], beside: _Side | None = None) -> _Side:
    """A file if there is one, else REV:path, else a revision of the file that is `beside` it."""
    text = os.fspath(given)
    if not isinstance(given, str) or os.path.isfile(text) or os.path.isabs(text):
        return _Side(Path(text))
    if both := _REVISION_AND_PATH.fullmatch(text):
        name, path = both[1], Path(both[2])
    elif beside:
        name, path = text, beside.path
    else:
        return _Side(Path(text))
    if os.path.isdir(path):
        raise error(f"{path} is a folder", None, "name the model's file, as in: cm diff HEAD model.cm")
    try:
        revision = Revision(name, path)
    except GitFault as fault:
        if both:
            raise error(f"cannot read {text}: {fault}", None, "git log lists the revisions") from None
        folder = Path(text).parent
        hint = missing_hint(
            Path(text), os.listdir(folder) if os.access(folder, os.R_OK) and folder.is_dir() else ()
        )
        raise error(f"there is no file {text}, and it is no revision: {fault}", None, hint) from None
    # Git itself starts such a path from the top of the repository.
    if both and not both[2].startswith(".") and not revision.has(path) and revision.has(revision.root / path):
        path = Path(os.path.relpath(revision.root / path))
    return _Side(path, revision)


def _read(side: _Side, selection: Selection) -> tuple[Facts, driver.Checked | CmError]:
    """The facts of a model with faults are those of its sound lines."""
    report = Report()
    try:
        with reading_from(side.revision or DISK):
            opened = open_one(side.path, selection, report)
            model = resolve(opened, {}, report)
            facts = facts_of(opened, model)
    except CmError as fault:
        raise side.blamed(fault) from None
    try:
        report.stop_on_errors()
        return facts, driver.Checked(opened.document, model, report, driver.Call(selection, {}))
    except CmError as fault:
        return facts, fault


def _is_new_since(old: _Side, new: _Side) -> bool:
    same_file = os.path.abspath(old.path) == os.path.abspath(new.path)
    return old.revision is not None and same_file and not old.revision.has(old.path)


def _no_longer_runs(side: _Side, fault: CmError) -> str:
    first = next(each for each in fault.diagnostics if each.severity == "error")
    where = f"{first.place.locate()}: " if first.place else ""
    return (
        f"{side} does not run, so no results are compared, and its faulty lines may show as added: "
        f"{where}{first.message}"
    )


@guarded
def diff(
    old: str | PathLike[str],
    new: str | PathLike[str],
    run: bool = True,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Differences:
    """Compares two models. Each is a file or "REV:path", and `old` may be a bare git revision of `new`."""
    after = _side(new)
    before = _side(old, after)
    # A workbook's sheet says nothing about the .cm file that it is compared with.
    chosen = [
        Selection() if side.path.suffix.lower() == ".cm" else Selection(sheet=sheet, decimal=decimal)
        for side in (before, after)
    ]
    new_facts, later = _read(after, chosen[1])
    if isinstance(later, CmError):
        raise after.blamed(later)
    notes, moves = [], None
    if _is_new_since(before, after):
        old_facts, earlier = Facts(Counter(), {}), None
        notes.append(f"There is no {before}, so every fact is new. For a renamed file, write REV:OLD_NAME.")
    else:
        old_facts, earlier = _read(before, chosen[0])
    if run:
        with Workers(jobs, progress=progress) as workers:
            try:
                results = driver.run(later, None, "auto", False, workers)
            except CmError as fault:
                raise after.blamed(fault) from None
            try:
                if isinstance(earlier, driver.Checked):
                    moves = moves_between(driver.run(earlier, None, "auto", False, workers), results)
            except CmError as fault:
                earlier = fault
    if isinstance(earlier, CmError):
        notes.append(_no_longer_runs(before, earlier))
    for side in (before, after):
        if side.revision and (files := sorted(side.revision.borrowed)):
            notes.append(f"Git does not keep {listed(files, most=5)}, so {side} uses what is on disk now.")
    facts = changes_between(old_facts, new_facts)
    return Differences(
        Comparison(format=FORMAT, old=str(before), new=str(after), notes=notes, facts=facts, results=moves)
    )
