"""A fit on a cluster: every partition is learned where it lies, and what it comes to is added up."""

import warnings
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame

from tallybayes.core.model import Model
from tallybayes.core.plan import Plan
from tallybayes.core.recipe import Collector, Recipe
from tallybayes.core.sample import MOST_ROWS, Sample
from tallybayes.errors import TallyBayesError
from tallybayes.spark.batches import without_row_numbers
from tallybayes.spark.frames import unmeasured_batches
from tallybayes.spark.labelled import LabelledFrame, Layout
from tallybayes.spark.tallies import PARTITION, SCHEMA, Total, learn_partition, merge_parcels
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import Labels

_FIRST_ROWS = 5000
# Ten thousand partitions can send the driver this much each, within spark.driver.maxResultSize.
_SMALL_PARCEL = 2**16
_ALL_PARCELS = 2**29


@dataclass
class _Partitions:
    frame: LabelledFrame
    ignored: list[int]
    mergers: int
    n_unlabelled: int = 0
    first_rows: tuple[Batch, Labels] | None = None
    row_bytes: float = 0.0

    def gather[Collected: Collector](self, collector: Collected, plan: Plan | None) -> Collected:
        rows, layout = self.frame.rows(plan, self.ignored)
        # A trial gives all partitions the same draft of the plan, and shows how much each will send.
        with without_row_numbers():
            if self.first_rows is None:
                first = _first_rows(rows, layout)
                self.first_rows, self.row_bytes = layout.read(first), first.nbytes / first.num_rows
            collector.learn(*self.first_rows)
        total = Total.like(collector)
        parcels = rows.mapInArrow(partial(learn_partition, total, layout), SCHEMA)
        # Adding in the order of the partitions gives the same bits every time.
        if (size := len(total.parcel_of(collector))) > _SMALL_PARCEL:
            # A full sample is so many times that of the trial, and the driver must have room for them all.
            full_size = (
                size * MOST_ROWS // _FIRST_ROWS
                if isinstance(getattr(collector, "collected", None), Sample)
                else 1
            )
            mergers = max(1, min(self.mergers, _ALL_PARCELS // full_size))
            dealt = parcels.repartition(mergers, PARTITION).sortWithinPartitions(PARTITION)
            parcels = dealt.mapInArrow(partial(merge_parcels, total), SCHEMA)
        with unmeasured_batches(rows.sparkSession, self.row_bytes):
            total.add_parcels(parcels.toArrow().to_batches())
        self.n_unlabelled = total.n_unlabelled
        return total.collector


def _first_rows(rows: DataFrame, layout: Layout) -> pa.Table:
    labelled = rows.dropna(subset=[rows.columns[len(layout.sources)]])
    # One task reads on until it has enough; LIMIT alone would take as many from every partition.
    first = labelled.coalesce(1).limit(_FIRST_ROWS).toArrow()
    if not first.num_rows:
        raise TallyBayesError(f"There is nothing to learn from: no row has a label in {layout.target!r}.")
    return first


def fitted(
    recipe: Recipe, dataframe: DataFrame, target: str, weight: str | None, mergers: int, n_jobs: int | None
) -> Model:
    if not (isinstance(mergers, int) and mergers >= 1):
        raise TallyBayesError(f"mergers must be a whole number of at least 1, not {mergers!r}.")
    frame = LabelledFrame(dataframe, target, weight)
    partitions = _Partitions(
        frame, recipe.planner.ignored(frame.features) if not recipe.template else [], mergers
    )
    model = recipe.fit(partitions, n_jobs)
    model.target, model.weight_column = target, weight
    if skipped := partitions.n_unlabelled:
        message = f"Skipped {skipped:,} row{'s' * (skipped > 1)} with no label in {target!r}."
        warnings.warn(message, stacklevel=3)
    return model
