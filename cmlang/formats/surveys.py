"""Reads FCMpy's surveys, in which each expert rates links in words."""

import re

from cmlang.diagnostics import Place, Report, error
from cmlang.formats import edge_lists
from cmlang.formats.map_file import LinkColumns, MapFile, clean_name
from cmlang.formats.weights import NO_EFFECT, NO_VOTE, is_negative, negated, term_of, word_key
from cmlang.syntax.tree import ConceptRow
from cmlang.tables.grid import Cell, CellPlace, Grid, text_of
from cmlang.tables.numbers import NumberReader, is_missing
from cmlang.tables.table import Table, first_rows

_QUESTION = re.compile(
    r"(?P<source>.+?) ?(?:[-–—=]+>|[→⇒⟶➔]) ?(?P<target>.+?)"
    r"(?: ?[(\[（] ?(?:[+＋]|pos(?:itive)?|(?P<minus>[-−–—－]|neg(?:ative)?)) ?[)\]）])?",
    re.IGNORECASE,
)
_RATINGS = "a rating is VL, L, M, H, VH, no causality or unsure"


def _is_no_effect(key: str) -> bool:
    return key == "na" or key in NO_EFFECT


def has_ticks(grid: Grid, layout: edge_lists.Layout) -> bool:
    """True for a list of links with a column for each rating.

    Columns headed low, medium and high may instead hold a triangle's corners, and then a row fills them all.
    """
    terms = {at: term for at, cell in enumerate(grid.rows[layout.header_row]) if (term := term_of(cell))}
    if len(set(terms.values())) > 1 and any(map(is_negative, terms.values())):
        return True
    body = range(layout.header_row + 1, len(grid.rows)) if len(terms) > 2 else ()
    ticks = [[cell for at in terms if _is_tick(cell := grid.cell(row, at))] for row in body]
    marks = {word_key(cell) for row in ticks for cell in row}
    return len(marks) == 1 or (bool(marks) and all(len(row) <= 1 for row in ticks))


def _is_tick(cell: Cell) -> bool:
    return not is_missing(cell) and word_key(cell) not in ("0", "0.0", "false", "no")


def read_ticks(grid: Grid, layout: edge_lists.Layout, numbers: NumberReader, report: Report) -> MapFile:
    """One expert's sheet."""
    table = Table(grid, layout.header_row, numbers)
    table.rows = [row for row in table.rows if not all(map(is_missing, grid.rows[row]))]
    _refuse_repeated_ratings(table)
    sources, targets, first_at = edge_lists.read_ends(table, layout)
    answers: dict[int, float | str | None] = {}
    for column, heading in enumerate(table.header):
        key = word_key(heading)
        answer = 0.0 if _is_no_effect(key) else term_of(heading)
        for row, cell in enumerate(table.cells(column) if answer is not None or key in NO_VOTE else ()):
            if _is_tick(cell):
                if row in answers:
                    report.error("this link has a second tick", table.place(row, column), "keep one of them")
                answers[row] = answer
    for row, negative in _signs(table).items():
        if answer := answers.get(row):
            answers[row] = _signed(answer, negative)

    def links_of(votes: dict[int, float | str]) -> LinkColumns:
        rows = list(votes)
        ends = [sources[row] for row in rows], [targets[row] for row in rows]
        return LinkColumns(
            *ends, list(votes.values()), lambda link, _: table.place(rows[link], layout.source)
        )

    asked = links_of(dict.fromkeys(range(len(sources)), 0.0))
    concepts = edge_lists.concepts_of(asked, report, first_at)
    sources, targets = asked.sources, asked.targets
    votes = {row: answer for row, answer in sorted(answers.items()) if answer is not None}
    return MapFile(grid.file, concepts, links_of(votes), member=grid.sheet, rated=True)


def _refuse_repeated_ratings(table: Table) -> None:
    seen = set()
    for column, term in enumerate(map(term_of, table.header)):
        if term and term in seen:
            message = f"a second column stands for the rating {table.header[column]}"
            raise error(message, table.header_place(column), "head the negative one with a minus, as in -H")
        seen.add(term)


def _signs(table: Table) -> dict[int, bool]:
    """Whether each row is negative, where the sheet has a column for that."""
    if (column := table.find(["sign", "polarity", "direction"])) is None:
        return {}
    return {row: sign == "-" for row, sign in enumerate(edge_lists.signs_in(table, column))}


def _signed(term: float | str, negative: bool) -> float | str:
    return negated(term) if negative and not is_negative(term) else term


def find_questions(grid: Grid) -> int | None:
    """The header of a table with a row for each expert, and columns such as `C1 -> C2 (-)`."""
    for row in first_rows(grid):
        texts = [text for cell in grid.rows[row] if (text := text_of(cell)[:500])]
        questions = sum(bool(_QUESTION.fullmatch(text)) for text in texts)
        below = (cell for cells in grid.rows[row + 1 : row + 4] for cell in cells)
        if questions and 2 * questions >= len(texts) and any(map(term_of, below)):
            return row
    return None


def read_questions(grid: Grid, header_row: int, numbers: NumberReader, report: Report) -> list[MapFile]:
    table = Table(grid, header_row, numbers)
    table.refuse_overhang()
    asked = {
        column: found
        for column, text in enumerate(table.header)
        if (found := _QUESTION.fullmatch(text[:500]))
    }
    for column in range(len(table.header)):
        answers = [cell for cell in table.cells(column) if not is_missing(cell)]
        if column not in asked and sum(bool(term_of(cell)) for cell in answers) > 0.75 * len(answers):
            message = "this column holds ratings but names no link, so it is left out"
            report.warn(message, table.header_place(column), "head a link's column like this: C1 -> C2 (-)")
    columns = list(asked)
    sources, targets = ([clean_name(found[end]) for found in asked.values()] for end in ("source", "target"))
    questions = LinkColumns(
        sources, targets, [0.0] * len(columns), lambda at, _: table.header_place(columns[at])
    )
    concepts = edge_lists.concepts_of(questions, report)
    # An expert who answered only the first question looks like a note under the table.
    rest = range(max(table.rows, default=header_row) + 1, len(grid.rows))
    rows = table.rows + [row for row in rest if term_of(grid.cell(row, columns[0]))]
    if not rows:
        hint = "put each expert's ratings in a row under the questions"
        raise error("nobody has answered this survey", table.header_place(columns[0]), hint)
    negative = {column: bool(found["minus"]) for column, found in asked.items()}
    return [
        _expert(grid, row, number, questions, negative, concepts) for number, row in enumerate(rows, start=1)
    ]


def _expert(
    grid: Grid,
    row: int,
    number: int,
    questions: LinkColumns,
    negative: dict[int, bool],
    concepts: list[ConceptRow],
) -> MapFile:
    votes: dict[int, float | str] = {}
    places: list[Place] = []
    for question, column in enumerate(negative):
        cell, place = grid.cell(row, column), CellPlace(grid, row, column)
        if _is_no_effect(word_key(cell)):
            votes[question] = 0.0
        elif term := term_of(cell):
            votes[question] = _signed(term, negative[column])
        elif is_missing(cell) or word_key(cell) in NO_VOTE:
            continue
        else:
            raise error(f'"{text_of(cell)}" is not a rating', place, _RATINGS)
        places.append(place)
    ends = ([names[question] for question in votes] for names in (questions.sources, questions.targets))
    sources, targets = ends
    links = LinkColumns(sources, targets, list(votes.values()), lambda link, _: places[link])
    return MapFile(grid.file, concepts, links, member=f"expert {number}", rated=True)
