"""Natural wrong calls of the Python API say what to write."""

from pathlib import Path

import numpy as np
import pytest

import cmlang

TEXT = "concept a, b\na -> b : 0.5\nscenario grow { hold a = 1 }\n"


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda model: model.run(["grow"]), r"run\(\*names\) for a list"),
        (lambda model: model.run("grow", True), "got True for blocks"),
        (lambda model: model.run(set={"a": 1}), "it takes blocks, trace"),
        (lambda model: model.run(progress=True), "a function"),
        (lambda model: model.test("grow"), "for jobs, which takes a whole number"),
        (lambda model: model.analyze(["b"]), "one name"),
        (lambda model: model.explain("grow", "b", case="1"), "a whole number"),
        (lambda model: model.prune("0.2"), "for below, which takes a number"),
        (lambda model: model.prune(top=1.5), "a whole number"),
        (lambda model: model.network(0), "one name"),
        (lambda model: model.save(None), "a file's name"),
        (lambda model: cmlang.diff(model, model), "got a Model for old"),
        (lambda _: cmlang.load("m.csv", decimal=";"), '"." or ","'),
        (lambda _: cmlang.loads(TEXT, set="a=1"), "a dict"),
        (lambda _: cmlang.loads(Path("m.cm")), r"use load\(path\)"),
        (lambda _: cmlang.Model("m.cm"), "cmlang.load"),
    ],
)
def test_an_argument_of_the_wrong_kind(call, advice):
    with pytest.raises(TypeError, match=advice):
        call(cmlang.loads(TEXT))


def test_a_text_in_place_of_a_file():
    with pytest.raises(cmlang.CmError, match=r"use loads\(text\)"):
        cmlang.load(TEXT)


def test_numpy_numbers_and_defaults_pass():
    model = cmlang.loads(TEXT, set=None, name=Path("m.cm"))
    assert model.prune(below=np.float32(0.75), top=np.int64(1), on=None, jobs=None).data["kept"] == 0
