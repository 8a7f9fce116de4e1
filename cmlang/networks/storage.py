"""A trained network as a JSON file. It holds numbers and names, and nothing that runs."""

import json
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from cmlang.diagnostics import CmError, FilePlace, error
from cmlang.ir.learning import Input, Network
from cmlang.networks.coding import Coding
from cmlang.networks.kinds import KINDS, kind_named
from cmlang.networks.training import Trained, widened
from cmlang.sources import read_text, write_file
from cmlang.text import listed

FORMAT = 2
_MARK = "cmlang network"


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {"array": value.dtype.kind, "shape": value.shape, "numbers": value.ravel().tolist()}
    return value.item()


def _revived(value: dict[str, Any]) -> Any:
    if value.keys() != {"array", "shape", "numbers"} or not isinstance(value["numbers"], list):
        return value
    return np.array(value["numbers"], {"f": float, "i": np.intp, "b": bool}[value["array"]]).reshape(
        value["shape"]
    )


def _text(stored: dict[str, Any]) -> str:
    return json.dumps(stored, default=_plain, allow_nan=False, ensure_ascii=False)


def _checksum(stored: dict[str, Any]) -> int:
    """Of the content, so that other line ends or indentation do no harm."""
    return zlib.crc32(_text(stored).encode())


def _job(trained: Trained) -> tuple[tuple[str, tuple[str, ...], bool], set[Input]]:
    """Its kind, its targets and whether it classifies; and its inputs."""
    inputs = {each._replace(level=None) for each in trained.coding.inputs}
    return (trained.kind, trained.coding.targets, bool(trained.coding.classes)), inputs


def save(trained: Trained, path: Path, force: bool) -> None:
    """Unasked, it replaces only an earlier save of the same kind, targets and inputs."""
    stored = {"is": _MARK, "format": FORMAT, **trained._asdict(), "coding": trained.coding._asdict()}
    with suppress(CmError):
        force = force or (path.is_file() and _job(load(path)) == _job(trained))
    write_file(path, f"{_text(stored | {'checksum': _checksum(stored)})}\n".encode(), force)


def load(path: Path) -> Trained:
    text, place = read_text(path), FilePlace(str(path))
    try:
        stored = json.loads(text, object_hook=_revived)
        if stored["is"] != _MARK:
            raise ValueError
        if stored["format"] > FORMAT or stored["kind"] not in KINDS:
            raise error("this network was saved by a later version of cmlang", place, "upgrade cmlang")
        if stored.pop("checksum") != _checksum(stored):
            raise ValueError
        if not kind_named(stored["kind"]).tasks:
            raise ValueError
        coding = Coding(**stored["coding"])
        inputs = tuple(Input(*each) for each in coding.inputs)
        coding = coding._replace(inputs=inputs, targets=tuple(coding.targets), classes=tuple(coding.classes))
        trained = Trained(stored["kind"], coding, stored["state"], stored["result"])
        _try_out(trained)
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError):
        raise error(
            "this is not a saved network, or it is damaged", place, "save it again with --save"
        ) from None
    return trained


def load_for(network: Network, path: Path) -> Trained:
    trained = load(path)
    (aim, inputs), network = _job(trained), widened(network)
    same_inputs = inputs >= set(network.inputs) if network.strongest else inputs == set(network.inputs)
    if aim != (network.kind, network.targets, network.task == "classify") or not same_inputs:
        saved = f"a {trained.kind} on {listed([*trained.coding.targets, *trained.coding.names], most=8)}"
        raise error(
            f"{path} holds another network: {saved}", network.line, "name its own block, or train again"
        )
    return trained


def _try_out(trained: Trained) -> None:
    """Parts that do not fit together fail here, and not in the middle of a prediction."""
    coding, kind = trained.coding, kind_named(trained.kind)
    x = np.zeros((2, len(coding.names)))
    kind.columns(trained.state, coding, coding.coded(x))
    outputs = len(coding.outputs)
    sound = all(
        each.lag >= 0 and (each.level is None or each.level in coding.words[each.column])
        for each in coding.inputs
    )
    sound &= all(each.column in coding.headers for each in coding.inputs)
    if coding.spans:
        numbers = (coding.spans[each.column] for each in coding.inputs if each.level is None)
        sound &= all(high - low >= 0 for low, high in numbers)
    if not sound or (outputs and trained.answer(x).shape != (2, outputs)):
        raise ValueError
