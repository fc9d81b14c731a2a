"""A dense array as a batch."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.tables.batch import Batch
from tallybayes.tables.columns import Column, NumberColumn, readable_numbers
from tallybayes.tables.layout import from_row, gathered, layout_of
from tallybayes.tables.values import Kind, Name


class Matrix(Batch):
    """A two-dimensional NumPy array of numbers or booleans, or some of its columns."""

    def __init__(self, array: Array, names: Sequence[Name] | None = None, picked: Ints | None = None) -> None:
        self.array = readable_numbers(array)
        self.n_rows = len(array)
        self.names = range(array.shape[1]) if names is None else names
        self._picked = picked

    @property
    def uniform_kind(self) -> Kind:
        return "boolean" if self.array.dtype.kind == "b" else "number"

    def _source(self, columns: Any) -> Any:
        return columns if self._picked is None else self._picked[columns]

    def select(self, positions: Sequence[int]) -> Batch:
        if positions == range(len(self.names)):
            return self
        return Matrix(self.array, self._names_at(positions), self._source(np.asarray(positions, np.intp)))

    def take(self, rows: Ints) -> Batch:
        is_long = self.array.flags.c_contiguous and len(rows) > 4 * self.block_rows()
        return _ManyRows(self, rows) if is_long else self.copy_of(rows)

    def copy_of(self, rows: Ints) -> "Matrix":
        # `take` is the faster, but first copies the whole of an array that is not in C order.
        taken = self.array.take(rows, axis=0) if self.array.flags.c_contiguous else self.array[rows]
        return Matrix(taken, self.names, self._picked)

    def column(self, position: int) -> Column:
        return NumberColumn(self.array[:, self._source(position)])

    @cached_property
    def _layout(self) -> Ints:
        layout = np.empty((len(self.names), 4), np.int64)
        layout[:] = layout_of(self.array)
        layout[:, 0] += self._source(np.arange(len(layout))) * self.array.strides[1]
        return layout

    def numbers(self, start: int, stop: int) -> Floats:
        if self._picked is None and self.array.strides[1] == self.array.itemsize:
            return np.ascontiguousarray(self.array[start:stop], np.float64)
        return gathered(self._layout, start, stop)

    def keys(self, start: int, stop: int) -> tuple[Ints, object]:
        return from_row(self._layout, start), self.array

    def values(self, rows: Ints, columns: Ints) -> list[Any]:
        return NumberColumn(self.cells_at(rows, columns)).values(np.arange(len(rows)))

    def cells_at(self, rows: Ints, columns: Ints) -> Array:
        return np.asarray(self.array[rows, self._source(columns)])


class _ManyRows(Matrix):
    """Rows taken from a matrix. Kernels get them copied a block at a time, which stays in cache."""

    def __init__(self, whole: Matrix, rows: Ints) -> None:
        self._whole, self._rows = whole, rows
        self.n_rows, self.names, self._picked = len(rows), whole.names, whole._picked

    @cached_property
    def array(self) -> Array:  # type: ignore[override]
        return self._whole.copy_of(self._rows).array

    @property
    def uniform_kind(self) -> Kind:
        return self._whole.uniform_kind

    def numbers(self, start: int, stop: int) -> Floats:
        return self._whole.copy_of(self._rows[start:stop]).numbers(0, stop - start)

    def keys(self, start: int, stop: int) -> tuple[Ints, object]:
        return self._whole.copy_of(self._rows[start:stop]).keys(0, stop - start)
