"""Reads XLSX, XLS and ODS files."""

import datetime
import io
import re
import zipfile
import zlib
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, CellError, PasswordError, SheetTypeEnum

from cmlang import limits
from cmlang.diagnostics import FilePlace, Place, error
from cmlang.sources import read_bytes
from cmlang.tables.grid import Cell, Grid

_SAVE_AGAIN = "open it in a spreadsheet program and save it again as .xlsx or .csv"
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?r="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)>')
_FORMULA_WITHOUT_RESULT = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)


def read_workbook(path: Path, wanted_at: Place | None) -> list[Grid]:
    stream, place = io.BytesIO(read_bytes(path, wanted_at)), FilePlace(str(path))
    try:
        if zipfile.is_zipfile(stream):
            _check_archive(zipfile.ZipFile(stream), place)
        stream.seek(0)
        workbook = CalamineWorkbook.from_filelike(stream)
        sheets = [
            workbook.get_sheet_by_name(each.name, load_merged_cells=False)
            for each in workbook.sheets_metadata
            if each.typ == SheetTypeEnum.WorkSheet
        ]
    except PasswordError:
        raise error("this workbook has a password", place, "save a copy without one") from None
    except (CalamineError, zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError):
        raise error("this is not a workbook, or it is damaged", place, _SAVE_AGAIN) from None
    grids = []
    for sheet in sheets:
        if sheet.end:
            _check_extent(sheet.end[0] + 1, sheet.end[1] + 1, place)
            rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            grids.append(Grid(str(path), sheet.name, [tuple(map(_plain, row)) for row in rows]))
    return grids


def _plain(cell: object) -> Cell:
    if type(cell) is str or type(cell) is float:
        return cell
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, bool):
        return str(cell).upper()
    return float(cell) if isinstance(cell, int) else cell if isinstance(cell, datetime.date) else str(cell)


def _check_archive(archive: zipfile.ZipFile, place: FilePlace) -> None:
    """The reader would fill memory with the whole rectangle, and read an uncalculated formula as blank."""
    if sum(part.file_size for part in archive.infolist()) > limits.UNPACKED_BYTES:
        message = f"this workbook unpacks to more than the limit of {limits.UNPACKED_BYTES // 10**6} MB"
        raise error(message, place, "save the sheet that you need as .csv")
    for part in archive.namelist():
        if re.fullmatch(r"xl/worksheets/[^/]+\.xml", part):
            xml = archive.read(part)
            if cells := _FILLED_CELL.findall(xml):
                letters = max({letters for letters, _ in cells}, key=lambda text: (len(text), text))
                columns = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
                _check_extent(max(int(row) for _, row in cells), columns, place)
            if formula := _FORMULA_WITHOUT_RESULT.search(xml):
                raise error(
                    f"the formula in cell {formula[1].decode()} has never been calculated", place, _SAVE_AGAIN
                )


def _check_extent(rows: int, columns: int, place: FilePlace) -> None:
    if rows * columns > limits.TABLE_CELLS:
        message = f"a sheet spans {rows:,} x {columns:,} cells, past the limit of {limits.TABLE_CELLS:,}"
        raise error(message, place, "look for a stray cell far from the table: Ctrl-End goes to it")
