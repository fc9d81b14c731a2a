"""Gauges for the statistics that keep only sums. Both sides are binned as the curve that their sums fit."""

import math
from statistics import NormalDist

import numpy as np

from tallybayes.arrays import Flags, Floats
from tallybayes.drift.gauges import DECILES, FIRST_VALUE, MISSING, Gauge, Reading
from tallybayes.drift.stability import differs
from tallybayes.families.base import Family
from tallybayes.families.binned import range_texts
from tallybayes.language import tr
from tallybayes.stats.moments import COUNT, MEAN, SQUARES, Moments, is_constant
from tallybayes.stats.sums import Sums
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import SpanLabels

_NORMAL_CUTS = np.array([-4, *map(NormalDist().inv_cdf, DECILES), 4])
_EXPONENTIAL_CUTS = -np.log1p(-np.append(DECILES, 0.9999))
# One outlier can multiply a deviation, and moments cannot tell that from drift, up to this factor.
_SURE_FACTOR = 20


def _normal_cdf(z: Floats) -> Floats:
    """To within 0.0002, without loading SciPy."""
    z = z.clip(-8, 8)
    return np.asarray((1 + np.tanh(math.sqrt(2 / math.pi) * (z + 0.044715 * z**3))) / 2)


def _counts(missing: Floats, present: Floats, below: Floats) -> Floats:
    """`below[column, cut]` is the share of the values that lie at or under each cut."""
    shares = np.diff(below, prepend=0, append=1).clip(0)
    return np.column_stack([missing.clip(0), np.zeros_like(missing), present[:, None] * shares])


class MomentGauge(Gauge):
    """Its sums are: missing, present, and the first two powers of the distance from the training mean."""

    is_estimated = True

    def __init__(self, moments: Moments, rows: float) -> None:
        pooled = moments.pooled()[:, 0]
        present, self._mean = pooled[COUNT], pooled[MEAN]
        squares = np.where(is_constant(pooled), 0, pooled[SQUARES])
        self._deviation = np.sqrt(squares / present.clip(1e-300))
        self._unit = np.maximum(self._deviation, (1e-12 * np.abs(self._mean)).clip(1e-100))
        self._sums = np.column_stack([rows - present, present, 0 * present, squares / self._unit**2])
        self.trained, self.are_numbers = self.binned(self._sums), np.ones(len(present), bool)

    def read(self, part: Batch, span: SpanLabels) -> Reading:
        planes = Moments.of(part, span).planes[:, 0]
        present, gap = planes[COUNT], ((planes[MEAN] - self._mean) / self._unit).clip(-1e110, 1e110)
        spread = (np.sqrt(planes[SQUARES]) / self._unit).clip(0, 1e120)
        missing = span.class_weights[0] - present
        return Reading(np.column_stack([missing, present, present * gap, spread**2 + present * gap**2]))

    def _curves(self, sums: Floats) -> tuple[Floats, Floats]:
        """Means and deviations, in training deviations from the training mean."""
        mean, square = (sums[:, 2:] / sums[:, 1:2].clip(1e-300)).T
        return mean, np.sqrt((square - mean**2).clip(0))

    def binned(self, sums: Floats) -> Floats:
        mean, deviation = self._curves(sums)
        z = (_NORMAL_CUTS + 0.01 * (deviation[:, None] < 0.01) - mean[:, None]) / deviation[:, None].clip(
            1e-9
        )
        return _counts(sums[:, 0], sums[:, 1], _normal_cdf(z))

    def differs(self, sums: Floats, expected: Floats, new: Floats, z: float) -> Flags:
        """Tests that hold whether or not the values follow a bell curve."""
        (mean, deviation), sizes = self._curves(sums), np.stack([sums[:, 1], self._sums[:, 1]]).clip(1e-9)
        variance = np.maximum(deviation, 1) ** 2 / sizes[0] + np.maximum(deviation, 1) ** 2 / sizes[1]
        # Cornish and Fisher's widening of z toward Student's t.
        has_moved = np.abs(mean) > (z + (z**3 + z) / (4 * sizes.min(axis=0))) * np.sqrt(variance)
        both_vary = (deviation > 1e-6) & (self._deviation > 0) & (sizes.min(axis=0) >= 10)
        is_rescaled = both_vary & ((deviation > _SURE_FACTOR) | (deviation < 1 / _SURE_FACTOR))
        return np.asarray(
            has_moved | is_rescaled | differs(self._sums[:, :2].clip(0), sums[:, :2].clip(0), z)
        )

    def contrast(self, sums: Floats, column: int) -> str:
        (mean,), (deviation,) = self._curves(sums[[column]])
        old_mean, unit = self._mean[column], self._unit[column]
        if abs(mean) < 0.25 and 0.75 < deviation < 1.33:
            return ""  # so it is the missing cells
        return tr(
            "its mean is {mean:.4g} and its deviation {sd:.4g}, "
            "against {old_mean:.4g} and {old_sd:.4g} in training",
            mean=old_mean + mean * unit,
            sd=deviation * unit,
            old_mean=old_mean,
            old_sd=self._deviation[column],
        )

    def labels(self, column: int) -> dict[int, str]:
        cuts = self._mean[column] + _NORMAL_CUTS * self._unit[column]
        return dict(enumerate(range_texts(cuts), FIRST_VALUE))


class SumGauge(Gauge):
    """Its sums are: missing, present and the total. A mean up to 1 is taken for the share of rows that are
    not 0, and a greater one for that of an exponential distribution."""

    def __init__(self, family: Family, sums: Sums, rows: float) -> None:
        self._family, own = family, self._summed(sums, rows)
        self.is_estimated = not sums.binary
        self._means = own[:, 2] / own[:, 1].clip(1e-300)
        self._cuts = _EXPONENTIAL_CUTS[: 0 if sums.binary else None]
        self.trained, self.are_numbers = self.binned(own), np.full(sums.width, not sums.binary)

    def _summed(self, sums: Sums, rows: float) -> Floats:
        present = sums.present().sum(axis=0)
        return np.column_stack([rows - present, present, sums.totals.sum(axis=0)])

    def read(self, part: Batch, span: SpanLabels) -> Reading:
        sums = self._family.count(part, span).regrouped(np.zeros(1, int))
        assert isinstance(sums, Sums)
        return Reading(self._summed(sums, span.class_weights[0]))

    def binned(self, sums: Floats) -> Floats:
        means = sums[:, 2:] / sums[:, 1:2].clip(1e-300)
        scaled = np.append(0, self._cuts) * self._means[:, None].clip(1) / means.clip(1)
        return _counts(sums[:, MISSING], sums[:, 1], 1 - means.clip(0, 1) * np.exp(-scaled))

    def contrast(self, sums: Floats, column: int) -> str:
        missing, present, total = sums[column]
        if missing > present:
            return ""
        text = tr("its mean is {mean:.4g}, against {old_mean:.4g} in training")
        return text.format(mean=total / present, old_mean=self._means[column])

    def labels(self, column: int) -> dict[int, str]:
        cuts = np.append(0, self._cuts * max(self._means[column], 1))
        return dict(enumerate(range_texts(cuts), FIRST_VALUE))
