"""Some rows of a batch, read from it as they are needed, so that a fold costs no copy of the table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.core.plan import Plan
from tallybayes.errors import CellError
from tallybayes.kernels.threads import blocks, for_each, in_order, split
from tallybayes.tables.batch import Batch, Matrix, Sparse
from tallybayes.tables.columns import Column
from tallybayes.tables.values import Kind


class Subset(Batch):
    def __init__(self, whole: Batch, rows: Ints) -> None:
        self._whole, self._rows = whole, rows
        self.names, self.n_rows = whole.names, len(rows)
        # Whether the values of one of its columns have been asked for.
        self.was_read = False

    @property
    def uniform_kind(self) -> Kind | None:
        return self._whole.uniform_kind

    def select(self, positions: Sequence[int]) -> Batch:
        return Subset(self._whole.select(positions), self._rows)

    def take(self, rows: Ints) -> Batch:
        return self._whole.take(self._rows[rows])

    def column(self, position: int) -> Column:
        return _SubsetColumn(self._whole.column(position), self._rows, self)

    def numbers(self, start: int, stop: int) -> Floats:
        return self._whole.take(self._rows[start:stop]).numbers(0, stop - start)

    def keys(self, start: int, stop: int) -> tuple[Ints, object]:
        return self._whole.take(self._rows[start:stop]).keys(0, stop - start)

    def values(self, rows: Ints, columns: Ints) -> list[Any]:
        return self._whole.values(self._rows[rows], columns)


class _SubsetColumn(Column):
    def __init__(self, whole: Column, rows: Ints, owner: Subset) -> None:
        self._whole, self._rows, self._owner = whole, rows, owner
        self.kind, self.dtype = whole.kind, whole.dtype
        self.declared_categorical, self.declared_text = whole.declared_categorical, whole.declared_text

    def __len__(self) -> int:
        return len(self._rows)

    def keys(self, start: int, stop: int) -> Array:
        self._owner.was_read = True
        return self._whole.take(self._rows[start:stop]).keys(0, stop - start)

    def values(self, rows: Ints) -> list[Any]:
        self._owner.was_read = True
        return self._whole.values(self._rows[rows])

    def numbers(self, place: str) -> Array:
        self._owner.was_read = True
        return self._whole.take(self._rows).numbers(place)

    def _narrow(self, rows: Ints) -> None:
        self._rows = self._rows[rows]


def in_folds(batch: Batch, plan: Plan, folds: Sequence[Ints], threads: int) -> list[Batch]:
    """Each fold's rows, in the form that the plan reads fastest. Only an array in C order needs no copy."""
    if isinstance(batch, Matrix) and batch.array.flags.c_contiguous:
        return [Subset(batch, rows) for rows in folds]
    reads_all = len(plan.columns) == len(batch.names) and not plan.left_out
    if reads_all and all(family.reads_numbers for family, _ in plan.groups) and not isinstance(batch, Sparse):
        # A fold's rows are scattered, so picking them out of columns would read most of the table each time.
        return in_folds(_by_rows(batch, threads), plan, folds, threads)
    return list(for_each(lambda fold: batch.take(folds[fold]), len(folds), threads))


def _by_rows(batch: Batch, threads: int) -> Matrix:
    array = np.empty((batch.n_rows, len(batch.names)))

    def copy(first: int, last: int) -> None:
        for start, stop in blocks(first, last, batch.block_rows()):
            array[start:stop] = batch.numbers(start, stop)

    list(in_order(copy, split(batch.n_rows, threads), threads))
    return Matrix(array, batch.names)


@contextmanager
def restating(rows: Ints) -> Iterator[None]:
    """Let an error about one of these rows name its place among all."""
    try:
        yield
    except CellError as error:
        raise type(error)(error.place, int(rows[error.row]), error.problem) from None
