import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cmlang import CmError
from cmlang.ir.settings import Squash
from cmlang.networks.mlp.layers import Shape
from cmlang.networks.storage import load
from tests.networks.learners import model_of, sample, trained, write

SAVED = Path(__file__).parent / "format_1"
NUMBER, CLASS = "predict y from a, b, soil", "classify ok from a, b, soil"
PERCEPTRON = "hidden = 0\nsquash = bivalent"
SQUASHES = [Squash("tanh"), Squash("tanh", 0.4), Squash("sigmoid"), Squash("sigmoid", 3), Squash("linear")]
DEPTHS = [(3, 2), (3, 4, 1), (1, 1, 1), (3, 4, 1, 2), (2, 3, 2, 4, 3)]
METHODS = ["train = lm", "train = adam"]


def curved(rows=400, noise=0.1):
    random = np.random.default_rng(1)
    table = pd.DataFrame(random.uniform(-2, 2, (rows, 2)), columns=["a", "b"])
    return table.assign(y=np.sin(table.a) + table.a * table.b / 2 + noise * random.normal(size=rows))


def predicted(network, name="y", *new):
    return network.predict(*new).data["predictions"][name]


def state_of(network, folder):
    network.save(folder / "net.json", force=True)
    return load(folder / "net.json").state


def slopes(function, parameters):
    """Central differences, as copies x parameters x ..."""
    steps = 1e-6 * np.eye(parameters.shape[1])
    return np.stack([function(parameters + step) - function(parameters - step) for step in steps], 1) / 2e-6


@pytest.mark.parametrize("sizes", DEPTHS)
@pytest.mark.parametrize("squash", SQUASHES, ids=str)
@pytest.mark.parametrize("softmax", [False, True])
def test_derivatives_agree_with_finite_differences(sizes, squash, softmax):
    shape, random = Shape(sizes, squash, softmax), np.random.default_rng(0)
    parameters, x = random.normal(size=(2, shape.length)), random.normal(size=(sizes[0], 5))
    y = np.eye(sizes[-1])[random.integers(sizes[-1], size=5)].T
    values = shape.forward(parameters, x)
    errors = (values[-1] - y) * (1 if softmax else 2 / len(y))
    expected = slopes(lambda moved: shape.losses(shape.forward(moved, x)[-1], y), parameters)
    np.testing.assert_allclose(shape.jacobian(parameters, values, errors), expected, atol=1e-6)
    np.testing.assert_allclose(shape.gradient(parameters, values, errors), expected.sum(axis=2), atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("lines", ["", "hidden = 12\nsquash = sigmoid", "hidden = 6, 5", "hidden = 7, 6, 5"])
def test_a_curve_is_learned_to_near_its_noise(tmp_path, method, lines):
    result = trained(tmp_path, curved(), "mlp", "predict y from a, b", method, lines).data
    assert result["test"]["rmse"] < 0.14
    assert result["method"] == method.split()[-1]


def test_a_wave_is_not_taken_for_noise(tmp_path):
    table = curved().assign(y=lambda t: np.sin(5 * t.a))
    assert trained(tmp_path, table, "mlp", "predict y from a").data["test"]["r2"] > 0.95


@pytest.mark.parametrize("lines", ["hidden = 0", "hidden = 3\nsquash = linear"])
def test_linear_units_give_least_squares(tmp_path, lines):
    table = sample(500)
    network = trained(tmp_path, table, "mlp", "predict y from a, b", "test = 0", "validate = 0", lines)
    x = np.c_[table.a, table.b, np.ones(500)]
    assert predicted(network) == pytest.approx(x @ np.linalg.lstsq(x, table.y)[0], abs=0.03)


@pytest.mark.parametrize("method", METHODS)
def test_several_targets_in_different_units(tmp_path, method):
    table = curved(noise=0).assign(z=lambda t: 1e6 * (t.a - t.b**2))
    network = trained(tmp_path, table, "mlp", "predict y, z from a, b", "hidden = 12", method)
    for name in "yz":
        assert (predicted(network, name) - table[name]).std() < 0.1 * table[name].std()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("classes", [2, 4])
def test_classes_that_no_line_parts(tmp_path, method, classes):
    table = curved().query("abs(a) > 0.15 and abs(b) > 0.15")
    table = table.assign(
        ok=np.array(list("pqqp" if classes == 2 else "pqrs"))[2 * (table.a > 0) + (table.b > 0)]
    )
    result = trained(tmp_path, table, "mlp", "classify ok from a, b", method).data
    assert len(result["classes"]) == classes
    assert result["test"]["accuracy"] > 0.95


@pytest.mark.parametrize("method", METHODS)
def test_early_stopping_keeps_the_best_epoch(tmp_path, method):
    table = curved(100, noise=3).assign(year=range(1900, 2000))
    network = trained(tmp_path, table, "mlp", "predict y from a, b", "hidden = 20", "epochs = 999", method)
    history = network.data["validation_history"]
    assert len(history) == len(network.data["history"]) == network.data["epochs"] < 999
    held = (predicted(network) - table.y)[64:80]
    assert np.sqrt((held**2).mean()) == pytest.approx(min(history), rel=1e-4)
    assert min(history) < history[-1]


def test_more_restarts_never_validate_worse(tmp_path):
    least = [
        min(
            trained(tmp_path, curved(), "mlp", "predict y from a, b", "hidden = 2", line).data[
                "validation_history"
            ]
        )
        for line in ("restarts = 1", "restarts = 3", "restarts = 9")
    ]
    assert least[0] + 1e-9 > least[1] > least[2] - 1e-9
    assert least[0] > least[2]


@pytest.mark.parametrize("lines", [*(f"{NUMBER}\n{each}" for each in METHODS), f"{CLASS}\n{PERCEPTRON}"])
def test_weights_keep_their_bounds(tmp_path, lines):
    state = state_of(trained(tmp_path, sample(), "mlp", lines, "weights = 0.1..0.3"), tmp_path)
    layers = Shape(state["sizes"], Squash("tanh"), False).layers(state["parameters"][None])
    weights = np.concatenate([layer[:, :, :-1].ravel() for layer in layers])
    assert 0.1 <= weights.min() < weights.max() <= 0.3


@pytest.mark.parametrize("rule", [all, any, lambda bits: sum(bits) >= 2, lambda bits: bits[0] + 2 * bits[1]])
def test_the_perceptron_parts_what_planes_can(tmp_path, rule):
    table = pd.DataFrame(itertools.product([0, 1], repeat=3), columns=["a", "b", "c"])
    table["ok"] = [f"class {rule(bits)}" for bits in table.to_numpy().tolist()]
    network = trained(
        tmp_path, table, "mlp", "classify ok from a, b, c", PERCEPTRON, "test = 0", "validate = 0"
    )
    assert (network.data["method"], predicted(network, "ok")) == ("perceptron", table.ok.tolist())


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (f"{CLASS}\nsquash = bivalent", "selective"),
        (f"{NUMBER}\n{PERCEPTRON}", "give classes"),
        (f"{CLASS}\n{PERCEPTRON}\ntrain = lm", "perceptron rule"),
        (f"{NUMBER}\nsquash = trivalent", "no trivalent units"),
        (f"{NUMBER}\nhidden = 4, 0", "at least one unit"),
        (f"{NUMBER}\nhidden = 200, 200\ntrain = lm", "train = adam"),
        (f"{NUMBER}\nvalidate = 48", "no row to learn from"),
    ],
)
def test_refusals(tmp_path, lines, message):
    with pytest.raises(CmError, match=message):
        trained(tmp_path, sample(), "mlp", lines)


@pytest.mark.parametrize("lines", [NUMBER, CLASS, f"{CLASS}\n{PERCEPTRON}"])
def test_the_test_rows_change_nothing_learned(tmp_path, lines):
    table = sample().assign(year=range(1950, 2010))
    other = pd.concat([table[:48], sample(12, seed=5).assign(year=range(1998, 2010), a=99)])
    first, second = (state_of(trained(tmp_path, each, "mlp", lines), tmp_path) for each in (table, other))
    np.testing.assert_equal(first, second)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_units_change_no_prediction(tmp_path, method, unit):
    table = sample()
    other = table.assign(a=(table.a + 273) * unit, b=table.b / unit, y=(table.y - 40) * unit)
    first, second = (predicted(trained(tmp_path, each, "mlp", NUMBER, method)) for each in (table, other))
    assert np.array(second) / unit + 40 == pytest.approx(first, abs=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_constant_columns(tmp_path, method):
    constant = trained(tmp_path, sample().assign(y=7e-9), "mlp", NUMBER, method)
    assert predicted(constant) == pytest.approx([7e-9] * 60, rel=1e-9, abs=0)
    table = sample(200).assign(b=3, y=lambda t: 2 * t.a)
    assert trained(tmp_path, table, "mlp", NUMBER, method).data["test"]["r2"] > 0.98


def test_a_rare_class_is_found(tmp_path):
    table = curved(300).assign(ok="common")
    table.loc[:9, ["a", "ok"]] = 4, "rare"
    assert predicted(trained(tmp_path, table, "mlp", "classify ok from a, b"), "ok") == table.ok.tolist()


@pytest.mark.parametrize("lines", [f"{NUMBER}\nsquash = sigmoid(2)", CLASS, f"{CLASS}\n{PERCEPTRON}"])
def test_a_saved_network_answers_as_before(tmp_path, lines):
    network, new = trained(tmp_path, sample(), "mlp", lines), write(tmp_path / "new.csv", sample(9, seed=1))
    network.save(tmp_path / "net.json")
    saved = model_of(tmp_path, sample(seed=2), "mlp", lines).network("net", load=tmp_path / "net.json")
    assert saved.predict(new).data == network.predict(new).data


def test_a_file_of_format_1_still_opens(tmp_path):
    """The expected answers are worked out here from the file's own weights."""
    table, (_, coding, state, _) = pd.read_csv(SAVED / "rows.csv"), load(SAVED / "mlp.json")
    hidden, last = state["parameters"][:9].reshape(3, 3), state["parameters"][9:]
    z = (table[["a", "b"]].to_numpy() - coding.centre) / coding.scale
    outputs = np.tanh(z @ hidden[:, :2].T + hidden[:, 2]) @ last[:3] + last[3]
    saved = model_of(tmp_path, table, "mlp", "predict y from a, b").network("net", load=SAVED / "mlp.json")
    assert repr(saved)
    assert predicted(saved) == pytest.approx(coding.target_centre + coding.target_scale * outputs)
