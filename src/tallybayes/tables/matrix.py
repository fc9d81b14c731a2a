"""A dense array as a batch."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.tables.batch import Batch
from tallybayes.tables.columns import Column, NumberColumn, readable_numbers
from tallybayes.tables.layout import from_row, gathered, layout_of
from tallybayes.tables.values import Name


class Matrix(Batch):
    """A two-dimensional NumPy array of numbers or booleans, or its `picked` columns and some `rows`."""

    def __init__(
        self,
        array: Array,
        names: Sequence[Name] | None = None,
        picked: Ints | None = None,
        rows: Ints | None = None,
    ) -> None:
        self._whole, self._picked, self._rows = readable_numbers(array), picked, rows
        self.names = range(array.shape[1]) if names is None else names
        self.n_rows = len(array if rows is None else rows)
        self.uniform_kind = "boolean" if array.dtype.kind == "b" else "number"
        if rows is None:
            self.array = self._whole

    @cached_property
    def array(self) -> Array:
        return self.copy_of(np.arange(self.n_rows)).array

    def _source(self, columns: Any) -> Any:
        return columns if self._picked is None else self._picked[columns]

    def select(self, positions: Sequence[int]) -> Batch:
        if positions == range(len(self.names)):
            return self
        return Matrix(self.array, self._names_at(positions), self._source(np.asarray(positions, np.intp)))

    def take(self, rows: Ints) -> Batch:
        # Kernels get many rows copied a block at a time, which stays in cache.
        is_long = self.array.flags.c_contiguous and len(rows) > 4 * self.block_rows()
        return Matrix(self.array, self.names, self._picked, rows) if is_long else self.copy_of(rows)

    def copy_of(self, rows: Any) -> Matrix:
        whole, rows = self._whole, rows if self._rows is None else self._rows[rows]
        # `take` is the faster, but first copies the whole of an array that is not in C order.
        return Matrix(
            whole.take(rows, axis=0) if whole.flags.c_contiguous else whole[rows], self.names, self._picked
        )

    def column(self, position: int) -> Column:
        return NumberColumn(self.array[:, self._source(position)])

    @cached_property
    def _layout(self) -> Ints:
        layout = np.empty((len(self.names), 4), np.int64)
        layout[:] = layout_of(self.array)
        layout[:, 0] += self._source(np.arange(len(layout))) * self.array.strides[1]
        return layout

    def numbers(self, start: int, stop: int) -> Floats:
        if self._rows is not None:
            return self.copy_of(slice(start, stop)).numbers(0, stop - start)
        if self._picked is None and self.array.strides[1] == self.array.itemsize:
            return np.ascontiguousarray(self.array[start:stop], np.float64)
        return gathered(self._layout, start, stop)

    def keys(self, start: int, stop: int) -> tuple[Ints, object]:
        if self._rows is not None:
            return self.copy_of(slice(start, stop)).keys(0, stop - start)
        return from_row(self._layout, start), self.array

    def values(self, rows: Ints, columns: Ints) -> list[Any]:
        return NumberColumn(self.cells_at(rows, columns)).values(np.arange(len(rows)))

    def cells_at(self, rows: Ints, columns: Ints) -> Array:
        return np.asarray(self.array[rows, self._source(columns)])


def is_exact(cells: Floats) -> bool:
    """Whether no integer can have lost digits on its way to these floats."""
    return not max(np.fmax.reduce(cells, None), -np.fmin.reduce(cells, None)) >= 2**53
