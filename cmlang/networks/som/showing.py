"""A Kohonen map in words and pictures."""

from collections import defaultdict

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.charts import Cells, Chart
from cmlang.networks.base import Details, Listing
from cmlang.networks.som.grid import Grid
from cmlang.text import counted, listed

_MOST_INPUTS, _PLANES_ON_A_PAGE, _MOST_LISTED, _MOST_LABELLED = 36, 9, 60, 200


def _trait(cluster: Details) -> str:
    traits = [f"{end} {listed(cluster[end], most=4)}" for end in ("high", "low") if cluster[end]]
    return "; ".join(traits) or "near the average in everything"


def _shown(result: Details) -> list[int]:
    """The inputs' places. Of too many, those are kept whose planes the clusters part most widely."""
    names, clusters = result["inputs"], result["clusters"]
    means = np.array([[each["means"][name] for name in names] for each in clusters])
    means = (means - means[0]) / [result["scales"][name] for name in names]
    sizes = [each["size"] for each in clusters]
    apart = np.average(np.abs(means - np.average(means, 0, sizes)), 0, sizes)
    return sorted(np.argsort(-apart, kind="stable")[:_MOST_INPUTS].tolist())


def _selection(result: Details) -> str:
    if (count := len(result["inputs"])) <= _MOST_INPUTS:
        return ""
    return f" Of the {count:,} inputs, the {_MOST_INPUTS} that differ most between clusters are shown."


def described(result: Details) -> list[Listing | str]:
    (rows, columns), clusters = result["grid"], result["clusters"]
    units = "standard deviations" if result["scaled"] else "the data's units"
    summary = (
        f"A {'hexagonal' if result['shape'] == 'hex' else 'square'} grid of {rows} x {columns} units, after "
        f"{counted(result['epochs'], 'epoch')} of {result['method']} training. A row lies "
        f"{result['quantization_error']:.3g} from its unit on average, in {units} (the quantization error). "
        f"For {result['topographic_error']:.1%} of rows the two nearest units do not touch "
        f"(the topographic error).{_selection(result)}"
    )
    words = [
        f"Cluster {each['cluster']}, {counted(each['size'], 'row')}: {_trait(each)}. "
        f"Typical: {listed(each['typical'])}."
        for each in clusters
    ]
    names = [result["inputs"][at] for at in _shown(result)]
    means = [[name, *(each["means"][name] for each in clusters)] for name in names]
    parts: list[Listing | str] = [summary, "\n".join(words)]
    parts.append(Listing(["Mean in cluster", *(str(each["cluster"]) for each in clusters)], means))
    if len(result["rows"]) <= _MOST_LISTED:
        ordered = sorted(result["rows"], key=lambda row: (row["cluster"], row["unit"]))
        placed = [[row["name"], *map(str, [row["cluster"], *row["unit"]])] for row in ordered]
        parts.append(Listing(["Row", "cluster", "unit row", "unit column"], placed))
    return parts


def _numbers(grid: Grid, cluster_of: Ints) -> list[tuple[int, str]]:
    """A cluster's number goes in the middle of its largest piece, and of any other that is not a speck."""
    pairs, places, piece = np.array(grid.pairs(corners=False)), grid.places, np.arange(grid.units)
    pairs = pairs[:, cluster_of[pairs[0]] == cluster_of[pairs[1]]]
    while (piece[pairs[0]] != piece[pairs[1]]).any():
        np.minimum.at(piece, pairs.ravel(), piece[pairs[::-1].ravel()])
        piece = piece[piece]
    sizes, numbers, done = np.bincount(piece), [], set()
    for first in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
        if cluster_of[first] not in done or sizes[first] >= grid.units / 100:
            own = np.flatnonzero(piece == first)
            middle = own[np.linalg.norm(places[own] - places[own].mean(axis=0), axis=1).argmin()]
            numbers.append((int(middle), str(cluster_of[first])))
            done.add(cluster_of[first])
    return numbers


def pictured(result: Details) -> list[Chart]:
    grid = Grid(result["grid"][0], result["grid"][1], result["shape"] == "hex")
    places, cluster_of = grid.places, np.ravel(result["unit_clusters"])
    one, other = grid.pairs(corners=False)
    parted = cluster_of[one] != cluster_of[other]
    borders = np.column_stack([one[parted], other[parted]])
    numbers = _numbers(grid, cluster_of)

    def plane(title: str, values: Floats, palette: str, labels: list[tuple[int, str]]) -> Cells:
        return Cells(title, places, grid.hexagonal, np.ravel(values), palette, borders, labels)

    near = "light" if result["colours"] == "grey" else "green"
    text = f"The U-matrix: {near} where neighbouring units are alike, and dark where they are far apart."
    distances = plane("", np.array(result["u_matrix"]), result["colours"], numbers)
    charts = [Chart("u-matrix", f"{text} Lines part the numbered clusters.", [distances])]
    weights, names = np.array(result["weights"]), result["inputs"]
    planes = [plane(names[at], weights[:, :, at], "amounts", numbers) for at in _shown(result)]
    text = "The atlas: each input over the same map, in its own units. Dark is high and light is low."
    text += _selection(result)
    for first in range(0, len(planes), _PLANES_ON_A_PAGE):
        charts.append(Chart("atlas", text, planes[first : first + _PLANES_ON_A_PAGE]))
    held: dict[int, list[str]] = defaultdict(list)
    for row in result["rows"]:
        held[row["unit"][0] * grid.columns + row["unit"][1]].append(row["name"])
    if len(result["rows"]) > _MOST_LABELLED:
        counts = np.array([len(held[unit]) for unit in range(grid.units)])
        return [
            *charts,
            Chart("rows", "How many rows each unit holds.", [plane("", counts, "amounts", numbers)]),
        ]
    labels = [
        (unit, "\n".join(own if len(own) < 5 else [*own[:3], f"+{len(own) - 3:,}"]))
        for unit, own in held.items()
    ]
    text = "Where the rows fall. Each cluster has a colour."
    return [*charts, Chart("rows", text, [plane("", cluster_of, "groups", labels)])]
