"""Numbers cut into ranges, which suits any shape of distribution."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np

from tallybayes import checks
from tallybayes.arrays import Floats, Ints
from tallybayes.errors import TallyBayesError
from tallybayes.families.base import Family, Profile, Smoothing
from tallybayes.families.information import information_at
from tallybayes.families.lookup import LookupEstimate
from tallybayes.families.working import MISSING, Working, fractions
from tallybayes.language import tr
from tallybayes.shapes import Lookup
from tallybayes.stats.cells import Cells
from tallybayes.tables.batch import Batch
from tallybayes.tables.grid import Grid, quantile_cuts
from tallybayes.tables.labels import SpanLabels

_MOST_BINS = 4096


@dataclass(frozen=True)
class Binned(Family):
    """At most `bins` ranges of about equal weight. Each column's `cuts` are fixed by the first fit."""

    name = "binned"
    stats_type = Cells
    needs_sample = True

    bins: int = 16
    cuts: tuple[tuple[float, ...], ...] | None = field(default=None, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        if not (isinstance(self.bins, Integral) and 2 <= self.bins <= _MOST_BINS):
            raise TallyBayesError(f"bins must be a whole number from 2 to {_MOST_BINS}, not {self.bins!r}.")

    def fitted_to(self, numbers: Floats, weights: Floats) -> Self:
        cuts = (quantile_cuts(*weighted_values(column, weights), self.bins) for column in numbers.T)
        return replace(self, cuts=tuple(tuple(column.tolist()) for column in cuts))

    @cached_property
    def grid(self) -> Grid:
        return Grid([np.array(cuts, np.float64) for cuts in self.cuts or ()])

    def remarks(self, stats: Cells, width: int) -> list[str]:
        return [tr("{n:,} bins", n=len(cuts) + 1) for cuts in self.grid.binnings]

    def check(self, width: int) -> None:
        checks.that(type(self.cuts) is tuple and len(self.cuts) == width, "cuts for each column")
        for cuts in self.cuts or ():
            checks.each(cuts, float)
            check_cuts(np.array(cuts, np.float64))

    def check_stats(self, stats: Cells, n_classes: int, width: int) -> None:
        stats.check(n_classes, self.grid.starts[-1])

    def count(self, batch: Batch, labels: SpanLabels) -> Cells:
        return Cells.of(batch, labels, self.grid)

    def estimate(
        self, stats: Cells, width: int, smoothing: Smoothing, classes: Sequence[Any]
    ) -> BinnedEstimate:
        return BinnedEstimate(self.grid, stats.counts, smoothing.positive_alpha)


def check_cuts(cuts: Any) -> None:
    checks.array(cuts, np.float64, None)
    checks.number(len(cuts), high=_MOST_BINS)
    checks.ascending(cuts)


def weighted_values(column: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The distinct values present, in order, and the weight of each."""
    present = ~np.isnan(column)
    values, places = np.unique(column[present], return_inverse=True)
    return values, np.bincount(places, weights[present], len(values)).astype(float)


def cut_text(cuts: Any, at: int) -> str:
    """To six digits, or to as many more as tell it from its neighbours."""
    near = [float(cut) for cut in cuts[max(at - 1, 0) : at + 2]]
    digits = next(
        (n for n in range(6, 17) if len({f"{cut:.{n - 1}g}" for cut in near}) == len(set(near))), 17
    )
    return f"{cuts[at]:.0f}" if 10**digits <= abs(cuts[at]) < 1e12 else f"{cuts[at]:.{digits}g}"


def range_text(cuts: Any, first: Any, last: Any) -> str:
    """The numbers in the bins from `first` to `last`."""
    low, high = (cut_text(cuts, at) if 0 <= at < len(cuts) else "" for at in (first - 2, last - 1))
    if low and high:
        return tr("in ({low}, {high}]", low=low, high=high)
    return f"> {low}" if low else f"≤ {high}" if high else tr("any")


def range_texts(cuts: Any) -> list[str]:
    return [range_text(cuts, number, number) for number in range(1, len(cuts) + 2)]


class BinnedEstimate(LookupEstimate):
    def __init__(self, grid: Grid, counts: Floats, alpha: Any) -> None:
        self.grid, self._missing, self._alpha = grid, grid.starts[:-1], alpha
        self._counts = counts.copy()
        self._numerators = counts + self._alpha
        self._numerators[self._missing] = 0
        self._denominators = np.add.reduceat(self._numerators, self._missing)
        totals = np.repeat(self._denominators, np.diff(grid.starts), axis=0)
        logs = np.log(np.where(self._numerators > 0, self._numerators, totals)) - np.log(totals)
        self.shape = Lookup(grid, logs)

    def working(self, column: int, value: Any, cell: Any) -> Working:
        if not (number := cell - self._missing[column]):
            return MISSING
        correction = self._alpha, self._alpha * (len(self.grid.binnings[column]) + 1)
        steps = fractions(self._numerators[cell], self._denominators[column], correction)
        return Working(steps, condition=range_text(self.grid.binnings[column], number, number))

    def tables(self, column: int) -> Iterator[tuple[Sequence[Any], Floats, Floats]]:
        cells = self.grid.cells(column)
        yield self.profile(column).labels, self._counts[cells][1:], self.shape.table[cells][1:]

    def profile(self, column: int) -> Profile:
        cuts, numerators = self.grid.binnings[column], self._numerators[self.grid.cells(column)][1:]
        profile = Profile.of_counts(range_texts(cuts), numerators, self._denominators[column])
        return profile._replace(cuts=np.asarray(cuts))

    def information(self, prior: Floats, classes: Ints) -> Floats:
        logs = self.shape.table[:, classes]
        return np.add.reduceat(information_at(prior, np.exp(logs), logs), self._missing)
