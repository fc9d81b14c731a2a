"""Growing one boosted tree, and giving its leaves their values. `cells` describes the nodes."""

import numpy as np

from tallybayes.arrays import Array, Floats
from tallybayes.kernels.contracts import In1D, In2D, Out1D, Out2D
from tallybayes.kernels.jit import helper, tuning_kernel
from tallybayes.kernels.primitives import LANES, item, lane_of, load, put, splat, store
from tallybayes.scorecard.kernels.cells import AXIS, CHILD, HIGH, LOW, MOST_NODES, descend

MOST_BINS = 72
# So many rows go down a tree together, which keeps them in the cache.
_RUN = 2048
_DEEPEST = 10
# The curvature that shrinks a split's gain, and the least that each side must have.
_RIDGE, _LEAST_CURVATURE = 1.0, 0.1
# Gains are lowered at random by up to this share, so that trees differ.
_JITTER = 0.3


@helper
def _best_test(sums: Floats, total: Array, first: int, size: int, keep: float) -> tuple[float, int, float]:
    """The gain, last bin and lean of the best range from `first` on; with `keep` 0, of the best one bin."""
    passed, best, last, lean = splat(0.0), 0.0, -1, 0.0
    for at in range(first, size):
        passed = passed * keep + load(sums, LANES * at)
        failed = total - passed
        inside, outside = lane_of(passed, 3) + _RIDGE, lane_of(failed, 3) + _RIDGE
        squares = passed * passed * outside + failed * failed * inside
        gain = lane_of(squares, 0) + lane_of(squares, 1) + lane_of(squares, 2)
        if gain > best * inside * outside and min(inside, outside) >= _RIDGE + _LEAST_CURVATURE:
            best, last = gain / (inside * outside), at
            lean = lane_of(failed, 0) / outside - lane_of(passed, 0) / inside
    squares = total * total
    whole = lane_of(squares, 0) + lane_of(squares, 1) + lane_of(squares, 2)
    return best - whole / (lane_of(total, 3) + _RIDGE), last, lean


@tuning_kernel
def grow_tree(
    bins: In2D[np.uint8],
    sizes: In1D[np.int64],
    is_ordered: In1D[np.int64],
    directions: In1D[np.int64],
    chances: In1D[np.float64],
    fewest_rows: int,
    seed: int,
    rows: Out1D[np.int64],
    lanes: Out1D[np.float64],
    gains: Out1D[np.float64],
) -> Array:
    """A tree for the `rows` and `lanes` of `draw_rows`, which it reorders. Each node tries each axis with its
    chance, and adds to the `gains` of the one that it takes."""
    tree, bounds = np.zeros((MOST_NODES, 4), np.uint16), np.zeros((MOST_NODES, 3), np.int64)
    sums, n_rows = np.empty(LANES * MOST_BINS), bins.shape[1]
    bounds[0, 1], size, node = len(rows), 1, -1
    while node + 1 < size < MOST_NODES:
        node += 1
        first, last, depth = bounds[node, 0], bounds[node, 1], bounds[node, 2]
        if depth == _DEEPEST or last - first < fewest_rows:
            continue
        total, best = splat(0.0), 0.0
        for draw in range(first, last):
            total = total + load(lanes, LANES * draw)
        for axis in range(len(sizes)):
            seed = int(np.int64(seed) * 6364136223846793005 + 1442695040888963407)
            if (seed >> 44 & 0xFFFFF) >= chances[axis] * 2**20:
                continue
            for at in range(sizes[axis] + 1):
                store(sums, LANES * at, splat(0.0))
            for draw in range(first, last):
                at = LANES * item(bins, axis * n_rows + item(rows, draw))
                store(sums, at, load(sums, at) + load(lanes, LANES * draw))
            # Missing cells, in bin 0, go now with the low numbers and now with the high.
            low = is_ordered[axis] & seed >> 43
            gain, high, lean = _best_test(sums, total, low, sizes[axis], float(is_ordered[axis]))
            gain *= 1 - _JITTER * (seed >> 32 & 0x3FF) / 1024
            if gain > best and lean * directions[axis] >= 0:
                best = gain
                tree[node, AXIS], tree[node, LOW], tree[node, HIGH] = (
                    axis,
                    low if is_ordered[axis] else high,
                    high,
                )
        if best < 1e-9:
            continue
        axis, low, high, middle = tree[node, AXIS], tree[node, LOW], tree[node, HIGH], first
        for draw in range(first, last):
            row, lane = item(rows, draw), load(lanes, LANES * draw)
            put(rows, draw, item(rows, middle))
            store(lanes, LANES * draw, load(lanes, LANES * middle))
            put(rows, middle, row)
            store(lanes, LANES * middle, lane)
            found = item(bins, axis * n_rows + row)
            middle += (found < low) | (found > high)
        gains[axis] += best
        tree[node, CHILD] = size
        bounds[size, 0], bounds[size, 1], bounds[size, 2] = first, middle, depth + 1
        bounds[size + 1, 0], bounds[size + 1, 1], bounds[size + 1, 2] = middle, last, depth + 1
        size += 2
    return tree[:size]


@tuning_kernel
def add_tree(
    tree: In2D[np.uint16],
    bins: In2D[np.uint8],
    directions: In1D[np.int64],
    chances: In2D[np.float64],
    labels: In1D[np.int32],
    weights: In1D[np.float64],
    ridge: float,
    rate: float,
    scores: Out2D[np.float64],
) -> Floats:
    """Add each leaf's Newton step to the scores. Returns the steps, classes by nodes, above their weights.

    A test on an axis with a direction sets a bound between all the leaves on its one side and its other.
    """
    (n_classes, n_rows), size = scores.shape, len(tree)
    values, sums, limits = np.zeros((n_classes + 1, size)), np.empty((size, 2)), np.empty((size, 2))
    leaves, unknown = np.empty(n_rows, np.uint8), np.zeros((len(bins), 2), np.uint16)
    for first in range(0, n_rows, _RUN):
        descend(bins, first, min(_RUN, n_rows - first), unknown, tree, leaves, first)
    for row in range(n_rows):
        values[n_classes, item(leaves, row)] += item(weights, row)
    for label in range(n_classes):
        for at in range(2 * size):
            put(sums, at, 0.0)
        for row in range(n_rows):
            chance, at = item(chances, label * n_rows + row), 2 * item(leaves, row)
            put(sums, at, item(sums, at) + item(weights, row) * ((item(labels, row) == label) - chance))
            put(sums, at + 1, item(sums, at + 1) + item(weights, row) * chance * (1 - chance))
        for node in range(size - 1, -1, -1):
            child = tree[node, CHILD]
            if child:
                sums[node, 0], sums[node, 1] = (
                    sums[child, 0] + sums[child + 1, 0],
                    sums[child, 1] + sums[child + 1, 1],
                )
            values[label, node] = rate * sums[node, 0] / (sums[node, 1] + ridge)
        limits[0, 0], limits[0, 1] = -1.0, 1.0
        for node in range(size):
            lowest, highest = limits[node, 0], limits[node, 1]
            values[label, node] = min(max(values[label, node], lowest), highest)
            child = tree[node, CHILD]
            if child:
                middle = min(max((values[label, child] + values[label, child + 1]) / 2, lowest), highest)
                for side in range(2):
                    # The rows that fail a test of a range have the higher numbers.
                    lean = directions[tree[node, AXIS]] * (1 - 2 * side)
                    limits[child + side, 0] = middle if lean > 0 else lowest
                    limits[child + side, 1] = middle if lean < 0 else highest
        for row in range(n_rows):
            at = label * n_rows + row
            put(scores, at, item(scores, at) + item(values, label * size + item(leaves, row)))
    return values


@tuning_kernel
def average_leaves(tree: In2D[np.uint16], weights: Out1D[np.float64], entries: Out2D[np.float64]) -> None:
    """Give each inner node the weight of the leaves below it, and the mean of their entries."""
    for node in range(len(tree) - 1, -1, -1):
        child = tree[node, CHILD]
        if child:
            weights[node] = weights[child] + weights[child + 1]
            for label in range(entries.shape[1]):
                total = (
                    weights[child] * entries[child, label] + weights[child + 1] * entries[child + 1, label]
                )
                entries[node, label] = total / weights[node]
