"""How a data table changed. Cells are compared, so saving a workbook again changes nothing."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from cmlang.tables.grid import text_of
from cmlang.tables.table import Table
from cmlang.text import counted, listed


class Cells(NamedTuple):
    """`rows` are all those of the sheet, and `used` counts those that the model takes."""

    file: str
    header: list[str]
    rows: list[tuple[str, ...]]
    used: int


def cells_of(table: Table) -> Cells:
    rows = [tuple("\n".join(map(text_of, row)).rstrip("\n").split("\n")) for row in table.grid.rows]
    while rows and rows[-1] == ("",):
        rows.pop()
    return Cells(Path(table.grid.file).name, list(filter(None, table.header)), rows, len(table.rows))


def table_change(old: Cells, new: Cells) -> tuple[str, str] | None:
    """A description of each, where the new one says what differs."""
    if old.rows == new.rows:
        return None
    if old.header != new.header:
        gained = [name for name in new.header if name not in old.header]
        lost = [name for name in old.header if name not in new.header]
        ways = [
            f"{word} {listed(names, most=5)}"
            for word, names in (("with", gained), ("without", lost))
            if names
        ]
        what = f"now {listed(ways)}" if ways else "its columns in another order"
    else:
        before, after = Counter(old.rows), Counter(new.rows)
        added, removed = (after - before).total(), (before - after).total()
        edited = min(added, removed)
        counts = {"changed": edited, "added": added - edited, "removed": removed - edited}
        what = listed([f"{count:,} {word}" for word, count in counts.items() if count]) or "in another order"
    was, now = (f"table {each.file}, {counted(each.used, 'row')}" for each in (old, new))
    return was, f"{now}: {what}"
