"""Refuses a map that is past a limit from its bytes, before reading it fills the memory.

A count here may fall short. The checks of the finished model are the exact ones.
"""

import re
from pathlib import Path

import numpy as np

from cmlang import limits
from cmlang.formats import edge_lists
from cmlang.formats.map_file import refuse_too_many
from cmlang.formats.weights import is_worded_link
from cmlang.sources import with_ascii_signs
from cmlang.tables import TABLE_SUFFIXES, WORKBOOK_SUFFIXES
from cmlang.tables.counting import Cells, cells_of
from cmlang.tables.files import opening_rows

# More than any scale has. A table of other text then costs no look-up for each cell.
_COMMON_WORDS = 50


def refuse_large_map(path: Path, content: bytes) -> None:
    file, suffix = str(path), path.suffix.lower()
    if suffix in WORKBOOK_SUFFIXES:
        from cmlang.tables.workbooks import numbers_in_sole_sheet

        refuse_too_many(file, links=numbers_in_sole_sheet(content, limits.LINKS))
    elif suffix in TABLE_SUFFIXES:
        _refuse_large_table(file, with_ascii_signs(content))
    else:
        _refuse_large_tree(file, with_ascii_signs(content))


def _refuse_large_tree(file: str, content: bytes) -> None:
    """By what JSON, GraphML or Mental Modeler writes once for each. Scenarios list the concepts again."""
    if re.match(rb"(\xef\xbb\xbf)?\s*<", content):
        is_graph = b"<graphml" in content[:2000]
        concept, link = (b"<node ", b"<edge ") if is_graph else (b"<concept>", b"<relationship>")
        scenarios = b"<scenarios"
    else:
        is_ours = b'"relationships":' not in content
        concept, link = (b'"name":', b'"from":') if is_ours else (b'"relationships":', b'"influence":')
        scenarios = b'"scenarios":'
    end = content.find(scenarios)
    refuse_too_many(file, concepts=content.count(concept, 0, end))
    refuse_too_many(file, links=content.count(link, 0, end))


def _refuse_large_table(file: str, content: bytes) -> None:
    grid = opening_rows(file, content)
    layout = edge_lists.find_edge_list(grid) or edge_lists.guess_edge_list(grid)
    links = 0
    if layout is None:
        for cells in cells_of(content, grid.separator, skipped_rows=1):
            links += _weights_among(cells)
            refuse_too_many(file, links=links)
        return
    shift, names = edge_lists.row_names_shift(grid, layout), [np.zeros(0, np.uint64)]
    for cells in cells_of(content, grid.separator, layout.header_row + 1):
        ends = [cells.filled_in(column + shift) for column in (layout.source, layout.target)]
        links += min(len(end.start) for end in ends)
        refuse_too_many(file, links=links)
        names += [end.hashes() for end in ends]
    ordered = np.concatenate(names)
    ordered.sort()
    refuse_too_many(file, concepts=1 + int(np.count_nonzero(ordered[1:] != ordered[:-1])))


def _weights_among(cells: Cells) -> int:
    """In a matrix: the cells that are a number other than 0, a + or a word for a weight."""
    codes, cells = np.frombuffer(cells.text, np.uint8), cells.only(cells.column > 0)
    digits = np.append(0, np.cumsum((codes > ord("0")) & (codes <= ord("9")), dtype=np.int32))
    numeric, initial = digits[cells.stop] > digits[cells.start], codes[cells.start]
    worded = cells.only(~numeric & ((initial >= ord("a")) | (initial == ord("+"))))
    _, first, counts = np.unique(worded.hashes(), return_index=True, return_counts=True)
    links = int(np.count_nonzero(numeric))
    for word in np.argsort(counts)[-_COMMON_WORDS:]:
        text = cells.text[worded.start[first[word]] : worded.stop[first[word]]]
        links += int(counts[word]) * is_worded_link(text.decode(errors="replace"))
    return links
