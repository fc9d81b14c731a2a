"""Columns that hold one of a set of values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np

from tallybayes.arrays import Flags, Floats, Ints
from tallybayes.errors import TallyBayesError
from tallybayes.families.base import ColumnEstimate, Family, Profile, Smoothing
from tallybayes.families.information import information_at
from tallybayes.families.working import MISSING, Working, fractions, never_seen
from tallybayes.kernels.counting import add_rows
from tallybayes.shapes import Lookup
from tallybayes.stats.levels import Levels
from tallybayes.tables.batch import Batch
from tallybayes.tables.categories import NO_LEVEL, Categories
from tallybayes.tables.encoder import Encoder, each, is_worth_hashing
from tallybayes.tables.labels import SpanLabels
from tallybayes.tables.values import category, category_key, other_spelling, plain


@dataclass(frozen=True)
class Categorical(Family):
    """`missing="category"` counts a missing cell as one more value, for when absence is evidence."""

    name = "categorical"
    stats_type = Levels
    reads_numbers = False

    missing: Literal["skip", "category"] = "skip"

    def __post_init__(self) -> None:
        if self.missing not in ("skip", "category"):
            raise TallyBayesError(f"missing must be 'skip' or 'category', not {self.missing!r}.")

    def count(self, batch: Batch, labels: SpanLabels) -> Levels:
        return Levels.of(batch, labels, self.missing == "category", self.block_rows(batch))

    def remarks(self, stats: Levels, width: int) -> list[str]:
        return [
            f"{size:,} value{'s' * (size != 1)}"
            for size in np.bincount(stats.columns(), minlength=width).tolist()
        ]

    def estimate(
        self, stats: Levels, width: int, smoothing: Smoothing, classes: Sequence[Any]
    ) -> "CategoricalEstimate":
        return CategoricalEstimate(stats, width, smoothing)


class CategoricalEstimate(ColumnEstimate):
    """`counts` and the shape's table are codes by classes."""

    shape: Lookup

    def __init__(self, stats: Levels, width: int, smoothing: Smoothing) -> None:
        n_classes = stats.counts.shape[1]
        levels = stats.regrouped(np.arange(n_classes))
        levels.categories.take_index_of(stats.categories)
        if smoothing.min_categories is not None:
            levels.add(_declared_levels(smoothing.min_categories, width, n_classes), np.arange(n_classes))
        self._categories, self.counts = levels.categories, levels.used()
        self._columns = levels.columns()
        self._levels: dict[int, tuple[list[Any], Ints]] = {}
        self._alpha, self._denominators = smoothing.positive_alpha, np.zeros((width, n_classes))
        table = self.counts + self._alpha
        add_rows(self._denominators, self._columns.astype(np.int32), np.arange(n_classes), table[1:])
        np.log(table, out=table)
        table[1:] -= np.log(np.maximum(self._denominators, 1e-305)).take(self._columns, axis=0)
        table[NO_LEVEL] = 0
        self.shape = Lookup(table)

    @cached_property
    def _codes(self) -> dict[tuple[int, Any], int]:
        """The categories for Python to look up, as it must for objects, and does faster for one row."""
        levels = zip(self._categories.columns.tolist(), self._categories.values(), strict=True)
        return {(column, category_key(value)): code for code, (column, value) in enumerate(levels)}

    def _code_of(self, column: int, value: Any) -> int:
        value = category(value)
        code = self._codes.get((column, category_key(value)), NO_LEVEL)
        return code if code or value is None else self._codes.get((column, other_spelling(value)), NO_LEVEL)

    @cached_property
    def _spellings(self) -> Flags:
        """Whether each column has had values other than text, and whether it has had text."""
        found, present = np.zeros((len(self._denominators), 2), bool), ~self._categories.missing()[1:]
        found[self._columns[present], self._categories.texts()[1:][present].view(np.uint8)] = True
        return found

    def reader(self, batch: Batch) -> Callable[[int, int], Ints]:
        encoder = Encoder(batch, each(self._code_of))
        if not (batch.has_value_keys and is_worth_hashing(batch.cells)):
            return encoder.read

        @cache
        def may_be_respelled() -> bool:
            columns = np.arange(len(batch.names))
            is_text = not batch.uniform_kind and [batch.column(at).kind == "text" for at in columns.tolist()]
            return bool(self._spellings[columns, 1 - np.array(is_text, np.intp)].any())

        def read(start: int, stop: int) -> Ints:
            hashes, is_finite = batch.hashes(start, stop, blank_is_missing=True)
            codes, all_known = self._categories.table.find(hashes.reshape(-1))
            if all_known or (is_finite and not may_be_respelled()):
                return codes.reshape(hashes.shape)
            return encoder.read(start, stop)

        return read

    def read_row(self, values: Sequence[Any]) -> Ints:
        known = self._codes.get
        codes = [known(level) or self._code_of(level[0], plain(level[1])) for level in enumerate(values)]
        return np.array([codes], np.int32)

    @cached_property
    def _by_column(self) -> list[Ints]:
        ends = np.bincount(self._columns, minlength=len(self._denominators)).cumsum()
        return np.split(self._columns.argsort(kind="stable") + 1, ends[:-1])

    def levels(self, column: int) -> tuple[list[Any], Ints]:
        """A column's values in order, and their codes."""
        if column not in self._levels:
            codes = self._categories.in_order(self._by_column[column])
            self._levels[column] = self._categories.values(codes), codes
        return self._levels[column]

    def working(self, column: int, value: Any, cell: Any) -> Working:
        if cell != NO_LEVEL:
            return Working(fractions(self.counts[cell] + self._alpha, self._denominators[column]))
        if category(value) is None:
            return MISSING
        return never_seen(self.levels(column)[0])

    def profile(self, column: int) -> Profile:
        values, codes = self.levels(column)
        return Profile(values, np.exp(self.shape.table[codes]))

    def information(self, prior: Floats, classes: Ints) -> Floats:
        logs = self.shape.table[1:, classes]
        return np.bincount(
            self._columns, information_at(prior, np.exp(logs), logs), len(self._denominators)
        ).astype(float)

    def unseen(self, batch: Batch) -> dict[int, list[Any]]:
        rows, columns = np.nonzero(self.reader(batch)(0, batch.n_rows) == NO_LEVEL)
        found: dict[int, list[Any]] = {}
        for column, value in zip(columns.tolist(), batch.values(rows, columns), strict=True):
            if category(value) is not None:
                found.setdefault(column, []).append(value)
        return found


def _declared_levels(min_categories: int | Ints, width: int, n_classes: int) -> Levels:
    sizes = np.broadcast_to(min_categories, width).tolist()
    values = [value for size in sizes for value in range(size)]
    return Levels(
        Categories.of(np.repeat(np.arange(width), sizes), values), np.zeros((sum(sizes) + 1, n_classes))
    )
