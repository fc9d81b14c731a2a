"""A bag scored by how badly it fits all the other classes, which suits classes of unequal size."""

from dataclasses import dataclass

import numpy as np

from tallybayes.families.base import Profile, Smoothing
from tallybayes.families.counts import CountFamily
from tallybayes.families.multinomial import BagEstimate
from tallybayes.stats.sums import Sums


@dataclass(frozen=True)
class Complement(CountFamily):
    name = "complement"

    def estimate(self, stats: Sums, width: int, smoothing: Smoothing) -> "ComplementEstimate":
        return ComplementEstimate(stats, smoothing)


class ComplementEstimate(BagEstimate):
    def __init__(self, stats: Sums, smoothing: Smoothing) -> None:
        others = stats.totals.sum(axis=0) - stats.totals + smoothing.positive_alpha
        if smoothing.normalise_complement:
            log_sums = (np.log(others) - np.log(others.sum(axis=1, keepdims=True))).sum(axis=1)
            # A bag of one column has nothing but log(1) to normalise.
            super().__init__(others, 1 / np.where(log_sums < 0, log_sums, -1.0))
        else:
            super().__init__(others, -1.0)

    def profile(self, column: int) -> Profile:
        return super().profile(column)._replace(labels=["share in other classes"])
