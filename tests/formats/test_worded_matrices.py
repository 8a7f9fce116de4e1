"""A matrix in words or signs is read, or refused, as its twin in numbers is."""

import random

import pytest

import cmlang
from tests.formats.support import weights, written

NAMES = ["rain", "crop", "price", "fish stock", "jobs"]
CHANGES = {
    "none": lambda rows, at: rows,
    "a misspelt row": lambda rows, at: [*rows[:at], ["other", *rows[at][1:]], *rows[at + 1 :]],
    "a row without its label": lambda rows, at: [*rows[:at], ["", *rows[at][1:]], *rows[at + 1 :]],
    "a column without its name": lambda rows, at: [[*rows[0][:at], "", *rows[0][at + 1 :]], *rows[1:]],
    "a lost row": lambda rows, at: rows[:at] + rows[at + 1 :],
    "a lost column": lambda rows, at: [row[:at] + row[at + 1 :] for row in rows],
    "no labels": lambda rows, at: [row[1:] for row in rows],
    "no corner": lambda rows, at: [rows[0][1:], *rows[1:]],
    "a title and a note": lambda rows, at: [["Workshop 2"], [], *rows, [], ["Source: our notes"]],
}


def signs_read(folder, rows, cells):
    text = "\n".join(",".join(cells.get(cell, cell) for cell in row) for row in rows)
    try:
        model = cmlang.load(written(folder, "map.csv", text))
    except cmlang.CmError:
        return "refused"
    return model.concepts, {link: weight > 0 for link, weight in weights(model).items()}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(("up", "down"), [("strong", "-weak"), ("+", "-"), ("H+", "L-")])
def test_words_and_numbers_agree(tmp_path, change, up, down):
    chance = random.Random(0)
    for _ in range(12):
        names, zero = NAMES[: chance.randint(2, 5)], chance.choice(["", "0"])
        body = [[a, *(0 if a == b else chance.choice([0, 0, 1, -1]) for b in names)] for a in names]
        body[0][2] = 1
        rows = CHANGES[change]([["", *names], *body], chance.randint(1, len(names)))
        in_numbers = signs_read(tmp_path, rows, {0: zero, 1: "0.75", -1: "-0.25"})
        assert signs_read(tmp_path, rows, {0: zero, 1: up, -1: down}) == in_numbers, rows
        assert in_numbers != "refused" or change not in ("none", "no corner", "a title and a note")
