"""Every picture of a run, by the section of the results that it belongs to."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from cmlang.charts import Chart
from cmlang.ir.maps import Map
from cmlang.networks.kinds import block_kind
from cmlang.run import Checked
from cmlang.studies.results import Results, is_network
from cmlang.views.captions import Captions
from cmlang.views.pictures.canvas import Format, Rendered, rendered
from cmlang.views.pictures.maps import map_figure, map_pictures
from cmlang.views.pictures.panels import chart_figure
from cmlang.views.run_charts import plan_charts, run_charts
from cmlang.views.sweep_charts import sweep_charts

# Of more blocks than this, only the first get pictures on a page.
_MOST_BLOCKS = 60


class Picture(NamedTuple):
    """`section` is a Section's key. `name` is safe as a file's name."""

    section: tuple[str, ...]
    name: str
    caption: str
    draw: Callable[[], Any]

    def render(self, format: Format) -> Rendered:
        return rendered(self.draw, format, self.name)


def pictures_of_map(map: Map) -> list[Picture]:
    scale = ", measured against the size of their two concepts" * map.settings.dendritic
    return [
        Picture(
            ("map",),
            each.name,
            each.caption + f" Wider links are stronger{scale}." * (len(set(each.strength.tolist())) > 1),
            partial(map_figure, each),
        )
        for each in map_pictures(map)
    ]


def pictures(results: Results, checked: Checked, most_blocks: int | None = _MOST_BLOCKS) -> list[Picture]:
    found = pictures_of_map(checked.maps.own)
    taken = {each.name for each in found}
    for section, chart in _charts(results, checked, most_blocks):
        name = stem = re.sub(r"[^\w]+", "-", f"{section[-1][:50]}-{chart.name}").strip("-")
        for number in range(2, len(taken) + 3):
            if name.casefold() not in taken:
                break
            name = f"{stem}-{number}"
        taken.add(name.casefold())
        found.append(Picture(section, name, chart.caption, partial(chart_figure, chart)))
    return found


def _charts(
    results: Results, checked: Checked, most_blocks: int | None
) -> Iterator[tuple[tuple[str, ...], Chart]]:
    caption = Captions(results)
    if checked.learned:
        from cmlang.views.learning_charts import fit_charts

        yield from ((("fit",), chart) for chart in fit_charts(checked.learned, caption))
    if "baseline" in results:
        yield from ((("baseline",), chart) for chart in run_charts(results["baseline"], caption))
    for name, block in list(results["blocks"].items())[:most_blocks]:
        if is_network(block) and name not in checked.networks:
            charts = iter(block_kind(block["kind"]).charts(dict(block)))
        elif is_network(block):
            from cmlang.views.learning_charts import network_charts

            charts = network_charts(checked.stated.networks[name], *checked.networks[name])
        elif "cases" in block:
            charts = sweep_charts(block["cases"], caption)
        else:
            charts = (plan_charts if "plan" in block else run_charts)(block, caption)
        yield from ((("blocks", name), chart) for chart in charts)
