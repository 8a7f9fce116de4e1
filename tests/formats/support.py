"""Reads a model back through `cm convert`'s JSON, as a user of the API would."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import cmlang


def written(folder, name, text):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def described(model):
    with TemporaryDirectory() as folder:
        model.save(Path(folder, "map.json"))
        return json.loads(Path(folder, "map.json").read_bytes())


def weights(model):
    return {(link["from"], link["to"]): link["weight"] for link in described(model)["links"]}


def warnings(model):
    return "\n".join(map(str, model.warnings))


def refusal(path, **options):
    with pytest.raises(cmlang.CmError) as fault:
        cmlang.load(path, **options)
    return "\n".join(map(str, fault.value.diagnostics))
