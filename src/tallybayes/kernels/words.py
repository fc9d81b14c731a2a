"""Numbering and counting n-grams.

A vocabulary's hash table has (key, number) slots. Keys are fingerprints with the low bit set, so that
0 marks an empty slot.
"""

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.kernels.jit import Input, helper, kernel
from tallybayes.kernels.primitives import item, peek, prefetch, put
from tallybayes.kernels.tokens import holds_other

# The tables outgrow the cache, so slots are fetched this many keys before they are needed.
_AHEAD = 24


@helper
def _slot_of(keys: Ints, index: int, slots: Ints) -> int:
    """Where `keys[index]` is, or belongs, in the flattened table."""
    mask = 2 * len(slots) - 2
    prefetch(slots, item(keys, min(index + _AHEAD, len(keys) - 1)) & mask)
    key = item(keys, index)
    slot: int = key & mask
    while holds_other(item(slots, slot), key):
        slot = (slot + 2) & mask
    return slot


@kernel
def index_words(keys: Input, slots: Ints) -> None:
    for number in range(len(keys)):
        slot = _slot_of(keys, number, slots)
        put(slots, slot, keys[number])
        put(slots, slot + 1, number)


@kernel
def enter_words(keys: Input, slots: Ints, size: int, numbers: Ints, fresh: Ints) -> int:
    """Number the keys, new ones from `size` on. Lists those by index in `fresh`, and returns how many."""
    n_fresh = 0
    for index in range(len(keys)):
        slot = _slot_of(keys, index, slots)
        # An empty slot holds the number 0; whether a word is new cannot be predicted, so there is no branch.
        is_new = 1 - (item(slots, slot) & 1)
        number = item(slots, slot + 1) + is_new * (size + n_fresh)
        put(slots, slot + 1, number)
        put(slots, slot, item(keys, index))
        put(numbers, index, number)
        put(fresh, n_fresh, index)
        n_fresh += is_new
    return n_fresh


@kernel
def append_spellings(spans: Input, ends: Ints, spellings: Array) -> None:
    """Copy each span to `spellings`, from `ends[0]` on, and write where it ends."""
    for word in range(len(spans)):
        address, length, end = item(spans, 2 * word), item(spans, 2 * word + 1), item(ends, word)
        for offset in range(length):
            put(spellings, end + offset, peek(address + offset, np.uint8))
        put(ends, word + 1, end + length)


@kernel
def find_words(keys: Input, bounds: Ints, slots: Input, numbers: Ints) -> None:
    """Write the numbers of the known keys, and move each document's `bounds` to match."""
    n_found, first = 0, bounds[0]
    for document in range(len(bounds) - 1):
        for index in range(first, bounds[document + 1]):
            slot = _slot_of(keys, index, slots)
            put(numbers, n_found, item(slots, slot + 1))
            n_found += item(slots, slot) & 1
        first, bounds[document + 1] = bounds[document + 1], n_found


@kernel
def count_words(
    numbers: Input,
    bounds: Ints,
    labels: Ints,
    weights: Input,
    running: Floats,
    progress: Ints,
    words: Ints,
    classes: Ints,
    counts: Floats,
) -> None:
    """Count documents that come class by class into (word, class, count) pairs.

    `running` holds the counts of the class in hand until a document of another class, or of -1, settles
    them. `progress` is the number of pairs listed, the number settled, and that class.
    """
    listed, settled, label = progress[0], progress[1], progress[2]
    for document in range(len(labels)):
        if labels[document] != label:
            for pair in range(settled, listed):
                classes[pair], counts[pair] = label, running[words[pair]]
                running[words[pair]] = 0
            settled, label = listed, np.int64(labels[document])
        weight = weights[document]
        for entry in range(bounds[document], bounds[document + 1]):
            prefetch(running, item(numbers, min(entry + _AHEAD, len(numbers) - 1)))
            word = item(numbers, entry)
            put(words, listed, word)
            listed += item(running, word) == 0
            put(running, word, item(running, word) + weight)
    progress[0], progress[1], progress[2] = listed, settled, label


@kernel
def sort_pairs(
    words: Input,
    classes: Input,
    counts: Input,
    starts: Ints,
    places: Ints,
    out_classes: Ints,
    out_counts: Floats,
) -> None:
    """Group pairs by word and add up repeats. `starts` comes zeroed, with two entries more than there
    are words, and leaves with each word's first pair; `places` has one entry per class."""
    for word in words:
        starts[word + 2] += 1
    for word in range(2, len(starts)):
        starts[word] += starts[word - 1]
    for pair in range(len(words)):
        prefetch(starts, words[min(pair + _AHEAD, len(words) - 1)])
        soon = starts[words[min(pair + _AHEAD // 2, len(words) - 1)] + 1]
        prefetch(out_classes, soon)
        prefetch(out_counts, soon)
        at = starts[words[pair] + 1]
        out_classes[at], out_counts[at] = classes[pair], counts[pair]
        starts[words[pair] + 1] = at + 1
    places[:] = -1
    end = first = 0
    for word in range(len(starts) - 2):
        starts[word] = end
        for pair in range(first, starts[word + 1]):
            label = out_classes[pair]
            if places[label] >= starts[word]:
                out_counts[places[label]] += out_counts[pair]
            else:
                places[label], out_classes[end], out_counts[end] = end, label, out_counts[pair]
                end += 1
        first = starts[word + 1]
    starts[len(starts) - 2] = end
