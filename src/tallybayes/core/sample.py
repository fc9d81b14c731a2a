"""A bounded sample of distinct rows, from which bins and weights are learned.

Rows are chosen by a hash of their content, and copies add up their weights, so the sample does
not depend on the order of the rows or on how they are split into batches.
"""

import hashlib
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.core.plan import Plan
from tallybayes.errors import NoWeightError
from tallybayes.kernels.strings import hash_rows
from tallybayes.kernels.threads import blocks
from tallybayes.stats.words import Words
from tallybayes.tables.batch import Batch
from tallybayes.tables.encoder import Encoder, each
from tallybayes.tables.labels import Labels, sorted_classes
from tallybayes.tables.values import category
from tallybayes.text.documents import Documents

MOST_ROWS = 250_000
_MOST_CELLS = 30_000_000
_MOST_TEXT_BYTES = 64 * 2**20
_SPAN_CELLS = 2**21
MISSING_KEY = 0


class SampledRows(NamedTuple):
    """Rows in the order of their `hashes`. `keys` stand for the label and then for each column: a
    number's bits, or the hash of a category or document. `documents` has a column per text."""

    hashes: Ints
    keys: Ints
    weights: Floats
    documents: Array
    text_bytes: Ints

    def where(self, chosen: Any) -> SampledRows:
        return SampledRows._make(array[chosen] for array in self)


class Sample:
    def __init__(self, plan: Plan, groups: Iterable[int]) -> None:
        """Of the columns of some of the plan's `groups`."""
        self.plan, self._groups = plan, list(groups)
        self._texts = [group for group in self._groups if plan.groups[group].family.stats_type is Words]
        widths = (1 if group in self._texts else len(plan.groups[group].positions) for group in self._groups)
        ends = np.cumsum([1, *widths]).tolist()
        self._columns = {group: slice(ends[at], ends[at + 1]) for at, group in enumerate(self._groups)}
        self._width = ends[-1]
        self._most_rows = max(1000, min(MOST_ROWS, _MOST_CELLS // self._width))
        self._parts: list[SampledRows] = []
        self._highest_hash = np.iinfo(np.int64).max
        self.categories: dict[int, Any] = {MISSING_KEY: None}
        self._labels: dict[int, Any] = {}

    def empty_like(self) -> Self:
        return type(self)(self.plan, self._groups)

    def __getstate__(self) -> dict[str, Any]:
        if self._parts:
            self.rows()
        return vars(self)

    def merge(self, other: Self) -> None:
        self.categories |= other.categories
        self._labels |= other._labels
        for part in other._parts:
            self._hold(part)

    def _hold(self, rows: SampledRows) -> None:
        self._parts.append(rows)
        sizes = (
            len(part.hashes) / self._most_rows + part.text_bytes.sum() / _MOST_TEXT_BYTES
            for part in self._parts
        )
        if sum(sizes) > 3:
            self.rows()

    def learn(self, batch: Batch, labels: Labels, n_jobs: int | None = None) -> None:
        parts = self.plan.bind(batch)
        step = max(
            1,
            _SPAN_CELLS
            * batch.n_rows
            // max(batch.n_rows * self._width, sum(part.cells for part in parts) // 8),
        )
        for start, stop in blocks(0, batch.n_rows, step):
            span = labels.span(start, stop)
            keys, sizes = np.empty((stop - start, self._width), np.int64), np.zeros(stop - start, np.int64)
            keys[:, 0] = np.array([*(_entered(label, self._labels) for label in span.classes), 0])[span.codes]
            for group in self._groups:
                keys[:, self._columns[group]] = self._keys(group, parts[group], start, stop, sizes)
            hashes = np.empty(len(keys), np.int64)
            hash_rows(keys, hashes)
            rows = np.flatnonzero((span.codes >= 0) & (hashes <= self._highest_hash))
            documents = np.empty((len(rows), len(self._texts)), object)
            for column, group in enumerate(self._texts):
                documents[:, column] = np.fromiter(
                    parts[group].column(0).values(rows + start), object, len(rows)
                )
            self._hold(SampledRows(hashes[rows], keys[rows], span.weights[rows], documents, sizes[rows]))

    def _keys(self, group: int, part: Batch, start: int, stop: int, sizes: Ints) -> Array:
        if isinstance(part, Documents):
            keys, text_bytes = part.fingerprints(np.arange(start, stop))
            sizes += text_bytes
            return keys[:, None]
        if (numbers := self.plan.groups[group].family.sampled(part, start, stop)) is None:
            found: dict[Any, int] = {}
            encoder = Encoder(part, each(lambda _, value: found.setdefault(category(value), len(found))))
            codes = encoder.read(start, stop)
            return np.array([_entered(value, self.categories) for value in found])[codes]
        # One spelling each for NaN and for 0.
        return np.where(np.isnan(numbers), np.nan, numbers + 0.0).view(np.int64)

    def rows(self) -> SampledRows:
        rows = SampledRows._make(np.concatenate(arrays) for arrays in zip(*self._parts, strict=True))
        firsts, weights = collapsed(rows.hashes, rows.weights)
        size = min(self._most_rows, 1 + int(rows.text_bytes[firsts].cumsum().searchsorted(_MOST_TEXT_BYTES)))
        rows = rows.where(firsts[:size])._replace(weights=weights[:size])
        if size < len(firsts):
            self._highest_hash = rows.hashes[-1]
            if len(self.categories) > 2 * self._most_rows:
                kept = self.categories.keys() & set(np.unique(rows.keys).tolist()) | {MISSING_KEY}
                self.categories = {key: self.categories[key] for key in kept}
        self._parts = [rows]
        return rows

    def finished(self) -> SampledTable:
        rows = self.rows()
        if not len(rows.hashes):
            raise NoWeightError("learn from")
        keys, places = np.unique(rows.keys[:, 0], return_inverse=True)
        labels = [self._labels[key] for key in keys.tolist()]
        classes = sorted_classes(labels)
        numbers = {label: number for number, label in enumerate(classes)}
        return SampledTable(
            classes,
            np.array([numbers[label] for label in labels], np.int32)[places],
            rows.weights,
            {group: rows.keys[:, columns] for group, columns in self._columns.items()},
            {group: rows.documents[:, column] for column, group in enumerate(self._texts)},
            self.categories,
        )


class SampledTable(NamedTuple):
    """A finished sample. `keys` and `documents` are by group; `categories` has the value of each key."""

    classes: list[Any]
    labels: Ints
    weights: Floats
    keys: dict[int, Ints]
    documents: dict[int, Array]
    categories: dict[int, Any]

    def head(self, n_rows: int) -> SampledTable:
        """A smaller sample."""
        return self._replace(
            labels=self.labels[:n_rows],
            weights=self.weights[:n_rows],
            keys={group: keys[:n_rows] for group, keys in self.keys.items()},
            documents={group: documents[:n_rows] for group, documents in self.documents.items()},
        )


def collapsed(hashes: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """A row for each distinct hash, in their order, and the total weight of its copies."""
    order = hashes.argsort()
    starts = np.flatnonzero(np.diff(hashes[order], prepend=hashes[order[:1]] - 1))
    return order[starts], np.add.reduceat(weights[order], starts)


def _entered(value: Any, known: dict[int, Any]) -> int:
    """A key for a value that is the same in every process, under which it is entered in `known`."""
    if value is None:
        return MISSING_KEY
    spelled = repr(int(value) if isinstance(value, float) and value.is_integer() else value)
    key = int.from_bytes(hashlib.blake2b(spelled.encode(), digest_size=8).digest(), signed=True)
    known.setdefault(key, value)
    return key
