"""Quick looks at a block of CSV bytes, which tell when the parser can be trusted with it."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

_QUOTE, _LINE_FEED, _SPACE, _ZERO = b'"\n 0'
_WINDOW = 2**17  # temporaries of this size stay in the processor's cache

Bytes = NDArray[np.uint8]
Positions = NDArray[np.intp]


def _positions(block: bytes, byte: int) -> Positions:
    return np.flatnonzero(np.frombuffer(block, np.uint8) == byte)


def _windows(block: bytes, overlap: int) -> Iterator[Bytes]:
    data = np.frombuffer(block, np.uint8)
    return (data[start : start + _WINDOW + overlap] for start in range(0, len(data), _WINDOW))


def _is_edge(data: Bytes, separator: int) -> NDArray[np.bool_]:
    edges: NDArray[np.bool_] = (data == separator) | (data == _LINE_FEED) | (data == _QUOTE)
    return edges


def count(block: bytes, byte: int) -> int:
    """Several times faster than `bytes.count`, and lets other threads run."""
    return sum(int(np.count_nonzero(window == byte)) for window in _windows(block, 0))


def has_padded_number(block: bytes, separator: int) -> bool:
    """Whether a cell may start like 007, which a number parser would read as 7."""
    for window in _windows(block, 2):
        # Line feeds, tabs, spaces and quotes are the bytes up to the quote.
        found = (window[:-2] <= _QUOTE) | (window[:-2] == separator)
        found &= window[1:-1] == _ZERO
        found &= window[2:] - _ZERO < 10
        if found.any():
            return True
    return block.startswith(b"0") and block[1:2].isdigit()


def has_blanks_at_edges(block: bytes, separator: int) -> bool:
    """Whether a cell may begin or end with an ASCII space or a tab, or be nothing but its quotes."""
    if b" " not in block and b'"' not in block and (separator == 9 or b"\t" not in block):
        return False
    for window in _windows(block, 1):
        edges = _is_edge(window, separator)
        spaces = (window <= _SPACE) & ~edges
        quotes = window == _QUOTE
        if ((spaces[1:] & edges[:-1]) | (spaces[:-1] & edges[1:]) | (quotes[1:] & quotes[:-1])).any():
            return True
    return block[:1].isspace()


def _outside(positions: Positions, quotes: Positions) -> Positions:
    return positions[np.searchsorted(quotes, positions) & 1 == 0] if len(quotes) else positions


def well_quoted_rows(block: bytes, separator: int) -> tuple[int, bool] | None:
    """Where the last whole row ends and whether any cell spans lines; None if a quote is out of place."""
    data, quotes = np.frombuffer(block, np.uint8), _positions(block, _QUOTE)
    # The block ends in a line feed, which index -1 finds for a quote at the very start.
    if not (
        _is_edge(data[quotes[::2] - 1], separator).all() and _is_edge(data[quotes[1::2] + 1], separator).all()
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
    starts = starts[_is_edge(data[starts - 1], separator) & _is_edge(data[starts + 2], separator)]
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
