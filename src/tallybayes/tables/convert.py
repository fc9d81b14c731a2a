"""Whatever a user passes as X, as a Batch."""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sized
from typing import Any

import numpy as np

from tallybayes.errors import TallyBayesError
from tallybayes.tables.batch import Batch
from tallybayes.tables.from_arrays import from_array, from_columns, from_documents, not_a_table
from tallybayes.tables.from_libraries import from_library
from tallybayes.tables.from_rows import from_rows
from tallybayes.tables.series import library_of, refuse_complex
from tallybayes.tables.sparse import Sparse, SparseColumns
from tallybayes.tables.values import kind_of


def as_batch(data: Any, token_lists: bool | None = False) -> Batch:
    """`token_lists` says if a list of lists of strings is documents; None, if their lengths vary."""
    if type(data) is np.ndarray:
        batch = from_array(data)
    elif isinstance(data, Batch):
        return data
    else:
        batch = _from_other(data, token_lists)
    if batch.n_rows == 0:
        raise TallyBayesError("X has no rows; at least one is needed.")
    if not batch.names:
        shape = (batch.n_rows, 0)
        raise TallyBayesError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    return batch


def as_single_row(row: Any, token_lists: bool = False) -> Batch:
    """One case: a dict, a sequence of values, one document, or a table of one row."""
    if isinstance(row, Mapping | str | list | tuple):
        return as_batch([row], token_lists)
    if library_of(row) == "pandas" and row.ndim == 1:
        return as_batch(row.to_frame().T)
    batch = as_batch(row.reshape(1, -1) if len(getattr(row, "shape", ())) == 1 else row)
    if batch.n_rows != 1:
        raise TallyBayesError(
            f"Expected one row, got {batch.n_rows:,}. Use predict or predict_proba for a table."
        )
    return batch


def _from_other(data: Any, token_lists: bool | None) -> Batch:
    sparse = sys.modules.get("scipy.sparse")
    if sparse and sparse.issparse(data):
        if data.ndim != 2:
            raise not_a_table(data.ndim)
        refuse_complex(data)
        is_by_column = data.format == "csc" and data.has_canonical_format
        return SparseColumns(data) if is_by_column else Sparse(data.tocsr())
    if library := library_of(data):
        return from_library(data, library)
    if isinstance(data, np.ndarray) and hasattr(data, "filled"):
        return from_array(
            np.ma.filled(data.astype(np.float64 if data.dtype.kind in "biuf" else object), np.nan)
        )
    if hasattr(data, "__array__"):
        return from_array(np.asarray(data))
    if isinstance(data, Mapping) and all(
        isinstance(values, Sized) and not isinstance(values, str | bytes | Mapping)
        for values in data.values()
    ):
        return from_columns(data)
    if isinstance(data, str | bytes | Mapping) or not isinstance(data, Iterable):
        raise TallyBayesError(
            f"X must be a table, an array or a list of rows, not {type(data).__name__}. "
            "For a single case, put it in a list or call predict_one."
        )
    rows = data if isinstance(data, list) else list(data)
    if token_lists is not False and rows and all(kind_of(row) in ("tokens", "empty") for row in rows[:100]):
        # A few rows of the wrong length are a mistake in a table.
        lengths = Counter(len(row or ()) for row in rows[:1000] if not isinstance(row, np.ndarray))
        if token_lists or max(lengths.values(), default=1) < 0.7 * lengths.total():
            return from_documents(rows)
    return from_rows(rows)
