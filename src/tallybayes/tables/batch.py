"""A batch of rows: one interface to a dense matrix, a sparse matrix or a table of columns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.kernels.gather import gather_hashes
from tallybayes.tables.columns import Column
from tallybayes.tables.sparse_block import SparseBlock
from tallybayes.tables.values import Kind, Name, quoted

# Cells that a kernel call takes: enough to dwarf the call, few enough to stay in cache.
BLOCK_CELLS = 2**17

# What it means for a dict to lack a key.
AbsentKeys = Literal["refused", "missing", "zero"]


class Batch(ABC):
    n_rows: int
    # A range where the user gave no names.
    names: Sequence[Name]
    # The kind that all columns have, where the storage says so.
    uniform_kind: Kind | None = None
    absent_keys: AbsentKeys = "refused"

    @property
    def cells(self) -> int:
        """How much there is to read."""
        return self.n_rows * len(self.names)

    @property
    def has_value_keys(self) -> bool:
        """Whether every column does; see `Column.has_value_keys`."""
        return bool(self.uniform_kind) or all(self.column(at).has_value_keys for at in range(len(self.names)))

    def block_rows(self, dense: bool = True) -> int:
        """The rows to read at a time."""
        width = max(1, len(self.names))
        # Columns are read in runs of rows, and a wide model is fetched once for all the rows of a block.
        return max(4, BLOCK_CELLS // width, min(32, 16 * BLOCK_CELLS // width))

    def place(self, column: int) -> str:
        """A column as an error message names it."""
        return f"Column {quoted(self.names[column])}"

    @abstractmethod
    def select(self, positions: Sequence[int]) -> Batch: ...

    @abstractmethod
    def take(self, rows: Ints) -> Batch:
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
        bounds = dict.fromkeys([0, *np.bincount(columns).cumsum().tolist()])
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
