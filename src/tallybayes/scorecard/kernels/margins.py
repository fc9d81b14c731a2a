"""Learning a slope for each (word, class) pair, by dual coordinate descent on the squared hinge loss.

Four models learn at once, one to a lane: lane f goes without fold f, and the last has every row.
Documents are compressed rows of word numbers; word w has the pairs from `pair_starts[w]` on.
"""

import math

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.kernels.contracts import In1D, In2D, Out1D, Out2D, Out4D
from tallybayes.kernels.jit import helper, kernel, tuning_kernel
from tallybayes.kernels.primitives import LANES, item, load, prefetch, put, store

FOLDS = LANES - 1
# A count below this is rounding error.
DUST = 1e-9
_SMOOTHING = 0.1
# On the scale where a typical document has a squared norm of 1: the dual's diagonal and a constant feature.
_RIDGE, _INTERCEPT = 0.5, 0.1


@kernel
def add_at_pairs(
    words: In1D[np.int32],
    labels: In1D[np.int32],
    amounts: In1D[np.float64],
    pair_starts: In1D[np.int64],
    classes: In1D[np.int32],
    totals: Out1D[np.float64],
) -> None:
    """Add each amount to its (word, label) pair, if there is one."""
    for index in range(len(words)):
        prefetch(pair_starts, words[min(index + 32, len(words) - 1)])
        prefetch(classes, pair_starts[words[min(index + 16, len(words) - 1)]])
        for pair in range(pair_starts[words[index]], pair_starts[words[index] + 1]):
            put(totals, pair, item(totals, pair) + amounts[index] * (item(classes, pair) == labels[index]))


@tuning_kernel
def prior_variances(
    pair_starts: In1D[np.int64],
    classes: In1D[np.int32],
    counts: In2D[np.float64],
    base: In2D[np.float64],
    documents: In1D[np.float64],
) -> Floats:
    """Per pair, a lane of zero slopes and a lane of how far each may stray: its word's inverse document
    frequency times the size of its log count ratio. `counts` is lanes by pairs; `base`, lanes by classes."""
    table = np.zeros((len(classes), 2 * LANES))
    for lane in range(LANES):
        for word in range(len(pair_starts) - 1):
            total = 0.0
            for pair in range(pair_starts[word], pair_starts[word + 1]):
                total += counts[lane, pair]
            rarity = 1 + math.log((documents[lane] + 1) / (total + 1)) if total > DUST else 0.0
            for pair in range(pair_starts[word], pair_starts[word + 1]):
                count = counts[lane, pair]
                if count > DUST:
                    ratio = math.log((count + _SMOOTHING) / (total - count + _SMOOTHING))
                    table[pair, LANES + lane] = rarity * abs(ratio - base[lane, classes[pair]])
    return table


def ratio_base(class_totals: Array, n_words: int) -> Floats:
    """The log count ratio of a word that says nothing, lanes by classes."""
    others = class_totals.sum(axis=1, keepdims=True) - class_totals
    return np.asarray(
        np.log((class_totals + _SMOOTHING * n_words + DUST) / (others + _SMOOTHING * n_words + DUST))
    )


@helper
def _locate(
    words: Ints, first: int, size: int, pair_starts: Ints, classes: Ints, table: Floats, spans: Ints
) -> None:
    """Where each word's pairs lie. Looked up apart from their use, the cache misses overlap."""
    for index in range(size):
        word = item(words, first + index)
        put(spans, 2 * index, item(pair_starts, word))
        put(spans, 2 * index + 1, item(pair_starts, word + 1))
    for index in range(size):
        prefetch(table, item(spans, 2 * index) * table.shape[1])
        prefetch(classes, item(spans, 2 * index))


@tuning_kernel
def learn_slopes(
    visits: In1D[np.int64],
    starts: In1D[np.int64],
    words: In1D[np.int32],
    labels: In1D[np.int32],
    weights: In2D[np.float64],
    pair_starts: In1D[np.int64],
    classes: In1D[np.int32],
    table: Out2D[np.float64],
    spans: Out1D[np.int64],
    intercepts: Out2D[np.float64],
) -> None:
    """Each class against the rest. `weights` is rows by lanes; `intercepts`, classes by lanes."""
    n_classes = len(intercepts)
    duals = np.zeros((len(labels), n_classes, LANES), np.float32)
    sums, steps = np.zeros((n_classes, 2 * LANES)), np.zeros((n_classes, LANES))
    for row in visits:
        size = starts[row + 1] - starts[row]
        scale, moved = 1 / math.sqrt(max(size, 1)), False
        _locate(words, starts[row], size, pair_starts, classes, table, spans)
        for index in range(size):
            for pair in range(item(spans, 2 * index), item(spans, 2 * index + 1)):
                at = item(classes, pair) * 2 * LANES
                store(sums, at, load(sums, at) + load(table, 2 * LANES * pair))
                store(sums, at + LANES, load(sums, at + LANES) + load(table, 2 * LANES * pair + LANES))
        for label in range(n_classes):
            sign = 1.0 if label == labels[row] else -1.0
            for lane in range(LANES):
                step = 0.0
                if weights[row, lane] > 0:
                    ridge, dual = _RIDGE / weights[row, lane], duals[row, label, lane]
                    gap = 1 - sign * (scale * sums[label, lane] + intercepts[label, lane]) - ridge * dual
                    step = max(-dual, gap / (scale * scale * sums[label, LANES + lane] + _INTERCEPT + ridge))
                    duals[row, label, lane] += step
                    intercepts[label, lane] += sign * step * _INTERCEPT
                    moved |= step != 0
                steps[label, lane], sums[label, lane], sums[label, LANES + lane] = sign * step * scale, 0, 0
        for index in range(size if moved else 0):
            for pair in range(item(spans, 2 * index), item(spans, 2 * index + 1)):
                at = 2 * LANES * pair
                store(
                    table,
                    at,
                    load(table, at) + load(table, at + LANES) * load(steps, item(classes, pair) * LANES),
                )


@kernel(microseconds=lambda rows, starts, sums: 10 * sums.shape[2] * (starts[rows + 1] - starts[rows]).sum())
def sum_parts(
    rows: In1D[np.int64],
    starts: In1D[np.int64],
    words: In1D[np.int32],
    pair_starts: In1D[np.int64],
    classes: In1D[np.int32],
    parts: In2D[np.float64],
    is_phrase: In1D[np.bool_],
    spans: Out1D[np.int64],
    sums: Out4D[np.float64],
) -> None:
    """Add up each pair's lane of `parts` in `sums[position in rows, phrase or not, class]`."""
    for position, row in enumerate(rows):
        size = starts[row + 1] - starts[row]
        _locate(words, starts[row], size, pair_starts, classes, parts, spans)
        for index in range(size):
            first = (2 * position + is_phrase[item(words, starts[row] + index)]) * sums.shape[2]
            for pair in range(item(spans, 2 * index), item(spans, 2 * index + 1)):
                at = (first + item(classes, pair)) * LANES
                store(sums, at, load(sums, at) + load(parts, pair * LANES))


@tuning_kernel
def solve_nonnegative(
    hessian: In2D[np.float64], gradient: Out1D[np.float64], weights: Out1D[np.float64]
) -> None:
    """Solve a Newton step by coordinate descent, in place. The weights stay at least 0."""
    for _ in range(100):
        progress = 0.0
        for term in range(len(weights)):
            move = max(gradient[term] / hessian[term, term], -weights[term])
            if move != 0:
                weights[term] += move
                progress += move * move * hessian[term, term]
                for other in range(len(weights)):
                    gradient[other] -= move * hessian[term, other]
        if progress < 1e-4:
            break
