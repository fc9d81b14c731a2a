"""Adding each shape's terms to a block of scores: rows by classes, padded to whole lanes.

The dense kernels carry four rows at a time, so that no sum waits for the one before it; at the end of
a block the last row stands in for the rest. A bad cell makes its row's scores NaN.
"""

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.kernels.contracts import In1D, In2D, In4D, Out2D
from tallybayes.kernels.jit import helper, kernel
from tallybayes.kernels.primitives import (
    LANES,
    Lanes,
    Load,
    any_lane,
    choose,
    item,
    load,
    load_two,
    prefetch,
    put,
    store,
)

Four = tuple[int, int, int, int]


@helper
def four_rows(first: int, n_rows: int, width: int) -> Four:
    """Where four rows begin in a flattened block."""
    last = n_rows - 1
    return (
        first * width,
        min(first + 1, last) * width,
        min(first + 2, last) * width,
        min(first + 3, last) * width,
    )


@helper
def load_four(read: Load, scores: Floats, rows: Four, lane: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    return (
        read(scores, rows[0] + lane),
        read(scores, rows[1] + lane),
        read(scores, rows[2] + lane),
        read(scores, rows[3] + lane),
    )


@helper
def store_four(scores: Floats, rows: Four, lane: int, a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> None:
    store(scores, rows[3] + lane, d)
    store(scores, rows[2] + lane, c)
    store(scores, rows[1] + lane, b)
    store(scores, rows[0] + lane, a)


@kernel(microseconds=lambda scores: scores.size)
def fill_rows(row: In2D[np.float64], scores: Out2D[np.float64]) -> None:
    for first in range(0, scores.size, scores.shape[1]):
        for lane in range(0, scores.shape[1], LANES):
            store(scores, first + lane, load(row, lane))


@helper
def _square(value: float, mean: Lanes, scale: Lanes) -> Lanes:
    distance = (value - mean) * scale
    return distance * distance


@helper
def _square_or_peak(value: float, mean: Lanes, scale: Lanes, peak: Lanes) -> Lanes:
    # A test of `value` itself would become a branch, which gaps make unpredictable.
    gap = value - mean
    return choose(gap == gap, _square(value, mean, scale), peak)


@kernel(microseconds=lambda block, scores: 1.5 * block.size * scores.shape[1])
def add_quadratic(block: In2D[np.float64], curves: In4D[np.float64], scores: Out2D[np.float64]) -> None:
    """`curves[lane group, column]` holds three lanes: mean, scale and peak. The scores already hold
    every peak, so a missing cell takes its own back."""
    n_rows, width = block.shape
    has_gaps = False
    for first in range(0, n_rows, 4):
        cells, rows = four_rows(first, n_rows, width), four_rows(first, n_rows, scores.shape[1])
        for ahead in range((first + 8) * width, (first + 12) * width, 8):
            prefetch(block, ahead)
        for lane in range(0, scores.shape[1], LANES):
            a, b, c, d = load_four(load, scores, rows, lane)
            if not has_gaps:
                at = 3 * lane * width
                for column in range(width):
                    mean, scale = load(curves, at), load(curves, at + LANES)
                    a = a - _square(item(block, cells[0] + column), mean, scale)
                    b = b - _square(item(block, cells[1] + column), mean, scale)
                    c = c - _square(item(block, cells[2] + column), mean, scale)
                    d = d - _square(item(block, cells[3] + column), mean, scale)
                    at += 3 * LANES
                has_gaps = any_lane((a != a) | (b != b) | (c != c) | (d != d))
            if has_gaps:
                a, b, c, d = load_four(load, scores, rows, lane)
                at = 3 * lane * width
                for column in range(width):
                    mean, scale, peak = (
                        load(curves, at),
                        load(curves, at + LANES),
                        load(curves, at + 2 * LANES),
                    )
                    a = a - _square_or_peak(item(block, cells[0] + column), mean, scale, peak)
                    b = b - _square_or_peak(item(block, cells[1] + column), mean, scale, peak)
                    c = c - _square_or_peak(item(block, cells[2] + column), mean, scale, peak)
                    d = d - _square_or_peak(item(block, cells[3] + column), mean, scale, peak)
                    at += 3 * LANES
            store_four(scores, rows, lane, a, b, c, d)


@helper
def _look_up_four(read: Load, codes: Ints, table: Floats, first: int, lane: int, scores: Floats) -> None:
    (n_rows, width), stride = codes.shape, np.int64(scores.shape[1])
    cells, rows = four_rows(first, n_rows, width), four_rows(first, n_rows, scores.shape[1])
    a, b, c, d = load_four(read, scores, rows, lane)
    for column in range(width):
        a = a + read(table, item(codes, cells[0] + column) * stride + lane)
        b = b + read(table, item(codes, cells[1] + column) * stride + lane)
        c = c + read(table, item(codes, cells[2] + column) * stride + lane)
        d = d + read(table, item(codes, cells[3] + column) * stride + lane)
    store_four(scores, rows, lane, a, b, c, d)


@kernel(microseconds=lambda codes, scores: codes.size * scores.shape[1] / 2)
def add_lookup(codes: In2D[np.int32], table: In2D[np.float64], scores: Out2D[np.float64]) -> None:
    stride = scores.shape[1]
    for first in range(0, len(codes), 4):
        for lane in range(0, stride - LANES, 2 * LANES):
            _look_up_four(load_two, codes, table, first, lane, scores)
        if stride % (2 * LANES):
            _look_up_four(load, codes, table, first, stride - LANES, scores)


@kernel(microseconds=lambda items, scores: len(items) * (4 + scores.shape[1]) + 2 * scores.size)
def add_sparse_bag(
    starts: In1D[np.int64],
    items: In1D[np.int32],
    values: In1D[np.float64],
    item_starts: In1D[np.int64],
    classes: In1D[np.int32],
    extra: In1D[np.float64],
    by_class: In1D[np.float64],
    offset: In1D[np.float64],
    scores: Out2D[np.float64],
) -> None:
    """See `shapes.SparseBag`."""
    n_rows, stride = scores.shape
    last = len(items) - 1
    for row in range(n_rows):
        if starts[row] == starts[row + 1]:
            continue
        total = 0.0
        for entry in range(starts[row], starts[row + 1]):
            prefetch(item_starts, item(items, min(entry + 32, last)))
            ahead = item(item_starts, item(items, min(entry + 16, last)))
            prefetch(classes, ahead)
            prefetch(extra, ahead)
            word, count = item(items, entry), item(values, entry)
            total += count
            for pair in range(item(item_starts, word), item(item_starts, word + 1)):
                at = row * stride + item(classes, pair)
                put(scores, at, item(scores, at) + count * item(extra, pair))
        for lane in range(0, stride, LANES):
            at = row * stride + lane
            store(scores, at, load(scores, at) + load(by_class, lane) * total + load(offset, lane))
