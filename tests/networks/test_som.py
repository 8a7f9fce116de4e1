import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from cmlang import CmError
from cmlang.networks.distances import two_nearest
from cmlang.networks.som.grid import Grid
from cmlang.networks.som.showing import pictured
from cmlang.views.pictures.cells import shortened
from tests.networks.learners import model_of, sample, trained, write

SAVED = Path(__file__).parent / "format_1"
SIDES = [(3, 5), (6, 2), (1, 7), (7, 1), (1, 2), (2, 1)]
METHODS = ["train = batch", "train = online"]


def planted(count=4, each=30, seed=0):
    """Cluster k is high in column k. The columns' units differ widely."""
    truth = np.repeat(np.arange(count), each)
    x = 10 * np.eye(count)[truth] + np.random.default_rng(seed).normal(size=(len(truth), count))
    return pd.DataFrame(50 + x * 10.0 ** (3 * (np.arange(count) % 3))).add_prefix("x"), truth


def mapped(folder, table, *lines):
    network = trained(folder, table, "som", "inputs = *", *lines)
    assert repr(network)
    json.dumps(network.data, allow_nan=False)
    return network.data


def distances(result, table):
    """rows x units, by brute force."""
    scales = np.array([result["scales"][name] for name in result["inputs"]])
    weights = np.reshape(result["weights"], (-1, len(scales)))
    return cdist(table[result["inputs"]].to_numpy(float) / scales, weights / scales)


def cube(result, units):
    """Coordinates in which two units touch if none differs by more than 1."""
    row, column = np.divmod(units, result["grid"][1])
    slant = column - row // 2
    return np.array([row, slant, row + slant] if result["shape"] == "hex" else [row, column])


def of_rows(result, key):
    return np.array([row[key] for row in result["rows"]])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", ["square", "hex"])
@pytest.mark.parametrize("sides", SIDES)
def test_errors_units_and_u_matrix_follow_from_the_weights(tmp_path, sides, shape, method):
    table = sample()[["a", "b", "y"]] * [1, 100, 0.01]
    result = mapped(tmp_path, table, f"grid = {sides}", f"shape = {shape}", method, "epochs = 5")
    assert np.shape(result["weights"]) == (*sides, 3)
    first, second = (apart := distances(result, table)).argsort(axis=1)[:, :2].T
    assert result["quantization_error"] == pytest.approx(apart.min(axis=1).mean())
    steps = np.abs(cube(result, first) - cube(result, second)).max(axis=0)
    assert result["topographic_error"] == pytest.approx((steps > 1).mean())
    assert of_rows(result, "unit").tolist() == np.transpose(np.divmod(first, sides[1])).tolist()
    between = distances(result, pd.DataFrame(np.reshape(result["weights"], (-1, 3)), columns=table.columns))
    places = cube(result, np.arange(len(between))).T
    assert_allclose(
        np.ravel(result["u_matrix"]), between.mean(1, where=cdist(places, places, "chebyshev") == 1)
    )


def test_test_rows_are_scored_apart(tmp_path):
    table = sample()[["a", "b"]]
    result = mapped(tmp_path, table, "test = 15")
    total = 45 * result["quantization_error"] + 15 * result["test"]["quantization_error"]
    assert total == pytest.approx(distances(result, table).min(axis=1).sum())


def test_hexagonal_neighbours_are_all_at_one_distance():
    grid = Grid(5, 6, hexagonal=True)
    one, other = grid.pairs(corners=True)
    assert_allclose(np.linalg.norm(grid.places[one] - grid.places[other], axis=1), 1)
    assert (np.bincount(np.append(one, other)).reshape(5, 6)[1:-1, 1:-1] == 6).all()


@pytest.mark.parametrize("hexagonal", [False, True])
@pytest.mark.parametrize("sides", SIDES)
@pytest.mark.parametrize("width", [0.4, 3])
def test_smoothing_is_a_gaussian(sides, hexagonal, width):
    grid = Grid(*sides, hexagonal)
    values = np.random.default_rng(0).random((grid.units, 3))
    gaussian = np.exp(-cdist(grid.places, grid.places, "sqeuclidean") / (2 * width**2))
    assert_allclose(grid.smoothed(values, width), gaussian @ values)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("count", [2, 3, 5, 7])
def test_planted_clusters_are_found_and_portrayed(tmp_path, count, method):
    table, truth = planted(count)
    result = mapped(tmp_path, table, method)
    found = of_rows(result, "cluster")
    assert len(result["clusters"]) == len(set(zip(truth, found, strict=True))) == count
    for cluster in result["clusters"]:
        own = found == cluster["cluster"]
        assert (cluster["size"], cluster["high"]) == (30, [f"x{truth[own][0]}"])
        assert cluster["means"] == pytest.approx(table[own].mean().to_dict())


def test_a_large_table_keeps_its_small_cluster_in_little_memory(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(20_000, 3)).round(3), columns=list("abc"))
    table.loc[:199, "a"] += 40
    model = model_of(tmp_path, table, "som", "inputs = *", "grid = (40, 40)", "clusters = 5", "epochs = 8")
    tracemalloc.start()
    result = model.network("net").data
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 1_600 * 4 / 3
    found = of_rows(result, "cluster")
    assert set(found[:200]).isdisjoint(found[200:])


@pytest.mark.parametrize("count", [1, 3, 9])
def test_the_number_of_clusters_can_be_set(tmp_path, count):
    sizes = [each["size"] for each in mapped(tmp_path, planted()[0], f"clusters = {count}")["clusters"]]
    assert (len(sizes), sum(sizes)) == (count, 120)
    assert sizes == sorted(sizes, reverse=True)


def test_cm_predict_places_new_rows(tmp_path):
    result, new = mapped(tmp_path, planted()[0]), planted(each=3, seed=1)[0]
    words = ["predict", tmp_path / "model.cm", "net", write(tmp_path / "new.csv", new), "--json"]
    found = json.loads(subprocess.check_output([sys.executable, "-m", "cmlang", *words]))["predictions"]
    units = (apart := distances(result, new)).argmin(axis=1)
    assert [found["unit row"], found["unit column"]] == np.array(np.divmod(units, result["grid"][1])).tolist()
    assert found["cluster"] == np.ravel(result["unit_clusters"])[units].tolist()
    assert_allclose(found["distance"], apart.min(axis=1))


def test_a_file_of_format_1_still_opens(tmp_path):
    table = pd.read_csv(SAVED / "rows.csv")
    saved = model_of(tmp_path, table, "som", "inputs = a, b, y").network("net", load=SAVED / "som.json")
    assert repr(saved)
    assert_allclose(saved.predict().data["predictions"]["distance"], distances(saved.data, table).min(axis=1))


def test_words_are_portrayed_by_their_shares(tmp_path):
    table = sample()[["a", "soil"]]
    result = mapped(tmp_path, table, "clusters = 3")
    for cluster in result["clusters"]:
        shares = pd.get_dummies(table.soil)[of_rows(result, "cluster") == cluster["cluster"]].mean()
        means = {name: mean for name, mean in cluster["means"].items() if name != "a"}
        assert len(means) == 3
        for word, share in shares.items():
            assert [mean for name, mean in means.items() if word in name] == [pytest.approx(share, abs=1e-9)]


@pytest.mark.parametrize("scale", ["scale = yes", "scale = no"])
@pytest.mark.parametrize("method", METHODS)
class TestOddData:
    @pytest.mark.parametrize("constant", [0, 0.1, 1e15])
    def test_a_constant_column_changes_nothing(self, tmp_path, method, scale, constant):
        table = sample()[["a", "b"]]
        plain, result = (mapped(tmp_path, t, method, scale) for t in (table, table.assign(c=constant)))
        assert_allclose(np.array(result["weights"])[:, :, 2], constant)
        assert result["quantization_error"] == pytest.approx(plain["quantization_error"], rel=1e-3)

    def test_two_rows(self, tmp_path, method, scale):
        result = mapped(tmp_path, "a,b\n1,5\n2,9\n", method, scale, "clusters = 4")
        assert sorted(each["means"]["b"] for each in result["clusters"]) == pytest.approx([5, 9])

    def test_all_rows_equal(self, tmp_path, method, scale):
        result = mapped(tmp_path, "a,b\n" + "0.1,7\n" * 9, method, scale)
        assert result["quantization_error"] == pytest.approx(0)
        assert [each["means"] for each in result["clusters"]] == [pytest.approx({"a": 0.1, "b": 7})]

    @pytest.mark.parametrize("factor", [2.0**300, 2.0**-300])
    def test_units_do_not_matter(self, tmp_path, method, scale, factor):
        table = sample()[["a", "b"]]
        plain, result = (mapped(tmp_path, t, method, scale) for t in (table, table * factor))
        assert result["rows"] == plain["rows"]
        assert_allclose(np.array(result["weights"]) / factor, plain["weights"], atol=1e-5)


def test_without_scaling_the_widest_column_rules(tmp_path):
    table = pd.DataFrame({"wide": np.tile([0, 1000], 20), "narrow": np.repeat([0, 1], 20)})
    result = mapped(tmp_path, table, "scale = no", "clusters = 2")
    assert result["scales"] == {"wide": 1, "narrow": 1}
    assert sorted(each["means"]["wide"] for each in result["clusters"]) == pytest.approx([0, 1000])
    assert result["quantization_error"] == pytest.approx(distances(result, table).min(axis=1).mean())


def test_the_seed_decides_the_map(tmp_path):
    one, same, other = (mapped(tmp_path, sample(), METHODS[1], f"seed = {seed}") for seed in (1, 1, 2))
    assert one == same
    assert one["weights"] != other["weights"]


@pytest.mark.parametrize("sides", [(1, 1), (300, 300)])
def test_a_grid_of_too_few_or_too_many_units_is_refused(tmp_path, sides):
    with pytest.raises(CmError, match="a grid has from 2 units"):
        mapped(tmp_path, sample(), f"grid = {sides}")


def test_a_small_table_lists_its_rows(tmp_path):
    network = trained(tmp_path, "town,a,b\nAsh,1,5\nElm,2,9\nOak,7,1\n", "som", "inputs = a, b")
    lines = [line.split() for line in repr(network).splitlines()]
    for row in network.data["rows"]:
        assert [row["name"], *map(str, [row["cluster"], *row["unit"]])] in lines


def test_the_atlas_of_many_inputs_keeps_those_that_part_the_clusters(tmp_path):
    table, truth = (
        pd.DataFrame(np.random.default_rng(0).normal(size=(120, 40))).add_prefix("x"),
        planted(2, 60)[1],
    )
    table.iloc[:, -8:] += 9 * truth[:, None]
    charts = pictured(mapped(tmp_path, table, "clusters = 2"))
    assert set(table.columns[-8:]) < {panel.title for chart in charts for panel in chart.panels}


def test_shortened_names_stay_apart():
    names = [
        "North Dakota",
        "North Carolina",
        "South Dakota",
        "Mississippi",
        "Missouri",
        "Station-101",
        "Station-102",
    ]
    short = {shortened(name, 9) for name in names}
    assert len(short) == len(names)
    assert max(map(len, short)) <= 9


@pytest.mark.parametrize("apart", [0, 1e3, 1e5])
def test_the_two_nearest_units_are_exact_where_single_precision_is_not(apart):
    random = np.random.default_rng(0)
    x, centres = (random.normal(size=(n, 3)) + apart * random.choice([-1, 1], (n, 1)) for n in (500, 40))
    assert (cdist(x, centres).argsort(axis=1)[:, :2] == two_nearest(x, centres).T).all()
