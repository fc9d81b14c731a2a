"""Whatever a user passes as X, as a Batch."""

import struct
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Sized
from contextlib import suppress
from itertools import chain, starmap
from operator import itemgetter
from typing import Any

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.errors import TallyBayesError
from tallybayes.kernels import jit
from tallybayes.tables.arrow_frame import arrow_frame
from tallybayes.tables.batch import Batch, Frame, Matrix, Sparse, SparseColumns
from tallybayes.tables.columns import Column, ObjectColumn
from tallybayes.tables.series import as_column, library_of, refuse_complex
from tallybayes.tables.values import Name, kind_of, listed, plain

DOCUMENT_COLUMN = "text"

# With fewer rows, or also more columns, taking a table whole is quicker than visiting its columns.
_SHORT_TABLE, _WIDE_TABLE = 10_000, 8


def as_batch(data: Any, token_lists: bool | None = False) -> Batch:
    """`token_lists` says if a list of lists of strings is documents; None, if their lengths vary."""
    if type(data) is np.ndarray:
        batch = _from_array(data)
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
            raise _not_a_table(data.ndim)
        refuse_complex(data)
        return (
            SparseColumns(data)
            if data.format == "csc" and data.has_canonical_format
            else Sparse(data.tocsr())
        )
    if library := library_of(data):
        return _from_library(data, library)
    if isinstance(data, np.ndarray) and hasattr(data, "filled"):
        return _from_array(
            np.ma.filled(data.astype(np.float64 if data.dtype.kind in "biuf" else object), np.nan)
        )
    if hasattr(data, "__array__"):
        return _from_array(np.asarray(data))
    if isinstance(data, Mapping) and all(
        isinstance(values, Sized) and not isinstance(values, str | bytes | Mapping)
        for values in data.values()
    ):
        return _from_columns(data)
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
            return _from_documents(rows)
    return _from_rows(rows)


def _not_a_table(n_dimensions: int) -> TallyBayesError:
    return TallyBayesError(
        f"Expected a 2D table of rows and columns, got {n_dimensions}D data. Reshape your data with "
        "X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
    )


def _from_array(array: Any) -> Batch:
    if array.ndim == 2:
        if array.dtype.kind in "bif" or (array.dtype.kind == "u" and array.itemsize < 8):
            return Matrix(array)
        return Frame(range(array.shape[1]), len(array), lambda position: as_column(array[:, position]))
    if array.ndim != 1:
        raise _not_a_table(array.ndim)
    if array.dtype.names:
        return _from_columns({name: array[name] for name in array.dtype.names})
    return _from_documents(array)


def _from_documents(series: Any) -> Batch:
    column = as_column(series)
    if len(column) and column.kind not in ("text", "tokens", "empty"):
        raise _not_a_table(1)
    column.declared_text = True
    return Frame([DOCUMENT_COLUMN], len(column), lambda _: column)


def _names(labels: Iterable[Any]) -> list[Name]:
    names = [label if type(label) is str else _name(label) for label in labels]
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise TallyBayesError(
            f"X has more than one column named {listed(repeated)}. Rename or drop the copies."
        )
    return names


def _name(label: Any) -> Name:
    value = plain(label)
    return value if type(value) is int else str(label)


def _from_columns(columns: Mapping[Any, Any]) -> Batch:
    data = list(columns.values())
    lengths = {len(values) for values in data}
    if len(lengths) > 1:
        raise TallyBayesError(f"The columns of X have different lengths: {listed(sorted(lengths))}.")
    return Frame(_names(columns), max(lengths, default=0), lambda position: as_column(data[position]))


def _from_library(table: Any, library: str) -> Batch:
    if library == "polars" and hasattr(table, "collect"):
        table = table.collect()
    if len(getattr(table, "shape", ())) != 2:
        return _from_documents(table)
    # Said this early, so that interpreted kernels do not examine a large table first.
    jit.expect(len(table) * table.shape[1] // 2, whole_job=False)
    return {"pandas": _from_pandas, "polars": _from_polars, "pyarrow": _from_arrow}[library](table)


def _from_arrow(table: Any) -> Batch:
    def convert(position: int) -> Column:
        return as_column(table.column(position))

    names = _names(table.column_names)
    if _is_short_and_wide(table):
        return arrow_frame(
            table.combine_chunks() if hasattr(table, "combine_chunks") else table, names, convert
        )
    return Frame(names, len(table), convert)


def _from_polars(table: Any) -> Batch:
    def convert(position: int) -> Column:
        return as_column(table.to_series(position))

    if _is_short_and_wide(table) and not any(
        dtype.is_object() or dtype.is_nested() for dtype in {dtype.base_type() for dtype in table.dtypes}
    ):
        # As one series, since a table lines up its chunks in threads that do not survive a fork.
        return arrow_frame(table.to_struct().rechunk(in_place=True), table.columns, convert)
    return Frame(table.columns, table.height, convert)


def _is_short_and_wide(table: Any) -> bool:
    return 0 < len(table) < _SHORT_TABLE and table.shape[1] > _WIDE_TABLE and not jit.is_interpreting()


def _from_pandas(table: Any) -> Batch:
    labels = table.columns.tolist()
    positions = range(len(labels))
    names = positions if labels == list(positions) else _names(labels)
    if 0 < len(table) < _SHORT_TABLE:
        dtype, *others = dtypes = set(table.dtypes.tolist()) or [np.dtype(object)]
        if not others and isinstance(dtype, np.dtype) and dtype.kind in "bif":
            return Matrix(table.to_numpy(), names)
        if all(dtype.kind in "iuf" for dtype in dtypes) and _is_exact(
            cells := table.to_numpy(np.float64, na_value=np.nan)
        ):
            return Matrix(cells, names)
    return Frame(names, len(table), lambda position: as_column(table[labels[position]]))


def _is_exact(cells: Floats) -> bool:
    """Whether no integer can have lost digits on its way to these floats."""
    return not max(np.fmax.reduce(cells, None), -np.fmin.reduce(cells, None)) >= 2**53


def _from_rows(rows: Sequence[Any]) -> Batch:
    first = rows[0] if rows else None
    is_row = _is_mapping if isinstance(first, Mapping) else _is_sequence
    if not is_row(first):
        return _from_documents(rows)
    row_types = set(map(type, rows))
    if len(row_types) > 1 and not all(map(is_row, rows)):
        index = next(index for index, row in enumerate(rows) if not is_row(row))
        raise TallyBayesError(
            f"Row index {index} of X is a {type(rows[index]).__name__}, unlike the first row."
        )
    if isinstance(first, Mapping):
        return _from_mappings(rows, row_types)
    width = len(rows[0])
    if len(set(map(len, rows))) > 1:
        index = next(index for index, row in enumerate(rows) if len(row) != width)
        raise TallyBayesError(
            f"Row index {index} of X has {len(rows[index])} values, but the first has {width}."
        )
    if isinstance(first, np.ndarray) and first.dtype.kind in "bif":
        return _from_array(np.array(rows))
    if (types := set(map(type, rows[0]))) and types <= {int, float}:
        with suppress(struct.error):  # some later cell is no number
            return _packed(rows, "q" if types == {int} else "d")
    return _from_cells(rows, len(rows), range(width))


def _packed(rows: Sequence[Any], code: str) -> Batch:
    """Rows of plain numbers; `struct` reads them three times as fast as NumPy."""
    cells = np.frombuffer(b"".join(starmap(struct.Struct(code * len(rows[0])).pack, rows)), code)
    if code == "d" and not _is_exact(cells):
        raise struct.error("an integer may have lost digits")
    return Matrix(cells.reshape(len(rows), -1))


def _from_mappings(rows: Sequence[Mapping[Any, Any]], types: set[type]) -> Batch:
    keys = list(rows[0])
    if types == {dict} and len(keys) > 1 and len(set(map(len, rows))) == 1:
        with suppress(KeyError):
            return _from_cells(map(itemgetter(*keys), rows), len(rows), _names(keys))
    keys = list(dict.fromkeys(chain.from_iterable(rows)))
    return Frame(_names(keys), len(rows), lambda at: ObjectColumn([row.get(keys[at]) for row in rows]))


def _from_cells(rows: Iterable[Iterable[Any]], n_rows: int, names: Sequence[Name]) -> Batch:
    cells = np.fromiter(chain.from_iterable(rows), object, n_rows * len(names)).reshape(n_rows, len(names))
    return Frame(names, n_rows, lambda position: ObjectColumn(cells[:, position]))


def _is_mapping(row: Any) -> bool:
    return isinstance(row, Mapping)


def _is_sequence(row: Any) -> bool:
    return isinstance(row, Sequence | np.ndarray) and not isinstance(row, str | bytes)
