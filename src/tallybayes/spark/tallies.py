"""What executors do in a fit: count a partition, or add up the tallies of several.

A task starts from nothing and yields once, at its end, so one that is retried counts nothing twice.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa
from pyspark import TaskContext

from tallybayes.core.model import Model
from tallybayes.core.tally import Tally
from tallybayes.errors import TallyBayesError
from tallybayes.spark.batches import joined, without_row_numbers
from tallybayes.spark.labelled import Layout

PARTITION, PARCEL = "partition", "parcel"
SCHEMA = f"{PARTITION} int, {PARCEL} binary"

Batches = Iterable[pa.RecordBatch]


@dataclass
class Total:
    """A running sum of rows or of parcels. A user's mistake travels as `error`, since Spark would retry the
    task and then bury the message in a Java stack trace."""

    model: Model
    n_unlabelled: int = 0
    error: str | None = None

    def parcel(self) -> bytes:
        """Without the plan, which the receiver has, and which may be larger than the counts."""
        tally = self.model.tally.over(self.model.tally.classes)
        stats = [tally.stats.get(group) for group in self.model.plan.groups]
        counts = tally.classes, tally.class_weights, stats, self.model.label_dtype
        return pickle.dumps((counts, self.n_unlabelled, self.error), pickle.HIGHEST_PROTOCOL)

    def add_parcels(self, batches: Batches) -> None:
        for batch in batches:
            for parcel in batch.column(PARCEL):
                self.add(parcel.as_buffer())

    def add(self, parcel: bytes) -> None:
        (classes, class_weights, stats, label_dtype), n_unlabelled, error = pickle.loads(parcel)
        if error:
            raise TallyBayesError(error)
        plan = self.model.plan
        by_group = {group: some for group, some in zip(plan.groups, stats, strict=True) if some is not None}
        tally = Tally(classes, class_weights, by_group)
        self.model.merge(Model(plan, self.model.settings, tally, label_dtype=label_dtype), consume=True)
        self.n_unlabelled += n_unlabelled


def count_partition(empty: Model, layout: Layout, batches: Batches) -> Iterator[pa.RecordBatch]:
    def count(total: Total) -> None:
        for table in joined(batches):
            labelled = layout.with_labels(table)
            total.n_unlabelled += table.num_rows - labelled.num_rows
            if labelled.num_rows:
                total.model.learn(*layout.read(empty.plan, labelled))

    yield _run_task(empty, count)


def merge_parcels(empty: Model, batches: Batches) -> Iterator[pa.RecordBatch]:
    yield _run_task(empty, lambda total: total.add_parcels(batches))


def _run_task(empty: Model, fill: Callable[[Total], None]) -> pa.RecordBatch:
    """The parcel of a new total that has been filled, or of the mistake that stopped that."""
    total = Total(empty.empty_like())
    try:
        with without_row_numbers():
            fill(total)
    except TallyBayesError as error:
        total = Total(empty, error=str(error))
    task = TaskContext.get()
    assert task is not None
    return pa.record_batch({PARTITION: pa.array([task.partitionId()], pa.int32()), PARCEL: [total.parcel()]})
