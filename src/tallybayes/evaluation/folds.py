"""Which fold each row is in."""

from numbers import Integral
from typing import Any

import numpy as np

from tallybayes.arrays import Ints
from tallybayes.errors import TallyBayesError
from tallybayes.tables.batch import Frame
from tallybayes.tables.encoder import Encoder, each
from tallybayes.tables.series import as_column
from tallybayes.tables.values import quoted


class Folds:
    """`numbers` has each row's fold, counted from 0, and `rows` each fold's rows, in order."""

    def __init__(self, given: Any, classes: Ints, seed: int) -> None:
        """`classes` has each row's class number, or -1 for a row of no weight."""
        if isinstance(given, Integral):
            numbers = _stratified(int(given), classes, seed)
        else:
            numbers = _numbered(given, len(classes))
        # NumPy sorts the narrowest integers by radix, in linear time.
        self.numbers: Ints = numbers.astype(np.min_scalar_type(numbers.max()), copy=False)
        self.rows = np.split(np.argsort(self.numbers, kind="stable"), np.bincount(self.numbers).cumsum()[:-1])
        if self.numbers[classes >= 0].min() == self.numbers[classes >= 0].max():
            raise TallyBayesError(
                "Cross-validation needs rows that have weight in at least two folds, but all are in one. "
                "Give more rows, or other fold numbers."
            )

    def __len__(self) -> int:
        return len(self.rows)

    def others(self, fold: int) -> Ints:
        return np.flatnonzero(self.numbers != fold)


def _stratified(count: int, classes: Ints, seed: int) -> Ints:
    """Folds are dealt like cards, on from one class to the next, so their sizes differ by one at most."""
    if count < 2:
        raise TallyBayesError(f"Cross-validation needs at least 2 folds, not {count}.")
    if not (isinstance(seed, Integral) and seed >= 0):
        raise TallyBayesError(f"The seed must be a whole number of at least 0, not {quoted(seed)}.")
    sizes = np.bincount(classes + 1)
    count = min(count, int(sizes[1:].sum()))
    dealt, random = (
        np.tile(np.arange(count), -(-len(classes) // count))[: len(classes)],
        np.random.default_rng(seed),
    )
    for hand in np.split(dealt, sizes.cumsum()[:-1]):
        random.shuffle(hand)
    numbers = np.empty(len(classes), np.min_scalar_type(count))
    numbers[np.argsort(classes.astype(np.int16), kind="stable")] = dealt
    return numbers


def _numbered(given: Any, n_rows: int) -> Ints:
    """Any values as fold numbers, in the order of the values."""
    is_flat = (
        hasattr(given, "__len__") and not isinstance(given, str) and len(getattr(given, "shape", "1")) == 1
    )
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
