"""A progress bar on standard error, for long work in a terminal."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

from cmlang.workers import Progress

_QUIET_SECONDS = 0.7
_BAR = 30
_WIDTH = 76


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    """One line that every stage reuses, and that is wiped at the end."""
    next_time, shown = time.monotonic() + _QUIET_SECONDS, False

    def show(doing: str, done: int, total: int) -> None:
        nonlocal next_time, shown
        if time.monotonic() >= next_time:
            next_time, shown = time.monotonic() + 0.1, True
            bar = ("#" * (_BAR * done // total)).ljust(_BAR, "-")
            click.echo(f"\r{f'{doing} [{bar}] {done / total:.0%}':{_WIDTH}}", err=True, nl=False)

    try:
        yield show if sys.stderr.isatty() else None
    finally:
        if shown:
            click.echo(f"\r{'':{_WIDTH}}\r", err=True, nl=False)
