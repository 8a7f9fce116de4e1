"""Writes small tables, and opens them as a `data` line does."""

import datetime
import zipfile
from xml.sax.saxutils import escape

import openpyxl

from cmlang.tables.files import read_grids
from cmlang.tables.numbers import NumberReader
from cmlang.tables.table import Table, find_header


def write_xlsx(path, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


def _ods_cell(cell):
    if isinstance(cell, str):
        return (
            f'<table:table-cell office:value-type="string"><text:p>{escape(cell)}</text:p></table:table-cell>'
        )
    if isinstance(cell, datetime.date):
        return f'<table:table-cell office:value-type="date" office:date-value="{cell}"/>'
    return f'<table:table-cell office:value-type="float" office:value="{cell}"/>'


def write_ods(path, **sheets):
    urn = "urn:oasis:names:tc:opendocument:xmlns"
    spaces = " ".join(f'xmlns:{name}="{urn}:{name}:1.0"' for name in ("office", "table", "text"))
    tables = ""
    for name, rows in sheets.items():
        cells = ("".join(map(_ods_cell, row)) or "<table:table-cell/>" for row in rows)
        body = "".join(f"<table:table-row>{row}</table:table-row>" for row in cells)
        tables += f'<table:table table:name="{name}">{body}</table:table>'
    content = f"<office:body><office:spreadsheet>{tables}</office:spreadsheet></office:body>"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", f'<manifest:manifest xmlns:manifest="{urn}:manifest:1.0"/>')
        archive.writestr(
            "content.xml", f"<office:document-content {spaces}>{content}</office:document-content>"
        )
    return path


def write_text(folder, text, encoding="utf-8", name="table.csv"):
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


def open_table(path, decimal=None):
    grid = read_grids(path, None)[0]
    table = Table(grid, find_header(grid, {"date", "rain"}), NumberReader(grid, decimal, "decimal {}"))
    table.drop_units_row()
    table.refuse_overhang()
    return table
