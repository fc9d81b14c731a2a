"""CSV and TSV in which no text is a formula or an escape code."""

import io
import re
from collections.abc import Callable
from typing import BinaryIO

import polars as pl

from tallybayes.files.bulk import mapped, names_of, names_where
from tallybayes.files.column_types.spelling import text_of
from tallybayes.files.formulas import FORMULA, HARMLESS, escaped
from tallybayes.files.output.writer import Writer

_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"
_NEEDS_CARE = re.compile(rf'^$|[",\t\n]|{_CONTROL}|(?!{HARMLESS}){FORMULA}')


class CsvWriter(Writer):
    def __init__(
        self, stream: BinaryIO, separator: str = ",", begin: Callable[[bytes], None] | None = None
    ) -> None:
        """`begin` is shown the first bytes before they are written."""
        self._stream = stream
        self._separator = separator
        self._begin = begin
        self._is_terminal = stream.isatty()
        self._has_begun = False

    def write(self, frame: pl.DataFrame) -> None:
        content = self._lines(frame)
        if not self._has_begun:
            self._has_begun = True
            content = self._lines(pl.DataFrame([frame.columns], orient="row")) + content
            if self._begin:
                self._begin(content)
        self._stream.write(content)
        self._stream.flush()

    def _lines(self, frame: pl.DataFrame) -> bytes:
        if (line := self._lone_row(frame)) is not None:
            return line
        # Through a buffer, as Polars would report a closed pipe or a full disk without its number.
        buffer = io.BytesIO()
        self._safe(frame).write_csv(buffer, include_header=False, separator=self._separator)
        return buffer.getvalue()

    def _lone_row(self, frame: pl.DataFrame) -> bytes | None:
        """A pipe's answer, if no cell needs care: Polars takes longer to start than all the rest does."""
        if frame.height != 1 or not all(map(_is_plain, frame.dtypes)):
            return None
        cells = [column.cast(pl.String).item() for column in frame]
        if any(cell is not None and _NEEDS_CARE.search(cell) for cell in cells):
            return None
        return (self._separator.join(cell or "" for cell in cells) + "\n").encode()

    def _safe(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The frame with no text that a spreadsheet or a terminal would obey."""
        frame = pl.DataFrame([column if _is_plain(column.dtype) else text_of(column) for column in frame])
        texts = names_of(frame, pl.String)
        if self._is_terminal:
            frame = mapped(frame, texts, lambda text: text.str.replace_all(_CONTROL, "\ufffd"))
        return mapped(frame, names_where(frame, texts, lambda text: text.str.contains(FORMULA)), escaped)


def _is_plain(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype in (pl.String, pl.Boolean, pl.Date, pl.Null)
