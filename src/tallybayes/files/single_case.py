"""One case, given as COLUMN=VALUE texts."""

from collections.abc import Iterable, Mapping

import polars as pl

from tallybayes.errors import TallyBayesError
from tallybayes.files.bulk import trimmed
from tallybayes.files.column_types.converter import Converter
from tallybayes.files.names import match_names
from tallybayes.files.options import ReadAs, ReadOptions
from tallybayes.files.source import Chunk


def frame_from_values(
    pairs: Iterable[str],
    kinds: Mapping[str, ReadAs | None],
    options: ReadOptions | None = None,
    *,
    others: Iterable[str] = (),
) -> pl.DataFrame:
    """One row from "COLUMN=VALUE" texts, read as the cells of a file are.

    Columns of `kinds` that are not given are missing. `others` may be given too; any other name is an error.
    """
    known = list(dict.fromkeys([*kinds, *others]))
    cells: dict[str, str | None] = {}
    for pair in pairs:
        given, value = _split(pair, known)
        (name,) = match_names([given], known)
        if name not in known:
            raise TallyBayesError(f"--value: there is no column {given!r}. The columns are {known[:30]}.")
        if name in cells:
            raise TallyBayesError(f"--value gives the column {name!r} twice.")
        cells[name] = value
    cells = dict.fromkeys(kinds) | cells
    frame = pl.DataFrame([list(cells.values())], dict.fromkeys(cells, pl.String), orient="row")
    converter = Converter(list(cells), kinds, None, options or ReadOptions())
    return converter.convert(Chunk(trimmed(frame), 1.0), lambda _: "--value")


def _split(pair: str, known: list[str]) -> tuple[str, str]:
    # Both a name and a value may hold an equals sign.
    name = max((name for name in known if pair.startswith(f"{name}=")), key=len, default=pair.split("=")[0])
    if name == pair:
        raise TallyBayesError(f"--value takes COLUMN=VALUE, not {pair!r}.")
    return name, pair[len(name) + 1 :]
