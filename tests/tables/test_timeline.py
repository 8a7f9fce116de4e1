"""Where the rows of an index stand in time, and what the next ones are called."""

import pytest

from cmlang.tables.timeline import following, positions, read_stamps, shown
from tests.tables.samples import open_table, write_text


@pytest.mark.parametrize(
    ("index", "steps", "next_row"),
    [
        ("2020-01-31 2020-02-29 2020-04-30", [0, 1, 3], "2020-05"),
        ("2020-07-01 2020-08-01 2020-09-01", [0, 1, 2], "2020-10"),
        ("2021-01-01 2022-01-01 2024-01-01", [0, 1, 3], "2025-01"),
        ("2020-01-06 2020-02-17 2020-03-30 2020-05-11", [0, 1, 2, 3], "2020-06-22"),  # every six weeks
        ("2020-01-07 2020-01-10 2020-01-13 2020-01-16", [0, 1, 2, 3], "2020-01-19"),  # every third day
        ("2020-01-09 2020-01-10 2020-01-13 2020-01-15", [0, 1, 2, 4], "2020-01-16"),  # working days
        ("202010 202011 202012 202102", [0, 1, 2, 4], "202103"),
        ("20200228 20200229 20200301", [0, 1, 2], "20200302"),
        ("200010 200020 200040", [0, 1, 3], "200050"),
        ("2009/10 2010/11 2011/12", [0, 1, 2], "+1"),
    ],
)
def test_steps_of_an_index(tmp_path, index, steps, next_row):
    table = open_table(write_text(tmp_path, "date,rain\n" + "".join(f"{at},1\n" for at in index.split())))
    stamps = read_stamps(table, 0, None)
    assert list(map(shown, stamps)) == index.split()
    assert positions(stamps) == steps
    assert following(stamps, stamps[-1], 1) == [next_row]
