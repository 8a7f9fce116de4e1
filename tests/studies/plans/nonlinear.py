"""Random goals in nonlinear maps, and their best plans on a grid. It shares no code with cmlang.

Concept k is named ck. The first two have values and no sources.
"""

import numpy as np

SQUASHES = {
    "sigmoid": lambda s: (1 + np.tanh(s / 2)) / 2,
    "sigmoid(5)": lambda s: (1 + np.tanh(5 * s / 2)) / 2,
    "tanh": np.tanh,
    "clip": lambda s: s.clip(-1, 1),
    "bivalent": lambda s: 1.0 * (s > 1e-9),
    "trivalent": lambda s: np.sign(s) * (np.abs(s) > 1e-9),
}
SIZE = 6


class RandomGoal:
    """`kind` is in, steps or dendritic. Arrays of plans are moves x plans, in the user's units."""

    def __init__(self, seed: int, kind: str, grid: int = 4000) -> None:
        self.kind, self.random = kind, np.random.default_rng([seed, len(kind)])
        self._draw_map()
        self._draw_levers()
        count = round(grid ** (1 / len(self.moves)))
        axes = [
            np.arange(np.ceil(low), np.floor(high) + 1) if whole else np.linspace(low, high, count)
            for low, high, whole in (self.levers[concept][:3] for concept, _ in self.moves)
        ]
        self.grid = np.array(np.meshgrid(*axes)).reshape(len(axes), -1)
        self._draw_demands()

    def _draw_map(self) -> None:
        random, dendritic = self.random, self.kind == "dendritic"
        self.squash = random.choice(list(SQUASHES))
        self.floor = 0 if self.squash.startswith(("sigmoid", "bivalent")) else -1
        self.rule = (
            "dendritic" if dendritic else random.choice(["kosko", "modified", "rescaled"][: 3 + self.floor])
        )
        self.periods = 1 if self.kind == "in" else int(random.integers(1, 3) + 2 * (not dendritic))
        linked = random.random((SIZE, SIZE)) < 0.5
        linked[np.arange(2, SIZE), np.arange(SIZE - 2)] = True
        linked = np.tril(linked, -1) if dendritic else linked & ~np.eye(SIZE, dtype=bool)
        linked[:2] = False
        self.weights = (
            linked * random.choice([-1, 1], linked.shape) * random.uniform(0.1, 1, linked.shape).round(3)
        )
        self.bias = random.uniform(-0.4, 0.4, SIZE).round(3)
        self.low = random.choice([0.0, 10.0], SIZE) * (not dendritic)
        self.high = self.low + (
            random.choice([1, 3], SIZE) if dendritic else random.choice([4, 10, 100], SIZE)
        )
        self.start = self._units(np.zeros((SIZE, 1)))[:, 0]
        self.start[:2] = (self.low + (self.high - self.low) * random.uniform(0.1, 0.6, SIZE)).round(2)[:2]
        self.levers, self.moves = {}, []
        path, rests = self.run(np.zeros((0, 1)))
        self.origin = path[-1, :, 0] if rests[0] else self.start

    def _draw_levers(self) -> None:
        """Each lever is low, high, whole, cost and upkeep."""
        random = self.random
        for concept in sorted(random.choice(4, 2 + (self.kind == "in") * random.integers(2), replace=False)):
            low, high = self.low[concept], self.high[concept]
            cost, whole = (
                round(random.uniform(1, 9) / (high - low), 3),
                random.random() < 0.3 and high - low <= 10,
            )
            if self.kind == "in":
                self.levers[concept] = (low, high, whole, cost, 0)
                self.moves.append((concept, 0))
            else:
                most = (high - low) * (1 if self.kind == "dendritic" else 0.5)
                upkeep = random.choice([0, cost / 4])
                self.levers[concept] = (-most * random.integers(2), most, whole, cost, upkeep)
                self.moves += [(concept, period) for period in range(min(2, self.periods))]

    def _draw_demands(self) -> None:
        """The conditions and budgets are set from a plan on the grid, so that it meets them."""
        random, last = self.random, self.periods
        self.path, self.rests = self.run(self.grid)
        witness = random.choice(np.flatnonzero(self.rests)) if self.rests.any() else 0
        self.aim = int(random.choice([0, 0, 1, -1]))
        self.conditions = []
        for concept in (4, 5)[: random.integers(1, 3) - abs(self.aim)]:
            word, at = "reach", slice(last - 1, last)
            if self.kind != "in" and random.random() < 0.4:
                word, at = (
                    ("keep", slice(0, last))
                    if random.random() < 0.5
                    else ("reach", slice(last - 2, last - 1))
                )
                at = at if last > 1 else slice(0, 1)
            values = self.path[at, concept]
            side = 1 if values[-1, witness] > np.median(values[-1]) else -1
            bound = side * np.floor(1e4 * (side * values[:, witness]).min()) / 1e4
            self.conditions.append((word, concept, side, bound + 0.0, at))
        spent = self.costs(self.grid[:, [witness]])
        self.budget = np.ceil(100 * spent.sum()) / 100 if self.aim or random.random() < 0.2 else None
        by_period = self.kind != "in" and random.random() < 0.3
        self.period_budget = np.ceil(100 * spent.max()) / 100 if by_period else None

    def _units(self, state):
        return self.low[:, None] + (state - self.floor) / (1 - self.floor) * (self.high - self.low)[:, None]

    def _scaled(self, values):
        return self.floor + (values - self.low[:, None]) / (self.high - self.low)[:, None] * (1 - self.floor)

    def _steps(self, plans):
        steps = np.zeros((self.periods, SIZE, plans.shape[1]))
        for (concept, period), row in zip(self.moves, plans, strict=True):
            steps[period, concept] = row
        return steps

    def run(self, plans):
        """periods x concepts x plans, and whether each comes to rest."""
        so_far, squash = self._steps(plans).cumsum(axis=0), SQUASHES[self.squash]
        state, path = np.repeat(self.start[:, None], plans.shape[1], axis=1), []
        low, high, held = self.low[:, None], self.high[:, None], list(self.levers)
        rests = np.ones(plans.shape[1], dtype=bool)
        if self.kind == "dendritic":
            for raised in so_far:
                for at in range(SIZE):
                    fed = self._units(squash(self.weights @ state + self.bias[:, None]))[at]
                    state[at] = ((self.start[at] if at < 2 else fed) + raised[at]).clip(low[at], high[at])
                path.append(state.copy())
            return np.array(path), rests
        if held:
            state[held] = (so_far[0] if self.kind == "in" else self.origin[:, None])[held]
        for step in range(400 if self.kind == "in" else self.periods):
            read = 2 * self._scaled(state) - 1 if self.rule == "rescaled" else self._scaled(state)
            before = state
            state = self._units(
                squash(self.weights @ read + self.bias[:, None] + read * (self.rule != "kosko"))
            )
            state[[0, 1, *held]] = before[[0, 1, *held]]
            if self.kind == "in":
                path, rests = [state], (np.abs(state - before) / (high - low)).max(axis=0) < 1e-11
                if rests.all():
                    break
            else:
                if held:
                    state[held] = (self.origin[:, None] + so_far[step]).clip(low, high)[held]
                path.append(state)
        return np.array(path), rests

    def costs(self, plans):
        """periods x plans."""
        steps, costs = self._steps(plans), 0
        for concept, (*_, cost, upkeep) in self.levers.items():
            own = steps[:, concept] - self.origin[concept] * (self.kind == "in")
            costs = costs + cost * np.abs(own) + upkeep * own.cumsum(axis=0).clip(0)
        return costs

    def judged(self, plans, slack=0.0):
        """Whether each plan meets the goal, its aim, and its cost."""
        path, sound = (self.path, self.rests) if plans is self.grid else self.run(plans)
        costs = self.costs(plans)
        for _, concept, side, bound, at in self.conditions:
            sound = sound & (side * (path[at, concept] - bound) >= -slack * max(1, abs(bound))).all(axis=0)
        for most, spent in ((self.budget, costs.sum(axis=0)), (self.period_budget, costs.max(axis=0))):
            sound = sound & (most is None or spent <= most + slack * max(1, most))
        return sound, self.aim * path[-1, 5], costs.sum(axis=0)

    def moves_in(self, plan: dict):
        if self.kind == "in":
            return np.array([[plan["held"][f"c{concept}"]] for concept, _ in self.moves])
        return np.array([[plan["steps"][f"c{concept}"][period]] for concept, period in self.moves])

    def text(self, order=list) -> str:
        model = [f"rule = {self.rule}", f"squash = {self.squash}"]
        model += {"in": [], "steps": [f"steps = {self.periods}"]}.get(
            self.kind, [f"periods = 1..{self.periods}"]
        )
        for at in range(SIZE):
            own = f"= {self.start[at]}" if at < 2 else f"bias {self.bias[at]}"
            model.append(f"concept c{at} {own} in {self.low[at]}..{self.high[at]}")
        model += [f"c{j} -> c{i} : {self.weights[i, j]}" for i, j in np.argwhere(self.weights)]
        goal = [f"{'maximize' if self.aim > 0 else 'minimize'} c5"] if self.aim else []
        for word, concept, side, bound, at in self.conditions:
            when = f" at {at.stop}" * (at.stop < self.periods)
            goal.append(f"{word} c{concept} {'>=' if side > 0 else '<='} {bound}{when}")
        for concept, (low, high, whole, cost, upkeep) in self.levers.items():
            how = "in" if self.kind == "in" else f"upkeep {upkeep} at 1..{min(2, self.periods)} step"
            goal.append(f"lever c{concept} {how} {low}..{high} cost {cost}{' whole' * bool(whole)}")
        budgets = {"budget": self.budget, "period_budget": self.period_budget}
        goal += [f"{name} = {most}" for name, most in budgets.items() if most is not None]
        return "\n".join([*order(model), "goal g {", *order(goal), "}", ""])
