import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cmlang
from cmlang import CmError
from tests.networks.learners import model_of, trained, write

SAVED = Path(__file__).parent / "format_1"
BITS = list("abcdef")
EVERY_CODE = pd.DataFrame(product([0, 1], repeat=6), columns=BITS)
# Any two differ in 3 bits or more. Some are subsets of others, and f is always 0.
CODES = {"none": (0, 0, 0, 0, 0, 0), "left": (1, 1, 1, 0, 0, 0), "right": (0, 0, 1, 1, 1, 0)}
CURVE = "predict y from a, b, c", "test = 40"
SHAPED = {
    "selective": ("selective", *CURVE),
    "anfis": ("anfis", *CURVE),
    "ensemble": ("ensemble", *CURVE, "selective one { copies = 2 }", "anfis two { copies = 2 }"),
}


def curved(rows=200, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.uniform(-2, 2, (rows, 3)), columns=["a", "b", "c"])
    return table.assign(y=table.a**2 + np.tanh(2 * table.b) + 0.05 * random.normal(size=rows))


def answers(network, table=None, name="y"):
    return network.predict(table).data["predictions"][name]


def recogniser(folder, *lines):
    table = pd.DataFrame(CODES.values(), columns=BITS).assign(y=list(CODES))
    return trained(folder, table, "selective", "classify y from *", *lines)


@pytest.mark.parametrize("tolerance", [0, 1, 2, 6])
def test_a_code_admits_as_many_wrong_bits_as_the_tolerance(tmp_path, tolerance):
    network = recogniser(tmp_path, "test = 0", f"tolerance = {tolerance}")
    found = answers(network, write(tmp_path / "new.csv", EVERY_CODE))
    for bits, answer in zip(EVERY_CODE.to_numpy(), found, strict=True):
        wrong = {name: (bits != code).sum() for name, code in CODES.items()}
        nearest = [name for name in CODES if wrong[name] == min(wrong.values()) <= tolerance]
        assert answer in (nearest or [None])


def test_a_recogniser_says_that_test_rows_are_not_stored(tmp_path):
    network = recogniser(tmp_path, "test = 1")
    assert answers(network).count(None) == 1
    assert "test = 0" in repr(network)
    assert "test = 0" not in repr(recogniser(tmp_path, "test = 0"))


def test_a_neuron_is_excited_by_its_ones_and_inhibited_by_its_zeros(tmp_path):
    network = recogniser(tmp_path, "test = 0")
    left = {"exciting": ["a", "b", "c"], "inhibiting": ["d", "e", "f"], "class": "left"}
    assert left in network.data["clusters"]
    assert "excited by a, b and c, and inhibited by d, e and f. It means left." in repr(network)


def test_the_command_gives_no_class_to_an_unknown_code(tmp_path):
    recogniser(tmp_path, "test = 0")
    write(tmp_path / "new.csv", "a,b,c,d,e,f\n1,1,1,0,0,0\n1,1,1,1,1,1\n")
    command = [sys.executable, "-m", "cmlang", "predict", "model.cm", "net", "new.csv"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert [done.stdout.count(name) for name in CODES] == [0, 1, 0]


def test_a_tolerance_needs_codes(tmp_path):
    with pytest.raises(CmError, match="codes of 0 and 1"):
        trained(tmp_path, curved(), "selective", *CURVE, "tolerance = 1")


def test_the_clusters_alone_give_the_predictions(tmp_path):
    """The answers lie in the span of the inputs and of tanh(c.z / sd - theta), with c of -1, 0 and 1."""
    table = curved()
    network = trained(tmp_path, table, "selective", CURVE[0], "test = 0", "validate = 0", "hidden = 8")
    z = ((table - table.mean()) / table.std(ddof=0)).drop(columns="y").assign(one=1.0)
    for at, neuron in enumerate(network.data["clusters"]):
        sums = z[neuron["exciting"]].sum(axis=1) - z[neuron["inhibiting"]].sum(axis=1)
        z[at] = np.tanh(sums / sums.std(ddof=0) - neuron["threshold"])
    assert z.shape[1] == 12
    assert_allclose(z @ np.linalg.lstsq(z, answers(network))[0], answers(network), atol=1e-8)


def test_classes_of_numbers_are_learned(tmp_path):
    table = curved(400).assign(y=lambda t: np.where(t.a.abs() > 1, "outer", "inner"))
    assert trained(tmp_path, table, "selective", "classify y from a, b, c").data["test"]["accuracy"] > 0.9


@pytest.mark.parametrize("kind", SHAPED)
def test_the_test_rows_change_nothing_learned(tmp_path, kind):
    table, new = curved().assign(t=range(200)), write(tmp_path / "new.csv", curved(9, 1).assign(t=range(9)))
    first = trained(tmp_path, table, *SHAPED[kind], data="index = t")
    assert first.data["test"]["rmse"] < 0.2
    table.loc[160:, ["a", "b", "c", "y"]] *= -50
    assert answers(trained(tmp_path, table, *SHAPED[kind], data="index = t"), new) == answers(first, new)


@pytest.mark.parametrize("kind", [*SHAPED, "codes", "no neurons"])
def test_a_saved_network_predicts_as_before(tmp_path, kind):
    if kind == "codes":
        network, new = recogniser(tmp_path, "test = 0", "tolerance = 1"), EVERY_CODE
    else:
        lines = SHAPED.get(kind, ("selective", *CURVE, "hidden = 0"))
        network, new = trained(tmp_path, curved(), *lines), curved(9, 1)
    network.save(tmp_path / "net.json")
    loaded = cmlang.load(tmp_path / "model.cm").network("net", load=tmp_path / "net.json")
    assert answers(loaded, write(tmp_path / "new.csv", new)) == answers(network, tmp_path / "new.csv")


@pytest.mark.parametrize("kind", ["selective", "anfis"])
def test_files_of_format_1_still_open(tmp_path, kind):
    """They learned y = a^2 + tanh(2 b), and are never to be written again."""
    table = curved(50, seed=2)
    network = model_of(tmp_path, table, *SHAPED[kind]).network("net", load=SAVED / f"{kind}.json")
    assert repr(network)
    assert_allclose(answers(network), table.a**2 + np.tanh(2 * table.b), atol=0.25)


@pytest.mark.parametrize("kind", SHAPED)
class TestOddData:
    def learned(self, folder, table, kind, inputs="*"):
        name, _, _, *members = SHAPED[kind]
        network = trained(folder, table, name, f"predict y from {inputs}", *members)
        assert repr(network)
        return np.array(answers(network))

    def test_a_constant_target(self, tmp_path, kind):
        assert_allclose(self.learned(tmp_path, curved(40).assign(y=0.1), kind), 0.1)

    @pytest.mark.parametrize("c", [0, 0.1, "a"])
    def test_a_constant_or_repeated_input(self, tmp_path, kind, c):
        table = curved().assign(c=lambda t: t.get(c, c))
        assert (self.learned(tmp_path, table, kind) - table.y).std() < 0.15

    def test_only_constant_inputs(self, tmp_path, kind):
        table = curved(40).assign(c=3)
        assert_allclose(self.learned(tmp_path, table, kind, "c"), table.y.mean(), atol=table.y.std() / 2)

    def test_one_input(self, tmp_path, kind):
        table = curved().assign(y=lambda t: t.a**2)
        assert_allclose(self.learned(tmp_path, table, kind, "a"), table.y, atol=0.1)

    @pytest.mark.parametrize("rows", [4, 6])
    def test_few_rows(self, tmp_path, kind, rows):
        table = curved(rows).assign(y=lambda t: 2 * t.a + 1)
        assert_allclose(self.learned(tmp_path, table, kind, "a"), table.y, atol=1e-3)

    def test_units(self, tmp_path, kind):
        table = curved()
        plain = self.learned(tmp_path, table, kind)
        assert_allclose(self.learned(tmp_path, table * [1e14, 1e-14, 1, 1e12], kind) / 1e12, plain, atol=1e-4)


@pytest.mark.parametrize("lines", [["selective"], ["anfis", "epochs = 5"]])
def test_long_tables(tmp_path, lines):
    """Longer than the part that neurons and sets are chosen on, and sorted."""
    table = curved(9_000).sort_values("a").assign(y=lambda t: t.a**2)
    assert_allclose(answers(trained(tmp_path, table, *lines, "predict y from a")), table.y, atol=0.1)
