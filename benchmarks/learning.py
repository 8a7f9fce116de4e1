"""Maps learned from their own runs, against FCMpy's genetic learner and scikit-learn's Lasso."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import Lasso
from threadpoolctl import threadpool_limits

import cmlang
from benchmarks.timing import Comparison, Figure, fcmpy, seconds
from cmlang.arrays import Floats
from cmlang.ir.settings import FitSettings

STEPS, NOISE = 10, 0.005
# FCMpy's own default is 100,000 generations, which would take most of a day.
THEIR_POPULATION, THEIR_GENERATIONS = 100, 50
SS_MAPS = 20


def runs_from(starts: Floats, weights: Floats, steepness: float = 1) -> Floats:
    """sequences x steps x concepts."""
    states = [starts]
    for _ in range(STEPS - 1):
        states.append(expit(steepness * states[-1] @ weights))
    return np.stack(states, axis=1)


def generated(
    concepts: int, density: float, sequences: int, seed: int, steepness: float = 1, noise: float = 0
) -> tuple[Floats, Floats]:
    """Weights, as causes x effects, and their runs as they are measured."""
    random, shape = np.random.default_rng(seed), (concepts, concepts)
    weights = random.uniform(-1, 1, shape) * (random.random(shape) < density) * (1 - np.eye(concepts))
    runs = runs_from(random.random((sequences, concepts)), weights, steepness)
    return weights, runs + noise * random.normal(size=runs.shape)


def learned(folder: Path, runs: Floats, settings: str = "", repeats: int = 1) -> tuple[Floats, float]:
    """The weights, and the least time that `fit()` took on one core, for a model that was just loaded."""
    count, model = runs.shape[2], folder / "map.cm"
    names = ",".join(f"c{concept}" for concept in range(count))
    rows = np.column_stack([np.arange(len(runs)).repeat(STEPS), runs.reshape(-1, count)])
    np.savetxt(folder / "runs.csv", rows, "%.17g", ",", header=f"run,{names}", comments="")
    model.write_text(
        f'{settings}\ndata runs {{\nfile = "runs.csv"\nseries = run\n}}\nconcept {names}\n* -> * : ?'
    )
    models = [cmlang.load(model) for _ in range(repeats)]
    took = min(seconds(lambda: each.fit(jobs=1)) for each in models)  # noqa: B023
    weights = np.zeros((count, count))
    for link in models[0].fit().data["links"]:
        weights[int(link["from"][1:]), int(link["to"][1:])] = link["weight"]
    return weights, took


def off_diagonal(weights: Floats) -> Floats:
    return np.extract(1 - np.eye(len(weights)), weights)


def weight_error(found: Floats, weights: Floats) -> float:
    return float(np.abs(off_diagonal(found - weights)).mean())


def ss_score(found: Floats, weights: Floats) -> float:
    """The harmonic mean of the shares of true links found and of absent links left out."""
    seen, real = (np.abs(off_diagonal(each)) > 0.05 for each in (found, weights))
    hit, spared = seen[real].mean(), 1 - seen[~real].mean()
    return float(2 * hit * spared / (hit + spared))


def against_fcmpy(folder: Path) -> Iterator[Comparison | Figure]:
    """FCMpy learns from a single sequence, so that is all that our genetic search gets."""
    weights, runs = generated(20, 0.4, sequences=10, seed=0)
    found, took = learned(folder, runs, repeats=15)
    job, peer = "20 concepts, clean", "FCMpy's genetic learner, on one of the sequences"
    answer = fcmpy(
        folder,
        "genetic",
        sequence=runs[0].tolist(),
        population=THEIR_POPULATION,
        generations=THEIR_GENERATIONS,
    )
    error = Figure(f"{job}: mean weight error", weight_error(found, weights), most=1e-6)
    if not answer:
        yield error
        return
    theirs, their_time = np.array(answer["values"]), answer["seconds"]
    yield error._replace(against=peer, theirs=weight_error(theirs, weights))
    yield Comparison(f"{job}: fit()", peer, took, their_time, target=1 / 1000)

    bred, took = learned(folder, runs[:1], "fit { method = genetic }", repeats=3)
    rate = FitSettings.population * (FitSettings.generations + 1) / took
    their_rate = THEIR_POPULATION * (THEIR_GENERATIONS + 1) / their_time
    job = "genetic, one sequence of 20 concepts"
    yield Figure(f"{job}: maps tried a second", rate, 100 * their_rate, None, "FCMpy", their_rate)
    misses = (runs_from(runs[:1, 0], each)[0, 1:] - runs[0, 1:] for each in (bred, theirs))
    ours, their_error = (float(np.sqrt(np.mean(each**2))) for each in misses)
    yield Figure(f"{job}: free-running error at the end", ours, None, their_error, "FCMpy", their_error)


def structure(folder: Path) -> Figure:
    maps = [generated(20, 0.4, 40, seed, steepness=5, noise=NOISE) for seed in range(SS_MAPS)]
    scores = [ss_score(learned(folder, runs, "squash = sigmoid(5)")[0], weights) for weights, runs in maps]
    return Figure(f"20 concepts, noisy: mean SS score of {SS_MAPS} maps", float(np.mean(scores)), least=0.92)


def against_lasso(folder: Path) -> Iterator[Comparison | Figure]:
    weights, runs = generated(300, 0.05, sequences=100, seed=0, noise=NOISE)
    before, after = (each.reshape(-1, len(weights)) for each in (runs[:, :-1], runs[:, 1:]))
    sums, theirs = logit(after.clip(1e-6, 1 - 1e-6)), np.zeros_like(weights)

    def lassos() -> None:
        with threadpool_limits(1):
            for concept in range(len(weights)):
                theirs[:, concept] = Lasso(alpha=1e-3).fit(before, sums[:, concept]).coef_

    rounds = [(*learned(folder, runs), seconds(lassos)) for _ in range(3)]
    found, (took, their_time) = rounds[0][0], np.min([each[1:] for each in rounds], axis=0)
    job, peer = "300 concepts, 1,000 noisy rows", "300 calls of scikit-learn's Lasso"
    yield Comparison(f"{job}: fit(), one core", peer, took, their_time, target=4)
    ours, their_error = weight_error(found, weights), weight_error(theirs, weights)
    yield Figure(f"{job}: mean weight error", ours, None, their_error / 2, peer, their_error)


def compare(folder: Path) -> Iterator[Comparison | Figure]:
    yield from against_fcmpy(folder)
    yield structure(folder)
    yield from against_lasso(folder)
