"""What the families that sum their columns have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from tallybayes.arrays import Floats
from tallybayes.families.base import Estimate, Family
from tallybayes.shapes import Linear
from tallybayes.stats.sums import CountRule, Sums
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import SpanLabels
from tallybayes.tables.sparse import Sparse
from tallybayes.tables.sparse_block import SparseBlock
from tallybayes.tables.valid_range import ValidRange

# Any count can be scored, but learning must leave room to add them up.
COUNTS = CountRule(
    ValidRange(0.0, rule="Negative values in data cannot be counts; the gaussian family takes them.")
)
_SUMMABLE = CountRule(ValidRange(0.0, 1e150, f"{COUNTS.valid_range.rule} The largest count is 1e150."))


@dataclass(frozen=True)
class CountFamily(Family):
    stats_type = Sums
    reads_sparse = True
    # Whether a sparse cell that is stored as several entries may be read one entry at a time.
    is_additive: ClassVar[bool] = False

    def prepare(self, batch: Batch) -> Batch:
        return batch.summed() if isinstance(batch, Sparse) and not self.is_additive else batch

    def count(self, batch: Batch, labels: SpanLabels) -> Sums:
        return Sums.of(batch, labels, _SUMMABLE)


class CountEstimate(Estimate):
    shape: Linear

    def reader(self, batch: Batch) -> Callable[[int, int], Floats | SparseBlock]:
        return batch.counts
