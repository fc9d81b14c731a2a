"""Counts, means and centred squares of number columns.

Subtracting moments leaves rounding noise in place of a small variance, and noise cannot say whether
the remaining values are all equal. So each cell also sums an invertible checksum of its values:
if one value remains, the mean checksum spells it exactly.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tallybayes import checks
from tallybayes.arrays import Array, Floats, Ints, aligned_zeros
from tallybayes.errors import TallyBayesError
from tallybayes.kernels.counting import CHECKSUM_MULTIPLIER, add_moments, centre_moments, merge_moments
from tallybayes.kernels.primitives import LANES
from tallybayes.stats.base import NotLearnedError, Stats, remainder, take_classes
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import SpanLabels
from tallybayes.tables.valid_range import ValidRange

_EPSILON = np.finfo(np.float64).eps
_ROUNDING = 8 * _EPSILON
_SQUARABLE = ValidRange(
    -1e150, 1e150, "Values beyond 1e150 have no variance that a float can hold; rescale the column."
)
# `forget` must leave a variance right to this share.
_VARIANCE_TOLERANCE = 1e-6

COUNT, MEAN, SQUARES, CHECKSUMS, PEAK_COUNT, PEAK_SQUARES = range(6)

# Takes a block's first row, its numbers, and their labels and weights.
type Visit = Callable[[int, Floats, Ints, Floats], None]


@dataclass
class Moments(Stats):
    """`planes[plane, class, column]`. The peaks are the most that was ever subtracted from."""

    planes: Floats

    @classmethod
    def of(cls, batch: Batch, labels: SpanLabels, visit: Visit | None = None) -> Self:
        """`visit` is shown each block while it is at hand."""
        step = batch.block_rows()
        first_block = batch.numbers(labels.start, min(labels.start + step, labels.stop))
        centres = np.empty((len(labels.classes), len(batch.names)))
        for label, row in enumerate(labels.first_rows.tolist()):
            in_first_block = row - labels.start < len(first_block)
            centres[label] = (
                first_block[row - labels.start] if in_first_block else batch.numbers(row, row + 1)[0]
            )
        centres[np.isnan(centres)] = 0
        planes, is_precise, is_bounded = _sum_about(centres, batch, labels, step, visit)
        if not is_precise:
            planes, _, is_bounded = _sum_about(planes[MEAN], batch, labels, step)
        if not is_bounded:
            for start, stop, codes, _ in labels.blocks(step):
                _SQUARABLE.check(batch, start, batch.numbers(start, stop), codes)
            if not np.isfinite(planes).all():
                raise TallyBayesError(
                    "The weighted squares of a number column overflow. Rescale it or the weights."
                )
        return cls(planes)

    def pooled(self) -> Floats:
        """The planes of all classes together, each one row."""
        pooled = np.zeros((6, 1, self.planes.shape[2]))
        merge_moments(pooled, np.zeros(self.planes.shape[1], np.int64), self.planes)
        return pooled

    def check(self, n_classes: int, width: int) -> None:
        checks.array(self.planes, np.float64, 6, n_classes, width)
        checks.counts(self.planes[COUNT], n_classes, width)
        checks.that(np.abs(self.planes[MEAN]) <= 2 * _SQUARABLE.highest, "means that can be squared")

    def size_with(self, other: Self) -> int:
        return int(6 * self.planes.shape[2])

    def regrouped(self, sources: Ints) -> Self:
        return type(self)(take_classes(self.planes, sources, axis=1))

    def add(self, other: Self, classes: Ints) -> None:
        merge_moments(self.planes, classes, other.planes)

    def without(self, other: Self, classes: Ints) -> Self:
        planes = self.planes.copy()
        touched = other.planes[COUNT] > 0
        rows, columns = np.nonzero(touched)
        planes[:, classes[rows], columns] = _subtract(
            planes[:, classes[rows], columns], other.planes[:, touched]
        )
        return type(self)(planes)

    def state(self) -> dict[str, Any]:
        return {"planes": self.planes}


def is_constant(planes: Floats) -> Array:
    """Where the values are all equal, up to rounding, or there are none."""
    return np.asarray(planes[SQUARES] <= planes[COUNT] * (4 * _EPSILON * planes[MEAN]) ** 2)


def _sum_about(
    centres: Floats, batch: Batch, labels: SpanLabels, step: int, visit: Visit | None = None
) -> tuple[Floats, bool, bool]:
    """The planes, and what `centre_moments` says of them."""
    n_classes, width = centres.shape
    sums = aligned_zeros((n_classes, 5, width + -width % (2 * LANES)))
    sums[:, 0, :width] = centres
    for start, stop, codes, weights in labels.blocks(step):
        add_moments(block := batch.numbers(start, stop), codes, weights, sums)
        if visit:
            visit(start, block, codes, weights)
    planes = np.zeros((6, n_classes, width))
    return planes, *centre_moments(sums, _SQUARABLE.highest, planes)


def _subtract(held: Floats, removed: Floats) -> Floats:
    """Planes of cells, less other planes of the same cells."""
    planes = np.zeros_like(held)
    planes[COUNT] = remainder(held[COUNT], removed[COUNT])
    left = planes[COUNT] > 0
    held, removed, count = held[:, left], removed[:, left], planes[COUNT, left]

    peak_count = np.maximum(held[COUNT], held[PEAK_COUNT])
    peak_squares = np.maximum(held[SQUARES], held[PEAK_SQUARES])
    mean = held[MEAN] + (held[MEAN] - removed[MEAN]) * (removed[COUNT] / count)
    gap, leverage = np.abs(mean - removed[MEAN]), count * removed[COUNT] / held[COUNT]
    squares = held[SQUARES] - removed[SQUARES] - gap * leverage * gap
    checksums = held[CHECKSUMS] - removed[CHECKSUMS]

    mean_error = (
        _ROUNDING * (np.abs(held[MEAN]) * peak_count + np.sqrt(peak_squares) * peak_count**0.5) / count
    )
    squares_error = _ROUNDING * peak_squares + 2 * gap * leverage * mean_error
    if (squares < -100 * squares_error).any():
        raise NotLearnedError("a variance would go negative")

    lone_value = _lone_value(checksums / count, _ROUNDING * 2**32 * peak_count / count, mean, mean_error)
    constant = (squares <= 100 * squares_error) & ~np.isnan(lone_value)
    # Values far from 0 are coarse, and no fit knows their variance better than that allows.
    coarseness = 100 * _EPSILON * np.abs(mean) * np.sqrt(np.maximum(squares, 0) * count)
    sound = squares_error < np.minimum(_VARIANCE_TOLERANCE * squares + coarseness, squares / 100)
    if not (constant | sound).all():
        raise TallyBayesError(
            "Cannot forget these rows: they lie so far from the rest that rounding would spoil a variance, "
            "or they were never learned. Fit again without them. The model is unchanged."
        )
    mean, squares = np.where(constant, lone_value, mean), np.where(constant, 0.0, squares)
    planes[:, left] = count, mean, squares, checksums, peak_count, np.where(constant, 0.0, peak_squares)
    return planes


def _lone_value(checksum: Floats, checksum_error: Floats, mean: Floats, mean_error: Floats) -> Floats:
    """The value that has this checksum and lies at `mean`, where there is surely one; NaN elsewhere."""
    whole = np.clip(np.rint(checksum), 0, 2**32 - 1)
    bits = whole.astype(np.uint64)
    halves_xored = ((bits ^ (bits >> 16)) * pow(CHECKSUM_MULTIPLIER, -1, 2**32)) & 0xFFFFFFFF
    value = np.where((whole == 0) & (np.abs(mean) <= mean_error), 0.0, np.nan)
    # The mean gives the value's upper 32 bits, and the checksum the rest, if the mean is that exact.
    pinned = mean_error < 2.0**-24 * np.abs(mean)
    for bound in (mean - mean_error, mean + mean_error):
        upper = bound.view(np.uint64) >> 32
        candidate = (upper << 32 | (halves_xored ^ upper)).view(np.float64)
        value = np.where(pinned & (np.abs(candidate - mean) <= mean_error), candidate, value)
    return np.where(np.abs(checksum - whole) <= checksum_error, value, np.nan)
