"""A table laid out for taking folds.

A fold's rows are scattered, so picking them out of columns reads most of each, at a Python call apiece.
"""

from collections.abc import Sequence

import numpy as np

from tallybayes.arrays import Ints
from tallybayes.core.plan import Plan
from tallybayes.kernels.threads import blocks, in_order, split
from tallybayes.tables.batch import Batch
from tallybayes.tables.frame import Frame
from tallybayes.tables.matrix import Matrix


def by_rows(batch: Batch, plan: Plan, threads: int) -> Batch:
    """The same table, with the numbers that the plan reads in C order."""
    if isinstance(batch, Frame):
        found = plan.locate(batch)
        groups = (positions for family, positions in plan.groups if family.reads_numbers)
        places = (tuple(at for position in group if (at := found[position]) is not None) for group in groups)
        return _WithMatrices(batch, {some: _copied(batch.select(some), threads) for some in places})
    is_by_columns = isinstance(batch, Matrix) and not batch.array.flags.c_contiguous
    reads_numbers = all(family.reads_numbers for family, _ in plan.groups)
    return _copied(batch, threads) if is_by_columns and reads_numbers else batch


class _WithMatrices(Frame):
    """A frame that holds some selections of its columns a second time."""

    def __init__(self, frame: Batch, matrices: dict[tuple[int, ...], Batch]) -> None:
        super().__init__(frame.names, frame.n_rows, frame.column)
        self._frame, self._matrices = frame, matrices

    def select(self, positions: Sequence[int]) -> Batch:
        return self._matrices.get(tuple(positions)) or self._frame.select(positions)

    def take(self, rows: Ints) -> Batch:
        matrices = {positions: matrix.take(rows) for positions, matrix in self._matrices.items()}
        return _WithMatrices(self._frame.take(rows), matrices)


def _copied(batch: Batch, threads: int) -> Batch:
    array = np.empty((batch.n_rows, len(batch.names)))

    def copy(first: int, last: int) -> None:
        for start, stop in blocks(first, last, batch.block_rows()):
            array[start:stop] = batch.numbers(start, stop)

    list(in_order(copy, split(batch.n_rows, threads), threads))
    return Matrix(array, batch.names)
