"""`cm diff`."""

import click

from cmlang.api import comparing
from cmlang.cli.progress import progress_bar
from cmlang.cli.shared import Mark, json_option, reading_options


@click.command()
@click.argument("old")
@click.argument("new")
@click.option("--no-run", is_flag=True, help="Compare the facts only, and run nothing.")
@click.option("--all", "whole", is_flag=True, help="Cut no list short.")
@click.option("--markdown", is_flag=True, help="Print Markdown for a pull request.")
@json_option
@click.option("--jobs", type=click.IntRange(1), help="The most cores to use for the two runs.")
@reading_options
def diff(
    old: str,
    new: str,
    no_run: bool,
    whole: bool,
    markdown: bool,
    as_json: bool,
    jobs: int | None,
    sheet: str | None,
    decimal: Mark,
) -> None:
    """List the facts that changed, and how the results moved.

    OLD and NEW are files, or REV:path for a file in git. OLD may also be a bare revision of NEW.

    Example: cm diff HEAD~1 model.cm
    """
    if as_json and markdown:
        raise click.UsageError("choose one of --json and --markdown")
    with progress_bar() as progress:
        found = comparing.diff(old, new, not no_run, sheet, decimal, jobs, progress)
    click.echo(found.to_json() if as_json else found.to_markdown(whole) if markdown else found.to_text(whole))
