"""Strings as spans of memory; see `kernels.strings`."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np

from tallybayes.arrays import Ints, address_of
from tallybayes.kernels import jit
from tallybayes.kernels.strings import SEPARATOR, fingerprint_spans, join_spans

# They take less time to decode one by one than to join.
_FEW_STRINGS = 8


def spans_of_strings(strings: list[str]) -> tuple[Ints, object]:
    """Spans of their UTF-8, and what must be kept alive to read it. Raises TypeError for a non-string."""
    joined = np.frombuffer("\0".join([*strings, ""]).encode("utf-8", "surrogatepass"), np.uint8)
    ends = np.flatnonzero(joined == 0)
    if len(ends) > len(strings):
        ends = ends[np.cumsum([string.count("\0") + 1 for string in strings]) - 1]
    spans = np.empty((len(ends), 2), np.int64)
    spans[:1, 0], spans[1:, 0] = 0, ends[:-1] + 1
    spans[:, 1] = ends - spans[:, 0]
    spans[:, 0] += address_of(joined)
    return spans, joined


def fingerprints(strings: list[str]) -> Ints:
    """The keys that an Arrow column gives these strings."""
    (spans, _alive), keys = spans_of_strings(strings), np.empty(len(strings), np.int64)
    fingerprint_spans(spans, keys)
    return keys


def decode_spans(spans: Ints) -> list[Any]:
    """UTF-8 spans as Python strings; None for a negative length."""
    if len(spans) <= _FEW_STRINGS or not jit.is_worth_compiling(join_spans, len(spans)):
        return [
            None if size < 0 else ctypes.string_at(at, size).decode("utf-8", "surrogateescape")
            for at, size in spans.tolist()
        ]
    joined = np.empty(int(np.maximum(spans[:, 1], 0).sum()) + len(spans), np.uint8)
    join_spans(spans, joined)
    strings: list[Any] = str(joined.data, "utf-8", "surrogateescape").split(chr(0xDC00 + SEPARATOR))[:-1]
    for row in np.flatnonzero(spans[:, 1] < 0).tolist():
        strings[row] = None
    return strings


def spans_of(encoded: Sequence[bytes]) -> tuple[Ints, object]:
    """Spans of the byte strings, and what must be kept alive to read them."""
    joined = np.frombuffer(b"".join(encoded), np.uint8)
    spans = np.empty((len(encoded), 2), np.int64)
    spans[:, 1] = lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
    spans[:, 0] = lengths.cumsum() - lengths + address_of(joined)
    return spans, joined
