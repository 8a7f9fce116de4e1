"""What a programmer would write for the core of each command: `python bare.py JOB`, among its inputs.

Each imports only what it needs, checks nothing, and gives its main figures or text.
"""

import sys
from pathlib import Path

HELD, PERIODS, SPREAD, DRAWS = 5, 6, 0.05, 2000

_GRAMMAR = r"""
start: (WORD | NUMBER | SIGN | _NEWLINE)*
WORD: /[a-z]\w*/
NUMBER: /-?\d+(\.\d+)?/
SIGN: /->|[:={}]/
_NEWLINE: /\n/
%ignore " "
"""


def _weights(table):
    """effects x causes, for the names c0, c1, ..."""
    import numpy as np

    causes, effects = (table[end].str[1:].astype(int) for end in ("from", "to"))
    weights = np.zeros((max(causes.max(), effects.max()) + 1,) * 2)
    weights[effects, causes] = table["weight"]
    return weights


def _read(name="map.csv"):
    import pandas

    return pandas.read_csv(name)


def _settled(product, concepts, runs, held=0):
    """Run k holds concept k at 1, for the first `held` runs."""
    import numpy as np

    state, before, diagonal = np.zeros((concepts, runs)), 1, (range(held), range(held))
    state[diagonal] = 1
    while np.abs(state - before).max() > 1e-9:
        before, state = state, 1 / (1 + np.exp(-product(state)))
        state[diagonal] = 1
    return state


def _scenarios(table, held=HELD):
    """concepts x runs, with the baseline last."""
    weights = _weights(table)
    return _settled(weights.dot, len(weights), held + 1, held)


def _graph():
    import networkx

    return networkx.from_pandas_edgelist(_read(), "from", "to", "weight", networkx.DiGraph)


def check():
    from lark import Lark

    return len(Lark(_GRAMMAR, parser="lalr").parse(Path("map.cm").read_text()).children)


def run():
    return _scenarios(_read())


def draws():
    import numpy as np
    from scipy.sparse import csr_array

    weights = _weights(_read())
    effects, causes = np.nonzero(weights)
    drawn = weights[effects, causes, None] + np.random.default_rng(0).uniform(
        -SPREAD, SPREAD, (len(causes), DRAWS)
    )
    sums = csr_array((np.ones(len(causes)), (effects, range(len(causes)))))
    results = _settled(lambda state: sums @ (drawn * state[causes]), len(weights), DRAWS)
    return np.quantile(results, [0.05, 0.5, 0.95], axis=1)


def panel():
    import pandas

    tables = [_read(path) for path in Path("members").iterdir()]
    mean = pandas.concat(tables).groupby(["from", "to"]).sum() / len(tables)
    return _scenarios(mean.reset_index(), held=0)


def plan():
    import numpy as np
    from scipy.optimize import linprog

    levers = _read("levers.csv")
    rows = np.vstack([np.kron(np.eye(PERIODS), levers.cost), -np.tile(levers.effect, PERIODS)])
    most = [*[levers.budget[0]] * PERIODS, -levers.wanted[0]]
    return linprog(np.tile(levers.cost, PERIODS), rows, most, bounds=(0, 1)).fun


def fit():
    import statsmodels.api as sm

    states, causes = _read("states.csv"), _read("unknown.csv").groupby("to")["from"]
    fits = {to: sm.OLS(states[to], sm.add_constant(states[own])).fit() for to, own in causes}
    return {to: (each.params.to_dict(), each.bse.to_dict()) for to, each in fits.items()}


def predict():
    import statsmodels.api as sm

    rows = _read("rows.csv")
    line = sm.OLS(rows.pop("y"), sm.add_constant(rows)).fit()
    return line.get_prediction(sm.add_constant(_read("new.csv"))).summary_frame().to_csv()


def convert():
    import networkx

    networkx.write_graphml(_graph(), "bare.graphml")


def report():
    import networkx
    from matplotlib.figure import Figure

    results, figures = run(), [Figure() for _ in range(HELD + 1)]
    # A spring layout of hundreds of concepts takes long and shows nothing, so cm draws a part of such a map.
    graph = _graph()
    networkx.draw_networkx(graph.subgraph(list(graph)[:60]), ax=figures[-1].subplots())
    for figure, change in zip(figures, (results[:, :-1] - results[:, -1:]).T, strict=False):
        largest = abs(change).argsort()[-20:]
        figure.subplots().barh([f"c{at}" for at in largest], change[largest])
    for figure in figures:
        figure.savefig("bare.svg")


def analyze():
    from itertools import islice

    import networkx
    import numpy as np

    graph, weights, rest = _graph(), _weights(_read()), run()[:, -1:]
    slopes = rest * (1 - rest) * weights
    loops = list(islice(networkx.simple_cycles(graph, length_bound=6), 1000))
    influence = np.linalg.inv(np.eye(len(slopes)) - slopes)
    return networkx.betweenness_centrality(graph), loops, abs(np.linalg.eigvals(slopes)).max(), influence


def explain():
    import networkx

    graph, results = _graph(), run()
    paths = networkx.all_simple_edge_paths(graph, "c0", "c2", cutoff=5)
    return results[2, 0] - results[2, -1], [[graph.edges[link]["weight"] for link in path] for path in paths]


def prune():
    table = _read()
    kept = table[table.weight.abs() >= 0.2]
    return kept.to_csv(), abs(_scenarios(kept) - _scenarios(table)).max()


def diff():
    old, new = _read(), _read("edited.csv")
    both = old.merge(new, how="outer", on=["from", "to"])
    return both[both.weight_x != both.weight_y].to_csv(), _scenarios(new) - _scenarios(old)


if __name__ == "__main__":
    print(globals()[sys.argv[1]]())
