"""One column of a table, however it is stored."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Ints
from tallybayes.errors import CellError, CellTypeError
from tallybayes.kernels.gather import NUMBER_DTYPES
from tallybayes.kernels.strings import MISSING_KEY
from tallybayes.kernels.threads import blocks
from tallybayes.tables.spans import fingerprints
from tallybayes.tables.values import Kind, as_number, kind_of, plain, quoted

_FEW_OBJECTS, _KEYS_AT_ONCE = 100, 2**14
_BLANKS = frozenset(("", " "))


class Column(ABC):
    kind: Kind
    # Whether the user's own dtype says that the values are categories, numbers though they may be.
    declared_categorical = False
    # Whether it was given as a bare list of documents.
    declared_text = False
    # False for tokens that came as a bag, so that neighbours make no phrase.
    has_word_order = True
    # Whether its `keys` are those that the same values have in any other such column.
    has_value_keys = False
    held_keys: Array | None = None
    # What `values` would be as a NumPy array.
    dtype: np.dtype[Any] = np.dtype(object)

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def keys(self, start: int, stop: int) -> Array:
        """A number per row, such that rows with the same number hold the same value."""

    @abstractmethod
    def values(self, rows: Ints) -> list[Any]:
        """Plain Python values; None where a cell is missing."""

    def numbers(self, place: str) -> Array:
        """The whole column in one of NUMBER_DTYPES, with NaN where a cell is missing."""
        values = self.values(np.arange(len(self)))
        with suppress(ValueError, TypeError, OverflowError):
            return np.array([None if value in _BLANKS else value for value in values], object).astype(float)
        return parse_numbers(values, place)

    def take(self, rows: Ints) -> Column:
        """Some rows, as a column that is otherwise the same."""
        taken = copy.copy(self)
        taken.kind = self.kind
        taken._narrow(rows)
        taken.held_keys = None if self.held_keys is None else self.held_keys[rows]
        return taken

    def hold_keys(self) -> None:
        """Work out all the `keys` now, for a column that will be read again."""
        if self.held_keys is None:
            keys = np.empty(len(self), np.int64)
            for start, stop in blocks(0, len(self), _KEYS_AT_ONCE):
                keys[start:stop] = self.keys(start, stop)
            self.held_keys = keys

    @abstractmethod
    def _narrow(self, rows: Ints) -> None:
        """Keep only these rows, leaving the arrays that were held as they are."""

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
        except ValueError, OverflowError:
            raise CellError(place, row, f"{quoted(value)} is not a number. {remedy}") from None
        except TypeError as error:
            raise CellTypeError(place, row, f"{quoted(value)} is not a number ({error}).") from None
    return numbers


def readable_numbers(array: Array) -> Array:
    """A number array in a dtype and alignment that kernels read; itself if it has them."""
    if array.dtype in NUMBER_DTYPES:
        return array if array.flags.aligned else array.copy()
    return array.astype(np.float64)


class ArrayColumn(Column):
    array: Array

    def __len__(self) -> int:
        return len(self.array)

    def _narrow(self, rows: Ints) -> None:
        self.array = self.array[rows]


class NumberColumn(ArrayColumn):
    """A NumPy array of numbers or booleans."""

    def __init__(self, array: Array) -> None:
        self.array = array
        self.dtype = array.dtype
        self.has_value_keys = array.dtype in NUMBER_DTYPES
        self.kind = "boolean" if array.dtype.kind == "b" else "number"
        # pandas gives a blank column this dtype, whatever it will hold.
        if array.dtype.kind == "f" and len(array) and array[0] != array[0] and np.isnan(array).all():
            self.kind = "empty"

    def keys(self, start: int, stop: int) -> Array:
        part = self.array[start:stop]
        return readable_numbers(
            part.view(np.int64) if part.itemsize == 8 and not self.has_value_keys else part
        )

    def values(self, rows: Ints) -> list[Any]:
        taken = self.array[rows]
        values: list[Any] = taken.tolist()
        if self.dtype.kind == "f":
            for row in np.isnan(taken).nonzero()[0].tolist():
                values[row] = None
        return values

    def numbers(self, place: str) -> Array:
        return readable_numbers(self.array)


class DateColumn(NumberColumn):
    """A NumPy array of dates or moments."""

    def __init__(self, array: Array) -> None:
        # Python has no nanoseconds, and NumPy would hand over bare integers instead.
        super().__init__(array.astype("M8[us]") if "ns" in array.dtype.str else array)
        self.kind = "date"

    def numbers(self, place: str) -> Array:
        return parse_numbers(self.array, place)

    def seconds(self, start: int, stop: int) -> Array:
        """Whole seconds since 1970, with NaN where a cell is missing."""
        moments = self.array[start:stop]
        return np.where(np.isnat(moments), np.nan, moments.astype("M8[s]").view(np.int64))


class NullableColumn(NumberColumn):
    """Integers or booleans, some of them missing."""

    def __init__(self, array: Array, missing: Array) -> None:
        super().__init__(array)
        self.missing = missing

    def _narrow(self, rows: Ints) -> None:
        self.array, self.missing = self.array[rows], self.missing[rows]

    def keys(self, start: int, stop: int) -> Array:
        return np.where(self.missing[start:stop], MISSING_KEY, self.array[start:stop].astype(np.int64))

    def values(self, rows: Ints) -> list[Any]:
        return [
            None if gap else value
            for value, gap in zip(super().values(rows), self.missing[rows], strict=True)
        ]

    def numbers(self, place: str) -> Array:
        return np.where(self.missing, np.nan, self.array)


class ObjectColumn(ArrayColumn):
    """Python objects. Their addresses serve as keys, so a repeated object is looked at once."""

    def __init__(self, values: Sequence[Any] | Array) -> None:
        is_array = isinstance(values, np.ndarray)
        self.array = np.asarray(values, object) if is_array else np.fromiter(values, object, len(values))
        # One object for each value, where equal values are separate objects.
        self._firsts: dict[Any, Any] = {}

    @cached_property
    def kind(self) -> Kind:  # type: ignore[override]
        """The kind of most values, so that a stray word among numbers is reported, not absorbed."""
        present = self.sample(200) or self.sample(len(self))
        kinds = [kind_of(value) for value in present if not (isinstance(value, str) and not value)]
        return max(sorted(set(kinds)), key=kinds.count, default="empty")

    def keys(self, start: int, stop: int) -> Array:
        objects = self.array[start:stop]
        if len(objects) <= _FEW_OBJECTS or not self._is_unshared:
            return np.frombuffer(objects.tobytes(), np.intp)
        if not (keys := self._known_keys[start:stop]).all():
            keys[:] = self._keys_by_value(objects)
        return keys

    @cached_property
    def _known_keys(self) -> Ints:
        """0 until worked out. A fit asks for them twice: to survey and to count."""
        return np.zeros(len(self), np.int64)

    def _narrow(self, rows: Ints) -> None:
        self.array, self._known_keys = self.array[rows], self._known_keys[rows]

    def _keys_by_value(self, objects: Array) -> Array:
        values = objects.tolist()
        with suppress(TypeError):
            return fingerprints(values)
        if set(map(type, values)) <= {str, int, float, type(None)}:
            firsts = map(self._firsts.setdefault, values, values, strict=True)
            return np.fromiter(map(id, firsts), np.intp, len(values))
        return np.frombuffer(objects.tobytes(), np.intp)

    @cached_property
    def _is_unshared(self) -> bool:
        """Whether equal values tend to be separate objects, so that addresses make poor keys."""
        values = [value for value in self.array[:500].tolist() if type(value) in (str, int, float)]
        return len(set(map(id, values))) > 2 * len(set(values))

    def values(self, rows: Ints) -> list[Any]:
        return [value if type(value) is str else plain(value) for value in self.array[rows].tolist()]

    def numbers(self, place: str) -> Array:
        with suppress(ValueError, TypeError, OverflowError):
            return self.array.astype(np.float64)
        return super().numbers(place)


class CodedColumn(ArrayColumn):
    """Codes into a column of distinct values; -1 is missing."""

    declared_categorical = True

    def __init__(self, codes: Ints, dictionary: Column) -> None:
        self.array = codes
        self.dictionary = dictionary
        self.kind = dictionary.kind
        self.dtype = dictionary.dtype

    @cached_property
    def _few_values(self) -> list[Any]:
        return [*self.dictionary.values(np.arange(len(self.dictionary))), None]

    def keys(self, start: int, stop: int) -> Array:
        return self.array[start:stop]

    def values(self, rows: Ints) -> list[Any]:
        codes = self.array[rows]
        if len(self.dictionary) <= _FEW_OBJECTS:
            return list(map(self._few_values.__getitem__, codes.tolist()))
        present = iter(self.dictionary.values(codes[codes >= 0]))
        return [next(present) if code >= 0 else None for code in codes.tolist()]
