"""Writing results batch by batch, to standard output or to a file that appears whole or not at all."""

import codecs
import os
import sys
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tallybayes.atomic import atomic_write
from tallybayes.errors import TallyBayesError
from tallybayes.files.output.delimited import CsvWriter
from tallybayes.files.output.exact import JsonLinesWriter, ParquetWriter
from tallybayes.files.output.writer import Writer
from tallybayes.files.table import open_table
from tallybayes.paths import PathLike
from tallybayes.streams import switch_to_utf8

_PARQUET, _JSON_LINES = (".parquet", ".pq"), (".jsonl", ".ndjson")
_NOT_WRITTEN = (
    *(".xls", ".xlsm", ".xlsb", ".ods", ".json", ".arff", ".feather", ".arrow", ".html", ".pdf"),
    *(".gz", ".bz2", ".xz", ".zst", ".zip"),
)


def is_typed_output(path: PathLike | None) -> bool:
    """Whether the format that `path` ends in tells numbers from text."""
    return Path(path or "").suffix.lower() in (".xlsx", *_PARQUET, *_JSON_LINES)


def check_not_data(path: PathLike, columns: Collection[str]) -> None:
    """Refuse to replace a table that has all these columns of the data, unless it is an earlier result."""
    found: set[str] = set()
    if columns and Path(path).is_file():
        with suppress(TallyBayesError), open_table(path, columns=columns) as table:
            found = set(table.columns)
    if found and found.issuperset(columns) and "prediction" not in found:
        raise TallyBayesError(
            f"{path} holds data, which results never replace. Choose another name, or delete it first."
        )


def _begin_printing(first: bytes) -> None:
    switch_to_utf8(sys.stdout, first.isascii())


@contextmanager
def open_output(path: PathLike | None, as_json: bool = False) -> Iterator[Writer]:
    """A writer for the format that `path` ends in: CSV by default, and on standard output for None or "-"."""
    if path is None or os.fspath(path) == "-":
        sys.stdout.flush()
        yield (
            JsonLinesWriter(sys.stdout.buffer)
            if as_json
            else CsvWriter(sys.stdout.buffer, begin=_begin_printing)
        )
        return
    ending = Path(path).suffix.lower()
    if ending in _NOT_WRITTEN:
        raise TallyBayesError(
            f"Cannot write {ending} files. End the name in .csv, .tsv, .parquet, .jsonl or .xlsx."
        )
    with atomic_write(path) as stream, ExitStack() as cleanup:
        writer: Writer
        if ending == ".xlsx":
            from tallybayes.files.output.workbook import WorkbookWriter

            writer = WorkbookWriter(stream, cleanup)
        elif ending in _PARQUET:
            writer = ParquetWriter(stream, cleanup)
        elif ending in _JSON_LINES:
            writer = JsonLinesWriter(stream)
        else:
            separator = "\t" if ending in (".tsv", ".tab") else ","
            writer = CsvWriter(stream, separator)
            if ending in (".csv", ".tsv"):
                stream.write(codecs.BOM_UTF8)  # or Excel would read it in the system's code page
        yield writer
        writer.finish()
