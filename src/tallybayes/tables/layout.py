"""Where columns lie in memory; see `kernels.gather`."""

from typing import Any

import numpy as np

from tallybayes.arrays import Array, Floats, Ints, address_of
from tallybayes.kernels.gather import NUMBER_DTYPES, gather_numbers


def layout_of(array: Array) -> tuple[int, int, int, int]:
    return address_of(array), array.strides[0], NUMBER_DTYPES.index(array.dtype), array.itemsize


def from_row(layout: Ints, start: int | Ints) -> Ints:
    """The layout of the rows from `start` on, which may differ by column."""
    moved = layout.copy()
    moved[:, 0] += start * layout[:, 1]
    return moved


def first_cells(layout: Ints, dtype: np.dtype[Any]) -> Array:
    """The first cell of each column, in the `dtype` that they share."""
    if dtype != np.int64:
        return gathered(layout, 0, 1).ravel().astype(dtype)
    # A float cannot hold every such integer, but it can hold the bits.
    as_floats = layout.copy()
    as_floats[:, 2] = NUMBER_DTYPES.index(np.dtype(np.float64))
    return gathered(as_floats, 0, 1).ravel().view(dtype)


def gathered(layout: Ints, start: int, stop: int) -> Floats:
    block = np.empty((stop - start, len(layout)))
    gather_numbers(layout, start, block)
    return block
