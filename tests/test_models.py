"""The example models, against their own expect lines and against calculations that share no code with cm."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linprog

import cmlang

MODELS = Path(__file__).parent.parent / "models"
QS = MODELS / "qs" / "plan.cm"
QS_WEIGHTS = {"AR": 0.4, "ER": 0.1, "FSR": 0.2, "CPF": 0.2, "IFR": 0.05, "ISR": 0.05}
QS_PRUNED = {("hostel", "competence"), ("space", "papers")}
YEARS = 6
# The lit segments of the digits 0 to 9.
DIGITS = ["abcdef", "bc", "abdeg", "abcdg", "bcfg", "acdfg", "acdefg", "abc", "abcdefg", "abcdfg"]


@pytest.mark.parametrize("path", sorted(MODELS.rglob("*.cm")), ids=lambda path: path.parent.name)
def test_model_meets_its_expectations_without_warnings(path):
    model = cmlang.load(path)
    result = model.run()
    assert model.warnings == ()
    assert result.data["expectations"]
    assert result.missed_expectations == []
    assert result.ok
    assert max(map(len, repr(result).splitlines())) <= 80


def cheapest_qs_cost(text):
    """Each concept's change in each year is a row of coefficients on the levers' steps."""
    links = [
        (source, target, float(weight), int(delay or 0))
        for source, target, weight, delay in re.findall(
            r"^(\w+) -> (\w+) : (\S+)(?: after (\d))?", text, re.M
        )
        if (source, target) not in QS_PRUNED
    ] + [(name, "rating", weight, 0) for name, weight in QS_WEIGHTS.items()]
    levers = re.findall(r"lever (\w+) step 0\.\.(\S+) cost (\S+)(?: upkeep (\S+))?", text)
    names = [lever[0] for lever in levers]
    most, cost, upkeep = np.array([[float(each or 0) for each in lever[1:]] for lever in levers]).T

    def change(name, year):
        row = np.zeros((YEARS, len(levers)))
        if year >= 0:
            if name in names:
                row[: year + 1, names.index(name)] = 1
            for source, target, weight, delay in links:
                if target == name:
                    row += weight * change(source, year - delay)
        return row

    spent = np.kron(np.eye(YEARS), cost) + np.kron(np.tri(YEARS), upkeep)
    floors = [("rating", 5, 40 - 31.54), ("rating", 2, 33.5 - 31.54)]
    floors += [("FSR", year, 96 - 96.6) for year in range(YEARS)]
    yearly = [float(each) for each in re.search(r"period_budget = (.*)", text)[1].split(",")]
    return linprog(
        spent.sum(axis=0),
        A_ub=[*(-change(name, year).ravel() for name, year, _ in floors), *spent],
        b_ub=[*(-rise for *_, rise in floors), *np.broadcast_to(yearly, YEARS)],
        bounds=[(0, high) for high in np.tile(most, YEARS)],
    ).fun


def test_qs_plan_costs_what_a_separate_linear_program_finds():
    run = cmlang.load(QS).run().blocks["top"]
    plan = run["plan"]
    assert plan["cost"] == pytest.approx(cheapest_qs_cost(QS.read_text(encoding="utf-8")), rel=1e-7)
    assert run["periods"] == list(range(2020, 2026))
    assert sum(any(steps) for steps in plan["steps"].values()) >= 4
    assert any("budget" in limit["text"] for limit in plan["limits"])


def test_qs_model_has_fourteen_latent_factors():
    assert len(set(cmlang.load(QS).concepts) - {*QS_WEIGHTS, "rating"}) == 14


def test_recogniser_fires_for_the_ten_digits_and_for_nothing_else():
    inputs = ["".join(lit) for count in range(8) for lit in itertools.combinations("abcdefg", count)]
    lines = ['use "recogniser.cm"']
    for lit in inputs:
        lines += [f"scenario lit_{lit} {{", *(f"hold {each} = {int(each in lit)}" for each in "abcdefg"), "}"]
    runs = cmlang.loads("\n".join(lines), name=str(MODELS / "digits" / "all.cm")).run().blocks
    words = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
    assert len(runs) == 128
    for lit in inputs:
        run = runs[f"lit_{lit}"]
        assert run["status"] == "settled"
        assert [run["values"][word] for word in words] == [float(lit == code) for code in DIGITS], lit
