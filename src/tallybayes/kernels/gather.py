"""Reading columns that lie anywhere in memory, in any layout, into row-major blocks.

A layout has one row per column: the address of its first cell, the bytes between cells, the
position of its dtype in NUMBER_DTYPES, and its size in bytes.
"""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.kernels.contracts import In2D, Out2D
from tallybayes.kernels.jit import helper, kernel
from tallybayes.kernels.primitives import LANES, lanes_of, peek, prefetch_address, put, shift_down, store
from tallybayes.kernels.strings import BLANK_KEY, MISSING_KEY

NUMBER_DTYPES = tuple(np.dtype(code) for code in ("f8", "f4", "i8", "i4", "i2", "i1", "u4", "u2", "u1", "?"))
_FLOAT64, _FLOAT32, _INT64, _FIRST_UNSIGNED = 0, 1, 2, 6

# A column's address, stride, dtype and the bits of a word that its cells leave unused.
Cells = tuple[int, int, int, int]

_NARROW, _COLUMNS_AHEAD = 64, 16
# Steps of the golden ratio and of the square root of 2 spread small whole numbers with hardly a collision.
GOLDEN_STEP, _COLUMN_STEP = np.int64(-0x61C8864680B583EB), np.int64(0x6A09E667F3BCC909)
# Thousands of equal steps would fall in line with those of the keys, so the step changes now and then.
_STEP_CHANGE = np.int64(0x5851F42D4C957F2E)
_FRACTION_SALT = np.int64(0x2545F4914F6CDD1D)


@helper
def _integer_at(address: int, dtype: int, unused_bits: int) -> Any:
    """An aligned integer of any size, read from the whole word that holds it, which never crosses a page."""
    top = shift_down(peek(address & -8, np.int64), (address & 7) * 8) << unused_bits
    return (top >> unused_bits) & (np.int64(-1) if dtype < _FIRST_UNSIGNED else shift_down(-1, unused_bits))


@helper
def _tile_rows(width: int) -> int:
    """The rows to read from one column before the next, so that both sides of the copy stay in cache.
    Rows whose length is a round number compete for the same few places in it."""
    return 64 if width <= _NARROW else 32 if width % 256 else 8


@helper
def _fetch_ahead(layout: Ints, row: int, n_rows: int, column: int) -> None:
    """Tiles hide their pattern from the processor, so each column fetches one that will soon be read."""
    column += len(layout) if len(layout) <= _NARROW else _COLUMNS_AHEAD
    if column >= len(layout):
        row, column = row + n_rows, column - len(layout)
    address, stride = layout[column, 0] + row * layout[column, 1], layout[column, 1]
    if stride <= 8:
        for offset in range(0, n_rows * stride + 56, 64):
            prefetch_address(address + offset)
    else:  # the columns of a matrix in C order share their cache lines, and each fetches its part
        for offset in range(column & 7, n_rows, 8):
            prefetch_address(address + offset * stride)


@helper
def _cells_of(layout: Ints, column: int, start: int) -> Cells:
    stride = layout[column, 1]
    return layout[column, 0] + start * stride, stride, layout[column, 2], 64 - 8 * layout[column, 3]


@helper
def _number_at(cells: Cells, row: int, dtype: int) -> Any:
    address = cells[0] + row * cells[1]
    if dtype == _FLOAT64:
        return peek(address, np.float64)
    if dtype == _FLOAT32:
        return np.float64(peek(address, np.float32))
    return np.float64(
        peek(address, np.int64) if dtype == _INT64 else _integer_at(address, cells[2], cells[3])
    )


@helper
def _copy_four(layout: Ints, column: int, top: int, height: int, dtype: int, at: int, block: Floats) -> None:
    """Four columns of one `dtype` at once, as stores cost more than loads."""
    a, b = _cells_of(layout, column, top), _cells_of(layout, column + 1, top)
    c, d = _cells_of(layout, column + 2, top), _cells_of(layout, column + 3, top)
    for row in range(height):
        four = lanes_of(
            _number_at(a, row, dtype),
            _number_at(b, row, dtype),
            _number_at(c, row, dtype),
            _number_at(d, row, dtype),
        )
        store(block, at + row * block.shape[1], four)


def column_at(layout: Sequence[int], n_rows: int, owner: object = None) -> Array:
    """The column that one row of a layout describes, as a read-only array that keeps its `owner` alive."""
    address, stride, dtype, _ = layout
    memory = {
        "shape": (n_rows,),
        "strides": (stride,),
        "typestr": NUMBER_DTYPES[dtype].str,
        "data": (address, True),
    }
    return np.asarray(SimpleNamespace(__array_interface__=memory, owner=owner))


def _gather_numbers_in_numpy(layout: Ints, start: int, block: Floats) -> None:
    for column, cells in enumerate(layout.tolist()):
        block[:, column] = column_at(cells, start + len(block))[start:]


@kernel(
    microseconds=lambda layout, block: 4 * len(layout) + block.size / 4, in_numpy=_gather_numbers_in_numpy
)
def gather_numbers(layout: In2D[np.int64], start: int, block: Out2D[np.float64]) -> None:
    n_rows, width = block.shape
    for first in range(0, n_rows, _tile_rows(width)):
        top, height, column = start + first, min(_tile_rows(width), n_rows - first), 0
        while column < width:
            at, dtype, run = first * width + column, layout[column, 2], 0
            while run < min(LANES, width - column) and layout[column + run, 2] == dtype:
                _fetch_ahead(layout, top, height, column + run)
                run += 1
            # A constant dtype takes the choice out of the loop.
            if run == LANES and dtype == _FLOAT64:
                _copy_four(layout, column, top, height, _FLOAT64, at, block)
            elif run == LANES and dtype == _FLOAT32:
                _copy_four(layout, column, top, height, _FLOAT32, at, block)
            elif run == LANES:
                _copy_four(layout, column, top, height, dtype, at, block)
            else:
                for offset in range(run):
                    cells = _cells_of(layout, column + offset, top)
                    for row in range(height):
                        put(block, at + offset + row * width, _number_at(cells, row, dtype))
            column += run


@helper
def float_key(value: float) -> Any:
    """The key of a float. That of a whole number is the number, as it is for an integer."""
    if abs(value) < 2.0**63 and np.float64(np.int64(value)) == value:
        return np.int64(value)
    return np.float64(value).view(np.int64) ^ _FRACTION_SALT if value == value else MISSING_KEY


@helper
def cell_hash(key: Any, column: Any) -> Any:
    """A key and its column as one key for `kernels.hashing`; either may be an array."""
    return (key * GOLDEN_STEP + column * (_COLUMN_STEP + (column >> 7) * _STEP_CHANGE)) | 1


@kernel(microseconds=lambda hashes: 4 * hashes.size)
def gather_hashes(layout: In2D[np.int64], blank_is_missing: bool, hashes: Out2D[np.int64]) -> bool:
    """Write the `cell_hash` of each key. Returns whether all are finite."""
    n_rows, width = hashes.shape
    blank, is_finite = BLANK_KEY if blank_is_missing else MISSING_KEY, True
    for first in range(0, n_rows, _tile_rows(width)):
        last = min(first + _tile_rows(width), n_rows)
        for column in range(width):
            base, stride, dtype, unused_bits = cells = _cells_of(layout, column, 0)
            _fetch_ahead(layout, first, last - first, column)
            if dtype == _INT64:
                for row in range(first, last):
                    key = peek(base + row * stride, np.int64)
                    put(hashes, row * width + column, cell_hash(MISSING_KEY if key == blank else key, column))
            elif dtype < _INT64:
                for row in range(first, last):
                    value = _number_at(cells, row, _FLOAT64 if dtype == _FLOAT64 else _FLOAT32)
                    is_finite &= abs(value) != np.inf
                    put(hashes, row * width + column, cell_hash(float_key(value), column))
            else:
                for row in range(first, last):
                    key = _integer_at(base + row * stride, dtype, unused_bits)
                    put(hashes, row * width + column, cell_hash(key, column))
    return is_finite
