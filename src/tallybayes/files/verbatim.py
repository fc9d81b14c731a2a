"""Columns that are copied from the input to the output, and so must not be interpreted."""

import polars as pl

from tallybayes.files.column_types.spelling import text_of

_NARROWEST_FIRST = (pl.Int64(), pl.Float64(), pl.String())


def kept_name(column: str) -> str:
    """What a batch calls the copy of `column` that is as it was written."""
    return f"{column} (as written)"


class VerbatimCopier:
    """Makes those copies. With `typed`, cells become numbers if every one would print back the same."""

    def __init__(self, typed: bool) -> None:
        self._ladder = _NARROWEST_FIRST if typed else _NARROWEST_FIRST[-1:]
        self.dtypes: dict[str, pl.DataType] = {}

    def copy(self, cells: pl.Series, is_exact: bool) -> pl.Series:
        """`is_exact` tells that the file typed the column itself."""
        known = self.dtypes.get(cells.name)
        if not (is_exact and known in (None, cells.dtype)):
            cells = text_of(cells)
            start = 0 if known is None else self._ladder.index(known) if known in self._ladder else -1
            casts = (cells.cast(dtype, strict=False) for dtype in self._ladder[start:])
            cells = next(cast for cast in casts if cast.dtype == pl.String or text_of(cast).equals(cells))
        self.dtypes[cells.name] = cells.dtype
        return cells.alias(kept_name(cells.name))
