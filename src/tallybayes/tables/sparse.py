"""A SciPy matrix as a batch."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.tables.batch import BLOCK_CELLS, Batch
from tallybayes.tables.columns import Column, NumberColumn
from tallybayes.tables.matrix import Matrix
from tallybayes.tables.sparse_block import SparseBlock
from tallybayes.tables.values import Name, plain


class Sparse(Batch):
    """A SciPy matrix, in which an absent entry is 0 and not missing. Kernels read CSR in place."""

    uniform_kind = "number"

    def __init__(self, matrix: Any, names: Sequence[Name] | None = None) -> None:
        self.matrix, self.n_rows = matrix.tocsr(), matrix.shape[0]
        self.names = range(matrix.shape[1]) if names is None else names

    @property
    def cells(self) -> int:
        return int(self.matrix.indptr[-1]) + self.n_rows

    def block_rows(self, dense: bool = True) -> int:
        sparse_rows = max(4, 2 * BLOCK_CELLS * self.n_rows // self.cells)
        return super().block_rows() if dense else sparse_rows

    def select(self, positions: Sequence[int]) -> Batch:
        if positions == range(len(self.names)):
            return self
        return Sparse(self.matrix[:, np.asarray(positions, np.intp)], self._names_at(positions))

    def take(self, rows: Ints) -> Batch:
        return Sparse(self.matrix[rows], self.names)

    def summed(self) -> Sparse:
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
        return Matrix(self.matrix[start:stop].toarray()).keys(0, stop - start)

    def values(self, rows: Ints, columns: Ints) -> list[Any]:
        return [plain(value) for value in np.asarray(self.matrix[rows, columns]).ravel().tolist()]
