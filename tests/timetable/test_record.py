"""The supervisor's file of trials."""

import os
import sqlite3
from contextlib import closing

import pytest

from cmlang import CmError, limits
from cmlang.networks.timetable.record import Record
from tests.timetable.lines import CROSSING, solved


def supervised(folder, trains=CROSSING, record="r.db"):
    result = solved(folder, trains, "control = supervisor", f'record = "{record}"', "epochs = 300")
    return sum(each["trials"] for each in result["operators"].values())


def asked(path, query):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(query).fetchall()


def test_every_trial_is_kept_beside_those_of_earlier_runs_and_other_lines(tmp_path):
    first, second = supervised(tmp_path), supervised(tmp_path, CROSSING + "c,Dale,Ash,7:40,8:09\n")
    found = asked(tmp_path / "r.db", "select run, trains, count(*) from trials group by run")
    assert found == [(1, 2, first), (2, 3, second)]


@pytest.mark.parametrize("kind", ["text", "empty", "foreign", "extended", "cut", "link"])
def test_any_other_file_is_left_as_it_is(tmp_path, kind):
    path = tmp_path / "r.db"
    if kind in ("extended", "cut"):
        supervised(tmp_path)
    if kind in ("foreign", "extended"):
        asked(path, "create table notes (text)")
    elif kind == "link":
        (tmp_path / "notes.txt").write_text("my notes")
        path.symlink_to("notes.txt")
    else:
        path.write_bytes(path.read_bytes()[:5000] if kind == "cut" else b"my notes" * (kind == "text"))
    before = path.read_bytes()
    with pytest.raises(CmError, match="is not a record of trials"):
        supervised(tmp_path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("record", "cause"), [("t.csv", "a .db or .sqlite"), ("", "a .db or .sqlite"), ("no/r.db", "no folder")]
)
def test_a_bad_name(tmp_path, record, cause):
    with pytest.raises(CmError, match=cause):
        supervised(tmp_path, record=record)


def test_a_read_only_folder_is_refused_before_training(tmp_path, monkeypatch):
    access = os.access
    monkeypatch.setattr(os, "access", lambda path, mode: path != tmp_path and access(path, mode))
    monkeypatch.delattr(Record, "add")
    with pytest.raises(CmError, match="read-only"):
        supervised(tmp_path)


@pytest.mark.parametrize("during", [(Record, "lessons"), (os, "fsync")])
def test_an_interruption_leaves_the_record_whole(tmp_path, monkeypatch, during):
    def interrupt(*_):
        raise KeyboardInterrupt

    supervised(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr(*during, interrupt)
    with pytest.raises(KeyboardInterrupt):
        supervised(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_full_record_loses_its_oldest_trials_and_stays_readable(tmp_path, monkeypatch):
    supervised(tmp_path)
    path = tmp_path / "r.db"
    for _ in range(5):
        asked(path, "insert into trials select * from trials")
    monkeypatch.setattr(limits, "FILE_BYTES", path.stat().st_size)
    counts = [supervised(tmp_path) for _ in range(4)]
    assert path.stat().st_size <= limits.FILE_BYTES
    assert asked(path, "select count(*) from trials where run = 5") == [(counts[-1],)]
