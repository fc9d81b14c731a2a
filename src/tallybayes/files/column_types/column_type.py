"""A column's type, and how cells are read into it."""

from dataclasses import dataclass

import polars as pl

from tallybayes.files.column_types import spelling
from tallybayes.files.column_types.dates import order_of, parse_dates
from tallybayes.files.options import ReadAs


@dataclass(frozen=True)
class ColumnType:
    """A dtype, and how cells of text are read into it."""

    dtype: pl.DataType
    mark: str | None = None  # the decimal mark, once a cell has held one
    dressed: bool = False
    date_formats: tuple[str, ...] = ()
    is_open: bool = False  # nothing so far but blanks, markers and dates in an unknown order

    def agrees_with(self, earlier: ColumnType) -> bool:
        """Whether the cells that `earlier` has read mean the same now: 1.234 and 01/02/2024 may not."""
        return earlier.mark in (None, self.mark) and earlier.date_order in (None, self.date_order)

    @property
    def date_order(self) -> str | None:
        return order_of(self.date_formats)

    def parse(self, cells: pl.Expr, kind: ReadAs | None) -> pl.Expr:
        """The cells' values, null where they do not fit."""
        if kind == "level":
            return spelling.as_level(cells, self._number(cells))
        if self.dtype == pl.Float64:
            return self._number(cells)
        if self.dtype == pl.Boolean:
            true, false = (spelling.TRUE_WORDS, spelling.FALSE_WORDS) if kind else (("true",), ("false",))
            words = cells.str.to_lowercase()
            return pl.when(words.is_in(true + false)).then(words.is_in(true))
        if self.date_formats:
            return parse_dates(cells, self.date_formats).cast(self.dtype)
        return cells.cast(self.dtype, strict=False)

    def _number(self, cells: pl.Expr) -> pl.Expr:
        if self.dressed:
            return spelling.dressed_number(cells, self.mark or ".")
        plain = cells.cast(pl.Float64, strict=False) if self.mark != "," else spelling.comma_number(cells)
        return plain.fill_nan(None)


TEXT = ColumnType(pl.String())
EMPTY = ColumnType(pl.Null(), is_open=True)
