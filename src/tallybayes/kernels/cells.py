"""How a number is read as a count, in training and in scoring alike.

With a `threshold`, any finite number counts 1 above it and 0 otherwise. With NaN in its place, a
number from 0 to `highest` counts as itself. A missing cell counts 0.
"""

import sys

from tallybayes.kernels.jit import helper
from tallybayes.kernels.primitives import Lanes, keep

LARGEST = sys.float_info.max


@helper
def _out_of_range(values: Lanes, threshold: float, highest: float) -> Lanes:
    return (values < (-LARGEST if threshold == threshold else 0.0)) | (values > highest)


@helper
def counts_of(values: Lanes, threshold: float, highest: float) -> tuple[Lanes, Lanes]:
    """The counts, and which values are not allowed."""
    counts = keep(values > threshold, 1.0) if threshold == threshold else keep(values == values, values)
    return counts, _out_of_range(values, threshold, highest)


@helper
def count_of(value: float, threshold: float, highest: float) -> tuple[float, bool]:
    """`counts_of` for one value that is not missing."""
    count = (1.0 if value > threshold else 0.0) if threshold == threshold else value
    return count, _out_of_range(value, threshold, highest)
