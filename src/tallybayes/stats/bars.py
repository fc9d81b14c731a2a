"""A histogram's bars in order, for NumPy to work on. See `kernels.histogram` for the keys."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from tallybayes.arrays import Flags, Floats, Ints
from tallybayes.kernels.cells import LARGEST
from tallybayes.kernels.counting import add_rows
from tallybayes.kernels.histogram import key_of_bits

_LARGEST_BITS = np.float64(LARGEST).view(np.int64)


@dataclass(frozen=True)
class Bars:
    """`counts[bar, class]` of the numbers under `keys[bar]` in `columns[bar]`, sorted by column and key.
    Each column's keys have lost `shifts[column]` bits."""

    shifts: Ints
    columns: Ints
    keys: Ints
    counts: Floats

    @classmethod
    def of(
        cls, block: Floats, labels: Ints, weights: Floats, n_classes: int, limits: tuple[int, int]
    ) -> Self:
        """Of some rows, within the limits of `kernels.histogram`."""
        order = block.T.argsort(kind="stable")
        values = np.take_along_axis(block.T, order, axis=1)
        is_counted = (values == values) & (labels[order] >= 0)
        rows, width = order[is_counted], block.shape[1]
        keys = key_of_bits(values[is_counted].view(np.int64))
        cells = cls(np.zeros(width, np.int64), is_counted.nonzero()[0], keys, np.zeros((len(keys), 0)))
        stays_exact = cells.are_whole & (cells._sizes_by_shift[:, 0] <= limits[1])
        bars, places = cells._shifted(np.where(stays_exact, 0, cells._shifts_for(limits[0])))
        counts = np.bincount(places * n_classes + labels[rows], weights[rows], len(bars.keys) * n_classes)
        return cls(bars.shifts, bars.columns, bars.keys, counts.astype(float).reshape(-1, n_classes))

    @property
    def width(self) -> int:
        return len(self.shifts)

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.columns, minlength=self.width)

    @cached_property
    def totals(self) -> Floats:
        """The weight of each class, by column."""
        return summed_runs(self.counts, self.columns, self.width)

    @cached_property
    def highest(self) -> Floats:
        """The highest number that each bar takes; where its column has lost no bits, the only one."""
        return number_at((self.keys + 1 << self.shifts[self.columns]) - 1)

    @cached_property
    def lowest(self) -> Floats:
        return number_at(self.keys << self.shifts[self.columns])

    @cached_property
    def are_whole(self) -> Flags:
        """The columns that are exact, and hold whole numbers alone."""
        fractions = np.bincount(self.columns[self.highest != np.floor(self.highest)], minlength=self.width)
        return np.asarray((self.shifts == 0) & (fractions == 0))

    def select(self, chosen: Flags) -> Self:
        """Some of the columns."""
        if chosen.all():
            return self
        kept = np.flatnonzero(chosen[self.columns])
        columns = (chosen.cumsum() - 1)[self.columns[kept]]
        return type(self)(self.shifts[chosen], columns, self.keys[kept], self.counts.take(kept, axis=0))

    def coarsened(self, most: int) -> Self:
        """With the fewest further bits dropped that leave at most `most` bars in each column."""
        return self if self.sizes.max() <= most else self._shifted(self._shifts_for(most))[0]

    @cached_property
    def _sizes_by_shift(self) -> Ints:
        """The distinct keys that each column has if it drops 0 to 64 bits."""
        changes = (self.keys[1:] ^ self.keys[:-1]).view(np.uint64)
        # Without neighbouring ones, a number cannot round up to the next power of 2.
        lengths = np.frexp((changes & ~(changes >> np.uint64(1))).astype(float))[1]
        lengths[self.columns[1:] != self.columns[:-1]] = 0
        pairs = np.bincount(self.columns[1:] * 65 + lengths, minlength=self.width * 65).reshape(-1, 65)
        return np.asarray(1 + pairs.sum(axis=1, keepdims=True) - pairs.cumsum(axis=1))

    def _shifts_for(self, most: int) -> Ints:
        return np.asarray((self._sizes_by_shift <= most).argmax(axis=1))

    def _shifted(self, dropped: Ints) -> tuple[Self, Ints]:
        """The bars after each column has dropped more bits, and the one that each of these is now in."""
        keys = self.keys >> dropped[self.columns]
        is_first = np.ones(len(keys), bool)
        is_first[1:] = (keys[1:] != keys[:-1]) | (self.columns[1:] != self.columns[:-1])
        places, firsts = is_first.cumsum() - 1, np.flatnonzero(is_first)
        counts = summed_runs(self.counts, places, len(firsts))
        return type(self)(self.shifts + dropped, self.columns[firsts], keys[firsts], counts), places


def summed_runs(counts: Floats, places: Ints, size: int) -> Floats:
    """The rows of `counts` added up by their `places`, in an array of `size` rows."""
    sums = np.zeros((size, counts.shape[1]))
    add_rows(sums, places.astype(np.int32), np.arange(counts.shape[1]), counts)
    return sums


def number_at(exact_keys: Any) -> Floats:
    places = exact_keys.clip(-_LARGEST_BITS - 1, _LARGEST_BITS - 1) + 1
    return np.asarray(np.copysign(np.abs(places).view(np.float64), places))
