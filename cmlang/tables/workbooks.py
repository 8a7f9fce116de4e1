"""Reads XLSX, XLS and ODS files."""

import datetime
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress

from python_calamine import CalamineError, CalamineWorkbook, CellError, PasswordError, SheetTypeEnum

from cmlang import limits
from cmlang.diagnostics import FilePlace, error
from cmlang.tables.grid import Cell, Grid

_SAVE_AGAIN = "open it in a spreadsheet program and save it again as .xlsx or .csv"
_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError)
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,7})"[^>]*+(?<!/)>')
_ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(?=[\s/>])([^>]*)>")
_ODS_REPEATS = re.compile(rb'-repeated="(\d{1,18})"')
_FORMULA_WITHOUT_RESULT = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)


def read_workbook(file: str, content: bytes) -> list[Grid]:
    stream, place = io.BytesIO(content), FilePlace(file)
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
    except _DAMAGE:
        raise error("this is not a workbook, or it is damaged", place, _SAVE_AGAIN) from None
    grids = []
    for sheet in sheets:
        if sheet.end:
            _check_extent(sheet.end[0] + 1, sheet.end[1] + 1, place)
            rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            grids.append(Grid(file, sheet.name, [tuple(map(_plain, row)) for row in rows]))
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
    if _unpacks_too_far(archive):
        message = f"this workbook unpacks to more than the limit of {limits.UNPACKED_BYTES // 10**6} MB"
        raise error(message, place, "save the sheet that you need as .csv")
    for part in _worksheets(archive):
        rows = columns = 0
        for xml in _pieces(archive, part):
            if cells := _FILLED_CELL.findall(xml):
                letters, numbers = map(set, zip(*cells, strict=True))
                last = max(letters, key=lambda text: (len(text), text))
                width = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(last)))
                rows, columns = max(rows, *map(int, numbers)), max(columns, width)
                _check_extent(rows, columns, place)
            if b"<f>" in xml and (formula := _FORMULA_WITHOUT_RESULT.search(xml)):
                message = f"the formula in cell {formula[1].decode()} has never been calculated"
                raise error(message, place, _SAVE_AGAIN)
    if "content.xml" in archive.namelist():
        _check_ods(archive, place)


def _check_ods(archive: zipfile.ZipFile, place: FilePlace) -> None:
    """Its cells have no addresses, and one tag may stand for many rows or columns."""
    row = column = width = 0
    for xml in _pieces(archive, "content.xml"):
        for tag, attributes in _ODS_TAG.findall(xml):
            count = int(found[1]) if (found := _ODS_REPEATS.search(attributes)) else 1
            if tag == b"table":
                row = width = 0
            elif tag == b"table-row":
                row, column = row + count, 0
            else:
                column += count
                if b"value-type" in attributes:
                    width = max(width, column)
                    _check_extent(row, width, place)


def numbers_in_sole_sheet(content: bytes, enough: int) -> int:
    """Those other than 0 in a workbook's only sheet, in as many rows as a matrix can have, up to `enough`."""
    count = rows = 0
    with suppress(*_DAMAGE), zipfile.ZipFile(io.BytesIO(content)) as archive:  # reading it reports damage
        parts = _worksheets(archive)
        if len(parts) == 1 and not _unpacks_too_far(archive):
            for xml in _pieces(archive, parts[0]):
                rows += xml.count(b"</row>")
                count += xml.count(b"<v>") - sum(map(xml.count, (b"<v>0<", b"<v>0.0<", b' t="s"')))
                if count > enough or rows**2 > limits.TABLE_CELLS:
                    break
    return count


def _unpacks_too_far(archive: zipfile.ZipFile) -> bool:
    return sum(part.file_size for part in archive.infolist()) > limits.UNPACKED_BYTES


def _worksheets(archive: zipfile.ZipFile) -> list[str]:
    return [part for part in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", part)]


def _pieces(archive: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    """Each ends with a row, unless that row is megabytes long."""
    rest = b""
    with archive.open(part) as stream:
        while more := stream.read(2**20):
            xml = rest + more
            end = xml.rfind(b"row>") + len(b"row>") if b"row>" in xml else len(xml)
            yield xml[:end]
            rest = xml[end:]
    yield rest


def _check_extent(rows: int, columns: int, place: FilePlace) -> None:
    if rows * columns > limits.TABLE_CELLS:
        message = f"a sheet spans {rows:,} x {columns:,} cells, past the limit of {limits.TABLE_CELLS:,}"
        raise error(message, place, "look for a stray cell far from the table: Ctrl-End goes to it")
