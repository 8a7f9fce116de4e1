"""cmlang: a small text language for cognitive models. Start with `cmlang.load(path).run()`."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["CmError", "Diagnostic", "Differences", "Model", "Result", "diff", "load", "loads"]

if TYPE_CHECKING:
    from cmlang.api import Model, Result, load, loads
    from cmlang.api.comparing import Differences, diff
    from cmlang.diagnostics import CmError, Diagnostic
else:

    def __getattr__(name):
        """The API loads on first use, so that the command can set up its process before numpy loads."""
        if name not in __all__:
            raise AttributeError(f"module 'cmlang' has no attribute {name!r}")
        module = "cmlang.api.comparing" if name in ("Differences", "diff") else "cmlang.api"
        return getattr(import_module(module), name)

    def __dir__():
        return __all__
