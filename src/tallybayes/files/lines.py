"""One document on each line."""

from collections.abc import Iterator
from contextlib import ExitStack

import polars as pl

from tallybayes.files.formats.text import TextFile, lines_of
from tallybayes.files.inputs import Paths, find_inputs
from tallybayes.files.options import ReadOptions


def read_lines(paths: Paths, encoding: str | None = None, *, column: str = "text") -> Iterator[pl.DataFrame]:
    """Frames of one String column, with a row for each line. A blank line is an empty document."""
    with ExitStack() as cleanup:
        for file in find_inputs(paths, cleanup):
            for block, _ in TextFile(file, ReadOptions(encoding).encoding).blocks():
                yield pl.Series(column, lines_of(block), pl.String).to_frame()
