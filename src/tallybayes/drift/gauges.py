"""What a gauge is: it puts a group's training counts and new rows into the same few bins."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Flags, Floats, Ints
from tallybayes.drift.stability import differs
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import SpanLabels

# Each column's first two bins. Those of its values follow.
MISSING, UNSEEN, FIRST_VALUE = range(3)
# A number has a bin for its lowest values, ten between, and this one for its highest.
LAST_RANGE = FIRST_VALUE + 11
DECILES = np.arange(1, 10) / 10


class Reading(NamedTuple):
    """Some new rows. `sums` add up from one span to the next; `examples` are unseen values, by column."""

    sums: Floats
    examples: dict[int, list[Any]] = {}  # noqa: RUF012 (never changed)


class Gauge(ABC):
    """`trained[column, bin]` are weights of rows, and a column may leave some bins empty."""

    trained: Floats
    # The columns whose bins are ranges of a number.
    are_numbers: Flags
    # Of `trained`, the rows whose value no other row had.
    singles: Floats | None = None
    # Whether the bins are those of a curve, and were never counted.
    is_estimated = False

    @abstractmethod
    def read(self, part: Batch, span: SpanLabels) -> Reading:
        """`span` gives all of its rows one class."""

    @abstractmethod
    def labels(self, column: int) -> dict[int, str]:
        """What the bins from FIRST_VALUE on hold."""

    def binned(self, sums: Floats) -> Floats:
        """The new rows in the form of `trained`."""
        return sums

    def expected(self, new: Floats) -> Floats:
        """`trained`, but new rows may hold unseen values as often as old ones held singles (Good-Turing)."""
        if self.singles is None:
            return self.trained
        n_singles = self.singles.sum(axis=1)
        n_unseen = new[:, UNSEEN] / new.sum(axis=1) * self.trained.sum(axis=1) - self.trained[:, UNSEEN]
        moved = n_unseen.clip(0, n_singles)
        expected = self.trained - self.singles * (moved / np.maximum(n_singles, 1e-300))[:, None]
        expected[:, UNSEEN] += moved
        return np.asarray(expected.clip(0))

    def differs(self, sums: Floats, expected: Floats, new: Floats, z: float) -> Flags:
        """Which columns differ by more than chance would, at `z` standard errors."""
        return differs(expected, new, z)

    def contrast(self, sums: Floats, column: int) -> str:
        """How a column has changed, if its bins are no guide to that."""
        return ""


def summed(columns: Ints, bins: Ints, weights: Floats, shape: tuple[int, int]) -> Floats:
    flat = np.bincount(columns * shape[1] + bins, weights, shape[0] * shape[1])
    return flat.astype(np.float64, copy=False).reshape(shape)


def with_missing(counts: Floats, rows: float) -> Floats:
    """Whatever was not counted was missing."""
    left = rows - counts.sum(axis=1)
    counts[:, MISSING] += np.where(left > 1e-9 * rows, left, 0)
    return counts
