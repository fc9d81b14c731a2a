"""Bytes to text: blocks of whole lines, in UTF-8, each line ending in a line feed."""

import codecs
import re
from collections.abc import Iterator

from tallybayes.errors import TallyBayesError
from tallybayes.files.inputs import Input
from tallybayes.limits import MAX_ROW_BYTES

BLOCK_BYTES = 8 * 2**20
# Each block costs some time per column, so wide tables get larger ones.
_COLUMNS_PER_BLOCK, _MOST_BLOCKS = 2_500, 8
_SAMPLE_BYTES, _SAMPLE_LINES = 2**16, 20
_REST_OF_QUOTED_CELL = re.compile(rb'(?:[^"]++|"")*+".*\n')

# Left to choose among all that it knows, chardet mistakes short files for rare encodings.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("gb18030", "big5", "cp932", "cp949", "cp1252"),
)
_EVIDENCE_BYTES = 2**19
_NOT_ASCII = re.compile(rb"[\x80-\xff]")
_CELL_END = re.compile(rb'[\t\n\r",;]')  # none of them is ever part of a character in those encodings


class TextFile:
    """A text file in any encoding and with any line ends."""

    def __init__(self, file: Input, encoding: str | None) -> None:
        self.file = file
        self.encoding = encoding  # stays None while the file is ASCII

    @property
    def encoding_name(self) -> str:
        return (self.encoding or "ascii").upper().replace("-SIG", " with a byte-order mark")

    def sample(self) -> str:
        """The first lines, enough of them to judge the file's form by."""
        sample = b""
        for block, _ in self._blocks(2**20):
            sample += block
            if len(sample) >= _SAMPLE_BYTES:
                break
        rest = sample.split(b"\n", _SAMPLE_LINES)[-1]
        end = max(len(sample) - len(rest), sample.find(b"\n", _SAMPLE_BYTES) + 1 or len(sample))
        if sample.count(b'"', 0, end) % 2 and (closing := _REST_OF_QUOTED_CELL.match(sample, end)):
            end = closing.end()
        return sample[:end].decode()

    def blocks(self, width: int = 1, skip_lines: int = 0) -> Iterator[tuple[bytes, float]]:
        """Each block of a table with `width` columns, and the fraction of the file read with it."""
        for block, done in self._blocks(BLOCK_BYTES * min(1 + width // _COLUMNS_PER_BLOCK, _MOST_BLOCKS)):
            if skip_lines:
                *skipped, block = block.split(b"\n", skip_lines)
                skip_lines -= len(skipped)
            if block:
                yield block, done

    def lines(self) -> Iterator[str]:
        return (line for block, _ in self._blocks(2**20) for line in lines_of(block))

    def _blocks(self, size: int) -> Iterator[tuple[bytes, float]]:
        unfinished = b""
        for piece, done in self._pieces(size):
            block = unfinished + piece
            # A final carriage return waits, as its line feed may be in the next piece.
            end = max(block.rfind(b"\n"), block.rfind(b"\r", max(0, block.rfind(b"\n")), -1)) + 1
            block, unfinished = block[:end], block[end:]
            if len(unfinished) > MAX_ROW_BYTES:
                raise TallyBayesError(
                    f"{self.file.name} has a line longer than the limit of {MAX_ROW_BYTES >> 20} MB."
                )
            if block:
                yield _with_line_feeds(block), done
        if unfinished:
            yield _with_line_feeds(unfinished + b"\n"), 1.0

    def _pieces(self, size: int) -> Iterator[tuple[bytes, float]]:
        decoder = None
        with self.file.open() as stream:
            # Ending on a line end saves two copies of the piece.
            while piece := stream.read(size) + stream.readline(2**20):
                first = stream.tell() == len(piece)
                is_wide = first and b"\0" in piece[:64]  # UTF-16 passes for ASCII
                if self.encoding is None and (is_wide or not piece.isascii()):
                    self.encoding = self._detect(piece if is_wide else _distinct_cells(piece))
                if self.encoding is not None:
                    decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                    piece = self._decode(decoder, piece, stream.tell())
                    piece = piece.removeprefix(codecs.BOM_UTF8) if first else piece
                yield piece, self.file.fraction_read(stream)
            if decoder is not None:
                yield self._decode(decoder, b"", stream.tell()), 1.0

    def _detect(self, sample: bytes) -> str:
        import chardet

        encoding = chardet.detect(
            sample, max_bytes=_EVIDENCE_BYTES, include_encodings=_ENCODINGS, prefer_superset=True
        )["encoding"]
        if encoding is None:
            raise TallyBayesError(
                f"{self.file.name} is not text, Parquet or a workbook. If it is text, give its --encoding."
            )
        return encoding

    def _decode(self, decoder: codecs.IncrementalDecoder, piece: bytes, end: int) -> bytes:
        try:
            decoded = decoder.decode(piece, final=not piece)
            return piece if self.encoding_name.startswith("UTF-8") else decoded.encode()
        except UnicodeError as error:
            where = ""
            if isinstance(error, UnicodeDecodeError):
                where = f", line {self._line_at(end - len(error.object) + error.start):,}"
            raise TallyBayesError(
                f"{self.file.name}{where}: this is not {self.encoding_name} text. "
                "Give the file's encoding with --encoding, such as utf-8, gb18030, big5 or cp1252."
            ) from None

    def _line_at(self, offset: int) -> int:
        with self.file.open() as stream:
            steps = range(offset, 0, -BLOCK_BYTES)
            return 1 + sum(stream.read(min(left, BLOCK_BYTES)).count(b"\n") for left in steps)


def lines_of(block: bytes) -> list[str]:
    """`splitlines` would also split at form feeds and other characters that a cell may hold."""
    return block.decode().split("\n")[:-1]


def _distinct_cells(piece: bytes) -> bytes:
    """What chardet is shown. It expects prose, and takes a column of 男 and 女 repeated for Latin text."""
    found = _NOT_ASCII.search(piece)
    start = max(0, found.start() - 200) if found else 0
    cells = dict.fromkeys(_CELL_END.split(piece[start : start + _EVIDENCE_BYTES]))
    return b"\n".join(cell for cell in cells if not cell.isascii())


def _with_line_feeds(block: bytes) -> bytes:
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block
