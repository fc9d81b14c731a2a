"""Bytes to text: blocks of whole lines, in UTF-8, each line ending in a line feed."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain, islice

from tallybayes.errors import TallyBayesError
from tallybayes.files.formats.encoding import encoding_of
from tallybayes.files.inputs import Input
from tallybayes.language import tr
from tallybayes.limits import MAX_ROW_BYTES

BLOCK_BYTES = 8 * 2**20
# Each block costs some time per column, so wide tables get larger ones.
_COLUMNS_PER_BLOCK, _MOST_BLOCKS = 2_500, 8
_SAMPLE_BYTES, _SAMPLE_LINES = 2**16, 20
_SEARCHED_MEGABYTES = 64  # for a byte outside ASCII
_REST_OF_QUOTED_CELL = re.compile(rb'(?:[^"]++|"")*+".*\n')


class TextFile:
    """A text file in any encoding and with any line ends."""

    def __init__(self, file: Input, encoding: str | None) -> None:
        self.file = file
        found = encoding or encoding_of(islice(file.opening(2**20), _SEARCHED_MEGABYTES))
        if found is None:
            raise TallyBayesError(
                f"{file.name} is not text, Parquet or a workbook. If it is text, give its --encoding."
            )
        self._codec = codecs.lookup(found)
        self.encoding_name = found.upper().replace("-SIG", tr(" with a byte-order mark"))

    def opening(self) -> str:
        """The first piece of the text, which a pipe gives without waiting for more."""
        return codecs.utf_8_decode(_with_line_feeds(next(self.pieces(_SAMPLE_BYTES))[0]))[0]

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
        for piece, done in self.pieces(size):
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

    def pieces(self, size: int) -> Iterator[tuple[bytes, float]]:
        """The text in UTF-8, cut anywhere."""
        decoder, offset = self._codec.incrementaldecoder(), 0
        is_utf8 = self._codec.name.startswith("utf-8")
        for raw, done in chain(self.file.pieces(size), [(b"", 1.0)]):
            offset += len(raw)
            try:
                text = decoder.decode(raw, final=not raw)
                piece = raw if is_utf8 else text.encode()
            except UnicodeError as error:
                raise self._undecodable(error, offset) from None
            yield piece.removeprefix(codecs.BOM_UTF8) if offset == len(raw) else piece, done

    def _undecodable(self, error: UnicodeError, offset: int) -> TallyBayesError:
        where = ""
        if isinstance(error, UnicodeDecodeError) and not self.file.is_live:
            where = f", line {self._line_at(offset - len(error.object) + error.start):,}"
        others = [
            name for name in ("utf-8", "gb18030", "big5", "cp1252") if not self._codec.name.startswith(name)
        ]
        return TallyBayesError(
            f"{self.file.name}{where}: this is not {self.encoding_name} text. Correct the line, or give the "
            f"file's --encoding, such as {', '.join(others)}; latin-1 reads any byte as a Western character."
        )

    def _line_at(self, offset: int) -> int:
        with self.file.open() as stream:
            steps = range(offset, 0, -BLOCK_BYTES)
            return 1 + sum(stream.read(min(left, BLOCK_BYTES)).count(b"\n") for left in steps)


def lines_of(block: bytes) -> list[str]:
    """`splitlines` would also split at form feeds and other characters that a cell may hold."""
    return block.decode().split("\n")[:-1]


def _with_line_feeds(block: bytes) -> bytes:
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block
