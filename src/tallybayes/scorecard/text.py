"""The text of a tuned model: learned slopes that are frozen, beside two parts that follow the counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tallybayes import checks
from tallybayes.arrays import Array, Floats, Ints
from tallybayes.families.base import Smoothing
from tallybayes.families.counts import COUNTS
from tallybayes.families.text import Text, WordEstimate
from tallybayes.families.working import Working
from tallybayes.scorecard.kernels.margins import DUST, add_at_pairs
from tallybayes.scorecard.learned import LearnedFamily, Watched
from tallybayes.shapes import RootBag, SparseBag
from tallybayes.stats.words import Pairs, Words
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import SpanLabels
from tallybayes.tables.sparse import Sparse
from tallybayes.tables.sparse_block import SparseBlock
from tallybayes.text.ngrams import Ngrams

# Saved models are scored with it, so changing it needs a new file format version.
_ALPHA = 0.1


def count_parts(pairs: Pairs, n_classes: int) -> tuple[Array, Array]:
    """What each pair adds under the multinomial model and under the complement model, over an unseen one."""
    words, classes, counts = pairs
    # Smoothing in proportion to a class's size leaves nothing that depends on the class alone.
    totals = np.bincount(classes, counts, n_classes) + DUST
    elsewhere = np.maximum(np.bincount(words, counts)[words] - counts, 0)
    return np.log1p(counts * (totals.mean() / (_ALPHA * totals))[classes]), np.log1p(counts / (elsewhere + 1))


def counts_by_class(pairs: Pairs, words: Ints, n_classes: int) -> Floats:
    """Of some words, from pairs that are sorted by word."""
    firsts, ends = (pairs.words.searchsorted(words.astype(np.int32), side) for side in ("left", "right"))
    lines, counts = np.repeat(np.arange(len(words)), ends - firsts), np.zeros((len(words), n_classes))
    found = np.arange(len(lines)) + (ends - (ends - firsts).cumsum())[lines]
    counts[lines, pairs.classes[found]] = pairs.counts[found]
    return counts


@dataclass(frozen=True, eq=False, repr=False)
class TunedText(LearnedFamily):
    """The n-gram with key `keys[i]` has the slope `slopes[i]` for the class `labels[classes[i]]`.

    `mix[part, phrase or not]` weights the `count_parts`. A document's sum is divided by the root of its size.
    """

    name = "tuned text"
    stats_type = Words
    reads_numbers = False

    reading: Text
    labels: tuple[Any, ...]
    keys: Ints
    classes: Ints
    slopes: Array
    mix: Floats
    # The keys of some telling n-grams, and their counts by label in the rows that were tuned on.
    watched_keys: Ints
    watched_counts: Floats

    @property
    def reads_documents(self) -> bool:
        return self.reading.reads_documents

    @property
    def reads_tokens(self) -> bool:
        return self.reading.reads_tokens

    def column_families(self, width: int) -> list[str]:
        return self.reading.column_families(width)

    def remarks(self, stats: Words, width: int) -> list[str]:
        return self.reading.remarks(stats, width)

    def check(self, width: int) -> None:
        checks.each([self.reading], Text)
        self.reading.check(width)
        checks.distinct(self.labels)
        checks.array(self.keys, np.int64, None)
        checks.indices(self.classes, np.int16, len(self.keys), into=len(self.labels))
        checks.array(self.slopes, np.float32, len(self.keys))
        checks.weights(self.mix, 2, 2)
        checks.array(self.watched_keys, np.int64, None)
        checks.array(
            self.watched_counts, np.float64, len(self.watched_keys), len(self.labels), low=0, high=1e100
        )

    def watched(self, stats: Words, names: Sequence[str]) -> Watched | None:
        if not len(self.watched_keys):
            return None
        words, is_known = stats.vocabulary.find_each(self.watched_keys)
        now = np.zeros((len(is_known), len(stats.documents)))
        now[is_known] = counts_by_class(stats.pairs(), words, len(stats.documents))
        return Watched(names[:1], np.zeros(1, int), self.labels, self.watched_counts, now)

    def prepare(self, batch: Batch) -> Batch:
        return self.reading.prepare(batch)

    def count(self, batch: Batch, labels: SpanLabels) -> Words:
        return self.reading.count(batch, labels)

    def estimate(
        self, stats: Words, width: int, smoothing: Smoothing, classes: Sequence[Any]
    ) -> TunedTextEstimate:
        return TunedTextEstimate(self, stats, classes, smoothing.unit)


class TunedTextEstimate(WordEstimate):
    def __init__(self, family: TunedText, stats: Words, classes: Sequence[Any], unit: float) -> None:
        super().__init__(family.reading, stats)
        pairs, nothing = self._pairs, np.zeros(len(classes))
        is_phrase = self.vocabulary.phrases()[pairs.words]
        multinomial, complement = count_parts(pairs._replace(counts=pairs.counts / unit), len(classes))
        extra = multinomial * np.where(is_phrase, *family.mix[0, ::-1]) + complement * np.where(
            is_phrase, *family.mix[1, ::-1]
        )
        numbers = {label: number for number, label in enumerate(classes)}
        labels = np.array([numbers.get(label, -1) for label in family.labels], np.int32)[family.classes]
        words, is_known = self.vocabulary.find_each(family.keys)
        add_at_pairs(
            words, labels[is_known], family.slopes[is_known].astype(float), self._starts, pairs.classes, extra
        )
        self.shape = SparseBag(self._starts, pairs.classes, extra, nothing, nothing, None)

    def _block(self, ngrams: Ngrams) -> SparseBlock:
        block = super()._block(ngrams)
        sizes = np.diff(block.starts)
        return block.with_values(np.repeat(1 / np.sqrt(np.maximum(sizes, 1)), sizes))

    def over_columns(self, width: int) -> RootBag:
        """A row for each column, with that one alone, shows which the model knows."""
        from scipy import sparse

        singles = self.reader(self.family.prepare(Sparse(sparse.eye_array(width, format="csr"))))(0, width)
        return RootBag(singles.rows(), COUNTS.valid_range, self.shape.slopes(singles.columns))

    def working(self, column: int, value: Any, cell: Any) -> Working:
        return Working()
