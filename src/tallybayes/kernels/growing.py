"""Growing a tree that separates rows' own classes from the rivals that the model confuses them with."""

from typing import Any

import numpy as np

from tallybayes.arrays import Array, Ints
from tallybayes.kernels.contracts import In1D, In2D, Out1D, Out2D, Out3D
from tallybayes.kernels.grid import (
    CHILD,
    COLUMN,
    DEEPEST,
    DEPTH,
    LAST_TREE_BIN,
    LEAF,
    LOW,
    NODE_FIELDS,
    PARENT,
    SPAN,
)
from tallybayes.kernels.jit import helper, tuning_kernel
from tallybayes.kernels.primitives import item, put

# A node tries this many random tests, then more on the best one's column, each on so many draws.
_CANDIDATES, _REFINEMENTS, _NODE_DRAWS = 14, 6, 256
_ROW, _OWN, _RIVAL = range(3)
_LCG_MULTIPLIER, _LCG_STEP = np.int64(6364136223846793005), np.int64(1442695040888963407)


@helper
def _passes(value: Any, low: Any, span: Any) -> Any:
    return np.uint8(value - low) <= span


@helper
def _look_at(
    draws: Array, mass: Array, first: int, last: int, some: Array, weights: Array, slots: Ints, totals: Array
) -> tuple[int, int]:
    """Copy evenly spaced draws to `some`, and count them and the classes among them. Those classes are
    renumbered: entry 2c of `totals` is the mass of class c as a label, and 2c + 1 as a rival."""
    n_some = n_classes = 0
    for label in range(len(slots)):
        slots[label], totals[2 * label], totals[2 * label + 1] = -1, 0, 0
    for draw in range(first, last, (last - first + _NODE_DRAWS - 1) // _NODE_DRAWS):
        some[_ROW, n_some], weights[n_some] = draws[draw, _ROW], mass[draw]
        for role in (_OWN, _RIVAL):
            if slots[draws[draw, role]] < 0:
                slots[draws[draw, role]] = n_classes
                n_classes += 1
            some[role, n_some] = 2 * slots[draws[draw, role]] + role - _OWN
            totals[some[role, n_some]] += mass[draw]
        n_some += 1
    return n_some, n_classes


@helper
def _gain(
    bins: Array,
    low: Any,
    span: Any,
    some: Array,
    weights: Array,
    n_some: int,
    n_classes: int,
    totals: Array,
    sides: Array,
) -> Any:
    """How well a test parts labels from rivals; -1 if it sends every draw one way."""
    n_passed, half = 0, len(sides) // 2
    if n_classes == 2:  # the same sums, without scattered writes
        both = first = np.float32(0)
        for draw in range(n_some):
            passes = _passes(item(bins, item(some, draw)), low, span)
            n_passed += passes
            both += item(weights, draw) * np.float32(passes)
            first += item(weights, draw) * np.float32(passes & (item(some, _NODE_DRAWS + draw) == 0))
        sides[half], sides[half + 1], sides[half + 2], sides[half + 3] = (
            first,
            both - first,
            both - first,
            first,
        )
    else:
        for entry in range(2 * n_classes):
            put(sides, half + entry, 0)
        for draw in range(n_some):
            passes = _passes(item(bins, item(some, draw)), low, span)
            n_passed += passes
            for role in (_OWN, _RIVAL):
                at = passes * half + item(some, role * _NODE_DRAWS + draw)
                put(sides, at, item(sides, at) + item(weights, draw))
    if n_passed == 0 or n_passed == n_some:
        return np.float32(-1)
    gain = np.float32(0)
    for entry in range(0, 2 * n_classes, 2):
        own, rival = item(sides, half + entry), item(sides, half + entry + 1)
        gain += own * own / (own + rival + np.float32(1))
        own, rival = item(totals, entry) - own, item(totals, entry + 1) - rival
        gain += own * own / (own + rival + np.float32(1))
    return gain


@helper
def _is_pure(draws: Array, first: int, last: int) -> bool:
    draw = first + 1
    while draw < last and item(draws, 3 * draw + _OWN) == item(draws, 3 * first + _OWN):
        draw += 1
    return draw == last


@helper
def _partition(bins: Array, low: Any, span: Any, draws: Array, mass: Array, first: int, last: int) -> int:
    """Move the draws that fail a test before those that pass, and return where they meet."""
    middle = first
    for draw in range(first, last):
        fails = not _passes(item(bins, item(draws, 3 * draw)), low, span)
        for role in range(3):
            moved = item(draws, 3 * middle + role)
            put(draws, 3 * middle + role, item(draws, 3 * draw + role))
            put(draws, 3 * draw + role, moved)
        mass[draw], mass[middle] = mass[middle], mass[draw]
        middle += fails
    return middle


@tuning_kernel
def grow_tree(
    bins: In2D[np.uint8],
    is_category: In1D[np.bool_],
    has_gaps: In1D[np.bool_],
    allowed: In1D[np.int64],
    draws: Out2D[np.uint32],
    mass: Out1D[np.float32],
    n_classes: int,
    seed: int,
) -> Array:
    """A tree, level by level. `bins` is columns by rows; `draws`, of (row, label, rival), is reordered."""
    tree = np.zeros((2 * len(draws) + 1, NODE_FIELDS), np.uint16)
    bounds, slots = np.zeros((len(tree), 2), np.int64), np.zeros(n_classes, np.int64)
    some, weights = np.zeros((3, _NODE_DRAWS), np.uint32), np.zeros(_NODE_DRAWS, np.float32)
    totals, sides = np.zeros(2 * n_classes, np.float32), np.zeros(4 * n_classes, np.float32)
    bounds[0, 1], size, node = len(draws), 1, -1
    while node + 1 < size:
        node += 1
        first, last = bounds[node, 0], bounds[node, 1]
        tree[node, LOW], tree[node, CHILD] = LEAF, node
        if last - first < 2 or tree[node, DEPTH] == DEEPEST or _is_pure(draws, first, last):
            continue
        n_some, n_present = _look_at(draws, mass, first, last, some, weights, slots, totals)
        best, best_column, best_low, best_span, tried = np.float32(-1), 0, 0, 0, 0
        # A few draws can be parted in only a few ways.
        n_candidates = min(_CANDIDATES, n_some + 1)
        n_tries = n_candidates + min(_REFINEMENTS, n_some // 3)
        for _ in range(3 * n_tries):
            seed = seed * _LCG_MULTIPLIER + _LCG_STEP  # type: ignore[assignment]
            column = (
                best_column if tried >= n_candidates else allowed[(seed >> 24 & 0xFFFF) * len(allowed) >> 16]
            )
            low, span = int(bins[column, some[_ROW, (seed >> 40 & 0xFFFF) * n_some >> 16]]), 0
            if not is_category[column]:
                # Missing cells, in bin 0, go with the low values in one form and fail in the other.
                low, span = (0, low) if seed < 0 else (low, LAST_TREE_BIN - low)
            elif low == LAST_TREE_BIN:
                continue
            gain = _gain(
                bins[column], np.uint8(low), np.uint8(span), some, weights, n_some, n_present, totals, sides
            )
            if gain > best:
                best, best_column, best_low, best_span = gain, column, low, span
            tried += gain >= 0
            if tried == n_tries:
                break
        if tried == 0:
            continue
        middle = _partition(
            bins[best_column], np.uint8(best_low), np.uint8(best_span), draws, mass, first, last
        )
        failed, passed = (first, middle), (middle, last)
        if not (is_category[best_column] or has_gaps[best_column]):
            # Nothing was learned about missing cells here, so they fail the test, and so does the majority.
            cut, (lows, highs) = (
                (best_span + 1, (passed, failed)) if best_low == 0 else (best_low, (failed, passed))
            )
            if lows[1] - lows[0] > highs[1] - highs[0]:
                best_low, best_span, failed, passed = cut, LAST_TREE_BIN - cut, lows, highs
            else:
                best_low, best_span, failed, passed = 1, cut - 2, highs, lows
        tree[node, COLUMN], tree[node, LOW], tree[node, SPAN], tree[node, CHILD] = (
            best_column,
            best_low,
            best_span,
            size,
        )
        for start, stop in (failed, passed):
            bounds[size, 0], bounds[size, 1] = start, stop
            tree[size, PARENT], tree[size, DEPTH] = node, tree[node, DEPTH] + 1
            size += 1
    return tree[:size]


@tuning_kernel
def add_held_out(
    tree: In2D[np.uint16],
    others: In2D[np.float32],
    own: In2D[np.float32],
    rows: In1D[np.int64],
    leaves: In1D[np.int32],
    labels: In1D[np.int32],
    features: Out3D[np.float32],
) -> None:
    """Add to `features[band, row]` what each band of depths on a row's path says, leaving the row out."""
    band_depth = DEEPEST // len(features)
    tops = np.zeros(len(tree), np.int64)  # where each node's band begins
    for node in range(1, len(tree)):
        tops[node] = (
            tree[node, PARENT] if (tree[node, DEPTH] - 1) % band_depth == 0 else tops[tree[node, PARENT]]
        )
    n_classes = features.shape[2]
    for row in rows:
        node, label = item(leaves, row), labels[row]
        band = (tree[node, DEPTH] - 1) // band_depth
        while node:
            above = tops[node]
            at, below, over = (
                (band * features.shape[1] + row) * n_classes,
                node * n_classes,
                above * n_classes,
            )
            corrected = item(features, at + label) + item(own, below + label) - item(own, over + label)
            for other in range(n_classes):
                put(
                    features,
                    at + other,
                    item(features, at + other) + item(others, below + other) - item(others, over + other),
                )
            put(features, at + label, corrected)
            node, band = above, band - 1
