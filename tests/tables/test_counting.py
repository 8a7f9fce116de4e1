"""Counting from the bytes finds the cells that the csv module does."""

import csv
import io
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from cmlang.tables import counting

ROWS = st.lists(st.lists(st.text("aB,;\n", max_size=11), min_size=2, max_size=4), min_size=1, max_size=8)


def saved(rows, separator, end):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end).writerows(rows)
    return text.getvalue().encode()


@given(ROWS, st.sampled_from(",;\t"), st.sampled_from(["\n", "\r\n"]), st.integers(0, 3), st.integers(2, 70))
def test_columns_and_count_whatever_the_blocks(rows, separator, end, skipped, block):
    content = saved(rows, separator, end)
    with patch.object(counting, "_BLOCK_BYTES", block), patch.object(counting, "_line_end", lambda _: b"\n"):
        columns = [at for cells in counting.cells_of(content, separator, skipped) for at in cells.column]
        count = sum(map(len, rows))
        assert counting.has_more_cells(content, separator, count - 1)
        assert not counting.has_more_cells(content, separator, count)
    assert columns == [at for row in rows[skipped:] for at in range(len(row))]


@given(ROWS)
def test_hashes_tell_texts_apart_but_not_their_letter_case(rows):
    (cells,) = counting.cells_of(saved(rows, ",", "\n"), ",")
    texts, hashes = [cell.lower() for row in rows for cell in row], cells.hashes().tolist()
    assert list(map(hashes.index, hashes)) == list(map(texts.index, texts))
