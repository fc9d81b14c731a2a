"""Fitting a weight per term, and a bias per class, to the leave-one-out conditional likelihood."""

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.families.lifts import N_VIEWS
from tallybayes.kernels.draws import draw_rivals, thin
from tallybayes.kernels.posterior import normalise
from tallybayes.kernels.scoring import add_lookup
from tallybayes.kernels.threads import blocks, for_each, in_order, split, thread_count
from tallybayes.kernels.weighting import add_residuals, descend, start_scores, term_differences
from tallybayes.shapes import in_lanes
from tallybayes.tuning.study import Study

_COLUMN_RIDGE, _FEATURE_RIDGE = 10.0, 0.3
# A column's view gets a weight only if its gradient exceeds this many standard errors.
_THRESHOLD = 0.3
_GRADIENT_DRAWS, _HESSIAN_DRAWS = 30_000, 3000
_STEP_LENGTHS = (1, 0.5, 0.25, 0.1, 0.03)
_SPAN_WORK = 2**17
_BLOCK_ROWS = 2048


class WeightFit:
    """The weights are the biases, then one per feature, then one per (column, view) term.

    `features[feature, row, class]` are held-out scores that come from elsewhere: trees and texts.
    """

    def __init__(self, bins: Ints, lifts: list[Array], features: Array, study: Study) -> None:
        labels, prior = study.labels, study.prior(weighted=True)
        self._labels, self._row_weights = labels.astype(np.uint32), study.weights
        self._random, self._n_jobs = study.random, study.n_jobs
        self._n_classes = n_classes = len(prior)
        self._sizes = np.array([table.shape[1] for table in lifts], int)
        self._starts = self._sizes.cumsum() - self._sizes
        self._codes = np.ascontiguousarray(bins + self._starts, np.int32)
        self._lifts = np.zeros((2, self._sizes.sum(), n_classes, N_VIEWS), np.float32)
        for start, table in zip(self._starts, lifts, strict=True):
            self._lifts[:, start : start + table.shape[1], :, : table.shape[3]] = table
        terms = [(column, view) for column, table in enumerate(lifts) for view in range(table.shape[3])]
        self._terms = np.array(terms, np.int64).reshape(-1, 2)
        self._own = np.arange(len(labels)) * n_classes + labels
        self._first_term = n_classes + len(features)
        self._centre = np.concatenate([np.log(prior), np.zeros(len(features) + len(terms))])
        self._ridge = np.repeat([1.0, _FEATURE_RIDGE, _COLUMN_RIDGE], [n_classes, len(features), len(terms)])
        self._weights = self._centre.copy()
        self.use_features(features)

    @property
    def bias(self) -> Floats:
        """What is added to the log prior."""
        return np.asarray(self._weights - self._centre)[: self._n_classes]

    @property
    def feature_weights(self) -> Floats:
        return self._weights[self._n_classes : self._first_term]

    def view_weights(self, weights: Floats | None = None) -> Floats:
        table = np.zeros((len(self._sizes), N_VIEWS))
        table[tuple(self._terms.T)] = (self._weights if weights is None else weights)[self._first_term :]
        return table

    def misses(self) -> Floats:
        """Each row's probability of the classes that it does not have."""
        return np.maximum(1 - self.posterior.take(self._own), 0)

    def use_features(self, features: Array) -> None:
        self._features = features
        self.posterior, self._loss = self._evaluate(self._weights)

    def silence(self, columns: Ints) -> None:
        """Fix the weights of some columns at 0."""
        kept = np.concatenate([np.ones(self._first_term, bool), ~np.isin(self._terms[:, 0], columns)])
        if not kept.all():
            self._terms = self._terms[kept[self._first_term :]]
            self._weights, self._centre, self._ridge = (
                self._weights[kept],
                self._centre[kept],
                self._ridge[kept],
            )
            self.use_features(self._features)

    def step(self) -> None:
        """One damped Newton step, on a gradient and a Hessian that are estimated from draws."""
        sums = self._hessian, self._gradient
        generators, n_jobs = (
            self._random.spawn(2),
            self._n_jobs if self.posterior.size > _HESSIAN_DRAWS else 1,
        )
        hessian, gradient = for_each(lambda at: sums[at](generators[at]), 2, n_jobs)
        old = self._weights
        lasso = _THRESHOLD * np.sqrt(hessian.diagonal())
        lasso[: self._first_term] = 0
        target = old.copy()
        gradient = gradient - self._ridge * (old - self._centre) - lasso
        descend(hessian + np.diag(self._ridge), gradient, target, self._n_classes)

        def penalty(weights: Floats) -> float:
            return float((self._ridge * (weights - self._centre) ** 2 / 2 + lasso * weights).sum())

        for length in _STEP_LENGTHS:
            new = old + length * (target - old)
            posterior, loss = self._evaluate(new)
            if loss + penalty(new) <= self._loss + penalty(old):
                self._weights, self.posterior, self._loss = new, posterior, loss
                return

    def _evaluate(self, weights: Floats) -> tuple[Floats, float]:
        cell_weights = np.repeat(self.view_weights(weights), self._sizes, axis=0).astype(np.float32)
        other, own = (self._lifts @ cell_weights[:, :, None])[..., 0].astype(np.float64)
        table, own_change = in_lanes(other), own - other
        bias, feature_weights = weights[: self._n_classes], weights[self._n_classes : self._first_term]
        posterior = np.empty((len(self._labels), self._n_classes))

        def score(first: int, last: int) -> None:
            for start, stop in blocks(first, last, _BLOCK_ROWS):
                scores = np.zeros((stop - start, table.shape[1]))
                start_scores(
                    start,
                    self._codes,
                    self._labels,
                    bias,
                    own_change,
                    self._features,
                    feature_weights,
                    scores,
                )
                add_lookup(self._codes[start:stop], table, scores)
                normalise(scores, False, posterior[start:stop])

        work = len(posterior) * (len(self._sizes) + 16) * table.shape[1] // 4
        for _ in in_order(
            score, split(len(posterior), min(work // _SPAN_WORK, thread_count(self._n_jobs))), self._n_jobs
        ):
            pass
        return posterior, float(-(self._row_weights * np.log(posterior.take(self._own) + 1e-26)).sum())

    def _feature_gaps(self, first: Ints, second: Ints) -> Array:
        """Features by draws: their values at some (row, class) entries less those at others."""
        flat = self._features.reshape(len(self._features), -1)
        return np.asarray(flat.take(first, axis=1) - flat.take(second, axis=1))

    def _gradient(self, random: np.random.Generator) -> Floats:
        wrong = (self.posterior * self._row_weights[:, None]).reshape(-1)
        wrong[self._own] = 0
        entries, mass = thin(wrong, _GRADIENT_DRAWS, random.random())
        rows, rivals = np.divmod(entries, np.uint32(self._n_classes))
        labels, residuals = self._labels[rows], np.zeros(self._lifts.shape[:3], np.float32)
        add_residuals(self._codes, rows, labels, rivals, mass, residuals)
        by_cell = (residuals[:, :, None] @ self._lifts).sum(axis=(0, 2), dtype=float)
        by_term = (
            np.add.reduceat(by_cell, self._starts)[tuple(self._terms.T)] if len(self._terms) else np.zeros(0)
        )
        by_class = np.bincount(labels, mass, self._n_classes) - np.bincount(rivals, mass, self._n_classes)
        return np.concatenate(
            [by_class, (self._feature_gaps(self._own[rows], entries) * mass).sum(axis=1), by_term]
        )

    def _hessian(self, random: np.random.Generator) -> Floats:
        """The sum, over rows and pairs of classes, of both probabilities times the outer product of the
        terms' differences between the two."""
        if self._n_classes == 2:  # there is one pair, so draw it once
            spread = (self.posterior[:, 0] * self.posterior[:, 1] + 1e-12) * self._row_weights
            entries, mass = thin(spread, _HESSIAN_DRAWS, random.random())
            entries *= 2
        else:
            spread = 1 + 1e-12 - self.posterior
            spread *= self.posterior
            spread *= self._row_weights[:, None] / 2
            entries, mass = thin(spread.reshape(-1), _HESSIAN_DRAWS, random.random())
        rows, first = np.divmod(entries, np.uint32(self._n_classes))
        second = draw_rivals(self.posterior, rows, first, random.random(len(rows)))
        terms = np.empty((len(rows), len(self._terms)), np.float32)
        term_differences(self._codes, self._lifts, self._terms, rows, self._labels, first, second, terms)
        classes, draws = np.zeros((len(rows), self._n_classes), np.float32), np.arange(len(rows))
        classes[draws, first], classes[draws, second] = 1, -1
        gaps = np.hstack([classes, self._feature_gaps(entries, rows * self._n_classes + second).T, terms])
        gaps *= np.sqrt(mass)[:, None]
        return np.asarray(gaps.T @ gaps, np.float64)
