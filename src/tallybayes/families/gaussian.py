"""Numbers that follow a bell curve in each class."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.families.base import ColumnEstimate, Family, Profile, Smoothing
from tallybayes.families.information import information_at
from tallybayes.families.working import MISSING, NormalDensity, Working
from tallybayes.kernels.threads import blocks
from tallybayes.language import tr, translatable
from tallybayes.shapes import Quadratic
from tallybayes.stats.moments import COUNT, MEAN, SQUARES, Moments, is_constant
from tallybayes.tables.batch import BLOCK_CELLS, Batch
from tallybayes.tables.labels import SpanLabels


@dataclass(frozen=True)
class Gaussian(Family):
    name = "gaussian"
    stats_type = Moments

    def count(self, batch: Batch, labels: SpanLabels) -> Moments:
        return Moments.of(batch, labels)

    def remarks(self, stats: Moments, width: int) -> list[str]:
        pooled = stats.pooled()
        described = zip(pooled[MEAN, 0], np.sqrt(_variance(pooled, 0)[0]), strict=True)
        return [
            tr("mean {mean:.4g}, deviation {sd:.4g}", mean=mean, sd=sd) if sd else tr("constant, so skipped")
            for mean, sd in described
        ]

    def estimate(
        self, stats: Moments, width: int, smoothing: Smoothing, classes: Sequence[Any]
    ) -> GaussianEstimate:
        return GaussianEstimate(stats, smoothing)


class GaussianEstimate(ColumnEstimate):
    """`mean` and `variance` are classes by columns. A column of variance 0 is constant, and skipped."""

    shape: Quadratic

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

    def working(self, column: int, value: Any, cell: Any) -> Working:
        if not self.variance[:, column].all():
            return Working(skipped=translatable("constant in training"))
        if cell is None:
            return MISSING
        means, deviations = self.profile(column).numbers
        curves = zip(means.tolist(), deviations.tolist(), self.borrowed[:, column].tolist(), strict=True)
        return Working([NormalDensity(cell, *curve) for curve in curves])

    def profile(self, column: int) -> Profile:
        return Profile(
            [translatable("mean"), translatable("deviation")],
            np.stack([self.mean[:, column], np.sqrt(self.variance[:, column])]),
            "bell",
        )

    def information(self, prior: Floats, classes: Ints) -> Floats:
        nodes, weights = np.polynomial.hermite_e.hermegauss(9)
        chances = np.kron(np.eye(len(classes)), weights[:, None] / weights.sum()).astype(np.float64)
        gains = np.zeros(self.mean.shape[1])
        for start, stop in blocks(0, len(gains), max(1, BLOCK_CELLS // chances.size)):
            mean, scale, peak = (part[start:stop, None, classes] for part in self.shape.parts)
            deviation = np.sqrt(self.variance[classes, start:stop].T)
            points = (mean[:, 0, :, None] + deviation[..., None] * nodes).reshape(stop - start, -1, 1)
            logs = peak - np.clip((points - mean) * scale, -1e100, 1e100) ** 2
            gains[start:stop] = information_at(prior, chances, logs).sum(axis=1)
        return gains


def _variance(planes: Floats, ddof: float) -> Floats:
    count = planes[COUNT]
    # Fractional weights can sum to less than ddof.
    divisor = np.where(count > ddof, count - ddof, count)
    variance = np.divide(planes[SQUARES], divisor, out=np.zeros_like(count), where=~is_constant(planes))
    return np.asarray(np.minimum(variance, 1e307))
