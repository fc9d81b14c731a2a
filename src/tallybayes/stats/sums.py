"""Per-class totals of count columns."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from tallybayes import checks
from tallybayes.arrays import Floats, Ints
from tallybayes.kernels.cells import Rule
from tallybayes.kernels.counting import BAD_CELL, GAPS, add_sparse_sums, add_sums
from tallybayes.kernels.primitives import padded
from tallybayes.stats.base import Stats, difference, remainder, take_classes
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import SpanLabels
from tallybayes.tables.sparse import Sparse
from tallybayes.tables.sparse_block import SparseBlock
from tallybayes.tables.valid_range import ValidRange

# Sparse rows are counted class by class, which pays once a block has many rows of each.
_LONGER_BLOCKS = 8


class CountRule(NamedTuple):
    """How numbers are read as counts; see `kernels.cells`."""

    valid_range: ValidRange
    threshold: float = math.nan

    @property
    def numbers(self) -> Rule:
        return self.threshold, self.valid_range.highest


@dataclass
class Sums(Stats):
    """`totals[class, column]`, the weight of each class's `rows`, and of its missing cells (`gaps`).

    A few sparse rows list only the `columns` that they touch, so that learning them costs little.
    """

    width: int
    rows: Floats
    totals: Floats
    gaps: Floats | None = None
    columns: Ints | None = None
    # Whether a row adds at most its weight to a total.
    binary: bool = False

    @classmethod
    def of(cls, batch: Batch, labels: SpanLabels, rule: CountRule, binary: bool = False) -> Self:
        width, step = len(batch.names), batch.block_rows(dense=False)
        if isinstance(batch, Sparse):
            step *= _LONGER_BLOCKS
        columns = None
        if batch.cells < width // 8 and isinstance(whole := batch.counts(0, batch.n_rows), SparseBlock):
            rule.valid_range.check(batch, 0, whole)
            columns = np.unique(whole.columns)
        used = width if columns is None else len(columns)
        totals, gaps = (np.zeros((len(labels.classes), padded(used))) for _ in range(2))
        has_gaps = False
        for start, stop, codes, weights in labels.blocks(step):
            block = batch.counts(start, stop)
            rest = codes, weights, rule.numbers, totals, gaps
            if isinstance(block, SparseBlock):
                places = (
                    block.columns if columns is None else columns.searchsorted(block.columns).astype(np.int32)
                )
                by_class = np.argsort(codes.astype(np.int16), kind="stable")
                met = add_sparse_sums(block.starts, places, block.values, by_class, *rest)
            else:
                met = add_sums(block, *rest)
            if met == BAD_CELL:
                rule.valid_range.check(batch, start, block, codes)
            has_gaps |= met == GAPS
        return cls(
            width,
            labels.class_weights.copy(),
            totals[:, :used],
            gaps[:, :used] if has_gaps else None,
            columns,
            binary,
        )

    def present(self) -> Floats:
        """The weight of the cells that are not missing, by class and column."""
        rows = self.rows[:, None]
        return np.broadcast_to(rows, self.totals.shape) if self.gaps is None else difference(rows, self.gaps)

    @property
    def is_whole(self) -> bool:
        return self.columns is None

    def check(self, n_classes: int, width: int) -> None:
        checks.that(type(self.width) is int and self.width == width, "a total for each column")
        checks.each([self.binary], bool)
        checks.counts(self.rows, n_classes)
        checks.counts(self.totals, n_classes, width)
        if self.gaps is not None:
            checks.counts(self.gaps, n_classes, width)
            checks.that(self.gaps <= self.rows[:, None] * (1 + 1e-6), "no more gaps than rows")

    def size_with(self, other: Self) -> int:
        return self.width

    def regrouped(self, sources: Ints) -> Self:
        def regroup(array: Floats) -> Floats:
            if self.columns is None:
                return take_classes(array, sources)
            full = np.zeros((len(sources), self.width))
            full[:, self.columns] = take_classes(array, sources)
            return full

        rows, gaps = take_classes(self.rows, sources), None if self.gaps is None else regroup(self.gaps)
        return replace(self, rows=rows, totals=regroup(self.totals), gaps=gaps, columns=None)

    def add(self, other: Self, classes: Ints) -> None:
        columns = slice(None) if other.columns is None else other.columns
        self.rows[classes] += other.rows
        for source, target in enumerate(classes.tolist()):
            self.totals[target, columns] += other.totals[source]
        if other.gaps is not None:
            if self.gaps is None:
                self.gaps = np.zeros(self.totals.shape)
            for source, target in enumerate(classes.tolist()):
                self.gaps[target, columns] += other.gaps[source]

    def without(self, other: Self, classes: Ints) -> Self:
        sources = np.full(len(self.rows), -1)
        sources[classes] = np.arange(len(classes))
        removed = other.regrouped(sources)
        totals, present = remainder(self.totals, removed.totals), remainder(self.present(), removed.present())
        if self.binary:
            remainder(difference(self.present(), self.totals), difference(removed.present(), removed.totals))
        # Rows from before a column's first value were never counted here, so only `present` can be checked.
        rows = np.maximum(difference(self.rows, removed.rows), present.max(axis=1))
        gaps = rows[:, None] - present
        return replace(self, rows=rows, totals=totals, gaps=gaps if gaps.any() else None)

    def state(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "columns"}
