"""The two tables, as people write them."""

import datetime
import re
from itertools import permutations

import pandas as pd
import pytest

from cmlang import CmError, limits
from cmlang.networks.timetable.line import read_line
from tests.timetable.lines import HEADER, SECTIONS, model_of


def line_of(*arguments, **options):
    return read_line(**model_of(*arguments, **options)._checked.stated.networks["day"].tables)


def times_of(line):
    return [(train.earliest, train.wanted) for train in line.trains]


@pytest.mark.parametrize(
    ("minute", "spellings"),
    [
        (485, "8:05|08:05:00|8.05|8,05|8h05|8 h 05|0805|805|8:05 AM|8:05a.m.|08:05 hrs|2027-01-04 08:05"),
        (485, "0.336805556|8:05:00\u202fAM|2027-01-04T08:05:00|08:05:00.000"),
        (1205, "8:05 pm|8.05PM|8:05p|20:05|2005"),
        (480, "8h|8 am|8am|8.00"),
        (5, "12:05 am|0:05|0005"),
        (725, "12:05 pm|12:05"),
        (1440, "24:00|24:00:00|2400"),
    ],
)
def test_times_as_they_are_typed(tmp_path, minute, spellings):
    for each in spellings.split("|"):
        assert times_of(line_of(tmp_path, f'a,Ash,Dale,0:00,"{each}"\n')) == [(0, minute)], each


@pytest.mark.parametrize(
    ("row", "wanted"), [("0.25,0.336805556", (360, 485)), ("0.25,8.05", (25, 485)), ("0,0.375", (0, 540))]
)
def test_other_times_tell_a_share_of_a_day_from_a_dotted_time(tmp_path, row, wanted):
    assert times_of(line_of(tmp_path, f"a,Ash,Dale,{row}\n")) == [wanted]


@pytest.mark.parametrize(
    ("cells", "wanted"),
    [
        ((datetime.time(8, 5), datetime.time(20, 30)), (485, 1230)),
        ((datetime.datetime(2027, 1, 4), datetime.datetime(2027, 1, 4, 8, 5)), (0, 485)),
        ((datetime.timedelta(minutes=485), datetime.timedelta(days=1)), (485, 1440)),
        ((0.25, 485 / 1440), (360, 485)),
        ((0.3, 8.05), (30, 485)),
        ((8.05, 9.0), (485, 540)),
        ((805, 2030), (485, 1230)),
    ],
)
def test_a_workbook_s_cells(tmp_path, cells, wanted):
    with pd.ExcelWriter(tmp_path / "t.xlsx", engine="openpyxl") as writer:
        sheet = writer.book.create_sheet()
        sheet.append(HEADER.strip().split(","))
        sheet.append([101, "Ash", "Dale", *cells])
    line = line_of(tmp_path, None, file="t.xlsx")
    assert (line.trains[0].name, times_of(line)) == ("101", [wanted])


@pytest.mark.parametrize(
    ("trains", "cause", "cell"),
    [
        *(
            (f"a,Ash,Dale,8:00,{time}", "not a time of day", "E2")
            for time in ("8:60", "8:05:30", "13:00 pm", "8.5", "8", "0.25", "soon", "-8:00")
        ),
        ("a,Ash,Dale,23:50,24:20", "past midnight", "E2"),
        ("a,Ash,Dale,2027-01-04 23:00,2027-01-05 01:00", "is on 2027-01-05", "E2"),
        ("a,Ash,Dale,,9:00", "time is missing", "D2"),
        ("a,Ash,Cedr,8:00,9:00", "did you mean Cedar", "C2"),
        ("a,Ash,ash,8:00,9:00", "ends where it starts", "C2"),
        ("a,Ash,Dale,8:00,9:00\na,Dale,Ash,8:00,9:00", "two trains are called", "A3"),
    ],
)
def test_a_bad_train_is_refused_at_its_cell(tmp_path, trains, cause, cell):
    with pytest.raises(CmError, match=f"cell {cell}") as caught:
        model_of(tmp_path, trains)
    assert cause.casefold() in str(caught.value).casefold()


@pytest.mark.parametrize("names", [("Night", "101", "#102"), ("# 1", "# 2", "# 3")])
def test_no_train_is_taken_for_a_row_of_units_or_a_note(tmp_path, names):
    line = line_of(tmp_path, "".join(f"{name},Ash,Dale,8:00,9:00\n" for name in names))
    assert tuple(train.name for train in line.trains) == names


def test_other_headers_and_words(tmp_path):
    line = line_of(
        tmp_path,
        "9:00,DALE,8:00,ash,7\n",
        header="Arrival time,Destination,Dep. (hh:mm),From station,Train no.\n",
        sections="FROM;To;Run (min);No. of tracks\nAsh;Birch;10 min;Single\nBirch;Cedar;12;double track\n"
        "Cedar;Dale;0:07;1\n",
    )
    assert (line.runs, line.tracks, line.trains[0][:5]) == ([10, 12, 7], [1, 2, 1], ("7", 0, 3, 480, 540))


def test_sections_in_any_order_and_either_way_round(tmp_path):
    for rows in permutations(["Ash,Birch,10,1", "Cedar,Birch,12,2", "Cedar,Dale,7,1"]):
        line = line_of(tmp_path, sections="\n".join(["from,to,run,tracks", *rows]))
        way = -1 if rows[0].startswith("Cedar,Birch") else 1
        assert (line.stations[::way], line.runs[::way]) == (["Ash", "Birch", "Cedar", "Dale"], [10, 12, 7])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("Birch,Elm,5,1", 'a third section meets at "Birch"'),
        ("Dale,Ash,5,1", 'comes to "Ash" twice'),
        ("Dale,Cedar,7,1", "is given twice"),
        ("Dael,Elm,5,1", '"Dael" is not joined'),
        ("Dale,Dale,5,1", "ends where it starts"),
        ("Dale,Elm,5,3", "not a number of tracks"),
        *((f"Dale,Elm,{run},1", "not a running time") for run in ("0", "7.5", "7:30", "-4", "1440")),
    ],
)
def test_a_bad_section_is_refused_at_its_row(tmp_path, row, cause):
    with pytest.raises(CmError, match=rf"s\.csv:5:.*{re.escape(cause)}"):
        model_of(tmp_path, sections=SECTIONS + row)


@pytest.mark.parametrize(("limit", "count"), [("SECTIONS", 3), ("TRAINS", 2)])
def test_limits(tmp_path, monkeypatch, limit, count):
    monkeypatch.setattr(limits, limit, count)
    assert len(line_of(tmp_path).trains) == 2
    monkeypatch.setattr(limits, limit, count - 1)
    with pytest.raises(CmError, match=f"limit of {count - 1} {limit.lower()}"):
        model_of(tmp_path)
