"""Reading columns that lie anywhere in memory, in any layout, into row-major blocks.

A layout has one row per column: the address of its first cell, the bytes between cells, the
position of its dtype in NUMBER_DTYPES, and its size in bytes.
"""

from typing import Any

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.kernels.jit import helper, kernel
from tallybayes.kernels.primitives import item, peek, prefetch_address, put, shift_down

NUMBER_DTYPES = tuple(np.dtype(code) for code in ("f8", "f4", "i8", "i4", "i2", "i1", "u4", "u2", "u1", "?"))

# Rows read from one column before the next, so that both sides of the copy stay in cache.
_TILE = 64
_GOLDEN = np.int64(-0x61C8864680B583EB)
_COLUMN_SALT = np.int64(0x2545F4914F6CDD1D)


@helper
def _word_at(address: int, unused_bits: int) -> int:
    """An aligned number of any size, in the top bits of an int64. Whole words never cross a page."""
    word: int = shift_down(peek(address & -8, np.int64), (address & 7) * 8) << unused_bits
    return word


@helper
def _fetch_next_tile(address: int, stride: int, column: int, width: int) -> None:
    """Reading a tile column by column hides its pattern from the processor. If the rows are long, the
    columns share their cache lines, and each fetches its part of them."""
    ahead, size = address + _TILE * stride, _TILE * stride
    if 8 < stride <= 16 * width:
        ahead, size = ahead + column * (size // width), size // width
    elif stride > 8:
        return
    for offset in range(0, size, 64):
        prefetch_address(ahead + offset)


@helper
def _key_at(address: int, unused_bits: int) -> Any:
    if unused_bits == 0:
        return peek(address, np.int64)
    return shift_down(_word_at(address, unused_bits), unused_bits)


@kernel
def gather_numbers(layout: Ints, start: int, block: Floats) -> None:
    n_rows, width = block.shape
    for first in range(0, n_rows, _TILE):
        last = min(first + _TILE, n_rows)
        for column in range(width):
            stride, dtype, unused_bits = layout[column, 1], layout[column, 2], 64 - 8 * layout[column, 3]
            base = layout[column, 0] + start * stride
            _fetch_next_tile(base + first * stride, stride, column, width)
            if dtype == 0:
                for row in range(first, last):
                    put(block, row * width + column, peek(base + row * stride, np.float64))
            elif dtype == 1:
                for row in range(first, last):
                    put(block, row * width + column, peek(base + row * stride, np.float32))
            else:
                unsigned = -1 if dtype < 6 else shift_down(-1, unused_bits)
                for row in range(first, last):
                    whole = _word_at(base + row * stride, unused_bits) >> unused_bits
                    put(block, row * width + column, whole & unsigned)


@kernel
def look_up_keys(layout: Ints, slots: Ints, shift: int, fresh: Ints, codes: Ints) -> int:
    """Write each cell's code, from a hash table of (tag, code) slots indexed by `hash >> shift`.

    Keys that the table lacks get a slot and are listed in `fresh` as (slot, row, column); their
    codes are for the caller to fill in. Returns how many there are, stopping when `fresh` is full.
    """
    n_rows, width = codes.shape
    # Small whole numbers of different columns become different small whole numbers, which the
    # golden ratio spreads without a collision.
    spacing = len(slots) // (2 * width)
    n_fresh = 0
    for first in range(0, n_rows, _TILE):
        for column in range(width):
            stride, unused_bits = layout[column, 1], 64 - 8 * layout[column, 3]
            salt, offset = (column + 1) * _COLUMN_SALT, _GOLDEN * column * spacing
            address, at = layout[column, 0] + first * stride, first * width + column
            end = min(first + _TILE, n_rows) * width
            _fetch_next_tile(address, stride, column, width)
            while at < end:
                key = _key_at(address, unused_bits)
                slot = shift_down(key * _GOLDEN + offset, shift)
                # This loop takes nearly every cell, so it is kept apart from the rare cases below.
                while item(slots, 2 * slot) == key + salt and at + width < end:
                    put(codes, at, item(slots, 2 * slot + 1))
                    address, at = address + stride, at + width
                    key = _key_at(address, unused_bits)
                    slot = shift_down(key * _GOLDEN + offset, shift)
                while item(slots, 2 * slot) != key + salt and item(slots, 2 * slot) != 0:
                    slot = (slot + 1) & (len(slots) - 1)
                if item(slots, 2 * slot) != key + salt:
                    put(slots, 2 * slot, key + salt)
                    fresh[n_fresh, 0], fresh[n_fresh, 1], fresh[n_fresh, 2] = slot, at // width, column
                    n_fresh += 1
                    if n_fresh == len(fresh):
                        return n_fresh
                put(codes, at, item(slots, 2 * slot + 1))
                address, at = address + stride, at + width
    return n_fresh
