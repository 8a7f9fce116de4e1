"""A progress bar on standard error, for long work in a terminal."""

import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

from cmlang.workers import Progress

_QUIET_SECONDS = 0.7
_FRAME_SECONDS = 0.1
_BAR = 30


def _line(doing: str, done: int, total: int, seconds: float) -> str:
    """Work that has no chunks, such as one long solve, shows just the time."""
    if done == total:
        return f"Working, {seconds:.0f} s"
    return f"{doing} [{'#' * (_BAR * done // total):-<{_BAR}}] {100 * done // total}%, {seconds:.0f} s"


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    """One line that every stage reuses, and that is wiped at the end. A thread keeps it moving."""
    if not sys.stderr.isatty():
        yield None
        return
    stage, began, ended = ("", 0, 0), time.monotonic(), threading.Event()

    def note(doing: str, done: int, total: int) -> None:
        nonlocal stage
        stage = doing, done, total

    def draw() -> None:
        width = 0
        while not ended.wait(_FRAME_SECONDS if width else _QUIET_SECONDS):
            width = max(1, shutil.get_terminal_size().columns - 3)  # a line that wraps cannot be redrawn
            click.echo(f"\r{_line(*stage, time.monotonic() - began):{width}.{width}}", err=True, nl=False)
        if width:  # with the ^C that a terminal prints
            click.echo(f"\r{'':{width + 2}}\r", err=True, nl=False)

    drawing = threading.Thread(target=draw, daemon=True)
    drawing.start()
    try:
        yield note
    finally:
        ended.set()
        drawing.join()
