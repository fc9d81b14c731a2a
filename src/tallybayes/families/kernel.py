"""Numbers of any distribution, by a kernel density for each class.

The density is taken on the scale of ranks, in up to 64 ranges, so one bandwidth suits a column's dense
middle and its long tail. Each column gets the bandwidth under which left-out rows are classified best.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from tallybayes.arrays import Flags, Floats
from tallybayes.families.base import Family, Profile, Smoothing
from tallybayes.families.binned import BinnedEstimate
from tallybayes.families.working import SmoothedRatio, Working
from tallybayes.language import tr_n, translatable
from tallybayes.stats.bars import Bars, summed_runs
from tallybayes.stats.histogram import Histogram, limits_for
from tallybayes.stats.windows import HistogramCounter
from tallybayes.tables.batch import Batch
from tallybayes.tables.grid import Grid, cuts_between
from tallybayes.tables.labels import SpanLabels
from tallybayes.tables.valid_range import FINITE

_SLOTS = 64
# As shares of all the ranks, the widest first. A narrower one must gain this many nats.
_BANDWIDTHS, _LEAST_GAIN = (0.5, 0.15, 0.06, 0.025, 0.01), 2.0
# Classes have an equal say in where the ranges lie, as far as they have many more rows than this.
_FEW_ROWS = 200
# The rows, at an alpha of 1, that draw what a kernel sees toward no evidence.
_PSEUDO_ROWS = 2.0
_CELLS_FOR_A_KEY = 160


@dataclass(frozen=True)
class Kernel(Family):
    name = "kernel"
    stats_type = Histogram

    def span_cost(self, width: int) -> int:
        return _CELLS_FOR_A_KEY * width * limits_for(width, 1)[0]

    def count(self, batch: Batch, labels: SpanLabels) -> Histogram:
        counter = HistogramCounter(batch, labels)
        for start, stop, codes, weights in labels.blocks(batch.block_rows()):
            if np.isinf(block := batch.numbers(start, stop)).any():
                FINITE.check(batch, start, block, codes)
            counter.add(start, block, codes, weights)
        return counter.finished()

    def remarks(self, stats: Histogram, width: int) -> list[str]:
        n_cuts = np.isfinite(Ranges.of(stats.steady_bars()).cuts).sum(axis=1)
        return [tr_n("{n} range", "{n} ranges", size + 1) for size in n_cuts.tolist()]

    def estimate(
        self, stats: Histogram, width: int, smoothing: Smoothing, classes: Sequence[Any]
    ) -> KernelEstimate:
        ranges = Ranges.of(stats.steady_bars())
        smoothed = ranges.smoothed(ranges.best_bandwidths()[0], float(np.mean(smoothing.positive_alpha)))
        return KernelEstimate(ranges, smoothed)


class KernelEstimate(BinnedEstimate):
    """It scores by the `smoothed` counts, and never shows them as if they had been counted."""

    def __init__(self, ranges: Ranges, smoothed: Floats) -> None:
        super().__init__(ranges.grid(), ranges.cells(smoothed), 0.0)
        self._ranges = ranges

    def tables(self, column: int) -> Iterator[tuple[Sequence[Any], Floats, Floats]]:
        ((labels, _, entries),) = super().tables(column)
        own = self._ranges.select(np.arange(len(self._missing)) == column)
        yield labels, own.cells(own.counts)[1:], entries

    def working(self, column: int, value: Any, cell: Any) -> Working:
        if (working := super().working(column, value, cell)).skipped:
            return working
        counts = zip(self._numerators[cell].tolist(), self._denominators[column].tolist(), strict=True)
        return working._replace(
            steps=[SmoothedRatio(float(f"{near:.5g}"), round(total, 6)) for near, total in counts],
            note=translatable("A kernel spreads each row over nearby ranges, so their counts are not whole."),
        )

    def profile(self, column: int) -> Profile:
        return super().profile(column)._replace(counts=None)


@dataclass(frozen=True)
class Ranges:
    """Each column's ranks cut into equal slots. A value that fills several is in the middle one, and the
    others stay empty. `counts[column, slot, class]`; `cuts` end the slots, but for the last and the empty."""

    counts: Floats
    # The share of the ranks in each slot.
    shares: Floats
    cuts: Floats
    # See `Bars.dispersion`.
    dispersion: float

    @classmethod
    def of(cls, bars: Bars, could_be_codes: Flags | None = None) -> Self:
        n_slots = min(_SLOTS, limits_for(*bars.totals.shape)[0])
        say = 1 / (bars.totals + _FEW_ROWS)
        say /= np.maximum((say * bars.totals).sum(axis=1, keepdims=True), 1e-300)
        shares = np.einsum("bc,bc->b", bars.counts, say.take(bars.columns, axis=0))
        middles = shares.cumsum() - shares / 2 - ((bars.sizes > 0).cumsum() - 1)[bars.columns]
        # A rank on a boundary must not be left to rounding.
        slots = bars.columns * n_slots + (middles * n_slots + 1e-6).clip(0, n_slots - 1).astype(int)
        size, shape = bars.width * n_slots, (bars.width, n_slots)
        ends = np.flatnonzero((slots[1:] != slots[:-1]) & (bars.columns[1:] == bars.columns[:-1]))
        cuts = np.full(size, np.inf)
        cuts[slots[ends]] = cuts_between(bars.highest[ends], bars.lowest[ends + 1])
        counts = summed_runs(bars.counts, slots, size).reshape(*shape, -1)
        by_slot = np.bincount(slots, shares, size).reshape(shape).astype(float)
        return cls(counts, by_slot, cuts.reshape(shape), bars.dispersion(could_be_codes))

    @cached_property
    def totals(self) -> Floats:
        return np.asarray(np.einsum("wsc->wc", self.counts)[:, None])

    def select(self, chosen: Flags) -> Self:
        if chosen.all():
            return self
        return type(self)(self.counts[chosen], self.shares[chosen], self.cuts[chosen], self.dispersion)

    def grid(self) -> Grid:
        is_cut = np.isfinite(self.cuts)
        cuts, bounds = self.cuts[is_cut], [0, *is_cut.sum(axis=1).cumsum().tolist()]
        return Grid([cuts[start:stop] for start, stop in pairwise(bounds)])

    def cells(self, counts: Floats) -> Floats:
        """Some counts of the slots, as those of the grid's cells."""
        is_cut, ends = np.isfinite(self.cuts), np.ones((len(self.cuts), 1), bool)
        last = np.einsum("wsc,ws->wc", counts, ~is_cut)[:, None]
        cells = np.concatenate([np.zeros_like(last), counts, last], axis=1)
        return np.asarray(cells[np.hstack([ends, is_cut, ends])])

    def _windows(self, bandwidth: float) -> tuple[Floats, Floats]:
        """The counts that a Gaussian kernel sees about each slot, and those it would see if the column
        said nothing of the class."""
        kernel = _kernel(len(self.shares.T), bandwidth)
        return kernel @ self.counts, (self.shares[:, None] @ kernel).swapaxes(1, 2) * self.totals

    def best_bandwidths(self) -> tuple[Floats, Floats]:
        """For each column, the bandwidth to use, and the best `log_score` of its independent rows."""
        rows = replace(self, counts=self.counts / self.dispersion)
        windows = map(rows._windows, _BANDWIDTHS)
        scores = np.array([log_score(rows.counts, *seen, rows.totals).sum(axis=1) for seen in windows])
        best = scores.max(axis=0)
        return np.array(_BANDWIDTHS)[(scores >= best - _LEAST_GAIN).argmax(axis=0)], best

    def smoothed(self, bandwidths: Floats, alpha: float) -> Floats:
        """The counts spread by the kernels. Each class keeps its total, unless it has none."""
        spread, added = np.empty_like(self.counts), alpha * _PSEUDO_ROWS * self.dispersion
        for bandwidth in np.unique(bandwidths).tolist():
            seen, expected = self.select(bandwidths == bandwidth)._windows(bandwidth)
            spread[bandwidths == bandwidth] = (seen + added) / (expected + added)
        # A column with no values has one range, in which all classes are alike.
        spread *= np.where(self.shares.any(axis=1, keepdims=True), self.shares, 1)[..., None]
        return np.asarray(
            spread / spread.sum(axis=1, keepdims=True) * np.where(self.totals > 0, self.totals, 1)
        )


@cache
def _kernel(n_slots: int, bandwidth: float) -> Floats:
    distances = (np.arange(n_slots) - np.arange(n_slots)[:, None]) / (bandwidth * n_slots)
    return np.where(np.abs(distances) < 8, np.exp(-0.5 * distances**2), 0)


def log_score(counts: Floats, seen: Floats, expected: Floats, totals: Floats) -> Floats:
    """The log probability that the rows in each cell, each left out in turn, give to their own class."""
    scale = (totals + 1e-300) / (expected + _PSEUDO_ROWS)
    joint, own = (seen + _PSEUDO_ROWS) * scale, np.minimum(counts, 1) * scale
    chances = (joint - own) / np.maximum(np.einsum("...c->...", joint)[..., None] - own, 1e-300)
    return np.asarray(np.einsum("...c,...c->...", counts, np.log(np.maximum(chances, 1e-300))))
