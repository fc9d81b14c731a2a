"""Writing results batch by batch, to standard output or to a file that appears whole or not at all."""

import io
import os
import re
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import polars as pl

from tallybayes.atomic import atomic_write
from tallybayes.errors import TallyBayesError
from tallybayes.files.inputs import PathLike, Paths, as_list
from tallybayes.files.spelling import as_text

# What a spreadsheet would run. A number or a lone sign is harmless, and is often a class.
_FORMULA = r"^(?:\s*[=+\-@＝＋－＠]|[\t\r])"
_HARMLESS = r"^(?:[=+\-@＝＋－＠]|[+-]+|[+-](?:[0-9]+(?:[.,][0-9]+)*\.?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?%?)$"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"
_PARQUET, _JSON_LINES = (".parquet", ".pq"), (".jsonl", ".ndjson")
_NOT_WRITTEN = (".xls", ".xlsm", ".xlsb", ".ods", ".json", ".gz", ".zip", ".arff")


class Writer(ABC):
    """Takes frames that all have the same columns."""

    @abstractmethod
    def write(self, frame: pl.DataFrame) -> None: ...

    def finish(self) -> None:  # noqa: B027
        """Write whatever had to wait for the last frame."""


class _CsvWriter(Writer):
    def __init__(self, stream: BinaryIO, separator: str = ",", *, marked: bool = False) -> None:
        self._stream = stream
        self._separator = separator
        self._marked = marked
        self._is_terminal = stream.isatty()
        self._has_begun = False

    def write(self, frame: pl.DataFrame) -> None:
        if not self._has_begun:
            self._has_begun = True
            # Without a byte-order mark, Excel reads UTF-8 in the system's code page.
            self._put(pl.DataFrame([frame.columns], orient="row"), self._marked)
        self._put(frame, marked=False)

    def _put(self, frame: pl.DataFrame, marked: bool) -> None:
        # Through a buffer, as Polars would turn a closed pipe or a full disk into an error without a number.
        buffer = io.BytesIO()
        safe = pl.DataFrame([self._as_safe_text(column) for column in frame])
        safe.write_csv(buffer, include_header=False, include_bom=marked, separator=self._separator)
        self._stream.write(buffer.getbuffer())
        self._stream.flush()

    def _as_safe_text(self, column: pl.Series) -> pl.Series:
        if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Date, pl.Null):
            return column
        if isinstance(column.dtype, pl.Enum) and not self._is_terminal:
            if not column.dtype.categories.str.contains(_FORMULA).any():
                return column
        elif column.dtype == pl.String and not self._is_terminal and not column.str.contains(_FORMULA).any():
            return column
        text = as_text(pl.first(), column.dtype)
        if self._is_terminal:
            text = text.str.replace_all(_CONTROL, "\N{REPLACEMENT CHARACTER}")
        is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
        safe = pl.when(is_formula).then("'" + text).otherwise(text)
        return column.to_frame().select(safe.alias(column.name)).to_series()


class _JsonLinesWriter(Writer):
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def write(self, frame: pl.DataFrame) -> None:
        buffer = io.BytesIO()
        frame.write_ndjson(buffer)
        self._stream.write(buffer.getbuffer())


class _ParquetWriter(Writer):
    """Polars cannot append to a Parquet file, so the frames wait on disk and are streamed into it."""

    def __init__(self, stream: BinaryIO, cleanup: ExitStack) -> None:
        self._stream = stream
        self._folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="tallybayes-")))
        self._parts: list[Path] = []

    def write(self, frame: pl.DataFrame) -> None:
        buffer = io.BytesIO()
        frame.write_ipc(buffer, compression="lz4")
        self._parts.append(self._folder / f"{len(self._parts)}.arrow")
        self._parts[-1].write_bytes(buffer.getbuffer())

    def finish(self) -> None:
        frames = pl.scan_ipc(self._parts, glob=False) if self._parts else pl.LazyFrame()
        try:
            frames.sink_parquet(self._stream)
        except pl.exceptions.PolarsError as error:
            if (found := re.search(r"os error (\d+)", str(error))) is None:
                raise
            raise OSError(int(found[1]), os.strerror(int(found[1]))) from None


def is_typed_output(path: PathLike | None) -> bool:
    """Whether the format that `path` ends in tells numbers from text."""
    return Path(path or "").suffix.lower() in (".xlsx", *_PARQUET, *_JSON_LINES)


def check_not_input(path: PathLike | None, inputs: Paths, option: str = "-o") -> None:
    """Refuse an output that is one of the inputs under any name, or would join a folder of them."""
    if path is None or os.fspath(path) == "-":
        return
    output = Path(path)
    for given in as_list(inputs):
        with suppress(OSError, ValueError):
            found = os.fstat(sys.stdin.fileno()) if given == "-" else Path(given).stat()
            if Path(given).is_dir() and output.resolve().is_relative_to(Path(given).resolve()):
                is_input = output.suffix.lower() == ".parquet"
            else:
                is_input = output.is_file() and os.path.samestat(output.stat(), found)
            if is_input:
                break
    else:
        return
    name = "on standard input" if given == "-" else given
    raise TallyBayesError(
        f"Writing {output} would change the input {name}. Choose another name for {option}."
    )


@contextmanager
def open_output(path: PathLike | None, inputs: Paths = ()) -> Iterator[Writer]:
    """A writer for the format that `path` ends in: CSV by default, and on standard output for None or "-"."""
    if path is None or os.fspath(path) == "-":
        sys.stdout.flush()
        yield _CsvWriter(sys.stdout.buffer)
        return
    check_not_input(path, inputs)
    ending = Path(path).suffix.lower()
    if ending in _NOT_WRITTEN:
        raise TallyBayesError(
            f"Cannot write {ending} files. End the name in .csv, .tsv, .parquet, .jsonl or .xlsx."
        )
    with atomic_write(path) as stream, ExitStack() as cleanup:
        writer: Writer
        if ending == ".xlsx":
            from tallybayes.files.workbook_output import WorkbookWriter

            writer = WorkbookWriter(stream, cleanup)
        elif ending in _PARQUET:
            writer = _ParquetWriter(stream, cleanup)
        elif ending in _JSON_LINES:
            writer = _JsonLinesWriter(stream)
        else:
            writer = _CsvWriter(
                stream, "\t" if ending in (".tsv", ".tab") else ",", marked=ending in (".csv", ".tsv")
            )
        yield writer
        writer.finish()
