import re
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import cmlang
from cmlang.cli import cm
from cmlang.views.captions import Captions
from cmlang.views.gallery import Picture
from cmlang.views.pictures import fonts
from cmlang.views.pictures.canvas import Rendered
from cmlang.views.pictures.map_layout import laid_out
from cmlang.views.pictures.maps import map_pictures
from cmlang.views.run_charts import run_charts
from cmlang.views.sweep_charts import sweep_charts

PAIR = "concept a, b\na -> b : 0.5\nscenario s { hold a = 1 }\n"


def run_command(text, folder, *options):
    (folder / "m.cm").write_text(text, encoding="utf-8")
    return CliRunner().invoke(cm, ["run", str(folder / "m.cm"), *map(str, options)], catch_exceptions=False)


def charts_of(text, block=None):
    data = cmlang.loads(text).run(trace=True).data
    run = data["blocks"][block] if block else data["baseline"]
    return {chart.name: chart for chart in run_charts(run, Captions(data))}


def pictures_of(text):
    return map_pictures(cmlang.loads(text)._checked.maps.own)


def centres_of(picture):
    sizes = np.tile([40.0, 20.0], (len(picture.shown), 1))
    centres = laid_out(picture.map.concepts, picture.shown, picture.links, sizes).centres
    return dict(zip(picture.map.concepts.names, centres, strict=True))


def test_file_names_are_safe_and_distinct(tmp_path):
    names = ["../../up", "a/b", "a b", "A:B", "..", "界" * 200]
    text = PAIR + "".join(f"scenario `{name}` {{ hold a = 1 }}\n" for name in names)
    written = cmlang.loads(text).run(*names).plot(tmp_path / "figures")
    assert len({path.name.casefold() for path in written if "change" in path.name}) == len(names)
    assert all(re.fullmatch(r"\w[\w-]*\.svg", path.name) for path in written)
    assert sorted(tmp_path.rglob("*.svg")) == sorted(written)


@pytest.mark.parametrize(("format", "start"), [("svg", b"<?xml"), ("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_plot_leaves_the_json_unchanged_and_replaces_its_own_figures(format, start, tmp_path):
    plain, drawn = run_command(PAIR, tmp_path, "--json").stdout, []
    for _ in range(2):
        done = run_command(PAIR, tmp_path, "--json", "--plot", tmp_path / "f", "--plot-format", format)
        assert done.stdout == plain
        drawn.append((tmp_path / "f" / f"map.{format}").read_bytes())
    assert drawn[0].startswith(start)
    assert drawn[0] == drawn[1]


def test_a_file_that_is_no_figure_of_ours_stops_all_writing(tmp_path):
    (tmp_path / "s-change.svg").write_text("mine")
    with pytest.raises(cmlang.CmError, match="no earlier figure"):
        cmlang.loads(PAIR).run().plot(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("format", ["svg", "png", "pdf"])
def test_a_figure_that_was_edited_is_kept(tmp_path, format):
    result = cmlang.loads(PAIR).run()
    file = result.plot(tmp_path, format)[0]
    if format == "png":
        with Image.open(file) as image:
            image.verify()  # each chunk against its checksum
    file.write_bytes(edited := file.read_bytes() + b"<!-- mine -->")
    with pytest.raises(cmlang.CmError, match="no earlier figure"):
        result.plot(tmp_path, format)
    assert file.read_bytes() == edited


def test_every_block_gets_its_file_however_many_there_are(tmp_path, monkeypatch):
    monkeypatch.setattr(Picture, "render", lambda *_: Rendered(b"", ""))  # drawing them all is slow
    text = PAIR + "".join(f"scenario s{number} {{ hold a = 0 }}\n" for number in range(70))
    assert sum(path.stem.endswith("change") for path in cmlang.loads(text).run().plot(tmp_path)) == 71


@pytest.fixture
def installed(monkeypatch):
    monkeypatch.setattr(fonts, "_installed", lambda: paths)
    fonts._family_with.cache_clear()
    yield (paths := [])
    fonts._family_with.cache_clear()


def test_an_installed_font_fills_in_for_missing_characters(installed, tmp_path):
    (tmp_path / "damaged.ttf").write_text("no font")
    installed += [
        str(tmp_path / "damaged.ttf"),
        str(Path(matplotlib.get_data_path(), "fonts/ttf/STIXGeneral.ttf")),
    ]
    # STIX has the circled letters, and DejaVu Sans has Cyrillic.
    assert fonts.families_for("Наука Ⓐ 教") == (["DejaVu Sans", "STIXGeneral"], "教")


@pytest.mark.parametrize(("format", "count"), [("png", 1), ("svg", 0)])
def test_characters_that_no_font_has_give_one_warning(format, count, installed, tmp_path, recwarn):
    text = PAIR.replace("concept a, b", 'concept a "教师人数"\nconcept b "शोध पत्र"')
    done = run_command(text, tmp_path, "--plot", tmp_path / "f", "--plot-format", format)
    assert done.stderr.count("warning") == done.stderr.count("no installed font") == count
    assert not [each for each in recwarn if "Glyph" in str(each.message)]


def test_bars_show_the_change_that_follows():
    (bars,) = charts_of("rule = kosko\n" + PAIR.replace("a, b", "a = 0\nconcept b"), "s")["change"].panels
    assert bars.names == ["b"]
    assert bars.values == pytest.approx([1 / (1 + np.exp(-0.5)) - 0.5])


def test_a_change_from_nothing_is_not_dropped_in_silence():
    text = "rule = dendritic\nconcept a = 10\nconcept b = 50\nconcept c = 0\na -> b : 5\na -> c : 1\n"
    chart = charts_of(text + "scenario s { hold a = 12 }", "s")["change"]
    assert (chart.panels[0].names, chart.panels[0].values) == (["b"], [pytest.approx(100 * 10 / 50)])
    assert "baseline of 0" in chart.caption


def test_a_cycle_shows_three_turns_and_a_map_at_zero_shows_nothing():
    ring = "rule = kosko\nsquash = bivalent\nconcept a = 1\nconcept b, c\na -> b : 1\nb -> c : 1\nc -> a : 1"
    paths = {series.name: list(series.y) for series in charts_of(ring)["path"].panels[0].series}
    assert paths["a"] == [1, 0, 0] * 3 + [1]
    assert charts_of(ring.replace("a = 1", "a = 0")) == {}


def test_layers_are_columns_in_their_order():
    text = "rule = dendritic\nlayer first { concept z, y }\nlayer second { concept b, a }\n"
    text += "z -> a : 1\ny -> b : 1\nz -> y : 1"
    across = {name: centre[0] for name, centre in centres_of(pictures_of(text)[0]).items()}
    assert across["z"] == across["y"] < across["a"] == across["b"]


def test_imported_positions_keep_their_directions():
    places = {"a": (0, 0), "b": (400, 0), "c": (0, 300)}
    text = (
        "".join(f"concept {name} position ({x}, {y})\n" for name, (x, y) in places.items())
        + "c -> a : 1\nb -> a : 1"
    )
    centres = centres_of(pictures_of(text)[0])
    right, down = centres["b"] - centres["a"], centres["c"] - centres["a"]
    assert np.array([right, down]) / right[0] == pytest.approx(np.array([[1, 0], [0, -0.75]]), abs=1e-3)


def test_scattered_strong_links_give_way_to_one_connected_part():
    lines = [f"concept c{at}" for at in range(400)]
    lines += [f"c{at} -> c{at + 1} : {0.1 if at % 2 else 0.9}" for at in range(399)]
    (picture,) = pictures_of("\n".join(lines))
    # A part of a chain is connected just when it has one link fewer than it has concepts.
    assert len(picture.links) == len(picture.shown) - 1 > 20


def test_a_sweep_names_every_worded_case(tmp_path):
    squashes = ["sigmoid", "tanh", "bivalent", "trivalent"]
    text = "concept a, b, c, d\na -> b, c, d : 0.2..0.6\nscenario s {\nhold a = 1\n"
    run_command(f"{text}vary squash = {', '.join(squashes)}\n}}\n", tmp_path, "--plot", tmp_path / "plots")
    drawn = (tmp_path / "plots" / "s-sweep.svg").read_text(encoding="utf-8")
    assert len({drawn.count(f">{name}<") for name in squashes}) == 1
    assert drawn.count(">tanh<") >= 3


@pytest.mark.parametrize(("line", "wanted"), [("hold a = 5", [3 * 0.5, 3 * -1]), ("", [2 * 0.5, 2 * -1])])
def test_groups_are_shown_by_their_changes_or_else_by_their_values(tmp_path, line, wanted):
    for group, weight in (("f", 0.5), ("g", -1)):
        (tmp_path / f"{group}.csv").write_text(f"from,to,weight\na,b,{weight}\n")
    panel = 'rule = dendritic\npanel p {\nuse "f.csv" group f\nuse "g.csv" group g\n}\nset a = 2\n'
    text = f"{panel}scenario s {{\nvary members = f, g\n{line}\n}}"
    data = cmlang.loads(text, name=str(tmp_path / "m.cm")).run().data
    (chart,) = sweep_charts(data["blocks"]["s"]["cases"], Captions(data))
    assert [(each.title, list(each.series[0].y)) for each in chart.panels] == [("b", pytest.approx(wanted))]
    assert ("change" in chart.caption) == bool(line)


def test_a_long_path_is_drawn_to_its_end():
    text = "rule = dendritic\nperiods = 1..300\nconcept a = 1\nconcept stock = 0 bias 0\n"
    (panel,) = charts_of(f"{text}a -> stock : 2\nstock -> stock : 1 after 1")["path"].panels
    assert (panel.series[0].x[-1], panel.series[0].y[-1]) == (300, 600)


def goal_panels(weight, lines):
    text = f"rule = dendritic\nconcept a = 0\nconcept b = 0\na -> b : {weight}\n"
    data = cmlang.loads(f"{text}goal g {{\nreach b >= 10\nlever a step 0..50\n{lines}\n}}").run().data
    (chart,) = sweep_charts(data["blocks"]["g"]["cases"], Captions(data))
    return {
        panel.title: {each.name: (list(each.x), list(each.y)) for each in panel.series}
        for panel in chart.panels
    }


def test_budgets_that_reach_no_plan_show_how_close_they_come():
    panels = goal_panels("2", "vary budget = 6, 2, 4")
    assert panels["b"] == {
        "": ([2, 4, 6], pytest.approx([2 * 2, 2 * 4, 10], 1e-5)),
        "to be met": ([2, 4, 6], [10] * 3),
        "misses the goal": ([2, 4], pytest.approx([2 * 2, 2 * 4], 1e-5)),
    }
    assert panels["cost"][""][1] == pytest.approx([2, 4, 10 / 2], 1e-5)
    assert list(goal_panels("2", "vary budget = 6, 7")) == ["cost"]


def test_a_budget_that_misses_only_the_confidence_shows_its_chance():
    chance = goal_panels("1..3", "confidence = 90%\nvary budget = 6, 20")["chance, %"]
    assert chance["to be met"] == ([6, 20], [90, 90])
    assert chance["misses the goal"] == ([6], pytest.approx([100 * (3 - 10 / 6) / 2], abs=2))
