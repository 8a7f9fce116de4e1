"""rbf, pnn and elman."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from cmlang import CmError
from cmlang.networks import pnn
from cmlang.networks.elman import Recurrent
from cmlang.networks.storage import load
from tests.networks.learners import model_of, trained, write

SAVED = Path(__file__).parent / "format_1"
SETTINGS = {"rbf": "hidden = 30", "pnn": "", "elman": "hidden = 3\nmemory = 3\nepochs = 30\nrestarts = 2"}
NUMBER, CLASS, TIMED = "predict y from a, b", "classify ok from a, b", {"data": "index = t"}
each_kind = pytest.mark.parametrize("kind", SETTINGS)


def curved(rows=200, seed=0):
    a, b = np.random.default_rng([7, seed]).uniform(-1, 1, (2, rows))
    y = 2 * a**2 + b
    return pd.DataFrame(
        {"t": range(1, rows + 1), "a": a, "b": b, "y": y, "ok": np.where(y > 0.6, "hi", "lo")}
    )


def wave(rows=120):
    return pd.DataFrame({"t": range(1, rows + 1), "y": np.sin(np.arange(1, rows + 1) * 0.7)})


def answers(network, *table, name="y", **options):
    return network.predict(*table, **options).data["predictions"][name]


def saved(network, folder):
    network.save(folder / "net.json", force=True)
    return load(folder / "net.json")


@pytest.mark.parametrize(
    ("steps", "channels", "hidden", "outputs"), [(1, 1, 1, 1), (4, 2, 3, 2), (6, 1, 2, 3)]
)
def test_the_elman_jacobian_agrees_with_finite_differences(steps, channels, hidden, outputs):
    random = np.random.default_rng(steps)
    shape = Recurrent(random.integers(5, size=(steps, channels)), hidden, outputs)
    parameters, x = random.normal(size=(2, shape.length)), random.normal(size=(5, 7))
    errors = random.normal(size=(2, outputs, 7))
    expected = [
        (errors * (shape.forward(parameters + h, x)[-1] - shape.forward(parameters - h, x)[-1])).sum(axis=1)
        for h in 1e-6 * np.eye(shape.length)
    ]
    found = shape.jacobian(parameters, shape.forward(parameters, x), errors)
    assert_allclose(found, np.stack(expected, axis=1) / 2e-6, atol=1e-6)


def test_pnn_is_a_gaussian_weighted_mean(tmp_path):
    table, new = curved(40), curved(9, seed=1)
    network = trained(tmp_path, table, "pnn", NUMBER, "width = 0.5", "test = 0")
    x, scale = table[["a", "b"]], table[["a", "b"]].std(ddof=0)
    gaps = (new[["a", "b"]] / scale).to_numpy()[:, None] - (x / scale).to_numpy()
    votes = np.exp(-(gaps**2).sum(axis=2) / (2 * 0.5**2))
    expected = votes @ table.y.to_numpy() / votes.sum(axis=1)
    assert_allclose(answers(network, write(tmp_path / "new.csv", new)), expected)


def test_pnn_pools_many_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(pnn, "_MOST_UNITS", 300)
    network = trained(tmp_path, curved(5_000), "pnn", NUMBER)
    assert network.data["test"]["r2"] > 0.99
    assert "in one of 300 groups" in repr(network)


@each_kind
@pytest.mark.parametrize(("task", "score"), [(NUMBER, "r2"), (CLASS, "accuracy")])
def test_it_learns_from_the_training_rows_alone_and_is_saved(tmp_path, kind, task, score):
    table, lines = curved(), (kind, task, SETTINGS[kind], "test = 40")
    network, new = trained(tmp_path, table, *lines, **TIMED), write(tmp_path / "new.csv", curved(20, seed=1))
    assert network.data["test"][score] > 0.85
    expected = network.predict(new).data
    network.save(tmp_path / "net.json")
    table.loc[160:, ["a", "b", "y", "ok"]] = 9.0, -9.0, 100.0, "hi"
    other = model_of(tmp_path, table, *lines, **TIMED)
    assert other.network("net").predict(new).data == expected
    assert other.network("net", load=tmp_path / "net.json").predict(new).data == expected


@pytest.mark.parametrize(("task", "score"), [(NUMBER, "r2"), (CLASS, "accuracy")])
def test_they_are_members(tmp_path, task, score):
    members = [f"{kind} {kind}s {{\ncopies = 2\n{lines}\n}}" for kind, lines in SETTINGS.items()]
    network = trained(tmp_path, curved(), "ensemble", task, *members, **TIMED)
    assert network.data["test"][score] > 0.85
    names = network.data["inputs"]
    seen = {
        each["kind"]: [names[at] for at in each["sees"]] for each in saved(network, tmp_path).state["groups"]
    }
    assert seen["rbf"] == seen["pnn"] == ["a", "b"]
    assert set(seen["elman"]) == {"a", "a[-1]", "a[-2]", "b", "b[-1]", "b[-2]"}


@each_kind
def test_it_looks_ahead_alone_and_behind_by(tmp_path, kind):
    top = "rule = dendritic\nperiods = 1..4\nconcept y in -2..2 by net\nset from rows at 120"
    line = "predict y from lag(y, 1)" if kind == "elman" else "predict y from lag(y, 1..2)"
    model = model_of(tmp_path, wave(), kind, line, SETTINGS[kind], top=top, **TIMED)
    ahead = answers(model.network("net"), ahead=4)
    assert_allclose(ahead, wave(124).y[-4:], atol=0.1)
    assert_allclose(model.run(trace=True, jobs=1).data["baseline"]["trace"]["y"][1:], ahead)


@each_kind
@pytest.mark.parametrize("odd", ["constant", "duplicates", "words", "all constant", "constant target"])
def test_odd_data(tmp_path, kind, odd):
    table = curved(300).drop(columns="t").assign(c=0.1)
    table = {
        "constant": table,
        "duplicates": pd.concat([table[:60]] * 5),
        "words": table.assign(c=table.ok),
        "all constant": table.assign(a=3, b=0),
        "constant target": table.assign(y=0.1),
    }[odd]
    result = trained(tmp_path, table, kind, NUMBER + ", c", SETTINGS[kind]).data
    assert result["test"]["rmse"] <= table.y.std() * (1.3 if odd == "all constant" else 0.5) + 1e-3


@each_kind
def test_five_rows(tmp_path, kind):
    table = curved(5)
    found = answers(trained(tmp_path, table, kind, NUMBER, SETTINGS[kind].replace("y = 3", "y = 1")))
    assert np.abs(found - table.y).max() < 2 * np.ptp(table.y)


def test_a_memory_longer_than_the_data_is_refused(tmp_path):
    with pytest.raises(CmError, match="memory of 12 steps is too long for 5 rows"):
        trained(tmp_path, curved(5), "elman", NUMBER)


@each_kind
def test_files_of_format_1_still_open(tmp_path, kind):
    """They learned y = 2 a^2 + b, and are never to be written again."""
    table = curved(50, seed=2)
    network = model_of(tmp_path, table, kind, NUMBER, SETTINGS[kind]).network(
        "net", load=SAVED / f"{kind}.json"
    )
    assert repr(network)
    assert (answers(network)[2:] - table.y[2:]).abs().mean() < 0.15
