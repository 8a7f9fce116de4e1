"""A Kohonen map in words and pictures."""

from collections import defaultdict

import numpy as np

from cmlang.arrays import Floats
from cmlang.charts import Cells, Chart
from cmlang.networks.base import Details, Listing
from cmlang.networks.som.grid import Grid
from cmlang.text import counted, listed

_MOST_INPUTS, _PLANES_ON_A_PAGE, _MOST_LABELLED = 36, 12, 150


def _trait(cluster: Details) -> str:
    traits = [f"{end} {listed(cluster[end], most=4)}" for end in ("high", "low") if cluster[end]]
    return "; ".join(traits) or "near the average in everything"


def described(result: Details) -> list[Listing | str]:
    (rows, columns), clusters = result["grid"], result["clusters"]
    units = "standard deviations" if result["scaled"] else "the data's units"
    summary = (
        f"A {'hexagonal' if result['shape'] == 'hex' else 'square'} grid of {rows} x {columns} units, after "
        f"{counted(result['epochs'], 'epoch')} of {result['method']} training. A row lies "
        f"{result['quantization_error']:.3g} from its unit on average, in {units} (the quantization error). "
        f"For {result['topographic_error']:.1%} of rows the two nearest units do not touch (the topographic error)."
    )
    words = [
        f"Cluster {each['cluster']}, {counted(each['size'], 'row')}: {_trait(each)}. Typical: {listed(each['typical'])}."
        for each in clusters
    ]
    means = [[name, *(each["means"][name] for each in clusters)] for name in result["inputs"][:_MOST_INPUTS]]
    return [
        summary,
        "\n".join(words),
        Listing(["Mean in cluster", *(str(each["cluster"]) for each in clusters)], means),
    ]


def pictured(result: Details) -> list[Chart]:
    grid = Grid(result["grid"][0], result["grid"][1], result["shape"] == "hex")
    places, cluster_of = grid.places, np.ravel(result["unit_clusters"])
    one, other = grid.pairs(corners=False)
    parted = cluster_of[one] != cluster_of[other]
    borders = np.column_stack([one[parted], other[parted]])
    numbers = []
    for cluster in sorted(set(cluster_of.tolist())):
        own = np.flatnonzero(cluster_of == cluster)
        numbers.append(
            (int(own[np.linalg.norm(places[own] - places[own].mean(axis=0), axis=1).argmin()]), str(cluster))
        )

    def plane(title: str, values: Floats, palette: str, labels: list[tuple[int, str]]) -> Cells:
        return Cells(title, places, grid.hexagonal, np.ravel(values), palette, borders, labels)

    near = "light" if result["colours"] == "grey" else "green"
    text = f"The U-matrix: {near} where neighbouring units are alike, and dark where they are far apart."
    distances = plane("", np.array(result["u_matrix"]), result["colours"], numbers)
    charts = [Chart("u-matrix", f"{text} Lines part the numbered clusters.", [distances])]
    weights, names = np.array(result["weights"]), result["inputs"][:_MOST_INPUTS]
    planes = [plane(name, weights[:, :, at], "amounts", numbers) for at, name in enumerate(names)]
    text = "The atlas: each input over the same map, in its own units. Read a cluster off where it is dark and light."
    for first in range(0, len(planes), _PLANES_ON_A_PAGE):
        charts.append(Chart("atlas", text, planes[first : first + _PLANES_ON_A_PAGE]))
    held: dict[int, list[str]] = defaultdict(list)
    for row in result["rows"]:
        held[row["unit"][0] * grid.columns + row["unit"][1]].append(row["name"])
    fullest = sorted(held, key=lambda unit: -len(held[unit]))[:_MOST_LABELLED]
    labels = [
        (
            unit,
            "\n".join(held[unit] if len(held[unit]) < 4 else [*held[unit][:2], f"+{len(held[unit]) - 2:,}"]),
        )
        for unit in fullest
    ]
    return [
        *charts,
        Chart("rows", "Where the rows fall, on their clusters.", [plane("", cluster_of, "groups", labels)]),
    ]
