"""A map at a limit is read, and one past it is refused before its text is decoded or its sheet is loaded."""

import json
import zipfile

import pytest

import cmlang
from cmlang import limits
from cmlang.tables.files import read_grids
from tests.formats.support import refusal, written
from tests.tables.samples import write_ods

NAMES = [f"c{number}" for number in range(6)]
PAIRS = [(cause, effect) for cause in NAMES for effect in NAMES if cause != effect]
MODEL = f"concept {', '.join(NAMES)}\n* -> * : 0.1\nscenario s {{ hold c0 = 1 }}"
LISTS = {
    "no header": ("", "{0},{1},0.1\n"),
    "title, spaces and blank lines": ("Lake, 2020\n\nfrom, to, weight\n", "{0}, {1}, 0.1\n\n"),
    "quotes": ("from;to;weight;note\r\n", '"{0}";{1};0,1;"one;\r\ntwo; three"\r\n'),
    "old mac lines": ("from,to,weight\r", "{0},{1},0.1\r"),
    "capitals": ("from,to,weight\n", "{0},{3},0.1\n"),
    "row numbers": ("from\tto\tweight\n", "{2}\t{0}\t{1}\t0.1\n"),
}


def assert_limit_is_sharp(path, limit, monkeypatch):
    monkeypatch.setattr(limits, "CONCEPTS", len(NAMES))
    monkeypatch.setattr(limits, "LINKS", len(PAIRS))
    assert len(cmlang.load(path).concepts) == len(NAMES)
    monkeypatch.setattr(limits, limit, getattr(limits, limit) - 1)
    for reader in ("formats.reading.decoded", "tables.files.decoded", "tables.workbooks.read_workbook"):
        monkeypatch.delattr(f"cmlang.{reader}")
    assert f"past the limit of {getattr(limits, limit)} {limit.lower()}" in refusal(path)


@pytest.mark.parametrize("limit", ["CONCEPTS", "LINKS"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", LISTS)
def test_lists(tmp_path, monkeypatch, form, encoding, limit):
    header, row = LISTS[form]
    text = header + "".join(row.format(*pair, at, pair[1].upper()) for at, pair in enumerate(PAIRS))
    assert_limit_is_sharp(written(tmp_path, "map.csv", text.encode(encoding)), limit, monkeypatch)


@pytest.mark.parametrize(
    ("suffix", "limit"),
    [(suffix, "LINKS") for suffix in ("csv", "xlsx", "json", "graphml", "mmp")]
    + [(suffix, "CONCEPTS") for suffix in ("json", "graphml", "mmp")],
)
def test_what_convert_writes(tmp_path, monkeypatch, suffix, limit):
    cmlang.loads(MODEL).save(tmp_path / f"map.{suffix}")
    assert_limit_is_sharp(tmp_path / f"map.{suffix}", limit, monkeypatch)


@pytest.mark.parametrize("limit", ["CONCEPTS", "LINKS"])
def test_mental_modelers_json(tmp_path, monkeypatch, limit):
    def entries(names):
        return [{"id": name, "name": name, "influence": 0.1} for name in names]

    concepts = [{"id": name, "name": name, "relationships": entries({*NAMES} - {name})} for name in NAMES]
    text = json.dumps({"concepts": concepts, "scenarios": [{"name": "s", "concepts": entries(NAMES)}]})
    assert_limit_is_sharp(written(tmp_path, "map.mmp", text), limit, monkeypatch)


@pytest.mark.parametrize("word", ["+", "weak", "Very High", '"H+"'])
@pytest.mark.parametrize("nothing", ["", "0.0", "n/a", "no effect", "None"])
def test_a_matrix_in_words(tmp_path, monkeypatch, word, nothing):
    rows = [[cause, *(nothing if cause == effect else word for effect in NAMES)] for cause in NAMES]
    text = "\n".join(",".join(row) for row in [["", *NAMES], *rows])
    assert_limit_is_sharp(written(tmp_path, "map.csv", text), "LINKS", monkeypatch)


def test_words_that_the_first_count_misses_are_refused_before_they_become_weights(tmp_path, monkeypatch):
    path = written(tmp_path, "map.csv", ",a,b\na,n/a,-weak\nb,-strong,no effect\n")
    monkeypatch.setattr(limits, "LINKS", 2)
    assert cmlang.load(path).concepts == ["a", "b"]
    monkeypatch.setattr(limits, "LINKS", 1)
    monkeypatch.delattr("cmlang.formats.matrices.read_weights")
    assert "past the limit of 1 links" in refusal(path)


def test_cells_of_a_text_file(tmp_path, monkeypatch):
    path = written(tmp_path, "data.csv", 'a,b\r\n"1,5",2\r\n3,4')
    monkeypatch.setattr(limits, "TABLE_CELLS", 6)
    assert read_grids(path, None)[0].rows[1] == ("1,5", "2")
    monkeypatch.setattr(limits, "TABLE_CELLS", 5)
    with pytest.raises(cmlang.CmError, match="past the limit of 5 cells"):
        read_grids(path, None)


def test_a_matrix_is_written_only_if_it_can_be_read_back(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "TABLE_CELLS", 7 * 7 - 1)
    with pytest.raises(cmlang.CmError, match="past the limit of 48 cells"):
        cmlang.loads(MODEL).save(tmp_path / "map.csv")


def test_repeated_cells_of_an_ods_file_count_only_if_filled(tmp_path):
    def repeating(cell):
        with zipfile.ZipFile(write_ods(tmp_path / "small.ods", Map=[["x"], cell])) as small:
            parts = {name: small.read(name) for name in small.namelist()}
        before, _, row = parts["content.xml"].rpartition(b"<table:table-row><table:table-cell")
        tags = b'<table:table-row table:number-rows-repeated="999999">'
        tags += b'<table:table-cell table:number-columns-repeated="16000"'
        with zipfile.ZipFile(tmp_path / "large.ods", "w") as large:
            for name, content in (parts | {"content.xml": before + tags + row}).items():
                large.writestr(name, content)
        return read_grids(tmp_path / "large.ods", None)[0].rows

    assert repeating([]) == [("x",)]
    with pytest.raises(cmlang.CmError, match="spans 1,000,000 x 16,000 cells"):
        repeating([1])
