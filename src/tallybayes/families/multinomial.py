"""A bag: columns that count how often each of several things was drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.families.base import BagEstimate, Smoothing
from tallybayes.families.counts import COUNTS, CountEstimate, CountFamily
from tallybayes.families.working import Working, powers_of_fractions
from tallybayes.shapes import LinearBag
from tallybayes.stats.sums import Sums


@dataclass(frozen=True)
class Multinomial(CountFamily):
    name = "multinomial"
    is_additive = True

    def estimate(
        self, stats: Sums, width: int, smoothing: Smoothing, classes: Sequence[Any]
    ) -> MultinomialEstimate:
        return MultinomialEstimate(stats, smoothing)


class MultinomialEstimate(CountEstimate, BagEstimate):
    """Each draw of a column multiplies in its share of the class's smoothed counts, to some power."""

    shape: LinearBag

    def __init__(self, stats: Sums, smoothing: Smoothing) -> None:
        self._counts, self._n_rows, self._alpha = (
            stats.totals.copy(),
            stats.rows.sum(),
            smoothing.positive_alpha,
        )
        slope = self._numerators(slice(None))
        self._totals = slope.sum(axis=1)
        np.log(slope, out=slope)
        slope -= np.log(self._totals)[:, None]
        self._powers = self._powers_for(slope, smoothing)
        slope *= self._powers[:, None]
        self.shape = LinearBag(COUNTS, slope.T)

    def _numerators(self, columns: slice) -> Floats:
        alpha = np.broadcast_to(self._alpha, self._counts.shape[1])[columns]
        return np.asarray(self._drawn(self._counts[:, columns]) + alpha)

    def _drawn(self, counts: Floats) -> Floats:
        """The counts that each class is judged by."""
        return counts

    def _powers_for(self, log_shares: Floats, smoothing: Smoothing) -> Floats:
        return np.ones(len(log_shares))

    def working(self, column: int, value: Any, cell: Any) -> Working:
        numerators = self._numerators(slice(column, column + 1))[:, 0]
        alphas = np.broadcast_to(self._alpha, self._counts.shape[1])
        correction = alphas[column], alphas.sum()
        return Working(powers_of_fractions(numerators, self._totals, self._powers * cell, correction))

    def pairs(self) -> tuple[Ints, Ints, Floats]:
        items, classes = np.nonzero(self._counts.T)
        return items, classes, self._counts[classes, items]

    def mean_size(self) -> float:
        return float(self._counts.sum() / self._n_rows)
