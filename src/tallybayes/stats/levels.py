"""Per-class counts of the values of categorical columns."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tallybayes import checks
from tallybayes.arrays import Floats, Ints, grown
from tallybayes.errors import TallyBayesError
from tallybayes.kernels.counting import add_codes, add_rows
from tallybayes.limits import MAX_CATEGORIES, MAX_MODEL_CELLS
from tallybayes.stats.base import NotLearnedError, Stats, remainder, take_classes
from tallybayes.tables.batch import Batch
from tallybayes.tables.categories import NO_LEVEL, Categories
from tallybayes.tables.known_categories import KnownCategories
from tallybayes.tables.labels import SpanLabels
from tallybayes.tables.spellings import main_spellings


@dataclass
class Levels(Stats):
    """`counts[code, class]` of the `categories`. The row of NO_LEVEL is empty, and spare rows may follow."""

    categories: Categories
    counts: Floats

    @classmethod
    def of(cls, batch: Batch, labels: SpanLabels, counts_missing: bool, step: int) -> Self:
        levels = cls(Categories(), np.zeros((1, len(labels.classes))))
        read = levels.categories.reader(batch)
        for start, stop, classes, weights in labels.blocks(step):
            block = read(start, stop)
            _check_size(len(levels.categories) - 1, len(labels.classes))
            levels.counts = grown(levels.counts, len(levels.categories))
            add_codes(block, classes, weights, levels.counts)
        if not counts_missing:
            levels.used()[levels.categories.missing()] = 0
        return levels._pruned()

    def used(self) -> Floats:
        """The counts without the spare rows."""
        return self.counts[: len(self.categories)]

    def _pruned(self) -> Self:
        """Without the categories that hold nothing."""
        is_kept = np.einsum("lc->l", self.used()) > 0
        is_kept[NO_LEVEL] = True
        return self if is_kept.all() else type(self)(self.categories.where(is_kept), self.used()[is_kept])

    def check(self, n_classes: int, width: int) -> None:
        columns, values = self.columns(), self.categories.values(slice(1, None))
        checks.indices(columns, np.int64, len(values), into=width)
        checks.counts(self.counts, len(self.categories), n_classes)
        checks.that(not self.counts[NO_LEVEL].any(), "no count for cells that give no evidence")
        by_column = np.fromiter(values, object, len(values))[columns.argsort(kind="stable")]
        for some in np.split(by_column, np.bincount(columns).cumsum()):
            checks.distinct(some.tolist())

    def size_with(self, other: Self) -> int:
        size = len(self.categories) + len(other.categories) - 2
        if size > MAX_CATEGORIES:
            size -= int(np.count_nonzero(self.categories.find_all(other.categories)[0]))
            _check_size(size, 1)
        return size

    def regrouped(self, sources: Ints) -> Self:
        return type(self)(self.categories.where(slice(None)), take_classes(self.used(), sources, axis=1))

    def add(self, other: Self, classes: Ints) -> None:
        codes = self.categories.enter_all(other.categories)
        self.counts = grown(self.counts, len(self.categories))
        add_rows(self.counts, codes, classes, other.counts)

    def without(self, other: Self, classes: Ints) -> Self:
        codes, all_known = self.categories.find_all(other.categories)
        if not all_known:
            known = KnownCategories(
                self.categories, max(self.columns().max(initial=0), other.columns().max()) + 1
            )
            codes[1:] = known.codes_of(other.columns(), other.categories.values(slice(1, None)))
            if not codes[1:].all():
                raise NotLearnedError("they hold a category that the model has not seen")
        counts, (touched, places) = self.used().copy(), np.unique(codes, return_inverse=True)
        removed = np.zeros((len(touched), counts.shape[1]))
        add_rows(removed, places.astype(np.int32), classes, other.counts)
        counts[touched] = remainder(counts[touched], removed)
        return type(self)(self.categories.where(slice(None)), counts)._pruned()

    def columns(self) -> Ints:
        """The column of each category, from code 1 on."""
        return self.categories.columns[1:]

    def main_codes(self) -> Ints:
        """The code of the category that each is a spelling of; mostly its own."""
        if self.categories.are_integers:
            return np.arange(len(self.categories))
        values, weights = self.categories.values(slice(1, None)), np.einsum("lc->l", self.used()[1:])
        return np.append(NO_LEVEL, 1 + main_spellings(self.columns(), values, weights))

    def state(self) -> dict[str, Any]:
        values = self.categories.values(slice(1, None))
        return {"columns": self.columns(), "values": values, "counts": self.used()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        checks.each([state["values"]], list)
        checks.array(state["columns"], np.int64, len(state["values"]))
        return cls(Categories.of(state["columns"], state["values"]), state["counts"])


def _check_size(n_levels: int, n_classes: int) -> None:
    if n_levels > MAX_CATEGORIES or n_levels * n_classes > MAX_MODEL_CELLS:
        raise TallyBayesError(
            f"The model would hold {n_levels:,} categories; the limit is {MAX_CATEGORIES:,}, and "
            f"{MAX_MODEL_CELLS:,} times classes. Give identifier columns the family 'ignore'."
        )
