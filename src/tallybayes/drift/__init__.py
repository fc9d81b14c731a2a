"""Whether new rows still look like those that a model has counted."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from tallybayes.core.model import Model
from tallybayes.core.plan import Group, Plan
from tallybayes.core.scorer import Scorer
from tallybayes.drift.comparison import Comparison
from tallybayes.drift.counted import CategoryGauge, DateGauge, GridGauge, WordGauge
from tallybayes.drift.fitted import MomentGauge, SumGauge
from tallybayes.drift.gauges import Gauge, Reading
from tallybayes.errors import NoWeightError
from tallybayes.families.categorical import CategoricalEstimate
from tallybayes.families.date import Date
from tallybayes.kernels.jit import state_lock
from tallybayes.kernels.threads import in_order, split
from tallybayes.language import tr_n
from tallybayes.stats.cells import Cells
from tallybayes.stats.distribution import Distribution
from tallybayes.stats.histogram import Histogram
from tallybayes.stats.levels import Levels
from tallybayes.stats.moments import Moments
from tallybayes.stats.sums import Sums
from tallybayes.stats.words import Words
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import Labels, SpanLabels

if TYPE_CHECKING:
    import polars as pl

# Work that is worth a second thread, and the most in one span, which bounds its memory.
_SPLIT_CELLS, _SPAN_CELLS = 2**18, 2**23
_NOTABLE_UNSEEN, _MOST_WARNINGS = 0.05, 10
_gauges: WeakKeyDictionary[Scorer, tuple[Plan, list[Gauge]]] = WeakKeyDictionary()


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
                gauges = dict(_gauges_of(model, self.trained_rows))
                _gauges[scorer] = replace(scorer.plan, groups=tuple(gauges)), list(gauges.values())
            self._plan, self._gauges = _gauges[scorer]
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
        parts = self._plan.bind(batch)
        labels = None if weights is None else Labels(np.zeros(n_rows, bool), weights, n_rows)

        def read(start: int, stop: int) -> tuple[float, list[Reading]]:
            span = _unweighted(start, stop) if labels is None else labels.span(start, stop)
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


def _unweighted(start: int, stop: int) -> SpanLabels:
    """Rows of one class, without the cost of reading labels."""
    n_rows, first = stop - start, np.array([start])
    codes, weights = np.zeros(n_rows, np.int32), np.ones(n_rows)
    return SpanLabels(start, stop, [0] * (n_rows > 0), np.array([float(n_rows)]), first, codes, weights)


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


def _gauges_of(model: Model, rows: float) -> Iterator[tuple[Group, Gauge]]:
    """Categories are compared as they score. Other columns are compared by all that was counted of them."""
    estimates: dict[Group, Any] = dict(zip(model.scorer.plan.groups, model.scorer.estimates, strict=True))
    is_left = np.ones(len(model.plan.columns), bool)
    for group, estimate in estimates.items():
        if isinstance(estimate, CategoricalEstimate):
            is_left.put(group.positions, False)
            yield group, CategoryGauge(estimate, rows)
    for group in model.plan.groups:
        (family, positions), stats = group, model.tally.stats[group]
        match stats.histogram if isinstance(stats, Distribution) else stats:
            case Histogram() as histogram if (chosen := is_left.take(positions)).any():
                numbers = Group.of(family, np.compress(chosen, positions).tolist())
                yield numbers, GridGauge.of_bars(histogram.bars().select(chosen), rows)
            case Moments() as moments:
                yield group, MomentGauge(moments, rows)
            case Sums() as sums:
                yield group, SumGauge(family, sums, rows)
            case Cells() as cells:
                counts = np.einsum("lc->l", cells.regrouped(np.arange(len(model.tally.classes))).counts)
                yield group, GridGauge(family.grid, counts, len(positions))  # type: ignore[attr-defined]
            case Levels() as levels if isinstance(family, Date):
                yield group, DateGauge(family, levels, len(positions), rows)
            case Words() as words:
                yield group, WordGauge(estimates[group], float(words.documents.sum()), rows)
