"""Strings as spans of memory: rows of (address, length in bytes)."""

from typing import Any

import numpy as np

from tallybayes.kernels.contracts import In1D, In2D, Out1D, Out2D
from tallybayes.kernels.jit import helper, kernel
from tallybayes.kernels.primitives import fold_product, item, peek, put, shift_down

SEPARATOR = 0xFF  # never part of UTF-8

_SEED = np.int64(0x243F6A8885A308D3)
_MULTIPLIER = np.int64(0x5851F42D4C957F2D)
_INLINE_BYTES = 12

# The fingerprints of an empty string and of a null, whose length is -1.
BLANK_KEY, MISSING_KEY = _SEED, _SEED - _MULTIPLIER


@helper
def _short_word(address: int, length: int) -> int:
    """1 to 8 bytes as an int64, read from the aligned words that hold them, so no page is overrun."""
    skipped = (address & 7) * 8
    low = shift_down(peek(address & -8, np.int64), skipped)
    high = peek((address + length - 1) & -8, np.int64) << 1 << (63 - skipped)
    word: int = (low | high) & shift_down(-1, 64 - 8 * length)
    return word


@helper
def fingerprint(address: int, length: int) -> Any:
    """A 64-bit hash of some bytes."""
    state = _SEED + length * _MULTIPLIER
    while length > 8:
        state = fold_product(state ^ peek(address, np.int64), _MULTIPLIER)
        address += 8
        length -= 8
    if length > 0:
        state = fold_product(state ^ _short_word(address, length), _MULTIPLIER)
    return state


@kernel(microseconds=lambda spans: 8 * len(spans) + spans[:, 1].sum() / 2)
def fingerprint_spans(spans: In2D[np.int64], keys: Out1D[np.int64]) -> None:
    for row in range(len(keys)):
        put(keys, row, fingerprint(item(spans, 2 * row), item(spans, 2 * row + 1)))


@kernel(microseconds=lambda rows: 8 * len(rows))
def arrow_spans(
    chunks: In2D[np.int64], buffers: In1D[np.int64], width: int, rows: In1D[np.int64], spans: Out2D[np.int64]
) -> None:
    """Locate some rows of an Arrow string column. A null gets the length -1.

    Each row of `chunks` holds its first row, its Arrow offset, the addresses of its validity bits and of
    its entries, and where its data `buffers` begin; a last row holds the column's length. Entries are
    offsets (`width` 4 or 8) or string views (`width` 16).
    """
    chunk = 0
    for position in range(len(rows)):
        row = rows[position]
        if not item(chunks, 5 * chunk) <= row < item(chunks, 5 * chunk + 5):
            chunk, beyond = 0, len(chunks) - 1
            while beyond - chunk > 1:
                middle = (chunk + beyond) // 2
                chunk, beyond = (middle, beyond) if chunks[middle, 0] <= row else (chunk, middle)
        row += item(chunks, 5 * chunk + 1) - item(chunks, 5 * chunk)
        validity, first_buffer = item(chunks, 5 * chunk + 2), item(chunks, 5 * chunk + 4)
        entry = item(chunks, 5 * chunk + 3) + row * width
        if validity != 0 and not (peek(validity + (row >> 3), np.uint8) >> (row & 7)) & 1:
            address, length = np.int64(0), np.int64(-1)
        elif width == 16:
            address, length = np.int64(entry + 4), np.int64(peek(entry, np.int32))
            if length > _INLINE_BYTES:
                address = item(buffers, first_buffer + peek(entry + 8, np.int32)) + peek(entry + 12, np.int32)
        elif width == 8:
            offset = peek(entry, np.int64)
            address, length = item(buffers, first_buffer) + offset, peek(entry + 8, np.int64) - offset
        else:
            offset = np.int64(peek(entry, np.int32))
            address, length = item(buffers, first_buffer) + offset, peek(entry + 4, np.int32) - offset
        put(spans, 2 * position, address)
        put(spans, 2 * position + 1, length)


@kernel(microseconds=lambda joined: 2 * len(joined))
def join_spans(spans: In2D[np.int64], joined: Out1D[np.uint8]) -> None:
    """Copy the strings end to end, each followed by SEPARATOR."""
    end = 0
    for row in range(len(spans)):
        address, length = spans[row, 0], max(spans[row, 1], 0)
        for offset in range(length):
            put(joined, end + offset, peek(address + offset, np.uint8))
        put(joined, end + length, SEPARATOR)
        end += length + 1


@kernel
def hash_rows(keys: In2D[np.int64], hashes: Out1D[np.int64]) -> None:
    for row in range(len(keys)):
        state = _SEED
        for column in range(keys.shape[1]):
            state = fold_product(state ^ keys[row, column], _MULTIPLIER) + _SEED
        hashes[row] = fold_product(state, _MULTIPLIER)
