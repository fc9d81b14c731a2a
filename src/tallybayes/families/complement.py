"""A bag scored by how badly it fits all the other classes, which suits classes of unequal size."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.families.base import Smoothing
from tallybayes.families.counts import CountFamily
from tallybayes.families.multinomial import MultinomialEstimate
from tallybayes.stats.sums import Sums


@dataclass(frozen=True)
class Complement(CountFamily):
    name = "complement"
    is_additive = True

    def estimate(
        self, stats: Sums, width: int, smoothing: Smoothing, classes: Sequence[Any]
    ) -> ComplementEstimate:
        return ComplementEstimate(stats, smoothing)


class ComplementEstimate(MultinomialEstimate):
    def _drawn(self, counts: Floats) -> Floats:
        return np.asarray(counts.sum(axis=0) - counts)

    def _powers_for(self, log_shares: Floats, smoothing: Smoothing) -> Floats:
        if not smoothing.normalise_complement:
            return -np.ones(len(log_shares))
        sums = log_shares.sum(axis=1)
        # A bag of one column has nothing but log(1) to normalise.
        return 1 / np.where(sums < 0, sums, -1.0)
