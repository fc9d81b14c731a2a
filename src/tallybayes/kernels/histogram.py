"""Counting numbers under keys that grow coarser as they grow many, as DDSketch and HdrHistogram do.

A number's key is its place among all floats, less the low bits that its column has dropped. Each column
has a hash table of its own: `slots` lead to *entries* in `keys` and `counts`. Entry 0 matches no key,
and its counts mean nothing.
"""

from typing import Any

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.kernels.contracts import In1D, In2D, In3D, Out1D, Out2D, Out3D
from tallybayes.kernels.gather import GOLDEN_STEP
from tallybayes.kernels.jit import helper, kernel
from tallybayes.kernels.primitives import item, prefetch, put

# The fields of a column's `status`.
SIZE, SHIFT, HAS_FRACTION = range(3)
NO_KEY = np.int64(2**63 - 1)

# The rows of `windows` and of `units`.
WINDOW_SHIFT, LOWEST, FIRST_ENTRY = range(3)
SCALE, OFFSET = range(2)

# A histogram's slots, keys, counts and status.
Table = tuple[Array, Ints, Floats, Ints]
# The most keys that a column keeps, and the most that one of whole numbers keeps exact.
Limits = tuple[int, int]


@helper
def key_of_bits(bits: Any) -> Any:
    """The exact key of a float's bits. Less 1, so that a round number ends a key's range and is in it."""
    sign = bits >> 63
    return ((bits & NO_KEY) ^ sign) - sign - 1


@helper
def _key_of(value: float) -> Any:
    return key_of_bits(np.float64(value).view(np.int64))


@helper
def _first_slot(key: Any, mask: int) -> Any:
    return ((key + (key >> 32)) * GOLDEN_STEP >> 40 & 0xFFFFFF) * (mask + 1) >> 24


@helper
def _slot_of(table: Table, column: int, key: Any, dropped: int) -> Any:
    """The slot that leads to a key, or else the free one for it, once stored keys lose `dropped` bits."""
    slots, keys, _, _ = table
    mask = slots.shape[1] - 1
    slot = _first_slot(key, mask)
    while slots[column, slot] and keys[column, slots[column, slot]] >> dropped != key:
        slot = (slot + 1) & mask
    return slot


@helper
def _clear(slots: Array, column: int) -> None:
    for slot in range(slots.shape[1]):
        put(slots, column * slots.shape[1] + slot, 0)


@helper
def _would_fit(table: Table, column: int, dropped: int, most: int) -> bool:
    """Whether dropping so many bits leaves at most `most` keys. It spoils the slots."""
    slots, keys, _, status = table
    _clear(slots, column)
    for entry in range(1, status[column, SIZE] + 1):
        slot = _slot_of(table, column, keys[column, entry] >> dropped, dropped)
        if not slots[column, slot]:
            slots[column, slot], most = entry, most - 1
            if most < 0:
                return False
    return True


@helper
def _drop_bits(table: Table, column: int, dropped: int) -> None:
    slots, keys, counts, status = table
    _clear(slots, column)
    size = 0
    for entry in range(1, status[column, SIZE] + 1):
        key = keys[column, entry] >> dropped
        slot = _slot_of(table, column, key, 0)
        if not slots[column, slot]:
            size += 1
            slots[column, slot], keys[column, size] = size, key
        for label in range(counts.shape[2]):
            count, counts[column, entry, label] = counts[column, entry, label], 0.0
            counts[column, slots[column, slot], label] += count
    status[column, SIZE] = size
    status[column, SHIFT] += dropped


@helper
def _is_too_full(status: Ints, column: int, limits: Limits) -> Any:
    is_whole = status[column, SHIFT] == 0 and not status[column, HAS_FRACTION]
    return status[column, SIZE] > (limits[1] if is_whole else limits[0])


@helper
def _keep_within(table: Table, column: int, limits: Limits) -> None:
    """Drop the fewest bits that bring a column within its limit."""
    status = table[3]
    if _is_too_full(status, column, limits):
        # Once coarse, a column seldom has to drop more than a bit at a time.
        too_few, enough, tried = 0, 63 - status[column, SHIFT], 1 if status[column, SHIFT] else 44
        while enough - too_few > 1:
            if _would_fit(table, column, tried, limits[0]):
                enough = tried
            else:
                too_few = tried
            tried = (too_few + enough) // 2
        _drop_bits(table, column, enough)


@helper
def _entry_of(table: Table, column: int, key: Any) -> Any:
    """A key's entry, which is made if it is new."""
    slots, keys, _, status = table
    slot = _slot_of(table, column, key, 0)
    if not slots[column, slot]:
        status[column, SIZE] += 1
        slots[column, slot], keys[column, status[column, SIZE]] = status[column, SIZE], key
    return slots[column, slot]


@helper
def _place_in_windows(
    block: Floats, first: int, size: int, window_counts: Floats, windows: Ints, units: Floats, work: Ints
) -> Any:
    """Write where the counts of `size` cells begin, and return how many lie outside their windows. Those
    get the place 0. It runs in vector lanes."""
    n_keys, n_classes, n_outside = window_counts.shape[1] // 2 - 1, np.int32(window_counts.shape[2]), 0
    for at in range(size):
        value, scale, offset = item(block, first + at), units[SCALE, at], units[OFFSET, at]
        moved = value * scale + offset
        key = _key_of(moved) >> windows[WINDOW_SHIFT, at]
        sign = key >> 63
        place = (key ^ sign) - windows[LOWEST, at]
        is_inside = (place >= 0) & (place < n_keys) & ((moved - offset) / scale == value)
        entry = windows[FIRST_ENTRY, at] + (1 if value == 0 else 2 + place + (sign & n_keys))
        is_placed = is_inside | (value == 0)
        put(work, at, np.int32(entry) * n_classes if is_placed else 0)
        n_outside += (value == value) & (not is_placed)
    return n_outside


@helper
def _count_by_hash(
    table: Table, column: int, value: float, label: Any, weight: float, limits: Limits
) -> None:
    slots, keys, counts, status = table
    key, mask = _key_of(value) >> item(status, column * 3 + SHIFT), slots.shape[1] - 1
    entry = column * keys.shape[1] + item(slots, column * (mask + 1) + _first_slot(key, mask))
    if item(keys, entry) == key:
        put(counts, entry * counts.shape[2] + label, item(counts, entry * counts.shape[2] + label) + weight)
    elif value == value:
        status[column, HAS_FRACTION] |= value != np.floor(value)
        counts[column, _entry_of(table, column, key), label] += weight
        _keep_within(table, column, limits)


@kernel(microseconds=lambda block: 20 * block.size)
def count_in_windows(
    block: In2D[np.float64],
    labels: In1D[np.int32],
    weights: In1D[np.float64],
    windows: In2D[np.int64],
    units: In2D[np.float64],
    work: Out1D[np.int32],
    window_counts: Out3D[np.float64],
    limits: Limits,
    slots: Out2D[np.int32],
    keys: Out2D[np.int64],
    counts: Out3D[np.float64],
    status: Out2D[np.int64],
) -> int:
    """Count a block in its columns' *windows*, runs of keys that need no search, and the cells outside
    them in tables with all the room that `limits` allow. `windows` and `units` repeat for a few rows.
    Returns the number of cells outside.

    A window has an entry that is not used, one for 0, then a run of positive keys and their negatives.
    An exact column is scaled to whole numbers, which an offset of about 2 ** 52 makes neighbouring floats.
    """
    table, (n_rows, width), all_outside = (slots, keys, counts, status), block.shape, 0
    for top in range(0, n_rows, len(work) // width):
        height = min(len(work) // width, n_rows - top)
        n_outside = _place_in_windows(block, top * width, height * width, window_counts, windows, units, work)
        all_outside += n_outside
        for ahead in range(top * width, (top + height) * width, 8):
            prefetch(block, ahead + 2 * len(work))
        for row in range(height):
            label, weight = np.int64(item(labels, top + row)), item(weights, top + row)
            for cell in range(row * width, (row + 1) * width if label >= 0 else 0):
                at = item(work, cell) + label
                put(window_counts, at, item(window_counts, at) + weight)
        for row in range(top, top + height if n_outside else top):
            for column in range(width if labels[row] >= 0 else 0):
                if item(work, (row - top) * width + column) == 0:
                    value = item(block, row * width + column)
                    _count_by_hash(table, column, value, item(labels, row), item(weights, row), limits)
    return all_outside


@kernel(
    microseconds=lambda other_counts, other_status: other_status[:, SIZE].sum() * (8 + other_counts.shape[2])
)
def add_histogram(
    other_keys: In2D[np.int64],
    other_counts: In3D[np.float64],
    other_status: In2D[np.int64],
    classes: In1D[np.int64],
    limits: Limits,
    slots: Out2D[np.int32],
    keys: Out2D[np.int64],
    counts: Out3D[np.float64],
    status: Out2D[np.int64],
) -> None:
    """Add another's counts, to tables that have room for one key over their limit, or for all."""
    table = slots, keys, counts, status
    for column in range(len(keys)):
        status[column, HAS_FRACTION] |= other_status[column, HAS_FRACTION]
        if other_status[column, SHIFT] > status[column, SHIFT]:
            _drop_bits(table, column, other_status[column, SHIFT] - status[column, SHIFT])
        _keep_within(table, column, limits)
        for source in range(1, other_status[column, SIZE] + 1):
            total = 0.0
            for label in range(len(classes)):
                total += other_counts[column, source, label]
            if total == 0:
                continue
            key = other_keys[column, source] >> (status[column, SHIFT] - other_status[column, SHIFT])
            size, entry = status[column, SIZE], _entry_of(table, column, key)
            for label in range(len(classes)):
                counts[column, entry, classes[label]] += other_counts[column, source, label]
            if entry > size:
                _keep_within(table, column, limits)


@kernel(microseconds=lambda status: 5 * status[:, SIZE].sum())
def index_histogram(keys: In2D[np.int64], status: In2D[np.int64], slots: Out2D[np.int32]) -> None:
    """Fill empty slots."""
    mask = slots.shape[1] - 1
    for column in range(len(keys)):
        for entry in range(1, status[column, SIZE] + 1):
            slot = _first_slot(keys[column, entry], mask)
            while slots[column, slot]:
                slot = (slot + 1) & mask
            slots[column, slot] = entry
