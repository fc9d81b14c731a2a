"""A batch of rows: a dense matrix, a sparse matrix or a table of columns, behind one interface."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.kernels.gather import NUMBER_DTYPES, gather_hashes, gather_numbers
from tallybayes.tables.columns import Column, NumberColumn, address_of, readable_numbers
from tallybayes.tables.values import Kind, Name, plain, quoted

# Cells that a kernel call takes: enough to dwarf the call, few enough to stay in cache.
BLOCK_CELLS = 2**17


@dataclass
class SparseBlock:
    """Compressed rows; row `i` has the entries from `starts[i]` to `starts[i + 1]`."""

    starts: Ints
    columns: Ints
    values: Floats

    @classmethod
    def of(cls, block: "Floats | SparseBlock") -> "SparseBlock":
        if isinstance(block, SparseBlock):
            return block
        rows, columns = np.nonzero(block)
        return cls(rows.searchsorted(np.arange(len(block) + 1)), columns, block[rows, columns])

    def __len__(self) -> int:
        return len(self.starts) - 1

    def with_values(self, values: Floats) -> "SparseBlock":
        return SparseBlock(self.starts, self.columns, values)

    def rows(self) -> Ints:
        """The row of each entry."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def summed(self) -> "SparseBlock":
        """With one entry for each cell that holds more than 0, in the order of the columns."""
        counted, width = self.values > 0, int(self.columns.max(initial=0)) + 1
        cells, places = np.unique((self.rows() * width + self.columns)[counted], return_inverse=True)
        starts = cells.searchsorted(np.arange(len(self.starts)) * width)
        return SparseBlock(starts, cells % width, np.bincount(places, self.values[counted]).astype(float))

    def dense(self, width: int) -> Floats:
        block = np.zeros((len(self), width))
        np.add.at(block, (self.rows(), self.columns), self.values)
        return block


class ColumnBlock(SparseBlock):
    """Rows of a CSC matrix, which kernels read `by_column`. They are compressed as rows only on demand."""

    def __init__(self, batch: "SparseColumns", start: int, stop: int) -> None:
        self.by_column: tuple[Ints, Ints, Floats] = batch.arrays
        self.start = start
        self._batch, self._stop = batch, stop

    def __len__(self) -> int:
        return self._stop - self.start

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dataclass_fields__:
            raise AttributeError(name)
        vars(self).update(vars(Sparse.counts(self._batch, self.start, self._stop)))
        return vars(self)[name]


class Batch(ABC):
    n_rows: int
    # A range where the user gave no names.
    names: Sequence[Name]

    @property
    def cells(self) -> int:
        """How much there is to read."""
        return self.n_rows * len(self.names)

    @property
    def uniform_kind(self) -> Kind | None:
        """The kind that all columns have, where the storage says so."""
        return None

    @property
    def has_value_keys(self) -> bool:
        """Whether every column does; see `Column.has_value_keys`."""
        return bool(self.uniform_kind) or all(self.column(at).has_value_keys for at in range(len(self.names)))

    def block_rows(self, dense: bool = True) -> int:
        """The rows to read at a time."""
        width = max(1, len(self.names))
        # Columns are read in runs of rows, and a wide model is fetched once for all the rows of a block.
        return max(4, BLOCK_CELLS // width, min(32, 16 * BLOCK_CELLS // width))

    @property
    def fewest_rows(self) -> int:
        """The shortest block that is worth its cost."""
        return 4

    def place(self, column: int) -> str:
        """A column as an error message names it."""
        return f"Column {quoted(self.names[column])}"

    @abstractmethod
    def select(self, positions: Sequence[int]) -> "Batch": ...

    @abstractmethod
    def take(self, rows: Ints) -> "Batch":
        """Some rows, by their numbers from 0."""

    @abstractmethod
    def column(self, position: int) -> Column: ...

    @abstractmethod
    def numbers(self, start: int, stop: int) -> Floats:
        """Rows as a C-ordered float64 block, with NaN for missing cells."""

    def counts(self, start: int, stop: int) -> Floats | SparseBlock:
        """Like `numbers`, but sparse rows stay sparse."""
        return self.numbers(start, stop)

    @abstractmethod
    def keys(self, start: int, stop: int) -> tuple[Ints, object]:
        """The layout of these rows' keys (see `Column.keys`), and what must be kept alive to read it."""

    def hashes(self, start: int, stop: int, blank_is_missing: bool = False) -> tuple[Ints, bool]:
        """A hash of each cell's key and column, and whether all cells are finite."""
        layout, _alive = self.keys(start, stop)
        hashes = np.empty((stop - start, len(layout)), np.int64)
        return hashes, gather_hashes(layout, blank_is_missing, hashes)

    def values(self, rows: Ints, columns: Ints) -> list[Any]:
        """The plain values of the cells at `(rows[i], columns[i])`."""
        if len(self.names) == 1:
            return self.column(0).values(rows)
        values, order = np.empty(len(rows), object), np.argsort(columns, kind="stable")
        bounds = np.flatnonzero(np.diff(columns[order], prepend=-1, append=-1)).tolist()
        for run in (order[start:stop] for start, stop in pairwise(bounds)):
            values[run] = np.fromiter(self.column(int(columns[run[0]])).values(rows[run]), object, len(run))
        return list(values.tolist())

    def cells_at(self, rows: Ints, columns: Ints) -> Array:
        """`values` in an array, which may be one of numbers."""
        return np.fromiter(self.values(rows, columns), object, len(rows))

    def _names_at(self, positions: Sequence[int]) -> Sequence[Name]:
        if isinstance(positions, range):
            return self.names[positions.start : positions.stop]
        return [self.names[position] for position in positions]


def _describe(array: Array) -> tuple[int, int, int, int]:
    return address_of(array), array.strides[0], NUMBER_DTYPES.index(array.dtype), array.itemsize


def from_row(layout: Ints, start: int) -> Ints:
    """The layout of the rows from `start` on."""
    moved = layout.copy()
    moved[:, 0] += start * layout[:, 1]
    return moved


def gathered(layout: Ints, start: int, stop: int) -> Floats:
    block = np.empty((stop - start, len(layout)))
    gather_numbers(layout, start, block)
    return block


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
        return Matrix(self.array, self._names_at(positions), self._source(np.asarray(positions)))

    def take(self, rows: Ints) -> Batch:
        # `take` is the faster, but first copies the whole of an array that is not in C order.
        taken = self.array.take(rows, axis=0) if self.array.flags.c_contiguous else self.array[rows]
        return Matrix(taken, self.names, self._picked)

    def column(self, position: int) -> Column:
        return NumberColumn(self.array[:, self._source(position)])

    @cached_property
    def _layout(self) -> Ints:
        layout = np.empty((len(self.names), 4), np.int64)
        layout[:] = _describe(self.array)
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


class Sparse(Batch):
    """A SciPy matrix in CSR format. An absent entry is 0, not missing."""

    def __init__(self, matrix: Any, names: Sequence[Name] | None = None) -> None:
        self.matrix = matrix
        self.n_rows = matrix.shape[0]
        self.names = range(matrix.shape[1]) if names is None else names

    @property
    def cells(self) -> int:
        return int(self.matrix.indptr[-1]) + self.n_rows

    @property
    def uniform_kind(self) -> Kind:
        return "number"

    def block_rows(self, dense: bool = True) -> int:
        return super().block_rows() if dense else max(1, 2 * BLOCK_CELLS * self.n_rows // self.cells)

    def select(self, positions: Sequence[int]) -> Batch:
        if positions == range(len(self.names)):
            return self
        return Sparse(self.matrix[:, np.asarray(positions)], self._names_at(positions))

    def take(self, rows: Ints) -> Batch:
        return Sparse(self.matrix[rows], self.names)

    def summed(self) -> "Sparse":
        """The same cells with one entry each; a matrix may hold a cell as several that add up."""
        if self.matrix.has_canonical_format:
            return self
        matrix = self.matrix.copy()
        matrix.sum_duplicates()
        return Sparse(matrix, self.names)

    def column(self, position: int) -> Column:
        return NumberColumn(self.matrix[:, [position]].toarray()[:, 0])

    def numbers(self, start: int, stop: int) -> Floats:
        return np.ascontiguousarray(self.matrix[start:stop].toarray(), np.float64)

    def counts(self, start: int, stop: int) -> SparseBlock:
        starts = self.matrix.indptr[start : stop + 1].astype(np.int64)
        entries = slice(starts[0], starts[-1])
        columns = np.ascontiguousarray(self.matrix.indices[entries], np.int32)
        return SparseBlock(
            starts - starts[0], columns, np.ascontiguousarray(self.matrix.data[entries], np.float64)
        )

    def keys(self, start: int, stop: int) -> tuple[Ints, object]:
        return Matrix(self.numbers(start, stop)).keys(0, stop - start)

    def values(self, rows: Ints, columns: Ints) -> list[Any]:
        return [plain(value) for value in np.asarray(self.matrix[rows, columns]).ravel().tolist()]


class SparseColumns(Sparse):
    """A SciPy matrix in CSC format, with sorted columns and one entry for each cell."""

    def __init__(self, matrix: Any) -> None:
        self.n_rows, self.names = matrix.shape[0], range(matrix.shape[1])
        self._by_column = matrix
        rows, values = (
            np.ascontiguousarray(matrix.indices, np.int32),
            np.ascontiguousarray(matrix.data, float),
        )
        self.arrays: tuple[Ints, Ints, Floats] = matrix.indptr.astype(np.int64), rows, values

    @cached_property
    def matrix(self) -> Any:
        return self._by_column.tocsr()

    @property
    def cells(self) -> int:
        return int(self._by_column.nnz) + self.n_rows

    @property
    def fewest_rows(self) -> int:
        # Every block searches every column.
        return 16 * len(self.names) * self.n_rows // self.cells

    def block_rows(self, dense: bool = True) -> int:
        return max(super().block_rows(dense), 0 if dense else self.fewest_rows)

    def summed(self) -> Sparse:
        return self

    def counts(self, start: int, stop: int) -> SparseBlock:
        return ColumnBlock(self, start, stop)


class Frame(Batch):
    """Columns of any kinds. Each is converted when it is first used."""

    def __init__(self, names: Sequence[Name], n_rows: int, convert: Callable[[int], Column]) -> None:
        self.names = names
        self.n_rows = n_rows
        self._convert = convert
        self._columns: dict[int, Column] = {}

    def block_rows(self, dense: bool = True) -> int:
        # Keys cost a Python call per column and block, so blocks of wide tables must not get too short.
        return max(256, super().block_rows())

    def select(self, positions: Sequence[int]) -> Batch:
        # Converted here, in the caller's thread: no table library is entered from ours.
        columns = [self.column(position) for position in positions]
        return Frame(self._names_at(positions), self.n_rows, columns.__getitem__)

    def take(self, rows: Ints) -> Batch:
        return Frame(self.names, len(rows), lambda position: self.column(position).take(rows))

    def column(self, position: int) -> Column:
        if position not in self._columns:
            self._columns[position] = self._convert(position)
        return self._columns[position]

    @cached_property
    def _number_layout(self) -> tuple[Ints, list[Array]]:
        arrays = [self.column(position).numbers(self.place(position)) for position in range(len(self.names))]
        return np.array([_describe(array) for array in arrays], np.int64), arrays

    def numbers(self, start: int, stop: int) -> Floats:
        layout, _alive = self._number_layout
        return gathered(layout, start, stop)

    def keys(self, start: int, stop: int) -> tuple[Ints, object]:
        arrays = [self.column(position).keys(start, stop) for position in range(len(self.names))]
        return np.array([_describe(array) for array in arrays], np.int64), arrays
