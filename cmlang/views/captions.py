"""How a concept is shown: by its label if it has one, with its unit."""

from collections import Counter

from cmlang.studies.results import Results
from cmlang.views.layout import figure


class Captions:
    def __init__(self, results: Results) -> None:
        self._labels, self._units = results["labels"], results["units"]
        self._shared = {label for label, count in Counter(self._labels.values()).items() if count > 1}

    def __call__(self, name: str) -> str:
        label = self._labels.get(name, name)
        label = f"{label} [{name}]" if label in self._shared else label
        unit = self._units.get(name, "")
        return label if unit.casefold() in ("", *label.casefold().split()) else f"{label} ({unit})"


def outside_words(input: str, value: float, network: str, low: float, high: float) -> str:
    span = f"{figure(low)} to {figure(high)}"
    return f"{input} reaches {figure(value)}, and the network {network} saw only {span}"
