from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cmlang import CmError, workers
from cmlang.networks.kinds import kind_named
from cmlang.networks.storage import load
from tests.networks.learners import model_of, sample, trained, write

SAVED = Path(__file__).parent / "format_1"
NUMBER, CLASS = "predict y from a, b, soil", "classify ok from a, b, soil"
SMALL = "mlp small {\ncopies = 3\nhidden = 2\n}"
QUICK = "mlp quick {\ncopies = 2\ntrain = adam\nepochs = 5\n}"
LINES = "regression line { copies = 2 }"


def timed(rows=100, seed=0):
    """The last fifth are the test rows."""
    return sample(rows, seed).assign(year=range(1000, 1000 + rows))


def stored(network, folder):
    network.save(folder / "net.json", force=True)
    return load(folder / "net.json")


def member_answers(saved, table):
    """members x rows x outputs, each member asked alone."""
    raw = np.column_stack(
        [
            table[each.column] == each.level if each.level else table[each.column]
            for each in saved.coding.inputs
        ]
    )
    members = [(kind_named(each["kind"]), own) for each in saved.state["groups"] for own in each["states"]]
    return saved.coding.in_units(
        np.array([kind.answer(own, saved.coding.coded(raw)) for kind, own in members])
    )


@pytest.mark.parametrize("resample", ["bootstrap", "none"])
@pytest.mark.parametrize("combine", ["mean", "median", "weighted"])
def test_numbers_are_combined(tmp_path, combine, resample):
    table, lines = timed(), (f"combine = {combine}", f"resample = {resample}")
    network = trained(tmp_path, table, "ensemble", NUMBER, SMALL, QUICK, LINES, *lines)
    saved, test = stored(network, tmp_path), network.data["test"]
    answers = member_answers(saved, table)[:, :, 0]
    weights = saved.state["weights"] if combine == "weighted" else None
    expected = np.median(answers, axis=0) if combine == "median" else np.average(answers, 0, weights)
    assert network.predict().data["predictions"]["y"] == pytest.approx(expected)
    assert test["by_member"] == pytest.approx(((answers - table.y.to_numpy())[:, 80:] ** 2).mean(axis=1))
    assert test["member_mse"] - test["diversity"] == pytest.approx(test["rmse"] ** 2)
    assert len(np.unique(answers[:, 0].round(9))) == (7 if resample == "bootstrap" else 6)
    if combine == "mean":
        assert test["diversity"] == pytest.approx(answers[:, 80:].var(axis=0).mean())


@pytest.mark.parametrize("combine", ["mean", "median", "weighted", "vote"])
def test_classes_are_combined(tmp_path, combine):
    table, logits = timed(), "logit line { copies = 2 }"
    network = trained(tmp_path, table, "ensemble", CLASS, SMALL, QUICK, logits, f"combine = {combine}")
    saved = stored(network, tmp_path)
    chances = member_answers(saved, table)
    whole = {
        "mean": chances.mean(axis=0),
        "median": np.median(chances, axis=0),
        "weighted": np.average(chances, 0, saved.state["weights"]),
        "vote": np.eye(2)[chances.argmax(axis=2)].mean(axis=0),
    }[combine]
    found = network.predict().data["predictions"]
    assert found["ok"] == [network.data["classes"][at] for at in whole.argmax(axis=1)]
    assert found["support"] == pytest.approx(whole.max(axis=1))


def test_weights_are_inverse_to_the_held_out_errors(tmp_path):
    members = ("mlp good { hidden = 2 }", "mlp poor { weights = -0.01..0.01 }")
    table, lines = timed(), ("combine = weighted", "resample = none")
    network = trained(tmp_path, table, "ensemble", NUMBER, *members, *lines)
    answers = member_answers(stored(network, tmp_path), table)[:, :, 0]
    errors, found = ((answers - table.y.to_numpy())[:, 64:80] ** 2).mean(axis=1), network.data["members"]
    assert [each["held_out_mse"] for each in found.values()] == pytest.approx(errors)
    assert [each["weight"] for each in found.values()] == pytest.approx(1 / errors / (1 / errors).sum())


@pytest.mark.parametrize("resample", ["bootstrap", "none"])
def test_the_test_rows_change_no_member_weight_or_interval(tmp_path, resample):
    table, lines = timed(150), (NUMBER, SMALL, QUICK, LINES, "combine = weighted", f"resample = {resample}")
    other = pd.concat([table[:120], timed(150, seed=1)[120:].assign(a=99)])
    first, second = (stored(trained(tmp_path, each, "ensemble", *lines), tmp_path) for each in (table, other))
    assert "interval" in first.state
    np.testing.assert_equal(first.state, second.state)


@pytest.mark.parametrize("resample", ["bootstrap", "none"])
def test_intervals_cover_fresh_rows(tmp_path, resample):
    """With 160 held rows, one coverage has a standard error of 1.7%, and the mean of 12 has 0.5%."""
    fresh, covered = sample(4_000, seed=99), []
    new, lines = (
        write(tmp_path / "new.csv", fresh),
        (NUMBER, "mlp m { copies = 5 }", f"resample = {resample}"),
    )
    for seed in range(12):
        found = trained(tmp_path, sample(1_000, seed), "ensemble", *lines).predict(new).data["predictions"]
        covered.append(fresh.y.between(found["low"], found["high"]).mean())
    assert np.mean(covered) == pytest.approx(0.95, abs=0.015)


def test_each_target_has_its_own_interval(tmp_path):
    table = sample(400).assign(z=lambda t: 1_000 * t.y)
    found = (
        trained(tmp_path, table, "ensemble", "predict y, z from a, b", SMALL).predict().data["predictions"]
    )
    for name in "yz":
        assert table[name].between(found[f"{name} low"], found[f"{name} high"]).mean() == pytest.approx(
            0.95, abs=0.03
        )


def test_five_rows_give_answers_but_no_interval(tmp_path):
    found = trained(tmp_path, sample(5), "ensemble", "predict y from a", SMALL).predict().data["predictions"]
    assert list(found) == ["y"]
    assert np.isfinite(found["y"]).all()


def test_the_order_of_members_and_the_workers_change_nothing(tmp_path, monkeypatch):
    members = ["mlp many {\ncopies = 40\ntrain = adam\nepochs = 5\n}", SMALL, LINES]
    alone = model_of(tmp_path, sample(), "ensemble", NUMBER, *members).network("net", jobs=1)
    monkeypatch.setattr(workers, "WORTH_STARTING_SECONDS", 0)
    shared = model_of(tmp_path, sample(), "ensemble", NUMBER, *members[::-1]).network("net", jobs=2)
    assert shared.data == alone.data


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("", "no members"),
        (f"{SMALL}\n{SMALL}", "the member small"),
        (f"{SMALL}\ncombine = vote", "cannot be put to a vote"),
        (f"{SMALL}\ncombine = weighted\nresample = none\nvalidate = 0", "never saw"),
        ("logit m { copies = 2 }", "cannot be a member"),
        ("factors m { count = 2 }", "cannot be a member"),
        ("mlp m { copies = 0 }", "copies"),
        ("mlp m { copies = 1500 }\nmlp n { copies = 1500 }", "past the limit"),
        ("mlp m { predict y from a }", "takes that from its ensemble"),
        ("mlp m { squash = bivalent }", "selective"),
    ],
)
def test_refusals(tmp_path, lines, message):
    with pytest.raises(CmError, match=message):
        trained(tmp_path, sample(), "ensemble", NUMBER, lines)


def test_a_saved_ensemble_answers_as_before(tmp_path):
    lines = ("ensemble", NUMBER, SMALL, QUICK, LINES, "combine = weighted")
    network, new = trained(tmp_path, sample(), *lines), write(tmp_path / "new.csv", sample(9, seed=1))
    network.save(tmp_path / "net.json")
    saved = model_of(tmp_path, sample(seed=2), *lines).network("net", load=tmp_path / "net.json")
    assert saved.predict(new).data == network.predict(new).data


def test_a_file_of_format_1_still_opens(tmp_path):
    table, path = pd.read_csv(SAVED / "rows.csv"), SAVED / "ensemble.json"
    saved = model_of(tmp_path, table, "ensemble", NUMBER, SMALL, LINES).network("net", load=path)
    found = saved.predict().data["predictions"]
    assert repr(saved)
    assert found["y"] == pytest.approx(member_answers(load(path), table).mean(axis=0)[:, 0])
    assert np.sqrt(((found["y"] - table.y) ** 2).mean()) < table.y.std() / 1.5


def test_no_target_has_an_interval_past_the_first_step(tmp_path):
    network = trained(tmp_path, sample(), "ensemble", "predict a, b from lag(a, 1)", "rbf one { copies = 5 }")
    found = network.predict(ahead=2).data["predictions"]
    for name in "ab":
        assert found[f"{name} low"][0] < found[name][0] < found[f"{name} high"][0]
        assert found[f"{name} low"][1] is found[f"{name} high"][1] is None
