"""A histogram's bars in order, for NumPy to work on. See `kernels.histogram` for the keys."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from tallybayes.arrays import Array, Flags, Floats, Ints
from tallybayes.kernels.cells import LARGEST
from tallybayes.kernels.counting import add_rows

# So many bars that a trend changes little from one to the next.
_FINE = 40
_LARGEST_BITS = np.float64(LARGEST).view(np.int64)


@dataclass(frozen=True)
class Bars:
    """`counts[bar, class]` of the numbers under `keys[bar]` in `columns[bar]`, sorted by column and key.
    Each column's keys have lost `shifts[column]` bits."""

    shifts: Ints
    columns: Ints
    keys: Ints
    counts: Floats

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

    def dispersion(self, could_be_codes: Flags | None = None) -> float:
        """The weight that behaves as one independent row, which is above 1 where rows are weighted or copied.

        It shows in how far the classes' shares differ between neighbouring bars. Those of codes differ too,
        so such columns are heard only if there are no others, and the counts themselves show weights.
        """
        if np.count_nonzero(are_fine := self.sizes >= _FINE) < 2:
            return 1.0
        if could_be_codes is not None and (are_fine & ~could_be_codes).any():
            are_fine &= ~could_be_codes
        elif could_be_codes is not None and not self._are_weighted():
            return 1.0
        sizes = np.einsum("bc->b", self.counts)
        shares, both = self.counts / sizes[:, None], sizes[1:] + sizes[:-1]
        steps, pooled = shares[1:] - shares[:-1], (self.counts[1:] + self.counts[:-1]) / both[:, None]
        columns, are_neighbours = self.columns[1:], self.columns[1:] == self.columns[:-1]
        scatter = np.einsum("bc,bc->b", steps, steps) * sizes[1:] * (sizes[:-1] / both) * are_neighbours
        variance = (1 - np.einsum("bc,bc->b", pooled, pooled)).clip(0) * are_neighbours
        observed, dispersions = np.bincount(columns, scatter, self.width), np.ones(self.width)
        for _ in range(3):  # Bessel's correction needs the number of independent rows
            expected = variance / np.maximum(1 - dispersions[columns] / both, 0.5)
            dispersions = np.maximum(observed / (np.bincount(columns, expected, self.width) + 1), 1)
        # Up to 2 may be chance or fine structure. Beyond that, too much is safer than too little.
        return max(1.0, 2 * float(np.quantile(dispersions[are_fine], 0.5, method="lower")) - 3)

    def _are_weighted(self) -> bool:
        """Whether some count has a fraction, or all those of a class have a common factor."""
        whole = np.rint(self.counts.clip(0, 2**53))
        return bool((whole != self.counts).any() or (np.gcd.reduce(whole.astype(np.int64)) > 1).any())

    def select(self, chosen: Flags) -> Self:
        """Some of the columns."""
        if chosen.all():
            return self
        kept = np.flatnonzero(chosen[self.columns])
        columns = (chosen.cumsum() - 1)[self.columns[kept]]
        return type(self)(self.shifts[chosen], columns, self.keys[kept], self.counts.take(kept, axis=0))

    def coarsened(self, most: int) -> Self:
        """With the fewest further bits dropped that leave at most `most` bars in each column."""
        if self.sizes.max() <= most:
            return self
        changes = np.zeros((self.width, self.sizes.max()), np.int64)
        changes[np.arange(self.sizes.max()) < self.sizes[:, None]] = self.keys ^ np.roll(self.keys, 1)
        changes[:, 0] = 0
        dropped = bits_to_drop(changes.view(np.uint64), most)
        keys = self.keys >> dropped[self.columns]
        is_first = np.ones(len(keys), bool)
        is_first[1:] = (keys[1:] != keys[:-1]) | (self.columns[1:] != self.columns[:-1])
        firsts = np.flatnonzero(is_first)
        counts = summed_runs(self.counts, is_first.cumsum() - 1, len(firsts))
        return type(self)(self.shifts + dropped, self.columns[firsts], keys[firsts], counts)


def bits_to_drop(changes: Array, most: int) -> Ints:
    """The fewest that leave at most `most` keys in each column, given how each key differs from the last."""
    if len(changes.T) < most:
        return np.zeros(len(changes), np.int64)
    largest_to_go = np.partition(changes, -most)[:, -most]
    # Without neighbouring ones, a number cannot round up to the next power of 2.
    return np.asarray(np.frexp((largest_to_go & ~(largest_to_go >> np.uint64(1))).astype(float))[1], np.int64)


def summed_runs(counts: Floats, places: Ints, size: int) -> Floats:
    """The rows of `counts` added up by their `places`, in an array of `size` rows."""
    sums = np.zeros((size, counts.shape[1]))
    add_rows(sums, places.astype(np.int32), np.arange(counts.shape[1]), counts)
    return sums


def number_at(exact_keys: Any) -> Floats:
    places = exact_keys.clip(-_LARGEST_BITS - 1, _LARGEST_BITS - 1) + 1
    return np.asarray(np.copysign(np.abs(places).view(np.float64), places))
