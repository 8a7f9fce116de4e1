"""Goals as plain data, and their text. Periods count from 1."""

from dataclasses import dataclass, replace

import cmlang

Pair = tuple[float, float]


@dataclass(frozen=True)
class Concept:
    name: str
    value: float | None = None
    bias: float | None = None
    range: Pair | None = None


@dataclass(frozen=True)
class Link:
    source: str
    target: str
    weight: float
    delay: int = 0


@dataclass(frozen=True)
class Lever:
    name: str
    step: Pair
    cost: float = 1
    upkeep: float = 0
    whole: bool = False
    total: Pair | None = None
    at: tuple[int, int] | None = None


@dataclass(frozen=True)
class Condition:
    word: str
    name: str
    test: str
    bound: float
    at: int | None = None

    @property
    def text(self) -> str:
        return f"{self.word} {self.name} {self.test} {self.bound}" + (f" at {self.at}" if self.at else "")


@dataclass(frozen=True)
class Circumstance:
    word: str
    name: str
    amount: float
    at: tuple[int, int]


@dataclass(frozen=True)
class Case:
    """`aim` is a concept, and 1 to maximize it or -1 to minimize it."""

    periods: int
    concepts: tuple[Concept, ...]
    links: tuple[Link, ...]
    levers: tuple[Lever, ...]
    conditions: tuple[Condition, ...] = ()
    circumstances: tuple[Circumstance, ...] = ()
    aim: tuple[str, int] | None = None
    budget: float | None = None
    period_budget: tuple[float, ...] | None = None

    def __repr__(self) -> str:
        return self.text()

    def text(self, order=list) -> str:
        model = ["rule = dendritic", f"periods = 1..{self.periods}"]
        model += [
            f"concept {c.name}{_option('=', c.value)}{_option('bias', c.bias)}{_option('in', c.range)}"
            for c in self.concepts
        ]
        model += [
            f"{k.source} -> {k.target} : {k.weight}{_option('after', k.delay or None)}" for k in self.links
        ]
        goal = [condition.text for condition in self.conditions]
        goal += [
            f"lever {v.name}{_option('step', v.step)} cost {v.cost} upkeep {v.upkeep}{' whole' * v.whole}"
            f"{_option('total', v.total)}{_option('at', v.at)}"
            for v in self.levers
        ]
        goal += [
            f"{c.word} {c.name} {'=' if c.word == 'hold' else 'by'} {c.amount}{_option('at', c.at)}"
            for c in self.circumstances
        ]
        if self.aim:
            goal.append(f"{'maximize' if self.aim[1] > 0 else 'minimize'} {self.aim[0]}")
        if self.budget is not None:
            goal.append(f"budget = {self.budget}")
        if self.period_budget:
            goal.append(f"period_budget = {', '.join(map(str, self.period_budget))}")
        return "\n".join([*order(model), "goal g {", *order(goal), "}", ""])

    def in_units(self, factors: dict[str, float], money: float) -> "Case":
        """The same goal, with each concept's numbers times its factor, and prices times `money`."""

        def times(value, factor):
            if isinstance(value, tuple):
                return tuple(each * factor for each in value)
            return None if value is None else value * factor

        def scaled(item, *fields):
            return replace(item, **{key: times(getattr(item, key), factors[item.name]) for key in fields})

        def priced(lever):
            price = money / factors[lever.name]
            return replace(lever, cost=lever.cost * price, upkeep=lever.upkeep * price)

        return replace(
            self,
            concepts=tuple(scaled(each, "value", "bias", "range") for each in self.concepts),
            links=tuple(
                replace(k, weight=k.weight * factors[k.target] / factors[k.source]) for k in self.links
            ),
            levers=tuple(priced(scaled(each, "step", "total")) for each in self.levers),
            conditions=tuple(scaled(each, "bound") for each in self.conditions),
            circumstances=tuple(scaled(each, "amount") for each in self.circumstances),
            budget=times(self.budget, money),
            period_budget=times(self.period_budget, money),
        )


def _option(word: str, value) -> str:
    if value is None:
        return ""
    return f" {word} {value[0]}..{value[1]}" if isinstance(value, tuple) else f" {word} {value}"


def planned(goal: Case | str) -> dict:
    """The plan of the block named g."""
    return cmlang.loads(goal if isinstance(goal, str) else goal.text()).run().blocks["g"]["plan"]
