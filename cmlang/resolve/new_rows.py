"""Opens a table of new rows the way that a network's own data was opened."""

from pathlib import Path

from cmlang.diagnostics import FilePlace, Report, Source
from cmlang.networks.coding import Coding
from cmlang.resolve.data_sources import DataSource
from cmlang.syntax.parser import parse
from cmlang.syntax.tree import Block
from cmlang.tables.frame import Frame
from cmlang.tables.grid import Grid
from cmlang.text import quoted


def frame_like(old: Frame, table: Path | Grid, sheet: str | None, coding: Coding, report: Report) -> Frame:
    """It takes the old table's index and series if it has those columns, but none of its where lines."""
    path, grid = (Path(table.file), table) if isinstance(table, Grid) else (table, None)
    words = {*coding.headers, *coding.headers.values()}
    targets = {*coding.targets, *(coding.headers[name] for name in coding.targets)}

    def opened(settings: dict[str, str]) -> Frame:
        lines = "".join(f"{name} = {quoted(text)}\n" for name, text in settings.items())
        source = Source(path.name, f"data new {{\n{lines}}}", generated=True)
        (block,) = parse(source, report).body
        assert isinstance(block, Block)
        frame = DataSource(path.name, block, {}, words, report, targets, grid).frame
        frame.place = FilePlace(str(path))
        return frame

    settings = {"file": str(path)} | ({"sheet": sheet} if sheet else {})
    settings |= {name: value for name, value in old.marks.items() if value}
    frame = opened(settings)
    keys = {"index": old.index_column, "series": old.series_column}
    keys_there = {
        name: header
        for name, column in keys.items()
        if column is not None
        and frame.find(header := old.table.header[column]) not in (None, frame.index_column)
    }
    return opened(settings | keys_there) if keys_there else frame
