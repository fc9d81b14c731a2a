"""Batches from lists of rows or of dicts."""

import struct
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain, pairwise, starmap
from operator import itemgetter
from typing import Any

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.errors import CellError, TallyBayesError
from tallybayes.tables.batch import AbsentKeys, Batch
from tallybayes.tables.columns import ObjectColumn
from tallybayes.tables.frame import Frame, checked_names
from tallybayes.tables.from_arrays import from_documents
from tallybayes.tables.matrix import Matrix, is_exact
from tallybayes.tables.sparse import Sparse
from tallybayes.tables.values import Name, kind_of, quoted

_MOST_REPEATS = 10**6


def is_sequence(row: Any) -> bool:
    return isinstance(row, Sequence | np.ndarray) and not isinstance(row, str | bytes)


def are_token_lists(rows: Sequence[Any], token_lists: bool | None) -> bool:
    if token_lists is False or not all(kind_of(row) in ("tokens", "empty") for row in rows[:100]):
        return False
    # A few rows of the wrong length are a mistake in a table.
    lengths = Counter(len(row or ()) for row in rows[:1000] if not isinstance(row, np.ndarray))
    return token_lists or max(lengths.values(), default=1) < 0.7 * lengths.total()


def _require_alike(rows: Sequence[Any], is_row: Callable[[Any], bool]) -> None:
    if len(set(map(type, rows))) > 1 and not all(map(is_row, rows)):
        index = next(index for index, row in enumerate(rows) if not is_row(row))
        raise TallyBayesError(
            f"Row index {index} of X is a {type(rows[index]).__name__}, unlike the first row."
        )


def from_sequences(rows: Sequence[Any]) -> Batch:
    _require_alike(rows, is_sequence)
    width = len(rows[0])
    if len(set(map(len, rows))) > 1:
        index = next(index for index, row in enumerate(rows) if len(row) != width)
        raise TallyBayesError(
            f"Row index {index} of X has {len(rows[index])} values, but the first has {width}."
        )
    if (types := set(map(type, rows[0]))) and types <= {int, float}:
        for code in "qd" if types == {int} else "d":
            # `struct` reads plain numbers three times as fast as NumPy, but fails on a cell of another type.
            row = struct.Struct(f"{width}{code}")
            with suppress(struct.error, TypeError):
                cells = np.fromiter(starmap(row.pack, rows), f"V{row.size}", len(rows)).view(code)
                if code == "q" or is_exact(cells):
                    return Matrix(cells.reshape(len(rows), -1))
    return _from_cells(rows, len(rows), range(width))


def _from_cells(rows: Iterable[Iterable[Any]], n_rows: int, names: Sequence[Name]) -> Batch:
    cells = np.fromiter(chain.from_iterable(rows), object, n_rows * len(names)).reshape(n_rows, len(names))
    return Frame(names, n_rows, lambda position: ObjectColumn(cells[:, position]))


def from_dicts(
    rows: Sequence[Any], token_lists: bool | None, expected: tuple[Sequence[Name], AbsentKeys] | None
) -> Batch:
    """Records, in which an absent key is missing; or bags that list the words present, and no others."""
    _require_alike(rows, lambda row: isinstance(row, Mapping))
    columns, absent = expected or ((), "refused")
    if token_lists and not any(isinstance(value, str | Iterable | None) for value in rows[0].values()):
        return _as_documents(rows)
    keys = list(rows[0])
    if (
        absent == "refused"
        and len(keys) > 1
        and set(map(type, rows)) == {dict}
        and (expected or len(rows) > 1)
    ):
        with suppress(KeyError):
            if len(set(map(len, rows))) == 1:
                return _from_cells(map(itemgetter(*keys), rows), len(rows), checked_names(keys))
    keys = list(dict.fromkeys(chain.from_iterable(rows)))
    if absent != "refused":
        by_name = dict(zip(checked_names(keys), keys, strict=True))
        keys = [*(by_name.pop(name, name) for name in columns), *by_name.values()]
    elif not expected and _are_bags(rows, keys):
        if token_lists is None:
            return _as_documents(rows)
        absent = "zero"
    if absent == "zero":
        return _as_counts(rows, keys)
    frame = Frame(
        checked_names(keys), len(rows), lambda at: ObjectColumn([row.get(keys[at]) for row in rows])
    )
    frame.absent_keys = "missing" if min(map(len, rows)) < len(keys) else absent
    return frame


def _are_bags(rows: Sequence[Any], keys: list[Any]) -> bool:
    """Whether the values are ticks or counts of words, which never say that a word is absent."""
    values = list(chain.from_iterable(row.values() for row in rows))
    types, filled = set(map(type, values)), len(values) / max(1, len(keys) * len(rows))
    if not (values and all(issubclass(kind, int | np.integer) for kind in types) and min(values) > 0):
        return False
    if types == {bool}:
        return filled < 1 or len(rows) == 1 < len(keys)
    return isinstance(rows[0], Counter) or (filled <= 2 / 3 and 4 * values.count(1) >= len(values))


def _counts_in(bags: Sequence[Any]) -> tuple[list[Any], Floats, Ints]:
    """All their values, as given and as numbers, and where those of each bag begin and the last end."""
    given = list(chain.from_iterable(bag.values() for bag in bags))
    ends = np.cumsum([0, *map(len, bags)])
    try:
        return given, ObjectColumn(given).numbers("A dict of words"), ends
    except CellError as error:
        problem = f"{quoted(given[error.row])} is not a number."
        raise CellError(error.place, int(ends.searchsorted(error.row, "right")) - 1, problem) from None


def _as_documents(bags: Sequence[Any]) -> Batch:
    """As lists of tokens, so that new words may come at any time."""
    words = np.array([*map(str, chain.from_iterable(bags))], object)
    given, counts, ends = _counts_in(bags)
    if not (is_count := (counts >= 0) & (counts <= _MOST_REPEATS) & (counts == counts.round())).all():
        at = int(is_count.argmin())
        problem = f"{quoted(given[at])} is not a count, True or False."
        raise CellError(f"The word {quoted(words[at])}", int(ends.searchsorted(at, "right")) - 1, problem)
    tokens, bounds = (
        words.repeat(counts.astype(int)).tolist(),
        np.append(0, counts.cumsum())[ends].astype(int),
    )
    documents = [sorted(tokens[start:stop]) for start, stop in pairwise(bounds.tolist())]
    batch = from_documents(documents)
    batch.column(0).has_word_order = False
    return batch


def _as_counts(bags: Sequence[Any], keys: list[Any]) -> Batch:
    from scipy.sparse import csr_array

    places = {key: at for at, key in enumerate(keys)}
    columns = [places[key] for bag in bags for key in bag]
    _, counts, ends = _counts_in(bags)
    matrix = csr_array((counts, columns, ends), (len(bags), len(keys)))
    batch = Sparse(matrix, checked_names(keys))
    batch.absent_keys = "zero"
    return batch
