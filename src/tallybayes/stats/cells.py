"""Per-class counts of the cells of a fixed grid."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from tallybayes import checks
from tallybayes.arrays import Floats, Ints
from tallybayes.kernels.counting import add_codes
from tallybayes.stats.base import Stats, remainder, take_classes
from tallybayes.tables.batch import BLOCK_CELLS, Batch
from tallybayes.tables.labels import SpanLabels


class Coding(Protocol):
    """Tables of cells, as in a `Grid`."""

    starts: Ints

    def reader(self, batch: Batch) -> Callable[[int, int], Ints]: ...


@dataclass
class Cells(Stats):
    """`counts[code, class]` for `size` codes. A few rows list only the `codes` that they touch."""

    size: int
    counts: Floats
    codes: Ints | None = None

    @classmethod
    def of(cls, batch: Batch, labels: SpanLabels, grid: Coding) -> Self:
        read, size, n_tables = grid.reader(batch), int(grid.starts[-1]), len(grid.starts) - 1
        if 8 * len(labels.codes) * n_tables < size:
            block = read(labels.start, labels.stop)
            codes, places = np.unique(block, return_inverse=True)
            counts = np.zeros((len(codes), len(labels.classes)))
            add_codes(places.astype(np.int32).reshape(block.shape), labels.codes, labels.weights, counts)
            return cls(size, counts, codes)
        counts = np.zeros((size, len(labels.classes)))
        for start, stop, classes, weights in labels.blocks(
            max(batch.block_rows() // 4, BLOCK_CELLS // n_tables)
        ):
            add_codes(read(start, stop), classes, weights, counts)
        return cls(size, counts)

    @property
    def is_whole(self) -> bool:
        return self.codes is None

    def _places(self, classes: Ints) -> Any:
        """The index of these counts in a whole table."""
        if self.codes is not None:
            return self.codes[:, None], classes
        is_run = classes[-1] - classes[0] == len(classes) - 1
        return slice(None), slice(classes[0], classes[-1] + 1) if is_run else classes

    def check(self, n_classes: int, width: int) -> None:
        """Its `width` is the number of cells in the family's grid."""
        checks.that(type(self.size) is int and self.size == width, "a count for each cell")
        checks.counts(self.counts, width, n_classes)

    def size_with(self, other: Self) -> int:
        return self.size

    def regrouped(self, sources: Ints) -> Self:
        counts = np.zeros((self.size, len(sources)))
        counts[self._places(np.arange(len(sources)))] = take_classes(self.counts, sources, axis=1)
        return type(self)(self.size, counts)

    def add(self, other: Self, classes: Ints) -> None:
        self.counts[other._places(classes)] += other.counts

    def without(self, other: Self, classes: Ints) -> Self:
        counts, places = self.counts.copy(), other._places(classes)
        counts[places] = remainder(counts[places], other.counts)
        return type(self)(self.size, counts)

    def state(self) -> dict[str, Any]:
        return {"size": self.size, "counts": self.counts}
