"""Wide Arrow and Polars tables, whose number columns are all found in one call."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.kernels.arrow import locate_numbers
from tallybayes.kernels.gather import NUMBER_DTYPES, column_at
from tallybayes.tables.batch import Batch
from tallybayes.tables.columns import Column, NumberColumn
from tallybayes.tables.frame import Frame
from tallybayes.tables.layout import first_cells, from_row, gathered
from tallybayes.tables.values import Kind, Name

# Arrow's letters for NUMBER_DTYPES, but for the last: it packs booleans as bits.
_FORMATS = np.array([(letter, NUMBER_DTYPES[at].itemsize) for at, letter in enumerate(b"gfliscISC")])
_ELSEWHERE = -1


def arrow_frame(table: Any, names: Sequence[Name], convert: Callable[[int], Column]) -> Batch:
    """`table` must be in one chunk. `convert` serves the columns that are not plain numbers."""
    import nanoarrow

    (chunk,) = nanoarrow.c_array_stream(table)
    layout = np.full((len(names), 4), _ELSEWHERE)
    # `_addr` is private, which is why pyproject.toml caps nanoarrow.
    locate_numbers(chunk.schema._addr(), chunk._addr(), _FORMATS, layout)
    numbers = _NumberFrame(names, len(table), layout, chunk)
    return numbers if (layout[:, 2] != _ELSEWHERE).all() else _MixedFrame(numbers, convert)


class _NumberFrame(Frame):
    def __init__(self, names: Sequence[Name], n_rows: int, layout: Ints, owner: object) -> None:
        def view(position: int) -> Column:
            return NumberColumn(column_at(layout[position].tolist(), n_rows, owner))

        super().__init__(names, n_rows, view)
        self.layout, self._owner = layout, owner

    @property
    def uniform_kind(self) -> Kind:
        return "number"

    block_rows = Batch.block_rows

    def select(self, positions: Sequence[int]) -> Batch:
        if positions == range(len(self.names)):
            return self
        return _NumberFrame(
            self._names_at(positions), self.n_rows, self.layout[np.asarray(positions, np.intp)], self._owner
        )

    def numbers(self, start: int, stop: int) -> Floats:
        return gathered(self.layout, start, stop)

    def keys(self, start: int, stop: int) -> tuple[Ints, object]:
        return from_row(self.layout, start), self._owner

    def values(self, rows: Ints, columns: Ints) -> list[Any]:
        values, cells = np.empty(len(rows), object), from_row(self.layout[columns], rows)
        for dtype in np.unique(cells[:, 2]).tolist():
            numbers = first_cells(cells[alike := cells[:, 2] == dtype], NUMBER_DTYPES[dtype])
            values[alike] = np.fromiter(NumberColumn(numbers).values(np.arange(len(numbers))), object)
        return list(values.tolist())


class _MixedFrame(Frame):
    def __init__(self, numbers: _NumberFrame, convert: Callable[[int], Column]) -> None:
        is_number = numbers.layout[:, 2] != _ELSEWHERE
        super().__init__(
            numbers.names, numbers.n_rows, lambda at: (numbers.column if is_number[at] else convert)(at)
        )
        self._numbers, self._is_number = numbers, is_number

    def select(self, positions: Sequence[int]) -> Batch:
        if len(positions) and self._is_number[np.asarray(positions)].all():
            return self._numbers.select(positions)
        return super().select(positions)
