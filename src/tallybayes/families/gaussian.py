"""Numbers that follow a bell curve in each class."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.families.base import MISSING, Estimate, Family, Profile, Smoothing, Working
from tallybayes.shapes import Quadratic
from tallybayes.stats.moments import COUNT, MEAN, SQUARES, Moments, is_constant
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import SpanLabels


@dataclass(frozen=True)
class Gaussian(Family):
    name = "gaussian"
    stats_type = Moments

    def count(self, batch: Batch, labels: SpanLabels) -> Moments:
        return Moments.of(batch, labels)

    def estimate(self, stats: Moments, width: int, smoothing: Smoothing) -> "GaussianEstimate":
        return GaussianEstimate(stats, smoothing)


class GaussianEstimate(Estimate):
    """`mean` and `variance` are classes by columns. A column of variance 0 is constant, and skipped."""

    def __init__(self, stats: Moments, smoothing: Smoothing) -> None:
        own, pooled = stats.planes, stats.pooled()
        overall = _variance(pooled, smoothing.ddof)
        self.epsilon = float((smoothing.var_smoothing or 0.0) * overall.max())
        variance = _variance(own, smoothing.ddof) + self.epsilon
        self.borrowed = (variance == 0) | (own[COUNT] == 0)
        self.variance = np.where(self.borrowed, overall + self.epsilon, variance)
        self.mean = np.where(own[COUNT] > 0, own[MEAN], pooled[MEAN])
        used = self.variance.all(axis=0)
        deviation = np.sqrt(np.where(used, self.variance, 1.0))
        scale, peak = used / (np.sqrt(2) * deviation), used * -np.log(np.sqrt(2 * np.pi) * deviation)
        self.shape = Quadratic(self.mean.T, scale.T, peak.T)

    def reader(self, batch: Batch) -> Callable[[int, int], Floats]:
        return batch.numbers

    def working(self, column: int, value: Any) -> Working:
        if not self.variance[:, column].all():
            return Working(skipped="constant in training")
        if value is None:
            return MISSING
        means, deviations = self.profile(column).numbers
        sources = np.where(self.borrowed[:, column], "overall sd", "sd")
        curves = zip(means, sources, deviations, strict=True)
        return Working([f"N({mean:.4g}, {source} {deviation:.4g})" for mean, source, deviation in curves])

    def profile(self, column: int) -> Profile:
        return Profile(
            ["mean", "deviation"], np.stack([self.mean[:, column], np.sqrt(self.variance[:, column])])
        )


def _variance(planes: Floats, ddof: float) -> Floats:
    count = planes[COUNT]
    # Fractional weights can sum to less than ddof.
    divisor = np.where(count > ddof, count - ddof, count)
    variance = np.divide(planes[SQUARES], divisor, out=np.zeros_like(count), where=~is_constant(planes))
    return np.minimum(variance, 1e307)
