"""cmlang: a small text language for cognitive models. Start with `cmlang.load(path).run()`."""

from cmlang.api import Model, Result, load, loads
from cmlang.diagnostics import CmError, Diagnostic

__all__ = ["CmError", "Diagnostic", "Model", "Result", "load", "loads"]
