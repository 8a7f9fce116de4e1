import csv
import json

import pytest

import cmlang


def test_each_group_has_its_own_weights_with_the_widest_gap_first(tmp_path):
    maps = {"f1": "a,b,0.2\nb,c,0.5\nc,a,0.3", "f2": "a,b,0.4\nc,a,0.3", "g1": "a,b,0.5\nb,c,-0.6\nc,a,0.3"}
    for name, rows in maps.items():
        (tmp_path / f"{name}.csv").write_text(f"from,to,weight\n{rows}\n", encoding="utf-8")
    model = 'samples = 0\npanel p {\nuse "f?.csv" group f\nuse "g?.csv" group g\n}\n'
    (tmp_path / "m.cm").write_text(model, encoding="utf-8")
    result = cmlang.load(tmp_path / "m.cm").run()
    links = json.loads(result.to_json())["panels"]["p"]["by_group"]
    assert [(link["from"], link["weights"]) for link in links] == [
        ("b", pytest.approx({"f": 0.5 / 2, "g": -0.6})),
        ("a", pytest.approx({"f": (0.2 + 0.4) / 2, "g": 0.5})),
        ("c", pytest.approx({"f": 0.3, "g": 0.3})),
    ]
    shown = repr(result).split("Where groups differ most")[1].split("\n\n")[0]
    assert [line.split()[3:] for line in shown.splitlines()[1:]] == [["+0.25", "-0.60"], ["+0.30", "+0.50"]]
    table = {tuple(row[2:5]): float(row[5]) for row in csv.reader(result.to_csv().splitlines()[1:])}
    assert table["group_weight", "b -> c", "f"] == pytest.approx(0.5 / 2)
    assert table["group_weight", "b -> c", "g"] == pytest.approx(-0.6)
    assert table["weight", "b -> c", ""] == pytest.approx((0.5 - 0.6) / 3)
    assert table["same_sign", "", "f and g"] == pytest.approx(2 / 3)
