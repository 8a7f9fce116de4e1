"""The supervisor's record of every trial, in SQLite."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np

from cmlang import limits
from cmlang.arrays import Floats, Ints
from cmlang.diagnostics import Place, error
from cmlang.networks.timetable.control import AFTER, AT, BEFORE, KEPT, OPERATOR, OPERATORS, ROWS_END
from cmlang.sources import DISK, identity_of, write_file

# "cmTT", in the place that SQLite keeps for the program that owns a file.
_OWNER, _FORMAT = 0x636D5454, 1
_SCHEMA = f"""
pragma application_id = {_OWNER};
pragma user_version = {_FORMAT};
create table trials (
  run integer not null, trains integer not null, epoch integer not null, operator text not null,
  error_before integer not null, error_after integer not null, kept integer not null,
  changed_rows text not null
);
"""


class Record:
    """It works in memory, and its file is replaced whole at the end."""

    def __init__(self, database: sqlite3.Connection, trains: int) -> None:
        self._database, self._trains = database, trains
        (last,) = database.execute("select max(run) from trials where run between 1 and 1e9").fetchone()
        self._run = int(last or 0) + 1

    def add(self, trials: Ints, rows: Ints) -> None:
        ends, numbers = pairwise([0, *trials[:, ROWS_END].tolist()]), list(map(str, rows.tolist()))
        self._database.executemany(
            "insert into trials values (?, ?, ?, ?, ?, ?, ?, ?)",
            (
                (
                    self._run,
                    self._trains,
                    each[AT],
                    OPERATORS[each[OPERATOR]],
                    each[BEFORE],
                    each[AFTER],
                    each[KEPT],
                    " ".join(numbers[first:end]),
                )
                for each, (first, end) in zip(trials.tolist(), ends, strict=True)
            ),
        )

    def lessons(self, most: int) -> tuple[Floats, Ints]:
        """ln(1 + E / trains), the change in ln(1 + E), and the operator.

        They are those of the latest trials that gained, and of as many others.
        """
        query = (
            "select error_before * 1.0 / trains, error_before * 1.0, error_after * 1.0, operator from trials "
            "where (error_after < error_before) = ? and trains between 1 and 1e9 "
            "and error_before between 0 and 1e18 and error_after between 0 and 1e18 "
            f"and operator in ({', '.join('?' * len(OPERATORS))}) order by rowid desc limit ?"
        )
        found = [
            row for gained in (1, 0) for row in self._database.execute(query, (gained, *OPERATORS, most // 2))
        ]
        level, before, after = np.log1p(np.reshape([row[:3] for row in found], (-1, 3))).T
        return np.column_stack([level, after - before]), np.array([OPERATORS.index(row[3]) for row in found])


def _marks(database: sqlite3.Connection) -> list[object]:
    asked = (
        "pragma application_id",
        "pragma user_version",
        "select sql from sqlite_schema",
        "pragma quick_check",
    )
    return [database.execute(query).fetchall() for query in asked]


def _load(database: sqlite3.Connection, path: Path, place: Place) -> None:
    """Only a file that is laid out as an empty record is ever read, and so replaced."""
    # From the disk even while an old revision of the model runs, since that is where it goes back to.
    expected, content = _marks(database), DISK.read(path, place)
    try:
        database.deserialize(content)
        if _marks(database) == expected:
            return
    except (sqlite3.Error, MemoryError, UnicodeError):  # an empty file gives a MemoryError
        pass
    raise error(f"{path} is not a record of trials, or it is damaged", place, "name a new file")


def _require_writable(path: Path, place: Place) -> None:
    """Before the training, which would be lost with it."""
    folder = Path(identity_of(path)).parent
    if not os.path.isdir(folder):
        raise error(f"there is no folder {path.parent}", place, "make it, or name another")
    if not os.access(folder, os.W_OK) or (os.path.exists(path) and not os.access(path, os.W_OK)):
        raise error(f"{path} or its folder is read-only", place, "allow changes to it, or name another file")


def _content(database: sqlite3.Connection) -> bytes:
    """It loses its oldest trials before it grows too large to be read again."""
    database.commit()
    while len(content := database.serialize()) > limits.FILE_BYTES:
        database.executescript(
            "delete from trials where rowid <= (select (min(rowid) + max(rowid)) / 2 from trials); vacuum;"
        )
    return content


@contextmanager
def opened(path: Path | None, trains: int, place: Place) -> Iterator[Record]:
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(_SCHEMA)
        existed = bool(path and os.path.lexists(path))
        if path:
            if existed:
                _load(database, path, place)
            _require_writable(path, place)
        yield Record(database, trains)
        if path:
            write_file(path, _content(database), force=existed)
