"""From the paths that a user gives to bytes that can be read more than once."""

import gzip
import io
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from tallybayes.errors import TallyBayesError
from tallybayes.streams import file_size

STANDARD_INPUT = "standard input"
GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
_PIPE_BYTES = 2**20


@dataclass(slots=True)
class Input:
    """One file or folder. `name` is what messages call it."""

    name: str
    path: str  # making a Path takes as long as reading a small document
    subfolders: tuple[str, ...] = ()  # between it and the folder that was given
    label: str | None = None  # of the documents in it
    compressed: bool = False
    is_live: bool = False

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The file's bytes, decompressed."""
        with open(self.path, "rb") as stream:  # noqa: PTH123
            self.compressed = stream.peek(2)[:2] == GZIP
            try:
                yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if self.compressed else stream
            except (EOFError, zlib.error, gzip.BadGzipFile) as error:
                raise TallyBayesError(f"{self.name} is a damaged gzip file ({error}).") from None

    def head(self, size: int) -> bytes:
        # A buffer would double the time that a small document takes.
        with open(self.path, "rb", buffering=0) as file:  # noqa: PTH123
            if not (data := file.read(size)).startswith(GZIP):
                return data
        with self.open() as stream:
            return stream.read(size)

    def is_parquet(self) -> bool:
        head = self.head(200)
        return head.startswith(b"PAR1") and (b"\0" in head or self.name.lower().endswith(".parquet"))

    def pieces(self, size: int) -> Iterator[tuple[bytes, float]]:
        """The bytes, about `size` at a time, and the fraction of the file on disk read with each."""
        with self.open() as stream:
            # Ending on a line end saves two copies of the piece.
            while piece := stream.read(size) + stream.readline(2**20):
                yield piece, min(1.0, os.lseek(stream.fileno(), 0, os.SEEK_CUR) / self.size)

    def opening(self, size: int) -> Iterator[bytes]:
        """The pieces that can be looked at before the file is read."""
        return (piece for piece, _ in self.pieces(size))

    @property
    def size(self) -> int:
        return max(1, Path(self.path).stat().st_size)


class Pipe(Input):
    """Standard input, read once and as it arrives."""

    def __init__(self, stream: io.BufferedIOBase, first: bytes) -> None:
        super().__init__(STANDARD_INPUT, os.devnull, is_live=True)
        self._stream = stream
        self._first = first

    def head(self, size: int) -> bytes:
        return self._first[:size]

    def pieces(self, size: int) -> Iterator[tuple[bytes, float]]:
        piece = self._first
        while piece:
            yield piece, 1.0
            piece = self._stream.read1(_PIPE_BYTES)

    def opening(self, size: int) -> Iterator[bytes]:
        return iter([self._first])


def find_inputs(paths: Iterable[str], cleanup: ExitStack) -> list[Input]:
    """The files and folders behind `paths`. Standard input and pipes stay on disk until `cleanup` closes."""
    inputs = []
    for given in paths:
        path = Path(given)
        try:
            if given == "-":
                inputs.append(spooled(STANDARD_INPUT, sys.stdin.buffer, cleanup))
            elif path.is_dir():
                inputs.append(Input(given, str(path)))
            else:
                with path.open("rb") as stream:
                    inputs.append(
                        Input(given, str(path)) if path.is_file() else spooled(given, stream, cleanup)
                    )
        except FileNotFoundError, NotADirectoryError:
            raise TallyBayesError(f"{given}: there is no such file.") from None
        except PermissionError:
            raise TallyBayesError(
                f"{given}: you do not have permission to read it, or another program holds it."
            ) from None
    if not inputs:
        raise TallyBayesError("No file was given to read.")
    return inputs


def live_input(is_lines: bool, cleanup: ExitStack) -> Input:
    """Standard input: a Pipe, if it is one and each of its lines is a whole row."""
    stream = cast(io.BufferedIOBase, sys.stdin.buffer)
    first = stream.read1(_PIPE_BYTES) if file_size(sys.stdin) is None else b""
    is_json = first.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
    if is_json or (is_lines and first and not first.startswith((GZIP, ZIP))):
        return Pipe(stream, first + (b"" if b"\n" in first.lstrip() else stream.readline(_PIPE_BYTES)))
    return spooled(STANDARD_INPUT, cast(IO[bytes], stream), cleanup, first)


def spooled(name: str, stream: IO[bytes], cleanup: ExitStack, first: bytes = b"") -> Input:
    """A copy on disk of the rest of `stream`, after the `first` bytes that were read from it."""
    path = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="tallybayes-"))) / "input"
    with path.open("wb") as copy:
        copy.write(first)
        shutil.copyfileobj(stream, copy, 2**20)
    return Input(name, str(path))
