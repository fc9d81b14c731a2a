"""One column of a table, however it is stored."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Ints
from tallybayes.errors import CellError, CellTypeError
from tallybayes.kernels.gather import NUMBER_DTYPES
from tallybayes.kernels.strings import SEPARATOR, arrow_spans, fingerprint_spans, join_spans
from tallybayes.tables.values import Kind, as_number, kind_of, plain, quoted


class Column(ABC):
    kind: Kind
    # Whether the user's own dtype says that the values are categories, numbers though they may be.
    declared_categorical = False
    # What `values` would be as a NumPy array.
    dtype: np.dtype[Any] = np.dtype(object)

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def keys(self, start: int, stop: int) -> Array:
        """A number per row, such that rows with the same bits hold the same value."""

    @abstractmethod
    def values(self, rows: Ints) -> list[Any]:
        """Plain Python values; None where a cell is missing."""

    def numbers(self, place: str) -> Array:
        """The whole column in one of NUMBER_DTYPES, with NaN where a cell is missing."""
        return parse_numbers(self.values(np.arange(len(self))), place)

    def sample(self, size: int) -> list[Any]:
        """The values present in about `size` rows, spread evenly."""
        rows = np.arange(0, len(self), max(1, len(self) // size))
        return [value for value in self.values(rows) if value is not None]


def parse_numbers(
    values: Sequence[Any] | Array,
    place: str,
    remedy: str = "Correct it, leave it blank, or give the column the categorical family.",
) -> Array:
    numbers = np.empty(len(values))
    for row, value in enumerate(values):
        try:
            numbers[row] = as_number(value)
        except (ValueError, OverflowError):
            raise CellError(place, row, f"{quoted(value)} is not a number. {remedy}") from None
        except TypeError as error:
            raise CellTypeError(place, row, f"{quoted(value)} is not a number ({error}).") from None
    return numbers


def address_of(array: Array) -> int:
    return int(array.__array_interface__["data"][0])


def readable_numbers(array: Array) -> Array:
    """A number array in a dtype and alignment that kernels read; itself if it has them."""
    if array.dtype in NUMBER_DTYPES:
        return array if array.flags.aligned else array.copy()
    return array.astype(np.float64)


class NumberColumn(Column):
    """A NumPy array of numbers or booleans."""

    def __init__(self, array: Array) -> None:
        self.array = array
        self.dtype = array.dtype
        self.kind = "boolean" if array.dtype.kind == "b" else "number"

    def __len__(self) -> int:
        return len(self.array)

    def keys(self, start: int, stop: int) -> Array:
        part = self.array[start:stop]
        return readable_numbers(part.view(np.int64) if part.itemsize == 8 else part)

    def values(self, rows: Ints) -> list[Any]:
        values: list[Any] = self.array[rows].tolist()
        return [plain(value) for value in values] if self.dtype.kind == "f" else values

    def numbers(self, place: str) -> Array:
        return readable_numbers(self.array)


class DateColumn(NumberColumn):
    """A NumPy array of dates, times or durations."""

    def __init__(self, array: Array) -> None:
        # Python has no nanoseconds, and NumPy would hand over bare integers instead.
        super().__init__(array.astype(f"{array.dtype.kind}8[us]") if "ns" in array.dtype.str else array)
        self.kind = "date"

    numbers = Column.numbers


class NullableColumn(NumberColumn):
    """Integers or booleans, some of them missing."""

    def __init__(self, array: Array, missing: Array) -> None:
        super().__init__(array)
        self.missing = missing

    def keys(self, start: int, stop: int) -> Array:
        return np.where(
            self.missing[start:stop], np.iinfo(np.int64).min, self.array[start:stop].astype(np.int64)
        )

    def values(self, rows: Ints) -> list[Any]:
        return [
            None if gap else value
            for value, gap in zip(super().values(rows), self.missing[rows], strict=True)
        ]

    def numbers(self, place: str) -> Array:
        return np.where(self.missing, np.nan, self.array)


class ObjectColumn(Column):
    """Python objects. Their addresses serve as keys, so a repeated object is looked at once."""

    def __init__(self, values: Sequence[Any] | Array) -> None:
        is_array = isinstance(values, np.ndarray)
        self.array = np.asarray(values, object) if is_array else np.fromiter(values, object, len(values))

    def __len__(self) -> int:
        return len(self.array)

    @cached_property
    def kind(self) -> Kind:  # type: ignore[override]
        """The kind of most values, so that a stray word among numbers is reported, not absorbed."""
        present = self.sample(200) or self.sample(len(self))
        kinds = [kind_of(value) for value in present if not (isinstance(value, str) and not value)]
        return max(sorted(set(kinds)), key=kinds.count, default="empty")

    def keys(self, start: int, stop: int) -> Array:
        return np.frombuffer(self.array[start:stop].tobytes(), np.intp)

    def values(self, rows: Ints) -> list[Any]:
        return [value if type(value) is str else plain(value) for value in self.array[rows].tolist()]

    def numbers(self, place: str) -> Array:
        try:
            return self.array.astype(np.float64)
        except (ValueError, TypeError, OverflowError):
            return parse_numbers(self.array, place)


class CodedColumn(Column):
    """Codes into a column of distinct values; -1 is missing."""

    declared_categorical = True

    def __init__(self, codes: Ints, dictionary: Column) -> None:
        self.codes = codes
        self.dictionary = dictionary
        self.kind = dictionary.kind
        self.dtype = dictionary.dtype

    def __len__(self) -> int:
        return len(self.codes)

    def keys(self, start: int, stop: int) -> Array:
        return self.codes[start:stop]

    def values(self, rows: Ints) -> list[Any]:
        codes = self.codes[rows]
        present = iter(self.dictionary.values(codes[codes >= 0]))
        return [next(present) if code >= 0 else None for code in codes.tolist()]


class SpanColumn(Column):
    """Strings that lie in buffers, with no Python object each."""

    kind: Kind = "text"

    @abstractmethod
    def spans(self, start: int, stop: int) -> Ints:
        """Each row's address and length in bytes; the length is -1 where it is missing."""

    def keys(self, start: int, stop: int) -> Array:
        keys = np.empty(stop - start, np.int64)
        fingerprint_spans(self.spans(start, stop), keys)
        return keys


class FixedWidthColumn(SpanColumn):
    """A NumPy array of dtype U or S."""

    def __init__(self, array: Array) -> None:
        self.array = array
        self.dtype = np.dtype(array.dtype.kind)

    def __len__(self) -> int:
        return len(self.array)

    def spans(self, start: int, stop: int) -> Ints:
        spans = np.full((stop - start, 2), self.array.itemsize, np.int64)
        spans[:, 0] = address_of(self.array) + np.arange(start, stop) * self.array.strides[0]
        return spans

    def values(self, rows: Ints) -> list[Any]:
        return list(self.array[rows].tolist())


class ArrowStringColumn(SpanColumn):
    """UTF-8 strings, read in place from any object with the Arrow stream interface."""

    def __init__(self, source: Any) -> None:
        import nanoarrow

        stream = nanoarrow.c_array_stream(source)
        self._entry_bytes = {"u": 4, "U": 8, "vu": 16}[stream.get_schema().format]
        self._chunks = list(stream)  # they own the memory
        self._length = sum(chunk.length for chunk in self._chunks)
        self._starts = np.cumsum([0] + [chunk.length for chunk in self._chunks])

    def __len__(self) -> int:
        return self._length

    def spans(self, start: int, stop: int) -> Ints:
        spans = np.empty((stop - start, 2), np.int64)
        row, index = start, int(self._starts.searchsorted(start, side="right")) - 1
        while row < stop:
            chunk, first = self._chunks[index], int(self._starts[index])
            end = min(stop, first + chunk.length)
            validity, entries, *buffers = chunk.buffers
            skip, part = chunk.offset + row - first, spans[row - start : end - start]
            arrow_spans(validity, entries, self._entry_bytes, np.array(buffers, np.int64), skip, part)
            row, index = end, index + 1
        return spans

    def values(self, rows: Ints) -> list[Any]:
        if not len(rows):
            return []
        first = int(rows.min())
        return decode_spans(self.spans(first, int(rows.max()) + 1)[rows - first])


def decode_spans(spans: Ints) -> list[Any]:
    """UTF-8 spans as Python strings; None for a negative length."""
    joined = np.empty(int(np.maximum(spans[:, 1], 0).sum()) + len(spans), np.uint8)
    join_spans(spans, joined)
    strings: list[Any] = str(joined.data, "utf-8", "surrogateescape").split(chr(0xDC00 + SEPARATOR))[:-1]
    for row in np.flatnonzero(spans[:, 1] < 0).tolist():
        strings[row] = None
    return strings
