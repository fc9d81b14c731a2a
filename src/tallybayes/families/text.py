"""Free text, as a bag of the n-grams that it holds."""

import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any, Final, Literal

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.errors import TallyBayesError
from tallybayes.families.balance import Balance
from tallybayes.families.base import BagEstimate, Family, Smoothing
from tallybayes.families.working import Odds, Ratio, Working, fractions, without_vanishing
from tallybayes.language import tr, translatable
from tallybayes.shapes import SparseBag
from tallybayes.stats.base import difference
from tallybayes.stats.words import Words
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import SpanLabels
from tallybayes.tables.sparse_block import SparseBlock
from tallybayes.text.documents import Documents, Tokeniser
from tallybayes.text.ngrams import (
    Cutter,
    Ngrams,
    cut_stop_words,
    given_stop_words,
    readable,
    readable_characters,
)
from tallybayes.text.stop_words import StopWords

GIVEN: Final = "given"
MODELS = "multinomial", "complement", "bernoulli"
_LONGEST_NGRAM, _LONGEST_STOP_WORD = 8, 200
_BALANCING_NOTES = {
    "multinomial": translatable(
        "As the classes differ in size, the correction is less in a small class, and more for a common word."
    ),
    "complement": translatable(
        "A word's fraction is its share in the other classes, whose counts are scaled toward one size."
    ),
}


@dataclass(frozen=True)
class Text(Family):
    """Text in any script.

    ngrams : the fewest and most tokens in an n-gram.
    binary : count an n-gram once per document, however often it occurs.
    model : "multinomial", "complement" or "bernoulli". By default, multinomial for two classes, where the
        first two give the same probabilities, and complement for more, where it is the more accurate.
    min_count : pass over n-grams with a lower count in all.
    stop_words : words or phrases that are dropped before n-grams are formed.
    tokenizer : a function from a document to its tokens, or "given" if documents are lists of tokens.
    max_words : past this many n-grams, the rarest quarter is dropped.
    analyzer : "word", or "char" for n-grams of characters.
    balance : smooth a class with little text less, so that it can be found. By default, unless `model` is
        given. It has no part in the bernoulli model.
    """

    name = "text"
    stats_type = Words
    reads_numbers = False

    ngrams: tuple[int, int] = (1, 2)
    binary: bool = True
    model: Literal["multinomial", "complement", "bernoulli"] | None = None
    min_count: float = 0
    stop_words: Collection[str] = ()
    tokenizer: Tokeniser | Literal["given"] | None = None
    max_words: int = 10_000_000
    analyzer: Literal["word", "char"] = "word"
    # It does not affect counting, so models that differ in it can merge.
    balance: bool | None = field(default=None, compare=False)
    # Set for a model file of format 1, whose words have a dot left over from İ; see `fold`.
    keeps_dot: bool = field(default=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        sizes = tuple(self.ngrams) if isinstance(self.ngrams, Sequence) else ()
        are_whole = len(sizes) == 2 and all(isinstance(size, Integral) for size in sizes)
        stop_words = set(self.stop_words or ())
        rules = {
            f"ngrams must be the fewest and the most tokens, each from 1 to {_LONGEST_NGRAM}": are_whole
            and 1 <= sizes[0] <= sizes[1] <= _LONGEST_NGRAM,
            f"model must be one of {', '.join(MODELS)}": self.model in (None, *MODELS),
            "the bernoulli model needs binary=True": self.binary or self.model != "bernoulli",
            f"stop_words must be a list of words of up to {_LONGEST_STOP_WORD} characters": not isinstance(
                self.stop_words, str
            )
            and all(isinstance(word, str) and len(word) <= _LONGEST_STOP_WORD for word in stop_words),
            "tokenizer must be a function or 'given'": callable(self.tokenizer)
            or self.tokenizer in (None, GIVEN),
            "analyzer must be 'word' or 'char'": self.analyzer in ("word", "char"),
            "analyzer='char' takes no stop_words or tokenizer": self.analyzer != "char"
            or not (stop_words or self.tokenizer),
            "balance must be True, False or None": self.balance in (True, False, None),
            "min_count must be at least 0": self.min_count >= 0,
            "max_words must lie from 1 to 1,000,000,000": 1 <= self.max_words <= 10**9,
        }
        if broken := [rule for rule, holds in rules.items() if not holds]:
            raise TallyBayesError(f"Text: {broken[0]}.")
        object.__setattr__(self, "ngrams", tuple(map(int, sizes)))
        object.__setattr__(self, "stop_words", tuple(sorted(stop_words)))

    @property
    def reads_documents(self) -> bool:
        return True

    @property
    def reads_tokens(self) -> bool:
        return self.tokenizer is not None

    def options(self) -> dict[str, Any]:
        # A file holds no code, so the model that is loaded from it takes lists of tokens.
        return {**super().options(), "tokenizer": GIVEN if self.reads_tokens else None}

    def remarks(self, stats: Words, width: int) -> list[str]:
        text = tr("{n:,} words and phrases") if self.analyzer == "word" else tr("{n:,} runs of characters")
        return [text.format(n=len(stats.vocabulary)) + tr(" (the rarest were dropped)") * stats.capped]

    def prepare(self, batch: Batch) -> Documents:
        return Documents(batch)

    @cached_property
    def _stop_words(self) -> StopWords | None:
        if not (words := tuple(self.stop_words)):
            return None
        return given_stop_words(words) if self.reads_tokens else cut_stop_words(words, self.keeps_dot)

    def cutter(self) -> Cutter:
        by_character = self.analyzer == "char"
        return Cutter(self.ngrams, bool(self.binary), self._stop_words, by_character, self.keeps_dot)

    def ngram_reader(self, documents: Batch) -> Callable[[Ints], Ngrams]:
        """A function, for one thread, from row numbers to their n-grams."""
        assert isinstance(documents, Documents)
        cutter, tokeniser = self.cutter(), self.tokenizer if callable(self.tokenizer) else None

        def read(rows: Ints) -> Ngrams:
            if self.reads_tokens:
                return cutter.join(documents.token_lists(rows, tokeniser))
            spans, _alive = documents.utf8(rows)
            return cutter.cut(spans)

        return read

    def count(self, batch: Batch, labels: SpanLabels) -> Words:
        return Words.of(labels, self.ngram_reader(batch), batch.block_rows(), self.max_words)

    def estimate(
        self, stats: Words, width: int, smoothing: Smoothing, classes: Sequence[Any]
    ) -> TextEstimate:
        return TextEstimate(self, stats, smoothing)


class WordEstimate(BagEstimate):
    """What the estimates of text share: the words that count, and how documents are read."""

    def __init__(self, family: Text, stats: Words) -> None:
        is_kept = stats.totals() >= family.min_count if family.min_count else np.True_
        counted, stats = stats.vocabulary, stats.restricted(is_kept)
        counted.release_index(heir=stats.vocabulary)
        self.family, self.vocabulary, self._documents = family, stats.vocabulary, stats.documents.copy()
        self._pairs, self._starts = stats.pairs(), stats.pair_starts()
        self.vocabulary.index()
        self._local = threading.local()

    @cached_property
    def totals(self) -> Floats:
        """Each word's count in all classes."""
        return np.bincount(self._pairs.words, self._pairs.counts, len(self.vocabulary)).astype(float)

    def _counts_of(self, word: int) -> Floats:
        pairs = self._pairs.where(slice(*self._starts[word : word + 2]))
        return np.bincount(pairs.classes, pairs.counts, len(self._documents)).astype(float)

    def _block(self, ngrams: Ngrams) -> SparseBlock:
        numbers = self.vocabulary.find_runs(ngrams.keys, ngrams.bounds)
        return SparseBlock(ngrams.bounds, numbers, np.ones(len(numbers)))

    def reader(self, batch: Batch) -> Callable[[int, int], SparseBlock]:
        read = self.family.ngram_reader(batch)
        return lambda start, stop: self._block(read(np.arange(start, stop)))

    def read_row(self, values: Sequence[Any]) -> SparseBlock:
        (document,) = values
        if (
            self.family.reads_tokens
            or not self.family.reads_documents
            or type(document) is not str
            or len(document) > 2**16
        ):
            raise TypeError("not a plain message")
        if not hasattr(self._local, "cutter"):
            self._local.cutter = self.family.cutter()
        return self._block(self._local.cutter.cut_strings([document]))

    def item_names(self, items: Ints) -> list[str]:
        spelled_out = readable if self.family.analyzer == "word" else readable_characters
        return list(map(spelled_out, self.vocabulary.words(items)))

    def pairs(self) -> tuple[Ints, Ints, Floats]:
        return self._pairs

    def mean_size(self) -> float:
        return float(self._pairs.counts.sum() / max(self._documents.sum(), 1e-300))


class TextEstimate(WordEstimate):
    def __init__(self, family: Text, stats: Words, smoothing: Smoothing) -> None:
        super().__init__(family, stats)
        self.model = family.model or ("complement" if len(self._documents) > 2 else "multinomial")
        self._alpha = float(smoothing.positive_alpha)
        self._class_totals = np.bincount(self._pairs.classes, self._pairs.counts, len(self._documents))
        balances = family.model is None if family.balance is None else family.balance
        self._scales, self._pooling = Balance(np.ones(len(self._documents)))
        if balances:
            totals = self._class_totals.astype(float)
            self._scales, self._pooling = Balance.of(self.model, totals, self.mean_size())
        self._total_alpha = self._alpha * (
            max(1, len(self.vocabulary)) + self._pooling * self._class_totals.sum()
        )
        self.shape = self._shape()

    def _denominators(self) -> Floats:
        if self.model == "bernoulli":
            return self._documents + 2 * self._alpha
        totals = self._class_totals * self._scales
        own = totals if self.model == "multinomial" else totals.sum() - totals
        return np.asarray(own + self._total_alpha)

    def _shape(self) -> SparseBag:
        """Each model's slope for a pair that was never seen, and what a count adds to that."""
        (words, classes, counts), alpha, log_totals = self._pairs, self._alpha, np.log(self._denominators())
        counts = counts * self._scales[classes]
        offset, by_word = np.zeros_like(log_totals), None
        if self.model == "complement":
            word_totals = np.bincount(words, counts)
            by_class, by_word = log_totals, -np.log(word_totals + alpha)
            extra = -np.log(word_totals[words] - counts + alpha) - by_word[words]
        elif self._pooling:
            alphas = alpha * (1 + self._pooling * self.totals)
            by_class, by_word = -log_totals, np.log(alphas)
            extra = np.log(counts + alphas[words]) - by_word[words]
        else:
            by_class, extra = np.log(alpha) - log_totals, np.log(counts + alpha) - np.log(alpha)
        if self.model == "bernoulli":
            log_off_unseen = np.log(self._documents + alpha)
            off_change = np.log(np.maximum(difference(self._documents[classes], counts), 0) + alpha)
            off_change -= log_off_unseen[classes]
            by_class, extra = np.log(alpha) - log_off_unseen, extra - off_change
            offset = len(self.vocabulary) * (log_off_unseen - log_totals) + np.bincount(
                classes, off_change, len(offset)
            )
        return SparseBag(self._starts, classes, extra, by_class, offset, by_word)

    def working(self, column: int, value: Any, cell: Any) -> Working:
        counts = self._counts_of(column)
        if self.model == "bernoulli":
            odds = fractions(counts + self._alpha, np.maximum(self._documents - counts, 0) + self._alpha)
            return Working([Odds(fraction.numerator, fraction.denominator) for fraction in odds])
        scaled = counts * self._scales
        if self.model == "complement":
            scaled, cell, divisors = scaled.sum() - scaled, -cell, np.ones_like(scaled)
        else:  # the same fractions, written with the true counts and an alpha for each class
            divisors = self._scales
        alphas = self._alpha * (1 + self._pooling * counts.sum()) / divisors
        tops, bottoms = scaled / divisors + alphas, self._denominators() / divisors
        parts = without_vanishing([tops, bottoms, alphas, self._total_alpha / divisors]).T.tolist()
        steps = [Ratio(top, bottom, tuple(added), cell) for top, bottom, *added in parts]
        return Working(steps, note=_BALANCING_NOTES[self.model] if (self._scales != 1).any() else "")
