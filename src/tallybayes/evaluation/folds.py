"""Which fold each row is in."""

from collections.abc import Iterator, Mapping, Set, Sized
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np

from tallybayes.arrays import Ints
from tallybayes.errors import CellError, TallyBayesError
from tallybayes.tables.encoder import Encoder, each
from tallybayes.tables.frame import Frame
from tallybayes.tables.series import as_column
from tallybayes.tables.values import quoted


class Folds:
    """`numbers` has each row's fold, counted from 0, and `rows` each fold's rows, in order."""

    def __init__(self, given: Any, classes: Ints, seed: int) -> None:
        """`classes` has each row's class number, or -1 for a row of no weight."""
        is_count = isinstance(given, Integral)
        numbers = _stratified(int(given), classes, seed) if is_count else _numbered(given, len(classes))
        # NumPy sorts the narrowest integers by radix, in linear time.
        self.numbers: Ints = numbers.astype(np.min_scalar_type(numbers.max()), copy=False)
        self.rows = np.split(np.argsort(self.numbers, kind="stable"), np.bincount(self.numbers).cumsum()[:-1])
        weighted = self.numbers[classes >= 0]
        if (weighted == weighted[:1]).all():
            raise TallyBayesError(
                "Cross-validation needs rows that have weight in at least two folds. "
                "Give more rows, other weights or other fold numbers."
            )

    def __len__(self) -> int:
        return len(self.rows)

    def others(self, fold: int) -> Ints:
        return np.flatnonzero(self.numbers != fold)


@contextmanager
def restating(rows: Ints) -> Iterator[None]:
    """Let an error about one of these rows name its place among all."""
    try:
        yield
    except CellError as error:
        raise type(error)(error.place, int(rows[error.row]), error.problem) from None


def _stratified(count: int, classes: Ints, seed: int) -> Ints:
    """Folds are dealt like cards, on from one class to the next, so their sizes differ by one at most."""
    if count < 2:
        raise TallyBayesError(f"Cross-validation needs at least 2 folds, not {count}.")
    if not (isinstance(seed, Integral) and seed >= 0):
        raise TallyBayesError(f"The seed must be a whole number of at least 0, not {quoted(seed)}.")
    sizes = np.bincount(classes + 1)
    count = min(count, max(1, int(sizes[1:].sum())))
    dealt, random = np.arange(len(classes)) % count, np.random.default_rng(seed)
    for hand in np.split(dealt, sizes.cumsum()[:-1]):
        random.shuffle(hand)
    numbers = np.empty(len(classes), np.min_scalar_type(count))
    numbers[np.argsort(classes.astype(np.int16), kind="stable")] = dealt
    return numbers


def _numbered(given: Any, n_rows: int) -> Ints:
    """Any values as fold numbers, in the order of the values."""
    is_listed = isinstance(given, Sized) and not isinstance(given, str | Set | Mapping)
    is_flat = is_listed and getattr(given, "ndim", 1) == 1
    if not is_flat or len(given) != n_rows:
        found = f"{len(given):,} values" if is_flat else quoted(given)
        raise TallyBayesError(
            f"folds must be a count, or one fold number for each of the {n_rows:,} rows, not {found}."
        )
    seen: dict[Any, int] = {}

    def number_of(_column: int, value: Any) -> int:
        if value is None:
            raise TallyBayesError("the fold is missing. Give every row one.")
        return seen.setdefault(value, len(seen))

    column = as_column(list(given) if isinstance(given, range) else given)
    arrivals = Encoder(Frame(["folds"], n_rows, lambda _: column), each(number_of)).read(0, n_rows).ravel()
    in_order = sorted(seen, key=lambda value: (isinstance(value, str), value))
    return np.argsort([seen[value] for value in in_order])[arrivals]
