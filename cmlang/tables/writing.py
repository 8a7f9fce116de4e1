"""Writes tables in which users' text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence

Rows = Iterable[Sequence[object]]
_FORMULA = re.compile(r"'*\s*[-+=@]")


def as_spreadsheet_text(text: str) -> str:
    """A spreadsheet takes a cell that starts with one of these for a formula, unless a quote comes first."""
    return f"'{text}" if _FORMULA.match(text) else text


def delimited_text(rows: Rows, separator: str = ",") -> str:
    output = io.StringIO()
    writer = csv.writer(output, delimiter=separator, lineterminator="\n")
    writer.writerows(
        [as_spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return output.getvalue()


def workbook_bytes(sheets: Mapping[str, Rows]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    workbook, output = Workbook(write_only=True), io.BytesIO()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            cells = list(row)
            for column, text in enumerate(cells):
                if isinstance(text, str):
                    cells[column] = cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", text))
                    cell.data_type = "s"  # openpyxl would take =... for a formula
                    if as_spreadsheet_text(text) != text:
                        cell.quotePrefix = True
            sheet.append(cells)
    workbook.save(output)
    return output.getvalue()
