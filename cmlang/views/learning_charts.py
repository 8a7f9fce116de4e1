"""The charts of a fit and of a network."""

from collections.abc import Iterator, Sequence

import numpy as np

from cmlang.arrays import Flags, Floats, Ints
from cmlang.charts import Chart, Plot, Series, Shades
from cmlang.ir.learning import Network
from cmlang.learn.fit import Learned
from cmlang.networks.base import Details
from cmlang.networks.examples import Examples
from cmlang.networks.kinds import kind_named
from cmlang.networks.splitting import in_time_order
from cmlang.networks.training import Trained, widened
from cmlang.tables.frame import Frame
from cmlang.views.captions import Captions

_MOST_PANELS, _MOST_POINTS, _MOST_CLASSES = 9, 1_500, 20


def _against(
    title: str, frame: Frame | None, rows: Ints, observed: Floats, fitted: Floats, is_test: Flags
) -> Plot:
    """Over time where there is one sequence in `frame`, and else one against the other."""
    if frame and frame.is_sequential and len(set(frame.series)) == 1:
        last = slice(-_MOST_POINTS, None)
        rows, observed, fitted, is_test = rows[last], observed[last], fitted[last], is_test[last]
        numbered = all(isinstance(stamp, float) for stamp in frame.stamps)
        x = np.array(frame.stamps)[rows] if numbered else frame.clock.step[rows].astype(float)
        ticks = [] if numbered else [(float(at), frame.labels[row]) for at, row in zip(x, rows, strict=True)]
        series = [Series("fitted", x, fitted), Series("observed", x, observed, "points")]
        divider = (float(x[is_test].min()), "test rows from here") if is_test.any() else None
        return Plot(title, series, ticks=ticks, divider=divider)
    stride, ends = -(-len(rows) // _MOST_POINTS), [observed.min(), observed.max()]
    series = [
        Series(name, observed[own][::stride], fitted[own][::stride], "points")
        for name, own in (("training rows", ~is_test), ("test rows", is_test))
        if own.any()
    ]
    return Plot(title, [*series, Series("a perfect fit", ends, ends, "dashed")], "observed", "fitted")


def fit_charts(learned: Learned, caption: Captions) -> Iterator[Chart]:
    panels, history = [], learned.equations[0].history
    fit, tested = history.fit, np.flatnonzero(history.fit.is_test)
    for equation, estimate in list(zip(learned.equations, learned.estimates, strict=True))[:_MOST_PANELS]:
        problem, more = equation.problem(tested)
        observed = np.append(estimate.observed, equation.to_units(problem.target))
        fitted = np.append(estimate.fitted, equation.to_units(problem.predicted(estimate.weights)))
        rows, name = np.append(estimate.rows, more), learned.map.concepts.names[equation.concept]
        timed = fit.frame.is_timed or bool(equation.lags.any())
        panels.append(
            _against(caption(name), fit.frame if timed else None, rows, observed, fitted, fit.is_test[rows])
        )
    some = f" These are the first {len(panels)} of {len(learned.equations):,} concepts."
    text = "Fitted against observed, with each concept fitted from its observed causes." + some * (
        len(panels) < len(learned.equations)
    )
    yield Chart("fitted", text, panels)


def network_charts(network: Network, trained: Trained, examples: Examples) -> Iterator[Chart]:
    coding, result = trained.coding, trained.result
    yield from kind_named(trained.kind).charts(result)
    if coding.classes and len(coding.classes) <= _MOST_CLASSES:
        part = "test" if "test" in result else "train"
        yield _confusion(coding.classes, result[part]["confusion"], "test" if part == "test" else "training")
    elif coding.targets and not coding.classes:
        frame, answers = (
            network.frame if in_time_order(widened(network)) else None,
            trained.answer(examples.x),
        )
        panels = [
            _against(name, frame, examples.rows, examples.y[:, at], answers[:, at], examples.is_test)
            for at, name in enumerate(coding.output_names[:_MOST_PANELS])
        ]
        yield Chart("fitted", "Fitted against observed.", panels)
    if len(result.get("history", ())) > 1:
        yield _learning(result)


def _learning(result: Details) -> Chart:
    """A network that grows has an error for each number of `neurons`, from none on."""
    first, step = (0, "neurons") if "neurons" in result else (1, "epoch")
    curves = {"training": result["history"], "validation": result.get("validation_history")}
    series = [Series(name, range(first, first + len(own)), own) for name, own in curves.items() if own]
    measure = "error" if "classes" in result or "quantization_error" in result else "RMSE"
    plot = Plot(
        "",
        series,
        step,
        measure,
        divider=(result["neurons"], "kept") if "neurons" in result else None,
        logarithmic=min(min(each.y) for each in series) > 0,
    )
    text = "as neurons were added" if "neurons" in result else "as training went on"
    return Chart("learning", f"The error {text}.", [plot])


def _confusion(classes: Sequence[str], confusion: dict[str, dict[str, int]], part: str) -> Chart:
    counts = np.array([list(row.values()) for row in confusion.values()])
    shades = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1) * (2 * np.eye(len(counts)) - 1)
    table = Shades(
        "",
        [f"is {name}" for name in classes],
        classes,
        shades,
        [[f"{count:,}" for count in row] for row in counts.tolist()],
    )
    return Chart("confusion", f"What the {part} rows of each class were taken for.", [table])
