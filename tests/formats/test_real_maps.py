"""Other people's files, which are checked only where a copy lies beside the checkout."""

import json
from pathlib import Path

import pytest

import cmlang
from tests.formats.support import refusal, weights

MAPS = Path(__file__).parents[3] / "shared" / "data" / "maps"


@pytest.mark.skipif(not MAPS.is_dir(), reason="the real maps are not beside this checkout")
def test_real_maps_give_their_counts_and_sums():
    entries = json.loads((MAPS / "expected.json").read_bytes())
    assert entries
    for entry in entries:
        path = MAPS / entry["file"]
        model = cmlang.load(path, sheet=entry.get("sheet"))
        links = weights(model)
        assert links, path.name
        if refused := entry.get("refused"):
            assert refused["names"] in refusal(path, sheet=refused["sheet"])
        if expected := entry.get("expected"):
            found = {
                "concepts": len(model.concepts),
                "links": len(links),
                "sum": round(sum(links.values()), 6),
                "sum_abs": round(sum(map(abs, links.values())), 6),
                "samples": [
                    [cause, effect, links[cause, effect]] for cause, effect, _ in expected["samples"]
                ],
            }
            assert found == expected, path.name
