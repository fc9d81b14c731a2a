"""Writing results batch by batch, to standard output or to a file that appears whole or not at all."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tallybayes.atomic import atomic_write
from tallybayes.errors import TallyBayesError
from tallybayes.files.inputs import MODEL_SIGNATURE, Input, PathLike, Paths, as_list, is_named_as_table
from tallybayes.files.output.delimited import CsvWriter
from tallybayes.files.output.exact import JsonLinesWriter, ParquetWriter
from tallybayes.files.output.writer import Writer

_PARQUET, _JSON_LINES = (".parquet", ".pq"), (".jsonl", ".ndjson")
_NOT_WRITTEN = (
    *(".xls", ".xlsm", ".xlsb", ".ods", ".json", ".arff", ".feather", ".arrow", ".html", ".pdf"),
    *(".gz", ".bz2", ".xz", ".zst", ".zip"),
)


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
            return is_inside and (output.suffix.lower() == ".parquet" or _is_document(output))
        found = os.fstat(sys.stdin.fileno()) if given == "-" else Path(given).stat()
        return output.is_file() and os.path.samestat(output.stat(), found)
    except (OSError, ValueError):  # the reader says what is wrong with an input
        return False


def _is_document(path: Path) -> bool:
    """Whether a file in a folder would be read, as an earlier output or model would not."""
    return not is_named_as_table(path.name) and not Input(path.name, str(path)).head(8).startswith(
        MODEL_SIGNATURE
    )


@contextmanager
def open_output(path: PathLike | None, inputs: Paths = (), as_json: bool = False) -> Iterator[Writer]:
    """A writer for the format that `path` ends in: CSV by default, and on standard output for None or "-"."""
    if path is None or os.fspath(path) == "-":
        sys.stdout.flush()
        yield JsonLinesWriter(sys.stdout.buffer) if as_json else CsvWriter(sys.stdout.buffer)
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
            from tallybayes.files.output.workbook import WorkbookWriter

            writer = WorkbookWriter(stream, cleanup)
        elif ending in _PARQUET:
            writer = ParquetWriter(stream, cleanup)
        elif ending in _JSON_LINES:
            writer = JsonLinesWriter(stream)
        else:
            separator = "\t" if ending in (".tsv", ".tab") else ","
            writer = CsvWriter(stream, separator, marked=ending in (".csv", ".tsv"))
        yield writer
        writer.finish()
