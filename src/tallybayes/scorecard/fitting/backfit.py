"""Fitting a sum of tables to the labels, by backfitting, with Schall's method for how far each is shrunk.

Scores are classes by rows. With two classes only the second is scored, against a first that stays at 0.
"""

import copy
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.scorecard.fitting.axes import Axis
from tallybayes.scorecard.fitting.training_rows import TrainingRows
from tallybayes.scorecard.kernels.rows import derivatives
from tallybayes.scorecard.kernels.smoothing import (
    CURVATURE,
    ENTRY,
    FIXED,
    FREEDOM,
    GAIN,
    LINK,
    RIDGE,
    ROUGHNESS,
    SIZE,
    STIFFNESS,
    TREND,
    sweep,
)

# The kinds of table. Each table's variance is drawn toward that of its kind, by so many degrees of freedom.
CATEGORIES, CURVE, CROSSING, SURFACE = range(4)
_USUAL_VARIANCE, _LEAST_VARIANCE, _MOST_VARIANCE = 0.1, 1e-5, 30.0
# The tables that gain nothing are dropped as far as they hold this share of the evidence between them.
_NEGLIGIBLE = 0.02
_SINGLE_POOLING, _PAIR_POOLING = 2.0, 1.5
_LEAST_DISPERSION = 0.15
# The share of a Newton step that the first sweep takes: at least, and at most.
_FIRST_RATES = 0.02, 0.5


class TableDesign(NamedTuple):
    """A table to be fitted. Each of its `sides` gives a place for every bin of one of its `axes`."""

    axes: tuple[Axis, ...]
    sides: tuple[Ints, ...]
    kind: int
    # Each row's cell, and each cell's part in the field of `kernels.smoothing`.
    cells: Array
    prior: Floats
    band: int
    variance: float
    # If only some combinations have a cell, from cell 1 on: their numbers in the whole table.
    combinations: Ints | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(int(side[-1]) + 1 for side in self.sides)


def single_term(axis: Axis, n_axes: int) -> TableDesign:
    prior = np.zeros((axis.size, 5))
    prior[axis.size - len(axis.trend) :, TREND] = axis.trend
    if axis.is_ordered:
        prior[0, FIXED], prior[1:, RIDGE] = 2.0, 0.1 * axis.shares
        # A random walk, whose steps grow with the rows and the distance between two bins.
        rows, distance = axis.shares[1:] + axis.shares[:-1], axis.trend[1:] - axis.trend[:-1] + 1e-12
        prior[2:, LINK] = 1 / (2 * rows / rows.sum() + distance / distance.sum() + 1 / max(len(rows), 1))
    else:
        prior[:, RIDGE] = 1
    kind, variance = CURVE if axis.is_ordered else CATEGORIES, min(_USUAL_VARIANCE, 2 / n_axes)
    return TableDesign(
        (axis,), (np.arange(axis.size),), kind, axis.bins, prior, int(axis.is_ordered), variance
    )


def chances_of(scores: Floats) -> Floats:
    """Odds in single precision are close enough to fit by, and four times as fast."""
    if len(scores) == 1:
        odds = np.negative(scores, dtype=np.float32)
        chances = np.add(np.exp(np.minimum(odds, 80, out=odds), out=odds), 1, dtype=np.float64)
        return np.asarray(np.reciprocal(chances, out=chances))
    chances = np.exp((scores - scores.max(axis=0)).astype(np.float32)).astype(np.float64)
    chances /= chances.sum(axis=0)
    return np.asarray(chances)


class Backfit:
    """`texts` are held-out scores, each of which gets one weight."""

    def __init__(self, training: TrainingRows, texts: Sequence[Floats], terms: list[TableDesign]) -> None:
        logs = np.log(training.prior())
        self.intercepts = logs[1:] - logs[0] if len(logs) == 2 else logs
        # Each row's class among those that are scored.
        self.labels = training.labels - np.int32(len(logs) - len(self.intercepts))
        self.weights = training.weights
        self.scores = np.repeat(self.intercepts[:, None], len(self.labels), axis=1)
        self._texts = [(text[:, 1:] - text[:, :1] if len(logs) == 2 else text).T.copy() for text in texts]
        self.text_weights = np.zeros(len(texts))
        for index in range(len(texts)):
            self._move_text(index, 0.7 / len(texts))
        self.terms: list[TableDesign] = []
        self.is_kept = np.zeros(0, bool)
        self._cells, self._priors = np.zeros((0, len(self.labels)), np.uint16), np.zeros((0, 5))
        self._variances, self._states = np.zeros((0, 2)), np.zeros((len(self.scores), 0, 3))
        self._reports, self._n_sweeps = np.zeros((len(terms), 6)), 0
        # Columns that say the same share the credit if none may take a whole step at first.
        self._first_rate = np.clip(8 / max(len(terms), 1), *_FIRST_RATES)
        self.add(terms)

    def add(self, terms: list[TableDesign]) -> None:
        self.terms = [*self.terms, *terms]
        self.is_kept = np.concatenate([self.is_kept, np.ones(len(terms), bool)])
        self._starts = np.cumsum([0, *(len(term.prior) for term in self.terms)])
        self._bands, self._kinds = (
            np.array([(term.band, term.kind) for term in self.terms], int).reshape(-1, 2).T.copy()
        )
        self._has_direction = np.array(
            [any(axis.direction for axis in term.axes) for term in self.terms], bool
        )
        self._cells = np.concatenate([self._cells, *(term.cells[None] for term in terms)])
        self._priors = np.concatenate([self._priors, *(term.prior for term in terms)])
        variances = [(term.variance, term.variance if len(term.axes) == 1 else 0.01) for term in terms]
        self._variances = np.concatenate([self._variances, np.reshape(variances, (-1, 2))])
        states = np.zeros((len(self.scores), len(self._priors), 3))
        states[..., STIFFNESS] = 1
        states[:, : self._states.shape[1]] = self._states
        self._states = states

    def entries(self, index: int) -> Floats:
        """Classes by cells."""
        return self._states[:, self._starts[index] : self._starts[index + 1], ENTRY]

    def curvatures(self, index: int) -> Floats:
        return self._states[:, self._starts[index] : self._starts[index + 1], CURVATURE]

    @property
    def sizes(self) -> Floats:
        """The nats that lie in each table."""
        return self._reports[:, SIZE]

    @property
    def freedom(self) -> float:
        return float(self._reports[self.is_kept, FREEDOM].sum())

    def reweighted(self, weights: Floats) -> Self:
        """A copy that goes on with other weights."""
        other = copy.copy(self)
        for name in ("scores", "intercepts", "text_weights", "_states"):
            setattr(other, name, getattr(self, name).copy())
        other.weights = weights
        return other

    def sweep(self, times: int) -> None:
        for _ in range(times):
            for index in range(len(self._texts)):
                self._step_text(index)
            if self.is_kept.any():
                self._n_sweeps += 1
                self._shrink(self._step_tables(min(1.0, self._first_rate * self._n_sweeps)))
                for index in np.flatnonzero(self._has_direction & self.is_kept).tolist():
                    term = self.terms[index]
                    table, masses = (
                        cells(index).reshape(term.shape) for cells in (self.entries, self.curvatures)
                    )
                    self._replace(index, monotone(term.axes, table, masses).reshape(1, -1))

    def prune(self) -> None:
        gains = self._reports[:, GAIN] - self._reports[:, FREEDOM].sum(axis=1)
        weak = np.flatnonzero(self.is_kept & (gains < (self._kinds >= CROSSING)))
        weak = weak[self.sizes[weak].argsort()]
        for index in weak[self.sizes[weak].cumsum() <= _NEGLIGIBLE * self.sizes.sum()]:
            self._replace(index, 0 * self.entries(index))
            self.is_kept[index] = False

    def _replace(self, index: int, entries: Floats) -> None:
        change, masses = entries - self.entries(index), self.curvatures(index)
        level = (change * masses).sum(axis=1) / (masses.sum(axis=1) + 1e-9)
        self.scores += (change - level[:, None]).take(self._cells[index], axis=1)
        self.intercepts -= level
        self.entries(index)[:] = entries

    def _step_tables(self, rate: float) -> float:
        """Class by class, as in glmnet. Returns the residuals' size over what is expected of new rows."""
        # The tables with a direction come last, so that the others see them only as they are allowed to be.
        order = np.flatnonzero(self.is_kept)
        order = order[self._has_direction[order].argsort(kind="stable")]
        tables = self._cells, order, self._starts, self._bands, self._priors, self._variances
        self._reports, rows = np.zeros((len(self.terms), 6)), np.empty((2, len(self.labels)))
        chances, squares = chances_of(self.scores), np.full(2, 1e-9)
        total = np.ones(len(self.labels)) if len(chances) > 1 else None
        for label, own in enumerate(chances):
            squares += derivatives(
                own if total is None else np.minimum(own / total, 1), self.labels, label, self.weights, rows
            )
            change = np.zeros(len(self.labels))
            self.intercepts[label] += sweep(*tables, rate, rows, self._states[label], self._reports, change)
            self.scores[label] += change
            if total is not None:
                total = np.maximum(total - own, 0) + own * np.exp(change.clip(-30, 30))
        return float(squares[0] / squares[1])

    def _shrink(self, dispersion: float) -> None:
        """Schall's update: a variance is roughness over degrees of freedom. A step counts those as if the
        other tables were fixed, which overstates them by about as much as all shrink the residuals."""
        self._reports[:, FREEDOM] *= min(max(dispersion, _LEAST_DISPERSION), 1.0)
        roughness, freedom = self._reports[:, ROUGHNESS], self._reports[:, FREEDOM]
        pooling = np.where(self._kinds >= CROSSING, _PAIR_POOLING, _SINGLE_POOLING)[:, None]
        is_alike = (self._kinds == np.arange(SURFACE + 1)[:, None]).astype(float)
        usual = (is_alike @ (roughness / (freedom + pooling)) + _USUAL_VARIANCE / 2) / (
            is_alike @ (freedom / (freedom + pooling)) + 1 / 2
        )
        variances = (roughness + pooling * usual[self._kinds]) / (freedom + pooling)
        self._variances = variances.clip(_LEAST_VARIANCE, _MOST_VARIANCE)

    def _step_text(self, index: int) -> None:
        chances, text = chances_of(self.scores), self._texts[index]
        text = text - text.mean(axis=1, keepdims=True)
        expected = (chances * text).sum(axis=0)
        own = np.take_along_axis(text, self.labels[None], axis=0)[0] * (self.labels >= 0)
        step = (
            self.weights
            @ (own - expected)
            / (self.weights @ ((chances * text**2).sum(axis=0) - expected**2) + 1)
        )
        self._move_text(index, max(min(step, 0.5), -0.5, -self.text_weights[index]))

    def _move_text(self, index: int, step: float) -> None:
        means = self._texts[index].mean(axis=1)
        self.scores += step * (self._texts[index] - means[:, None])
        self.intercepts -= step * means
        self.text_weights[index] += step


def monotone(axes: Sequence[Axis], table: Floats, masses: Floats) -> Floats:
    """The nearest table that goes only the way of its axes, but for missing cells."""
    from scipy.optimize import isotonic_regression

    table, masses = table.copy(), masses + 1e-3
    directed = [(side, axis.direction) for side, axis in enumerate(axes) if axis.direction]
    for side, direction in directed:
        lines, weights = (np.atleast_2d(np.moveaxis(array, side, -1))[:, 1:] for array in (table, masses))
        for line, line_weights in zip(lines, weights, strict=True):
            line[:] = isotonic_regression(line, weights=line_weights, increasing=direction > 0).x
    if len(directed) == 2:
        # The second side may have undone a little of the first; a running maximum spoils neither.
        down = axes[0].direction
        table[1:] = down * np.maximum.accumulate(down * table[1:])
    return table
