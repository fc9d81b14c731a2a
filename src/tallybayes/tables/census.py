"""What columns hold, as far as choosing their families needs, in a bounded form that adds up over batches.

Values are sampled by their hashes (a bottom-k sketch), so every copy of a sampled value is met, and the
order of the rows does not matter.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from tallybayes.arrays import Flags, Floats, Ints
from tallybayes.kernels.extents import widen_extents
from tallybayes.kernels.gather import GOLDEN_STEP, cell_hash
from tallybayes.kernels.strings import MISSING_KEY
from tallybayes.kernels.threads import blocks
from tallybayes.tables.batch import Batch
from tallybayes.tables.columns import CodedColumn
from tallybayes.tables.encoder import is_worth_hashing
from tallybayes.tables.key_table import KeyTable
from tallybayes.tables.spans import fingerprints

_SAMPLE = 1024
# Up to so many rows, every value is kept, which spares a small job the hashing.
_FEW_ROWS = 8192
_ROWS_AT_ONCE, _FIRST_ROWS = 2**17, 8
_MISSING_HASH = cell_hash(np.full(1, MISSING_KEY), 0)[0]
_HIGHEST_HASH = np.iinfo(np.int64).max


@dataclass
class ValueCensus:
    """Of one column: the rows that hold each sampled value, spelled as text, and those that hold any."""

    counts: Counter[str] = field(default_factory=Counter)
    n_present: int = 0
    # The share of all possible hashes that the sample covers.
    coverage: float = 1.0

    @classmethod
    def of(cls, batch: Batch) -> Self:
        """Of a batch of one column."""
        census, column = cls(), batch.column(0)
        if (
            batch.n_rows > _FEW_ROWS
            and not isinstance(column, CodedColumn)
            and is_worth_hashing(batch.n_rows)
        ):
            column.hold_keys()  # counting will want them too
        for start, stop in blocks(0, batch.n_rows, _ROWS_AT_ONCE):
            census.add(cls._of_rows(batch, start, stop))
        return census

    @classmethod
    def _of_rows(cls, batch: Batch, start: int, stop: int) -> Self:
        column = batch.column(0)
        if not is_worth_hashing(stop - start):
            values = column.values(np.arange(start, stop))
            counts = Counter(str(value) for value in values if value is not None)
            return cls(counts, counts.total() - counts.pop("", 0))
        hashes = batch.hashes(start, stop, blank_is_missing=True)[0].reshape(-1)
        codes, firsts = KeyTable().enter(hashes)
        copies, n_unsampled = np.bincount(codes), 0
        if column.has_value_keys and len(firsts) > _SAMPLE + 2:
            hashes = hashes[firsts]
            is_present = hashes != _MISSING_HASH
            if (n_present := int(copies[is_present].sum())) > _FEW_ROWS:
                # One to spare shows that there are more.
                lowest = np.where(is_present, hashes, _HIGHEST_HASH).argpartition(_SAMPLE)[: _SAMPLE + 1]
                firsts, copies = firsts[lowest], copies[lowest]
                n_unsampled = n_present - int(copies.sum())
        counts = Counter()
        for value, n_copies in zip(column.values(firsts + start), copies.tolist(), strict=True):
            counts["" if value is None else str(value)] += n_copies
        return cls(counts, n_unsampled + counts.total() - counts.pop("", 0))

    def add(self, other: Self) -> None:
        self.counts.update(other.counts)
        self.n_present += other.n_present
        self.coverage = min(self.coverage, other.coverage)
        if self.n_present > _FEW_ROWS and len(self.counts) > _SAMPLE:
            values = list(self.counts)
            hashes = cell_hash(fingerprints(values), 0)
            order = hashes.argpartition(_SAMPLE - 1)[:_SAMPLE]
            self.counts = Counter({values[at]: self.counts[values[at]] for at in order.tolist()})
            self.coverage = _coverage(hashes[order[-1]])

    @property
    def distinct_share(self) -> float:
        """About how many distinct values there are for each row that has one."""
        return _distinct_share(len(self.counts), self.counts.total(), self.coverage, self.n_present)


@dataclass
class NumberCensus:
    """Of many columns of numbers or booleans. Only of those that are whole is more known than that."""

    has_fraction: Flags
    n_present: Ints
    lowest: Floats
    highest: Floats
    # By column, the lowest hashes of its rows, in order. Rows that can only be repeats are passed over.
    hashes: dict[int, Ints]

    @classmethod
    def of(cls, batch: Batch, positions: Ints, are_watched: Flags) -> Self:
        """Of some columns. Those that `are_watched` have their rows counted even if they are not whole."""
        width = len(batch.names)
        infinite = np.full(width, np.inf)
        census = cls(np.zeros(width, bool), np.zeros(width, int), infinite, -infinite, {})
        if len(positions):
            first = _select(batch, positions).numbers(0, min(batch.n_rows, _FIRST_ROWS))
            census.has_fraction[positions] = (first > np.floor(first)).any(axis=0)
            positions = positions[(are_watched | ~census.has_fraction)[positions]]
        if len(positions):
            census._measure(_select(batch, positions), positions)
            with np.errstate(invalid="ignore"):
                is_spread = 10 * (census.highest - census.lowest + 1) > census.n_present
            positions = positions[(is_spread & ~census.has_fraction)[positions]]
        if len(positions):
            hashes = _lowest_hashes(_select(batch, positions))
            sizes = census.n_present[positions].tolist()
            census.hashes = {
                at: row[:size] for at, row, size in zip(positions.tolist(), hashes, sizes, strict=True)
            }
        return census

    def _measure(self, batch: Batch, positions: Ints) -> None:
        fractional, present = np.zeros((2, len(positions)))
        lows, highs = self.lowest[positions], self.highest[positions]
        for start, stop in blocks(0, batch.n_rows, batch.block_rows()):
            widen_extents(batch.numbers(start, stop), fractional, present, lows, highs)
        self.has_fraction[positions], self.n_present[positions] = fractional > 0, present
        self.lowest[positions], self.highest[positions] = lows, highs

    def add(self, other: Self) -> None:
        self.has_fraction, self.n_present = (
            self.has_fraction | other.has_fraction,
            self.n_present + other.n_present,
        )
        self.lowest, self.highest = (
            np.minimum(self.lowest, other.lowest),
            np.maximum(self.highest, other.highest),
        )
        for at, hashes in other.hashes.items():
            self.hashes[at] = np.sort(np.append(self.hashes.get(at, hashes[:0]), hashes))[:_SAMPLE]

    def sample_of(self, position: int) -> tuple[int, float]:
        """The rows in a column's sample, and its `ValueCensus.distinct_share`."""
        hashes = self.hashes.get(position, np.zeros(0, int))
        if not len(hashes):
            return 0, 0.0
        coverage = _coverage(hashes[-1]) if len(hashes) == _SAMPLE else 1.0
        return len(hashes), _distinct_share(
            len(np.unique(hashes)), len(hashes), coverage, self.n_present[position]
        )


def _select(batch: Batch, positions: Ints) -> Batch:
    chosen: Sequence[int] = (
        range(len(positions)) if len(positions) == len(batch.names) else positions.tolist()
    )
    return batch.select(chosen)


def _lowest_hashes(batch: Batch) -> Ints:
    """A row of them for each column. Gaps come last."""
    width = len(batch.names)
    lowest = np.zeros((width, 0), np.int64)
    for start, stop in blocks(0, batch.n_rows, max(4 * _SAMPLE, batch.block_rows())):
        block = batch.numbers(start, stop)
        hashes = (block + 0.0).view(np.int64)
        for _ in range(2):
            hashes ^= hashes >> 32
            hashes *= GOLDEN_STEP
        hashes[np.isnan(block)] = _HIGHEST_HASH
        if len(lowest.T) == _SAMPLE:  # then few rows have a hash that is lower still
            hashes = hashes[np.unique(np.flatnonzero(hashes < lowest[:, -1]) // width)]
        lowest = np.hstack([lowest, hashes.T])
        if len(lowest.T) >= _SAMPLE:
            lowest = np.partition(lowest, _SAMPLE - 1)[:, :_SAMPLE]
    return np.sort(lowest)


def _coverage(highest_hash: Any) -> float:
    return (float(highest_hash) + 2.0**63) / 2.0**64


def _distinct_share(n_values: int, n_sampled: int, coverage: float, n_present: int) -> float:
    """The sample may miss a value that fills many rows, but then it covers more hashes than it should."""
    if not n_sampled:
        return 0.0
    # The margin is five times the error of an estimate from the coverage.
    in_all = n_values / max(coverage, 1e-300) / n_present * (1.0 if coverage == 1 else 1 + 5 / _SAMPLE**0.5)
    return float(min(n_values / n_sampled, in_all))
