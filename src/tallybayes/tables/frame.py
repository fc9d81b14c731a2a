"""A table of columns as a batch."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.tables.batch import Batch
from tallybayes.tables.columns import Column
from tallybayes.tables.layout import gathered, layout_of
from tallybayes.tables.values import Name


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
        return np.array([layout_of(array) for array in arrays], np.int64), arrays

    def numbers(self, start: int, stop: int) -> Floats:
        layout, _alive = self._number_layout
        return gathered(layout, start, stop)

    def keys(self, start: int, stop: int) -> tuple[Ints, object]:
        arrays = [self.column(position).keys(start, stop) for position in range(len(self.names))]
        return np.array([layout_of(array) for array in arrays], np.int64), arrays
