"""Columns that are on or off, where off is evidence too."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.errors import TallyBayesError
from tallybayes.families.base import VANISHING_ALPHA, ColumnEstimate, Profile, Smoothing
from tallybayes.families.counts import CountEstimate, CountFamily
from tallybayes.families.information import information_at
from tallybayes.families.working import MISSING, Product, Working, fractions, powers_of_fractions
from tallybayes.shapes import Linear
from tallybayes.stats.base import difference
from tallybayes.stats.sums import CountRule, Sums
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import SpanLabels
from tallybayes.tables.valid_range import FINITE, ValidRange


@dataclass(frozen=True)
class Bernoulli(CountFamily):
    """A cell is on when it exceeds `binarize`. With None, cells must lie from 0 to 1 already."""

    name = "bernoulli"

    binarize: float | None = 0.0

    def __post_init__(self) -> None:
        if not (self.binarize is None or (isinstance(self.binarize, numbers.Real) and self.binarize >= 0)):
            raise TallyBayesError(f"binarize must be None or a number of at least 0, not {self.binarize!r}.")

    @property
    def rule(self) -> CountRule:
        if self.binarize is None:
            return CountRule(
                ValidRange(0.0, 1.0, "With binarize=None, values must lie from 0 to 1."), math.nan
            )
        return CountRule(FINITE, float(self.binarize))

    def count(self, batch: Batch, labels: SpanLabels) -> Sums:
        return Sums.of(batch, labels, self.rule, binary=True)

    def estimate(
        self, stats: Sums, width: int, smoothing: Smoothing, classes: Sequence[Any]
    ) -> BernoulliEstimate:
        return BernoulliEstimate(self.rule, stats, smoothing)


class BernoulliEstimate(CountEstimate, ColumnEstimate):
    """`log_probability` of being on is classes by columns."""

    def __init__(self, rule: CountRule, stats: Sums, smoothing: Smoothing) -> None:
        self._alpha = np.broadcast_to(smoothing.positive_alpha, stats.totals.shape[1])
        self._on = stats.totals + smoothing.positive_alpha
        self._off = np.maximum(difference(stats.present(), stats.totals), 0) + smoothing.positive_alpha
        log_total = np.log(self._on + self._off)
        self.log_probability, log_off = np.log(self._on) - log_total, np.log(self._off) - log_total
        self.shape = Linear(rule, (self.log_probability - log_off).T, log_off.T)

    def working(self, column: int, value: Any, cell: Any) -> Working:
        if cell is None:
            return MISSING
        on, off = self._on[:, column], self._off[:, column]
        count = float(self.shape.counts(np.array([cell]))[0])
        correction = self._alpha[column] * np.array([1, 2])
        if count in (0, 1):
            return Working(fractions(on if count else off, on + off, correction))
        yes = powers_of_fractions(on, on + off, np.full_like(on, count), correction)
        no = powers_of_fractions(off, on + off, np.full_like(on, 1 - count), correction)
        return Working([Product(pair) for pair in zip(yes, no, strict=True)])

    def profile(self, column: int) -> Profile:
        counts = np.stack([self._off[:, column], self._on[:, column]])
        return Profile.of_counts([False, True], counts, counts.sum(axis=0))

    def information(self, prior: Floats, classes: Ints) -> Floats:
        chances = np.stack([self._off[classes].T, self._on[classes].T]) / (self._on + self._off)[classes].T
        off, on = information_at(prior, chances, np.log(np.maximum(chances, VANISHING_ALPHA)))
        return np.asarray(off + on)
