"""Looking through CSV bytes for cells that the parser would not read as they are meant."""

from typing import Any

import numpy as np

from tallybayes.arrays import Array
from tallybayes.kernels.contracts import In1D
from tallybayes.kernels.jit import helper, kernel
from tallybayes.kernels.primitives import item

_QUOTE, _LINE_FEED, _SPACE, _ZERO, _NINE = map(np.uint8, b'"\n 09')
_WINDOW = 2**17  # temporaries of this size stay in the processor's cache


@helper
def is_edge(byte: Any, separator: Any) -> Any:
    return (byte == separator) | (byte == _LINE_FEED) | (byte == _QUOTE)


@helper
def _flaws_at(first: Any, second: Any, third: Any, separator: Any) -> tuple[Any, Any]:
    """Of three bytes in a row, or of three arrays of such."""
    ends, begins = is_edge(third, separator), is_edge(second, separator)
    has_blank = (begins ^ ends) & ((begins | (second <= _SPACE)) & (ends | (third <= _SPACE)))
    # Line feeds, tabs, spaces and quotes are the bytes up to the quote.
    is_padded = (
        ((first <= _QUOTE) | (first == separator)) & (second == _ZERO) & (third >= _ZERO) & (third <= _NINE)
    )
    return has_blank | ((second == _QUOTE) & (third == _QUOTE)), is_padded


def _find_flaws_in_numpy(data: Array, separator: int) -> tuple[bool, bool]:
    windows = (data[start : start + _WINDOW + 2] for start in range(0, len(data), _WINDOW))
    found = [
        [flags.any() for flags in _flaws_at(some[:-2], some[1:-1], some[2:], separator)] for some in windows
    ]
    return any(blank for blank, _ in found), any(padded for _, padded in found)


@kernel(microseconds=lambda data: len(data) / 400, in_numpy=_find_flaws_in_numpy)
def find_flaws(data: In1D[np.uint8], separator: int) -> tuple[bool, bool]:
    """Whether, past the first two bytes, a cell may have a blank at an edge or be nothing but its quotes;
    and whether one may start like 007, which a number parser would read as 7."""
    has_blanks, is_padded, byte = False, False, np.uint8(separator)
    for at in range(len(data) - 2):
        blank, padded = _flaws_at(item(data, at), item(data, at + 1), item(data, at + 2), byte)
        has_blanks, is_padded = has_blanks | blank, is_padded | padded
    return has_blanks, is_padded
