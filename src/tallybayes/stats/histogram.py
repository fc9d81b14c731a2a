"""Per-class histograms of number columns, which need no plan and depend on the set of values alone.

A column is exact while its values are few. Beyond that it keeps each number's sign, its exponent and as
much of its mantissa as a bounded number of keys allows, which suits heavy tails and narrow ranges alike.
"""

from typing import Any, Self

import numpy as np

from tallybayes import checks
from tallybayes.arrays import Floats, Ints
from tallybayes.kernels import jit
from tallybayes.kernels.histogram import (
    HAS_FRACTION,
    NO_KEY,
    SHIFT,
    SIZE,
    WINDOW_KEYS,
    Limits,
    Table,
    add_histogram,
    count_in_windows,
    count_numbers,
    index_histogram,
    key_of_bits,
)
from tallybayes.limits import MAX_MODEL_CELLS
from tallybayes.stats.bars import Bars, number_at
from tallybayes.stats.base import NotLearnedError, Stats, remainder, take_classes
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import SpanLabels

_FEWEST_KEYS, _MOST_KEYS, _MOST_WHOLE_KEYS = 16, 512, 4096
# Wide tables and many classes get fewer keys, to keep within about this many keys and counts in all.
_ALL_KEYS, _ALL_COUNTS = 2**17, 2**22
_TILE_CELLS = 256
_KEY_OF_2_TO_52 = key_of_bits(np.float64(2.0**52).view(np.int64))


def limits_for(width: int, n_classes: int) -> Limits:
    affordable = _ALL_COUNTS // (width * n_classes)
    most = max(_FEWEST_KEYS, min(_MOST_KEYS, _ALL_KEYS // width, affordable))
    return most, max(most, min(_MOST_WHOLE_KEYS, 8 * most, affordable))


class Histogram(Stats):
    """The hash tables of `kernels.histogram`. Everything that reads them asks for `bars`."""

    def __init__(self, keys: Ints, counts: Floats, status: Ints) -> None:
        self._keys, self._counts, self._status = keys, counts, status
        self._slots: Ints | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).of_bars, (self.bars(),)

    @classmethod
    def _empty(cls, width: int, n_keys: int, n_classes: int) -> Self:
        keys = np.full((width, 1 + n_keys), NO_KEY)
        return cls(keys, np.zeros((*keys.shape, n_classes)), np.zeros((width, 3), np.int64))

    @classmethod
    def of(cls, batch: Batch, labels: SpanLabels) -> Self:
        """The cells must be finite or missing."""
        width, n_rows, n_classes = len(batch.names), len(labels.codes), len(labels.classes)
        limits = limits_for(width, n_classes)
        if not jit.is_worth_compiling(count_numbers, width * n_rows // 20):
            block = batch.numbers(labels.start, labels.stop)
            return cls.of_bars(Bars.of(block, labels.codes, labels.weights, n_classes, limits))
        histogram = cls._empty(width, min(n_rows, limits[0] + 1), n_classes)
        # Windows are laid where the first rows fell. Many rows must follow, to pay for clearing them.
        n_first = 4 * limits[0] if n_rows > 2 * WINDOW_KEYS * (4 + n_classes // 2) else n_rows
        for start, stop, codes, weights in labels.part(0, n_first).blocks(max(256, batch.block_rows())):
            block, done = batch.numbers(start, stop), 0
            while (
                done := count_numbers(block, codes, weights, done, limits, *histogram._table())
            ) < block.size:
                histogram._make_room(min(n_rows, limits[1]) + 1)
        if n_first < n_rows:
            histogram._count_in_windows(batch, labels.part(n_first, n_rows))
        return histogram

    def _count_in_windows(self, batch: Batch, labels: SpanLabels) -> None:
        width, _, n_classes = self._counts.shape
        shifts, keys = self._status[:, SHIFT].copy(), self._keys[:, 1:]
        is_used = np.arange(keys.shape[1]) < self._status[:, SIZE, None]
        # A coarse column's window ends a little above its largest size so far, and an exact one's begins
        # a little below its lowest whole number.
        largest = (keys ^ keys >> 63).max(axis=1, where=is_used, initial=0)
        smallest = number_at(keys.min(axis=1, where=is_used, initial=NO_KEY)).clip(-(2.0**50), 2.0**50)
        offsets = np.where(shifts, 0.0, 2.0**52 + 16 - np.floor(smallest))
        lowest = np.where(shifts, np.maximum(largest - 7 * WINDOW_KEYS // 8, 0), _KEY_OF_2_TO_52)

        window = self._empty(width, 1 + 2 * WINDOW_KEYS, n_classes)
        sizes, signed, exact = lowest[:, None] + np.arange(WINDOW_KEYS), window._keys[:, 2:], shifts == 0
        window._keys[:, 1], signed[:, ::2], signed[:, 1::2] = -1, sizes, ~sizes
        signed[exact] = key_of_bits((number_at(signed[exact]) - offsets[exact, None]).view(np.int64))
        window._status[:, SIZE], window._status[:, SHIFT] = 1 + 2 * WINDOW_KEYS, shifts

        n_rows, limits = 1 + _TILE_CELLS // width, self.limits
        windows = np.tile([shifts, lowest, np.arange(width) * window._keys.shape[1]], n_rows)
        layout = windows, np.tile(offsets, n_rows), np.empty(n_rows * width, np.int64), window._counts
        self._make_room(limits[0 if (shifts | self._status[:, HAS_FRACTION]).all() else 1] + 1)
        for start, stop, codes, weights in labels.blocks(batch.block_rows()):
            count_in_windows(batch.numbers(start, stop), codes, weights, *layout, limits, *self._table())
        self.add(window, np.arange(n_classes))

    @classmethod
    def of_bars(cls, bars: Bars) -> Self:
        histogram = cls._empty(bars.width, int(bars.sizes.max()), bars.counts.shape[1])
        entries = 1 + np.arange(len(bars.keys)) - (bars.sizes.cumsum() - bars.sizes)[bars.columns]
        histogram._keys[bars.columns, entries], histogram._counts[bars.columns, entries] = (
            bars.keys,
            bars.counts,
        )
        histogram._status[:] = np.column_stack([bars.sizes, bars.shifts, ~bars.are_whole])
        return histogram

    def bars(self) -> Bars:
        sizes, (width, room, n_classes) = self._status[:, SIZE], self._counts.shape
        is_used = np.arange(sizes.max()) < sizes[:, None]
        order = np.where(is_used, self._keys[:, 1 : 1 + is_used.shape[1]], NO_KEY).argsort()
        places = (order + 1 + room * np.arange(width)[:, None])[is_used]
        counts = self._counts.reshape(-1, n_classes).take(places, axis=0)
        return Bars(
            self._status[:, SHIFT].copy(), np.arange(width).repeat(sizes), self._keys.take(places), counts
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
        return limits_for(len(self._keys), self._counts.shape[2])

    def _table(self) -> Table:
        if self._slots is None:
            width, room = self._keys.shape
            self._slots = np.zeros((width, 1 << (3 * room).bit_length()), np.int16)
            index_histogram(self._keys, self._status, self._slots)
        return self._slots, self._keys, self._counts, self._status

    def _make_room(self, n_keys: int) -> None:
        width, room, n_classes = self._counts.shape
        if n_keys >= room:
            larger = self._empty(width, n_keys, n_classes)
            larger._keys[:, :room], larger._counts[:, :room] = self._keys, self._counts
            self._keys, self._counts, self._slots = larger._keys, larger._counts, None

    def check(self, n_classes: int, width: int) -> None:
        checks.counts(self._counts, width, None, n_classes)

    def size_with(self, other: Self) -> int:
        return max(self._keys.size, other._keys.size)

    def regrouped(self, sources: Ints) -> Self:
        copy = type(self)(self._keys.copy(), take_classes(self._counts, sources, axis=2), self._status.copy())
        copy._slots = None if self._slots is None else self._slots.copy()
        return copy

    def add(self, other: Self, classes: Ints) -> None:
        limits, both = self.limits, self._status + other._status
        most = np.where(both[:, SHIFT] + both[:, HAS_FRACTION], limits[0], limits[1]) + 1
        if (needed := np.minimum(both[:, SIZE], most).max()) >= self._keys.shape[1]:
            self._make_room(min(2 * needed, most.max()))
        add_histogram(other._keys, other._counts, other._status, classes, limits, *self._table())

    def without(self, other: Self, classes: Ints) -> Self:
        # Both sides are brought to the same keys, in the same entries.
        held = self.regrouped(np.arange(self._counts.shape[2]))
        held.add(other.regrouped(np.full(len(classes), -1)), classes)
        removed = held.regrouped(np.full(self._counts.shape[2], -1))
        removed.add(other, classes)
        if (held._status[:, :HAS_FRACTION] != removed._status[:, :HAS_FRACTION]).any():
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
