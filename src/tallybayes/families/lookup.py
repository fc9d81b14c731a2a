"""What the families that read their likelihoods from a table have in common."""

from collections.abc import Callable, Sequence
from typing import Any

from tallybayes.arrays import Ints
from tallybayes.families.base import ColumnEstimate
from tallybayes.shapes import Lookup
from tallybayes.tables.batch import Batch


class LookupEstimate(ColumnEstimate):
    shape: Lookup

    def reader(self, batch: Batch) -> Callable[[int, int], Ints]:
        return self.shape.binning.reader(batch)

    def read_row(self, values: Sequence[Any]) -> Ints:
        return self.shape.binning.read_row(values)
