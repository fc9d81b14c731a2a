"""Turning cells into integer codes, asking Python about each distinct value only once."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import numpy as np

from tallybayes.arrays import Ints, grown
from tallybayes.errors import CellError, CellTypeError, TallyBayesError
from tallybayes.kernels import jit
from tallybayes.kernels.gather import gather_hashes
from tallybayes.kernels.hashing import translate
from tallybayes.tables.batch import Batch
from tallybayes.tables.key_table import KeyTable
from tallybayes.tables.values import quoted

# The codes of plain values in their columns. It raises a TallyBayesError or a TypeError for a bad one.
CodesOf = Callable[[Ints, list[Any]], Sequence[int] | Ints]

# Fewer cells take less time to ask about than to hash.
_FEW_CELLS = 64


def each(code_of: Callable[[int, Any], int]) -> CodesOf:
    return lambda columns, values: list(map(code_of, columns.tolist(), values, strict=True))


def is_worth_hashing(n_cells: int) -> bool:
    """Whether to find cells by their hashes. Interpreted, that is much slower than a dict."""
    return n_cells > _FEW_CELLS and jit.is_worth_compiling(gather_hashes, n_cells // 2)


class Encoder:
    """Reads blocks of codes from a batch."""

    def __init__(self, batch: Batch, codes_of: CodesOf) -> None:
        self._batch, self._codes_of = batch, codes_of
        self._seen, self._codes = KeyTable(), np.zeros(0, np.int32)

    def read(self, start: int, stop: int) -> Ints:
        width = len(self._batch.names)
        if not is_worth_hashing((stop - start) * width):
            rows, columns = np.divmod(np.arange((stop - start) * width), width)
            return self._codes_without_hashes(rows + start, columns).reshape(-1, width)
        hashes, _ = self._batch.hashes(start, stop)
        return self.read_hashed(start, hashes.reshape(-1)).reshape(hashes.shape)

    def read_hashed(self, start: int, hashes: Ints, cells: Ints | None = None) -> Ints:
        """The codes of the cells from row `start` on, or of some of those, given their hashes."""
        numbers, fresh = self._seen.enter(hashes)
        if len(fresh):
            rows, columns = np.divmod(fresh if cells is None else cells[fresh], len(self._batch.names))
            size = len(self._seen)
            self._codes = grown(self._codes, size)
            values = self._batch.values(rows + start, columns)
            self._codes[size - len(fresh) : size] = self._codes_at(rows + start, columns, values)
        translate(numbers, self._codes)
        return numbers

    def _codes_without_hashes(self, rows: Ints, columns: Ints) -> Ints:
        values = self._batch.values(rows, columns)
        if len(values) <= _FEW_CELLS or not set(map(type, values)) <= {str, int, float, type(None)}:
            return np.array(self._codes_at(rows, columns, values), np.int32)
        firsts: dict[tuple[int, Any], int] = {}
        first_of = list(map(firsts.setdefault, zip(columns.tolist(), values, strict=True), count()))
        codes, fresh = np.empty(len(values), np.int32), list(firsts.values())
        codes[fresh] = self._codes_at(rows[fresh], columns[fresh], [values[at] for at in fresh])
        return codes[first_of]

    def _codes_at(self, rows: Ints, columns: Ints, values: list[Any]) -> Sequence[int] | Ints:
        try:
            return self._codes_of(columns, values)
        except TallyBayesError, TypeError:
            for at, value in enumerate(values):
                self._check(int(rows[at]), columns[at : at + 1], value)
            raise

    def _check(self, row: int, column: Ints, value: Any) -> None:
        place = self._batch.place(int(column[0]))
        try:
            self._codes_of(column, [value])
        except TallyBayesError as error:
            raise CellError(place, row, str(error)) from None
        except TypeError:
            problem = f"the argument must be a string or a number, not {quoted(value)}."
            raise CellTypeError(place, row, problem) from None
