"""What `import cmlang` offers."""

from cmlang.api.model import Model, load, loads
from cmlang.api.results import Result
from cmlang.diagnostics import CmError, Diagnostic

__all__ = ["CmError", "Diagnostic", "Model", "Result", "load", "loads"]
