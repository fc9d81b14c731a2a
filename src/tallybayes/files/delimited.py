"""CSV, TSV and their kin."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from tallybayes.errors import TallyBayesError
from tallybayes.files import text
from tallybayes.files.ahead import one_ahead
from tallybayes.files.dialect import NAMES, ONE_COLUMN, find_dialect
from tallybayes.files.layout import check_width, find_layout, without_totals
from tallybayes.files.quoting import Requoter
from tallybayes.files.source import WARNING, Chunk, NumberTypes, Request, Source, Tallies, first_line, trimmed
from tallybayes.limits import MAX_CELL_BYTES

_SAMPLE_BYTES = 2**16
_SAMPLE_LINES = 20
_SAMPLE_ROWS = 200
_SMALL_BLOCK = 2**16  # below this, looking for work to skip costs more than doing it
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)  # Excel's own hint
# First bytes, in UTF-8, of every space and combining mark outside ASCII that the reader treats specially.
_ODD_LEADS = b"\xc2\xcc\xcd\xe1\xe2\xe3"
_SPACES = re.compile(rb'("[^"\n]*")|[ \t]+')


@dataclass(frozen=True)
class _Block:
    """Whole rows, and what a look at their bytes has shown."""

    data: bytes
    done: float
    has_odd_characters: bool
    needs_trimming: bool = True
    has_padded_number: bool = True


class DelimitedSource(Source):
    def __init__(self, file: text.TextFile, sample: str, request: Request) -> None:
        super().__init__(file.file)
        self._text = file
        self._options = options = request.options
        hint = _SEPARATOR_LINE.match(sample)
        if hint:
            sample = sample[hint.end() :]
            request = replace(request, options=replace(options, separator=options.separator or hint[1]))
        self._dialect = dialect = find_dialect(sample, request)
        self._separator_name = NAMES.get(dialect.separator, f"separator {dialect.separator!r}")
        self._is_spaced = dialect.separator == " "
        if self._is_spaced:
            self._dialect = dialect = replace(dialect, separator="\t")
            sample = _tabbed(sample.encode()).decode()
        check_width(
            self.file.name, sample.count(dialect.separator, 0, sample.find("\n")) * ('"' not in sample)
        )
        rows = dialect.split(sample, _SAMPLE_ROWS)
        self._layout = layout = find_layout([row for row, _ in rows], self.file.name, request)
        self._lines_above = bool(hint) + sample.count(
            "\n", 0, [0, *(end for _, end in rows)][layout.first_row]
        )
        self._width = len(layout.names)
        self._separator = ord(dialect.separator)
        self.decimal_hint = "." if dialect.separator == "," else None
        self._blocks_to_rest = 0  # before the parser is given numbers to read again
        self.columns = layout.names
        first = next(self.chunks(layout.names, {}), None) if layout.unnamed else None
        layout.settle_columns(self, first.frame if first else pl.DataFrame(schema=layout.names))

    def describe(self) -> str:
        quotes = "" if self._dialect.quoted else ", quotation marks as text"
        return f"CSV, {self._text.encoding_name}, {self._separator_name}{quotes}"

    def chunks(self, wanted: Sequence[str], numbers: NumberTypes) -> Iterator[Chunk]:
        self.tallies = Tallies()
        dropped = list(set(self._layout.names) - set(self.columns))
        # The last column shows whether any row stops short.
        needed = {*wanted, *dropped, self._layout.names[-1]}
        row = 0
        for block in one_ahead(self._blocks()):
            is_last = block.done == 1
            frame = self._parse_regular(block, set(self._layout.names) if is_last else needed, numbers)
            if frame is None:
                frame = self._parse_irregular(block, row)
            frame = self._layout.data_rows(self, frame)
            frame = without_totals(self, frame) if is_last else frame
            if len(block.data) > MAX_CELL_BYTES:
                self.check_cell_sizes(frame, row)
            lost = sum(frame[name].count() for name in dropped)
            self.tallies.add(f"{WARNING}cells left out, in unnamed columns that began empty", lost)
            row += frame.height
            yield Chunk(frame[list(wanted)], block.done, block.has_odd_characters, b"?" in block.data)

    def _blocks(self) -> Iterator[_Block]:
        blocks = self._lines()
        if self._dialect.quoted:
            trusted = bool(self._options.quotes)
            blocks = Requoter(self._dialect, self._width, self.tallies, trusted).whole_rows(blocks)
        for data, done in blocks:
            is_odd = any(byte in data for byte in _ODD_LEADS)
            if len(data) < _SMALL_BLOCK:
                yield _Block(data, done, is_odd)
                continue
            from tallybayes.files import scan

            needs_trimming = is_odd or b'"' in data or scan.has_spaces_at_edges(data, self._separator)
            yield _Block(data, done, is_odd, needs_trimming, scan.has_padded_number(data, self._separator))

    def _lines(self) -> Iterator[tuple[bytes, float]]:
        skip = self._lines_above
        # Each block costs some time per column, so wide files get larger ones.
        for block, done in self._text.blocks(text.BLOCK_BYTES * (1 if self._width < 500 else 2)):
            if skip:
                *above, block = block.split(b"\n", skip)
                skip -= len(above)
            if block:
                yield _tabbed(block) if self._is_spaced else block, done

    def _read(self, data: bytes, needed: set[str] | None, numbers: NumberTypes, ragged: bool) -> pl.DataFrame:
        names = self._layout.names
        positions = [index for index, name in enumerate(names) if needed is None or name in needed]
        # Polars takes the width from the first row, and may take its first bytes for a compressed file's.
        is_led = ragged or data[0] in b"x(\x1f\xef"
        frame = pl.read_csv(
            self._dialect.separator.encode() * (self._width - 1) + b"\n" + data if is_led else data,
            has_header=False,
            separator=self._dialect.separator,
            quote_char='"' if self._dialect.quoted and b'"' in data else None,
            schema={str(index): numbers.get(name, pl.String()) for index, name in enumerate(names)},
            columns=positions if len(positions) < self._width else None,
            truncate_ragged_lines=ragged,
            raise_if_empty=False,
        )
        frame.columns = [names[index] for index in positions]
        return frame.slice(1) if is_led else frame

    def _try_read(self, data: bytes, needed: set[str], numbers: NumberTypes) -> pl.DataFrame | None:
        try:
            return self._read(data, needed, numbers, ragged=False)
        except (pl.exceptions.PolarsError, OSError):
            return None

    def _parse_regular(self, block: _Block, needed: set[str], numbers: NumberTypes) -> pl.DataFrame | None:
        """The fast way, for a block in which every row is full. None for any other block."""
        frame = None
        self._blocks_to_rest -= 1
        if numbers and not block.has_padded_number and self._blocks_to_rest < 0:
            frame = self._try_read(block.data, needed, numbers)
            # Numbers with markers such as NA among them would have every block parsed twice.
            self._blocks_to_rest = 8 if frame is None else 0
        if frame is None and (frame := self._try_read(block.data, needed, {})) is None:
            return None
        frame = trimmed(frame) if block.needs_trimming else frame
        nulls, is_partial = frame.null_count().row(0), frame.width < self._width
        if not (nulls[-1] or is_partial):
            return frame
        from tallybayes.files import scan

        if is_partial and min(nulls) and frame.select(pl.all_horizontal(pl.all().is_null()).any()).item():
            return None  # only the other columns can tell whether such a row is blank
        # Polars notices long rows only if it reads every column, and short ones never.
        if b'"' not in block.data and not (nulls[-1] and is_partial):
            is_full = scan.count(block.data, self._separator) == frame.height * (self._width - 1)
        else:
            _, widths = scan.row_shapes(block.data, self._separator, self._dialect.quoted)
            is_full = bool((widths == self._width).all())
        return frame if is_full else None

    def _parse_irregular(self, block: _Block, first_row: int) -> pl.DataFrame:
        """Blank rows and spare separators are allowed; a row whose cells might have shifted is not."""
        from tallybayes.files import scan

        try:
            frame = trimmed(self._read(block.data, None, {}, ragged=True))
        except pl.exceptions.PolarsError as error:
            raise TallyBayesError(f"{self.file.name} cannot be read as CSV: {first_line(error)}") from None
        ends, widths = scan.row_shapes(block.data, self._separator, self._dialect.quoted)
        separator, spare = self._dialect.separator.encode(), b' \t\n"' + self._dialect.separator.encode()
        is_filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        is_short = (widths < self._layout.least_width) & is_filled.to_numpy()
        for index in (is_short | (widths > self._width)).nonzero()[0].tolist():
            line, width = block.data[ends[index - 1] if index else 0 : ends[index]], int(widths[index])
            if width < self._width or line.count(separator, len(line.rstrip(spare))) < width - self._width:
                raise self._ragged(first_row + int(is_filled.head(index).sum()), line, width)
        return frame

    def _ragged(self, row: int, line: bytes, width: int) -> TallyBayesError:
        if width > self._width:
            remedy = "Put quotation marks around a cell that holds the separator"
        else:
            remedy = "Complete the row or remove it"
        separator = "" if self._dialect.separator == ONE_COLUMN else f" (split at {self._separator_name})"
        return TallyBayesError(
            f"{self.place(row)}: the row has {width:,} cell{'s' * (width != 1)}, but the table has "
            f"{self._width:,}{separator}: {line.decode().strip()[:80]!r}. "
            f"{remedy}, or give the right --separator."
        )


def read_sample(file: text.TextFile) -> str:
    """The first lines of a file, enough of them to judge its form by."""
    sample = b""
    for block, _ in file.blocks(2**20):
        sample += block
        if len(sample) >= _SAMPLE_BYTES:
            break
    lines = sample.split(b"\n", _SAMPLE_LINES)
    end = max(len(sample) - len(lines[-1]), sample.find(b"\n", _SAMPLE_BYTES) + 1 or len(sample))
    if sample.count(b'"', 0, end) % 2 and (
        closing := re.compile(rb'(?:[^"]++|"")*+".*\n').match(sample, end)
    ):
        end = closing.end()  # of a quoted cell that spans lines
    return sample[:end].decode()


def _tabbed(block: bytes) -> bytes:
    """Lines whose cells are set apart by runs of spaces, with one tab between cells instead."""
    block = re.sub(rb"(?m)^[ \t]+|[ \t]+$", b"", block)
    return (
        _SPACES.sub(lambda found: found[1] or b"\t", block)
        if b'"' in block
        else re.sub(rb"[ \t]+", b"\t", block)
    )
