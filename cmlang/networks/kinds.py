"""The table of kinds. A kind's file loads when a model first uses it."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cmlang.networks.base import Kind

KINDS = {
    "regression": "regression.Regression",
    "logit": "logit.Logit",
    "factors": "factors.Factors",
    "mlp": "mlp.Mlp",
    "selective": "selective.Selective",
    "anfis": "anfis.Anfis",
    "rbf": "rbf.Rbf",
    "pnn": "pnn.Pnn",
    "elman": "elman.Elman",
    "som": "som.Som",
    "hopfield": "memories.Hopfield",
    "bam": "memories.Bam",
    "ensemble": "ensemble.Ensemble",
}


@cache
def kind_named(name: str) -> "Kind":
    module, _, kind = KINDS[name].rpartition(".")
    found: Kind = getattr(import_module(f"cmlang.networks.{module}"), kind)()
    return found
