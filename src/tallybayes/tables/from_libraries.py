"""Batches from the tables of pandas, Polars and Arrow."""

from contextlib import suppress
from typing import Any

import numpy as np

from tallybayes.kernels import jit
from tallybayes.kernels.arrow import locate_numbers
from tallybayes.tables.arrow_frame import arrow_frame
from tallybayes.tables.batch import Batch
from tallybayes.tables.columns import Column
from tallybayes.tables.frame import Frame
from tallybayes.tables.from_arrays import checked_names, from_documents, is_exact
from tallybayes.tables.matrix import Matrix
from tallybayes.tables.series import as_column

# With fewer rows, or also more columns, taking a table whole is quicker than visiting its columns.
_SHORT_TABLE, _WIDE_TABLE = 10_000, 8


def from_library(table: Any, library: str) -> Batch:
    if library == "polars" and hasattr(table, "collect"):
        table = table.collect()
    if len(getattr(table, "shape", ())) != 2:
        return from_documents(table)
    return {"pandas": _from_pandas, "polars": _from_polars, "pyarrow": _from_arrow}[library](table)


def _from_arrow(table: Any) -> Batch:
    def convert(position: int) -> Column:
        return as_column(table.column(position))

    names = checked_names(table.column_names)
    if _is_short_and_wide(table):
        with suppress(ValueError, NotImplementedError):  # Arrow cannot join all dictionaries
            return arrow_frame(
                table.combine_chunks() if hasattr(table, "combine_chunks") else table, names, convert
            )
    return Frame(names, len(table), convert)


def _from_polars(table: Any) -> Batch:
    def convert(position: int) -> Column:
        return as_column(table.to_series(position))

    names = table.columns
    if _is_short_and_wide(table) and _suits_arrow(names, set(map(type, table.dtypes))):
        # As one series, since a table lines up its chunks in threads that do not survive a fork.
        return arrow_frame(table.to_struct().rechunk(in_place=True), names, convert)
    return Frame(names, table.height, convert)


def _suits_arrow(names: list[str], polars_types: set[Any]) -> bool:
    return "\0" not in "".join(names) and not any(
        kind.is_object() or kind.is_nested() for kind in polars_types
    )


def _is_short_and_wide(table: Any) -> bool:
    is_wide = 0 < len(table) < _SHORT_TABLE and table.shape[1] > _WIDE_TABLE
    return is_wide and jit.is_worth_compiling(locate_numbers, 20 * table.shape[1])


def _from_pandas(table: Any) -> Batch:
    labels = table.columns.tolist()
    positions = range(len(labels))
    names = positions if labels == list(positions) else checked_names(labels)
    if 0 < len(table) < _SHORT_TABLE:
        dtype, *others = dtypes = set(table.dtypes.tolist()) or [np.dtype(object)]
        if not others and isinstance(dtype, np.dtype) and dtype.kind in "bif":
            return Matrix(table.to_numpy(), names)
        if all(dtype.kind in "iuf" for dtype in dtypes):
            cells = table.to_numpy(np.float64, na_value=np.nan)
            # A matrix with no names has no column that waits for its first value.
            if is_exact(cells) and not (names is positions and np.isnan(cells[0]).any()):
                return Matrix(cells, names)
    return Frame(names, len(table), lambda position: as_column(table[labels[position]]))
