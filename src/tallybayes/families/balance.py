"""Smoothing text so that a small class is not drowned; see "Smoothing text" in docs/mathematics.md.

Saved models are scored with these constants, so changing one needs a new file format version.
"""

from typing import NamedTuple, Self

import numpy as np

from tallybayes.arrays import Floats

_POWERS = {"multinomial": 1 / 3, "complement": 2 / 3}
# Documents of this many n-grams get a `pooling` of up to 1.
_POOLING_LENGTH = 50


class Balance(NamedTuple):
    """A class's counts are multiplied by its scale, and a word's alpha by 1 + `pooling` × its count."""

    scales: Floats
    pooling: float = 0.0

    @classmethod
    def of(cls, model: str, totals: Floats, document_length: float) -> Self:
        """For classes with these total counts."""
        scales, sizes = np.ones(len(totals)), totals[totals > 0]
        if model not in _POWERS or not sizes.size or sizes.min() == sizes.max():
            return cls(scales)
        scales[totals > 0] = sizes.mean() ** _POWERS[model] / sizes ** _POWERS[model]
        if model == "complement":  # whose counts are pooled already
            return cls(scales)
        # Common words that a small class happens to lack count against it, the more the longer the document.
        return cls(scales, float((1 - sizes.min() / sizes.mean()) ** 2 * document_length / _POOLING_LENGTH))
