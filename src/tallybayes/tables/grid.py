"""Fixed tables of cells, and the cell that each row falls in."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.kernels.grid import (
    CHILD,
    COLUMN,
    DEEPEST,
    DEPTH,
    LAST_TREE_BIN,
    LEAF,
    LOW,
    NODE_FIELDS,
    PARENT,
    SPAN,
    bin_numbers,
    find_leaves,
    packed_tests,
)
from tallybayes.tables.batch import Batch
from tallybayes.tables.domain import FINITE
from tallybayes.tables.encoder import Encoder, each
from tallybayes.tables.values import category, category_key, other_spelling, plain

MISSING_BIN, RARE_BIN = 0, 1

# A number column's sorted cuts, or a categorical column's values.
Binning = Floats | tuple[Any, ...]


def bin_count(binning: Binning) -> int:
    return len(binning) + 2


def quantile_cuts(values: Floats, weights: Floats, bins: int) -> Floats:
    """Cuts, midway between sorted distinct `values`, that make at most `bins` of about equal weight."""
    last = np.arange(len(values) - 1)
    if len(values) > bins:
        running = weights.cumsum()
        last = np.unique(running.searchsorted(np.arange(1, bins) / bins * running[-1] * (1 - 1e-12)))
        last = last[last < len(values) - 1]
    middles = values[last] / 2 + values[last + 1] / 2
    # Two neighbouring floats have none between them.
    return np.where(middles < values[last + 1], middles, values[last])


class Grid:
    """A table per column, then one per tree; the cells of table `t` have the codes from `starts[t]` on.

    A column's bin 0 is for missing cells. A number in bin `b` lies above `cuts[b - 2]` and at most at
    `cuts[b - 1]`. Categories have the bins from 2 on, and bin 1 takes any other. A tree has a cell per
    node (see `kernels.grid`), of which rows fall in the leaves.
    """

    def __init__(self, binnings: Sequence[Binning], trees: Sequence[Array] = ()) -> None:
        self.binnings, self.trees = binnings, trees
        self.starts = np.cumsum([0, *map(bin_count, binnings), *map(len, trees)])
        self._offsets = self.starts[:-1].astype(np.int32)
        is_category = np.array([isinstance(binning, tuple) for binning in binnings])
        self.number_columns, self.category_columns = np.flatnonzero(~is_category), np.flatnonzero(is_category)
        cuts = [binnings[column] for column in self.number_columns.tolist()]
        self._cuts = np.full((len(cuts), 1 << max(map(len, cuts), default=0).bit_length()), np.inf)
        for row, column_cuts in zip(self._cuts, cuts, strict=True):
            row[: len(column_cuts)] = column_cuts
        self._bins = [
            {category_key(category(value)): at for at, value in enumerate(binnings[column], 2)}
            for column in self.category_columns.tolist()
        ]
        self._nodes = np.concatenate([np.zeros((0, NODE_FIELDS), np.uint16), *trees])
        self._tests = packed_tests(self._nodes)
        self._roots = np.cumsum([0, *map(len, trees)])

    def cells(self, table: int) -> slice:
        return slice(int(self.starts[table]), int(self.starts[table + 1]))

    def fits(self, n_cells: int, width: int) -> bool:
        """Whether it has this many cells and columns, and its trees stay within themselves."""
        return (self.starts[-1], len(self.binnings)) == (n_cells, width) and all(
            tree[:, COLUMN].max() < width
            and (tree[:, CHILD] + (tree[:, LOW] != LEAF) < len(tree)).all()
            and (tree[tree[:, LOW] == LEAF, SPAN] == 0).all()
            and tree[:, PARENT].max() < len(tree)
            and tree[:, DEPTH].max() <= DEEPEST
            for tree in self.trees
        )

    def _bin_of(self, index: int, value: Any) -> int:
        """The bin of a plain value in the `index`th categorical column."""
        bins, value = self._bins[index], category(value)
        if value is None:
            return MISSING_BIN
        return bins.get(category_key(value)) or bins.get(other_spelling(value), RARE_BIN)

    def reader(self, batch: Batch) -> Callable[[int, int], Ints]:
        """A function, for one thread, from a range of rows to their codes: rows by tables."""
        numbers = batch.select(self.number_columns.tolist()) if len(self.category_columns) else batch
        encoder = (
            Encoder(batch.select(self.category_columns.tolist()), each(self._bin_of)) if self._bins else None
        )

        def read(start: int, stop: int) -> Ints:
            codes = np.empty((stop - start, len(self._offsets)), np.int32)
            if len(self._cuts):
                block = numbers.numbers(start, stop)
                if not bin_numbers(block, self._cuts, self.number_columns, codes):
                    FINITE.check(numbers, start, block)
            if encoder:
                codes[:, self.category_columns] = encoder.read(start, stop)
            return self._finished(codes)

        return read

    def read_row(self, values: Sequence[Any]) -> Ints:
        codes = np.empty((1, len(self._offsets)), np.int32)
        numbers = np.array([[values[column] for column in self.number_columns.tolist()]], np.float64)
        if not bin_numbers(numbers, self._cuts, self.number_columns, codes):
            raise ValueError("an infinite value")
        for index, column in enumerate(self.category_columns.tolist()):
            codes[0, column] = self._bin_of(index, plain(values[column]))
        return self._finished(codes)

    def _finished(self, codes: Ints) -> Ints:
        if self.trees:
            width = len(self.binnings)
            find_leaves(tree_bins(codes[:, :width]), self._nodes, self._tests, self._roots, width, codes)
        codes += self._offsets
        return codes


def tree_bins(bins: Ints) -> Array:
    return np.ascontiguousarray(np.minimum(bins, LAST_TREE_BIN), np.uint8)
