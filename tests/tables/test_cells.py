"""Numbers and dates in all their spellings. What the column cannot settle is refused."""

from datetime import datetime
from math import nan

import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from cmlang import CmError
from cmlang.tables.dates import read_dates
from cmlang.tables.grid import CellPlace, Grid
from cmlang.tables.numbers import NumberReader, is_missing
from cmlang.tables.timeline import positions


def numbers(cells, separator=";", decimal=None, beside=""):
    grid = Grid("a.csv", None, [(cell, beside) for cell in cells], separator)
    return NumberReader(grid, decimal, "decimal {}").read(cells, lambda row: CellPlace(grid, row, 0))


def dates(cells, order=None):
    grid = Grid("a.csv", None, [(cell,) for cell in cells], ",")
    return read_dates(cells, order, lambda row: CellPlace(grid, row, 0))


NUMBERS = {
    0.5: [
        "0.5",
        "0,5",
        ".5",
        ",5",
        "+0.5",
        " 0.5 ",
        "'0.5",
        '="0.5"',
        "50%",
        "50 %",
        "5E-1",
        "０.５",
        "0,500",
    ],
    -12: ["-12", "−12", "–12", "(12)", "12-", "-$12", "$-12", "-12 €", "-1,2e1"],
    1234567.5: ["1,234,567.5", "1.234.567,5", "1 234 567,5", "1\u202f234\u202f567,5", "1'234'567.5"],
    1234567: ["1,234,567", "1.234.567", "12,34,567"],
}


@pytest.mark.parametrize(("value", "cell"), [(value, cell) for value in NUMBERS for cell in NUMBERS[value]])
def test_spellings_of_numbers(value, cell):
    assert numbers([cell]).tolist() == [value]


@pytest.mark.parametrize("cell", ["inf", "1_000", "1,2,3", "1.2.3", "12²", "--1", "(1", "about 3", "#DIV/0!"])
def test_what_is_no_number_is_not_missing_either(cell):
    assert_array_equal(numbers(["1", cell]), [1, nan])
    assert not is_missing(cell)


@pytest.mark.parametrize("cell", ["", " ", "NA", "n/a", "#N/A", "NaN", "NULL", "-", "..", "?", "<NA>"])
def test_spellings_of_missing(cell):
    assert_array_equal(numbers(["1", cell]), [1, nan])
    assert is_missing(cell)


@pytest.mark.parametrize(
    ("cells", "context", "first"),
    [
        (["1.234", "0.5"], {}, 1.234),
        (["1.234", "0,5"], {}, 1234),
        (["1,234", "0.5"], {}, 1234),
        (["1,234", "1.000.000"], {}, 1.234),
        (["1.234"], {"beside": "0,5"}, 1234),
        (["1.234", "0.5"], {"beside": "0,5"}, 1.234),
        (["1.234"], {"decimal": ","}, 1234),
        (["1.234"], {"decimal": "."}, 1.234),
        (["1.234"], {"separator": ","}, 1.234),
    ],
)
def test_the_decimal_mark_is_settled_by_setting_then_column_then_sheet(cells, context, first):
    assert numbers(cells, **context)[0] == first


@pytest.mark.parametrize("cells", [["7", "1.234"], ["7", "1,234"], ["0,5", "1.234", "0.5"]])
def test_an_unsettled_decimal_mark_is_refused(cells):
    with pytest.raises(
        CmError, match=r"(?s)a.csv:2:1: .*could mean 1.?234 or 1.?234.*decimal \. or decimal ,"
    ):
        numbers(cells)


def test_a_number_too_large_is_refused():
    with pytest.raises(CmError, match=r"a.csv:2:1: .*beyond the limit"):
        numbers(["1", "1e999"])


@given(st.lists(st.integers(-(10**11), 10**11), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_formatted_amounts_read_back(cents, marks):
    cells = [f"{each / 100:,.2f}".translate(str.maketrans(",.", marks)) for each in cents]
    assert numbers(cells).tolist() == [each / 100 for each in cents]


DATES = {
    datetime(2020, 3, 14): [
        *("2020-03-14", "2020/3/14", "14.03.2020", "14/03/20", "3/14/2020", "14-Mar-20"),
        *("14 March 2020", "March 14th, 2020", "2020-03-14T00:00:00Z"),
    ],
    datetime(2020, 4, 1): ["2020-04", "04/2020", "Apr 2020", "2020Q2", "Q2 2020", "2020M04", "01.04.2020"],
    datetime(1995, 3, 14, 15, 30): ["1995-03-14 15:30", "3/14/95 3:30 PM"],
    None: ["2020", "1.5", "31/02/2020", "2020-13-01", "March", "soon"],
}


@pytest.mark.parametrize(("moment", "cell"), [(moment, cell) for moment in DATES for cell in DATES[moment]])
def test_spellings_of_dates(moment, cell):
    assert dates([cell]) == [moment]


@pytest.mark.parametrize(
    ("other", "order", "month"),
    [("13/02/2020", None, 2), ("02/13/2020", None, 1), ("", "day_first", 2), ("", "month_first", 1)],
)
def test_day_and_month_are_settled_by_setting_or_column(other, order, month):
    assert dates(["01/02/2020", other], order)[0] == datetime(2020, month, 3 - month)


@pytest.mark.parametrize("others", [[], ["13/02/2020", "02/13/2020"]])
def test_unsettled_day_and_month_are_refused(others):
    with pytest.raises(CmError, match=r"(?s)a.csv:2:1: .*1 February or 2 January.*dates = day_first"):
        dates(["01/01/2020", "01/02/2020", *others])


def test_a_missing_period_leaves_a_gap():
    assert positions([2000.0, 2005.0, 2015.0]) == [0, 1, 3]
    assert positions([2014.0, 2016.0, 2019.0]) == [0, 2, 5]
    assert positions(dates(["2021-01-01", "2021-01-02", "2021-01-04"])) == [0, 1, 3]
    assert positions(dates(["2021-01-01", "2021-01-04", "2021-01-06"])) == [0, 1, 3]  # from a Friday
    assert positions(dates(["2021-01-04", "2021-01-11", "2021-01-25"])) == [0, 1, 3]
    assert positions(dates(["2020Q4", "2021Q1", "2021Q3"])) == [0, 1, 3]
