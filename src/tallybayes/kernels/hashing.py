"""A hash table of (key, number) slots.

Keys are hashes with the low bit set, so that 0 marks an empty slot. `key >> shift` is a key's first choice.
"""

import numpy as np

from tallybayes.arrays import Ints
from tallybayes.kernels.contracts import In1D, In2D, Out1D, Out2D
from tallybayes.kernels.jit import helper, kernel
from tallybayes.kernels.primitives import item, prefetch, put, shift_down

# The tables outgrow the cache, so slots are fetched this many keys before they are needed.
_AHEAD = 24
# A table with fewer slots is kept so sparse that a key nearly always has its first choice.
SPARSE_SLOTS = 2**17


@helper
def holds_other(held: int, key: int) -> bool:
    """Whether a slot is taken by another key, in one comparison, as two would often be mispredicted."""
    return (held ^ key) * (held & 1) != 0


@helper
def _slot_of(keys: Ints, index: int, slots: Ints, shift: int) -> int:
    """Where `keys[index]` is, or belongs, in the flattened table."""
    prefetch(slots, 2 * shift_down(item(keys, min(index + _AHEAD, len(keys) - 1)), shift))
    key = item(keys, index)
    slot: int = 2 * shift_down(key, shift)
    while holds_other(item(slots, slot), key):
        slot = (slot + 2) & (slots.size - 2)
    return slot


@helper
def _past_first_choices(keys: Ints, index: int, slots: Ints, shift: int, numbers: Ints) -> int:
    """In a sparse table, number the run of keys that lie in the slot of their first choice."""
    if len(slots) < SPARSE_SLOTS:
        while index < len(keys):
            slot = 2 * shift_down(item(keys, index), shift)
            if item(slots, slot) != item(keys, index):
                break
            put(numbers, index, item(slots, slot + 1))
            index += 1
    return index


@kernel(microseconds=lambda keys: 8 * len(keys))
def index_keys(keys: In1D[np.int64], slots: Out2D[np.int64], shift: int) -> None:
    for number in range(len(keys)):
        slot = _slot_of(keys, number, slots, shift)
        put(slots, slot, item(keys, number))
        put(slots, slot + 1, number)


@kernel
def enter_keys(
    keys: In1D[np.int64],
    first: int,
    slots: Out2D[np.int64],
    shift: int,
    size: int,
    numbers: Out1D[np.int32],
    fresh: Out1D[np.int64],
) -> tuple[int, int]:
    """Number the keys from `first` on, new ones from `size` on, until those fill `fresh` with their indices.

    Returns the index to go on from, and how many were new.
    """
    n_fresh, index = 0, _past_first_choices(keys, first, slots, shift, numbers)
    while index < len(keys):
        slot = _slot_of(keys, index, slots, shift)
        if item(slots, slot) == 0:
            if n_fresh == len(fresh):
                break
            put(slots, slot, item(keys, index))
            put(slots, slot + 1, size + n_fresh)
            put(fresh, n_fresh, index)
            n_fresh += 1
        put(numbers, index, item(slots, slot + 1))
        index = _past_first_choices(keys, index + 1, slots, shift, numbers)
    return index, n_fresh


@kernel
def find_keys(keys: In1D[np.int64], slots: In2D[np.int64], shift: int, numbers: Out1D[np.int32]) -> bool:
    """Write each key's number, or 0 if it has none. Returns whether all have one."""
    all_known, index = 1, _past_first_choices(keys, 0, slots, shift, numbers)
    while index < len(keys):
        slot = _slot_of(keys, index, slots, shift)
        put(numbers, index, item(slots, slot + 1))
        all_known &= item(slots, slot)
        index = _past_first_choices(keys, index + 1, slots, shift, numbers)
    return all_known == 1


@kernel
def find_runs(
    keys: In1D[np.int64], bounds: Out1D[np.int64], slots: In2D[np.int64], shift: int, numbers: Out1D[np.int32]
) -> None:
    """Write the numbers of the known keys alone, and move the `bounds` of each run of keys to match."""
    n_found, first = 0, bounds[0]
    for run in range(len(bounds) - 1):
        for index in range(first, bounds[run + 1]):
            slot = _slot_of(keys, index, slots, shift)
            put(numbers, n_found, item(slots, slot + 1))
            n_found += item(slots, slot) & 1
        first, bounds[run + 1] = bounds[run + 1], n_found


@kernel
def translate(numbers: Out1D[np.int32], codes: In1D[np.int32]) -> None:
    """Replace each number by its code."""
    for index in range(len(numbers)):
        put(numbers, index, item(codes, item(numbers, index)))
