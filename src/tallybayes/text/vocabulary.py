"""N-grams numbered in order of arrival, with their spellings."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from tallybayes.arrays import Array, Ints
from tallybayes.kernels import jit
from tallybayes.kernels.tokens import JOINER
from tallybayes.kernels.words import append_spellings, enter_words, find_words, index_words
from tallybayes.tables.columns import address_of, decode_spans
from tallybayes.text.ngrams import readable


def grown(array: Array, size: int) -> Array:
    """The array, or a longer copy with room to spare; that is zero, and takes no memory until used."""
    if len(array) >= size:
        return array
    longer = np.zeros(max(size, len(array) * (4 if len(array) < 2**18 else 2)), array.dtype)
    longer[: len(array)] = array
    return longer


class Vocabulary:
    """Word `n` has the fingerprint `keys[n]`, and the bytes from `ends[n]` to `ends[n + 1]`."""

    def __init__(
        self, keys: Ints | None = None, ends: Ints | None = None, spellings: Array | None = None
    ) -> None:
        self._keys = np.zeros(0, np.int64) if keys is None else keys
        self._ends = np.zeros(1, np.int64) if ends is None else ends
        self._spellings = np.zeros(0, np.uint8) if spellings is None else spellings
        self._size = len(self._keys)
        self._slots: Ints | None = None

    def __len__(self) -> int:
        return self._size

    def __getstate__(self) -> dict[str, Any]:
        return vars(self.snapshot())

    @property
    def keys(self) -> Ints:
        return self._keys[: self._size]

    def state(self) -> dict[str, Array]:
        ends = self._ends[: self._size + 1]
        return {"keys": self.keys, "ends": ends, "spellings": self._spellings[: ends[-1]]}

    def snapshot(self) -> Self:
        """The words so far. They are shared, as words are only ever appended, and only into spare room."""
        return type(self)(**self.state())

    def spans(self, numbers: Ints) -> Ints:
        starts = self._ends[numbers]
        return np.stack([starts + address_of(self._spellings), self._ends[numbers + 1] - starts], axis=1)

    def words(self, numbers: Ints) -> list[str]:
        return [readable(word) for word in decode_spans(self.spans(numbers))]

    def subset(self, numbers: Ints) -> Self:
        subset = type(self)()
        subset.enter(self._keys[numbers], lambda indices: self.spans(numbers[indices]))
        return subset

    def index(self, room: int = 0) -> Ints:
        """The hash table, at most two thirds full after `room` more words."""
        slots, needed = self._slots, 3 * (self._size + room) // 2 + 1
        if slots is None or len(slots) < needed:
            jit.expect(self._size + room, whole_job=False)
            slots = self._slots = None  # the old table's memory goes first
            slots = np.zeros((1 << needed.bit_length(), 2), np.int64)
            index_words(self.keys, slots)
            self._slots = slots
        return slots

    def release_index(self, heir: "Vocabulary | None" = None) -> None:
        """Free the hash table until it is next needed, or pass it to a snapshot of all the words."""
        if heir is not None and len(heir) == self._size:
            heir._slots = self._slots
        self._slots = None

    def enter(self, keys: Ints, spans_of: Callable[[Ints], Ints]) -> Ints:
        """The numbers of some words. New ones are added, spelled by `spans_of` their indices."""
        numbers, fresh, size = np.empty(len(keys), np.int32), np.empty(len(keys) + 1, np.int64), self._size
        fresh = fresh[: enter_words(keys, self.index(len(keys)), size, numbers, fresh)]
        spans, stop = spans_of(fresh), size + len(fresh)
        self._keys, self._ends = grown(self._keys, stop), grown(self._ends, stop + 1)
        self._spellings = grown(self._spellings, int(self._ends[size] + spans[:, 1].sum()))
        self._keys[size:stop] = keys[fresh]
        append_spellings(spans, self._ends[size:], self._spellings)
        self._size = stop
        return numbers

    def find(self, keys: Ints, bounds: Ints) -> Ints:
        """The numbers of the known words among `keys`. `bounds` are moved to match."""
        numbers = np.empty(len(keys) + 1, np.int32)
        find_words(keys, bounds, self.index(), numbers)
        return numbers[: bounds[-1]]

    def find_each(self, keys: Ints) -> tuple[Ints, Array]:
        """The numbers of the known words among `keys`, and which those are."""
        bounds = np.arange(len(keys) + 1)
        return self.find(keys, bounds), np.diff(bounds) > 0

    def phrases(self) -> Array:
        """Which words have more than one token."""
        _, ends, spellings = self.state().values()
        return np.logical_or.reduceat(spellings == JOINER, ends[:-1])
