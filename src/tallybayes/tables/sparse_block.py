"""Some rows of counts, without their zeros."""

from dataclasses import dataclass

import numpy as np

from tallybayes.arrays import Floats, Ints


@dataclass(eq=False)
class SparseBlock:
    """Compressed rows; row `i` has the entries from `starts[i]` to `starts[i + 1]`."""

    starts: Ints
    columns: Ints
    values: Floats

    @classmethod
    def of(cls, block: Floats | SparseBlock) -> SparseBlock:
        if isinstance(block, SparseBlock):
            return block
        rows, columns = np.nonzero(block)
        return cls(rows.searchsorted(np.arange(len(block) + 1)), columns, block[rows, columns])

    def __len__(self) -> int:
        return len(self.starts) - 1

    def with_values(self, values: Floats) -> SparseBlock:
        return SparseBlock(self.starts, self.columns, values)

    def rows(self) -> Ints:
        """The row of each entry."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def summed(self) -> SparseBlock:
        """With one entry for each cell that holds more than 0, in the order of the columns."""
        counted, width = self.values > 0, int(self.columns.max(initial=0)) + 1
        cells, places = np.unique((self.rows() * width + self.columns)[counted], return_inverse=True)
        starts = cells.searchsorted(np.arange(len(self.starts)) * width)
        return SparseBlock(starts, cells % width, np.bincount(places, self.values[counted]).astype(float))

    def dense(self, width: int) -> Floats:
        block = np.zeros((len(self), width))
        np.add.at(block, (self.rows(), self.columns), self.values)
        return block
