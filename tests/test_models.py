"""The example models, against their own expect lines and against calculations that share no code with cm."""

import itertools
import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import brentq, linprog

import cmlang

MODELS = Path(__file__).parent.parent / "models"
QS = MODELS / "qs" / "plan.cm"
QS_WEIGHTS = {"AR": 0.4, "ER": 0.1, "FSR": 0.2, "CPF": 0.2, "IFR": 0.05, "ISR": 0.05}
QS_PRUNED = {("hostel", "competence"), ("space", "papers")}
YEARS = 6
# The lit segments of the digits 0 to 9.
DIGITS = ["abcdef", "bc", "abdeg", "abcdg", "bcfg", "acdfg", "acdefg", "abc", "abcdefg", "abcdfg"]


@pytest.mark.parametrize(
    "path", sorted(MODELS.rglob("*.cm")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_model_meets_its_expectations_without_warnings(path):
    model = cmlang.load(path)
    result = model.run()
    assert model.warnings == ()
    assert result.data["expectations"]
    assert result.missed_expectations == []
    assert result.ok
    assert max(map(len, repr(result).splitlines())) <= 80


def drawn(weight, random, count):
    """A weight as it is written: its mean, followed by its draws."""
    numbers = [float(each) for each in re.findall(r"-?\d+(?:\.\d+)?", weight)]
    if weight.startswith("normal"):
        return np.append(numbers[0], random.normal(*numbers, count))
    if weight.startswith("tri"):
        return np.append(np.mean(numbers), random.triangular(*numbers, count))
    return np.append(np.mean(numbers), random.uniform(numbers[0], numbers[-1], count))


class QsGoal:
    """A condition's effects are moves x draws, of which the first is nominal. Moves go year by year."""

    def __init__(self, name, draws=0):
        text, random = QS.read_text(encoding="utf-8"), np.random.default_rng(1)
        self.links = [
            (source, target, drawn(weight, random, draws), int(delay or 0))
            for source, target, weight, delay in re.findall(
                r"^(\w+) -> (\w+) : (\w+\(.*\)|\S+)(?: after (\d))?", text, re.M
            )
            if (source, target) not in QS_PRUNED
        ] + [(name, "rating", np.full(draws + 1, weight), 0) for name, weight in QS_WEIGHTS.items()]
        goal = re.search(rf"goal {name} {{(.*?)}}", text, re.S)[1]
        levers = re.findall(r"lever (\w+) step 0\.\.(\S+) cost (\S+)(?: upkeep (\S+))?", goal)
        self.levers = [lever[0] for lever in levers]
        most, cost, upkeep = np.array([[float(each or 0) for each in lever[1:]] for lever in levers]).T
        self.bounds = [(0, high) for high in np.tile(most, YEARS)]
        self.spent = np.kron(np.eye(YEARS), cost) + np.kron(np.tri(YEARS), upkeep)
        self.yearly = float(re.search(r"period_budget = (.*)", goal)[1])
        floors = [("rating", 5, 40 - 31.54), ("rating", 2, 33.5 - 31.54)]
        floors += [("FSR", year, 96 - 96.6) for year in range(YEARS)]
        self.rises = np.array([rise for *_, rise in floors])
        self.change = cache(self.change)
        self.effects = np.array([self.change(name, year) for name, year, _ in floors])

    def change(self, name, year):
        effects = np.zeros((YEARS * len(self.levers), len(self.links[0][2])))
        if year >= 0:
            if name in self.levers:
                effects[self.levers.index(name) : (year + 1) * len(self.levers) : len(self.levers)] = 1
            for source, target, weight, delay in self.links:
                if target == name:
                    effects += weight * self.change(source, year - delay)
        return effects

    def cheapest(self, effects):
        rows, most = [*-effects, *self.spent], [*-self.rises, *[self.yearly] * YEARS]
        return linprog(self.spent.sum(axis=0), rows, most, bounds=self.bounds)

    def margins(self, moves):
        return (moves @ self.effects[:, :, 1:] - self.rises[:, None]).min(axis=0)


def test_qs_plan_costs_what_a_separate_linear_program_finds():
    run, goal = cmlang.load(QS).run().blocks["top"], QsGoal("top")
    plan = run["plan"]
    assert plan["cost"] == pytest.approx(goal.cheapest(goal.effects[:, :, 0]).fun, rel=1e-7)
    assert run["periods"] == list(range(2020, 2026))
    assert sum(any(steps) for steps in plan["steps"].values()) >= 4
    assert any("budget" in limit["text"] for limit in plan["limits"])


def test_safe_qs_plan_has_its_chance_and_is_nearly_the_cheapest_that_has():
    plan, goal = cmlang.load(QS).run().blocks["safe"]["plan"], QsGoal("safe", draws=20_000)
    moves = np.array([plan["steps"][lever] for lever in goal.levers]).T.ravel()
    assert (goal.margins(moves) >= 0).mean() >= 0.95
    # The slope of a quantile is the mean slope of the draws next to it.
    for _ in range(4):
        near = 1 + np.argsort(goal.margins(moves))[900:1100]
        moves = (best := goal.cheapest(goal.effects[:, :, near].mean(axis=2))).x
    assert (goal.margins(moves) >= 0).mean() == pytest.approx(0.95, abs=0.002)
    assert best.fun <= plan["cost"] <= 1.02 * best.fun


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


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("stackloss", "plant/days.csv"),
        ("sunspots", "sunspots/years.csv"),
        ("statecrime", "states/states.csv"),
    ],
)
def test_public_tables_are_those_that_statsmodels_ships(name, path):
    source = getattr(sm.datasets, name)
    assert "public domain" in source.COPYRIGHT.lower()
    ours = pd.read_csv(MODELS / path).select_dtypes("number")
    np.testing.assert_allclose(ours, source.load_pandas().data, rtol=1e-12)


def test_economy_table_follows_from_the_one_that_statsmodels_ships():
    source, ours = (
        sm.datasets.macrodata,
        pd.read_csv(MODELS / "economy" / "quarters.csv", parse_dates=["date"]),
    )
    assert "public domain" in source.COPYRIGHT.lower()
    theirs = source.load_pandas().data
    growth = 100 * theirs[["realgdp", "realcons", "realinv", "realgovt", "realdpi", "m1"]].pct_change()
    expected = growth.join(theirs[["infl", "tbilrate", "unemp"]])[1:]
    np.testing.assert_allclose(ours.drop(columns="date"), expected, atol=0.00051)
    assert (ours.date.dt.year + ours.date.dt.quarter / 10).tolist() == (theirs.year + theirs.quarter / 10)[
        1:
    ].tolist()


def test_plan_through_the_network_is_as_cheap_as_a_grid_of_its_own_answers_allows(tmp_path):
    model, days = cmlang.load(MODELS / "plant" / "network.cm"), sm.datasets.stackloss.load_pandas().data
    warming = np.polyfit(days.AIRFLOW, days.WATERTEMP, 1)[0]
    air, water = (each.ravel() for each in np.meshgrid(np.linspace(-15, 0, 301), np.linspace(-3, 0, 16)))
    grid = pd.DataFrame({"airflow": 70 + air, "watertemp": 24 + warming * air + water})
    grid.to_csv(tmp_path / "grid.csv", index=False)
    loss = np.array(model.network("losses").predict(tmp_path / "grid.csv").data["predictions"]["stackloss"])
    cheapest = (-2 * air - water)[loss <= 18].min()
    assert cheapest - 0.3 <= model.run().blocks["cleaner"]["plan"]["cost"] <= cheapest + 1e-3


def test_lags_in_a_row_are_named_as_one_range():
    inputs = "lag(activity, 1..3), lag(activity, 5..6)"
    text = f'data years = "years.csv"\nregression r {{ predict activity from {inputs} }}'
    shown = " ".join(repr(cmlang.loads(text, name=str(MODELS / "sunspots" / "r.cm")).run()).split())
    assert "from activity[-1] to activity[-3], activity[-5] and activity[-6], learned" in shown


def test_safe_plant_plan_has_its_chance_under_the_covariance_that_statsmodels_gives():
    days, random = sm.datasets.stackloss.load_pandas().data, np.random.default_rng(1)
    fits = [
        sm.OLS(days[target], sm.add_constant(days[sources])).fit()
        for target, sources in (("WATERTEMP", ["AIRFLOW"]), ("STACKLOSS", ["AIRFLOW", "WATERTEMP"]))
    ]
    (_, warming), (_, by_air, by_water) = (
        random.multivariate_normal(fit.params, fit.cov_params(), 100_000).T for fit in fits
    )

    def excess(air, water):
        return np.quantile(28 + by_air * air + by_water * (water + warming * air), 0.95) - 18

    plan = cmlang.load(MODELS / "plant" / "loss.cm").run().blocks["surely_cleaner"]["plan"]
    assert excess(plan["steps"]["airflow"][0], plan["steps"]["watertemp"][0]) <= 0
    cheapest = min(-2 * brentq(excess, -15, 0, water) - water for water in (-3, -2, -1, 0))
    assert cheapest <= plan["cost"] <= 1.02 * cheapest


def test_sunspot_forecasts_are_those_of_statsmodels():
    activity = sm.datasets.sunspots.load_pandas().data["SUNACTIVITY"].to_numpy()
    model = cmlang.load(MODELS / "sunspots" / "cycle.cm")
    peer = sm.tsa.AutoReg(activity[:-60], 9).fit()
    ahead = model.network("next_year").predict(ahead=5).data
    assert ahead["rows"] == [str(year) for year in range(2009, 2014)]
    assert ahead["predictions"]["activity"] == pytest.approx(peer.apply(activity).forecast(5))
    design = sm.add_constant(np.column_stack([activity[1:-1], activity[:-2]]))
    logit = sm.Logit((np.diff(activity)[1:] > 0)[:-60], design[:-60]).fit(disp=False)
    assert list(model.network("rising").data["coefficients"].values()) == pytest.approx(logit.params)


def test_latent_links_are_the_slopes_of_a_separate_factor_analysis():
    columns = ["violent", "murder", "hs_grad", "poverty", "single"]
    states = sm.datasets.statecrime.load_pandas().data.drop("District of Columbia")[columns]
    peer = sm.multivariate.Factor(states, 2).fit(maxiter=500)
    peer.rotate("varimax")
    slopes = np.real(peer.loadings) * states.std(ddof=0).to_numpy()[:, None]
    slopes *= np.sign([slopes[2, 0], slopes[0, 1]])  # more schooling, and more violence
    path = MODELS / "states" / "factors.cm"
    links = re.findall(r"^(?:prosperity|violence) -> \w+ : (\S+)", path.read_text(encoding="utf-8"), re.M)
    assert list(map(float, links)) == pytest.approx(slopes.T.ravel(), rel=2e-3)
    values = cmlang.load(path).run().baseline["values"]
    assert [values[name] for name in columns] == pytest.approx(states.mean().tolist(), rel=1e-3)


def test_memories_recall_the_situation_with_fewest_differing_signs():
    folder = MODELS / "situations"
    known, seen = (pd.read_csv(folder / name, index_col=0) for name in ("known.csv", "seen.csv"))
    closest = known.loc[
        [(known[seen.columns] - row).abs().sum(axis=1).idxmin() for _, row in seen.iterrows()]
    ]
    for name, columns in (("signs", seen.columns), ("responses", known.columns)):
        found = (
            cmlang.load(folder / "memory.cm").network(name).predict(folder / "seen.csv").data["predictions"]
        )
        assert found["pattern"] == closest.index.tolist()
        assert {column: found[column] for column in columns} == closest[columns].to_dict("list")


def test_a_new_state_joins_the_cluster_of_its_nearest_state():
    folder = MODELS / "states"
    ours, states = (pd.read_csv(folder / name, index_col=0) for name in ("ours.csv", "states.csv"))
    states = states.drop("District of Columbia")[ours.columns]
    nearest = [(((states - row) / states.std()) ** 2).sum(axis=1).idxmin() for _, row in ours.iterrows()]
    network = cmlang.load(folder / "alike.cm").network("alike")
    cluster_of = {row["name"]: row["cluster"] for row in network.data["rows"]}
    placed = network.predict(folder / "ours.csv").data["predictions"]["cluster"]
    assert placed == [cluster_of[name] for name in nearest]
    assert placed[0] != placed[1]
