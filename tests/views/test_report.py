import os
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from itertools import pairwise
from pathlib import Path

import pytest
from click.testing import CliRunner

import cmlang
from cmlang.cli import cm

ROOT = Path(__file__).parents[2]
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
NAMES = [
    "<script>alert(1)</script>",
    "$5 or $x^{",
    "a \"b\" 'c'",
    "R&D &amp;",
    r"back\slash\n",
    "</pre></svg>",
]
AWKWARD = "\n".join(
    [
        'title = "</title><script>alert(2)</script>"',
        *(f"concept `{name}` = 0.3" for name in NAMES),
        *(f"`{cause}` -> `{effect}` : 0.4..0.8" for cause, effect in pairwise(NAMES)),
        f'scenario `"><img src=x>` {{ hold `{NAMES[0]}` = 1 }}',
    ]
)
PLAN = """rule = dendritic
periods = 2026..2028
concept projects = 20
concept papers "Papers" = 400
projects -> papers : 8 after 1
goal more {
  reach papers >= 480
  lever projects step 0..6 cost 3
}
"""


class Page(HTMLParser):
    """`texts` has the words of each element, by its tag."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], {}
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        if self.tags:
            self.texts.setdefault(self.tags[-1], []).append(data.strip())


def report_of(text, folder):
    (folder / "model.cm").write_text(text, encoding="utf-8")
    cmlang.load(folder / "model.cm").report(folder / "model.html")
    return (folder / "model.html").read_text(encoding="utf-8")


def words(html):
    return re.sub("<[^>]*>", "", html)


def assert_names_are_text_and_nothing_is_fetched(html):
    page = Page(html)
    assert not {"script", "img", "link", "iframe", "object", "embed", "image"} & set(page.tags)
    for name in NAMES:
        assert name in page.texts["td"]
        assert name in "".join(page.texts["text"])
        assert f"concept `{name}`" in "".join(page.texts["pre"])
    assert not [name for name, _ in page.attributes if name.startswith("on")]
    targets = [value for name, value in page.attributes if name in ("href", "xlink:href", "src")]
    targets += re.findall(r"url\((.*?)\)", html)
    assert targets
    assert set(targets) <= {f"#{value}" for name, value in page.attributes if name == "id"}
    assert "@import" not in html


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    report_of(AWKWARD, folder := tmp_path_factory.mktemp("awkward"))
    return folder / "model.html"


def test_awkward_names_stay_text_in_the_file(awkward):
    assert_names_are_text_and_nothing_is_fetched(awkward.read_text(encoding="utf-8"))


@pytest.mark.skipif(not CHROMIUM, reason="there is no Chromium on PATH")
def test_awkward_names_stay_text_in_a_browser(awkward, tmp_path):
    # Chromium's sandbox does not start as root.
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    options = [
        "--headless",
        "--disable-gpu",
        "--disable-background-networking",
        f"--user-data-dir={tmp_path}",
    ]
    command = [CHROMIUM, *options, *as_root, "--dump-dom", awkward.as_uri()]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    assert_names_are_text_and_nothing_is_fetched(done.stdout)


def test_the_page_has_no_path_and_is_the_same_from_any_folder_and_process(tmp_path):
    pages = []
    for seed in "12":
        (folder := tmp_path / f"private{seed}").mkdir()
        (folder / "part.cm").write_text("concept a, lonely\n")
        (folder / "d.csv").write_text("a,b\n0.1,0.52\n0.5,0.61\n0.9,0.73\n0.3,0.55\n")
        model = 'use std.terms\nuse "part.cm"\ndata d = "d.csv"\nconcept b\na -> b : 0.2..0.6\nexpect b > 2\n'
        (folder / "m.cm").write_text(model)
        command = [sys.executable, "-m", "cmlang", "report", folder / "m.cm", "--seed", "7"]
        done = subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True)
        assert done.returncode == 1, done.stderr
        pages.append((folder / "m.html").read_text(encoding="utf-8"))
    assert pages[0] == pages[1]
    assert not [path for path in (tmp_path.name, "private", str(ROOT), sys.prefix) if path in pages[0]]
    for shown in ("lonely has no links", "An expectation is missed", "concept a, lonely", "--seed 7"):
        assert shown in pages[0]


def test_only_an_earlier_report_is_replaced_without_force(tmp_path):
    (path := tmp_path / "page.html").write_text("<!doctype html>mine")
    with pytest.raises(cmlang.CmError, match="exists already"):
        cmlang.loads("concept first").report(path)
    assert path.read_text() == "<!doctype html>mine"
    cmlang.loads("concept first").report(path, force=True)
    cmlang.loads("concept second").report(path)
    assert "concept second" in path.read_text(encoding="utf-8")


def test_not_even_force_replaces_the_model(tmp_path):
    (path := tmp_path / "m.cm").write_text("concept a")
    done = CliRunner().invoke(cm, ["report", str(path), "-o", str(path), "--force"])
    assert "is part of the model" in str(done.exception)
    assert path.read_text() == "concept a"


def test_a_goal_is_named_by_its_aim_and_comes_before_the_baseline(tmp_path):
    text = words(report_of(PLAN, tmp_path))
    # 80 papers take 10 projects, at 3 each.
    assert "A plan that costs 30 brings Papers to 480 by 2028." in text
    assert text.index("Goal more: Papers ≥ 480 in 2028") < text.rindex("Baseline")


def test_a_plan_that_misses_its_goal_is_not_shown_as_one_that_meets_it(tmp_path):
    text = words(report_of(PLAN.replace("480", "9000"), tmp_path))
    assert "No plan can meet this goal." in text
    assert "with the closest plan" in text
    assert "with the plan" not in text


def test_a_sweep_says_what_its_budgets_buy(tmp_path):
    text = words(
        report_of(PLAN.replace("reach papers >= 480", "maximize papers\nvary budget = 3, 6"), tmp_path)
    )
    assert "The plans cost 3 to 6, and Papers ends at 408 to 416." in text
    assert "What each budget buys." in text


def test_a_sweep_with_no_plan_shows_how_close_it_comes(tmp_path):
    html = report_of(PLAN.replace("480", "9000\nvary budget = 3, 6"), tmp_path)
    assert "No plan was found in 2 of them." in html
    assert "A cross marks a case that misses its goal" in html


def test_a_sweep_with_one_plan_names_it(tmp_path):
    text = words(report_of(PLAN.replace("480", "416\nvary budget = 3, 60"), tmp_path))
    assert "No plan was found for budget = 3. The plan for budget = 60 costs 6." in text


def test_a_finding_says_when_its_direction_is_in_doubt(tmp_path):
    model = "concept a, b, c\na -> b : -0.2..0.6\na -> c : 0.5..0.6\nscenario s { hold a = 1 }"
    finding = re.search("With a at 1, .*", words(report_of(model, tmp_path)))[0]
    (chance,) = re.findall(r"b \S+ \(chance: ([\d.]+)% up\)", finding)
    assert float(chance) == pytest.approx(100 * 0.6 / 0.8, abs=3)
    assert finding.count("chance") == 1


def test_a_wide_table_goes_on_below_and_loses_no_column(tmp_path):
    html = report_of(PLAN.replace("2028", "2055"), tmp_path)
    headers = [row for row in re.findall("<thead>(.*?)</thead>", html) if "Raise by" in row]
    assert max(row.count("<th") for row in headers) <= 12
    assert re.findall(r">(20\d\d)<", "".join(headers)) == [str(year) for year in range(2026, 2056)]


@pytest.mark.parametrize("model", ["", "concept a", "concept a, b", "concept a\na -> a : 1"])
def test_the_smallest_models_have_a_page(model, tmp_path):
    assert ("<svg" in report_of(model, tmp_path)) == bool(model)


def test_networks_alone_have_their_figures_and_no_map(tmp_path):
    cmlang.load(ROOT / "models" / "sunspots" / "cycle.cm").report(tmp_path / "page.html")
    text = words((tmp_path / "page.html").read_text(encoding="utf-8"))
    assert "Fitted against observed" in text
    assert "each class were taken for" in text
    assert "The map" not in text


def test_models_and_results_show_themselves_in_a_notebook():
    model = cmlang.loads(AWKWARD, set={"samples": 0})
    for html in (model._repr_html_(), model.run()._repr_html_()):
        page = Page(html)
        assert not {"script", "img", "html"} & set(page.tags)
        assert all(name in "".join(page.texts["text"]) for name in NAMES)


def test_models_and_results_convert_to_pandas():
    model = cmlang.loads(PLAN)
    assert model.to_pandas().iloc[:, :4].values.tolist() == [["projects", "papers", 8, 1]]
    table = model.run().to_pandas()
    assert table.query("block == 'more' and quantity == 'step'").value.sum() == pytest.approx(10)
    assert table[table.block.isna()].query("quantity == 'value'").value.tolist() == [20, 400]
