"""Per-class counts of the values of categorical columns."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress
from typing import Any, Self

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.errors import TallyBayesError
from tallybayes.kernels.counting import add_codes
from tallybayes.limits import MAX_CATEGORIES, MAX_MODEL_CELLS
from tallybayes.stats.base import NotLearnedError, Stats, remainder, take_classes
from tallybayes.tables.batch import Batch
from tallybayes.tables.encoder import Encoder
from tallybayes.tables.labels import SpanLabels

Level = tuple[int, Any]

# The code of a cell that gives no evidence. Its row of counts stays empty.
NO_LEVEL = 0


@dataclass
class Levels(Stats):
    """`counts[codes[column, value], class]`. Codes run from 1 in the dict's order; spare rows may follow."""

    codes: dict[Level, int]
    counts: Floats

    @classmethod
    def of(
        cls, batch: Batch, labels: SpanLabels, level_of: Callable[[int, Any], Level | None], step: int
    ) -> Self:
        levels = cls({}, np.zeros((1, len(labels.classes))))
        codes = levels.codes

        def code_of(column: int, value: Any) -> int:
            level = level_of(column, value)
            return NO_LEVEL if level is None else codes.setdefault(level, len(codes) + 1)

        encoder = Encoder(batch, code_of)
        for start, stop, classes, weights in labels.blocks(step):
            block = encoder.read(start, stop)
            _check_size(len(codes), len(labels.classes))
            levels._make_room()
            add_codes(block, classes, weights, levels.counts)
        levels.counts[NO_LEVEL] = 0
        return levels._pruned()

    def used(self) -> Floats:
        """The counts without the spare rows."""
        return self.counts[: len(self.codes) + 1]

    def _make_room(self) -> None:
        if len(self.codes) >= len(self.counts):
            grown = np.zeros((max(len(self.codes) + 1, 2 * len(self.counts)), self.counts.shape[1]))
            grown[: len(self.counts)] = self.counts
            self.counts = grown

    def _pruned(self) -> Self:
        """Without the levels that hold nothing."""
        kept = np.asarray(self.used().any(axis=1))
        kept[NO_LEVEL] = True
        if kept.all():
            return self
        levels = compress(self.codes, kept[1:].tolist())
        return type(self)({level: code for code, level in enumerate(levels, 1)}, self.used()[kept])

    def fits(self, n_classes: int, width: int) -> bool:
        return self.counts.shape == (len(self.codes) + 1, n_classes) and self.columns().max(initial=0) < width

    def size_with(self, other: Self) -> int:
        size = len(self.codes) + len(other.codes)
        if size > MAX_CATEGORIES:
            size -= len(self.codes.keys() & other.codes.keys())
            _check_size(size, 1)
        return size

    def regrouped(self, sources: Ints) -> Self:
        return type(self)(self.codes.copy(), take_classes(self.used(), sources, axis=1))

    def add(self, other: Self, classes: Ints) -> None:
        codes = self.codes
        rows = np.array([codes.setdefault(level, len(codes) + 1) for level in other.codes], np.intp)
        self._make_room()
        self.counts[rows[:, None], classes] += other.used()[1:]

    def without(self, other: Self, classes: Ints) -> Self:
        if not other.codes.keys() <= self.codes.keys():
            raise NotLearnedError("they hold a category that the model has not seen")
        cells = np.array([self.codes[level] for level in other.codes], np.intp)[:, None], classes
        counts = self.used().copy()
        counts[cells] = remainder(counts[cells], other.used()[1:])
        return type(self)(self.codes.copy(), counts)._pruned()

    def columns(self) -> Ints:
        """The column of each level, in the order of their codes."""
        return np.fromiter((column for column, _ in self.codes), np.int64, len(self.codes))

    def state(self) -> dict[str, Any]:
        return {
            "columns": self.columns(),
            "values": [value for _, value in self.codes],
            "counts": self.used(),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        levels = zip(state["columns"].tolist(), state["values"], strict=True)
        return cls({level: code for code, level in enumerate(levels, 1)}, state["counts"])


def _check_size(n_levels: int, n_classes: int) -> None:
    if n_levels > MAX_CATEGORIES or n_levels * n_classes > MAX_MODEL_CELLS:
        raise TallyBayesError(
            f"The model would hold {n_levels:,} categories; the limit is {MAX_CATEGORIES:,}, and "
            f"{MAX_MODEL_CELLS:,} times classes. Give identifier columns the family 'ignore'."
        )
