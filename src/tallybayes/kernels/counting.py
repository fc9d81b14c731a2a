"""Adding rows to per-class statistics. Rows of weight 0 have the label -1 and are passed over."""

from typing import Any

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.kernels.cells import (
    Rule,
    count_of,
    counts_of,
    extended,
    is_bad,
    may_be_odd,
    no_extent,
)
from tallybayes.kernels.contracts import In1D, In2D, In3D, Out1D, Out2D, Out3D
from tallybayes.kernels.jit import helper, kernel
from tallybayes.kernels.primitives import (
    LANES,
    Lanes,
    Load,
    any_lane,
    bits_of,
    floats_of,
    item,
    keep,
    load,
    load_some,
    load_two,
    padded,
    prefetch,
    put,
    splat,
    store,
)

COMPLETE, GAPS, BAD_CELL = range(3)
CHECKSUM_MULTIPLIER = 0x9E3779B1
_LOW_HALF = 0xFFFFFFFF
_BITS_OF_2_TO_52 = 0x4330000000000000
_READ_AHEAD = 256
# Summing about a poor centre costs digits; this factor is the most to put up with.
_TOLERATED_LOSS = 1e4
# Columns whose sums stay in cache.
_MOMENT_TILE = 512


@helper
def checksum(values: Lanes) -> Lanes:
    """A 32-bit checksum of each value; `stats.moments` inverts it."""
    bits = bits_of(values + 0.0)  # -0.0 becomes 0.0
    mixed = (((bits ^ (bits >> 32)) & _LOW_HALF) * CHECKSUM_MULTIPLIER) & _LOW_HALF
    return floats_of((mixed ^ (mixed >> 16)) | _BITS_OF_2_TO_52) - 2.0**52


@helper
def _add_values(read: Load, values: Lanes, weight: float, at: int, sums: Floats) -> None:
    present, step = values == values, sums.shape[2]
    share, deviation = keep(present, weight), keep(present, values - read(sums, at))
    store(sums, at + step, read(sums, at + step) + share)
    store(sums, at + 2 * step, read(sums, at + 2 * step) + share * deviation)
    store(sums, at + 3 * step, read(sums, at + 3 * step) + share * deviation * deviation)
    store(sums, at + 4 * step, read(sums, at + 4 * step) + share * checksum(values))


def _add_moments_in_numpy(block: Floats, labels: Ints, weights: Floats, sums: Floats) -> None:
    counted, width = labels >= 0, padded(block.shape[1])
    values = np.pad(block[counted], ((0, 0), (0, width - block.shape[1])))
    present, labels, weights = values == values, labels[counted], weights[counted]
    share, deviation = keep(present, weights[:, None]), keep(present, values - sums[labels, 0, :width])
    terms = share, share * deviation, share * deviation * deviation, share * checksum(values)
    np.add.at(sums[:, 1:, :width], labels, np.stack(terms, axis=1))


@kernel(microseconds=lambda block: block.size / 2, in_numpy=_add_moments_in_numpy)
def add_moments(
    block: In2D[np.float64], labels: In1D[np.int32], weights: In1D[np.float64], sums: Out3D[np.float64]
) -> None:
    """`sums[class]` holds five rows, in whole lanes: a centre, which stays as given, then the weighted
    count, deviations from the centre, squared deviations and checksums."""
    n_rows, width = block.shape
    ahead = _READ_AHEAD if width <= _MOMENT_TILE else width
    for left in range(0, width, _MOMENT_TILE):
        right = min(left + _MOMENT_TILE, width)
        tail = right - right % (2 * LANES)
        for row in range(n_rows):
            if labels[row] < 0:
                continue
            weight, cell, at = weights[row], row * width, np.int64(labels[row]) * 5 * sums.shape[2]
            for column in range(left, tail, 2 * LANES):
                prefetch(block, cell + column + ahead)
                _add_values(load_two, load_two(block, cell + column), weight, at + column, sums)
            for column in range(tail, right, LANES):
                prefetch(block, cell + column + ahead)
                _add_values(load, load_some(block, cell + column, width - column), weight, at + column, sums)


@kernel(microseconds=lambda planes: planes.size)
def centre_moments(sums: In3D[np.float64], largest: float, planes: Out3D[np.float64]) -> tuple[bool, bool]:
    """Write the first four planes of `merge_moments` from the sums of `add_moments`. Returns whether
    centring left enough digits, and whether no mean or deviation can exceed `largest`."""
    is_precise = is_bounded = True
    for label in range(planes.shape[1]):
        for column in range(planes.shape[2]):
            count, deviations, squares = (
                sums[label, 1, column],
                sums[label, 2, column],
                sums[label, 3, column],
            )
            offset = deviations / count if count > 0 else 0.0
            mean, centred = sums[label, 0, column] + offset, squares - offset * deviations
            planes[0, label, column], planes[1, label, column] = count, mean
            planes[2, label, column] = 0.0 if centred < 0 else centred
            planes[3, label, column] = sums[label, 4, column]
            is_precise &= not squares > _TOLERATED_LOSS * max(centred, 0.0)
            is_bounded &= (abs(mean) <= largest) & (squares <= largest * largest)
    return is_precise, is_bounded


@kernel(microseconds=lambda other: other.size)
def merge_moments(into: Out3D[np.float64], classes: In1D[np.int64], other: In3D[np.float64]) -> None:
    """Pool (count, mean, squared deviations, checksums, peak count, peak squares) planes, class by class."""
    for source in range(len(classes)):
        target = classes[source]
        for column in range(into.shape[2]):
            added = other[0, source, column]
            if added == 0:
                continue
            held = into[0, target, column]
            share = added / (held + added)
            gap = other[1, source, column] - into[1, target, column]
            into[0, target, column] = held + added
            # Stepping from the heavier side keeps a light outlier from wiping out the mean's digits.
            if share <= 0.5:
                into[1, target, column] += gap * share
            else:
                into[1, target, column] = other[1, source, column] - gap * (held / (held + added))
            into[2, target, column] += other[2, source, column] + gap * (held * share) * gap
            into[3, target, column] += other[3, source, column]
            into[4, target, column] = max(into[4, target, column], other[4, source, column])
            into[5, target, column] = max(into[5, target, column], other[5, source, column])


@kernel
def add_sums(
    block: In2D[np.float64],
    labels: In1D[np.int32],
    weights: In1D[np.float64],
    rule: Rule,
    totals: Out2D[np.float64],
    gaps: Out2D[np.float64],
) -> int:
    """Add weighted counts to `totals`, and the weight of missing cells to `gaps`; say what was met."""
    n_rows, width = block.shape
    met = COMPLETE
    for row in range(n_rows):
        if labels[row] < 0:
            continue
        weight = splat(weights[row])
        at, extent = int(labels[row]) * totals.shape[1], no_extent()
        for column in range(0, width, LANES):
            prefetch(block, row * width + column + _READ_AHEAD)
            values = load_some(block, row * width + column, width - column)
            store(totals, at + column, load(totals, at + column) + weight * counts_of(values, rule))
            extent = extended(extent, values)
        if may_be_odd(extent, rule):
            for column in range(0, width, LANES):
                values = load_some(block, row * width + column, width - column)
                if any_lane(is_bad(values, rule)):
                    return BAD_CELL
                store(gaps, at + column, load(gaps, at + column) + keep(values != values, weight))
                met = GAPS if any_lane(values != values) else met
    return met


@helper
def _add_cell(value: float, weight: float, rule: Rule, at: Any, totals: Floats, gaps: Floats) -> int:
    if (value >= 0) & (value <= rule[1]):
        put(totals, at, item(totals, at) + weight * count_of(value, rule))
    elif value != value:
        put(gaps, at, item(gaps, at) + weight)
        return GAPS
    elif is_bad(value, rule):
        return BAD_CELL
    return COMPLETE  # a threshold is never negative, so a value below 0 counts nothing


@kernel(microseconds=lambda values, labels: 4 * (len(values) + len(labels)))
def add_sparse_sums(
    starts: In1D[np.int64],
    columns: In1D[np.int32],
    values: In1D[np.float64],
    order: In1D[np.int64],
    labels: In1D[np.int32],
    weights: In1D[np.float64],
    rule: Rule,
    totals: Out2D[np.float64],
    gaps: Out2D[np.float64],
) -> int:
    """`add_sums` for compressed rows, visited in an `order` that keeps one class's totals in cache."""
    width, met, last = totals.shape[1], COMPLETE, len(order) - 1
    for position in range(len(order)):
        row, soon, later = (
            item(order, position),
            item(order, min(position + 2, last)),
            item(order, min(position + 16, last)),
        )
        if item(labels, row) < 0:
            continue
        weight, at, ahead = item(weights, row), np.int64(item(labels, row)) * width, item(starts, later)
        for entry in range(ahead, min(item(starts, later + 1) + 7, ahead + _READ_AHEAD), 8):
            prefetch(columns, entry)
            prefetch(values, entry)
        for entry in range(item(starts, soon), item(starts, soon + 1)):
            prefetch(totals, at + item(columns, entry))
        for entry in range(item(starts, row), item(starts, row + 1)):
            column = np.int64(item(columns, entry))
            if not 0 <= column < width:
                return BAD_CELL
            met = max(met, _add_cell(item(values, entry), weight, rule, at + column, totals, gaps))
    return met


def _add_codes_in_numpy(codes: Ints, labels: Ints, weights: Floats, counts: Floats) -> None:
    counted = labels >= 0
    np.add.at(counts, (codes[counted], labels[counted, None]), weights[counted, None])


@kernel(microseconds=lambda codes: codes.size / 2, in_numpy=_add_codes_in_numpy)
def add_codes(
    codes: In2D[np.int32], labels: In1D[np.int32], weights: In1D[np.float64], counts: Out2D[np.float64]
) -> None:
    """Add each row's weight to `counts[code, class]` for every code in the row."""
    n_rows, width = codes.shape
    n_classes = counts.shape[1]
    for row in range(n_rows):
        label, weight = np.int64(labels[row]), weights[row]
        if label >= 0:
            for entry in range(row * width, (row + 1) * width):
                at = np.int64(item(codes, entry)) * n_classes + label
                put(counts, at, item(counts, at) + weight)


def _add_rows_in_numpy(into: Floats, rows: Ints, classes: Ints, counts: Floats) -> None:
    np.add.at(into, (rows[:, None], classes), counts[: len(rows)])


@kernel(microseconds=lambda counts: counts.size / 10, in_numpy=_add_rows_in_numpy)
def add_rows(
    into: Out2D[np.float64], rows: In1D[np.int32], classes: In1D[np.int64], counts: In2D[np.float64]
) -> None:
    """Add `counts[i, k]` to `into[rows[i], classes[k]]`."""
    for source in range(len(rows)):
        first = np.int64(item(rows, source)) * into.shape[1]
        for index in range(len(classes)):
            at = first + item(classes, index)
            put(into, at, item(into, at) + item(counts, source * len(classes) + index))


@kernel(microseconds=lambda labels: len(labels))
def renumber_labels(
    labels: Out1D[np.int32],
    numbers: In1D[np.int32],
    weights: In1D[np.float64],
    totals: Out1D[np.float64],
    firsts: Out1D[np.int64],
) -> None:
    """Replace each label by `numbers[label]`, noting each class's weight and one of its rows."""
    for row in range(len(labels)):
        label = item(numbers, labels[row]) if weights[row] > 0 else -1
        labels[row] = label
        if label >= 0:
            put(totals, label, item(totals, label) + weights[row])
            if item(firsts, label) < 0:
                put(firsts, label, row)
