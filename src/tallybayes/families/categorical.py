"""Columns that hold one of a set of values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.errors import TallyBayesError
from tallybayes.families.base import (
    MISSING,
    Estimate,
    Family,
    Profile,
    Smoothing,
    Working,
    fractions,
    information_at,
    never_seen,
)
from tallybayes.shapes import Lookup
from tallybayes.stats.levels import NO_LEVEL, Level, Levels
from tallybayes.tables.batch import Batch
from tallybayes.tables.encoder import Encoder
from tallybayes.tables.labels import SpanLabels
from tallybayes.tables.values import category, kind_of, other_spelling, plain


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

    def level_of(self, column: int, value: Any) -> Level | None:
        """The level of a plain value, or None if it gives no evidence."""
        value = category(value)
        return None if value is None and self.missing == "skip" else (column, value)

    def block_rows(self, batch: Batch) -> int:
        # Keys are looked up column by column, which needs a run of rows.
        return max(32, batch.block_rows())

    def count(self, batch: Batch, labels: SpanLabels) -> Levels:
        return Levels.of(batch, labels, self.level_of, self.block_rows(batch))

    def remarks(self, stats: Levels, width: int) -> list[str]:
        return [
            f"{size:,} value{'s' * (size != 1)}"
            for size in np.bincount(stats.columns(), minlength=width).tolist()
        ]

    def estimate(
        self, stats: Levels, width: int, smoothing: Smoothing, classes: Sequence[Any]
    ) -> "CategoricalEstimate":
        return CategoricalEstimate(self, stats, width, smoothing)


class CategoricalEstimate(Estimate):
    """`counts` and the shape's table are codes by classes."""

    shape: Lookup

    def __init__(self, family: Categorical, stats: Levels, width: int, smoothing: Smoothing) -> None:
        n_classes = stats.counts.shape[1]
        levels = stats.regrouped(np.arange(n_classes))
        if smoothing.min_categories is not None:
            levels.add(_declared_levels(smoothing.min_categories, width, n_classes), np.arange(n_classes))
        self.family, self.codes, self.counts = family, levels.codes, levels.used()
        self._columns = levels.columns()
        self._numerators = self.counts[1:] + smoothing.positive_alpha
        cells = self._columns[:, None] * n_classes + np.arange(n_classes)
        self._denominators = np.bincount(cells.ravel(), self._numerators.ravel(), width * n_classes).reshape(
            width, -1
        )
        table = np.zeros_like(self.counts)
        table[1:] = np.log(self._numerators) - np.log(np.maximum(self._denominators, 1e-305))[self._columns]
        self.shape = Lookup(table)

    def code_of(self, column: int, value: Any) -> int:
        level = self.family.level_of(column, value)
        if level is None:
            return NO_LEVEL
        if (code := self.codes.get(level)) or level[1] is None:
            return code or NO_LEVEL
        return self.codes.get((column, other_spelling(level[1])), NO_LEVEL)

    def reader(self, batch: Batch) -> Callable[[int, int], Ints]:
        return Encoder(batch, self.code_of, self.codes).read

    def read_row(self, values: Sequence[Any]) -> Ints:
        known = self.codes.get
        codes = [known(level) or self.code_of(level[0], plain(level[1])) for level in enumerate(values)]
        return np.array([codes], np.int32)

    @cached_property
    def _by_column(self) -> list[list[tuple[Any, int]]]:
        columns: list[list[tuple[Any, int]]] = [[] for _ in self._denominators]
        for (column, value), code in self.codes.items():
            columns[column].append((value, code))
        return [
            sorted(levels, key=lambda level: (kind_of(level[0]), _sortable(level[0]))) for levels in columns
        ]

    def levels(self, column: int) -> tuple[list[Any], Ints]:
        """A column's values in order, and their codes."""
        levels = self._by_column[column]
        return [value for value, _ in levels], np.array([code for _, code in levels], np.intp)

    def working(self, column: int, value: Any, cell: Any) -> Working:
        if cell != NO_LEVEL:
            return Working(fractions(self._numerators[cell - 1], self._denominators[column]))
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


def _sortable(value: Any) -> Any:
    return value if kind_of(value) == "number" else str(value)


def _declared_levels(min_categories: int | Ints, width: int, n_classes: int) -> Levels:
    sizes = np.broadcast_to(min_categories, width).tolist()
    levels = ((column, value) for column, size in enumerate(sizes) for value in range(size))
    return Levels(
        {level: code for code, level in enumerate(levels, 1)}, np.zeros((sum(sizes) + 1, n_classes))
    )
