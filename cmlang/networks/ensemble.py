"""Many networks, each trained on its own sample of the rows, whose answers are combined.

Each member is judged on the training rows that it never saw. Those alone give the weights and the intervals.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.charts import Chart, Plot, Series
from cmlang.ir.learning import Network
from cmlang.ir.settings import setting, words
from cmlang.networks.base import Details, Kind, Learned, Lesson, Listing, Sample, State, Validated
from cmlang.networks.coding import Coding, winners
from cmlang.networks.kinds import kind_named
from cmlang.networks.scores import finite
from cmlang.text import counted

_TAIL = 0.025
# An interval from fewer held-out rows than this would rest on its two most extreme ones.
_LEAST_FOR_INTERVAL = 20
# Members of unequal weight share this many lots by their weights, and a draw picks a lot.
_LOTS = 100_000


@dataclass(frozen=True)
class EnsembleSettings(Validated):
    combine: str = setting("mean", words("mean", "median", "vote", "weighted"), "how the answers become one")
    resample: str = setting("bootstrap", words("bootstrap", "none"), "the rows that each member learns from")


def _samples(lesson: Lesson, member: Network, bootstrap: bool) -> list[Sample]:
    """Seeded by the member's name, so that the order of blocks changes nothing."""
    samples, rows, shared = [], len(lesson.x), lesson.sample()
    for copy in range(member.copies):
        seed = (member.seed, copy, *member.name.encode())
        if bootstrap:
            counts = np.bincount(np.random.default_rng([1, *seed]).integers(rows, size=rows), minlength=rows)
            samples.append(Sample(counts.astype(float), counts == 0, seed))
        else:
            samples.append(shared._replace(seed=seed))
    return samples


def _seen_by(coding: Coding, member: Network) -> list[int]:
    """One member's long memory adds inputs that the others do not get."""
    own = set(member.inputs)
    return [at for at, each in enumerate(coding.inputs) if each._replace(level=None) in own]


def _lesson_for(lesson: Lesson, member: Network) -> Lesson:
    coding, seen = lesson.coding, _seen_by(lesson.coding, member)
    own = coding._replace(
        inputs=tuple(coding.inputs[at] for at in seen), centre=coding.centre[seen], scale=coding.scale[seen]
    )
    return lesson._replace(network=member, coding=own, x=lesson.x[:, seen])


def _train_some(lesson: Lesson, task: tuple[int, list[Sample]]) -> list[State]:
    own = _lesson_for(lesson, lesson.network.members[task[0]])
    return kind_named(own.network.kind).train_copies(own, task[1])


def _combined(answers: Floats, combine: str, weights: Floats) -> Floats:
    """From members x rows x outputs. `weights` is members x rows x 1, with 0 where a member has no say."""
    if combine == "median" and weights.all():
        return np.asarray(np.median(answers, axis=0))
    if combine == "median":
        return np.asarray(np.nanmedian(np.where(weights > 0, answers, np.nan), axis=0))
    if combine == "vote":  # the mean answer only breaks ties
        answers = (winners(answers)[:, :, None] == np.arange(answers.shape[2])) + 1e-9 * answers
    return np.asarray((weights * answers).sum(axis=0) / weights.sum(axis=0))


class Ensemble(Kind):
    settings, has_members = EnsembleSettings, True

    def omits_first_word(self, settings: Any, first_text: bool) -> bool:
        return True

    def train(self, lesson: Lesson) -> Learned:
        settings, members = lesson.network.settings, lesson.network.members
        if settings.combine == "vote" and not lesson.coding.classes:
            raise lesson.fault("numbers cannot be put to a vote", "use mean or median", "combine")
        tasks, held = [], []
        for at, member in enumerate(members):
            samples = _samples(lesson, member, settings.resample == "bootstrap")
            size = kind_named(member.kind).copies_together(_lesson_for(lesson, member))
            tasks += [(at, samples[first : first + size]) for first in range(0, len(samples), size)]
            held += [sample.held for sample in samples]
        groups: list[State] = [
            {"kind": member.kind, "sees": _seen_by(lesson.coding, member), "states": []} for member in members
        ]
        trained = lesson.workers.map(partial(_train_some, lesson), tasks, "Training the members")
        for (at, _), states in zip(tasks, trained, strict=True):
            groups[at]["states"] += states
        state: State = {"groups": groups, "combine": settings.combine, "weights": np.ones(len(held))}
        answers, unseen = self._member_answers(state, lesson.x), np.array(held)
        with np.errstate(invalid="ignore"):
            errors = (((answers - lesson.y) ** 2).mean(axis=2) * unseen).sum(axis=1) / unseen.sum(axis=1)
        if settings.combine == "weighted":
            if np.isnan(errors).all():
                raise lesson.fault(
                    "weights need rows that the members never saw", "raise validate", "combine"
                )
            errors = np.where(np.isnan(errors), np.nanmax(errors), errors)
            state["weights"] = 1 / (errors + 1e-12)
        state["weights"] /= state["weights"].sum()
        say, judged = (unseen * state["weights"][:, None])[:, :, None], unseen.any(axis=0)
        if not lesson.coding.classes and judged.sum() >= _LEAST_FOR_INTERVAL:
            residuals = lesson.y[judged] - _combined(answers[:, judged], settings.combine, say[:, judged])
            state["interval"] = np.quantile(residuals, [_TAIL, 1 - _TAIL], axis=0, method="weibull")
        unit, ends = (lesson.coding.target_scale**2).mean(), np.cumsum([member.copies for member in members])
        described = {
            member.name: {
                "kind": member.kind,
                "copies": member.copies,
                "weight": float(state["weights"][end - member.copies : end].sum()),
                "held_out_mse": finite(unit * errors[end - member.copies : end].mean()),
            }
            for member, end in zip(members, ends.tolist(), strict=True)
        }
        return Learned(state, {"combine": settings.combine, "members": described})

    def _member_answers(self, state: State, x: Floats) -> Floats:
        """members x rows x outputs."""
        return np.concatenate(
            [
                kind_named(each["kind"]).answer_copies(each["states"], x[:, each["sees"]])
                for each in state["groups"]
            ]
        )

    def answer(self, state: State, x: Floats) -> Floats:
        return _combined(self._member_answers(state, x), state["combine"], state["weights"][:, None, None])

    def member_count(self, state: State) -> int:
        return _LOTS if np.ptp(state["weights"]) else len(state["weights"])

    def drawn_answer(self, state: State, x: Floats, members: Ints) -> Floats:
        owners = np.searchsorted(np.cumsum(state["weights"]), (members + 0.5) / self.member_count(state))
        members = np.where(members < 0, -1, owners)
        every = [
            (kind_named(each["kind"]), own, each["sees"])
            for each in state["groups"]
            for own in each["states"]
        ]
        answers = None
        for member in np.unique(members).tolist():
            rows, (kind, own, sees) = (
                members == member,
                every[member] if member >= 0 else (self, state, slice(None)),
            )
            found = kind.answer(own, x[rows][:, sees])
            answers = np.empty((len(x), found.shape[1])) if answers is None else answers
            answers[rows] = found
        assert answers is not None
        return answers

    def judged(self, state: State, coding: Coding, x: Floats, y: Floats) -> Details:
        """For classes, squared errors are those of the chances."""
        answers = self._member_answers(state, x)
        whole = _combined(answers, state["combine"], state["weights"][:, None, None])
        each = ((coding.in_units(answers) - y) ** 2).mean(axis=(1, 2))
        own = ((coding.in_units(whole) - y) ** 2).mean()
        found: Details = {"member_mse": finite(each.mean()), "diversity": finite(each.mean() - own)}
        found["by_member"] = list(map(finite, each))
        if "interval" in state:
            low, high = coding.in_units(whole + state["interval"][:, None])
            found["coverage"] = float(((low <= y) & (y <= high)).mean())
        return found

    def columns(self, state: State, coding: Coding, x: Floats) -> dict[str, list[Any]]:
        if coding.classes:
            return {"support": self.answer(state, x).max(axis=1).clip(0, 1).tolist()}
        if "interval" not in state:
            return {}
        ends = coding.in_units(self.answer(state, x) + state["interval"][:, None])
        return {
            f"{name} {end}" if len(coding.targets) > 1 else end: ends[side, :, at].tolist()
            for at, name in enumerate(coding.targets)
            for side, end in enumerate(("low", "high"))
        }

    def describe(self, result: Details) -> list[Listing | str]:
        part = "test" if "test" in result else "train"
        rows = [
            [name, each["kind"], f"{each['copies']:,}", f"{each['weight']:.0%}", each["held_out_mse"]]
            for name, each in result["members"].items()
        ]
        found, where = (
            result[part],
            counted(result[part]["rows"], "test row" if part == "test" else "training row"),
        )
        errors: list[list[Any]] = [
            ["a member, on average", found["member_mse"]],
            ["less their diversity", found["diversity"]],
        ]
        if found["member_mse"] is not None and found["diversity"] is not None:
            errors.append([f"the ensemble, by {result['combine']}", found["member_mse"] - found["diversity"]])
        shown: list[Listing | str] = [
            Listing(["Members", "kind", "copies", "weight", "held-out MSE"], rows),
            Listing([f"On {where}", "MSE"], errors),
        ]
        if "coverage" in found and part == "test":
            shown.append(f"Its 95% intervals hold {found['coverage']:.0%} of {where}.")
        return shown

    def charts(self, result: Details) -> list[Chart]:
        found: Details = result["test" if "test" in result else "train"]
        if None in found["by_member"] or found["diversity"] is None:
            return []
        series, first = [], 0
        for name, each in result["members"].items():
            errors = sorted(found["by_member"][first : first + each["copies"]])
            series.append(Series(name, range(first + 1, first + len(errors) + 1), errors, "points"))
            first += each["copies"]
        whole = Series("the ensemble", [1, first], [found["member_mse"] - found["diversity"]] * 2, "dashed")
        rows = "test" if "test" in result else "training"
        text = f"Each member's mean squared error on the {rows} rows, and that of all together."
        return [Chart("members", text, [Plot("", [*series, whole], "members, best first", "MSE")])]
