"""Fixed tables of cells, and the cell that each row falls in."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Self

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.kernels.bins import bin_numbers, place_categories, search_trees
from tallybayes.kernels.dates import find_parts
from tallybayes.tables.batch import Batch
from tallybayes.tables.categories import NO_LEVEL, Categories
from tallybayes.tables.dates import DateOrder, seconds_in, seconds_of
from tallybayes.tables.known_categories import KnownCategories
from tallybayes.tables.valid_range import FINITE

MISSING_BIN, RARE_BIN = 0, 1


@dataclass(frozen=True, eq=False)
class DateCuts:
    """Sorted cuts of one `part` of a column's dates, as `kernels.dates` numbers the parts."""

    part: int
    cuts: Floats
    order: DateOrder = "ymd"

    def __len__(self) -> int:
        return len(self.cuts)


# The sorted cuts of numbers, those of dates, or the values of categories.
Binning = Floats | DateCuts | tuple[Any, ...]


def bin_count(binning: Binning) -> int:
    return len(binning) + 2


def quantile_cuts(values: Floats, weights: Floats, bins: int) -> Floats:
    """Cuts, midway between sorted distinct `values`, that make at most `bins` of about equal weight."""
    last = np.arange(len(values) - 1)
    if len(values) > bins:
        running = weights.cumsum()
        last = np.unique(running.searchsorted(np.arange(1, bins) / bins * running[-1] * (1 - 1e-12)))
        last = last[last < len(values) - 1]
    return cuts_between(values[last], values[last + 1])


def cuts_between(lower: Floats, upper: Floats) -> Floats:
    middles = lower / 2 + upper / 2
    # Two neighbouring floats have none between them.
    return np.where(middles < upper, middles, lower)


class Grid:
    """A table per binning; the cells of table `t` have the codes from `starts[t]` on.

    Binning `t` reads column `columns[t]`, by default the `t`th, and its bin 0 is for missing cells. A number
    in bin `b` lies above `cuts[b - 2]` and at most at `cuts[b - 1]`. Categories have the bins from 2 on, and
    bin 1 takes any other.
    """

    def __init__(self, binnings: Sequence[Binning], columns: Sequence[int] | None = None) -> None:
        self.binnings = binnings
        self.columns = np.arange(len(binnings)) if columns is None else np.array(columns, np.int64)
        self.starts = np.cumsum([0, *map(bin_count, binnings)])
        self._binners: list[_Binner] = []
        for kind, binner in ((np.ndarray, _NumberBinner), (DateCuts, _DateBinner), (tuple, _CategoryBinner)):
            if tables := [at for at, binning in enumerate(binnings) if isinstance(binning, kind)]:
                own = [binnings[at] for at in tables]
                self._binners.append(binner(own, np.array(tables), self.columns[tables], self.starts[tables]))

    @classmethod
    def of_categories(cls, known: KnownCategories) -> tuple[Self, Ints]:
        """A grid with a bin for each category, and the code that each of its cells has in `known`."""
        binnings, codes = [], []
        for values, own_codes in map(known.levels, range(known.width)):
            is_present = np.array([value is not None for value in values], bool)
            binnings.append(tuple(compress(values, is_present)))
            codes += [[own_codes[~is_present].max(initial=NO_LEVEL), NO_LEVEL], own_codes[is_present]]
        return cls(binnings), np.concatenate(codes)

    def cells(self, table: int) -> slice:
        return slice(int(self.starts[table]), int(self.starts[table + 1]))

    def reader(self, batch: Batch) -> Callable[[int, int], Ints]:
        """A function, for one thread, from a range of rows to their codes: rows by tables."""
        writers = [binner.writer(batch) for binner in self._binners]

        def read(start: int, stop: int) -> Ints:
            codes = np.empty((stop - start, len(self.starts) - 1), np.int32)
            for write in writers:
                write(start, stop, codes)
            return codes

        return read

    def read_row(self, values: Sequence[Any]) -> Ints:
        codes = np.empty((1, len(self.starts) - 1), np.int32)
        for binner in self._binners:
            binner.write_row(values, codes)
        return codes


# Writes the codes of a range of rows into its tables' columns of a block.
_Writer = Callable[[int, int, Ints], None]


class _Binner(ABC):
    """Finds the cells of those of a grid's `tables` that read one kind of value."""

    def __init__(self, tables: Ints, columns: Ints) -> None:
        self._tables, self._columns = tables, columns.tolist()

    def _part_of(self, batch: Batch) -> Batch:
        return batch if self._columns == list(range(len(batch.names))) else batch.select(self._columns)

    @abstractmethod
    def writer(self, batch: Batch) -> _Writer: ...

    @abstractmethod
    def write_row(self, values: Sequence[Any], codes: Ints) -> None: ...


class _NumberBinner(_Binner):
    def __init__(self, cuts: Sequence[Any], tables: Ints, columns: Ints, starts: Ints) -> None:
        super().__init__(tables, columns)
        self._trees, self._starts = search_trees(cuts), starts

    def _write(self, block: Floats, codes: Ints) -> bool:
        return bin_numbers(block, self._trees, self._tables, self._starts, codes)

    def writer(self, batch: Batch) -> _Writer:
        part = self._part_of(batch)

        def write(start: int, stop: int, codes: Ints) -> None:
            if not self._write(block := part.numbers(start, stop), codes):
                FINITE.check(part, start, block)

        return write

    def write_row(self, values: Sequence[Any], codes: Ints) -> None:
        if not self._write(np.array([[values[column] for column in self._columns]], np.float64), codes):
            raise ValueError("an infinite value")


class _DateBinner(_NumberBinner):
    def __init__(self, binnings: Sequence[Any], tables: Ints, columns: Ints, starts: Ints) -> None:
        read, firsts, self._sources = np.unique(columns, return_index=True, return_inverse=True)
        super().__init__([binning.cuts for binning in binnings], tables, read, starts)
        self._parts = np.array([binning.part for binning in binnings], np.int64)
        self._orders = [binnings[first].order for first in firsts]

    def _write(self, block: Floats, codes: Ints) -> bool:
        parts = np.empty((len(block), len(self._parts)))
        find_parts(block, self._sources, self._parts, parts)
        return super()._write(parts, codes)

    def writer(self, batch: Batch) -> _Writer:
        def write(start: int, stop: int, codes: Ints) -> None:
            read = zip(self._columns, self._orders, strict=True)
            self._write(
                np.column_stack([seconds_in(batch, at, start, stop, order) for at, order in read]), codes
            )

        return write

    def write_row(self, values: Sequence[Any], codes: Ints) -> None:
        self._write(
            np.array([[*map(seconds_of, [values[at] for at in self._columns], self._orders, strict=True)]]),
            codes,
        )


class _CategoryBinner(_Binner):
    def __init__(self, binnings: Sequence[Any], tables: Ints, columns: Ints, starts: Ints) -> None:
        super().__init__(tables, columns)
        sizes = [1 + len(values) for values in binnings]
        columns = np.repeat(np.arange(len(binnings)), sizes)
        categories = Categories.of(columns, [value for values in binnings for value in (None, *values)])
        self._known, self._unseen = KnownCategories(categories, len(binnings)), starts + RARE_BIN
        bins = np.concatenate([np.delete(np.arange(size + 1), RARE_BIN) for size in sizes])
        self._codes = np.append(0, starts[columns] + bins)

    def _write(self, numbers: Ints, codes: Ints) -> None:
        place_categories(numbers, self._codes, self._tables, self._unseen, codes)

    def writer(self, batch: Batch) -> _Writer:
        read = self._known.reader(self._part_of(batch))
        return lambda start, stop, codes: self._write(read(start, stop), codes)

    def write_row(self, values: Sequence[Any], codes: Ints) -> None:
        self._write(self._known.read_row([values[column] for column in self._columns]), codes)
