"""Numbers whose family is chosen when they are estimated, from all the rows that were counted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from tallybayes.arrays import Flags, Floats
from tallybayes.families.base import Family, Reading, Smoothing
from tallybayes.families.categorical import Categorical, with_blanks_for_ticks
from tallybayes.families.gaussian import Gaussian
from tallybayes.families.kernel import Kernel, Ranges, log_score
from tallybayes.stats.bars import Bars
from tallybayes.stats.base import difference
from tallybayes.stats.distribution import Distribution
from tallybayes.stats.histogram import Histogram
from tallybayes.stats.levels import Levels
from tallybayes.stats.moments import COUNT, MEAN, SQUARES, Moments
from tallybayes.tables.batch import Batch
from tallybayes.tables.categories import Categories
from tallybayes.tables.labels import SpanLabels

FEW_VALUES = 10
# What codes must gain on a kernel density, in nats: in all, and for each row.
_LEAST_GAIN, _LEAST_GAIN_PER_ROW = 5.0, 0.01
# A distribution function this near to the normal one is as good as normal, however many rows show the gap.
_TOLERATED_GAP = 0.02


@dataclass(frozen=True)
class Numbers(Family):
    """Few values, and whole numbers that are codes, are categories. Bell curves are Gaussian, and the rest
    get a kernel density."""

    name = "auto"
    stats_type = Distribution

    def span_cost(self, width: int) -> int:
        return Kernel().span_cost(width)

    def count(self, batch: Batch, labels: SpanLabels) -> Distribution:
        return Distribution.of(batch, labels)

    def readings(self, stats: Distribution, width: int, class_weights: Floats) -> list[Reading]:
        bars = stats.histogram.bars()
        steady = bars.coarsened(stats.histogram.steady_size)
        ranges = Ranges.of(steady, bars.are_whole)
        are_ticks = (bars.sizes == 1) & difference(class_weights, bars.totals).any(axis=1)
        are_categories = _are_few(bars) | (are_ticks & (bars.shifts == 0))
        if (could_be_codes := bars.are_whole & (bars.sizes > 2) & ~are_categories).any():
            are_categories[could_be_codes] = _are_codes(
                bars.select(could_be_codes), ranges.select(could_be_codes)
            )
        are_bells = ~are_categories
        if (could_be_bells := are_bells & (bars.sizes >= 2)).any():
            planes = stats.moments.planes.compress(could_be_bells, 2)
            are_bells[could_be_bells] = _are_bells(ranges.select(could_be_bells), planes)
        are_others = ~(are_categories | are_bells)

        readings = []
        if are_bells.any():
            readings.append(
                Reading(Gaussian(), Moments(stats.moments.planes.compress(are_bells, 2)), are_bells)
            )
        if are_categories.any():
            levels = with_blanks_for_ticks(_levels_of(bars.select(are_categories)), class_weights)
            readings.append(Reading(Categorical(), levels, are_categories))
        if are_others.any():
            readings.append(Reading(Kernel(), Histogram.of_bars(steady.select(are_others)), are_others))
        return readings

    def estimate(self, stats: Any, width: int, smoothing: Smoothing, classes: Sequence[Any]) -> NoReturn:
        raise NotImplementedError("the families of its `readings` estimate")


def _are_few(bars: Bars) -> Flags:
    """Few values for so many rows, most of which recur."""
    recurring = np.bincount(bars.columns, bars.counts.sum(axis=1) > 1.5, bars.width)
    recur = (2 * recurring >= bars.sizes) & (bars.totals.sum(axis=1) >= bars.sizes**2 - 1e-6)
    return np.asarray((bars.shifts == 0) & (bars.sizes >= 2) & (bars.sizes <= FEW_VALUES) & recur)


def _are_codes(bars: Bars, ranges: Ranges) -> Flags:
    """Whether the very values tell the classes apart clearly better than their sizes do."""
    unit = ranges.dispersion
    counts, totals = bars.counts / unit, (bars.totals / unit).take(bars.columns, axis=0)
    expected = counts.sum(axis=1, keepdims=True) * totals / totals.sum(axis=1, keepdims=True)
    scores = np.bincount(bars.columns, log_score(counts, counts, expected, totals), bars.width)
    by_size = ranges.best_bandwidths()[1]
    return np.asarray(scores > by_size + _LEAST_GAIN + _LEAST_GAIN_PER_ROW * bars.totals.sum(axis=1) / unit)


def _are_bells(ranges: Ranges, planes: Floats) -> Flags:
    """Whether each class keeps near its normal distribution, by Lilliefors' test on the ranges."""
    # By class, column and slot: NumPy is slow along a short last axis.
    count, mean, squares = (planes[plane][..., None] for plane in (COUNT, MEAN, SQUARES))
    with np.errstate(all="ignore"):
        scores = ((ranges.cuts - mean) / np.sqrt(squares / count)).clip(-6, 6).astype(np.float32)
        # The normal distribution function, to within 0.0003.
        normal = 0.5 + 0.5 * np.tanh(scores * (0.7979 + 0.0357 * scores * scores))
        gaps = ranges.counts.transpose(2, 0, 1).copy().cumsum(axis=2)
        gaps /= count
        gaps -= normal
    distances = np.fmax.reduce(np.abs(gaps) * np.isfinite(ranges.cuts), axis=2, initial=0)
    distances[distances <= _TOLERATED_GAP] = 0
    excess = (count[..., 0] * distances**2).sum(axis=0) / ranges.dispersion
    # By chance, a class adds under 0.4 on average, with a deviation of 0.2.
    n_classes = (count[..., 0] > 0).sum(axis=0)
    return np.asarray(excess < 0.4 * n_classes + 0.8 * np.sqrt(n_classes))


def _levels_of(bars: Bars) -> Levels:
    values = np.append(0.0, bars.highest)
    # Integers are indexed without Python. Float32 may round larger ones, which floats allow for.
    are_integers = bars.are_whole.all() and np.abs(values).max() < 2**24
    categories = Categories(np.append(-1, bars.columns), values.astype(np.int64) if are_integers else values)
    return Levels(categories, np.vstack([np.zeros(bars.counts.shape[1]), bars.counts]))
