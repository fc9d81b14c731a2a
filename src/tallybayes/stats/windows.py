"""Counting many rows into a histogram: the first by sorting, and the rest in windows laid where those fell.

A *window* is a run of keys side by side, in which a number's place follows from its bits with no search.
"""

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.kernels import jit
from tallybayes.kernels.histogram import (
    HAS_FRACTION,
    SHIFT,
    SIZE,
    count_in_windows,
    key_of_bits,
)
from tallybayes.stats.bars import number_at
from tallybayes.stats.histogram import Histogram, limits_for
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import SpanLabels

_TILE_CELLS, _SORTED_CELLS = 256, 2**19
# The share of cells outside the windows at which laying them again pays.
_TOLERATED_OUTSIDE = 0.01
_KEY_OF_2_TO_52 = key_of_bits(np.float64(2.0**52).view(np.int64))


class HistogramCounter:
    """It must be shown each block of the span's rows, in order, which the caller has to read anyway."""

    def __init__(self, batch: Batch, labels: SpanLabels) -> None:
        width, n_rows, n_classes = len(batch.names), len(labels.codes), len(labels.classes)
        most_keys = limits_for(width, n_classes)[0]
        self._window_keys, self._classes = 2 * most_keys, np.arange(n_classes)
        # Many rows must follow, to pay for clearing the windows and adding them up.
        are_many = n_rows > most_keys * (8 + n_classes // 2)
        has_windows = are_many and jit.is_worth_compiling(count_in_windows, width * n_rows // 20)
        n_sorted = min(2 * most_keys, n_rows) if has_windows else n_rows
        self._first_row, self._first_unsorted, self._rows_to_wait = labels.start, labels.start + n_sorted, 0
        parts = (
            Histogram.of(batch.numbers(start, stop), codes, weights, n_classes)
            for start, stop, codes, weights in labels.head(n_sorted).blocks(max(256, _SORTED_CELLS // width))
        )
        self._histogram = next(parts)
        for part in parts:
            self._histogram.add(part, self._classes)
        self._windows = self._laid_windows() if has_windows else None

    def _laid_windows(self) -> Histogram:
        """A coarse column's window ends a little above its largest size so far, and an exact one's lies
        about its decimals."""
        held, size = self._histogram, self._window_keys
        shifts, keys = held.status[:, SHIFT].copy(), held.keys[:, 1:]
        is_used, are_exact = np.arange(len(keys.T)) < held.status[:, SIZE, None], shifts == 0
        largest = (keys ^ keys >> 63).max(axis=1, where=is_used, initial=0)
        scales, offsets = np.ones(len(keys)), np.zeros(len(keys))
        values = np.where(is_used[are_exact], number_at(keys[are_exact]), np.nan).clip(-(2.0**40), 2.0**40)
        scales[are_exact] = _decimal_scales(values)
        smallest = np.fmin.reduce(values, axis=1, initial=2.0**40) * scales[are_exact]
        offsets[are_exact] = 2.0**52 + size // 8 - np.floor(smallest)
        lowest = np.where(are_exact, _KEY_OF_2_TO_52, np.maximum(largest - 7 * size // 8, 0))

        windows = Histogram.empty(len(keys), 1 + 2 * size, len(self._classes))
        sizes, signed = lowest[:, None] + np.arange(size), windows.keys[:, 2:]
        windows.keys[:, 1], signed[:, :size], signed[:, size:] = -1, sizes, ~sizes
        values = (number_at(signed[are_exact]) - offsets[are_exact, None]) / scales[are_exact, None]
        signed[are_exact] = key_of_bits(values.view(np.int64))
        windows.status[:, SIZE], windows.status[:, SHIFT] = 1 + 2 * size, shifts

        n_rows, first_entries = 1 + _TILE_CELLS // len(keys), np.arange(len(keys)) * (2 + 2 * size)
        work = np.empty(n_rows * len(keys), np.int32)
        self._layout = (
            np.tile([shifts, lowest, first_entries], n_rows),
            np.tile([scales, offsets], n_rows),
            work,
        )
        held.make_room(held.limits[0 if (shifts | held.status[:, HAS_FRACTION]).all() else 1] + 1)
        return windows

    def add(self, start: int, block: Floats, codes: Ints, weights: Floats) -> None:
        if self._windows and (skipped := max(self._first_unsorted - start, 0)) < len(block):
            rows, held = (block[skipped:], codes[skipped:], weights[skipped:]), self._histogram
            n_outside = count_in_windows(
                *rows, *self._layout, self._windows.counts, held.limits, *held.table()
            )
            # A column that has lost bits outside its window has outgrown it.
            is_outgrown = (held.status[:, SHIFT] > self._windows.status[:, SHIFT]).any()
            n_rows = start + len(block) - self._first_row
            if is_outgrown and n_outside > _TOLERATED_OUTSIDE * block.size and n_rows > self._rows_to_wait:
                self.finished()
                self._windows, self._rows_to_wait = self._laid_windows(), 4 * n_rows

    def finished(self) -> Histogram:
        if self._windows:
            self._histogram.add(self._windows, self._classes)
        return self._histogram


def _decimal_scales(values: Floats) -> Floats:
    """For each row, the least of a few powers of 10 that makes its values whole, or else 1."""
    scales = 10.0 ** np.arange(4)
    fit = [(np.abs(np.rint(values * scale) / scale - values) > 0).any(axis=1) for scale in scales]
    return np.asarray(scales[np.argmin(fit, axis=0)])
