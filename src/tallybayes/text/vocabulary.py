"""N-grams numbered in order of arrival, with their spellings."""

from collections.abc import Callable
from typing import Self

import numpy as np

from tallybayes import checks
from tallybayes.arrays import Array, Ints, address_of, grown
from tallybayes.kernels.tokens import JOINER
from tallybayes.kernels.words import append_spellings
from tallybayes.tables.key_table import KeyTable
from tallybayes.tables.spans import decode_spans


class Vocabulary(KeyTable):
    """Word `n` has the fingerprint `keys[n]`, and the bytes from `ends[n]` to `ends[n + 1]`."""

    def __init__(
        self, keys: Ints | None = None, ends: Ints | None = None, spellings: Array | None = None
    ) -> None:
        super().__init__(keys)
        self._ends = np.zeros(1, np.int64) if ends is None else ends
        self._spellings = np.zeros(0, np.uint8) if spellings is None else spellings

    def state(self) -> dict[str, Array]:
        ends = self._ends[: len(self) + 1]
        return {"keys": self.keys, "ends": ends, "spellings": self._spellings[: ends[-1]]}

    def check(self) -> None:
        """See `Stats.check`."""
        keys, ends, spellings = self._keys, self._ends, self._spellings
        checks.array(keys, np.int64, None)
        checks.that(np.bitwise_and.reduce(keys) & 1, "odd keys")
        checks.distinct(keys)
        checks.array(spellings, np.uint8, None)
        checks.array(ends, np.int64, len(keys) + 1, low=0, high=len(spellings))
        checks.that(ends[0] == 0 and ends[-1] == len(spellings), "spellings from end to end")
        checks.that(ends[:-1] < ends[1:], "a spelling for each word")
        str(spellings.data, "utf-8")
        checks.that(spellings[ends[:-1]] >> 6 != 0b10, "words that begin with a whole character")

    def snapshot(self) -> Self:
        return type(self)(**self.state())

    def spans(self, numbers: Ints) -> Ints:
        starts = self._ends[numbers]
        return np.stack([starts + address_of(self._spellings), self._ends[numbers + 1] - starts], axis=1)

    def words(self, numbers: Ints) -> list[str]:
        """Their spellings, with a joiner between tokens."""
        return decode_spans(self.spans(numbers))

    def first_bytes(self, numbers: Ints) -> Array:
        return self._spellings[self._ends[numbers]]

    def subset(self, numbers: Ints) -> Self:
        subset = type(self)()
        subset.enter_words(self.keys[numbers], lambda indices: self.spans(numbers[indices]))
        return subset

    def enter_words(self, keys: Ints, spans_of: Callable[[Ints], Ints]) -> Ints:
        """The numbers of some words. New ones are added, spelled by `spans_of` their indices."""
        size = len(self)
        numbers, fresh = self.enter(keys)
        if not len(fresh):  # the arrays may be shared and read-only until they grow
            return numbers
        spans = spans_of(fresh)
        self._ends = grown(self._ends, len(self) + 1)
        self._spellings = grown(self._spellings, int(self._ends[size] + spans[:, 1].sum()))
        append_spellings(spans, self._ends[size:], self._spellings)
        return numbers

    def phrases(self) -> Array:
        """Which words have more than one token."""
        _, ends, spellings = self.state().values()
        return np.logical_or.reduceat(spellings == JOINER, ends[:-1])
