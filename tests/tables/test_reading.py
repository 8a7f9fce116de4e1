"""However a table was saved, it reads as the clean file does, or is refused with its place."""

import csv
import io
from datetime import date, datetime
from math import nan
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from cmlang import CmError, limits
from cmlang.tables.files import named_sheet, read_grids
from cmlang.tables.grid import column_letters
from cmlang.tables.repeats import repeats
from cmlang.tables.timeline import read_stamps
from tests.tables.samples import open_table, write_ods, write_text, write_xlsx

HEADER = "date,Récolte,rain\n"
BODY = "2020-01-02,1234.5,0.25\n2020-02-13,-7,\n2020-03-04,0.5,3\n"
CLEAN = HEADER + BODY
EUROPEAN = "date;Récolte;rain\n02.01.2020;1.234,5;0,25\n13.02.2020;-7;\n04.03.2020;0,5;3\n"
# harvest.xls holds the same.
CELLS = [
    ["Harvests of the valley"],
    [],
    ["date", "Récolte", "rain"],
    [date(2020, 1, 2), 1234.5, "0,25"],
    [date(2020, 2, 13), -7, "n/a"],
    [date(2020, 3, 4), 0.5, 3],
    [],
    ["Source: illustrative"],
]
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "stated separator": "sep=;\n" + EUROPEAN,
    "quoted thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "spaces after commas": CLEAN.replace(",", ", "),
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "titles": "Harvests of the valley\nExported on,2021-05-01\n\n" + CLEAN,
    "titles with commas": "Harvests, by field, in tonnes\n\n" + EUROPEAN,
    "padded titles": "Harvests,,\n,,\n" + CLEAN,
    "comments": "# made by a script\n" + CLEAN.replace("-7,\n", "-7,\n# a dry month\n"),
    "blank rows": CLEAN.replace("\n", "\n\n,,\n"),
    "ruled line": HEADER + "---,---,---\n" + BODY,
    "units": HEADER + ",t,mm\n" + BODY,
    "header again": CLEAN.replace("-7,\n", "-7,\n" + HEADER),
    "notes": CLEAN + "\nSource: the council, 2021\n* provisional\n",
    "total": CLEAN + "Total,1228,3.25\n",
    "short row": CLEAN.replace("-7,", "-7"),
    "empty last column": CLEAN.replace("\n", ",\n"),
}


def assert_is_the_harvest(table):
    assert table.header[:3] == ["date", "Récolte", "rain"]
    assert read_stamps(table, 0, None) == [datetime(2020, 1, 2), datetime(2020, 2, 13), datetime(2020, 3, 4)]
    assert_array_equal(table.numbers(1), [1234.5, -7, 0.5])
    assert_array_equal(table.numbers(2), [0.25, nan, 3])


@pytest.mark.parametrize("form", SAVED)
def test_text_files(tmp_path, form):
    assert_is_the_harvest(open_table(write_text(tmp_path, SAVED[form])))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("form", ["clean", "tabs", "stated separator"])
def test_encodings(tmp_path, form, encoding):
    assert_is_the_harvest(open_table(write_text(tmp_path, SAVED[form], encoding, "table.tsv")))


def test_cyrillic_code_page(tmp_path):
    path = write_text(tmp_path, "Рік;Урожайність пшениці;Кількість опадів\n2020;1,5;2\n", "cp1251")
    assert open_table(path).header == ["Рік", "Урожайність пшениці", "Кількість опадів"]


@pytest.mark.parametrize(("write", "name"), [(write_xlsx, "table.xlsx"), (write_ods, "table.ods")])
def test_workbooks(tmp_path, write, name):
    assert_is_the_harvest(open_table(write(tmp_path / name, Harvest=CELLS)))


def test_old_excel_workbook():
    assert_is_the_harvest(open_table(Path(__file__).with_name("harvest.xls")))


@pytest.mark.parametrize("name", ["Key-West", "Sourcewater", "Totality"])
def test_a_last_row_that_starts_like_a_note_is_kept(tmp_path, name):
    table = open_table(write_text(tmp_path, f"town,rain\nMiami,1\n{name},2\n"))
    assert table.texts(0) == ["Miami", name]


@given(
    names=st.lists(st.text('ab ,;"\t\n', max_size=6).map("n{}n".format), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t"),
)
def test_what_the_csv_module_writes_reads_back(tmp_path_factory, names, separator):
    text = io.StringIO()
    rows = [["name", "rain"], *([name, at + 0.5] for at, name in enumerate(names))]
    csv.writer(text, delimiter=separator).writerows(rows)
    table = open_table(write_text(tmp_path_factory.mktemp("csv"), text.getvalue()))
    assert table.cells(0) == names
    assert table.numbers(1).tolist() == [at + 0.5 for at in range(len(names))]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "2020,1,2\n2021,1,5,2\n", r"table.csv:3:4: .*more cells than the header \(cell D3\)"),
        (HEADER + '2020,1,2\n2021,"1,2\n', "table.csv:3:6: .*quotes in this row do not pair up"),
        ("date,rain,Rain\n2020,1,2\n", r"table.csv:1:3: .*two columns are headed Rain \(cell C1\)"),
        ("\n\n", "table.csv is empty"),
    ],
)
def test_faults_in_text_files_are_placed(tmp_path, text, message):
    with pytest.raises(CmError, match=message):
        open_table(write_text(tmp_path, text)).find(["rain"])


@pytest.mark.parametrize(("write", "name"), [(write_xlsx, "table.xlsx"), (write_ods, "table.ods")])
def test_a_fault_names_file_sheet_row_and_column(tmp_path, write, name):
    table = open_table(write(tmp_path / name, Wet=[[], ["Title"], ["date", "rain"], [2020, "1,234"]]))
    with pytest.raises(CmError, match=rf'{name}:4:2: .*could mean .*\(sheet "Wet", cell B4\)'):
        table.numbers(1)


def test_sheets_are_found_by_name_or_listed(tmp_path):
    grids = read_grids(write_xlsx(tmp_path / "a.xlsx", Dry=[["x"]], Blank=[], Wet=[["y"]]), None)
    assert named_sheet(grids, " wet", None).cell(0, 0) == "y"
    with pytest.raises(CmError, match='its sheets are "Dry" and "Wet"'):
        named_sheet(grids, "Summary", None)


def test_workbooks_that_cannot_be_read(tmp_path, monkeypatch):
    whole = write_xlsx(tmp_path / "a.xlsx", Harvest=CELLS)
    (tmp_path / "cut.xlsx").write_bytes(whole.read_bytes()[:2000])
    with pytest.raises(CmError, match="not a workbook, or it is damaged"):
        read_grids(tmp_path / "cut.xlsx", None)
    with pytest.raises(CmError, match="formula in cell B1 has never been calculated"):
        read_grids(write_xlsx(tmp_path / "formula.xlsx", Sums=[[1, "=A1+1"]]), None)
    monkeypatch.setattr(limits, "TABLE_CELLS", 20)
    with pytest.raises(CmError, match="spans 8 x 3 cells"):
        read_grids(whole, None)


def test_column_letters_are_excels():
    from openpyxl.utils import get_column_letter

    assert all(column_letters(column) == get_column_letter(column + 1) for column in range(1000))


@given(st.lists(st.text("ab", max_size=2)))
def test_repeats_agree_with_a_dictionary(items):
    distinct = list(dict.fromkeys(items))
    first, which = repeats(items)
    assert first == [items.index(each) for each in distinct]
    assert which.tolist() == [distinct.index(item) for item in items]
