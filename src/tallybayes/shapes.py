"""The three shapes of term that every family lowers to. Parameters are laid out with classes last."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Floats, Ints, aligned_zeros
from tallybayes.kernels.cells import Rule, counts_of
from tallybayes.kernels.linear import TILE_COLUMNS, add_linear, add_sparse_linear
from tallybayes.kernels.primitives import LANES, padded
from tallybayes.kernels.scoring import add_lookup, add_quadratic, add_sparse_bag
from tallybayes.stats.sums import CountRule
from tallybayes.tables.grid import Grid
from tallybayes.tables.known_categories import KnownCategories
from tallybayes.tables.sparse_block import SparseBlock
from tallybayes.tables.valid_range import FINITE, ValidRange

# Evidence this strong has long settled any question, and sums of its square still fit a float.
_OVERWHELMING = 1e100


def in_lanes(table: Floats, n_rows: int | None = None) -> Floats:
    """A C-ordered copy with the classes padded to whole lanes, and perhaps more rows of zeros."""
    shape = n_rows or len(table), *table.shape[1:]
    wide = aligned_zeros((*shape[:-1], padded(shape[-1])))
    wide[tuple(map(slice, table.shape))] = table
    return wide


class Shape(ABC):
    # The numbers that a block may hold; None if it holds codes.
    valid_range: ValidRange | None = None
    # What every row starts from, before `add`.
    constant: Floats | float = 0.0

    @abstractmethod
    def add(self, block: Any, scores: Floats) -> None:
        """Add a block's evidence to its scores, leaving out `shared`."""

    @abstractmethod
    def terms(self, block: Any) -> Floats:
        """The log likelihoods, as rows by terms by classes."""

    def shared(self, block: Any) -> Floats | None:
        """Each row's evidence that is the same for every class. It belongs in the joint probability,
        and would only cost the posterior digits."""
        return None

    def clipped(self, block: Any) -> Any:
        """The block with values so vast that scores overflow brought nearer."""
        return block


class Quadratic(Shape):
    """`peak - ((x - mean) * scale) ** 2` for each cell that is present."""

    valid_range = FINITE

    def __init__(self, mean: Floats, scale: Floats, peak: Floats) -> None:
        self.mean, self.scale, self.peak = self.parts = tuple(map(np.ascontiguousarray, (mean, scale, peak)))
        curves = np.stack([mean, scale, peak], axis=1)
        alike = (curves == curves[..., :1]).all(axis=(1, 2))
        self.alike, self._alike = alike, np.flatnonzero(alike & (scale[:, 0] > 0))
        curves[alike] = 0
        self.constant = curves[:, 2].sum(axis=0)
        self._curves = np.ascontiguousarray(
            in_lanes(curves).reshape(len(mean), 3, -1, LANES).transpose(2, 0, 1, 3)
        )

    def add(self, block: Floats, scores: Floats) -> None:
        add_quadratic(block, self._curves, scores)

    def _terms(self, block: Floats, columns: Ints | slice, classes: slice) -> Floats:
        values, chosen = block[:, columns, None], (columns, classes)
        with np.errstate(over="ignore"):
            terms: Floats = values - self.mean[chosen]
            terms *= self.scale[chosen]
            np.subtract(self.peak[chosen], np.square(terms, out=terms), out=terms)
        terms[np.isnan(values[..., 0])] = 0
        return terms

    def terms(self, block: Floats) -> Floats:
        return self._terms(block, slice(None), slice(None))

    def shared(self, block: Floats) -> Floats | None:
        return self._terms(block, self._alike, slice(1)).sum(axis=(1, 2)) if len(self._alike) else None

    def clipped(self, block: Floats) -> Floats:
        centre, reach = self.mean[:, 0], _OVERWHELMING / np.maximum(self.scale.max(axis=1), 1e-200)
        return np.clip(block, centre - reach, centre + reach)


class Lookup(Shape):
    """`table[code]` for each cell, whose code the `binning` finds."""

    def __init__(self, binning: Grid | KnownCategories, table: Floats) -> None:
        self.binning, self._table = binning, in_lanes(table)
        self.table = self._table[:, : table.shape[1]]

    def on_grid(self) -> tuple[Grid, Floats]:
        """The same lookup, with the cells of each column side by side."""
        if isinstance(self.binning, Grid):
            return self.binning, self.table
        grid, codes = Grid.of_categories(self.binning)
        return grid, self.table[codes]

    def add(self, block: Ints, scores: Floats) -> None:
        add_lookup(block, self._table, scores)

    def terms(self, block: Ints) -> Floats:
        return self.table[block]


class BagShape(Shape):
    """A shape whose items add up to one term."""

    @abstractmethod
    def slopes(self, items: Ints) -> Floats:
        """What one count of each item adds, as items by classes."""

    def _sum(self, block: Floats | SparseBlock, n_classes: int) -> Floats:
        scores = np.zeros((len(block), padded(n_classes)))
        self.add(block, scores)
        shared = self.shared(block)
        return scores[:, :n_classes] + (0.0 if shared is None else shared[:, None])


class Linear(Shape):
    """`offset + slope * count` for each cell that is present.

    With `factorial`, each cell also has `-log(count!)`.
    """

    valid_range: ValidRange

    def __init__(
        self, rule: CountRule, slope: Floats, offset: Floats | None = None, factorial: bool = False
    ) -> None:
        self.rule, self.valid_range, self.factorial = rule, rule.valid_range, factorial
        self._slope = in_lanes(slope, padded(len(slope)))
        self._offset = in_lanes(slope[:0] if offset is None else offset)
        self.slope = self._slope[: len(slope), : slope.shape[1]]
        self.offset = None if offset is None else self._offset[:, : slope.shape[1]]
        self.constant = 0.0 if offset is None else offset.sum(axis=0)

    def add(self, block: Floats | SparseBlock, scores: Floats) -> None:
        rule = self.rule.numbers
        if isinstance(block, SparseBlock):
            _add_sparse(block, rule, self._slope[: len(self.slope)], self._offset, scores)
        else:
            room = np.empty(4 * TILE_COLUMNS), np.empty(TILE_COLUMNS // LANES, np.int64)
            add_linear(block, rule, self._slope, self._offset, *room, scores)

    def counts(self, values: Floats) -> Floats:
        counts: Floats = counts_of(values, self.rule.numbers)
        return counts

    def terms(self, block: Floats | SparseBlock) -> Floats:
        values = block.dense(len(self.slope)) if isinstance(block, SparseBlock) else block
        terms = self.counts(values)[..., None] * self.slope + (0.0 if self.offset is None else self.offset)
        if self.factorial:
            terms -= self._log_factorials(values)[..., None]
        return np.where(np.isnan(values)[..., None], 0.0, terms)

    def _log_factorials(self, values: Floats) -> Floats:
        from scipy.special import gammaln

        return np.asarray(gammaln(self.counts(values) + 1))

    def shared(self, block: Floats | SparseBlock) -> Floats | None:
        if not self.factorial:
            return None
        if isinstance(block, SparseBlock):
            return -np.bincount(block.rows(), self._log_factorials(block.values), len(block)).astype(float)
        return -np.asarray(self._log_factorials(block).sum(axis=1))

    def clipped(self, block: Floats | SparseBlock) -> Floats | SparseBlock:
        """Shrinks a whole row, which keeps the balance between its counts."""
        if isinstance(block, SparseBlock):
            largest = np.zeros(len(block))
            np.maximum.at(largest, block.rows(), self.counts(block.values))
            return block.with_values(block.values * _shrinkage(largest)[block.rows()])
        return block * _shrinkage(self.counts(block).max(axis=1, keepdims=True))


class LinearBag(Linear, BagShape):
    def slopes(self, items: Ints) -> Floats:
        return self.slope[items]

    def terms(self, block: Floats | SparseBlock) -> Floats:
        return self._sum(block, self.slope.shape[1])[:, None]


class SparseBag(BagShape):
    """A linear bag too large to spell out. An item's slope is `by_item + by_class`, plus an `extra` for
    the classes that `starts` and `classes` list for it. A row with any item also gets `offset`."""

    def __init__(
        self,
        starts: Ints,
        classes: Ints,
        extra: Floats,
        by_class: Floats,
        offset: Floats,
        by_item: Floats | None,
    ) -> None:
        self._n_classes, self._by_item = len(by_class), by_item
        self._table = starts, classes, extra, in_lanes(by_class)
        self._offset = in_lanes(offset)
        # With one lane of classes the full table is no larger, and a word costs one cache miss, not three.
        self._full = None
        if self._n_classes <= LANES and not offset.any():
            self._full = np.tile(in_lanes(by_class), (len(starts) - 1, 1))
            self._full.reshape(-1)[
                np.repeat(np.arange(0, self._full.size, LANES), np.diff(starts)) + classes
            ] += extra

    def add(self, block: SparseBlock, scores: Floats) -> None:
        if self._full is None:
            add_sparse_bag(block.starts, block.columns, block.values, *self._table, self._offset, scores)
        else:
            _add_sparse(block, (np.nan, np.inf), self._full, self._full[:0], scores)

    def shared(self, block: SparseBlock) -> Floats | None:
        if self._by_item is None:
            return None
        return np.bincount(block.rows(), self._by_item[block.columns] * block.values, len(block)).astype(
            float
        )

    def slopes(self, items: Ints) -> Floats:
        singles = SparseBlock(np.arange(len(items) + 1), items.astype(np.int32), np.ones(len(items)))
        return self._sum(singles, self._n_classes) - self._offset[: self._n_classes]

    def terms(self, block: SparseBlock) -> Floats:
        return self._sum(block, self._n_classes)[:, None]


class RootBag(NamedTuple):
    """A `SparseBag` of words that stand for `columns` above 0, spelled out: the sum of their `slope`s over
    the root of their number."""

    columns: Ints
    valid_range: ValidRange
    slope: Floats


def _add_sparse(block: SparseBlock, rule: Rule, slopes: Floats, offsets: Floats, scores: Floats) -> None:
    room = np.empty(padded(len(block.values)))
    add_sparse_linear(block.starts, block.columns, block.values, rule, slopes, offsets, room, scores)


def _shrinkage(largest: Floats) -> Floats:
    return _OVERWHELMING / np.maximum(largest, _OVERWHELMING)
