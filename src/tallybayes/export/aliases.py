"""The other spellings of a column's categories that a database may hold, matched by `tables.spellings`."""

from collections.abc import Iterator
from string import ascii_lowercase, ascii_uppercase
from typing import Any

import numpy as np

from tallybayes.export.parts import ColumnTable
from tallybayes.tables.grid import RARE_BIN
from tallybayes.tables.spellings import Spellings, folded, in_single_precision, meaning_of

_ASCII_TO_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)


def aliases_of(column: ColumnTable) -> dict[Any, int]:
    """The bin of each. Texts are in lower case, with no spaces around them."""
    keys = column.binning
    assert isinstance(keys, tuple)
    values: dict[Any, Any]
    if column.reads_text:
        alike: list[Any] = folded(keys)
        # Some engines and locales lower only ASCII.
        lowered = (text for key in keys for text in (key.lower(), key.translate(_ASCII_TO_LOWER)))
        values = {text: text for text in (*alike, *map(str.strip, lowered))}
        values = {alias: value for text in alike for alias, value in _typed(text)} | values
    elif not (np.array(keys) % 1).any():
        return {}
    else:
        alike = list(map(in_single_precision, keys))
        singles = [single for single in alike if single % 1]
        values = {at: at for single in singles for at in (single, float(str(np.float32(single))))}
        values = {at: at for at in sorted(values.keys() - set(keys))}
    # Spellings that count as one category share their evidence.
    firsts: dict[Any, int] = {}
    bins = [
        firsts.setdefault((key, column.table[at].tobytes()), at) for at, key in enumerate(alike, RARE_BIN + 1)
    ]
    found = zip(values, Spellings(keys, bins).find(values.values(), RARE_BIN), strict=True)
    return {alias: at for alias, at in found if at != RARE_BIN and alias != ""}


def _typed(text: str) -> Iterator[tuple[str, Any]]:
    """The values that an importer may make of a text, each with what a cast turns it back into."""
    meaning = meaning_of(text)
    if isinstance(meaning, int):
        yield from ((f"{meaning}{zeros}", meaning) for zeros in ("", ".0", ".00"))
        if meaning in (0, 1):
            yield str(bool(meaning)).lower(), bool(meaning)
    elif isinstance(meaning, float):
        yield from (
            (spelled, meaning) for spelled in (str(meaning), f"{meaning:.2f}") if float(spelled) == meaning
        )
    elif meaning is not None:
        day, time = str(np.datetime64(int(meaning[1]), "s")).split("T")
        yield from ((spelled, spelled) for spelled in (f"{day} {time}", day, time))
