"""Data sources, and the values and holds that models take from them."""

from datetime import date

import pytest

from tests.resolve.folder import Folder
from tests.resolve.marks import assert_one

RECORDS = ["Year,Lake,Fish stock", "2021,N,30", "2019,N,10", "2020,N,20", "2019,S,1", "2020,S,2", "2021,S,3"]


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def block(*lines, file="t.csv"):
    return "\n".join(["data d {", f'file = "{file}"', *lines, "}"])


def start(folder, *lines, at, file="t.csv"):
    text = block(*lines, file=file), "rule = dendritic", "concept fish_stock", f"set from d at {at}"
    return folder.run(*text)["baseline"]["values"]["fish_stock"]


@pytest.mark.parametrize(
    ("lines", "value"),
    [
        (['where lake = "n"'], 20),
        (["where Lake = S"], 2),
        (["where lake = N, S", 'where "Fish stock" >= 10'], 20),
        (["where fish_stock < 3"], 2),
        (["where fish_stock = 1, 20"], 20),
    ],
)
def test_where_keeps_the_rows_that_pass_every_line(folder, lines, value):
    folder.write("t.csv", *RECORDS)
    assert start(folder, *lines, at=2020) == value


def test_columns_match_by_line_then_name_then_label(folder):
    folder.write("t.csv", "a,Second One,THIRD_one,other", "1,2,3,4")
    concepts = 'concept a "Second one"', "concept second_one = 9", 'concept c "Third one"', "concept e = 5"
    run = folder.run(block("column second_one = other"), "rule = dendritic", *concepts, "set from d at 1")
    assert run["baseline"]["values"] == {"a": 1, "second_one": 4, "c": 3, "e": 5}


def test_a_set_line_wins_over_the_data_and_fills_its_gap(folder):
    folder.write("t.csv", "year,a,b,c", "2019,1,2,3", "2020,4,,6")
    lines = block(), "rule = dendritic", "concept a, b, c", "set a = 7", "set from d at 2020"
    assert folder.run(*lines, "set b = 8")["baseline"]["values"] == {"a": 7, "b": 8, "c": 6}
    (fault,) = folder.errors("\n".join(lines))
    assert "gives b no value" in fault.message
    assert "cell C3" in str(fault)


def test_a_sheet_is_taken_unasked_only_if_no_other_could_serve(folder):
    table = [["year", "fish stock"], [2020, 5]]
    folder.workbook("one.xlsx", Notes=[["Counted in spring"]], Counts=table)
    folder.workbook("two.xlsx", Old=table, New=[table[0], [2020, 6]])
    assert start(folder, at=2020, file="one.xlsx") == 5
    assert start(folder, 'sheet = "New"', at=2020, file="two.xlsx") == 6
    text = 'data d {\nfile = "two.xlsx"\n}\nconcept fish_stock'
    assert '"Old" and "New"' in folder.errors(text)[0].message


@pytest.mark.parametrize(("mark", "value"), [(".", 1.234), (",", 1234)])
def test_decimal_settles_what_the_table_does_not(folder, mark, value):
    folder.write("t.csv", "year;fish stock", "2020;1.234")
    assert start(folder, f'decimal = "{mark}"', at=2020) == value
    assert "decimal" in folder.errors(block() + "\nconcept fish_stock\nset from d at 2020")[0].hint


@pytest.mark.parametrize(("order", "value"), [("day_first", 1), ("month_first", 2)])
def test_dates_settles_what_the_table_does_not(folder, order, value):
    folder.write("t.csv", "date,fish stock", "01/02/2020,1", "02/01/2020,2")
    assert start(folder, f"dates = {order}", at='"2020-02-01"') == value
    assert "day_first" in folder.errors(block())[0].hint


def test_a_row_that_where_drops_still_settles_the_dates(folder):
    folder.write("t.csv", "date,lake,fish stock", "01/02/2020,N,1", "02/01/2020,N,2", "13/01/2020,S,3")
    assert start(folder, "where lake = N", at='"2020-02-01"') == 1


def test_rows_are_named_by_a_year_a_text_or_their_number(folder):
    folder.workbook("t.xlsx", Counts=[["date", "fish stock"], [date(2019, 5, 1), 1], [date(2020, 5, 1), 2]])
    folder.write("t.csv", "season,fish stock", "spring,3", "autumn,4")
    assert start(folder, at=2020, file="t.xlsx") == 2
    assert start(folder, "index = season", at="Autumn") == 4
    assert start(folder, at=1) == 3


@pytest.mark.parametrize("units", [",-", "-,-", ",tonnes"])
def test_a_row_of_units_is_no_data(folder, units):
    folder.write("t.csv", "year,fish stock", units, "2020,5")
    assert start(folder, at=2020) == 5


def delayed(folder, *lines, rule, delay, at):
    settings = "rule = dendritic\nperiods = 1..3" if rule == "dendritic" else "squash = linear\nsteps = 3"
    concepts = "concept fish_stock, seen", f"fish_stock -> seen : 1 after {delay}"
    model = folder.load(block(*lines), settings, *concepts, f"set from d at {at}")
    return model.run(trace=True).data["baseline"]["trace"]["seen"][1:], model.warnings


# In period 1 "after 2" reads one row before the start. Step 1 reads step 0 anyway, so there it reads two.
@pytest.mark.parametrize(("rule", "seen"), [("dendritic", [20, 30, 30]), ("kosko", [10, 20, 30])])
def test_delayed_links_read_the_earlier_rows_in_time_order(folder, rule, seen):
    folder.write("t.csv", *RECORDS)
    assert delayed(folder, "where lake = N", rule=rule, delay=2, at=2021) == (seen, ())


def test_history_stays_within_its_series(folder):
    folder.write("t.csv", "year,lake,fish stock", "2018,S,1", "2019,N,10", "2019,S,2", "2020,N,20")
    assert delayed(folder, "series = lake", rule="kosko", delay=2, at=2020)[0] == [20, 10, 20]


@pytest.mark.parametrize("other", ["2016,5", "2020,40"])
def test_a_missing_year_is_a_gap_in_the_history(folder, other):
    folder.write("t.csv", "year,fish stock", "2017,10", "2019,30", other)
    seen, (warning,) = delayed(folder, rule="kosko", delay=2, at=2019)
    assert seen == [10, 30, 30]
    assert "1 step before the start" in warning.message


def held(folder, settings, hold, *lines):
    concepts = "concept fish_stock = 7", "concept seen", "fish_stock -> seen : 1"
    model = folder.load(block(*lines), settings, *concepts, f"scenario s {{ hold fish_stock from d {hold} }}")
    return model.run(trace=True).data["blocks"]["s"]


@pytest.mark.parametrize(
    ("periods", "hold", "path"),
    [("2019..2021", "", [10, 20, 30]), ("2020..2021", "", [20, 30]), ("2018..2020", "at 2020", [7, 7, 20])],
)
def test_a_hold_takes_each_period_from_the_row_of_that_year(folder, periods, hold, path):
    folder.write("t.csv", *RECORDS)
    run = held(folder, f"rule = dendritic\nperiods = {periods}", hold, "where lake = N")
    assert run["trace"]["seen"][1:] == path


def test_without_an_index_a_hold_takes_a_row_for_each_period(folder):
    folder.write("t.csv", "fish stock", "3", "1", "2")
    assert held(folder, "rule = dendritic\nperiods = 2019..2021", "")["trace"]["seen"][1:] == [3, 1, 2]


@pytest.mark.parametrize("first", [0, 1, 2, 3])
def test_a_hold_at_some_steps_takes_the_rows_with_those_numbers(folder, first):
    folder.write("t.csv", "step,fish stock", *(f"{step},{10 * step}" for step in range(first, 9)))
    assert held(folder, "squash = linear\nsteps = 5", "at 3..4")["trace"]["fish_stock"][3:5] == [30, 40]


@pytest.mark.parametrize(("first", "path"), [(1, [3, 3, 1, 2]), (0, [3, 1, 2, 2])])
def test_a_hold_by_step_keeps_its_last_row_while_the_run_settles(folder, first, path):
    folder.write("t.csv", "step,fish stock", *(f"{first + at},{x}" for at, x in enumerate([3, 1, 2])))
    run = held(folder, "squash = linear", "")
    assert run["trace"]["fish_stock"][:4] == path
    assert (run["status"], run["values"]["seen"]) == ("settled", 2)


NORTH = block("where lake = N")
HOLD = "\nscenario s {\n‸hold fish_stock from d\n}"


@pytest.mark.parametrize(
    ("text", "words", "hint"),
    [
        (NORTH + "\nset from ‸dd at 2020", "no data dd", "d"),
        (NORTH + "\nset from d at ‸2018", "no row 2018", "2019 to 2021"),
        (block() + "\nset from d at ‸2020", "2 rows", "where"),
        (block("where ‸lak = N"), 'no column "lak"', "Lake"),
        (block("where lake = ‸E"), "never holds", "N"),
        (block("where lake = N", "‸where year > 2030"), "no row passes", "loosen"),
        (block("column ‸fish_stok = Lake"), "no concept", "fish_stock"),
        ("data ‸d {\nindex = year\n}", "names no file", "file ="),
        (block("series = lake") + HOLD, "has the series", "where"),
        (NORTH + "\nperiods = 2019..2022" + HOLD, "no row for the period 2022", "2019 to 2021"),
    ],
)
def test_faults_point_at_their_cause(folder, text, words, hint):
    folder.write("t.csv", *RECORDS)
    text += "\nrule = dendritic\nconcept fish_stock = 1"
    assert_one(folder.errors(text), text, words, hint)


@pytest.mark.parametrize(
    ("rows", "settings", "words"),
    [
        ([], "", "has no rows"),
        (["1,0.1", "2,0.2", "4,0.3"], "", "a row is missing before 4"),
        (["1,0.1", "2,0.2", "2,0.3"], "", "a second row is at 2"),
        (["1,0.1", "2,n/a"], "", "is not a number"),
        (["1,0.1", "2,0.2"], "steps = 3", "ends at step 2"),
        (["1,0.1", "2,5"], "", "0..1"),
    ],
)
def test_a_hold_never_makes_up_a_value(folder, rows, settings, words):
    folder.write("t.csv", "step,x", *rows)
    text = f"{block()}\n{settings}\nconcept x = 0 in 0..1\nscenario s {{ hold x from d }}"
    assert words in folder.errors(text)[0].message


@pytest.mark.parametrize(("row", "first", "warned"), [(2019, 2022, 1), (2021, 2022, 0), (2019, 2020, 0)])
@pytest.mark.parametrize("day", ["", "-12-31"])
def test_a_starting_row_that_the_periods_have_left_behind(folder, row, first, warned, day):
    folder.write("t.csv", "year,a", *(f"{year}{day},1" for year in (2019, 2020, 2021)))
    lines = "rule = dendritic", f"periods = {first}..2030", "concept a, b", "a -> b : 1"
    model = folder.load('data d = "t.csv"', *lines, f"set from d at {row}")
    assert [each.hint for each in model.warnings] == ["to start from that one, write: at 2021"] * warned
