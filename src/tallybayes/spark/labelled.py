"""A DataFrame's labelled rows, as Spark sends them: the features, the target, and then any weight."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import pyarrow as pa
from pyarrow import compute
from pyspark.sql import DataFrame

from tallybayes.core.plan import Plan
from tallybayes.errors import TallyBayesError
from tallybayes.spark.batches import batch_for, sources_of
from tallybayes.spark.frames import column_names, numbered, sendable
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import Labels
from tallybayes.tables.values import Name, listed


class Layout(NamedTuple):
    """`sources` has the place of each of the `names` that is sent. The target comes after them."""

    names: Sequence[Name]
    sources: Mapping[int, int]
    target: str

    def with_labels(self, table: pa.Table) -> pa.Table:
        missing = table.column(len(self.sources)).is_null(nan_is_null=True)
        return table.filter(compute.invert(missing)) if compute.any(missing).as_py() else table

    def read(self, table: pa.Table) -> tuple[Batch, Labels]:
        label, *weight = table.columns[len(self.sources) :]
        weights = weight[0].to_numpy(zero_copy_only=False) if weight else None
        labels = Labels(label, weights, table.num_rows)
        labels.name = self.target
        return batch_for(self.names, table, self.sources), labels


class LabelledFrame:
    def __init__(self, dataframe: DataFrame, target: str, weight: str | None) -> None:
        if dataframe.isStreaming:
            raise TallyBayesError("A stream has no end. Fit each of its batches in foreachBatch, and merge.")
        self._dataframe, self.target = dataframe, target
        self._places = {name: place for place, name in enumerate(column_names(dataframe))}
        self._answers = [target] if weight is None else [target, weight]
        for role, name in zip(("target", "weight"), self._answers, strict=False):
            if not (isinstance(name, str) and name in self._places):
                raise TallyBayesError(
                    f"The DataFrame has no column {name!r} to be the {role}. "
                    f"Its columns are {listed(self._places, 30)}."
                )
        if target == weight:
            raise TallyBayesError(f"The column {target!r} cannot be both the target and the weight.")
        self.features = [name for name in self._places if name not in self._answers]
        if not self.features:
            raise TallyBayesError(f"The DataFrame has no column to learn from but {listed(self._places)}.")

    def rows(self, plan: Plan | None, ignored: Collection[int]) -> tuple[DataFrame, Layout]:
        """Only the columns that a plan reads, or else all but the `ignored`: sending is most of the work."""
        wanted = {at: at for at in range(len(self.features)) if at not in ignored}
        sources = sources_of(plan, self.features) if plan else wanted
        names = [*(self.features[place] for place in sources.values()), *self._answers]
        places = {position: at for at, position in enumerate(sources)}
        rows = numbered(self._dataframe).select(
            *sendable(self._dataframe, (self._places[name] for name in names))
        )
        return rows, Layout(plan.columns if plan else tuple(self.features), places, self.target)
