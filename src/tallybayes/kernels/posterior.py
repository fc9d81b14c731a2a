"""From scores to probabilities and choices. A kernel of scores returns False if a row cannot be ranked."""

import math

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.kernels.contracts import In2D, Out1D, Out2D
from tallybayes.kernels.jit import helper, kernel
from tallybayes.kernels.primitives import (
    LANES,
    Lanes,
    any_lane,
    bits_of,
    choose,
    floats_of,
    item,
    keep,
    lane_of,
    load,
    load_some,
    put,
    store,
    store_some,
)

_LOG2_E = 1 / math.log(2)
# log(2) in two parts; multiples of the first are exact.
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
# Adding this rounds to a whole number and leaves it, biased as an exponent, in the low bits.
_ROUNDER = 1.5 * 2.0**52 + 1023
_TAYLOR = tuple(1 / math.factorial(power) for power in range(14))
# From this many classes on, a row is gone through a lane at a time.
_MANY = 3 * LANES


@helper
def _exp(x: Lanes) -> Lanes:
    """exp(x) for x <= 0, to the last place or two; libm's is five times slower and not vectorised."""
    rounded = x * _LOG2_E + _ROUNDER
    whole = rounded - _ROUNDER
    r = x - whole * _LN2_HIGH - whole * _LN2_LOW
    r2 = r * r
    r4 = r2 * r2
    c = _TAYLOR
    low = (c[2] + r * c[3]) + r2 * (c[4] + r * c[5])
    middle = (c[6] + r * c[7]) + r2 * (c[8] + r * c[9])
    high = (c[10] + r * c[11]) + r2 * (c[12] + r * c[13])
    series = 1.0 + (r + r2 * (low + r4 * (middle + r4 * high)))
    return keep(x > -708.0, series * floats_of(bits_of(rounded) << 52))


@helper
def _top(scores: Floats, first: int, n_classes: int) -> tuple[float, bool]:
    """A row's highest score, and whether the row can be ranked."""
    if n_classes < _MANY:
        top, sound = item(scores, first), True
        for at in range(first, first + n_classes):
            sound &= item(scores, at) == item(scores, at)
            top = item(scores, at) if item(scores, at) > top else top
    else:
        tops = load(scores, first + n_classes - LANES)
        spoilt = tops != tops
        for at in range(first, first + n_classes - LANES, LANES):
            lanes = load(scores, at)
            tops, spoilt = choose(lanes > tops, lanes, tops), spoilt | (lanes != lanes)
        top = max(max(lane_of(tops, 0), lane_of(tops, 1)), max(lane_of(tops, 2), lane_of(tops, 3)))
        sound = not any_lane(spoilt)
    return top, sound & (top - top == 0)


@helper
def _total(numbers: Floats, first: int, count: int) -> float:
    total = 0.0
    if count < _MANY:
        for at in range(first, first + count):
            total += item(numbers, at)
        return total
    totals = load_some(numbers, first + count - count % LANES, count % LANES)
    for at in range(first, first + count - LANES + 1, LANES):
        totals = totals + load(numbers, at)
    return (lane_of(totals, 0) + lane_of(totals, 1)) + (lane_of(totals, 2) + lane_of(totals, 3))


@kernel
def normalise(scores: Out2D[np.float64], as_logs: bool, out: Out2D[np.float64]) -> bool:
    """Write the posterior, or its logarithm. `scores` is spoilt."""
    n_rows, n_classes = out.shape
    sound = True
    for row in range(n_rows):
        first = row * scores.shape[1]
        top, is_sound = _top(scores, first, n_classes)
        sound &= is_sound
        for index in range(n_classes):
            put(out, row * n_classes + index, item(scores, first + index) - top)
    whole = out.size - out.size % LANES
    for at in range(0, whole, LANES):
        store(scores, at, _exp(load(out, at)))
    store_some(scores, whole, out.size - whole, _exp(load_some(out, whole, out.size - whole)))
    for first in range(0, out.size, n_classes):
        total = _total(scores, first, n_classes)
        if as_logs:
            log_total = math.log(max(total, 1.0))
            for at in range(first, first + n_classes):
                put(out, at, item(out, at) - log_total)
        else:
            share = 1.0 / total
            for at in range(first, first + n_classes):
                put(out, at, item(scores, at) * share)
    return sound


@kernel
def choose_best(scores: In2D[np.float64], n_classes: int, choices: Out1D[np.int64]) -> bool:
    """Write the first class with the highest score."""
    sound = True
    for row in range(len(choices)):
        first = row * scores.shape[1]
        top, is_sound = _top(scores, first, n_classes)
        sound &= is_sound
        choice = 0
        if n_classes >= _MANY:
            while choice + LANES < n_classes and not any_lane(load(scores, first + choice) == top):
                choice += LANES
        for index in range(min(choice + _MANY, n_classes) - 1, choice - 1, -1):
            choice = index if item(scores, first + index) == top else choice
        choices[row] = choice
    return sound


@kernel
def choose_least(risks: In2D[np.float64], most: float, choices: Out1D[np.int64]) -> None:
    """Write the first class of least risk, or -1 if that risk exceeds `most`."""
    n_rows, n_classes = risks.shape
    for row in range(n_rows):
        least, choice = item(risks, row * n_classes), 0
        for index in range(1, n_classes):
            risk = item(risks, row * n_classes + index)
            least, choice = min(risk, least), index if risk < least else choice
        put(choices, row, -1 if least > most else choice)


@kernel
def copy_scores(scores: In2D[np.float64], out: Out2D[np.float64]) -> bool:
    n_rows, n_classes = out.shape
    sound = True
    for row in range(n_rows):
        first = row * scores.shape[1]
        sound &= _top(scores, first, n_classes)[1]
        for index in range(0, n_classes, LANES):
            store_some(out, row * n_classes + index, n_classes - index, load(scores, first + index))
    return sound
