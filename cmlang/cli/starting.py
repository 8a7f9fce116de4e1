"""`cm init`."""

import json
import os
import re
from importlib import metadata
from pathlib import Path

import click

from cmlang.sources import make_folder, write_file
from cmlang.text import printable

_STARTER = Path(__file__).with_name("starter")
_WORKFLOW = ".github/workflows/model.yml"
# The templates have no leading dots, so that git and build tools do not obey them here.
_TEMPLATES = {
    "model.cm": "model.cm",
    "README.md": "README.md",
    ".gitignore": "gitignore",
    ".gitattributes": "gitattributes",
    ".pre-commit-config.yaml": "pre-commit-config.yaml",
    _WORKFLOW: "workflow.yml",
}
# No room for a user name, a token, a private host, or anything that YAML or a shell would read.
_PUBLIC_SOURCE = re.compile(
    r"git\+https://(github\.com|gitlab\.com|codeberg\.org|bitbucket\.org)(/[\w.-]+)+@[0-9a-f]{40,64}",
    re.ASCII,
)


def public_source() -> str | None:
    """What pip needs to install this very commit again, if it came from a public git host."""
    try:
        origin = json.loads(metadata.distribution("cmlang").read_text("direct_url.json") or "{}")
        source = f"{origin['vcs_info']['vcs']}+{origin['url']}@{origin['vcs_info']['commit_id']}"
    except (metadata.PackageNotFoundError, ValueError, KeyError, TypeError):
        return None
    return source if _PUBLIC_SOURCE.fullmatch(source) and "subdirectory" not in origin else None


@click.command()
@click.argument("folder", default=".")
def init(folder: str) -> None:
    """Start a model repository, with checks for git and GitHub.

    No file is replaced.

    Example: cm init fishery
    """
    root, source = Path(folder), public_source()
    wanted = [name for name in _TEMPLATES if not os.path.lexists(root / name)]
    for name in reversed(wanted):
        make_folder((root / name).parent)
    for name, template in _TEMPLATES.items():
        if name in wanted:
            text = (_STARTER / template).read_text(encoding="utf-8")
            text = text.replace(" || FALLBACK", f" || '{source}'" if source else "")
            write_file(root / name, text.encode(), force=False)
        line = f"Wrote {root / name}" if name in wanted else f"Skipped {root / name}, which exists already"
        click.echo(printable(line))
    if _WORKFLOW in wanted and not source:
        click.echo(
            "\nThe workflow fails until it is told where to get cmlang, which is not on PyPI.\n"
            "On GitHub, set the repository variable CMLANG_SOURCE to git+https://HOST/OWNER/REPO@COMMIT."
        )
    if _WORKFLOW in wanted and not (root / ".git").exists():
        inside = any(os.path.exists(above / ".git") for above in root.resolve().parents)
        click.echo(
            "\nThis folder is inside a repository. The checks act only from the top of one, so move\n"
            ".github and .pre-commit-config.yaml there, or run git init here."
            if inside
            else "\nNext, in that folder: git init, and then cm run model.cm"
        )
