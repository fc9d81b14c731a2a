"""An xlsx workbook that is ready to read: sized columns, a frozen header and tidy probabilities."""

import io
import tempfile
from contextlib import ExitStack
from functools import partial
from typing import Any, BinaryIO

import polars as pl
import xlsxwriter
from rich.cells import cell_len

from tallybayes.errors import TallyBayesError
from tallybayes.files.column_types.spelling import text_of
from tallybayes.files.output.writer import Writer

# Excel's own limits.
MAX_ROWS = 1_048_575  # below the header
MAX_COLUMNS = 16_384
MAX_CHARACTERS = 32_767
_EXACT_BELOW = 10**15

_WIDEST = 60
_MEASURED_ROWS = 1000
_INSTEAD = "Write .csv or .parquet instead."


class WorkbookWriter(Writer):
    """Holds the frames until the end, so that a table too large for Excel is refused before the slow part."""

    def __init__(self, stream: BinaryIO, cleanup: ExitStack) -> None:
        self._stream = stream
        self._folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="tallybayes-"))
        self._frames: list[pl.DataFrame] = []

    def write(self, frame: pl.DataFrame) -> None:
        self._frames.append(frame)
        if frame.width > MAX_COLUMNS or sum(part.height for part in self._frames) > MAX_ROWS:
            raise TallyBayesError(
                f"A sheet holds at most {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns. {_INSTEAD}"
            )

    def finish(self) -> None:
        table = pl.concat(self._frames, how="vertical_relaxed") if self._frames else pl.DataFrame()
        table = pl.DataFrame([_for_excel(column) for column in table])
        zipped = io.BytesIO()
        options = {"constant_memory": True, "tmpdir": self._folder, "nan_inf_to_errors": True}
        book = xlsxwriter.Workbook(zipped, options)
        sheet = book.add_worksheet("Predictions")
        heading = book.add_format({"bold": True, "bottom": 1, "bg_color": "#EEEEEE"})
        write_text = partial(_write_text, sheet)
        writers = []
        for index, column in enumerate(table):
            number_format = _number_format(column)
            style = book.add_format({"num_format": number_format}) if number_format else None
            sheet.set_column(index, index, _width(column), style)
            write_text(0, index, column.name, heading)
            writers.append((write_text if column.dtype == pl.String else sheet.write, style))
        for number, row in enumerate(table.iter_rows(), 1):
            for index, (value, (write, style)) in enumerate(zip(row, writers, strict=True)):
                if value is not None:
                    write(number, index, value, style)
        sheet.freeze_panes(1, 0)
        if table.width:
            sheet.autofilter(0, 0, table.height, table.width - 1)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
        self._stream.write(zipped.getbuffer())


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    """Never as a formula or a link, which `sheet.write` would make of some strings."""
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would copy such a string into the file as markup.
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], style)
    else:
        sheet.write_string(row, column, text, style)


def _for_excel(column: pl.Series) -> pl.Series:
    """The column as text, unless Excel has a type that holds it exactly."""
    dtype = column.dtype
    if dtype.is_integer():
        is_exact = column.cast(pl.Float64).abs().lt(_EXACT_BELOW).all()
    elif dtype in (pl.Date, pl.Datetime):
        is_exact = getattr(dtype, "time_zone", None) is None and column.dt.year().gt(1900).all()
    else:
        is_exact = dtype.is_float() or dtype == pl.Boolean
    if is_exact:
        return column
    text = text_of(column)
    too_long = text.str.len_chars() > MAX_CHARACTERS
    if too_long.any():
        raise TallyBayesError(
            f"Row {too_long.arg_true()[0] + 1:,} of column {column.name!r} is longer than the "
            f"{MAX_CHARACTERS:,} characters that a cell of a workbook holds. {_INSTEAD}"
        )
    return text


def _is_probability(column: pl.Series) -> bool:
    return column.dtype.is_float() and column.name.startswith("p_") and column.is_between(0, 1).all()


def _number_format(column: pl.Series) -> str | None:
    if _is_probability(column):
        return "0.0000"
    if column.dtype.is_integer():
        return "0"  # the general format shows long identifiers as 1.2E+11
    if column.dtype.is_temporal():
        return "yyyy-mm-dd" if column.dtype == pl.Date else "yyyy-mm-dd hh:mm:ss"
    return "@" if column.dtype == pl.String else None


def _width(column: pl.Series) -> int:
    """In the width of a digit, of which a Chinese character takes two."""
    sample = column.gather_every(1 + len(column) // _MEASURED_ROWS).drop_nulls()
    widest = max((cell_len(str(value)[:_WIDEST]) for value in sample), default=0)
    if column.dtype.is_float():
        widest = min(widest, 6 if _is_probability(column) else 12)
    # The header needs room for its filter button too.
    return min(_WIDEST, max(widest + 2, cell_len(column.name) + 4))
