"""Whether new rows still look like those that a model has counted."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from tallybayes.core.model import Model
from tallybayes.core.plan import Plan
from tallybayes.core.scorer import Scorer
from tallybayes.core.tally import Tally
from tallybayes.drift.comparison import Comparison
from tallybayes.drift.counted import CategoryGauge, DateGauge, GridGauge, WordGauge
from tallybayes.drift.fitted import MomentGauge, SumGauge
from tallybayes.drift.gauges import Gauge, Reading
from tallybayes.errors import NoWeightError
from tallybayes.families.date import Date
from tallybayes.families.kernel import Ranges
from tallybayes.kernels.jit import state_lock
from tallybayes.kernels.threads import in_order, split
from tallybayes.language import tr_n
from tallybayes.stats.base import difference
from tallybayes.stats.cells import Cells
from tallybayes.stats.histogram import Histogram
from tallybayes.stats.levels import Levels
from tallybayes.stats.moments import Moments
from tallybayes.stats.sums import Sums
from tallybayes.stats.words import Words
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import Labels

if TYPE_CHECKING:
    import polars as pl

# Work that is worth a second thread, and the most in one span, which bounds its memory.
_SPLIT_CELLS, _SPAN_CELLS = 2**18, 2**23
_NOTABLE_UNSEEN, _MOST_WARNINGS = 0.05, 10
_gauges: WeakKeyDictionary[Scorer, list[Gauge]] = WeakKeyDictionary()


class Finding(NamedTuple):
    """A column that is worth a warning, by its place in a comparison."""

    comparison: Comparison
    column: int
    # "blank", "unseen" or "shifted"
    kind: str

    def __str__(self) -> str:
        compared = self.comparison
        texts = {"blank": compared.blank_text, "unseen": compared.unseen_text, "shifted": compared.shift_text}
        return texts[self.kind](self.column)


class Drift:
    """Takes new rows batch by batch, in memory that does not grow. `names` are the plan's columns'."""

    def __init__(self, model: Model, names: Sequence[str] | None = None) -> None:
        with state_lock:
            scorer, self.trained_rows = model.scorer, float(model.tally.class_weights.sum())
            if scorer not in _gauges:
                plan, tally = model.tally.resolved(model.plan)
                _gauges[scorer] = [_gauge(model, plan, tally, group) for group in range(len(plan.groups))]
            self._plan, self._gauges = scorer.plan, _gauges[scorer]
        name_of = self._plan.term_name if names is None else names.__getitem__
        self._names = [
            # A bag that is read as a document has one gauge for all its columns.
            list(map(name_of, positions)) if len(gauge.trained) == len(positions) else ["multinomial"]
            for (_, positions), gauge in zip(self._plan.groups, self._gauges, strict=True)
        ]
        self.rows, self._readings = 0.0, [Reading(np.zeros(1), {}) for _ in self._gauges]

    def add(
        self, batch: Batch, weights: Any = None, n_jobs: int | None = None, most: int | None = None
    ) -> None:
        """With `most`, only so many of the first rows."""
        n_rows = min(batch.n_rows, most or batch.n_rows)
        parts, labels = self._plan.bind(batch), Labels(np.zeros(n_rows, bool), weights, n_rows)

        def read(start: int, stop: int) -> tuple[float, list[Reading]]:
            span = labels.span(start, stop)
            gauges = zip(self._gauges, parts, strict=True) if span.classes else ()
            return span.class_weights.sum(), [gauge.read(part, span) for gauge, part in gauges]

        cells = 0 if most else self._plan.effort(parts) + 4 * n_rows
        spans = split(n_rows, 1 if cells < _SPLIT_CELLS else 2 * math.ceil(cells / _SPAN_CELLS / 2))
        for rows, readings in in_order(read, spans, n_jobs):
            self.rows += rows
            for at, (sums, examples) in enumerate(readings):
                held = self._readings[at]
                self._readings[at] = Reading(held.sums + sums, examples | held.examples)

    def comparisons(self) -> list[Comparison]:
        if not self.rows:
            raise NoWeightError("compare")
        n_tested = sum(map(len, self._names))
        return [
            Comparison(*each, n_tested)
            for each in zip(self._gauges, self._readings, self._names, strict=True)
        ]


def table_of(comparisons: Sequence[Comparison]) -> pl.DataFrame:
    """Worst first."""
    import polars as pl

    names = [name for compared in comparisons for name in compared.names]
    figures = {
        figure: np.concatenate([[], *(getattr(compared, figure) for compared in comparisons)])
        for figure in ("psi", "missing", "unseen")
    }
    order = np.argsort(-figures["psi"], kind="stable")
    column = pl.Series([names[at] for at in order.tolist()], dtype=pl.String)
    return pl.DataFrame({"column": column, **{name: values[order] for name, values in figures.items()}})


def findings_in(
    comparisons: Sequence[Comparison], only_gross: bool = False, least_unseen: float = _NOTABLE_UNSEEN
) -> list[Finding]:
    """Worst first, and one for a column at most."""
    found = []
    for compared in comparisons:
        kinds = {
            "shifted": compared.are_shifted(only_gross),
            "unseen": compared.are_unseen(least_unseen),
            "blank": compared.are_blank,
        }
        by_column = {at: kind for kind, flags in kinds.items() for at in np.flatnonzero(flags).tolist()}
        found += [Finding(compared, *entry) for entry in by_column.items()]
    return sorted(found, key=lambda finding: -finding.comparison.psi[finding.column])


def warnings_of(findings: Sequence[Finding]) -> Iterator[str]:
    yield from map(str, findings[:_MOST_WARNINGS])
    if (n_more := len(findings) - _MOST_WARNINGS) > 0:
        yield tr_n("{n:,} more column has drifted.", "{n:,} more columns have drifted.", n_more)


def _gauge(model: Model, plan: Plan, tally: Tally, number: int) -> Gauge:
    family, positions = group = plan.groups[number]
    stats, rows = tally.stats[group], float(tally.class_weights.sum())
    if isinstance(stats, Histogram):
        ranges = Ranges.of(stats.steady_bars())
        grid, cells = ranges.on_grid(ranges.counts.sum(axis=2, keepdims=True))
        cells[grid.starts[:-1], 0] = np.maximum(difference(np.array(rows), ranges.counts.sum(axis=(1, 2))), 0)
        return GridGauge(grid, cells[:, 0], len(positions))
    if isinstance(stats, Moments):
        return MomentGauge(stats, rows)
    if isinstance(stats, Sums):
        return SumGauge(family, stats, rows)
    if isinstance(stats, Cells):
        counts = np.einsum("lc->l", stats.regrouped(np.arange(len(model.tally.classes))).counts)
        return GridGauge(family.grid, counts, len(positions))  # type: ignore[attr-defined]
    if isinstance(stats, Levels) and isinstance(family, Date):
        return DateGauge(family, stats, len(positions), rows)
    estimate: Any = model.scorer.estimates[number]
    if isinstance(stats, Levels):
        return CategoryGauge(stats, estimate.shape.binning, rows)
    assert isinstance(stats, Words)
    return WordGauge(estimate, float(stats.documents.sum()), rows)
