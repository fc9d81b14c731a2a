"""The values of categorical columns, numbered in order of arrival."""

from collections.abc import Callable
from fractions import Fraction
from itertools import repeat
from typing import Any, Self

import numpy as np

from tallybayes.arrays import Array, Flags, Ints, grown
from tallybayes.kernels.cells import LARGEST
from tallybayes.kernels.gather import cell_hash, float_key
from tallybayes.kernels.strings import BLANK_KEY, MISSING_KEY
from tallybayes.tables.batch import Batch
from tallybayes.tables.encoder import Encoder, is_worth_hashing
from tallybayes.tables.key_table import KeyTable
from tallybayes.tables.spans import fingerprints
from tallybayes.tables.values import category, category_key, kind_of, plain

# The code of a cell that gives no evidence. It belongs to the value 0 in the column -1.
NO_LEVEL = 0
_NO_LEVEL_HASH = cell_hash(np.zeros(1, np.int64), np.full(1, -1))


class Categories:
    """Category `n` is `values[n]` in `columns[n]`. Values are found by the keys that columns give them, so
    that arrays of numbers and Arrow strings are read without Python."""

    def __init__(self, columns: Ints | None = None, values: Array | None = None) -> None:
        self._columns = np.full(1, -1) if columns is None else columns
        self._values = np.zeros(1, np.int64) if values is None else values
        self._size = len(self._columns)
        self._table = KeyTable(_NO_LEVEL_HASH) if values is None else None
        # The keys of dates and whatever else is neither a number nor text. They hold in this object alone.
        self._other_keys: dict[Any, int] = {}

    @classmethod
    def of(cls, columns: Ints, values: list[Any]) -> Self:
        """Of distinct categories, numbered from 1."""
        return cls(np.append(-1, columns), np.fromiter([0, *values], object, len(values) + 1))

    def __len__(self) -> int:
        return self._size

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.columns, self._values[: self._size])

    @property
    def columns(self) -> Ints:
        return self._columns[: self._size]

    def values(self, codes: Any = slice(None)) -> list[Any]:
        stored = self._values[: self._size][codes]
        values: list[Any] = stored.tolist()
        if stored.dtype.kind in "biu" or (
            set(map(type, values)) <= {int, str, type(None)} and "" not in values
        ):
            return values
        return [category(plain(value)) for value in values]

    def columns_with(self, text: str) -> list[int]:
        found: list[int] = self.columns[self._values[: self._size] == text].tolist()
        return found

    def in_order(self, codes: Ints) -> Ints:
        """Codes in the order of their values: by kind, then numbers by size and the rest by spelling."""
        stored = self._values[codes]
        if stored.dtype != object:
            return codes[np.roll(stored.argsort(), np.count_nonzero(stored != stored))]  # missing comes first
        values = self.values(codes)
        is_uniform = (types := set(map(type, values))) <= {int, float} or types == {str}
        ranks = values if is_uniform else list(map(_rank, values))
        return codes[sorted(range(len(values)), key=ranks.__getitem__)]

    @property
    def are_integers(self) -> bool:
        """Whether they came from an array of integers, so that no other number can stand for one."""
        return self._values.dtype.kind in "biu"

    @property
    def table(self) -> KeyTable:
        if self._table is None and self._values.dtype == np.int64:
            self._table = KeyTable(cell_hash(self._values[: self._size], self.columns))
        elif self._table is None:
            self._table = KeyTable(self._hashes(self.columns, self.values()))
        return self._table

    def where(self, kept: Any) -> Self:
        """Some of the categories, numbered afresh. A slice shares its arrays, which only ever grow."""
        subset = type(self)(self.columns[kept], self._values[: self._size][kept])
        if self._table is not None:
            subset._table, subset._other_keys = KeyTable(self._table.keys[kept]), self._other_keys.copy()
        return subset

    def take_index_of(self, original: Self) -> None:
        """Spare a copy the work of indexing; the original will do it again if it learns more."""
        if original._table is not None:
            original._table.release_index(heir=self._table)

    def missing(self) -> Flags:
        """Which of them stand for a missing cell."""
        return np.asarray(self.table.keys == cell_hash(np.full(1, MISSING_KEY), self.columns))

    def reader(self, batch: Batch) -> Callable[[int, int], Ints]:
        """A function from a range of rows to their codes, which enters any new categories."""
        encoder = Encoder(batch, self.enter)
        if not (batch.has_value_keys and is_worth_hashing(batch.cells)):
            return encoder.read

        def read(start: int, stop: int) -> Ints:
            hashes, is_finite = batch.hashes(start, stop, blank_is_missing=True)
            if not is_finite:
                return encoder.read(start, stop)  # which names the cell
            codes, fresh = self.table.enter(hashes.reshape(-1))
            if len(fresh):
                rows, columns = np.divmod(fresh, hashes.shape[1])
                self._append(columns, batch.cells_at(rows + start, columns))
            return codes.reshape(hashes.shape)

        return read

    def enter(self, columns: Ints, values: list[Any]) -> Ints:
        """The codes of plain values, with any new ones entered."""
        codes, fresh = self.table.enter(self._hashes(columns, values))
        self._append(columns[fresh], np.fromiter(values, object, len(values))[fresh])
        return codes

    def enter_all(self, other: Self) -> Ints:
        """The codes here of another's categories, with any new ones entered."""
        codes, fresh = self.table.enter(self._hashes_of(other))
        if len(fresh):
            self._append(other.columns[fresh], other._values[fresh])
        return codes

    def find_all(self, other: Self) -> tuple[Ints, bool]:
        """The codes here of another's categories, and whether all have one."""
        return self.table.find(self._hashes_of(other))

    def _append(self, columns: Ints, values: Array) -> None:
        start, stop = self._size, self._size + len(columns)
        if values.dtype != self._values.dtype:  # numbers stay in an array of their own type while they can
            self._values = self._values.astype(values.dtype if start == 1 else object, copy=False)
        self._columns, self._values = grown(self._columns, stop), grown(self._values, stop)
        self._columns[start:stop], self._values[start:stop], self._size = columns, values, stop

    def _hashes_of(self, other: Self) -> Ints:
        keys = other.table.keys
        return self._hashes(other.columns, other.values()) if other._other_keys else keys

    def _hashes(self, columns: Ints, values: list[Any]) -> Ints:
        keys, objects = np.empty(len(values), np.int64), np.fromiter(values, object, len(values))
        is_text = _are_text(objects)
        if is_text.any():
            keys[is_text] = fingerprints(objects[is_text].tolist())
            keys[keys == BLANK_KEY] = MISSING_KEY
        keys[~is_text] = list(map(self._key_of, objects[~is_text].tolist()))
        return np.asarray(cell_hash(keys, columns))

    def _key_of(self, value: Any) -> Any:
        value = value if type(value) is int else category_key(category(value))
        if isinstance(value, int) and -(2**63) <= value < 2**63:
            return value
        if (
            isinstance(value, int | float | Fraction)
            and -LARGEST <= value <= LARGEST
            and float(value) == value
        ):
            return float_key(float(value))
        if value is None:
            return MISSING_KEY
        return self._other_keys.setdefault(value, int(MISSING_KEY) + 1 + len(self._other_keys))


def _are_text(values: Array) -> Flags:
    if values.dtype != object:
        return np.zeros(len(values), bool)
    return np.fromiter(map(isinstance, values.tolist(), repeat(str)), bool, len(values))


def _rank(value: Any) -> tuple[str, Any]:
    return (kind := kind_of(value)), value if kind == "number" else str(value)
