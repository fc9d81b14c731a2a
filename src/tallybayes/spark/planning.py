"""Fixing the plan on the driver. These bounded samples are the only rows that ever reach it."""

from dataclasses import replace

import pyarrow as pa
from pyarrow import compute
from pyspark.sql import DataFrame, functions

from tallybayes.core.inference import guess_family
from tallybayes.core.model import Model
from tallybayes.core.plan import Plan
from tallybayes.core.recipe import Recipe
from tallybayes.core.sample import MOST_ROWS
from tallybayes.errors import TallyBayesError
from tallybayes.families import Family
from tallybayes.spark.labelled import LabelledFrame, Layout
from tallybayes.tables.convert import as_batch

_FIRST_ROWS = 5000
# The values of one column that settle what the first rows left in doubt.
_SECOND_LOOKS = {"no values": _FIRST_ROWS, "nearly unique": 200_000}
_MOST_SAMPLE_BYTES = 2**28
# Spark's count of distinct rows is an estimate, and so is the size of a sample by hash.
_SPARE = 1.2


def planned(recipe: Recipe, frame: LabelledFrame, n_jobs: int | None) -> tuple[Model, Model]:
    """An empty model with the finished plan, and a trial of it on the first rows."""
    rows, layout = frame.whole()
    first = _first(_with_labels(rows, layout), _FIRST_ROWS)
    if not first.num_rows:
        raise TallyBayesError(f"There is nothing to learn from: no row has a label in {frame.target!r}.")
    columns = first.columns[: len(frame.features)]
    has_more = first.num_rows == _FIRST_ROWS
    if has_more:
        columns = [pa.nulls(len(column)) if _is_blank(column) else column for column in columns]
    batch = as_batch(pa.table(columns, frame.features))
    labels = layout.labels(first)
    model = recipe.draft(batch, labels)
    if has_more:
        model = replace(model, plan=_looked_at_again(model.plan, frame, recipe.template is not None))
    elif recipe.template:
        model = replace(model, plan=model.count(batch, labels).plan)
    if recipe.learns_from_values:
        sample = recipe.sample_for(model)
        if has_more:
            rows, layout = frame.for_plan(model.plan)
            size = min(MOST_ROWS, _MOST_SAMPLE_BYTES * first.num_rows / first.nbytes)
            drawn = _distinct_sample(rows, layout, size, recipe.tuning.seed if recipe.tuning else 0)
            sample.add(*layout.read(model.plan, drawn))
        else:
            sample.add(batch, labels)
        model = recipe.finished(model, sample, n_jobs)
    return model, model.count(batch, labels, n_jobs)


def _first(rows: DataFrame, n_rows: int) -> pa.Table:
    # One task reads on until it has enough; LIMIT alone would take as many from every partition.
    return rows.coalesce(1).limit(n_rows).toArrow()


def _is_blank(column: pa.ChunkedArray) -> bool:
    """Whether it is of strings, with none yet to show if they are categories, identifiers or text."""
    is_string = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
    return is_string and not compute.max(compute.binary_length(column)).as_py()


def _with_labels(rows: DataFrame, layout: Layout) -> DataFrame:
    return rows.dropna(subset=[rows.columns[len(layout.sources)]])


def _looked_at_again(plan: Plan, frame: LabelledFrame, is_kept: bool) -> Plan:
    """With the columns that only seemed empty or unique. Partitions must not each decide for themselves."""
    for position, reason in plan.left_out.items():
        name = plan.flat_names[position]
        if name in frame.features and (reason == "no values" if is_kept else reason in _SECOND_LOOKS):
            present = frame.columns([name]).where("CAST(c0 AS STRING) <> ''")
            values = _first(present, _SECOND_LOOKS[reason])
            if values.num_rows:
                column = as_batch(values.rename_columns([name]))
                if isinstance(family := guess_family(column, 0), Family):
                    plan = plan.with_column(family, position, column.column(0).kind)
    return plan


def _distinct_sample(rows: DataFrame, layout: Layout, size: float, seed: int) -> pa.Table:
    """About `size` distinct rows, each with the weight of all its copies. As in `core.sample`, a hash of
    their content picks them, so their order and partitions do not matter."""
    rows, width = _with_labels(rows, layout), len(layout.sources) + 1
    content, weight = rows.columns[:width], rows.columns[width:]
    digest = functions.xxhash64(functions.lit(seed), *content)
    [(n_distinct,)] = rows.select(functions.approx_count_distinct(digest, 0.03)).collect()
    share = _SPARE * size / max(n_distinct, 1)
    chosen = rows.where(functions.pmod(digest, functions.lit(2**53)) < share * 2**53)
    copies = functions.sum(functions.col(weight[0]).cast("double")) if weight else functions.count("*")
    return chosen.groupBy(*content).agg(copies).toArrow()
