"""Columns that each count events of their own, at a rate that depends on the class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.families.base import ColumnEstimate, Profile, Smoothing
from tallybayes.families.counts import COUNTS, CountEstimate, CountFamily
from tallybayes.families.information import information_at
from tallybayes.families.working import MISSING, PoissonMass, Working, fractions
from tallybayes.language import translatable
from tallybayes.shapes import Linear
from tallybayes.stats.sums import Sums


@dataclass(frozen=True)
class Poisson(CountFamily):
    name = "poisson"

    def estimate(
        self, stats: Sums, width: int, smoothing: Smoothing, classes: Sequence[Any]
    ) -> PoissonEstimate:
        return PoissonEstimate(stats, smoothing)


class PoissonEstimate(CountEstimate, ColumnEstimate):
    """The rate is (events + alpha) / rows. A class with no values takes the column's overall rate."""

    def __init__(self, stats: Sums, smoothing: Smoothing) -> None:
        present = stats.present()
        self._events = (
            np.where(present > 0, stats.totals, stats.totals.sum(axis=0)) + smoothing.positive_alpha
        )
        self._rows = np.where(present > 0, present, present.sum(axis=0))
        self._used = self._rows[0] > 0
        self._rows[:, ~self._used] = 1
        log_rate, self.rate = np.log(self._events) - np.log(self._rows), self._events / self._rows
        self.shape = Linear(COUNTS, (self._used * log_rate).T, (self._used * -self.rate).T, factorial=True)

    def working(self, column: int, value: Any, cell: Any) -> Working:
        if cell is None:
            return MISSING
        if not self._used[column]:
            return Working(skipped=translatable("no values in training"))
        rates = fractions(self._events[:, column], self._rows[:, column])
        return Working([PoissonMass(cell, rate) for rate in rates])

    def profile(self, column: int) -> Profile:
        rates = Profile.of_counts(
            [translatable("rate")], self._events[None, :, column], self._rows[:, column]
        )
        return rates._replace(kind="rate")

    def information(self, prior: Floats, classes: Ints) -> Floats:
        from scipy.special import gammaln, softmax

        gains = np.zeros(len(self._used))
        for column in np.flatnonzero(self._used):
            rates = np.maximum(self.rate[classes, column], 1e-300)
            low, high = max(0, rates.min() - 8 * rates.min() ** 0.5), rates.max() + 8 * rates.max() ** 0.5 + 8
            counts = np.unique(np.rint(np.linspace(low, high, 256)))[:, None]
            logs = counts * np.log(rates) - rates
            gains[column] = information_at(prior, softmax(logs - gammaln(counts + 1), axis=0), logs).sum()
        return gains
