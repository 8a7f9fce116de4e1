"""The table of kinds. A kind's file loads when a model first uses it."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from cmlang.networks.base import BlockKind, Kind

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
    "timetable": "timetable.Timetable",
}


@cache
def block_kind(name: str) -> "BlockKind":
    module, _, kind = KINDS[name].rpartition(".")
    found: BlockKind = getattr(import_module(f"cmlang.networks.{module}"), kind)()
    return found


def kind_named(name: str) -> "Kind":
    """For one that is known to learn from rows."""
    return cast("Kind", block_kind(name))
