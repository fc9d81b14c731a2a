"""The one door through which whatever a user passes as X becomes a Batch."""

import sys
from collections.abc import Iterable, Mapping, Sequence, Sized
from typing import Any

import numpy as np

from tallybayes.errors import TallyBayesError
from tallybayes.tables.batch import AbsentKeys, Batch
from tallybayes.tables.from_arrays import from_array, from_columns, from_documents, not_a_table
from tallybayes.tables.from_libraries import TABLE_READERS
from tallybayes.tables.from_rows import are_token_lists, from_dicts, from_sequences, is_sequence
from tallybayes.tables.series import library_of, refuse_complex
from tallybayes.tables.sparse import Sparse
from tallybayes.tables.values import Name


def as_batch(
    data: Any, token_lists: bool | None = False, expected: tuple[Sequence[Name], AbsentKeys] | None = None
) -> Batch:
    """`token_lists` says if lists of strings and dicts of words are documents; None, if they look it.

    A fitted model says what it has `expected`: its columns, and what it means for a dict to lack one.
    """
    if type(data) is np.ndarray:
        batch = from_array(data)
    elif isinstance(data, Batch):
        return data
    elif library := library_of(data):
        if hasattr(type(data), "read_all") or (library == "polars" and hasattr(data, "collect")):
            data = data.read_all() if library == "pyarrow" else data.collect()
        is_table = len(getattr(data, "shape", ())) == 2
        batch = TABLE_READERS[library](data) if is_table else from_documents(data)
    elif (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(data):
        if data.ndim != 2:
            raise not_a_table(data.ndim)
        refuse_complex(data)
        batch = Sparse(data)
    elif isinstance(data, np.ma.MaskedArray):
        batch = from_array(np.ma.filled(data.astype(float if data.dtype.kind in "biuf" else object), np.nan))
    elif hasattr(data, "__array__"):
        batch = from_array(np.asarray(data))
    elif isinstance(data, Mapping) and all(map(_is_column, data.values())):
        batch = from_columns(data)
    elif isinstance(data, Iterable) and not isinstance(data, str | bytes | Mapping):
        rows = data if isinstance(data, list) else list(data)
        if rows and isinstance(rows[0], Mapping):
            batch = from_dicts(rows, token_lists, expected)
        elif not (rows and is_sequence(rows[0])) or are_token_lists(rows, token_lists):
            batch = from_documents(rows)
        elif isinstance(rows[0], np.ndarray) and len({np.shape(row) for row in rows}) == 1:
            batch = from_array(np.array(rows, None if rows[0].dtype.kind in "bif" else object))
        else:
            batch = from_sequences(rows)
    else:
        raise TallyBayesError(
            f"X must be a table, an array or a list of rows, not {type(data).__name__}. "
            "For a single case, put it in a list or call predict_one."
        )
    if batch.n_rows == 0:
        raise TallyBayesError("X has no rows; at least one is needed.")
    if not batch.names:
        shape = (batch.n_rows, 0)
        raise TallyBayesError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    return batch


def as_one_row(row: Any) -> Any:
    """One case (a dict, a sequence of values, a document or a table of one row) as an X."""
    if isinstance(row, Mapping | str | list | tuple):
        return [row]
    shape = getattr(row, "shape", ())
    if len(shape) == 1:
        return row.to_frame().T if library_of(row) == "pandas" else row.reshape(1, -1)
    if shape and shape[0] != 1:
        raise TallyBayesError(
            f"Expected one row, got {shape[0]:,}. Use predict or predict_proba for a table."
        )
    return row


def _is_column(values: Any) -> bool:
    return isinstance(values, Sized) and not isinstance(values, str | bytes | Mapping)
