"""Spelling and counting n-grams."""

import numpy as np

from tallybayes.kernels.contracts import In1D, In2D, Out1D
from tallybayes.kernels.jit import kernel
from tallybayes.kernels.primitives import item, peek, prefetch, put

# Counts outgrow the cache, so they are fetched this many words before they are needed.
_PREFETCH_DISTANCE = 24


@kernel(microseconds=lambda spans: 2 * spans[:, 1].sum())
def append_spellings(spans: In2D[np.int64], ends: Out1D[np.int64], spellings: Out1D[np.uint8]) -> None:
    """Copy each span to `spellings`, from `ends[0]` on, and write where it ends."""
    for word in range(len(spans)):
        address, length, end = item(spans, 2 * word), item(spans, 2 * word + 1), item(ends, word)
        for offset in range(length):
            put(spellings, end + offset, peek(address + offset, np.uint8))
        put(ends, word + 1, end + length)


@kernel
def count_words(
    numbers: In1D[np.int32],
    bounds: In1D[np.int64],
    labels: In1D[np.int32],
    weights: In1D[np.float64],
    running: Out1D[np.float64],
    progress: Out1D[np.int64],
    words: Out1D[np.int32],
    classes: Out1D[np.int32],
    counts: Out1D[np.float64],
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
            prefetch(running, item(numbers, min(entry + _PREFETCH_DISTANCE, len(numbers) - 1)))
            word = item(numbers, entry)
            put(words, listed, word)
            listed += item(running, word) == 0
            put(running, word, item(running, word) + weight)
    progress[0], progress[1], progress[2] = listed, settled, label


@kernel
def sort_pairs(
    words: In1D[np.int32],
    classes: In1D[np.int32],
    counts: In1D[np.float64],
    starts: Out1D[np.int64],
    places: Out1D[np.int64],
    out_classes: Out1D[np.int32],
    out_counts: Out1D[np.float64],
) -> None:
    """Group pairs by word and add up repeats. `starts` comes zeroed, with two entries more than there
    are words, and leaves with each word's first pair; `places` has one entry per class."""
    for word in words:
        starts[word + 2] += 1
    for word in range(2, len(starts)):
        starts[word] += starts[word - 1]
    for pair in range(len(words)):
        prefetch(starts, words[min(pair + _PREFETCH_DISTANCE, len(words) - 1)])
        soon = starts[words[min(pair + _PREFETCH_DISTANCE // 2, len(words) - 1)] + 1]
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
