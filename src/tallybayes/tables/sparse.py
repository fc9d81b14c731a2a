"""A SciPy matrix as a batch."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.tables.batch import BLOCK_CELLS, Batch
from tallybayes.tables.columns import Column, NumberColumn
from tallybayes.tables.matrix import Matrix
from tallybayes.tables.sparse_block import SparseBlock
from tallybayes.tables.values import Name, plain


class ColumnBlock(SparseBlock):
    """Rows of a CSC matrix, which kernels read `by_column`. They are compressed as rows only on demand."""

    def __init__(self, batch: Sparse, start: int, stop: int) -> None:
        self.by_column: tuple[Ints, Ints, Floats] = batch.by_column
        self.start = start
        self._batch, self._stop = batch, stop

    def __len__(self) -> int:
        return self._stop - self.start

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dataclass_fields__:
            raise AttributeError(name)
        vars(self).update(vars(self._batch.rows(self.start, self._stop)))
        return vars(self)[name]


class Sparse(Batch):
    """A SciPy matrix, in which an absent entry is 0 and not missing. Kernels read CSR and CSC in place."""

    uniform_kind = "number"

    def __init__(self, matrix: Any, names: Sequence[Name] | None = None) -> None:
        self._is_by_column = matrix.format == "csc" and matrix.has_canonical_format
        self._given = matrix if self._is_by_column else matrix.tocsr()
        self.n_rows = matrix.shape[0]
        self.names = range(matrix.shape[1]) if names is None else names
        if self._is_by_column:
            # Every block searches every column.
            self.fewest_rows = max(4, 16 * len(self.names) * self.n_rows // max(1, self.cells))
            rows, values = (
                np.ascontiguousarray(matrix.indices, np.int32),
                np.ascontiguousarray(matrix.data, float),
            )
            self.by_column = matrix.indptr.astype(np.int64), rows, values

    @cached_property
    def matrix(self) -> Any:
        return self._given.tocsr()

    @property
    def cells(self) -> int:
        return int(self._given.indptr[-1]) + self.n_rows

    def block_rows(self, dense: bool = True) -> int:
        sparse_rows = max(self.fewest_rows, 2 * BLOCK_CELLS * self.n_rows // self.cells)
        return super().block_rows() if dense else sparse_rows

    def select(self, positions: Sequence[int]) -> Batch:
        if positions == range(len(self.names)):
            return self
        return Sparse(self.matrix[:, np.asarray(positions, np.intp)], self._names_at(positions))

    def take(self, rows: Ints) -> Batch:
        return Sparse(self.matrix[rows], self.names)

    def summed(self) -> Sparse:
        """The same cells with one entry each; a matrix may hold a cell as several that add up."""
        if self._given.has_canonical_format:
            return self
        matrix = self.matrix.copy()
        matrix.sum_duplicates()
        return Sparse(matrix, self.names)

    def column(self, position: int) -> Column:
        return NumberColumn(self.matrix[:, [position]].toarray()[:, 0])

    def numbers(self, start: int, stop: int) -> Floats:
        return np.ascontiguousarray(self.matrix[start:stop].toarray(), np.float64)

    def counts(self, start: int, stop: int) -> SparseBlock:
        return ColumnBlock(self, start, stop) if self._is_by_column else self.rows(start, stop)

    def rows(self, start: int, stop: int) -> SparseBlock:
        starts = self.matrix.indptr[start : stop + 1].astype(np.int64)
        entries = slice(starts[0], starts[-1])
        columns = np.ascontiguousarray(self.matrix.indices[entries], np.int32)
        return SparseBlock(
            starts - starts[0], columns, np.ascontiguousarray(self.matrix.data[entries], np.float64)
        )

    def keys(self, start: int, stop: int) -> tuple[Ints, object]:
        return Matrix(self.matrix[start:stop].toarray()).keys(0, stop - start)

    def values(self, rows: Ints, columns: Ints) -> list[Any]:
        return [plain(value) for value in np.asarray(self.matrix[rows, columns]).ravel().tolist()]
