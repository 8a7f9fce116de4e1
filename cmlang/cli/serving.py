"""`cm lsp`."""

from importlib.util import find_spec

import click

from cmlang.diagnostics import error


@click.command()
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # some editors always pass it
def lsp() -> None:
    """Serve an editor over standard input and output. The editor starts this command itself.

    Example: cm lsp
    """
    if find_spec("pygls") is None:
        hint = 'in cmlang\'s folder, run: pip install ".[lsp]"'
        raise error("cm lsp needs the package pygls", None, hint)
    from cmlang.lsp.server import server

    server.start_io()
