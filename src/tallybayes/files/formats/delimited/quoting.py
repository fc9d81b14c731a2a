"""Blocks of lines to blocks of whole rows whose quoting is regular, so that no parser can merge rows."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from tallybayes.files.formats.delimited import scan
from tallybayes.files.formats.delimited.dialect import Dialect
from tallybayes.files.source import WARNING
from tallybayes.language import translatable
from tallybayes.limits import MAX_CELL_BYTES

_NEIGHBOURHOOD = 4096  # bytes on either side, for what rows look like
_STRAY = translatable("cells with stray quotation marks, kept as text")
_DOUBTFUL = WARNING + translatable(
    "quotation marks that would merge rows, kept as text (--quotes merges them)"
)
_UNCLOSED = re.compile(rb' *"(?:[^"]++|"")*+\Z')


class Requoter:
    """Encloses in quotes the cells that hold stray ones, such as 5" disk or "So" he said."""

    def __init__(self, dialect: Dialect, width: int, counts: Counter[str], trusted: bool) -> None:
        self._separator = dialect.separator.encode()
        self._width = width
        self._counts = counts
        self._trusted = trusted  # the user says that quotes enclose cells, whatever they swallow
        self._cell = re.compile(dialect.cell_pattern().encode())

    def whole_rows(self, blocks: Iterable[tuple[bytes, float]]) -> Iterator[tuple[bytes, float]]:
        rest = b""
        for lines, done in blocks:
            block = rest + lines
            rows, rest = self._cut(block, may_continue=len(rest) <= MAX_CELL_BYTES)
            if rows:
                yield rows, done
        if rest:
            yield self._cut(rest, may_continue=False)[0], 1.0

    def _cut(self, block: bytes, may_continue: bool) -> tuple[bytes, bytes]:
        """The whole rows, and the start of one whose quoted cell goes on in the next block."""
        if b'"' not in block:
            return block, b""
        regular, separator = block, self._separator[0]
        if (found := scan.well_quoted_rows(block, separator)) is None:
            regular = scan.without_space_before_quotes(block)
            found = scan.well_quoted_rows(regular, separator)
        if found:
            end, spans_lines = found
            if (may_continue or end == len(regular)) and not (spans_lines and self._may_swallow(regular)):
                return regular[:end], regular[end:]
        return self._repair(block, may_continue)

    def _may_swallow(self, block: bytes) -> bool:
        """Whether there are enough separators for every line to be a row."""
        lines = scan.count(block, ord("\n")) - block.count(b"\n\n")
        return not self._trusted and scan.count(block, self._separator[0]) >= lines * (self._width - 1)

    def _repair(self, block: bytes, may_continue: bool) -> tuple[bytes, bytes]:
        parts: list[bytes] = []
        done = row_start = row_parts = row_done = 0
        while (quote := block.find(b'"', done)) >= 0:
            if line_start := block.rfind(b"\n", done, quote) + 1:
                row_start, row_parts, row_done = line_start, len(parts), done
            start = max(done, line_start, block.rfind(self._separator, done, quote) + 1)
            cell = self._cell.match(block, start)
            assert cell is not None  # the empty cell matches anywhere
            inside, end = cell[1], cell.end()
            if inside is None and may_continue and _UNCLOSED.match(block, start):
                return b"".join([*parts[:row_parts], block[row_done:row_start]]), block[row_start:]
            if inside is None or (b"\n" in inside and self._swallows_rows(block, start, end)):
                self._counts[_STRAY if inside is None else _DOUBTFUL] += 1
                plain = cell[0].partition(b"\n")[0].partition(self._separator)[0]
                inside, end = plain.replace(b'"', b'""'), start + len(plain)
            parts += (block[done:start], b'"', inside, b'"')
            done = end
        return b"".join([*parts, block[done:]]), b""

    def _swallows_rows(self, block: bytes, start: int, end: int) -> bool:
        """Whether two stray quotes, lines apart, only seem to enclose a cell: the lines are rows."""
        start, end = block.rfind(b"\n", 0, start) + 1, block.index(b"\n", end)
        rows = [line.split(self._separator) for line in block[start:end].split(b"\n") if line]
        if self._trusted or self._width == 1 or any(len(row) != self._width for row in rows):
            return False
        around = block[max(0, start - _NEIGHBOURHOOD) : start] + block[end : end + _NEIGHBOURHOOD]
        neighbours = (line.split(self._separator) for line in around.split(b"\n"))
        others = [row for row in neighbours if len(row) == self._width]
        return any(
            {_shape(row[edge]) for row in rows} <= {_shape(row[edge]) for row in others}
            and not any(b'"' in row[edge] for row in rows)
            for edge in (0, -1)
        )


def _shape(cell: bytes) -> bytes:
    return re.sub(rb"[0-9]+", b"0", cell.strip())
