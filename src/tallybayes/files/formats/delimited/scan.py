"""Quick looks at a block of CSV bytes, which tell when the parser can be trusted with it."""

import numpy as np
from numpy.typing import NDArray

from tallybayes.kernels.delimited import find_flaws, is_edge

_QUOTE, _LINE_FEED, _SPACE = b'"\n '
_WINDOW = 2**17  # temporaries of this size stay in the processor's cache

Positions = NDArray[np.intp]


def _positions(block: bytes, byte: int) -> Positions:
    return np.flatnonzero(np.frombuffer(block, np.uint8) == byte)


def count(block: bytes, byte: int) -> int:
    """Several times faster than `bytes.count`, and lets other threads run."""
    data = np.frombuffer(block, np.uint8)
    return sum(int(np.count_nonzero(data[at : at + _WINDOW] == byte)) for at in range(0, len(data), _WINDOW))


def flaws(block: bytes, separator: int) -> tuple[bool, bool]:
    """Whether some cell may need trimming, and whether one may be a number that is padded with zeros."""
    first, rest = (
        find_flaws(np.frombuffer(some, np.uint8), separator) for some in (b"\n\n" + block[:2], block)
    )
    return first[0] or rest[0], first[1] or rest[1]


def _outside(positions: Positions, quotes: Positions) -> Positions:
    return positions[np.searchsorted(quotes, positions) & 1 == 0] if len(quotes) else positions


def well_quoted_rows(block: bytes, separator: int) -> tuple[int, bool] | None:
    """Where the last whole row ends and whether any cell spans lines; None if a quote is out of place."""
    data, quotes = np.frombuffer(block, np.uint8), _positions(block, _QUOTE)
    # The block ends in a line feed, which index -1 finds for a quote at the very start.
    if not (
        is_edge(data[quotes[::2] - 1], separator).all() and is_edge(data[quotes[1::2] + 1], separator).all()
    ):
        return None
    line_ends = _positions(block, _LINE_FEED)
    row_ends = _outside(line_ends, quotes)
    return int(row_ends[-1]) + 1 if len(row_ends) else 0, len(row_ends) < len(line_ends)


def without_space_before_quotes(block: bytes) -> bytes:
    """For a, "b". Right only if the result is well quoted, as every other quote is taken to open a cell."""
    data = np.frombuffer(block, np.uint8)
    before = _positions(block, _QUOTE)[::2] - 1
    return np.delete(data, before[data[before] == _SPACE]).tobytes()


def without_bare_na(block: bytes, separator: int) -> bytes:
    """A well-quoted block with each unquoted cell NA made a missing value."""
    data, starts = np.frombuffer(block, np.uint8).copy(), _positions(block, ord("N"))
    starts = starts[data[starts + 1] == ord("A")]
    starts = starts[is_edge(data[starts - 1], separator) & is_edge(data[starts + 2], separator)]
    starts = _outside(starts, _positions(block, _QUOTE))
    data[starts] = data[starts + 1] = _QUOTE
    # A row of nothing but NA is still a row, which a blank one is not.
    leading = starts[data[starts - 1] == _LINE_FEED]
    data[leading], data[leading + 1] = b"? "
    return data.tobytes()


def row_shapes(block: bytes, separator: int, quoted: bool) -> tuple[Positions, Positions]:
    """Where each row of a well-quoted block ends, and how many cells it has."""
    quotes = _positions(block if quoted else b"", _QUOTE)
    ends = _outside(_positions(block, _LINE_FEED), quotes)
    before = np.searchsorted(_outside(_positions(block, separator), quotes), ends)
    return ends + 1, np.diff(before, prepend=0) + 1
