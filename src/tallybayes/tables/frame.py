"""A table of columns as a batch."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.errors import TallyBayesError
from tallybayes.kernels.gather import NUMBER_DTYPES, column_at
from tallybayes.tables.batch import Batch
from tallybayes.tables.columns import Column, NumberColumn
from tallybayes.tables.layout import first_cells, from_row, gathered, layout_of
from tallybayes.tables.values import Name, listed, plain

# The layout of a column that is not plain numbers.
ELSEWHERE = -1


class Located(NamedTuple):
    """Where columns lie in memory, and what must be kept alive to read them."""

    layout: Ints
    owner: object

    @classmethod
    def of(cls, arrays: list[Array]) -> Located:
        return cls(np.array([layout_of(array) for array in arrays], np.int64), arrays)


class Frame(Batch):
    """Columns of any kinds. Each is converted when it is first used, unless it is `located` already."""

    def __init__(
        self,
        names: Sequence[Name],
        n_rows: int,
        convert: Callable[[int], Column],
        located: Located | None = None,
    ) -> None:
        self.names, self.n_rows = names, n_rows
        self._convert, self._located = convert, located
        self._columns: dict[int, Column] = {}
        self._is_all_located = located and bool((located.layout[:, 2] != ELSEWHERE).all())
        if located and self._is_all_located:
            self.uniform_kind, self._numbers = "number", located

    def block_rows(self, dense: bool = True) -> int:
        # Keys cost a Python call per column and block, so blocks of wide tables must not get too short.
        return max(0 if self._is_all_located else 256, super().block_rows())

    def select(self, positions: Sequence[int]) -> Batch:
        if self._is_all_located and positions == range(len(self.names)):
            return self
        names = self._names_at(positions)
        if self._located and len(positions):
            located = self._located._replace(layout=self._located.layout[np.asarray(positions, np.intp)])
            if (part := Frame(names, self.n_rows, self.column, located)).uniform_kind:
                return part
        # Converted here, in the caller's thread: no table library is entered from ours.
        return Frame(names, self.n_rows, [self.column(position) for position in positions].__getitem__)

    def take(self, rows: Ints) -> Batch:
        return Frame(self.names, len(rows), lambda position: self.column(position).take(rows))

    def column(self, position: int) -> Column:
        if position not in self._columns:
            if self._located and (layout := self._located.layout[position].tolist())[2] != ELSEWHERE:
                self._columns[position] = NumberColumn(column_at(layout, self.n_rows, self._located.owner))
            else:
                self._columns[position] = self._convert(position)
        return self._columns[position]

    @cached_property
    def _numbers(self) -> Located:
        return Located.of([self.column(at).numbers(self.place(at)) for at in range(len(self.names))])

    def numbers(self, start: int, stop: int) -> Floats:
        numbers = self._numbers
        return gathered(numbers.layout, start, stop)

    def keys(self, start: int, stop: int) -> tuple[Ints, object]:
        if self._is_all_located:
            return from_row(self._numbers.layout, start), self._numbers
        columns = map(self.column, range(len(self.names)))
        return Located.of(
            [one.keys(start, stop) if one.held_keys is None else one.held_keys[start:stop] for one in columns]
        )

    def values(self, rows: Ints, columns: Ints) -> list[Any]:
        if not self._is_all_located:
            return super().values(rows, columns)
        values, cells = np.empty(len(rows), object), from_row(self._numbers.layout[columns], rows)
        for dtype in np.unique(cells[:, 2]).tolist():
            numbers = first_cells(cells[alike := cells[:, 2] == dtype], NUMBER_DTYPES[dtype])
            values[alike] = np.fromiter(NumberColumn(numbers).values(np.arange(len(numbers))), object)
        return list(values.tolist())


def checked_names(labels: Iterable[Any]) -> list[Name]:
    names = [label if type(label) is str else _name(label) for label in labels]
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise TallyBayesError(
            f"X has more than one column named {listed(repeated)}. Rename or drop the copies."
        )
    return names


def _name(label: Any) -> Name:
    value = plain(label)
    return value if type(value) is int else str(label)
