"""Scoring each partition where it lies."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, types
from pyspark.sql.pandas.types import from_arrow_type

from tallybayes.core.decision import REJECTED, Decision
from tallybayes.core.model import Model
from tallybayes.export.names import output_names, refuse_collisions
from tallybayes.spark.batches import batch_for, sources_of, without_row_numbers
from tallybayes.spark.frames import column_names, numbered


def scored(model: Model, decision: Decision, dataframe: DataFrame) -> DataFrame:
    names, added = column_names(dataframe), output_names(model.tally.classes)
    refuse_collisions(added, str.lower, "Spark", "Rename one of the classes and fit again.")
    taken = {name.lower() for name in added}
    clashing = [name for name in names if name.lower() in taken]
    refuse_collisions([*clashing, *added], str.lower, "Spark", "Rename or drop the DataFrame's column.")

    labels = pa.array(model.tally.classes)
    if model.labels().dtype.kind in "if":
        labels = labels.cast(pa.from_numpy_dtype(model.labels().dtype))
    rows = numbered(dataframe)
    kinds = [from_arrow_type(labels.type), *[types.DoubleType()] * len(labels)]
    fields = [types.StructField(f"added{at}", kind) for at, kind in enumerate(kinds)]
    score = partial(_score_partition, model, decision, sources_of(model.plan, names), labels)
    return rows.mapInArrow(score, types.StructType([*rows.schema.fields, *fields])).toDF(*names, *added)


def _score_partition(
    model: Model,
    decision: Decision,
    sources: Mapping[int, int],
    labels: pa.Array,
    batches: Iterable[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        if not batch.num_rows:
            continue
        with without_row_numbers():
            posterior = model.scorer.posterior(batch_for(model.plan.columns, batch, sources))
        choices = decision.choose(posterior)
        added = [labels.take(pa.array(choices, mask=choices == REJECTED)), *np.ascontiguousarray(posterior.T)]
        names = [*batch.schema.names, *(f"added{at}" for at in range(len(added)))]
        yield pa.record_batch([*batch.columns, *added], names)
