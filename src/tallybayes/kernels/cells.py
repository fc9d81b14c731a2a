"""How a number is read as a count, in training and in scoring alike.

With a `threshold`, any finite number counts 1 above it and 0 otherwise. With NaN in its place, a
number from 0 to `highest` counts as itself. A missing cell counts 0.
"""

import sys

from tallybayes.kernels.jit import helper
from tallybayes.kernels.primitives import Lanes, any_lane, choose, keep, splat

LARGEST = sys.float_info.max

# The threshold, and the highest number.
Rule = tuple[float, float]
# The lowest and highest of some values, and their sum, which any NaN spoils. Masks would cost more.
Extent = tuple[Lanes, Lanes, Lanes]


@helper
def counts_of(values: Lanes, rule: Rule) -> Lanes:
    """The counts of a lane or an array of values."""
    threshold, _ = rule
    floor, slope, step = (threshold, 0.0, 1.0) if threshold == threshold else (0.0, 1.0, 0.0)
    return keep(values > floor, values * slope + step)


@helper
def is_bad(values: Lanes, rule: Rule) -> Lanes:
    threshold, highest = rule
    return (values < (-LARGEST if threshold == threshold else 0.0)) | (values > highest)


@helper
def no_extent() -> Extent:
    return splat(0.0), splat(0.0), splat(0.0)


@helper
def extended(extent: Extent, values: Lanes) -> Extent:
    low, high, total = extent
    return choose(values < low, values, low), choose(values > high, values, high), total + values


@helper
def may_be_odd(extent: Extent, rule: Rule) -> bool:
    """Whether one of the values may be bad or missing."""
    low, high, total = extent
    return any_lane(is_bad(low, rule) | is_bad(high, rule) | (total != total))


@helper
def count_of(value: float, rule: Rule) -> float:
    """`counts_of` for one value that is not missing."""
    threshold, _ = rule
    return (1.0 if value > threshold else 0.0) if threshold == threshold else value
