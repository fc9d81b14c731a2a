"""JSON Lines and Parquet, which hold values exactly."""

import io
import json
import os
import re
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

import polars as pl

from tallybayes.files.output.writer import Writer


class JsonLinesWriter(Writer):
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def write(self, frame: pl.DataFrame) -> None:
        buffer = io.BytesIO(_lone_row(frame))
        if not buffer.getvalue():
            frame.write_ndjson(buffer)
        self._stream.write(buffer.getbuffer())
        self._stream.flush()


def _lone_row(frame: pl.DataFrame) -> bytes:
    """A pipe's answer: Polars takes longer to start than all the rest does."""
    if frame.height == 1:
        with suppress(TypeError, ValueError):  # a date, or NaN
            row = frame.row(0, named=True)
            return (
                json.dumps(row, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode() + b"\n"
            )
    return b""


class ParquetWriter(Writer):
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
