"""Finding stop words among tokens. One may be several tokens, as `don't` and `我们` are."""

import numpy as np

from tallybayes.arrays import Flags, Ints
from tallybayes.kernels.tokens import mark_stop_words


class StopWords:
    """A hash set of the stop words' keys, and of their parts', which say when to read on."""

    def __init__(self, whole: Ints, parts: Ints) -> None:
        size = 1 << (8 * len(parts)).bit_length()
        self._keys = np.zeros(size, np.int64)
        for key in set(parts.tolist()):
            slot = key >> 1 & size - 1
            while self._keys[slot]:
                slot = (slot + 1) % size
            self._keys[slot] = key
        self._is_whole = np.isin(self._keys, whole)

    def among(self, token_keys: Ints, firsts: Ints) -> Flags:
        """Which tokens are part of a stop word. Document `i` has the tokens from `firsts[i]` on."""
        found = np.zeros(len(token_keys), bool)
        mark_stop_words(token_keys, firsts, self._keys, self._is_whole, found)
        return found
