"""Learning a text column's slopes, and how to mix them with its counts, on held-out scores."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.families.text import Text
from tallybayes.kernels.primitives import LANES
from tallybayes.kernels.threads import for_each
from tallybayes.scorecard.fitting.training_rows import TrainingRows
from tallybayes.scorecard.kernels.margins import (
    DUST,
    FOLDS,
    add_at_pairs,
    learn_slopes,
    prior_variances,
    ratio_base,
    solve_nonnegative,
    sum_parts,
)
from tallybayes.scorecard.text import TunedText, count_parts, counts_by_class
from tallybayes.stats.words import Words
from tallybayes.tables.columns import ObjectColumn
from tallybayes.tables.frame import Frame
from tallybayes.tables.labels import SpanLabels
from tallybayes.text.documents import Documents

_EPOCHS = 4
# Pairs visited in one epoch, and rows times classes that the mix is fitted on.
_MOST_WORK, _MOST_MIX_SCORES = 2**28, 2**17
_THREADED_ENTRIES = 2**17
_MOST_WATCHED, _FEWEST_WATCHED_ROWS = 500, 5
# The terms of the mix: learned; multinomial, of words and phrases; complement, likewise; the log prior.
_USUAL_MIX = np.array([1.0, 0.3, 0.3, 0.3, 0.3, 0.0])
# The counts keep some say, so that rows learned later move predictions.
_LEAST_MIX = np.array([0.0, 0.05, 0.05, 0.0, 0.0, -10.0])


class TextFit(NamedTuple):
    """`scores` are held out, for as many of the first rows as time allowed. They include `intercepts`;
    a model of this text alone also takes the log prior to the power `prior_weight`."""

    family: TunedText
    intercepts: Floats
    prior_weight: float
    scores: Floats

    def weighted(self, weight: float) -> TunedText:
        return replace(
            self.family, slopes=self.family.slopes * np.float32(weight), mix=self.family.mix * weight
        )


class _Corpus:
    """The sample's documents as word numbers, class by class, and their counts."""

    def __init__(
        self, reading: Text, documents: Array, labels: Ints, weights: Floats, classes: list[Any]
    ) -> None:
        batch = Documents(Frame(["text"], len(labels), lambda _: ObjectColumn(documents)))
        span = SpanLabels(0, len(labels), classes, np.zeros(0), np.zeros(0, int), labels, weights)
        read: list[tuple[Ints, Ints, Ints]] = []
        stats = Words.of(span, reading.ngram_reader(batch), batch.block_rows(), 2**31, read.append)
        self.sample_rows, self.sizes, self.words = (
            np.concatenate(parts) for parts in zip(*read, strict=True)
        )
        self.starts = np.concatenate([[0], self.sizes.cumsum()])
        self.labels, self.weights = labels[self.sample_rows], weights[self.sample_rows]
        self.vocabulary, self.pairs, self.pair_starts = stats.vocabulary, stats.pairs(), stats.pair_starts()
        self.n_classes, self.is_phrase = len(classes), stats.vocabulary.phrases()

    def affordable(self) -> Ints:
        """Where the sample's first rows are, as many as bounded time allows."""
        # Each word costs in proportion to the classes that have it.
        classes_per_word = np.diff(self.pair_starts)[self.pairs.words]
        per_word = 8 + (classes_per_word * self.pairs.counts).sum() / max(self.pairs.counts.sum(), DUST)
        places = np.argsort(self.sample_rows)
        return places[
            : 1 + (64 * self.n_classes + per_word * self.sizes[places]).cumsum().searchsorted(_MOST_WORK)
        ]

    def counts_without(self, removed: Floats) -> Floats:
        """The pairs' counts, less some of each row's weight."""
        counts, chosen = self.pairs.counts.copy(), removed > 0
        labels, amounts = (np.repeat(part[chosen], self.sizes[chosen]) for part in (self.labels, -removed))
        add_at_pairs(
            self.words[np.repeat(chosen, self.sizes)],
            labels,
            amounts,
            self.pair_starts,
            self.pairs.classes,
            counts,
        )
        return np.maximum(counts, 0)

    def telling_words(self) -> tuple[Ints, Floats]:
        """The keys of the common words that best tell the classes apart, and their counts by class."""
        words, classes, counts = self.pairs
        totals, sizes = np.bincount(words, counts), np.bincount(classes, counts, self.n_classes) + DUST
        common = np.flatnonzero(totals[words] >= _FEWEST_WATCHED_ROWS)
        expected = totals[words[common]] * (sizes / sizes.sum())[classes[common]]
        gains = np.bincount(words[common], counts[common] * np.log(counts[common] / expected), len(totals))
        chosen = np.flatnonzero(gains > 0)
        chosen = np.sort(chosen[np.argsort(-gains[chosen], kind="stable")[:_MOST_WATCHED]])
        return self.vocabulary.keys[chosen], counts_by_class(self.pairs, chosen, self.n_classes)

    def spans(self) -> Ints:
        return np.empty(2 * self.sizes.max(), np.int64)


def fit_text(reading: Text, documents: Array, training: TrainingRows) -> TextFit:
    classes, labels, weights = training.classes, training.labels, training.weights
    corpus = _Corpus(replace(reading, binary=True), documents, labels, weights, classes)
    rows, pairs = corpus.affordable(), corpus.pairs
    n_jobs = training.n_jobs if len(corpus.words) > _THREADED_ENTRIES else 1

    # Each class's rows are dealt round the folds. Copies of a document are held out together.
    folds = np.full(len(labels), -1)
    folds[np.sort(rows)] = np.arange(len(rows)) % FOLDS
    removed = (folds[:, None] == np.arange(LANES)) * corpus.weights[:, None]
    lane_weights = corpus.weights[:, None] - removed
    counts = np.stack(
        [*for_each(lambda fold: corpus.counts_without(removed[:, fold]), FOLDS, n_jobs), pairs.counts]
    )
    totals = np.stack(
        [np.bincount(corpus.labels, lane * corpus.sizes, len(classes)) for lane in lane_weights.T]
    )

    table = prior_variances(
        corpus.pair_starts,
        pairs.classes,
        counts,
        ratio_base(totals, len(corpus.vocabulary)),
        lane_weights.sum(axis=0),
    )
    table[:, LANES:] *= counts.sum(axis=1) / np.maximum(np.einsum("lp,pl->l", counts, table[:, LANES:]), DUST)
    visits, intercepts = (
        np.concatenate([training.random.permutation(rows) for _ in range(_EPOCHS)]),
        np.zeros((len(classes), LANES)),
    )
    documents_and_pairs = (
        corpus.starts,
        corpus.words,
        corpus.labels,
        lane_weights,
        corpus.pair_starts,
        pairs.classes,
    )
    learn_slopes(visits, *documents_and_pairs, table, corpus.spans(), intercepts)

    terms = np.empty((len(rows), len(classes), len(_USUAL_MIX)))
    terms[..., -1] = np.log(training.prior())

    def score_fold(fold: int) -> None:
        inside = np.flatnonzero(folds[rows] == fold)
        terms[inside, :, :-1] = _held_out_terms(corpus, rows[inside], counts[fold], table[:, fold])
        terms[inside, :, 0] += intercepts[:, fold]

    list(for_each(score_fold, FOLDS, n_jobs))
    # A row that is all of its class says nothing about the mix.
    left = np.stack([np.bincount(corpus.labels, lane, len(classes)) for lane in lane_weights.T])
    judges = np.flatnonzero(left[folds[rows], corpus.labels[rows]] > DUST)[
        : max(1000, _MOST_MIX_SCORES // len(classes))
    ]
    mix = _fit_mix(terms[judges], labels[judges], weights[judges])

    kept = np.flatnonzero(table[:, FOLDS] * mix[0])
    keys, slopes = corpus.vocabulary.keys[pairs.words[kept]], (mix[0] * table[kept, FOLDS]).astype(np.float32)
    family = TunedText(
        replace(reading, binary=True),
        tuple(classes),
        keys,
        pairs.classes[kept].astype(np.int16),
        slopes,
        mix[1:5].reshape(2, 2),
        *corpus.telling_words(),
    )
    return TextFit(family, mix[0] * intercepts[:, FOLDS], float(mix[-1]), terms[..., :-1] @ mix[:-1])


def _held_out_terms(corpus: _Corpus, rows: Ints, counts: Floats, slopes: Floats) -> Floats:
    """Rows by classes by the mix's first five terms, from one fold's counts and slopes."""
    pairs = corpus.pairs._replace(counts=counts)
    # Each known word gives its classes shares that sum to 1, so the last lane counts known words.
    shares = counts / np.maximum(np.bincount(pairs.words, counts)[pairs.words], DUST)
    parts = np.stack([slopes, *count_parts(pairs, corpus.n_classes), shares], axis=1)
    sums = np.zeros((len(rows), 2, corpus.n_classes, LANES))
    sum_parts(
        rows,
        corpus.starts,
        corpus.words,
        corpus.pair_starts,
        pairs.classes,
        parts,
        corpus.is_phrase,
        corpus.spans(),
        sums,
    )
    (words, phrases), n_known = sums.transpose(1, 3, 0, 2), sums[..., 3].sum(axis=(1, 2))
    terms = np.stack([words[0] + phrases[0], words[1], phrases[1], words[2], phrases[2]], axis=-1)
    return np.asarray(terms / np.sqrt(np.maximum(n_known, 1))[:, None, None])


def _fit_mix(terms: Floats, labels: Ints, weights: Floats) -> Floats:
    """Newton's method on the log loss, with a pull toward the usual mix that decides when rows are few."""
    gaps = (terms - terms[np.arange(len(terms)), labels][:, None]).transpose(2, 1, 0).copy()
    flat = gaps.reshape(len(gaps), -1)

    def judged(mix: Floats) -> tuple[float, Floats]:
        scores = (mix @ flat).reshape(gaps.shape[1:])
        top = scores.max(axis=0)
        odds = np.exp(scores - top)
        total = odds.sum(axis=0)
        return float(weights @ (top + np.log(total)) + ((mix - _USUAL_MIX) ** 2).sum() / 2), odds / total

    mix = _USUAL_MIX
    loss, posterior = judged(mix)
    for _ in range(30):
        weighted = gaps * posterior
        means = weighted.sum(axis=1)
        hessian = (
            (weighted * weights).reshape(flat.shape) @ flat.T - (means * weights) @ means.T + np.eye(len(mix))
        )
        descent, above_least = _USUAL_MIX - mix - means @ weights, mix - _LEAST_MIX
        solve_nonnegative(hessian, descent.copy(), above_least)
        step = _LEAST_MIX + above_least - mix
        if descent @ step < 1e-5 * (1 + loss):
            break
        while (trial := judged(mix + step))[0] > loss:
            step /= 2
        mix, (loss, posterior) = mix + step, trial
    return mix
