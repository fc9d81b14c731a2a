"""Parquet files, alone or as the parts of a folder."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from tallybayes.errors import TallyBayesError
from tallybayes.files.inputs import Input
from tallybayes.files.source import Chunk, NumberTypes, Source, check_width, first_line

_CHUNK_CELLS = 4_000_000
_CHUNK_BYTES = 32 * 2**20  # on disk, which bounds a chunk of long texts


class ParquetSource(Source):
    is_typed = True

    def __init__(self, file: Input) -> None:
        super().__init__(file)
        with self._explained():
            self._scan = pl.scan_parquet(Path(file.path).absolute(), glob=False, hive_partitioning=False)
            schema = self._scan.collect_schema()
            index = _pandas_index(file)
            self._rows: int = self._scan.select(pl.len()).collect().item()
        check_width(file.name, len(schema))
        self._partitions = {name: value for name, value in _partitions(file).items() if name not in schema}
        # pandas stores its index last, where the target is looked for.
        self.columns = [*sorted(schema, key=lambda name: name not in index), *self._partitions]
        self.text_columns = set(schema)

    def describe(self) -> str:
        return "Parquet"

    def chunks(self, wanted: Sequence[str], numbers: NumberTypes) -> Iterator[Chunk]:
        partitions = [pl.lit(value, pl.String).alias(name) for name, value in self._partitions.items()]
        scan = self._scan.with_columns(partitions).select(pl.selectors.by_name(wanted))
        step = max(1, min(_CHUNK_CELLS // len(wanted), self._rows * _CHUNK_BYTES // self.file.size))
        for start in range(0, self._rows, step):
            with self._explained():
                frame = scan.slice(start, step).collect()
            self.check_cell_sizes(frame, start)
            yield Chunk(frame, (start + frame.height) / self._rows)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            reason = first_line(error)
            raise TallyBayesError(f"{self.file.name} is a damaged Parquet file ({reason}).") from None


def _pandas_index(file: Input) -> list[object]:
    described = pl.read_parquet_metadata(Path(file.path).absolute()).get("pandas", "{}")
    return list(json.loads(described).get("index_columns", ()))


def _partitions(file: Input) -> dict[str, str | None]:
    """The columns that Spark and Hive store in folder names, as in year=2024/part-0.parquet."""
    pairs = (step.split("=", 1) for step in file.subfolders if "=" in step)
    return {
        unquote(name): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for name, value in pairs
    }
