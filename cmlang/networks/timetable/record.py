"""The supervisor's record of every trial, in SQLite."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.diagnostics import Place, error
from cmlang.networks.timetable.control import AFTER, AT, BEFORE, KEPT, OPERATOR, OPERATORS, ROWS_END
from cmlang.sources import read_bytes, write_file

# "cmTT", in the place that SQLite keeps for the program that owns a file.
_OWNER, _FORMAT = 0x636D5454, 1
_SCHEMA = f"""
pragma application_id = {_OWNER};
pragma user_version = {_FORMAT};
create table trials (
  run integer not null, trains integer not null, epoch integer not null, operator text not null,
  error_before integer not null, error_after integer not null, kept integer not null, changed_rows text not null
);
"""
# A record that grows past this many trials loses its oldest runs.
MOST_TRIALS = 500_000


class Record:
    """It works in memory, and its file is replaced whole at the end."""

    def __init__(self, database: sqlite3.Connection, trains: int) -> None:
        self._database, self._trains = database, trains
        self.earlier, last = database.execute("select count(*), max(run) from trials").fetchone()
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
        """For the latest trials that gained, and as many others: ln(1 + E / trains), its change, and the operator."""
        query = (
            "select error_before * 1.0 / trains, error_before * 1.0, error_after * 1.0, operator from trials "
            "where (error_after < error_before) = ? and trains > 0 and min(error_before, error_after) >= 0 "
            f"and operator in ({', '.join('?' * len(OPERATORS))}) order by rowid desc limit ?"
        )
        found = [
            row for gained in (1, 0) for row in self._database.execute(query, (gained, *OPERATORS, most // 2))
        ]
        level, before, after = np.log1p(np.reshape([row[:3] for row in found], (-1, 3))).T
        return np.column_stack([level, after - before]), np.array([OPERATORS.index(row[3]) for row in found])


@contextmanager
def opened(path: Path | None, trains: int, place: Place) -> Iterator[Record]:
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            if path and path.exists():
                database.deserialize(read_bytes(path, place))
                marks = [
                    database.execute(f"pragma {name}").fetchone()[0]
                    for name in ("application_id", "user_version")
                ]
                if marks != [_OWNER, _FORMAT] or database.execute(
                    "select type from sqlite_schema"
                ).fetchall() != [("table",)]:
                    raise sqlite3.DatabaseError
            else:
                database.executescript(_SCHEMA)
            yield Record(database, trains)
            if path:
                oldest = "select run from trials order by rowid desc limit 1 offset ?"
                database.execute(
                    f"delete from trials where run <= ({oldest}) and run < (select max(run) from trials)",
                    [MOST_TRIALS],
                )
                database.commit()
                write_file(path, database.serialize(), force=True)
        except (sqlite3.Error, MemoryError, ValueError, TypeError):
            raise error(
                f"{path} is not a record of trials, or it is damaged", place, "name a new file"
            ) from None
