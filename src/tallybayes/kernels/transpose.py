"""Compressed rows from a matrix of compressed columns."""

from tallybayes.arrays import Floats, Ints
from tallybayes.kernels.jit import Input, helper, kernel
from tallybayes.kernels.primitives import item, put


@helper
def _first_from(rows: Ints, low: int, high: int, row: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if item(rows, middle) < row else (low, middle)
    return low


@kernel
def count_rows(column_starts: Input, rows: Input, first: int, bounds: Ints, sizes: Ints) -> None:
    """For the rows from `first` on: each one's size, and their `bounds` in each sorted column."""
    for column in range(len(bounds)):
        low = _first_from(rows, int(column_starts[column]), int(column_starts[column + 1]), first)
        high = low
        while high < column_starts[column + 1] and 0 <= item(rows, high) - first < len(sizes):
            put(sizes, item(rows, high) - first, item(sizes, item(rows, high) - first) + 1)
            high += 1
        bounds[column, 0], bounds[column, 1] = low, high


@kernel
def deal_rows(
    bounds: Ints, rows: Input, data: Input, first: int, places: Ints, columns: Ints, values: Floats
) -> None:
    """Copy those entries out; `places` is where each row's next one goes."""
    for column in range(len(bounds)):
        for entry in range(bounds[column, 0], bounds[column, 1]):
            row = item(rows, entry) - first
            at = item(places, row)
            put(columns, at, column)
            put(values, at, item(data, entry))
            put(places, row, at + 1)
