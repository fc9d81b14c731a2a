"""Which rows each fold tests, and which it learns from."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set, Sized
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Flags, Ints
from tallybayes.errors import CellError, TallyBayesError
from tallybayes.kernels.rows import rows_by
from tallybayes.tables.columns import NullableColumn, NumberColumn
from tallybayes.tables.dates import date_order, seconds_in
from tallybayes.tables.encoder import Encoder, each
from tallybayes.tables.frame import Frame
from tallybayes.tables.series import as_column
from tallybayes.tables.values import quoted

UNTESTED = -1
_MISSING = "the {} is missing. Give every row one."


class Scheme(NamedTuple):
    """Folds as users ask for them: a count, a fold for each row, or pairs of training and test rows."""

    folds: Any = 10
    groups: Any = None
    times: Any = None


@dataclass
class Folds:
    """`numbers` has the fold that tests each row, or UNTESTED.

    The rows also fall into *blocks*, of which a fold learns all or nothing: `learns[fold, block]`.
    Without `learns`, the blocks are the folds, and each learns all the others.
    """

    numbers: Ints
    block_numbers: Ints
    learns: Flags | None = None

    @classmethod
    def of(cls, scheme: Scheme, classes: Ints, seed: int) -> Folds:
        """`classes` has each row's class number, or -1 for a row of no weight."""
        folds = _dealt(scheme, classes, seed)
        has_weight = np.bincount(folds.block_numbers, classes >= 0) > 0
        learn = has_weight.sum() > 1 if folds.learns is None else (folds.learns @ has_weight).all()
        if not (learn and ((classes >= 0) & (folds.numbers != UNTESTED)).any()):
            raise TallyBayesError(
                "Cross-validation needs rows that have weight in at least two folds. "
                "Give more rows, groups or times, other weights or other fold numbers."
            )
        return folds

    @cached_property
    def rows(self) -> list[Ints]:
        """Each fold's test rows, in order."""
        return rows_by(self.numbers.astype(np.intp) + 1)[1:]

    @cached_property
    def blocks(self) -> list[Ints]:
        return self.rows if self.learns is None else rows_by(self.block_numbers)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def most_held_out(self) -> int:
        """The most rows that any fold does not learn."""
        sizes = np.bincount(self.block_numbers)
        return int(np.max(sizes if self.learns is None else ~self.learns @ sizes))

    def learned_by_all(self, folds: Sequence[int]) -> Flags:
        """The blocks that each of these folds learns."""
        if self.learns is not None:
            return np.asarray(self.learns[list(folds)].all(axis=0))
        return np.asarray(np.bincount(folds, minlength=len(self)) == 0)

    def learned_sums[Sum](
        self, folds: Sequence[int], nothing: Sum, plus: Callable[[Sum, list[int], bool], Sum]
    ) -> Iterator[tuple[int, Sum]]:
        """Each of these folds with the sum of the blocks that it learns. `plus(sum, blocks, in_place)` adds.

        Halving takes k log k additions for k folds, where adding up each anew would take k squared.
        """
        pending = [(folds, nothing, np.zeros(len(self.blocks), bool), False)]
        while pending:
            some, start, held, in_place = pending.pop()
            shared, half = self.learned_by_all(some), len(some) // 2
            total = plus(start, np.flatnonzero(shared & ~held).tolist(), in_place)
            if half:
                pending += [(some[half:], total, shared, True), (some[:half], total, shared, False)]
            else:
                yield some[0], total

    def training_rows(self, fold: int) -> Ints:
        return np.flatnonzero(self.learned_by_all([fold])[self.block_numbers])


@contextmanager
def restating(rows: Ints) -> Iterator[None]:
    """Let an error about one of these rows name its place among all."""
    try:
        yield
    except CellError as error:
        raise type(error)(error.place, int(rows[error.row]), error.problem) from None


def _dealt(scheme: Scheme, classes: Ints, seed: int) -> Folds:
    (given, groups, times), n_rows = scheme, len(classes)
    if (groups is not None) + (times is not None) + (not isinstance(given, Integral)) > 1:
        raise TallyBayesError("Folds go by groups or by times, not both, and either needs a count of folds.")
    if isinstance(given, Iterator) or (isinstance(given, list) and given and isinstance(given[0], tuple)):
        return _split(given, n_rows)
    if not isinstance(given, Integral):
        numbers = _ranks(given, n_rows, "folds", "a count, a splitter, or one fold number")
    elif (count := int(given)) < 2:
        raise TallyBayesError(f"Cross-validation needs at least 2 folds, not {count}.")
    elif times is not None:
        return _by_time(count, _ranks(times, n_rows, "times", "one time"))
    elif groups is not None:
        numbers = _by_group(count, _ranks(groups, n_rows, "groups", "one group"), classes, seed)
    else:
        numbers = _stratified(count, classes, seed)
    return Folds(numbers, numbers)


def _stratified(count: int, classes: Ints, seed: int) -> Ints:
    """Folds are dealt like cards, on from one class to the next, so their sizes differ by one at most."""
    if not (isinstance(seed, Integral) and seed >= 0):
        raise TallyBayesError(f"The seed must be a whole number of at least 0, not {quoted(seed)}.")
    by_class = rows_by(classes + 1)
    count = min(count, max(1, len(classes) - len(by_class[0])))
    numbers, random, dealt = np.empty(len(classes), np.min_scalar_type(count)), np.random.default_rng(seed), 0
    for rows in by_class:
        numbers[rows] = random.permutation(np.arange(dealt, dealt + len(rows)) % count)
        dealt += len(rows)
    return numbers


def _by_group(count: int, groups: Ints, classes: Ints, seed: int) -> Ints:
    """Groups are dealt as rows are, each under the rarest class that it holds."""
    commonest_first = np.argsort(-np.bincount(classes + 1)[1:], kind="stable")
    rarity = np.append(commonest_first.argsort(), -1)
    rarest = np.full(groups.max() + 1, -1)
    np.maximum.at(rarest, groups, rarity[classes])
    return _stratified(count, rarest, seed)[groups]


def _by_time(count: int, times: Ints) -> Folds:
    """Periods of about equal size, which never divide a time. Each is tested on those before it."""
    sizes = np.bincount(times)
    middles = (sizes.cumsum() - sizes / 2) / len(times)
    periods = np.unique((middles * (count + 1)).astype(int), return_inverse=True)[1]
    return Folds(periods[times] - 1, periods[times], np.tri(periods[-1], periods[-1] + 1, dtype=bool))


def _split(splits: Iterable[tuple[Any, Any]], n_rows: int) -> Folds:
    numbers = np.full(n_rows, UNTESTED)
    blocks: Ints = np.zeros(n_rows, np.intp)
    # By fold, packed, unless it learns all the rows that it does not test.
    masks: dict[int, Any] = {}
    for fold, (training, test) in enumerate(split for split in splits if len(split[1])):
        is_learned, is_tested = _mask(training, n_rows), _mask(test, n_rows)
        if (numbers[is_tested] != UNTESTED).any():
            raise TallyBayesError(
                "The splitter's test sets overlap, and each row can have only one prediction. "
                "Use one such as KFold, GroupKFold or TimeSeriesSplit, which tests a row once at most."
            )
        if is_learned[is_tested].any():
            raise TallyBayesError("The splitter tests a fold on rows that it is trained on.")
        numbers[is_tested] = fold
        if not (is_learned | is_tested).all():
            masks[fold], blocks = np.packbits(is_learned), _renumbered(2 * blocks + is_learned)
    if not masks and UNTESTED not in numbers:
        return Folds(numbers, numbers)
    _, firsts, blocks = np.unique(numbers * n_rows + blocks, return_index=True, return_inverse=True)
    learns = numbers[firsts] != np.arange(numbers.max() + 1)[:, None]
    for fold, mask in masks.items():
        learns[fold] = np.unpackbits(mask)[firsts]
    return Folds(numbers, blocks, learns)


def _mask(rows: Any, n_rows: int) -> Flags:
    rows = np.asarray(rows)
    if rows.ndim == 1 and (
        not len(rows) or (rows.dtype.kind in "iu" and 0 <= rows.min() <= rows.max() < n_rows)
    ):
        mask = np.zeros(n_rows, bool)
        mask[rows.astype(np.intp, copy=False)] = True
        if np.count_nonzero(mask) == len(rows):
            return mask
    raise TallyBayesError(f"A split must list row numbers from 0 to {n_rows - 1:,}, each once at most.")


def _renumbered(numbers: Ints) -> Ints:
    """Without gaps."""
    return np.asarray(((np.bincount(numbers) > 0).cumsum() - 1)[numbers])


def _ranks(given: Any, n_rows: int, name: str, wanted: str) -> Ints:
    """Any values as numbers from 0, in order."""
    is_listed = isinstance(given, Sized) and not isinstance(given, str | Set | Mapping)
    is_flat = is_listed and getattr(given, "ndim", 1) == 1
    if not is_flat or len(given) != n_rows:
        found = f"{len(given):,} values" if is_flat else quoted(given)
        raise TallyBayesError(f"{name} must be {wanted} for each of the {n_rows:,} rows, not {found}.")
    column = as_column(list(given) if isinstance(given, range) else given)
    frame = Frame([getattr(given, "name", None) or name], n_rows, lambda _: column)
    array = None
    if name == "times" and column.kind in ("date", "text"):
        # Text sorts in the order of time only by luck.
        order = date_order({time for time in column.sample(1000) if isinstance(time, str)})
        try:
            array = seconds_in(frame, 0, 0, n_rows, order or "ymd")
            unread = np.flatnonzero(np.isnan(array))[:1]
        except CellError as error:
            unread = np.array([error.row])
        for row, value in zip(unread.tolist(), column.values(unread), strict=True):
            problem = f"{quoted(value)} is neither a number nor a date such as 2025-12-31."
            raise CellError(frame.place(0), row, problem if value else _MISSING.format("time"))
    elif isinstance(column, NumberColumn) and not isinstance(column, NullableColumn):
        array = column.array
    if array is not None and not np.isnan(array).any():
        return np.unique(array, return_inverse=True)[1]
    seen: dict[Any, int] = {}

    def number_of(_column: int, value: Any) -> int:
        if value is None:
            raise TallyBayesError(_MISSING.format(name[:-1]))
        return seen.setdefault((isinstance(value, str), value), len(seen))

    arrivals = Encoder(frame, each(number_of)).read(0, n_rows).ravel()
    try:
        return np.argsort([seen[value] for value in sorted(seen)])[arrivals]
    except TypeError:
        raise TallyBayesError(f"The {name} are of several types, and cannot be put in order.") from None
