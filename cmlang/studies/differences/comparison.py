"""A comparison as plain data. This is its JSON form."""

from typing import TypedDict

from cmlang.studies.differences.facts import Change
from cmlang.studies.differences.moves import Move


class Comparison(TypedDict):
    """`results` is None unless both sides were run."""

    format: int
    old: str
    new: str
    notes: list[str]
    facts: list[Change]
    results: list[Move] | None
