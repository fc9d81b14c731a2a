"""From the paths that a user gives to bytes that can be read more than once."""

import gzip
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

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]


@dataclass
class Input:
    """One file. `name` is what messages call it."""

    name: str
    path: Path
    subfolders: tuple[str, ...] = ()  # between it and the folder that was given
    compressed: bool = False

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The file's bytes, decompressed."""
        with self.path.open("rb") as stream:
            self.compressed = stream.peek(2)[:2] == b"\x1f\x8b"
            try:
                yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if self.compressed else stream
            except (EOFError, zlib.error, gzip.BadGzipFile) as error:
                raise TallyBayesError(f"{self.name} is a damaged gzip file ({error}).") from None

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def fraction_read(self, stream: IO[bytes]) -> float:
        """How much of the file on disk `stream` has passed."""
        return min(1.0, os.lseek(stream.fileno(), 0, os.SEEK_CUR) / max(1, self.size))

    @property
    def size(self) -> int:
        return self.path.stat().st_size


def as_list(paths: Paths) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def find_inputs(paths: Paths, cleanup: ExitStack) -> list[Input]:
    """The files behind `paths`. Standard input and pipes are copied to disk until `cleanup` closes."""
    inputs = []
    for given in as_list(paths):
        path = Path(given).expanduser() if given.startswith("~/") else Path(given)
        try:
            if given == "-":
                inputs.append(_spooled("standard input", sys.stdin.buffer, cleanup))
            elif path.is_dir():
                inputs += _parquet_parts(path)
            else:
                with path.open("rb") as stream:
                    inputs.append(Input(given, path) if path.is_file() else _spooled(given, stream, cleanup))
        except (FileNotFoundError, NotADirectoryError):
            raise TallyBayesError(f"{given}: there is no such file.") from None
        except PermissionError:
            raise TallyBayesError(f"{given}: you do not have permission to read it.") from None
    if not inputs:
        raise TallyBayesError("No file was given to read.")
    return inputs


def _parquet_parts(folder: Path) -> list[Input]:
    """A folder's Parquet files, less the markers and checksums that Spark and Hive leave."""
    parts = []
    for path in sorted(folder.rglob("*")):
        steps = path.relative_to(folder).parts
        if path.is_file() and not any(step.startswith((".", "_")) for step in steps):
            part = Input(str(path), path, steps[:-1])
            if path.suffix.lower() == ".parquet" or part.head(4) == b"PAR1":
                parts.append(part)
    if not parts:
        raise TallyBayesError(f"{folder} is a folder with no Parquet files. Name the files to read.")
    return parts


def _spooled(name: str, stream: IO[bytes], cleanup: ExitStack) -> Input:
    path = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="tallybayes-"))) / "input"
    with path.open("wb") as copy:
        shutil.copyfileobj(stream, copy, 2**20)
    return Input(name, path)
