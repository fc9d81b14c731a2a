"""Batches from NumPy arrays, lists of documents and dicts of columns."""

from collections.abc import Mapping
from typing import Any

from tallybayes.errors import TallyBayesError
from tallybayes.tables.batch import Batch
from tallybayes.tables.frame import Frame, checked_names
from tallybayes.tables.matrix import Matrix
from tallybayes.tables.series import as_column
from tallybayes.tables.values import listed

DOCUMENT_COLUMN = "text"


def not_a_table(n_dimensions: int) -> TallyBayesError:
    return TallyBayesError(
        f"Expected a 2D table of rows and columns, got {n_dimensions}D data. Reshape your data with "
        "X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
    )


def from_array(array: Any) -> Batch:
    if array.ndim == 2:
        if array.dtype.kind in "bif" or (array.dtype.kind == "u" and array.itemsize < 8):
            return Matrix(array)
        return Frame(range(array.shape[1]), len(array), lambda position: as_column(array[:, position]))
    if array.ndim != 1:
        raise not_a_table(array.ndim)
    if array.dtype.names:
        return from_columns({name: array[name] for name in array.dtype.names})
    return from_documents(array)


def from_documents(series: Any) -> Batch:
    column = as_column(series)
    if len(column) and column.kind not in ("text", "tokens", "empty"):
        raise not_a_table(1)
    column.declared_text = True
    return Frame([DOCUMENT_COLUMN], len(column), lambda _: column)


def from_columns(columns: Mapping[Any, Any]) -> Batch:
    data = list(columns.values())
    if deep := [name for name, values in columns.items() if getattr(values, "ndim", 1) > 1]:
        raise TallyBayesError(f"A column of X must have one dimension, and {listed(deep)} has more.")
    lengths = {len(values) for values in data}
    if len(lengths) > 1:
        raise TallyBayesError(f"The columns of X have different lengths: {listed(sorted(lengths))}.")
    return Frame(checked_names(columns), max(lengths, default=0), lambda position: as_column(data[position]))
