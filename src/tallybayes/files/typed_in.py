"""Input that is not a table: one case given as values, or one document on each line."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack

import polars as pl

from tallybayes.errors import TallyBayesError
from tallybayes.files.converter import Converter
from tallybayes.files.inputs import Paths, find_inputs
from tallybayes.files.layout import match_names
from tallybayes.files.options import Kind, ReadOptions
from tallybayes.files.source import Chunk, trimmed
from tallybayes.files.text import TextFile


def frame_from_values(
    pairs: Iterable[str | tuple[str, str]],
    kinds: Mapping[str, Kind],
    options: ReadOptions | None = None,
    *,
    target: str | None = None,
    others: Iterable[str] = (),
) -> pl.DataFrame:
    """One row from "COLUMN=VALUE" texts or (column, value) pairs, read as the cells of a file are.

    Columns of `kinds` that are not given are missing. The target and `others` may be given too;
    any other name is an error.
    """
    known = list(dict.fromkeys([*kinds, *others, *([] if target is None else [target])]))
    cells: dict[str, str | None] = {}
    for pair in pairs:
        given, value = _split(pair, known) if isinstance(pair, str) else pair
        (name,) = match_names([given], known)
        if name not in known:
            raise TallyBayesError(f"--value: there is no column {given!r}. The columns are {known[:30]}.")
        if name in cells:
            raise TallyBayesError(f"--value gives the column {name!r} twice.")
        cells[name] = value
    cells = dict.fromkeys(kinds) | cells
    if not cells:
        raise TallyBayesError("Give at least one --value COLUMN=VALUE.")
    frame = pl.DataFrame([list(cells.values())], dict.fromkeys(cells, pl.String), orient="row")
    converter = Converter(list(cells), kinds, target, options or ReadOptions())
    converter.begin_file(set(), is_typed=False, decimal_hint=None)
    return converter.convert(Chunk(trimmed(frame), 1.0), lambda _: "--value")


def _split(pair: str, known: list[str]) -> tuple[str, str]:
    # Both a name and a value may hold an equals sign.
    name = max((name for name in known if pair.startswith(f"{name}=")), key=len, default=pair.split("=")[0])
    if name == pair:
        raise TallyBayesError(f"--value takes COLUMN=VALUE, not {pair!r}.")
    return name, pair[len(name) + 1 :]


def read_lines(paths: Paths, encoding: str | None = None, *, column: str = "text") -> Iterator[pl.DataFrame]:
    """Frames of one String column, with a row for each line. A blank line is an empty document."""
    with ExitStack() as cleanup:
        for file in find_inputs(paths, cleanup):
            for block, _ in TextFile(file, ReadOptions(encoding).encoding).blocks():
                yield pl.Series(column, block.decode().split("\n")[:-1], pl.String).to_frame()
