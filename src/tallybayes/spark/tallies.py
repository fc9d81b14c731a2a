"""What executors do in a fit: learn a partition, or add up what several have come to.

A task starts from nothing and yields once, at its end, so one that is retried counts nothing twice.
"""

import io
import pickle
from collections.abc import Callable, Iterable, Iterator
from compression import zstd
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
from pyspark import TaskContext

from tallybayes.core.plan import Plan
from tallybayes.core.recipe import Collector, Recipe
from tallybayes.core.settings import Settings
from tallybayes.errors import TallyBayesError
from tallybayes.spark.batches import joined, without_row_numbers
from tallybayes.spark.labelled import Layout

PARTITION, PARCEL = "partition", "parcel"
SCHEMA = f"{PARTITION} int, {PARCEL} binary"

Batches = Iterable[pa.RecordBatch]


@dataclass
class Total[Collected: Collector]:
    """A running sum of rows or of parcels.

    Every task has the `shared` objects, so parcels only refer to them. A plan may be larger than its
    counts, and may hold a user's function.
    """

    collector: Collected
    shared: list[Any]
    n_unlabelled: int = 0

    @classmethod
    def like(cls, collector: Collected) -> Total[Collected]:
        empty, shared = collector.empty_like(), []

        def note(value: Any) -> bool | None:
            if not isinstance(value, Plan | Recipe | Settings):
                return None
            shared.extend([value, *(group.family for group in getattr(value, "groups", ()))])
            return True

        _pickled(empty, note)
        return cls(empty, shared)

    def parcel_of(self, content: Collected | str) -> bytes:
        """Of a collector, or of a user's mistake: raised in a task, it would be retried and then buried in
        a Java stack trace."""
        places = {id(value): str(place) for place, value in enumerate(self.shared)}
        pickled = _pickled((content, self.n_unlabelled), lambda value: places.get(id(value)))
        return zstd.compress(pickled, level=1)

    def add_parcels(self, batches: Batches) -> None:
        shared = self.shared

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, place: str) -> Any:
                return shared[int(place)]

        for batch in batches:
            for parcel in batch.column(PARCEL):
                content, n_unlabelled = Unpickler(io.BytesIO(zstd.decompress(parcel.as_buffer()))).load()
                if isinstance(content, str):
                    raise TallyBayesError(content)
                self.collector.merge(content)
                self.n_unlabelled += n_unlabelled


def _pickled(content: Any, reference_to: Callable[[Any], Any]) -> bytes:
    class Pickler(pickle.Pickler):
        persistent_id = staticmethod(reference_to)

    Pickler(stream := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(content)
    return stream.getvalue()


def learn_partition(empty: Total[Any], layout: Layout, batches: Batches) -> Iterator[pa.RecordBatch]:
    def learn(total: Total[Any]) -> None:
        for table in joined(batches):
            labelled = layout.with_labels(table)
            total.n_unlabelled += table.num_rows - labelled.num_rows
            if labelled.num_rows:
                total.collector.learn(*layout.read(labelled))

    yield _run_task(empty, learn)


def merge_parcels(empty: Total[Any], batches: Batches) -> Iterator[pa.RecordBatch]:
    yield _run_task(empty, lambda total: total.add_parcels(batches))


def _run_task(empty: Total[Any], fill: Callable[[Total[Any]], None]) -> pa.RecordBatch:
    """The parcel of a new total that has been filled, or of the mistake that stopped that."""
    total = replace(empty, collector=empty.collector.empty_like())
    try:
        with without_row_numbers():
            fill(total)
        parcel = total.parcel_of(total.collector)
    except TallyBayesError as error:
        parcel = total.parcel_of(str(error))
    task = TaskContext.get()
    assert task is not None
    return pa.record_batch({PARTITION: pa.array([task.partitionId()], pa.int32()), PARCEL: [parcel]})
