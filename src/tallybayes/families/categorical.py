"""Columns that hold one of a set of values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, Literal

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.errors import TallyBayesError
from tallybayes.families.base import Family, Profile, Reading, Smoothing
from tallybayes.families.information import information_at
from tallybayes.families.lookup import LookupEstimate
from tallybayes.families.working import MISSING, Working, fractions, never_seen
from tallybayes.kernels.counting import add_rows
from tallybayes.language import tr, tr_n
from tallybayes.shapes import Lookup
from tallybayes.stats.bars import summed_runs
from tallybayes.stats.base import difference
from tallybayes.stats.levels import Levels
from tallybayes.tables.batch import Batch
from tallybayes.tables.categories import NO_LEVEL, Categories
from tallybayes.tables.known_categories import KnownCategories
from tallybayes.tables.labels import SpanLabels
from tallybayes.tables.values import category, quoted

_SPELLINGS_OF_A_TICK = 6


@dataclass(frozen=True)
class Categorical(Family):
    """`missing="category"` counts a missing cell as one more value, for when absence is evidence.

    `spellings="keep"` keeps a few `paris` apart from many `Paris`, and the text "1" from the number.
    With `ticks`, the blanks in a column of only one value are its other value.
    """

    name = "categorical"
    stats_type = Levels
    reads_numbers = False

    missing: Literal["skip", "category"] = "skip"
    # These do not affect counting, so models that differ in them can merge.
    spellings: Literal["merge", "keep"] = field(default="merge", compare=False)
    ticks: bool = field(default=False, compare=False)

    def __post_init__(self) -> None:
        if self.missing not in ("skip", "category"):
            raise TallyBayesError(f"missing must be 'skip' or 'category', not {self.missing!r}.")
        if self.spellings not in ("merge", "keep"):
            raise TallyBayesError(f"spellings must be 'merge' or 'keep', not {self.spellings!r}.")

    def count(self, batch: Batch, labels: SpanLabels) -> Levels:
        return Levels.of(batch, labels, self.missing == "category", self.block_rows(batch))

    def readings(self, stats: Levels, width: int, class_weights: Floats) -> list[Reading]:
        has_ticks = self.ticks and self.missing == "skip"
        return [Reading(self, with_blanks_for_ticks(stats, class_weights) if has_ticks else stats)]

    def columns_with(self, stats: Levels, text: str) -> list[int]:
        return stats.categories.columns_with(text)

    def remarks(self, stats: Levels, width: int) -> list[str]:
        mains, columns = self.main_codes(stats), stats.categories.columns
        slips = np.flatnonzero(mains != np.arange(len(mains)))
        sizes = np.bincount(stats.columns(), minlength=width) - np.bincount(columns[slips], minlength=width)
        remarks = [tr_n("{n:,} value", "{n:,} values", size) for size in sizes.tolist()]
        for column in np.unique(columns[slips]).tolist():
            first, *others = stats.categories.in_order(slips[columns[slips] == column])
            slip, main = map(quoted, stats.categories.values([first, mains[first]]))
            remarks[column] += tr("; {slip} counts as {main}", slip=slip, main=main)
            if n := len(others):
                remarks[column] += tr_n(
                    ", and {n:,} more spelling merged", ", and {n:,} more spellings merged", n
                )
        return remarks

    def main_codes(self, stats: Levels) -> Ints:
        return stats.main_codes() if self.spellings == "merge" else np.arange(len(stats.categories))

    def estimate(
        self, stats: Levels, width: int, smoothing: Smoothing, classes: Sequence[Any]
    ) -> CategoricalEstimate:
        return CategoricalEstimate(self, stats, width, smoothing)


class CategoricalEstimate(LookupEstimate):
    """`counts` and the shape's table are codes by classes. All spellings of a value have the same row."""

    def __init__(self, family: Categorical, stats: Levels, width: int, smoothing: Smoothing) -> None:
        n_classes = stats.counts.shape[1]
        levels = stats.regrouped(np.arange(n_classes))
        levels.categories.take_index_of(stats.categories)
        if smoothing.min_categories is not None:
            levels.add(_declared_levels(smoothing.min_categories, width, n_classes), np.arange(n_classes))
        mains, self.counts, self._columns = family.main_codes(levels), levels.used(), levels.columns()
        self._known, self._is_main = (
            KnownCategories(levels.categories, width, mains),
            mains == np.arange(len(mains)),
        )
        self._alpha, self._denominators = smoothing.positive_alpha, np.zeros((width, n_classes))
        if len(slips := np.flatnonzero(~self._is_main)):
            np.add.at(self.counts, mains[slips], self.counts[slips])
            self.counts[slips] = self.counts[mains[slips]]
        table = self.counts + self._alpha
        table[slips] = 0
        add_rows(self._denominators, self._columns.astype(np.int32), np.arange(n_classes), table[1:])
        table[slips] = table[mains[slips]]
        np.log(table, out=table)
        table[1:] -= np.log(np.maximum(self._denominators, 1e-305)).take(self._columns, axis=0)
        table[NO_LEVEL] = 0
        self.shape = Lookup(self._known, table)

    def levels(self, column: int) -> tuple[list[Any], Ints]:
        """A column's values in order, and their codes."""
        values, codes = self._known.levels(column)
        is_main = self._is_main[codes]
        return (values, codes) if is_main.all() else (list(compress(values, is_main)), codes[is_main])

    def working(self, column: int, value: Any, cell: Any) -> Working:
        if cell != NO_LEVEL:
            correction = (
                self._alpha,
                self._alpha * np.count_nonzero(self._is_main[1:] & (self._columns == column)),
            )
            return Working(fractions(self.counts[cell] + self._alpha, self._denominators[column], correction))
        if category(value) is None:
            return MISSING
        return never_seen(self.levels(column)[0])

    def tables(self, column: int) -> Iterator[tuple[Sequence[Any], Floats, Floats]]:
        values, codes = self.levels(column)
        yield values, self.counts[codes], self.shape.table[codes]

    def profile(self, column: int) -> Profile:
        values, codes = self.levels(column)
        return Profile.of_counts(values, self.counts[codes] + self._alpha, self._denominators[column])

    def information(self, prior: Floats, classes: Ints) -> Floats:
        logs = self.shape.table[1:, classes]
        return np.bincount(
            self._columns,
            information_at(prior, np.exp(logs), logs) * self._is_main[1:],
            len(self._denominators),
        ).astype(float)


def with_blanks_for_ticks(stats: Levels, class_weights: Floats) -> Levels:
    """With one more level for the blanks of each column that has one value, however it is spelled."""
    columns = stats.columns()
    sizes = np.bincount(columns)
    blanks = difference(class_weights, summed_runs(stats.used()[1:], columns, len(sizes))).clip(0)
    is_kept = np.append(True, ((sizes <= _SPELLINGS_OF_A_TICK) & blanks.any(axis=1))[columns])
    if not is_kept[1:].any():
        return stats
    few = Levels(stats.categories.where(is_kept), stats.used()[is_kept])
    ticked = np.flatnonzero(np.bincount(few.categories.columns[np.unique(few.main_codes()[1:])]) == 1)
    if not len(ticked):
        return stats
    categories = Categories.of(ticked, [None] * len(ticked))
    levels = stats.regrouped(classes := np.arange(len(class_weights)))
    levels.add(Levels(categories, np.vstack([0 * class_weights, blanks[ticked]])), classes)
    return levels


def _declared_levels(min_categories: int | Ints, width: int, n_classes: int) -> Levels:
    sizes = np.broadcast_to(min_categories, width).tolist()
    values = [value for size in sizes for value in range(size)]
    return Levels(
        Categories.of(np.repeat(np.arange(width), sizes), values), np.zeros((sum(sizes) + 1, n_classes))
    )
