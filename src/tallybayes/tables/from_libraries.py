"""Batches from the tables of pandas, Polars and Arrow."""

from contextlib import suppress
from typing import Any

import numpy as np

from tallybayes.kernels import jit
from tallybayes.kernels.arrow import locate_numbers
from tallybayes.kernels.gather import NUMBER_DTYPES
from tallybayes.tables.batch import Batch
from tallybayes.tables.frame import ELSEWHERE, Frame, Located, checked_names
from tallybayes.tables.matrix import Matrix, is_exact
from tallybayes.tables.series import as_column

# With fewer rows, or also more columns, taking a table whole is quicker than visiting its columns.
_SHORT_TABLE, _WIDE_TABLE = 10_000, 8
# Arrow's letters for NUMBER_DTYPES, but for the last: it packs booleans as bits.
_FORMATS = np.array([(letter, NUMBER_DTYPES[at].itemsize) for at, letter in enumerate(b"gfliscISC")])


def _from_arrow(table: Any) -> Batch:
    names, located = checked_names(table.column_names), None
    if _is_short_and_wide(table):
        with suppress(ValueError, NotImplementedError):  # Arrow cannot join all dictionaries
            located = _located(
                table.combine_chunks() if hasattr(table, "combine_chunks") else table, len(names)
            )
    return Frame(names, len(table), lambda position: as_column(table.column(position)), located)


def _from_polars(table: Any) -> Batch:
    names, located = table.columns, None
    if _is_short_and_wide(table) and _suits_arrow(names, set(map(type, table.dtypes))):
        # As one series, since a table lines up its chunks in threads that do not survive a fork.
        located = _located(table.to_struct().rechunk(in_place=True), len(names))
    return Frame(names, table.height, lambda position: as_column(table.to_series(position)), located)


def _suits_arrow(names: list[str], polars_types: set[Any]) -> bool:
    return "\0" not in "".join(names) and not any(
        kind.is_object() or kind.is_nested() for kind in polars_types
    )


def _is_short_and_wide(table: Any) -> bool:
    is_wide = 0 < len(table) < _SHORT_TABLE and table.shape[1] > _WIDE_TABLE
    return is_wide and jit.is_worth_compiling(locate_numbers, 20 * table.shape[1])


def _located(table: Any, width: int) -> Located:
    """All the number columns of a table in one chunk, found in one call."""
    import nanoarrow

    (chunk,), layout = nanoarrow.c_array_stream(table), np.full((width, 4), ELSEWHERE)
    # `_addr` is private, which is why pyproject.toml caps nanoarrow.
    locate_numbers(chunk.schema._addr(), chunk._addr(), _FORMATS, layout)
    return Located(layout, chunk)


def _from_pandas(table: Any) -> Batch:
    labels = table.columns.tolist()
    positions = range(len(labels))
    names = positions if labels == list(positions) else checked_names(labels)
    # pandas' own way to a column's array is private, but twenty times as fast as making a series of it.
    array_at = getattr(table, "_get_column_array", lambda position: table[labels[position]])
    if 0 < len(table) < _SHORT_TABLE and (not labels or array_at(0).dtype.kind in "biuf"):
        dtype, *others = dtypes = set(table.dtypes.tolist()) or [np.dtype(object)]
        if not others and isinstance(dtype, np.dtype) and dtype.kind in "bif":
            return Matrix(table.to_numpy(), names)
        if all(dtype.kind in "iuf" for dtype in dtypes):
            cells = table.to_numpy(np.float64, na_value=np.nan)
            # A matrix with no names has no column that waits for its first value.
            if is_exact(cells) and not (names is positions and np.isnan(cells[0]).any()):
                return Matrix(cells, names)
    return Frame(names, len(table), lambda position: as_column(array_at(position)))


TABLE_READERS = {"pandas": _from_pandas, "polars": _from_polars, "pyarrow": _from_arrow}
