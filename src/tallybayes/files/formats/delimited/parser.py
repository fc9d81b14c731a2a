"""Blocks of whole, regularly quoted CSV rows to frames, by Polars wherever it can be trusted."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from tallybayes.files.bulk import trimmed
from tallybayes.files.formats.delimited import scan
from tallybayes.files.formats.delimited.dialect import Dialect
from tallybayes.files.source import Chunk, NumberTypes

# First bytes, in UTF-8, of every space and combining mark outside ASCII that the reader treats specially.
_ODD_LEADS = b"\xc2\xcc\xcd\xe1\xe2\xe3"
# Polars takes data that starts with one of these for compressed, or for having a byte-order mark.
_MAGIC_LEADS = b"x(\x1f\xef"
# Numbers with markers such as NA among them would otherwise have every block parsed twice.
_BLOCKS_BETWEEN_TRIES = 8


@dataclass(frozen=True)
class Block:
    """Whole rows, and what a look at their bytes has shown."""

    data: bytes
    done: float
    has_odd_characters: bool
    needs_trimming: bool
    has_padded_number: bool

    def chunk(self, frame: pl.DataFrame) -> Chunk:
        # An odd space may hide the start of a padded number.
        is_padded = self.has_padded_number or self.has_odd_characters
        return Chunk(frame, self.done, self.has_odd_characters, is_padded, b"?" in self.data)


class CsvParser:
    def __init__(self, dialect: Dialect, names: Sequence[str]) -> None:
        self._dialect = dialect
        self._separator = ord(dialect.separator)
        self._names = names
        self._blocks_until_try = 0

    def block(self, data: bytes, done: float) -> Block:
        if self._dialect.quotes_all_text and b"NA" in data:
            data = scan.without_bare_na(data, self._separator)
        is_odd = any(byte in data for byte in _ODD_LEADS)
        has_blanks, has_padded_number = scan.flaws(data, self._separator)
        return Block(data, done, is_odd, is_odd or has_blanks, has_padded_number)

    def full_rows(self, block: Block, wanted: Collection[str], numbers: NumberTypes) -> pl.DataFrame | None:
        """The wanted columns and the last, if no row is too long or too short."""
        needed, frame = {*wanted, self._names[-1]}, None
        self._blocks_until_try -= 1
        if numbers and not block.has_padded_number and self._blocks_until_try < 0:
            frame = self._try_read(block.data, needed, numbers)
            self._blocks_until_try = _BLOCKS_BETWEEN_TRIES if frame is None else 0
        if frame is None and (frame := self._try_read(block.data, needed, {})) is None:
            return None
        spans_lines = b'"' in block.data and scan.count(block.data, ord("\n")) != frame.height
        frame = trimmed(frame) if block.needs_trimming or spans_lines else frame
        return frame if self._is_full(block.data, frame) else None

    def any_rows(self, block: Block) -> pl.DataFrame:
        """Every column, with short rows padded and long ones cut."""
        return trimmed(self._read(block.data, set(self._names), {}, ragged=True))

    def row_shapes(self, data: bytes) -> tuple[scan.Positions, scan.Positions]:
        return scan.row_shapes(data, self._separator, self._dialect.quoted)

    def _is_full(self, data: bytes, frame: pl.DataFrame) -> bool:
        """Polars notices long rows only if it reads every column, and short ones never."""
        width, nulls = len(self._names), frame.null_count().row(0)
        may_be_long, may_be_short = frame.width < width, nulls[-1] > 0
        if not (may_be_long or may_be_short):
            return True
        if may_be_long and min(nulls) and frame.select(pl.all_horizontal(pl.all().is_null()).any()).item():
            return False  # only the other columns can tell whether such a row is blank
        if b'"' in data or (may_be_long and may_be_short):
            return bool((self.row_shapes(data)[1] == width).all())
        return scan.count(data, self._separator) == frame.height * (width - 1)

    def _try_read(self, data: bytes, needed: set[str], numbers: NumberTypes) -> pl.DataFrame | None:
        try:
            return self._read(data, needed, numbers, ragged=False)
        except pl.exceptions.PolarsError, OSError:
            return None

    def _read(self, data: bytes, needed: set[str], numbers: NumberTypes, ragged: bool) -> pl.DataFrame:
        names, separator, text = self._names, self._dialect.separator, pl.String()
        positions = [index for index, name in enumerate(names) if name in needed]
        # Polars takes the width and the format from the first row, so a blank one may have to lead.
        blank_row = (separator * (len(names) - 1) + "\n") * (ragged or data[0] in _MAGIC_LEADS)
        frame = pl.read_csv(
            blank_row.encode() + data,
            has_header=False,
            separator=separator,
            quote_char='"' if self._dialect.quoted and b'"' in data else None,
            schema={str(index): numbers.get(name, text) for index, name in enumerate(names)},
            columns=positions if len(positions) < len(names) else None,
            truncate_ragged_lines=ragged,
            raise_if_empty=False,
        )
        frame.columns = [names[index] for index in positions]
        return frame.slice(1) if blank_row else frame
