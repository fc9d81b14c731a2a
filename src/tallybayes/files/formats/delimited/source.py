"""A delimited file as a source of rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import starmap

import polars as pl

from tallybayes.errors import TallyBayesError
from tallybayes.files.bulk import mapped, names_of, names_where
from tallybayes.files.formats.delimited.dialect import (
    ONE_COLUMN,
    SEPARATOR_NAMES,
    find_dialect,
    quotes_all_text,
)
from tallybayes.files.formats.delimited.parser import Block, CsvParser
from tallybayes.files.formats.delimited.quoting import Requoter
from tallybayes.files.formats.layout import find_layout, without_totals
from tallybayes.files.formats.text import TextFile
from tallybayes.files.formulas import ESCAPED, unescaped, unescaped_cell
from tallybayes.files.prefetch import prefetch
from tallybayes.files.source import Chunk, NumberTypes, Request, Source, check_width, first_line
from tallybayes.language import tr

_SAMPLE_ROWS = 200
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)  # Excel's own hint
_SPACES = re.compile(rb'("[^"\n]*")|[ \t]+')


class DelimitedSource(Source):
    def __init__(self, text: TextFile, request: Request) -> None:
        super().__init__(text.file)
        self._text = text
        self._options = options = request.options
        if not (sample := text.sample()).strip(" \n\t,;|"):
            raise TallyBayesError(f"{self.file.name} is empty.")
        if hint := _SEPARATOR_LINE.match(sample):
            sample = sample[hint.end() :]
            request = replace(request, options=replace(options, separator=options.separator or hint[1]))
        dialect = find_dialect(sample, request)
        self._separator_name = SEPARATOR_NAMES.get(dialect.separator, f"separator {dialect.separator!r}")
        self._is_spaced = dialect.separator == " "
        if self._is_spaced:
            dialect, sample = replace(dialect, separator="\t"), _tabbed(sample.encode()).decode()
        if '"' not in sample:
            check_width(self.file.name, sample.partition("\n")[0].count(dialect.separator) + 1)
        rows, ends = dialect.split(sample, _SAMPLE_ROWS)
        self._layout = layout = find_layout(
            [list(map(unescaped_cell, row)) for row in rows], self.file.name, request
        )
        self._lines_above = bool(hint) + sample.count("\n", 0, [0, *ends][layout.first_row])
        self._width = len(layout.names)
        table = sample[[0, *ends][layout.top_row] : ends[-1]]
        self._dialect = replace(dialect, quotes_all_text=quotes_all_text(table, dialect))
        self._parser = CsvParser(self._dialect, layout.names)
        self.decimal_hint = "." if dialect.separator == "," else None
        layout.settle_columns(self)

    def describe(self) -> str:
        quotes = "" if self._dialect.quoted else tr(", quotation marks as text")
        return f"CSV, {self._text.encoding_name}, {tr(self._separator_name)}{quotes}"

    def chunks(self, wanted: Sequence[str], numbers: NumberTypes) -> Iterator[Chunk]:
        self.counts.clear()
        row = 0
        for block in prefetch(self._blocks()):
            is_last = block.done == 1
            # A row of totals is known by all its cells.
            needed = self._layout.names if is_last else wanted
            frame = self._parser.full_rows(block, needed, numbers)
            if frame is None:
                frame = self._uneven_rows(block, row)
            if b"'" in block.data:
                names = names_where(
                    frame, names_of(frame, pl.String), lambda cells: cells.str.contains(ESCAPED)
                )
                frame = mapped(frame, names, unescaped)
            frame = self._layout.data_rows(self, frame)
            frame = without_totals(self, frame) if is_last else frame
            self.check_cell_sizes(frame, row)
            row += frame.height
            yield block.chunk(frame[list(wanted)])

    def _blocks(self) -> Iterator[Block]:
        blocks = self._text.blocks(self._width, skip_lines=self._lines_above)
        if self._is_spaced:
            blocks = ((_tabbed(data), done) for data, done in blocks)
        if self._dialect.quoted:
            trusted = bool(self._options.quotes)
            blocks = Requoter(self._dialect, self._width, self.counts, trusted).whole_rows(blocks)
        return starmap(self._parser.block, blocks)

    def _uneven_rows(self, block: Block, first_row: int) -> pl.DataFrame:
        """Blank rows and spare separators are allowed; a row whose cells might have shifted is not."""
        try:
            frame = self._parser.any_rows(block)
        except pl.exceptions.PolarsError as error:
            raise TallyBayesError(f"{self.file.name} cannot be read as CSV: {first_line(error)}") from None
        ends, widths = self._parser.row_shapes(block.data)
        separator = self._dialect.separator.encode()
        is_filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        is_short = (widths < self._layout.least_width) & is_filled.to_numpy()
        for index in (is_short | (widths > self._width)).nonzero()[0].tolist():
            line, width = block.data[ends[index - 1] if index else 0 : ends[index]], int(widths[index])
            spare_separators = line.count(separator, len(line.rstrip(b' \t\n"' + separator)))
            if width < self._width or width - spare_separators > self._width:
                raise self._ragged(first_row + int(is_filled.head(index).sum()), line, width)
        return frame

    def _ragged(self, row: int, line: bytes, width: int) -> TallyBayesError:
        if width > self._width:
            remedy = "Put quotation marks around a cell that holds the separator"
        else:
            remedy = "Complete the row or remove it"
        split = "" if self._dialect.separator == ONE_COLUMN else f" (split at {self._separator_name})"
        problem = f"the row has {width:,} cell{'s' * (width != 1)}, but the table has {self._width:,}{split}"
        shown = line.decode().strip()[:80]
        return TallyBayesError(
            f"{self.place(row)}: {problem}: {shown!r}. {remedy}, or give the right --separator."
        )


def _tabbed(block: bytes) -> bytes:
    """Lines whose cells are set apart by runs of spaces, with one tab between cells instead."""
    block = re.sub(rb"(?m)^[ \t]+|[ \t]+$", b"", block)
    if b'"' in block:
        return _SPACES.sub(lambda found: found[1] or b"\t", block)
    return re.sub(rb"[ \t]+", b"\t", block)
