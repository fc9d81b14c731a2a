"""How far each column of numbers reaches."""

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.kernels.contracts import In2D, Out1D
from tallybayes.kernels.jit import kernel
from tallybayes.kernels.primitives import item


def _widen_in_numpy(block: Floats, fractional: Floats, present: Floats, lows: Floats, highs: Floats) -> None:
    fractional += (block > np.floor(block)).sum(axis=0)
    present += (block == block).sum(axis=0)
    np.fmin(lows, np.fmin.reduce(block), out=lows)
    np.fmax(highs, np.fmax.reduce(block), out=highs)


@kernel(microseconds=lambda block: block.size / 100, in_numpy=_widen_in_numpy)
def widen_extents(
    block: In2D[np.float64],
    fractional: Out1D[np.float64],
    present: Out1D[np.float64],
    lows: Out1D[np.float64],
    highs: Out1D[np.float64],
) -> None:
    """By column: count the cells that have a fraction and those present, and take in their range."""
    n_rows, width = block.shape
    for row in range(n_rows):
        for column in range(width):
            value = item(block, row * width + column)
            fractional[column] += 1.0 if value > np.floor(value) else 0.0
            present[column] += 1.0 if value == value else 0.0
            lows[column] = value if value < lows[column] else lows[column]
            highs[column] = value if value > highs[column] else highs[column]
