"""Finding cells among the categories that a model knows."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tallybayes.arrays import Ints
from tallybayes.tables.batch import Batch
from tallybayes.tables.categories import NO_LEVEL, Categories
from tallybayes.tables.encoder import Encoder, each, is_worth_hashing
from tallybayes.tables.values import category, category_key, other_spelling, plain


class KnownCategories:
    """Gives each cell the code that it has in `categories`, which no longer change, or else NO_LEVEL."""

    def __init__(self, categories: Categories, width: int) -> None:
        self.categories, self.width = categories, width
        self._levels: dict[int, tuple[list[Any], Ints]] = {}

    def reader(self, batch: Batch) -> Callable[[int, int], Ints]:
        """A function, for one thread, from a range of rows to their codes: rows by columns."""
        if not (batch.has_value_keys and is_worth_hashing(batch.cells)):
            return Encoder(batch, each(self.code_of)).read
        respelled = Encoder(batch, each(self._code_of_respelled))
        has_one_spelling = batch.uniform_kind and self.categories.are_integers

        def read(start: int, stop: int) -> Ints:
            hashes, is_finite = batch.hashes(start, stop, blank_is_missing=True)
            codes, all_known = self.categories.table.find(hashes.reshape(-1))
            if not (all_known or (is_finite and has_one_spelling)):
                cells = np.flatnonzero(codes == NO_LEVEL)
                codes[cells] = respelled.read_hashed(start, hashes.reshape(-1)[cells], cells)
            return codes.reshape(hashes.shape)

        return read

    def read_row(self, values: Sequence[Any]) -> Ints:
        known = self._codes.get
        codes = [known(level) or self.code_of(level[0], plain(level[1])) for level in enumerate(values)]
        return np.array([codes], np.int32)

    def code_of(self, column: int, value: Any) -> int:
        """The code of a plain value."""
        code = self._codes.get((column, category_key(category(value))))
        return code or self._code_of_respelled(column, value)

    def _code_of_respelled(self, column: int, value: Any) -> int:
        value = category(value)
        return NO_LEVEL if value is None else self._codes.get((column, other_spelling(value)), NO_LEVEL)

    def levels(self, column: int) -> tuple[list[Any], Ints]:
        """A column's values in order, and their codes."""
        if column not in self._levels:
            codes = self.categories.in_order(self._by_column[column])
            self._levels[column] = self.categories.values(codes), codes
        return self._levels[column]

    @cached_property
    def _codes(self) -> dict[tuple[int, Any], int]:
        """The categories for Python to look up, as it must for objects, and does faster for one row."""
        levels = zip(self.categories.columns.tolist(), self.categories.values(), strict=True)
        return {(column, category_key(value)): code for code, (column, value) in enumerate(levels)}

    @cached_property
    def _by_column(self) -> list[Ints]:
        columns = self.categories.columns[1:]
        ends = np.bincount(columns, minlength=self.width).cumsum()
        return np.split(columns.argsort(kind="stable") + 1, ends[:-1])
