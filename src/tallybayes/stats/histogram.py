"""Per-class histograms of number columns, which need no plan and depend on the set of values alone.

A column is exact while its values are few. Beyond that it keeps each number's sign, its exponent and as
much of its mantissa as a bounded number of keys allows, which suits heavy tails and narrow ranges alike.
"""

from typing import Any, Self

import numpy as np

from tallybayes import checks
from tallybayes.arrays import Floats, Ints
from tallybayes.kernels.histogram import (
    HAS_FRACTION,
    NO_KEY,
    SHIFT,
    SIZE,
    Limits,
    Table,
    add_histogram,
    index_histogram,
    key_of_bits,
)
from tallybayes.limits import MAX_MODEL_CELLS
from tallybayes.stats.bars import Bars, bits_to_drop
from tallybayes.stats.base import NotLearnedError, Stats, remainder, take_classes

_FEWEST_KEYS, _USUAL_KEYS, _MOST_KEYS, _MOST_WHOLE_KEYS = 16, 512, 4096, 2**16
# In all columns together: the keys that narrow tables may grow to, those that wide ones must keep within,
# those of whole numbers, and the counts.
_NARROW_KEYS, _ALL_KEYS, _ALL_WHOLE_KEYS, _ALL_COUNTS = 2**13, 2**17, 2**18, 2**22


def limits_for(width: int, n_classes: int) -> Limits:
    wanted = min(max(_USUAL_KEYS, _NARROW_KEYS // width), _MOST_KEYS, _ALL_KEYS // width)
    affordable = max(_FEWEST_KEYS, _ALL_COUNTS // (width * n_classes))
    most = min(max(_FEWEST_KEYS, wanted), affordable)
    return most, min(max(8 * most, _ALL_WHOLE_KEYS // width), _MOST_WHOLE_KEYS, affordable)


class Histogram(Stats):
    """The hash tables of `kernels.histogram`. Everything that reads them asks for `bars`."""

    def __init__(self, keys: Ints, counts: Floats, status: Ints) -> None:
        self.keys, self.counts, self.status = keys, counts, status
        self._slots: Ints | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).of_bars, (self.bars(),)

    @classmethod
    def empty(cls, width: int, n_keys: int, n_classes: int) -> Self:
        keys = np.full((width, 1 + n_keys), NO_KEY)
        return cls(keys, np.zeros((*keys.shape, n_classes)), np.zeros((width, 3), np.int64))

    @classmethod
    def of(cls, block: Floats, labels: Ints, weights: Floats, n_classes: int) -> Self:
        """Of some rows, by sorting each column."""
        if labels.min() < 0:
            block, labels, weights = block[labels >= 0], labels[labels >= 0], weights[labels >= 0]
        columns, (most, most_whole) = np.ascontiguousarray(block.T), limits_for(len(block.T), n_classes)
        order = columns.argsort()
        values = columns.take(order + np.arange(len(columns))[:, None] * len(block))
        is_present, keys = values == values, key_of_bits(values.view(np.int64))
        changes = np.zeros(keys.shape, np.uint64)
        np.bitwise_xor(keys[:, 1:], keys[:, :-1], out=changes[:, 1:].view(np.int64))
        changes *= is_present
        has_fraction = (values > np.floor(values)).any(axis=1)
        is_exact = ~has_fraction & (np.count_nonzero(changes, axis=1) < most_whole)
        shifts = np.where(is_exact, 0, bits_to_drop(changes, most))

        is_first = changes >= (np.uint64(1) << shifts.astype(np.uint64))[:, None]
        is_first[:, :1] = is_present[:, :1]
        entries, sizes = is_first.cumsum(axis=1), np.count_nonzero(is_first, axis=1)
        histogram = cls.empty(len(columns), int(sizes.max()), n_classes)
        entries *= is_present
        entries += np.arange(0, histogram.keys.size, len(histogram.keys.T))[:, None]
        firsts = np.flatnonzero(is_first)
        histogram.keys.put(entries.take(firsts), keys.take(firsts) >> shifts.repeat(sizes))
        cells = (entries * n_classes + labels.take(order)).reshape(-1)
        counts = np.bincount(cells, weights.take(order).reshape(-1), histogram.counts.size)
        histogram.counts = counts.astype(float, copy=False).reshape(histogram.counts.shape)
        histogram.status[:] = np.column_stack([sizes, shifts, has_fraction])
        return histogram

    @classmethod
    def of_bars(cls, bars: Bars) -> Self:
        histogram = cls.empty(bars.width, int(bars.sizes.max()), bars.counts.shape[1])
        entries = 1 + np.arange(len(bars.keys)) - (bars.sizes.cumsum() - bars.sizes)[bars.columns]
        histogram.keys[bars.columns, entries], histogram.counts[bars.columns, entries] = (
            bars.keys,
            bars.counts,
        )
        histogram.status[:] = np.column_stack([bars.sizes, bars.shifts, ~bars.are_whole])
        return histogram

    def bars(self) -> Bars:
        sizes, (width, room, n_classes) = self.status[:, SIZE], self.counts.shape
        is_used = np.arange(sizes.max()) < sizes[:, None]
        order = np.where(is_used, self.keys[:, 1 : 1 + is_used.shape[1]], NO_KEY).argsort()
        places = (order + 1 + room * np.arange(width)[:, None])[is_used]
        counts = self.counts.reshape(-1, n_classes).take(places, axis=0)
        return Bars(
            self.status[:, SHIFT].copy(), np.arange(width).repeat(sizes), self.keys.take(places), counts
        )

    @property
    def steady_size(self) -> int:
        """Estimates use no more bars than this. `without` cannot bring back the bits that were dropped, but
        what it leaves is mostly still fine enough to give the same."""
        return self.limits[0] // 2

    def steady_bars(self) -> Bars:
        return self.bars().coarsened(self.steady_size)

    @property
    def limits(self) -> Limits:
        return limits_for(len(self.keys), self.counts.shape[2])

    def table(self) -> Table:
        if self._slots is None:
            width, room = self.keys.shape
            self._slots = np.zeros((width, 1 << (3 * room).bit_length()), np.int32)
            index_histogram(self.keys, self.status, self._slots)
        return self._slots, self.keys, self.counts, self.status

    def make_room(self, n_keys: int) -> None:
        width, room, n_classes = self.counts.shape
        if n_keys >= room:
            larger = self.empty(width, n_keys, n_classes)
            larger.keys[:, :room], larger.counts[:, :room] = self.keys, self.counts
            self.keys, self.counts, self._slots = larger.keys, larger.counts, None

    def check(self, n_classes: int, width: int) -> None:
        checks.counts(self.counts, width, None, n_classes)

    def size_with(self, other: Self) -> int:
        return max(self.keys.size, other.keys.size)

    def regrouped(self, sources: Ints) -> Self:
        copy = type(self)(self.keys.copy(), take_classes(self.counts, sources, axis=2), self.status.copy())
        copy._slots = None if self._slots is None else self._slots.copy()
        return copy

    def add(self, other: Self, classes: Ints) -> None:
        limits, both = self.limits, self.status + other.status
        most = np.where(both[:, SHIFT] + both[:, HAS_FRACTION], limits[0], limits[1]) + 1
        if (needed := np.minimum(both[:, SIZE], most).max()) >= self.keys.shape[1]:
            self.make_room(min(2 * needed, most.max()))
        add_histogram(other.keys, other.counts, other.status, classes, limits, *self.table())

    def without(self, other: Self, classes: Ints) -> Self:
        # Both sides are brought to the same keys, in the same entries.
        held = self.regrouped(np.arange(self.counts.shape[2]))
        held.add(other.regrouped(np.full(len(classes), -1)), classes)
        removed = held.regrouped(np.full(self.counts.shape[2], -1))
        removed.add(other, classes)
        if (held.status[:, :HAS_FRACTION] != removed.status[:, :HAS_FRACTION]).any():
            raise NotLearnedError("they hold a number that the model has not seen")
        bars = held.bars()
        counts = remainder(bars.counts, removed.bars().counts)
        kept = counts.any(axis=1)
        return self.of_bars(Bars(bars.shifts, bars.columns[kept], bars.keys[kept], counts[kept]))

    def state(self) -> dict[str, Any]:
        bars = self.bars()
        return {"shifts": bars.shifts, "sizes": bars.sizes, "keys": bars.keys, "counts": bars.counts}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        shifts, sizes, keys, counts = (state[name] for name in ("shifts", "sizes", "keys", "counts"))
        checks.indices(shifts, np.int64, None, into=64)
        checks.indices(sizes, np.int64, len(shifts), into=_MOST_WHOLE_KEYS + 1)
        checks.array(keys, np.int64, int(sizes.sum()), high=int(NO_KEY) - 1)
        checks.counts(counts, len(keys), None)
        checks.number(len(sizes) * int(sizes.max()) * counts.shape[1], high=MAX_MODEL_CELLS)
        bars = Bars(shifts, np.arange(len(sizes)).repeat(sizes), keys, counts)
        checks.that((np.diff(bars.columns) > 0) | (bars.lowest[1:] > bars.highest[:-1]), "bars in order")
        checks.that(keys << shifts[bars.columns] >> shifts[bars.columns] == keys, "keys of numbers")
        checks.that(counts.any(axis=1), "no empty bar")
        return cls.of_bars(bars)
