"""Finding the cell of each number and category in a `tables.grid.Grid`.

A column's cuts form a search tree whose nodes hold eight cuts each, so a level takes one vector comparison.
The nodes lie level by level, and the children of node `n` are `9 * n + 1` to `9 * n + 9`.
"""

import functools
from collections.abc import Sequence

import numpy as np

from tallybayes.arrays import Floats, Ints, aligned_zeros
from tallybayes.kernels.contracts import In1D, In2D, Out2D
from tallybayes.kernels.jit import helper, kernel
from tallybayes.kernels.primitives import LANES, count_lanes, item, load_two, prefetch, put

_NODE_CUTS = 2 * LANES
_CHILDREN = _NODE_CUTS + 1
_CELLS_AHEAD = 256


def search_trees(cuts: Sequence[Floats]) -> Floats:
    """A row for each column's sorted cuts, padded with infinities to the same number of full levels."""
    most, n_leaves = max(map(len, cuts), default=0), _CHILDREN
    while n_leaves <= most:
        n_leaves *= _CHILDREN
    in_order = np.full((len(cuts), n_leaves - 1), np.inf)
    for row, column_cuts in zip(in_order, cuts, strict=True):
        row[: len(column_cuts)] = column_cuts
    trees = aligned_zeros(in_order.shape)
    trees[:] = in_order[:, _sorted_places(n_leaves - 1)]
    return trees


@functools.cache
def _sorted_places(size: int) -> Ints:
    """Where each cut of a full tree stands in sorted order. Every ninth belongs to a higher level."""
    levels, places = [], np.arange(size)
    while len(places):
        levels.append(np.delete(places, np.s_[_NODE_CUTS::_CHILDREN]))
        places = places[_NODE_CUTS::_CHILDREN]
    return np.concatenate(levels[::-1])


@helper
def _bin_block(block: Floats, trees: Floats, size: int, columns: Ints, starts: Ints, codes: Ints) -> bool:
    n_rows, width = block.shape
    n_nodes, is_finite = size // _NODE_CUTS, True
    for row in range(n_rows):
        for ahead in range(row * width, (row + 1) * width, 8):
            prefetch(block, ahead + _CELLS_AHEAD)
        for column in range(width):
            value, node, level_end = item(block, row * width + column), 0, 0
            while level_end < n_nodes:
                below = count_lanes(load_two(trees, column * size + node * _NODE_CUTS) < value)
                node, level_end = node * _CHILDREN + 1 + below, level_end * _CHILDREN + 1
            number = node - n_nodes + (value == value)
            put(codes, row * codes.shape[1] + item(columns, column), item(starts, column) + number)
            is_finite &= abs(value) != np.inf
    return is_finite


def _bin_in_numpy(block: Floats, trees: Floats, columns: Ints, starts: Ints, codes: Ints) -> bool:
    for values, cuts, column, start in zip(block.T, np.sort(trees), columns, starts, strict=True):
        codes[:, column] = np.where(np.isnan(values), start, start + 1 + cuts.searchsorted(values))
    return not np.isinf(block).any()


@kernel(microseconds=lambda block: 8 * block.shape[1] + block.size / 20, in_numpy=_bin_in_numpy)
def bin_numbers(
    block: In2D[np.float64],
    trees: In2D[np.float64],
    columns: In1D[np.int64],
    starts: In1D[np.int64],
    codes: Out2D[np.int32],
) -> bool:
    """Write to `columns` of `codes` each value's bin plus its column's start. False if a value is infinite.

    The bin of a missing value is 0, and that of any other is 1 plus the cuts below it.
    """
    # A constant size unrolls the descent, and two levels hold the 80 cuts that most models stay within.
    if trees.shape[1] == _CHILDREN**2 - 1:
        return _bin_block(block, trees, _CHILDREN**2 - 1, columns, starts, codes)
    return _bin_block(block, trees, trees.shape[1], columns, starts, codes)


@kernel
def place_categories(
    numbers: In2D[np.int32],
    known: In1D[np.int64],
    columns: In1D[np.int64],
    unseen: In1D[np.int64],
    codes: Out2D[np.int32],
) -> None:
    """Write to `columns` of `codes` each category's `known` code, or for number 0 its column's `unseen`."""
    n_rows, width = numbers.shape
    for row in range(n_rows):
        for column in range(width):
            number = item(numbers, row * width + column)
            code = item(known, number) + (number == 0) * item(unseen, column)
            put(codes, row * codes.shape[1] + item(columns, column), code)
