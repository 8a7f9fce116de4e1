import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import hadamard

from cmlang import CmError
from cmlang.networks.memories.recall import steps
from tests.networks.learners import model_of, trained, warnings_of, write

SAVED = Path(__file__).parent / "format_1"
LEFT, RIGHT = [f"a{at}" for at in range(16)], [f"b{at}" for at in range(8)]
LINES = {
    "hopfield": f"inputs = {', '.join(LEFT + RIGHT)}",
    "bam": f"predict {', '.join(RIGHT)} from {', '.join(LEFT)}",
}
# Orthogonal on each side, so each is stable. The first column of each side never changes.
SIGNS = np.hstack([hadamard(16)[[1, 6, 11]], hadamard(8)[[1, 2, 4]]])
CODES = [(0, 1), (-1, 1), ("no", "yes")]


def table_of(signs, code=(0, 1)):
    table = pd.DataFrame(np.where(signs > 0, code[1], code[0]), columns=LEFT + RIGHT).astype(object)
    table.insert(0, "name", [f"case {chr(65 + at)}" for at in range(len(signs))])
    return table


def recall(network, folder, table):
    return pd.DataFrame(network.predict(write(folder / "new.csv", table)).data["predictions"])


def assert_recalls(found, table):
    assert found[LEFT + RIGHT].to_numpy().tolist() == table[LEFT + RIGHT].to_numpy().tolist()
    assert found.pattern.tolist() == table.name.tolist()


@pytest.mark.parametrize("sides", [[12], [7, 5]])
@pytest.mark.parametrize("seed", range(10))
def test_energy_never_rises(sides, seed):
    random, side = np.random.default_rng(seed), np.arange(12) < 7
    weights = np.triu(random.integers(-2, 3, (12, 12)), 1) * (
        1.0 if len(sides) == 1 else side[:, None] != side
    )
    weights, cues = 1.0 * (weights + weights.T), random.choice([-1.0, 0, 1], (50, 12))
    states = [cues, *(each.copy() for each in steps(weights, cues, sides))]
    energy = -np.einsum("sri,ij,srj->sr", states, weights, states) / 2
    assert (np.diff(energy, axis=0) <= 0).all()
    assert (states[-1] @ weights * states[-1] >= 0).all()


@pytest.mark.parametrize("code", CODES)
@pytest.mark.parametrize("kind", LINES)
def test_damaged_and_incomplete_rows_are_recalled(tmp_path, kind, code):
    table, signs = table_of(SIGNS, code), SIGNS.copy()
    model = model_of(tmp_path, table, kind, LINES[kind])
    network = model.network("net")
    assert (network.data["units"], network.data["unstable"]) == (24, [])
    signs[:, [1, 2]] *= -1
    found = recall(network, tmp_path, table_of(signs, code))
    assert_recalls(found, table)
    assert found.changed.tolist() == [2, 2, 2]
    gapped = table.copy()
    gapped.iloc[0, 1:8], gapped.iloc[1, 9:20], gapped.iloc[2, ::3] = None, None, None
    found = recall(network, tmp_path, gapped.drop(columns="name"))
    assert_recalls(found, table)
    assert found.changed.tolist() == [0, 0, 0]
    assert_recalls(recall(network, tmp_path, table.drop(columns=LEFT[:8] + RIGHT[:3])), table)
    assert "has no column a0, a1" in warnings_of(model)


@pytest.mark.parametrize("given", [LEFT, RIGHT, LEFT[:2] + RIGHT[2:5:2]])
def test_a_bam_recalls_from_either_side(tmp_path, given):
    table = table_of(SIGNS)
    network = trained(tmp_path, table, "bam", LINES["bam"])
    assert_recalls(recall(network, tmp_path, table[["name", *given]]), table)


def test_a_bam_has_targets_in_words_beside_numbers(tmp_path):
    table = table_of(SIGNS).assign(crop=["rye", "oats", "flax"], hire=["yes", "no", "yes"])
    model = model_of(tmp_path, table, "bam", f"predict crop, b1, hire from {', '.join(LEFT)}")
    model.network("net").save(tmp_path / "net.json")
    network = model.network("net", load=tmp_path / "net.json")
    assert network.data["targets"] == ["crop=oats", "crop=rye", "b1", "hire=yes"]
    assert network.data["train"]["rmse"] == 0
    found = recall(network, tmp_path, table[LEFT])
    assert (
        found[["crop", "b1", "hire"]].to_numpy().tolist() == table[["crop", "b1", "hire"]].to_numpy().tolist()
    )
    with pytest.raises(CmError, match="gives hire in words"):
        model_of(tmp_path, None, "bam", "predict hire from a1", top="concept a1\nconcept hire by net").run()


def test_a_bam_forecasts_words(tmp_path):
    network = trained(tmp_path, {"tide": ["ebb", "flood"] * 4}, "bam", "predict tide from lag(tide, 1)")
    assert network.predict(ahead=3).data["predictions"]["tide"] == ["ebb", "flood", "ebb"]


def test_a_bam_recalls_a_class_and_from_a_class(tmp_path):
    table = table_of(SIGNS, ("no", "yes")).assign(crop=["rye", "oats", "flax"])
    network = trained(tmp_path, table, "bam", f"classify crop from {', '.join(LEFT)}")
    assert network.data["train"]["accuracy"] == 1
    assert recall(network, tmp_path, table[LEFT]).crop.tolist() == table.crop.tolist()
    two = trained(tmp_path, table[:2], "bam", "classify crop from a1, a2, a4")
    found = recall(two, tmp_path, "crop\noats\nrye\n")
    assert (
        found[["a1", "a2", "a4"]].to_numpy().tolist()
        == table.loc[[1, 0], ["a1", "a2", "a4"]].to_numpy().tolist()
    )


def test_three_words_an_unknown_word_and_a_column_named_low(tmp_path):
    table = table_of(SIGNS).assign(low=["clay", "loam", "sand"])
    model = model_of(tmp_path, table, "hopfield", LINES["hopfield"] + ", low")
    found = recall(model.network("net"), tmp_path, table.assign(low=["peat", None, "clay"]))
    assert found.low.tolist() == table.low.tolist()
    assert '"peat"' in warnings_of(model)


@pytest.mark.parametrize("count", [7, 14])
@pytest.mark.parametrize("kind", LINES)
def test_the_unstable_are_those_that_brute_force_finds(tmp_path, kind, count):
    signs = np.random.default_rng(count).choice([-1, 1], (count, 24))
    table = table_of(signs)
    model = model_of(tmp_path, table, kind, LINES[kind])

    def pull(row, unit):
        others = [at for at in range(24) if (at != unit if kind == "hopfield" else (at < 16) != (unit < 16))]
        return sum(each[unit] * each[at] * row[at] for each in signs for at in others)

    lost = [
        table.name[at] for at, row in enumerate(signs) if any(pull(row, u) * row[u] < 0 for u in range(24))
    ]
    assert lost
    assert model.network("net").data["unstable"] == lost
    assert f"{len(lost)} of {count} stored patterns cannot be recalled" in warnings_of(model)


def test_projection_keeps_more_patterns(tmp_path):
    table = table_of(np.random.default_rng(14).choice([-1, 1], (14, 24)))
    network = trained(tmp_path, table, "hopfield", LINES["hopfield"], "train = projection")
    assert network.data["unstable"] == []
    assert_recalls(recall(network, tmp_path, table), table)


def test_faults(tmp_path):
    with pytest.raises(CmError, match="a1 has 0, 1 and 2"):
        trained(tmp_path, table_of(SIGNS).assign(a1=[0, 1, 2]), "hopfield", LINES["hopfield"])
    with pytest.raises(CmError, match="no row can be answered"):
        recall(trained(tmp_path, table_of(SIGNS), "bam", LINES["bam"]), tmp_path, "p,q\n1,0\n")


def test_the_command_gives_words(tmp_path):
    table = table_of(SIGNS, ("no", "yes"))
    model_of(tmp_path, table, "hopfield", LINES["hopfield"])
    write(tmp_path / "new.csv", table.loc[[1], ["name", *LEFT]])
    command = [sys.executable, "-m", "cmlang", "predict", "model.cm", "net", "new.csv"]
    words = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout.split()
    assert [word for word in words if word in ("no", "yes")] == table.loc[1, LEFT + RIGHT].tolist()


@pytest.mark.parametrize("kind", LINES)
def test_files_of_format_1_still_open(tmp_path, kind):
    """They stored SIGNS, and are never to be written again."""
    table = table_of(SIGNS, ("no", "yes"))
    if kind == "bam":
        table[RIGHT] = table_of(SIGNS)[RIGHT]
    network = model_of(tmp_path, table[:2], kind, LINES[kind]).network("net", load=SAVED / f"{kind}.json")
    assert "3 patterns in 24 units" in repr(network)
    assert_recalls(recall(network, tmp_path, table[LEFT]), table)


@pytest.mark.parametrize("rows", [2, 3])
def test_a_star_leaves_out_the_names_of_a_few_rows(tmp_path, rows):
    network = trained(tmp_path, table_of(SIGNS)[:rows], "hopfield", "inputs = *")
    assert network.data["inputs"] == LEFT + RIGHT
