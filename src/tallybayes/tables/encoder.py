"""Turning cells into integer codes, asking Python about each distinct value only once."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from tallybayes.arrays import Ints
from tallybayes.errors import CellError, CellTypeError, TallyBayesError
from tallybayes.kernels.gather import look_up_keys
from tallybayes.tables.batch import Batch
from tallybayes.tables.values import quoted

# A sparse table makes collisions, and the branches they mislead, rare; a large one must be denser.
_SLOTS_PER_KEY = 16
_SLOTS_PER_KEY_WHEN_LARGE = 2
_LARGE = 2**14


class Encoder:
    """Reads blocks of codes from a batch. `code_of(column, value)` may raise a TallyBayesError."""

    def __init__(
        self, batch: Batch, code_of: Callable[[int, Any], int], known: Mapping[Any, int] | None = None
    ) -> None:
        """`known` is a quicker source of the codes, other than 0, of (column, value) pairs."""
        self._known = known
        self._batch = batch
        self._code_of = code_of
        self._start_table(min(batch.n_rows + 1, 32) * len(batch.names))

    def _start_table(self, n_keys: int) -> None:
        slots_per_key = _SLOTS_PER_KEY if n_keys < _LARGE else _SLOTS_PER_KEY_WHEN_LARGE
        self._bits = (n_keys * slots_per_key - 1).bit_length()
        self._slots = np.zeros((2**self._bits, 2), np.int64)
        self._capacity = len(self._slots) // slots_per_key
        self._fresh = np.empty((self._capacity, 3), np.int64)

    def read(self, start: int, stop: int) -> Ints:
        layout, _alive = self._batch.keys(start, stop)
        codes = np.empty((stop - start, len(layout)), np.int32)
        while n_fresh := look_up_keys(layout, self._slots, 64 - self._bits, self._fresh, codes):
            if n_fresh == len(self._fresh):
                self._start_table(self._capacity * 8)
                continue
            slots, rows, columns = self._fresh[:n_fresh].T
            self._slots[slots, 1] = self._codes_of(rows + start, columns)
            self._fresh = self._fresh[n_fresh:]
        return codes

    def _codes_of(self, rows: Ints, columns: Ints) -> list[int]:
        values = self._batch.values(rows, columns)
        cells = list(zip(columns.tolist(), values, strict=True))
        codes = [0] * len(cells)
        if self._known:
            with suppress(TypeError):
                codes = list(map(self._known.get, cells, codes))
        for index, code in enumerate(codes):
            try:
                codes[index] = code or self._code_of(*cells[index])
            except (TallyBayesError, TypeError) as error:
                place, row = self._batch.place(cells[index][0]), int(rows[index])
                if isinstance(error, TallyBayesError):
                    raise CellError(place, row, str(error)) from None
                problem = f"the argument must be a string or a number, not {quoted(values[index])}."
                raise CellTypeError(place, row, problem) from None
        return codes
