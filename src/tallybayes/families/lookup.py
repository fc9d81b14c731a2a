"""What the families that read their likelihoods from a table have in common."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tallybayes.arrays import Floats, Ints
from tallybayes.families.base import ColumnEstimate
from tallybayes.shapes import Lookup
from tallybayes.tables.batch import Batch


class LookupEstimate(ColumnEstimate):
    shape: Lookup

    def tables(self, column: int) -> Iterator[tuple[Sequence[Any], Floats, Floats]]:
        """For each of a column's tables: what its cells are called, their counts and their entries."""
        return iter(())

    def reader(self, batch: Batch) -> Callable[[int, int], Ints]:
        return self.shape.binning.reader(batch)

    def read_row(self, values: Sequence[Any]) -> Ints:
        return self.shape.binning.read_row(values)
