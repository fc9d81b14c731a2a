"""Columns of strings that lie in buffers, with no Python object each."""

from abc import abstractmethod
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Ints, address_of
from tallybayes.kernels import jit
from tallybayes.kernels.strings import arrow_spans, fingerprint_spans
from tallybayes.tables.columns import ArrayColumn, Column
from tallybayes.tables.spans import decode_spans
from tallybayes.tables.values import Kind

# Python reads so many numbers in the time that a library takes to begin.
_FEW_STRINGS = 100


class SpanColumn(Column):
    kind: Kind = "text"

    @abstractmethod
    def spans(self, rows: Ints) -> Ints:
        """Each row's address and length in bytes; the length is -1 where it is missing."""

    def keys(self, start: int, stop: int) -> Array:
        keys = np.empty(stop - start, np.int64)
        fingerprint_spans(self.spans(np.arange(start, stop)), keys)
        return keys


class FixedWidthColumn(ArrayColumn, SpanColumn):
    """A NumPy array of dtype U or S."""

    def __init__(self, array: Array) -> None:
        self.array = array
        self.dtype = np.dtype(array.dtype.kind)

    def spans(self, rows: Ints) -> Ints:
        spans = np.full((len(rows), 2), self.array.itemsize, np.int64)
        spans[:, 0] = address_of(self.array) + rows * self.array.strides[0]
        return spans

    def values(self, rows: Ints) -> list[Any]:
        return list(self.array[rows].tolist())


class ArrowStringColumn(SpanColumn):
    """UTF-8 strings, read in place from a series of Polars or Arrow."""

    has_value_keys = True

    def __init__(self, source: Any) -> None:
        import nanoarrow

        stream = nanoarrow.c_array_stream(source)
        self._entry_bytes = {"u": 4, "U": 8, "vu": 16}[stream.get_schema().format]
        self._source = source
        self._rows: Ints | None = None
        self._owners = list(stream)
        self._length, chunks, buffers = 0, [], list[int]()
        for chunk in self._owners:
            validity, entries, *data = chunk.buffers
            chunks.append((self._length, chunk.offset, validity, entries, len(buffers)))
            self._length += chunk.length
            buffers += data
        self._chunks = np.array([*chunks, (self._length, 0, 0, 0, 0)], np.int64)
        self._buffers = np.array(buffers, np.int64)

    def __len__(self) -> int:
        return self._length if self._rows is None else len(self._rows)

    def _narrow(self, rows: Ints) -> None:
        self._rows = rows if self._rows is None else self._rows[rows]

    def spans(self, rows: Ints) -> Ints:
        rows = rows if self._rows is None else self._rows[rows]
        spans = np.empty((len(rows), 2), np.int64)
        arrow_spans(
            self._chunks, self._buffers, self._entry_bytes, np.ascontiguousarray(rows, np.int64), spans
        )
        return spans

    def numbers(self, place: str) -> Array:
        if self._rows is None and self._length > _FEW_STRINGS:
            is_polars = hasattr(self._source, "to_list")
            with suppress(ValueError):  # Arrow refuses a cell that Polars makes null
                cast = self._source.cast(float, strict=False) if is_polars else self._source.cast("float64")
                if not is_polars or cast.null_count() == self._source.null_count():
                    return np.asarray(cast)
        return super().numbers(place)

    def values(self, rows: Ints) -> list[Any]:
        if jit.is_worth_compiling(arrow_spans, len(rows)) or 50 * len(rows) < self._length:
            return decode_spans(self.spans(rows))
        return list(self._strings[rows if self._rows is None else self._rows[rows]].tolist())

    @cached_property
    def _strings(self) -> Array:
        """Every row, as its own library lists them, which is fifty times as fast as interpreting."""
        strings = getattr(self._source, "to_pylist", None) or self._source.to_list
        return np.array(strings(), object)
