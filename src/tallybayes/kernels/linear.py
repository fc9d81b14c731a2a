"""Adding the linear shape's terms to a block of scores, in the manner of `scoring`.

The scores already hold every offset, so a missing cell takes its own back; `offsets` may be empty.
Sums stay in registers, for two lanes of classes at a time while there are as many.
"""

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.kernels.cells import (
    Rule,
    counts_of,
    extended,
    is_bad,
    may_be_odd,
    no_extent,
)
from tallybayes.kernels.contracts import In1D, In2D, Out1D, Out2D
from tallybayes.kernels.jit import helper, kernel
from tallybayes.kernels.primitives import (
    LANES,
    Load,
    any_lane,
    item,
    load,
    load_some,
    load_two,
    prefetch,
    put,
    splat,
    store,
)
from tallybayes.kernels.scoring import Four, four_rows, load_four, store_four

# The most columns that the rows of a dense block take at a time.
TILE_COLUMNS = 512
# Slopes that stay in cache.
_CACHED_SLOPES = 2**15


@helper
def _settle_cell(value: float, rule: Rule, column: int, offsets: Floats, row: int, scores: Floats) -> None:
    """Allow for a cell that is bad or missing."""
    if is_bad(value, rule):
        scores[row, 0] = np.nan
    elif value != value and len(offsets):
        for lane in range(0, scores.shape[1], LANES):
            at = row * scores.shape[1] + lane
            store(scores, at, load(scores, at) - load(offsets, column * scores.shape[1] + lane))


@helper
def _read_counts(
    block: Floats, cells: Four, columns: tuple[int, int], rule: Rule, counts: Floats, used: Ints
) -> tuple[int, bool]:
    """Copy four rows' counts to `counts`, a lane of each in turn, and list the first column of each four
    lanes in `used`, unless all are 0. Returns how many are listed, and whether a cell `may_be_odd`."""
    n_used, extent = 0, no_extent()
    for column in range(columns[0], columns[1], LANES):
        filled = splat(0.0)
        for row in range(4):
            prefetch(block, cells[row] + column + 4 * block.shape[1])
            values = load_some(block, cells[row] + column, columns[1] - column)
            read = counts_of(values, rule)
            store(counts, (4 * n_used + row) * LANES, read)
            extent, filled = extended(extent, values), filled + read
        put(used, n_used, column)
        n_used += any_lane(filled > 0.0)
    return n_used, may_be_odd(extent, rule)


@helper
def _add_dense(
    read: Load, counts: Floats, used: Ints, n_used: int, slopes: Floats, rows: Four, lane: int, scores: Floats
) -> None:
    a, b, c, d = load_four(read, scores, rows, lane)
    for index in range(n_used):
        at = item(used, index) * slopes.shape[1] + lane
        for step in range(LANES):
            slope, cell = read(slopes, at), 4 * LANES * index + step
            a, b = a + slope * item(counts, cell), b + slope * item(counts, cell + LANES)
            c, d = c + slope * item(counts, cell + 2 * LANES), d + slope * item(counts, cell + 3 * LANES)
            at += slopes.shape[1]
    store_four(scores, rows, lane, a, b, c, d)


@kernel(microseconds=lambda block, scores: block.size * (4 + scores.shape[1] / 4) + 4 * scores.size)
def add_linear(
    block: In2D[np.float64],
    rule: Rule,
    slopes: In2D[np.float64],
    offsets: In2D[np.float64],
    counts: Out1D[np.float64],
    used: Out1D[np.int64],
    scores: Out2D[np.float64],
) -> None:
    """`slopes` has rows of zeros up to whole lanes. `counts` and `used` are room for `_read_counts`."""
    (n_rows, width), stride = block.shape, scores.shape[1]
    tile = min(TILE_COLUMNS, max(8, _CACHED_SLOPES // (stride * LANES)) * LANES)
    for left in range(0, width, tile):
        right = min(left + tile, width)
        for first in range(0, n_rows, 4):
            cells, rows = four_rows(first, n_rows, width), four_rows(first, n_rows, stride)
            n_used, is_odd = _read_counts(block, cells, (left, right), rule, counts, used)
            if is_odd:
                for row in range(first, min(first + 4, n_rows)):
                    for column in range(left, right):
                        _settle_cell(item(block, row * width + column), rule, column, offsets, row, scores)
            for lane in range(0, stride - LANES, 2 * LANES):
                _add_dense(load_two, counts, used, n_used, slopes, rows, lane, scores)
            if stride & LANES:
                _add_dense(load, counts, used, n_used, slopes, rows, stride - LANES, scores)


@helper
def _add_sparse(
    read: Load,
    columns: Ints,
    counts: Floats,
    entries: tuple[int, int],
    slopes: Floats,
    row: int,
    lane: int,
    scores: Floats,
) -> None:
    stride, last = scores.shape[1], len(columns) - 1
    total = read(scores, row * stride + lane)
    for entry in range(entries[0], entries[1]):
        if slopes.size > 4 * _CACHED_SLOPES:
            prefetch(slopes, np.int64(item(columns, min(entry + 24, last))) * stride + lane)
        total = total + read(slopes, np.int64(item(columns, entry)) * stride + lane) * item(counts, entry)
    store(scores, row * stride + lane, total)


@kernel(microseconds=lambda values, scores: len(values) * (4 + scores.shape[1]) + scores.size)
def add_sparse_linear(
    starts: In1D[np.int64],
    columns: In1D[np.int32],
    values: In1D[np.float64],
    rule: Rule,
    slopes: In2D[np.float64],
    offsets: In2D[np.float64],
    counts: Out1D[np.float64],
    scores: Out2D[np.float64],
) -> None:
    """`add_linear` for compressed rows. `counts` is room for the values, up to whole lanes."""
    n_rows, stride = scores.shape
    extent, outside = no_extent(), False
    for entry in range(0, len(values), LANES):
        some = load_some(values, entry, len(values) - entry)
        store(counts, entry, counts_of(some, rule))
        extent = extended(extent, some)
    for entry in range(len(columns)):
        outside |= (item(columns, entry) < 0) | (item(columns, entry) >= np.int32(len(slopes)))
    if outside:
        scores[0, 0] = np.nan
        return
    is_odd = may_be_odd(extent, rule)
    for row in range(n_rows):
        begin, end = item(starts, row), item(starts, row + 1)
        if is_odd:
            for entry in range(begin, end):
                _settle_cell(item(values, entry), rule, item(columns, entry), offsets, row, scores)
        for lane in range(0, stride - LANES, 2 * LANES):
            _add_sparse(load_two, columns, counts, (begin, end), slopes, row, lane, scores)
        if stride & LANES:
            _add_sparse(load, columns, counts, (begin, end), slopes, row, stride - LANES, scores)
