"""A fit on a cluster: fix the plan, count every partition in one pass, and add up the tallies."""

import warnings
from functools import partial

from pyspark.sql import DataFrame

from tallybayes.core.model import Model
from tallybayes.core.recipe import Recipe
from tallybayes.errors import TallyBayesError
from tallybayes.spark.batches import without_row_numbers
from tallybayes.spark.labelled import LabelledFrame
from tallybayes.spark.planning import planned
from tallybayes.spark.tallies import PARTITION, SCHEMA, Total, count_partition, merge_parcels

# Ten thousand partitions can send the driver this much each, well within spark.driver.maxResultSize.
_SMALL_PARCEL = 2**15


def fitted(
    recipe: Recipe, dataframe: DataFrame, target: str, weight: str | None, mergers: int, n_jobs: int | None
) -> Model:
    if not (isinstance(mergers, int) and mergers >= 1):
        raise TallyBayesError(f"mergers must be a whole number of at least 1, not {mergers!r}.")
    frame = LabelledFrame(dataframe, target, weight)
    with without_row_numbers():
        model, trial = planned(recipe, frame, n_jobs)
    rows, layout = frame.for_plan(model.plan)
    parcels = rows.mapInArrow(partial(count_partition, model.empty_like(), layout), SCHEMA)
    # Adding in the order of the partitions gives the same bits every time.
    if len(Total(trial).parcel()) > _SMALL_PARCEL:
        dealt = parcels.repartition(mergers, PARTITION).sortWithinPartitions(PARTITION)
        parcels = dealt.mapInArrow(partial(merge_parcels, model.empty_like()), SCHEMA)
    total = Total(model)
    total.add_parcels(parcels.toArrow().to_batches())

    model.require_rows()
    model.check_settings()
    model.target, model.weight_column = target, weight
    if skipped := total.n_unlabelled:
        message = f"Skipped {skipped:,} row{'s' * (skipped > 1)} with no label in {target!r}."
        warnings.warn(message, stacklevel=3)
    return model
