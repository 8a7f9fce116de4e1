"""Gathers what a report shows. It names files without their folders, which are nobody else's business."""

import shlex
from pathlib import Path

from cmlang.api.results import Result
from cmlang.diagnostics import error
from cmlang.formats.writing import converted
from cmlang.run import Checked, run
from cmlang.sources import RESOURCES, identity_of, read_source, write_file
from cmlang.views.analysis import structure_section
from cmlang.views.gallery import pictures
from cmlang.views.parts import Section
from cmlang.views.report import MARK, page
from cmlang.views.sections import sections_of
from cmlang.workers import Workers

_MOST_SOURCE_CHARACTERS = 2_000_000


def write_report(checked: Checked, path: Path, force: bool, workers: Workers) -> Result:
    if identity_of(path) in map(
        identity_of, map(Path, [checked.document.source.name, *checked.model.included])
    ):
        raise error(f"{path} is part of the model", None, "choose another name for the page")
    force = force or _is_report(path)
    with workers:
        results = run(checked, None, "auto", False, workers)
    sections = sections_of(results, trace=False, with_baseline=True)
    if len(checked.model.map.concepts):
        titled = max((at + 1 for at, section in enumerate(sections) if section.title), default=0)
        sections.insert(titled, structure_section(checked.maps.own))
        sections.insert(0, Section("The map", [], ("map",)))
    text = page(
        results, sections, pictures(results, checked), _sources(checked), _command(checked), checked.warnings
    )
    write_file(path, text.encode(), force)
    return Result(results, checked, trace=False, show_baseline=True)


def _is_report(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(MARK)) == MARK
    except (OSError, ValueError):
        return False


def _sources(checked: Checked) -> dict[str, str]:
    """Another tool's file is shown as .cm text."""
    source, name = checked.document.source, Path(checked.document.source.name).name
    if not source.generated:
        texts = {name: source.text}
    else:
        content, _ = converted(checked.model, checked.maps.own, Path("as.cm"), None)
        texts = {f"{name}, as .cm text": content.decode()}
    for path in sorted(path for path in map(Path, checked.model.included) if path.suffix.lower() == ".cm"):
        own = f"std.{path.stem}" if path.parent == (RESOURCES / "stdlib").resolve() else path.name
        texts[own if own not in texts else f"{path.parent.name}/{own}"] = read_source(path).text
    rest = "\n# The rest is left out of this page, for its size."
    return {
        name: text[:_MOST_SOURCE_CHARACTERS] + rest * (len(text) > _MOST_SOURCE_CHARACTERS)
        for name, text in texts.items()
    }


def _command(checked: Checked) -> str:
    selection, overrides = checked.call
    words = ["cm", "report", Path(checked.document.source.name).name]
    for name, value in {"--sheet": selection.sheet, "--decimal": selection.decimal, **overrides}.items():
        if value is not None:
            words += [name, value] if name.startswith("--") else ["--set", f"{name}={value}"]
    return shlex.join(words)
