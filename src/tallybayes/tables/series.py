"""One-dimensional data from NumPy, pandas, Polars, Arrow or Python, as a Column.

No library is imported here: an object of its own making shows that it is loaded. Polars is asked
only for what it does without its thread pool, which does not survive a fork.
"""

import functools
from contextlib import suppress
from typing import Any

import numpy as np

from tallybayes.arrays import Array
from tallybayes.errors import TallyBayesError
from tallybayes.tables.columns import (
    CodedColumn,
    Column,
    DateColumn,
    NullableColumn,
    NumberColumn,
    ObjectColumn,
)
from tallybayes.tables.string_columns import ArrowStringColumn, FixedWidthColumn


def library_of(data: Any) -> str:
    """The package that defines the type of `data`, or the type that it extends."""
    return _library_of_type(type(data))  # type: ignore[arg-type]


@functools.lru_cache(64)
def _library_of_type(kind: type) -> str:
    packages = (base.__module__.partition(".")[0] for base in kind.__mro__)
    return next((package for package in packages if package in _CONVERTERS), "")


def as_column(data: Any) -> Column:
    if isinstance(data, list | tuple):
        return ObjectColumn(data)
    return _CONVERTERS.get(library_of(data), _from_numpy)(data)


def refuse_complex(array: Any) -> None:
    if array.dtype.kind == "c":
        raise TallyBayesError("Complex data not supported.")


def _from_numpy(data: Any) -> Column:
    array: Array = np.asarray(data.astype(object).filled(np.nan) if hasattr(data, "filled") else data)
    refuse_complex(array)
    if array.dtype.kind in "biuf":
        return NumberColumn(array)
    if array.dtype.kind == "m":
        return NumberColumn(array / np.timedelta64(1, "s"))
    if array.dtype.kind == "M":
        return DateColumn(array)
    return FixedWidthColumn(array) if array.dtype.kind in "US" else ObjectColumn(array)


def _from_pandas(series: Any) -> Column:
    dtype, array = series.dtype, getattr(series, "array", series)
    if isinstance(dtype, np.dtype):
        return _from_numpy(np.asarray(array))
    if dtype.name == "category":
        return CodedColumn(array.codes, _from_pandas(dtype.categories))
    if getattr(dtype, "storage", None) == "pyarrow":
        return _from_arrow(array.__arrow_array__())
    if dtype.kind == "M":
        return DateColumn(np.asarray(array.tz_convert(None)))
    if dtype.kind in "biu":
        return NullableColumn(array.to_numpy(dtype.type, na_value=0), np.asarray(array.isna()))
    return _from_numpy(
        array.to_numpy(np.float64, na_value=np.nan) if dtype.kind == "f" else np.asarray(array)
    )


def _from_arrow(array: Any) -> Column:
    from pyarrow import scalar, types

    kind = array.type
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        return ArrowStringColumn(array)
    if types.is_dictionary(kind):
        return _from_dictionaries(getattr(array, "chunks", [array]), kind.value_type)
    if types.is_decimal(kind):
        with suppress(ValueError):  # a fraction, or too many digits
            return _from_arrow(array.cast("int64"))
        if kind.scale:  # Arrow's own cast does not give the nearest float
            return _from_arrow(array.cast("string").cast("float64"))
    if array.null_count and (types.is_integer(kind) or types.is_boolean(kind)):
        filled, missing = array.fill_null(scalar(0).cast(kind)), array.is_null()
        return NullableColumn(filled.to_numpy(zero_copy_only=False), missing.to_numpy(zero_copy_only=False))
    return _from_numpy(array.to_numpy(zero_copy_only=False))


def _from_dictionaries(chunks: list[Any], value_type: Any) -> Column:
    """The dictionaries are put end to end, as Arrow cannot unify all of them."""
    from pyarrow import chunked_array

    codes, size = [np.zeros(0, np.int32)], 0
    for chunk in chunks:
        own = chunk.indices.cast("int32").fill_null(-1).to_numpy()
        codes.append(np.where(own < 0, own, own + size))
        size += len(chunk.dictionary)
    values = chunked_array([chunk.dictionary for chunk in chunks], value_type)
    return CodedColumn(np.concatenate(codes), _from_arrow(values))


def _from_polars(series: Any) -> Column:
    import polars as pl

    dtype = series.dtype
    if dtype.is_float():
        return _from_numpy(series.to_numpy())
    if dtype == pl.String:
        return ArrowStringColumn(series)
    if dtype == pl.Categorical or dtype == pl.Enum:
        column = ArrowStringColumn(series.cast(pl.String))
        column.declared_categorical = True
        return column
    if dtype in (pl.Null, pl.Int128, pl.UInt128) or dtype.is_nested():
        return ObjectColumn(series.to_list())
    if series.has_nulls() and (dtype.is_integer() or dtype == pl.Boolean):
        missing = series.is_null()
        filled = pl.Series([0]).cast(dtype).zip_with(missing, series)
        return NullableColumn(filled.to_numpy(), missing.to_numpy())
    return _from_numpy(series.to_numpy())


_CONVERTERS = {"pandas": _from_pandas, "pyarrow": _from_arrow, "polars": _from_polars}
