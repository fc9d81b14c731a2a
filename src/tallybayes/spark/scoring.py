"""Scoring each partition where it lies. Only the columns that the model reads leave the JVM."""

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, functions, types
from pyspark.sql.pandas.types import from_arrow_type

from tallybayes.core.decision import REJECTED, Decision
from tallybayes.core.model import Model
from tallybayes.export.names import output_names, refuse_collisions
from tallybayes.spark.batches import batch_for, sources_of, without_row_numbers
from tallybayes.spark.frames import column_names, numbered, sendable


def scored(model: Model, decision: Decision, dataframe: DataFrame) -> DataFrame:
    names, added = column_names(dataframe), output_names(model.tally.classes)
    refuse_collisions(added, str.lower, "Spark", "Rename one of the classes and fit again.")
    taken = {name.lower() for name in added}
    clashing = [name for name in names if name.lower() in taken]
    refuse_collisions([*clashing, *added], str.lower, "Spark", "Rename or drop the DataFrame's column.")

    labels = pa.array(model.tally.classes)
    if model.labels().dtype.kind in "if":
        labels = labels.cast(pa.from_numpy_dtype(model.labels().dtype))
    sources = sources_of(model.plan, names)
    places = {position: at for at, position in enumerate(sources)}
    fields = [f"added{at}" for at in range(len(added))]
    column_types = [from_arrow_type(labels.type), *[types.DoubleType()] * len(labels)]

    def score(*columns: pa.Array) -> pa.Array:
        table = pa.table(columns, names=list(map(str, range(len(columns)))))
        with without_row_numbers():
            posterior = model.scorer.posterior(batch_for(model.plan.columns, table, places))
        choices = decision.choose(posterior)
        predictions = labels.take(pa.array(choices, mask=choices == REJECTED))
        return pa.StructArray.from_arrays([predictions, *np.ascontiguousarray(posterior.T)], fields)

    # Spark would run a deterministic function again for a filter on its result.
    function = functions.arrow_udf(
        score, types.StructType(list(map(types.StructField, fields, column_types, strict=True)))
    )
    # A model that reads no column still needs one, to count the rows.
    result = function.asNondeterministic()(*sendable(dataframe, sources.values() or [0]))
    rows = numbered(dataframe)
    return rows.select("*", result.alias("added")).select(*rows.columns, "added.*").toDF(*names, *added)
