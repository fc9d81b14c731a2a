"""Counts of the (word, class) pairs that have been seen."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from tallybayes import checks
from tallybayes.arrays import Array, Floats, Ints, grown
from tallybayes.kernels.threads import blocks
from tallybayes.kernels.words import count_words, sort_pairs
from tallybayes.stats.base import NotLearnedError, Stats, difference, remainder, take_classes
from tallybayes.tables.labels import SpanLabels
from tallybayes.text.ngrams import Ngrams
from tallybayes.text.vocabulary import Vocabulary

# The share of the cap that is left when the rarest words are dropped, so that this is seldom needed.
_KEPT_SHARE = 0.75


class Pairs(NamedTuple):
    words: Array
    classes: Array
    counts: Array

    def where(self, chosen: Any) -> Pairs:
        return Pairs(self.words[chosen], self.classes[chosen], self.counts[chosen])


def _no_pairs() -> Pairs:
    return Pairs(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0))


@dataclass
class Words(Stats):
    """New pairs are appended to `parts`, and added up once they outnumber the old. Parts never change.

    `documents` is the weight, per class, of the rows that had any word.
    """

    vocabulary: Vocabulary
    parts: list[Pairs]
    documents: Floats
    max_words: int
    # Whether the cap has ever dropped a word.
    capped: bool = False
    # Whether there is one part, sorted by word and without repeats.
    settled: bool = False

    def __post_init__(self) -> None:
        self._n_appended = sum(len(part.words) for part in self.parts[1:])

    @classmethod
    def of(
        cls,
        labels: SpanLabels,
        ngrams_of: Callable[[Ints], Ngrams],
        step: int,
        max_words: int,
        on_block: Callable[[tuple[Ints, Ints, Ints]], None] | None = None,
    ) -> Self:
        """`on_block` is shown each block's rows, their sizes and their words' numbers."""
        order = np.argsort(labels.codes.astype(np.int16), kind="stable")
        order = order[labels.codes[order] >= 0]
        vocabulary, pairs, running = Vocabulary(), _no_pairs(), np.zeros(0)
        progress, has_words = np.array([0, 0, -1]), np.zeros(len(labels.codes), bool)
        for start, stop in blocks(0, len(order), step):
            rows = order[start:stop]
            ngrams = ngrams_of(rows + labels.start)
            bounds, numbers = ngrams.bounds, vocabulary.enter_words(ngrams.keys, ngrams.spans)
            running = grown(running, len(vocabulary))
            pairs = Pairs(*(grown(array, progress[0] + len(numbers) + 1) for array in pairs))
            count_words(numbers, bounds, labels.codes[rows], labels.weights[rows], running, progress, *pairs)
            has_words[rows] = bounds[1:] > bounds[:-1]
            if on_block:
                on_block((rows, np.diff(bounds), numbers))
        vocabulary.release_index()
        closing = np.zeros(0, np.int32), np.zeros(2, np.int64), np.full(1, -1, np.int32), np.zeros(1)
        count_words(*closing, running, progress, *pairs)
        documents = np.bincount(labels.codes[has_words], labels.weights[has_words], len(labels.classes))
        pairs = Pairs(*(array[: progress[0]].copy() for array in pairs))
        words = cls(vocabulary, [pairs], documents.astype(float), max_words)
        words._apply_cap()
        return words

    def pairs(self) -> Pairs:
        """Each pair once, sorted by word."""
        if not self.settled:
            words, classes, counts = (np.concatenate(arrays) for arrays in zip(*self.parts, strict=True))
            self.parts = [Pairs(words, classes, counts)]
            starts, places = (
                np.zeros(len(self.vocabulary) + 2, np.int64),
                np.empty(len(self.documents), np.int64),
            )
            sorted_classes, sorted_counts = np.empty_like(classes), np.empty_like(counts)
            sort_pairs(words, classes, counts, starts, places, sorted_classes, sorted_counts)
            words = np.repeat(np.arange(len(self.vocabulary), dtype=np.int32), np.diff(starts[:-1]))
            self.parts = [Pairs(words, sorted_classes[: len(words)], sorted_counts[: len(words)])]
            self.settled, self._n_appended = True, 0
        return self.parts[0]

    def pair_starts(self) -> Ints:
        """Where each word's `pairs` begin, and where the last one's end."""
        return np.concatenate([[0], np.bincount(self.pairs().words, minlength=len(self.vocabulary)).cumsum()])

    def totals(self) -> Floats:
        """Each word's count in all classes."""
        return np.bincount(self.pairs().words, self.pairs().counts, len(self.vocabulary)).astype(float)

    def restricted(self, is_kept: Any) -> Self:
        """With only the words that are kept."""
        if is_kept.all():
            return replace(self, vocabulary=self.vocabulary.snapshot(), parts=[self.pairs()], settled=True)
        pairs = self.pairs().where(is_kept[self.pairs().words])
        pairs = pairs._replace(words=(is_kept.cumsum(dtype=np.int32) - 1)[pairs.words])
        return replace(
            self, vocabulary=self.vocabulary.subset(np.flatnonzero(is_kept)), parts=[pairs], settled=True
        )

    def _apply_cap(self) -> None:
        if len(self.vocabulary) > self.max_words:
            commonest = np.lexsort((self.vocabulary.keys, -self.totals()))[
                : max(1, int(_KEPT_SHARE * self.max_words))
            ]
            is_kept = np.zeros(len(self.vocabulary), bool)
            is_kept[commonest] = True
            vars(self).update(vars(self.restricted(is_kept)), capped=True)

    def check(self, n_classes: int, width: int) -> None:
        self.vocabulary.check()
        words, classes, counts = self.pairs()
        checks.indices(words, np.int32, None, into=len(self.vocabulary))
        checks.indices(classes, np.int32, len(words), into=n_classes)
        checks.counts(counts, len(words))
        checks.counts(self.documents, n_classes)
        checks.number(self.max_words, 1)
        checks.each([self.capped], bool)
        checks.ascending(words)
        n_words = np.count_nonzero(words[1:] != words[:-1]) + bool(len(words))
        checks.that(n_words == len(self.vocabulary), "a pair for each word")

    def size_with(self, other: Self) -> int:
        return 1  # the rest follows the pairs, not the classes

    def regrouped(self, sources: Ints) -> Self:
        targets = np.full(len(self.documents), -1, np.int32)
        targets[sources[sources >= 0]] = np.flatnonzero(sources >= 0)
        parts = [part._replace(classes=targets[part.classes]) for part in self.parts]
        documents = take_classes(self.documents, sources)
        words = replace(self, vocabulary=self.vocabulary.snapshot(), parts=parts, documents=documents)
        if targets.min() >= 0:
            return words
        words.parts = [part.where(part.classes >= 0) for part in parts]
        return words.restricted(words.totals() > 0)

    def add(self, other: Self, classes: Ints) -> None:
        numbers = self.vocabulary.enter_words(other.vocabulary.keys, other.vocabulary.spans)
        for words, labels, counts in other.parts:
            self.parts.append(Pairs(numbers[words], classes.astype(np.int32)[labels], counts))
            # A part weighs as much as some dozens of pairs, however few it holds.
            self._n_appended += len(words) + 32
        self.documents[classes] += other.documents
        self.settled, self.capped = False, self.capped or other.capped
        if self._n_appended > max(len(self.parts[0].words), 2**22):
            self.pairs()
        self._apply_cap()

    def without(self, other: Self, classes: Ints) -> Self:
        n_classes, held, taken = len(self.documents), self.pairs(), other.pairs()
        found, is_known = self.vocabulary.find_each(other.vocabulary.keys)
        numbers = np.full(len(is_known), -1)
        numbers[is_known] = found
        touched = np.zeros(len(self.vocabulary), bool)
        touched[found] = True
        candidates = np.flatnonzero(touched[held.words])
        _, in_held, in_taken = np.intersect1d(
            held.words[candidates].astype(np.int64) * n_classes + held.classes[candidates],
            numbers[taken.words] * n_classes + classes[taken.classes],
            return_indices=True,
        )
        counts, documents = held.counts.copy(), self.documents.copy()
        left = difference(counts[candidates[in_held]], taken.counts[in_taken])
        # Under the cap, a row's words may since have been dropped.
        if not self.capped and (len(in_taken) < len(taken.words) or left.min(initial=0) < 0):
            raise NotLearnedError("a word's count would go negative")
        counts[candidates[in_held]] = np.maximum(left, 0)
        documents[classes] = remainder(documents[classes], other.documents)
        words = replace(self, parts=[held._replace(counts=counts).where(counts > 0)], documents=documents)
        return words.restricted(words.totals() > 0)

    def state(self) -> dict[str, Any]:
        plain = {"documents": self.documents, "max_words": self.max_words, "capped": self.capped}
        return {**self.vocabulary.state(), **self.pairs()._asdict(), **plain}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        keys, ends, spellings = (state.pop(name) for name in ("keys", "ends", "spellings"))
        pairs = Pairs(*(state.pop(name) for name in Pairs._fields))
        return cls(Vocabulary(keys, ends, spellings), [pairs], **state, settled=True)
