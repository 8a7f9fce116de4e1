"""The engine's front door."""

from cmlang import limits
from cmlang.arrays import keep_freed_memory
from cmlang.engine.batch import Batch, Outcome
from cmlang.engine.dendritic import run_periods
from cmlang.engine.form import MatrixForm
from cmlang.engine.iterated import iterate

_MOST_RUNS = 1024


def simulate(form: MatrixForm, batch: Batch) -> Outcome:
    keep_freed_memory()
    return (run_periods if form.settings.dendritic else iterate)(form, batch)


def runs_per_batch(form: MatrixForm, trace: bool) -> int:
    """As many runs as keep a batch's arrays within tens of megabytes."""
    settings = form.settings
    kept_steps = len(settings.times) if trace or settings.dendritic else 4
    cells = form.size * kept_steps + form.past_cells
    if settings.dendritic:
        cells += max((len(stage.concepts) ** 2 for stage in form.stages if stage.loop), default=0)
    return max(1, min(_MOST_RUNS, limits.RUN_CELLS // 4 // max(1, cells)))
