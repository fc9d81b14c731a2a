"""Finding cells among the categories that a model knows."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import groupby, repeat
from typing import Any

import numpy as np

from tallybayes.arrays import Ints
from tallybayes.tables.batch import Batch
from tallybayes.tables.categories import NO_LEVEL, Categories
from tallybayes.tables.encoder import Encoder, is_worth_hashing
from tallybayes.tables.spellings import Spellings
from tallybayes.tables.values import category, category_key, plain


class KnownCategories:
    """Gives each cell the code that it or another spelling of it has in `categories`, or else NO_LEVEL.

    The categories no longer change. `mains` has the code of the one that each of them counts as.
    """

    def __init__(self, categories: Categories, width: int, mains: Ints | None = None) -> None:
        self.categories, self.width = categories, width
        self.mains = np.arange(len(categories)) if mains is None else mains
        self._levels: dict[int, tuple[list[Any], Ints]] = {}
        self._spellings: dict[int, Spellings] = {}

    def reader(self, batch: Batch) -> Callable[[int, int], Ints]:
        """A function, for one thread, from a range of rows to their codes: rows by columns."""
        if not (batch.has_value_keys and is_worth_hashing(batch.cells)):
            return Encoder(batch, self.codes_of).read
        respelled = Encoder(batch, self._codes_of_strangers)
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
        codes = [known(level) or self.code_of(*level) for level in enumerate(values)]
        return np.array([codes], np.int32)

    def code_of(self, column: int, value: Any) -> int:
        value = category_key(category(plain(value)))
        code = self._codes.get((column, value), NO_LEVEL)
        return code if code or value is None else self._spellings_in(column).find([value], NO_LEVEL)[0]

    def codes_of(self, columns: Ints, values: list[Any]) -> Sequence[int]:
        """The codes of plain values."""
        codes = list(map(self._codes.get, zip(columns.tolist(), values, strict=True), repeat(NO_LEVEL)))
        for at in [at for at, code in enumerate(codes) if not code]:
            codes[at] = self._codes.get((columns[at], category_key(category(values[at]))), NO_LEVEL)
        if strangers := [at for at, code in enumerate(codes) if not code and values[at] is not None]:
            found = self._codes_of_strangers(columns[strangers], [values[at] for at in strangers])
            for at, code in zip(strangers, found.tolist(), strict=True):
                codes[at] = code
        return codes

    def _codes_of_strangers(self, columns: Ints, values: list[Any]) -> Ints:
        codes, values = np.full(len(values), NO_LEVEL), list(map(category, values))
        present = (at for at in columns.argsort(kind="stable").tolist() if values[at] is not None)
        for column, run in groupby(present, columns.tolist().__getitem__):
            places = list(run)
            codes[places] = self._spellings_in(column).find([values[at] for at in places], NO_LEVEL)
        return codes

    def _spellings_in(self, column: int) -> Spellings:
        if column not in self._spellings:
            codes = self._by_column[column]
            self._spellings[column] = Spellings(self.categories.values(codes), self.mains[codes].tolist())
        return self._spellings[column]

    def levels(self, column: int) -> tuple[list[Any], Ints]:
        """A column's values in order, in all their spellings, and their codes."""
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
