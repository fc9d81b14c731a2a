"""The numbers that a family accepts. Kernels only notice a bad cell; this finds and names it."""

from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.errors import CellError, TallyBayesError
from tallybayes.kernels.cells import LARGEST
from tallybayes.tables.batch import Batch
from tallybayes.tables.sparse_block import SparseBlock


class ValidRange(NamedTuple):
    lowest: float = -LARGEST
    highest: float = LARGEST
    # Why a finite number outside the range is refused.
    rule: str = ""

    def check(
        self, batch: Batch, start: int, block: Floats | SparseBlock, labels: Ints | None = None
    ) -> None:
        """Raise about the first bad cell of a block that begins at row `start`, in a row that counts."""
        if isinstance(block, SparseBlock):
            if len(block.columns) and not 0 <= block.columns.min() <= block.columns.max() < len(batch.names):
                raise TallyBayesError(
                    "The sparse matrix is malformed: a column index lies outside its shape."
                )
            entries = np.flatnonzero((block.values < self.lowest) | (block.values > self.highest))
            rows = block.starts.searchsorted(entries, side="right") - 1
            columns, values = block.columns[entries], block.values[entries]
        else:
            rows, columns = np.nonzero((block < self.lowest) | (block > self.highest))
            values = block[rows, columns]
        for row, column, value in zip(rows, columns, values, strict=True):
            if labels is None or labels[row] >= 0:
                rule = (
                    self.rule if np.isfinite(value) else "An infinite value must be corrected or left blank."
                )
                raise CellError(
                    batch.place(int(column)), start + int(row), f"{value:g} is not allowed. {rule}"
                )


FINITE = ValidRange()
