"""A bag: columns that count how often each of several things was drawn."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.families.base import MISSING, Profile, Smoothing, Working, count_text, fractions
from tallybayes.families.counts import COUNTS, CountEstimate, CountFamily
from tallybayes.shapes import Linear
from tallybayes.stats.sums import Sums


@dataclass(frozen=True)
class Multinomial(CountFamily):
    name = "multinomial"

    def estimate(self, stats: Sums, width: int, smoothing: Smoothing) -> "BagEstimate":
        return BagEstimate(stats.totals + smoothing.positive_alpha)


class BagEstimate(CountEstimate):
    """Each draw of a column multiplies in its share of the class's smoothed `counts`, to some `power`."""

    def __init__(self, counts: Floats, power: float | Floats = 1.0) -> None:
        self._counts, self._totals = counts, counts.sum(axis=1)
        self._powers = np.broadcast_to(power, len(counts))
        slope = np.log(counts)
        slope -= np.log(self._totals)[:, None]
        slope *= self._powers[:, None]
        self.shape = Linear(COUNTS, slope.T, bag=True)

    def working(self, column: int, value: Any) -> Working:
        if value is None:
            return MISSING
        shares = zip(
            fractions(self._counts[:, column], self._totals), (self._powers * value).tolist(), strict=True
        )
        return Working([share if power == 1 else f"({share})^{count_text(power)}" for share, power in shares])

    def profile(self, column: int) -> Profile:
        return Profile(["share"], (self._counts[:, column] / self._totals)[None])
