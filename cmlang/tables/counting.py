"""Finds the cells of delimited text without making an object for each.

Reading 200 MB takes gigabytes and many seconds. Counting takes one, so a file past a limit is refused early.
"""

import string
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cmlang.arrays import Ints

_BLOCK_BYTES = 2**18  # fits the processor's cache
_NEWLINE, _QUOTE = b'\n"'
_LOWER_CASE = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_FIRST_BYTES = np.array([256**count - 1 for count in range(9)], dtype=np.uint64)
_ODD = 0x9E3779B97F4A7C15


class Cells(NamedTuple):
    """Some rows' cells, as spans of `text` without their quotes. The text has no spaces or capitals."""

    text: bytes
    start: Ints
    stop: Ints
    column: Ints

    def only(self, kept: NDArray[np.bool_] | slice) -> "Cells":
        return Cells(self.text, self.start[kept], self.stop[kept], self.column[kept])

    def filled_in(self, column: int) -> "Cells":
        return self.only((self.column == column) & (self.stop > self.start))

    def hashes(self) -> NDArray[np.uint64]:
        """Equal for equal texts. Each 8 bytes add a term, which is 0 past a cell's end."""
        words = np.ndarray(len(self.text) + 1, "<u8", self.text + bytes(8), strides=1)
        length, total = self.stop - self.start, np.zeros(len(self.start), np.uint64)
        for at in range(0, min(128, length.max(initial=0)), 8):
            term = words[np.minimum(self.start + at, self.stop)] & _FIRST_BYTES[np.clip(length - at, 0, 8)]
            term *= np.uint64(_ODD + at)
            total += (term ^ (term >> np.uint64(29))) * np.uint64(_ODD)
        return total


def _line_end(content: bytes) -> bytes:
    return b"\n" if b"\n" in content[: 4 * _BLOCK_BYTES] else b"\r"


def cells_of(content: bytes, separator: str, skipped_rows: int = 0) -> Iterator[Cells]:
    """A block of rows at a time. A blank line is one empty cell."""
    ending = _line_end(content)
    table, dropped = _LOWER_CASE.replace(b"\r", b"\n"), b" \r" if ending == b"\n" else b" "
    done, quoted, begun = len(BOM_UTF8) * content.startswith(BOM_UTF8), False, 0
    while done < len(content):
        end = content.rfind(ending, done, done + _BLOCK_BYTES) + 1 or done + _BLOCK_BYTES
        text, done = content[done:end].translate(table, dropped), end
        text += b"\n" * (end >= len(content) and not content.endswith(ending))
        codes = np.frombuffer(text, np.uint8)
        is_end = (codes == separator.encode()[-1]) | (codes == _NEWLINE)
        if has_quotes := quoted or _QUOTE in text:
            marks = np.flatnonzero(is_end | (codes == _QUOTE))
            is_quote = codes[marks] == _QUOTE
            inside = np.logical_xor.accumulate(np.append(quoted, is_quote))
            stop, quoted = marks[~(inside[1:] | is_quote)], bool(inside[-1])
        else:
            stop = np.flatnonzero(is_end)
        start = np.append(0, stop + 1)[:-1]
        # The block's first row began `begun` cells ago.
        firsts = np.append(-begun, np.flatnonzero(codes[stop] == _NEWLINE) + 1)
        widths = np.diff(firsts, append=len(stop))
        column, begun = np.arange(len(stop)) - np.repeat(firsts, widths)[begun:], int(widths[-1])
        if has_quotes:
            wrapped = codes[start] == _QUOTE
            start, stop = start + wrapped, stop - wrapped
        body = max(0, firsts[skipped_rows]) if skipped_rows < len(firsts) else len(stop)
        skipped_rows = max(0, skipped_rows - len(firsts) + 1)
        yield Cells(text, start, stop, column).only(slice(body, None))


def has_more_cells(content: bytes, separator: str, most: int) -> bool:
    """Counting the signs is quicker still, and settles it for most files."""
    signs, count = (separator.encode()[-1], ord(_line_end(content))), 1
    for at in range(0, len(content), _BLOCK_BYTES):
        codes = np.frombuffer(content[at : at + _BLOCK_BYTES], np.uint8)
        count += sum(int(np.count_nonzero(codes == sign)) for sign in signs)
    totals = accumulate(len(cells.start) for cells in cells_of(content, separator))
    return count > most and any(total > most for total in totals)
