import os

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import cmlang
from cmlang import limits
from cmlang.sources import read_text, write_file


def refusal(path):
    with pytest.raises(cmlang.CmError) as caught:
        cmlang.load(path)
    (fault,) = caught.value.diagnostics
    return f"{fault.message}; {fault.hint}"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("name", "end"), [("я", "\n"), ("café", "\r\n"), ("बारिश", "\r"), ("水", "\r\n")])
def test_files_as_editors_save_them(tmp_path, encoding, name, end):
    path = tmp_path / "model.cm"
    path.write_bytes(f"concept {name}, b{end}{name} -> b : 1{end}".encode(encoding))
    assert cmlang.load(path).concepts == [name, "b"]


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")), st.booleans())
@example("# ±\n", True)
@example("# coding: cp1251\nconcept я\n", False)
@example("+/v8 é", False)
@example("", True)
def test_valid_utf_8_is_never_misread(tmp_path_factory, text, marked):
    path = tmp_path_factory.getbasetemp() / "any.cm"
    path.write_bytes(text.encode("utf-8-sig" if marked else "utf-8"))
    assert read_text(path) == text


@pytest.mark.parametrize(
    "content", ["concept café\n".encode("cp1252"), "concept дождь\n".encode("cp1251"), b"PK\3\4\0\0"]
)
def test_other_bytes_are_refused_with_the_cure(tmp_path, content):
    (tmp_path / "model.cm").write_bytes(content)
    assert "choose the encoding UTF-8" in refusal(tmp_path / "model.cm")


def test_text_that_still_has_its_byte_order_mark():
    assert cmlang.loads("\ufeffconcept a").concepts == ["a"]


def test_paths_that_give_no_model(tmp_path, monkeypatch):
    (tmp_path / "plan.cm").write_text("#" * 11)
    assert "did you mean `plan.cm`?" in refusal(tmp_path / "paln.cm")
    assert "is not a file" in refusal(tmp_path)
    assert "cannot read" in refusal(tmp_path / "a\0.cm")
    monkeypatch.setattr(limits, "FILE_BYTES", 10)
    assert "larger than the limit" in refusal(tmp_path / "plan.cm")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_only_a_file_is_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe.csv")
    with pytest.raises(cmlang.CmError, match="a folder or a device"):
        write_file(tmp_path / "pipe.csv", b"a", force=True)
    assert (tmp_path / "pipe.csv").is_fifo()
