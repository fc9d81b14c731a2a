"""Searches over histograms: for the pairs worth a table, and for the ranges worth telling apart."""

import numpy as np

from tallybayes.kernels.contracts import In1D, In2D, Out1D, Out2D, Out3D
from tallybayes.kernels.jit import tuning_kernel
from tallybayes.kernels.primitives import LANES, item, load, put, store

_FEWEST_BUCKETS = 2**14


@tuning_kernel
def add_pair_gains(
    views: In2D[np.uint16],
    sizes: In1D[np.int64],
    is_ordered: In1D[np.int64],
    pairs: In2D[np.int64],
    rows: In1D[np.float64],
    ridges: In1D[np.float64],
    gains: Out3D[np.float64],
) -> None:
    """Add to `gains[pair, halvings, ridge]` the nats that a table would gain on rows left out one by one.

    `rows` has a lane for each: its residual, the square of that, nothing, and its curvature. Ordered views
    are halved again and again. The cells of a vast table share buckets, which only hides some of its gain.
    """
    n_rows, room = views.shape[1], _FEWEST_BUCKETS
    while room < 2 * n_rows:
        room *= 2
    sums = np.empty(LANES * room)
    for pair in range(len(pairs)):
        one, other = pairs[pair, 0], pairs[pair, 1]
        height, width, down, across = sizes[one], sizes[other], is_ordered[one], is_ordered[other]
        size, stride = (height * width, width) if height * width <= room else (room, width | 1)
        for at in range(LANES * size):
            put(sums, at, 0.0)
        for row in range(n_rows):
            cell = item(views, one * n_rows + row) * stride + item(views, other * n_rows + row)
            at = LANES * (cell & (room - 1))
            store(sums, at, load(sums, at) + load(rows, LANES * row))
        for halvings in range(gains.shape[1]):
            for index in range(len(ridges)):
                gain, ridge = 0.0, ridges[index]
                for cell in range(size):
                    residual, curvature = item(sums, LANES * cell), item(sums, LANES * cell + 3)
                    share = 1 / (curvature + ridge)
                    gain += share * (
                        residual * residual * (1 - curvature * share / 2) - item(sums, LANES * cell + 1)
                    )
                gains[pair, halvings, index] += gain
            if height * width > room or not (down or across):
                break
            narrower = ((width - 1) >> across) + 1
            for i in range(height):
                for j in range(width):
                    at, to = LANES * (i * width + j), LANES * ((i >> down) * narrower + (j >> across))
                    moved = load(sums, at)
                    store(sums, at, moved * 0.0)
                    store(sums, to, load(sums, to) + moved)
            height, width = ((height - 1) >> down) + 1, narrower
            size = height * width


@tuning_kernel
def merge_ranges(
    entries: Out2D[np.float64],
    masses: Out2D[np.float64],
    tolerance: float,
    most: int,
    is_first: Out1D[np.bool_],
) -> None:
    """Join neighbouring bins, the cheapest first (Ward's method), while that costs under `tolerance` nats or
    more than `most` are left. A range's entries and masses, by class, end up in its first bin."""
    size, n_classes = entries.shape
    costs, after = np.empty(size), np.empty(size, np.int64)
    for at in range(size):
        costs[at], after[at] = -1.0, at + 1
    for n_left in range(size, 1, -1):
        at = before = best = before_best = 0
        while after[at] < size:
            if costs[at] < 0:
                costs[at] = 0.0
                for label in range(n_classes):
                    low, high = masses[at, label], masses[after[at], label]
                    gap = entries[at, label] - entries[after[at], label]
                    costs[at] += gap * gap * low * high / (low + high) / 2
            if costs[at] < costs[best]:
                best, before_best = at, before
            at, before = after[at], at
        if costs[best] >= tolerance and n_left <= most:
            return
        joined = after[best]
        for label in range(n_classes):
            masses[best, label] += masses[joined, label]
            share = masses[joined, label] / masses[best, label]
            entries[best, label] += share * (entries[joined, label] - entries[best, label])
        is_first[joined], after[best], costs[best], costs[before_best] = False, after[joined], -1.0, -1.0
