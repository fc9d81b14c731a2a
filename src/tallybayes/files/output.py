"""Writing results batch by batch, to standard output or to a file that appears whole or not at all."""

import io
import os
import re
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

import polars as pl

from tallybayes.atomic import atomic_write
from tallybayes.errors import TallyBayesError
from tallybayes.files.bulk import mapped, names_of, names_where
from tallybayes.files.inputs import PathLike, Paths, as_list
from tallybayes.files.spelling import text_of

# What a spreadsheet would run. A number or a lone sign is harmless, and is often a class.
_FORMULA = r"^(?:\s*[=+\-@＝＋－＠]|[\t\r])"
_HARMLESS = r"^(?:[=+\-@＝＋－＠]|[+-]+|[+-](?:[0-9]+(?:[.,][0-9]+)*\.?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?%?)$"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"
_PARQUET, _JSON_LINES = (".parquet", ".pq"), (".jsonl", ".ndjson")
_NOT_WRITTEN = (
    *(".xls", ".xlsm", ".xlsb", ".ods", ".json", ".arff", ".feather", ".arrow", ".html", ".pdf"),
    *(".gz", ".bz2", ".xz", ".zst", ".zip"),
)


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
        safe = self._safe(frame)
        safe.write_csv(buffer, include_header=False, include_bom=marked, separator=self._separator)
        self._stream.write(buffer.getbuffer())
        self._stream.flush()

    def _safe(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The frame with no text that a spreadsheet or a terminal would obey."""
        frame = pl.DataFrame([column if _is_plain(column.dtype) else text_of(column) for column in frame])
        texts = names_of(frame, pl.String)
        if self._is_terminal:
            frame = mapped(frame, texts, lambda text: text.str.replace_all(_CONTROL, "\ufffd"))
        return mapped(frame, names_where(frame, texts, lambda text: text.str.contains(_FORMULA)), _defused)


def _is_plain(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype in (pl.Boolean, pl.Date, pl.Null)


def _defused(text: pl.Expr) -> pl.Expr:
    is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
    return pl.when(is_formula).then(text.str.replace("^", "'")).otherwise(text)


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
    for given in as_list(inputs):
        if _would_change(Path(path), given):
            name = "on standard input" if given == "-" else given
            remedy = f"Choose another name for {option}."
            raise TallyBayesError(f"Writing {path} would change the input {name}. {remedy}")


def _would_change(output: Path, given: str) -> bool:
    try:
        if Path(given).is_dir():
            is_inside = output.resolve().is_relative_to(Path(given).resolve())
            return is_inside and output.suffix.lower() == ".parquet"
        found = os.fstat(sys.stdin.fileno()) if given == "-" else Path(given).stat()
        return output.is_file() and os.path.samestat(output.stat(), found)
    except (OSError, ValueError):  # the reader says what is wrong with an input
        return False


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
            separator = "\t" if ending in (".tsv", ".tab") else ","
            writer = _CsvWriter(stream, separator, marked=ending in (".csv", ".tsv"))
        yield writer
        writer.finish()
