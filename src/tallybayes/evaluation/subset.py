"""Some rows of a batch, read from it as they are needed, so that a fold costs no copy of the table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.errors import CellError
from tallybayes.tables.batch import Batch
from tallybayes.tables.columns import Column
from tallybayes.tables.values import Kind


class Subset(Batch):
    def __init__(self, whole: Batch, rows: Ints) -> None:
        self._whole, self._rows = whole, rows
        self.names, self.n_rows = whole.names, len(rows)

    @property
    def uniform_kind(self) -> Kind | None:
        return self._whole.uniform_kind

    def select(self, positions: Sequence[int]) -> Batch:
        return Subset(self._whole.select(positions), self._rows)

    def take(self, rows: Ints) -> Batch:
        return self._whole.take(self._rows[rows])

    def column(self, position: int) -> Column:
        return _SubsetColumn(self._whole.column(position), self._rows)

    def numbers(self, start: int, stop: int) -> Floats:
        return self._whole.take(self._rows[start:stop]).numbers(0, stop - start)

    def keys(self, start: int, stop: int) -> tuple[Ints, object]:
        return self._whole.take(self._rows[start:stop]).keys(0, stop - start)

    def values(self, rows: Ints, columns: Ints) -> list[Any]:
        return self._whole.values(self._rows[rows], columns)


class _SubsetColumn(Column):
    def __init__(self, whole: Column, rows: Ints) -> None:
        self._whole, self._rows = whole, rows
        self.kind, self.dtype = whole.kind, whole.dtype
        self.declared_categorical, self.declared_text = whole.declared_categorical, whole.declared_text

    def __len__(self) -> int:
        return len(self._rows)

    def keys(self, start: int, stop: int) -> Array:
        return self._whole.take(self._rows[start:stop]).keys(0, stop - start)

    def values(self, rows: Ints) -> list[Any]:
        return self._whole.values(self._rows[rows])

    def _narrow(self, rows: Ints) -> None:
        self._rows = self._rows[rows]


@contextmanager
def restating(rows: Ints) -> Iterator[None]:
    """Let an error about one of these rows name its place among all."""
    try:
        yield
    except CellError as error:
        raise type(error)(error.place, int(rows[error.row]), error.problem) from None
