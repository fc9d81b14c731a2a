"""Batches from lists of rows or of dicts."""

import struct
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain, starmap
from operator import itemgetter
from typing import Any

import numpy as np

from tallybayes.errors import TallyBayesError
from tallybayes.tables.batch import Batch
from tallybayes.tables.columns import ObjectColumn
from tallybayes.tables.frame import Frame
from tallybayes.tables.from_arrays import checked_names, from_array, from_documents, is_exact
from tallybayes.tables.matrix import Matrix
from tallybayes.tables.values import Name


def from_rows(rows: Sequence[Any]) -> Batch:
    first = rows[0] if rows else None
    is_row = _is_mapping if isinstance(first, Mapping) else _is_sequence
    if not is_row(first):
        return from_documents(rows)
    row_types = set(map(type, rows))
    if len(row_types) > 1 and not all(map(is_row, rows)):
        index = next(index for index, row in enumerate(rows) if not is_row(row))
        raise TallyBayesError(
            f"Row index {index} of X is a {type(rows[index]).__name__}, unlike the first row."
        )
    if isinstance(first, Mapping):
        return _from_mappings(rows, row_types)
    width = len(rows[0])
    if len(set(map(len, rows))) > 1:
        index = next(index for index, row in enumerate(rows) if len(row) != width)
        raise TallyBayesError(
            f"Row index {index} of X has {len(rows[index])} values, but the first has {width}."
        )
    if isinstance(first, np.ndarray) and first.dtype.kind in "bif":
        return from_array(np.array(rows))
    if (types := set(map(type, rows[0]))) and types <= {int, float}:
        for code in "qd" if types == {int} else "d":
            with suppress(struct.error, TypeError):  # some later cell is of another type
                return _packed(rows, code)
    return _from_cells(rows, len(rows), range(width))


def _packed(rows: Sequence[Any], code: str) -> Batch:
    """Rows of plain numbers; `struct` reads them three times as fast as NumPy."""
    row = struct.Struct(f"{len(rows[0])}{code}")
    cells = np.fromiter(starmap(row.pack, rows), f"V{row.size}", len(rows)).view(code)
    if code == "d" and not is_exact(cells):
        raise struct.error("an integer may have lost digits")
    return Matrix(cells.reshape(len(rows), -1))


def _from_mappings(rows: Sequence[Mapping[Any, Any]], types: set[type]) -> Batch:
    keys = list(rows[0])
    if types == {dict} and len(keys) > 1 and len(set(map(len, rows))) == 1:
        with suppress(KeyError):
            return _from_cells(map(itemgetter(*keys), rows), len(rows), checked_names(keys))
    keys = list(dict.fromkeys(chain.from_iterable(rows)))
    return Frame(checked_names(keys), len(rows), lambda at: ObjectColumn([row.get(keys[at]) for row in rows]))


def _from_cells(rows: Iterable[Iterable[Any]], n_rows: int, names: Sequence[Name]) -> Batch:
    cells = np.fromiter(chain.from_iterable(rows), object, n_rows * len(names)).reshape(n_rows, len(names))
    return Frame(names, n_rows, lambda position: ObjectColumn(cells[:, position]))


def _is_mapping(row: Any) -> bool:
    return isinstance(row, Mapping)


def _is_sequence(row: Any) -> bool:
    return isinstance(row, Sequence | np.ndarray) and not isinstance(row, str | bytes)
