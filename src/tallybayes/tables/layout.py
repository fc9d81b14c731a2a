"""Where columns lie in memory; see `kernels.gather`."""

import numpy as np

from tallybayes.arrays import Array, Floats, Ints, address_of
from tallybayes.kernels.gather import NUMBER_DTYPES, gather_numbers


def layout_of(array: Array) -> tuple[int, int, int, int]:
    return address_of(array), array.strides[0], NUMBER_DTYPES.index(array.dtype), array.itemsize


def from_row(layout: Ints, start: int) -> Ints:
    """The layout of the rows from `start` on."""
    moved = layout.copy()
    moved[:, 0] += start * layout[:, 1]
    return moved


def gathered(layout: Ints, start: int, stop: int) -> Floats:
    block = np.empty((stop - start, len(layout)))
    gather_numbers(layout, start, block)
    return block
