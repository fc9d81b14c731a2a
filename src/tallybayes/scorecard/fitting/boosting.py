"""Boosted trees for what the tables leave, as many as held-out rows show to pay."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.kernels.threads import for_each
from tallybayes.scorecard.fitting.axes import Axis
from tallybayes.scorecard.fitting.backfit import Backfit, chances_of
from tallybayes.scorecard.fitting.pairs import coarse_side, placings
from tallybayes.scorecard.fitting.training_rows import TrainingRows
from tallybayes.scorecard.kernels.cells import TESTED_CATEGORIES
from tallybayes.scorecard.kernels.growing import MOST_BINS, add_tree, grow_tree
from tallybayes.scorecard.kernels.rows import draw_rows

_FOLDS = 5
_RANGES = 64
_THREADED_ROWS = 3000
MOST_TREES = 120
# Trees do better when the tables leave them a part of their own work.
_TABLE_SHARE = 0.7
_LEARNING_RATE = 0.25
# The curvature that shrinks a leaf, with two classes and with more.
_LEAF_RIDGES = 1.0, 0.5
# A tree's tests are chosen on one row in so many, unless they are few.
_THINNING, _FEWEST_DRAWN, _LEAST_MISS = 8, 4000, 0.05
# A node is split only if it holds this many drawn rows, and this share of them.
_FEWEST_ROWS, _LEAST_SHARE = 10, 1 / 120
# The rows that all the chains together may hold, if there are several.
_CHAINED_ROWS = 15_000
_PATIENCE = 3
# The sweeps in which the tables forget the held-out rows.
_HELD_SWEEPS = 2
_BLENDS, _BOLDER = (0.5, 0.75, 1.0), 1.15
# Trees pay if they take this share off the held-out loss, these nats a row, and so many standard errors.
_LEAST_SHARE_GAINED, _LEAST_NATS, _LEAST_ERRORS = 0.005, 0.001, 1.5


class Tree(NamedTuple):
    """`values` are classes by nodes, and `weights` those of the rows in each leaf."""

    nodes: Array
    values: Floats
    weights: Floats


class Forest(NamedTuple):
    """The trees test the places that `sides` give to the bins of each axis. They stand in for a part of the
    tables, of which `share` is left. `losses` are per held-out row, before and after."""

    trees: list[Tree]
    sides: list[Ints]
    share: float
    losses: tuple[float, float] | None


NO_FOREST = Forest([], [], 1.0, None)


class _Views:
    """The axes as trees see them."""

    def __init__(self, fit: Backfit, axes: Sequence[Axis]) -> None:
        self.sides = [
            coarse_side(placings(axis, fit.entries(at)), _RANGES)
            if axis.is_ordered
            else np.minimum(np.arange(axis.size), TESTED_CATEGORIES)
            for at, axis in enumerate(axes)
        ]
        self.bins = np.array(
            [side.astype(np.uint8).take(axis.bins) for side, axis in zip(self.sides, axes, strict=True)]
        )
        # The rarer categories share the last place, which is never tested for.
        self.sizes = np.array(
            [
                min(side[-1] + 1, MOST_BINS if axis.is_ordered else TESTED_CATEGORIES)
                for side, axis in zip(self.sides, axes, strict=True)
            ]
        )
        self.is_ordered, self.directions = np.array(
            [(axis.is_ordered, axis.direction) for axis in axes], int
        ).T.copy()


class _Chain:
    """Trees that are grown, like the tables under them, without the `held` part of each row's weight."""

    def __init__(self, fit: Backfit, views: _Views, held: Floats, random: np.random.Generator) -> None:
        self._views, self._random, self._labels = views, random, fit.labels
        self._weights, self.held_rows = np.maximum(fit.weights - held, 0), np.flatnonzero(held)
        self.held_weights = held[self.held_rows]
        fit = fit.reweighted(self._weights)
        fit.sweep(_HELD_SWEEPS)
        self.first_scores, self._scores = (
            fit.scores.take(self.held_rows, axis=1),
            _scaled(fit.scores, _TABLE_SHARE),
        )
        self._gains = np.full(len(views.sizes), 1e-9)
        self.trees: list[Tree] = []

    def grow(self, n_trees: int) -> list[Floats]:
        """The held-out rows' scores after each new tree."""
        views, (n_classes, n_rows), scores = self._views, self._scores.shape, []
        axes = views.bins, views.sizes, views.is_ordered, views.directions
        for _ in range(n_trees):
            start, state = self._random.random(), (chances_of(self._scores), self._labels, self._weights)
            most_drawn = max(_FEWEST_DRAWN, n_rows // _THINNING)
            rows, lanes = draw_rows(*state, self._sketch(n_classes), most_drawn, _LEAST_MISS, start)
            # A node tries a few of the axes, and oftener those that have gained.
            tried = np.sqrt(self._gains + self._gains.sum() / (5 * len(self._gains)))
            tried *= 2 * len(tried) ** 0.5 / tried.sum()
            fewest = max(_FEWEST_ROWS, int(len(rows) * _LEAST_SHARE))
            nodes = grow_tree(*axes, tried, fewest, int(start * 2**62), rows, lanes, self._gains)
            self.trees.append(_added(nodes, views, state, self._scores))
            scores.append(self._scores.take(self.held_rows, axis=1))
        return scores

    def _sketch(self, n_classes: int) -> Floats:
        """Tests are sought for three random mixtures of the classes, as in SketchBoost."""
        if n_classes <= 3:
            return np.eye(n_classes, 3)
        return np.ascontiguousarray(np.linalg.qr(self._random.normal(size=(n_classes, 3)))[0])


def _scaled(scores: Floats, factor: float) -> Floats:
    return np.asarray(factor * scores + (1 - factor) * scores.mean(axis=1, keepdims=True))


def _added(nodes: Array, views: _Views, state: tuple[Floats, Ints, Floats], scores: Floats) -> Tree:
    """The tree whose step is added to the `scores`. `state` is their chances, the labels and weights."""
    ridge = _LEAF_RIDGES[len(scores) > 1]
    values = add_tree(nodes, views.bins, views.directions, *state, ridge, _LEARNING_RATE, scores)
    return Tree(nodes, values[:-1], values[-1])


def _losses(scores: Floats, labels: Ints) -> Floats:
    own = chances_of(scores).take(np.maximum(labels, 0) * len(labels) + np.arange(len(labels)))
    return np.asarray(-np.log(np.abs((labels < 0) - own) + 1e-15, dtype=np.float32), float)


def _held_weights(fit: Backfit, training: TrainingRows) -> Floats | None:
    """Folds by rows. The observations behind each row are dealt round the folds, class by class."""
    order, counts = fit.labels.argsort(kind="stable"), np.rint(training.counts).clip(1, 1e9).astype(int)
    ends, folds = np.empty_like(counts), np.arange(_FOLDS)[:, None]
    ends[order] = counts[order].cumsum()
    if ends.max() < 2 * _FOLDS:
        return None
    return np.asarray(((ends + folds) // _FOLDS - (ends - counts + folds) // _FOLDS) * (fit.weights / counts))


def grow_forest(
    fit: Backfit, axes: Sequence[Axis], training: TrainingRows, most: int, is_forced: bool
) -> Forest:
    """Few rows are held out in turn, by several chains that are averaged."""
    if (held := _held_weights(fit, training)) is None:
        return NO_FOREST
    views, n_chains = _Views(fit, axes), int(np.clip(_CHAINED_ROWS // len(fit.labels), 1, min(_FOLDS, most)))
    generators, n_jobs = (
        training.random.spawn(n_chains),
        training.n_jobs if len(fit.labels) > _THREADED_ROWS else 1,
    )
    chains = list(for_each(lambda at: _Chain(fit, views, held[at], generators[at]), n_chains, n_jobs))
    weights = np.concatenate([chain.held_weights for chain in chains])
    labels = np.concatenate([fit.labels[chain.held_rows] for chain in chains])
    first = best = np.concatenate([chain.first_scores for chain in chains], axis=1)
    least, n_best, n_grown = np.inf, 0, 0
    if not is_forced and (mean := float(weights @ _losses(first, labels) / weights.sum())) < 2 * _LEAST_NATS:
        return NO_FOREST._replace(losses=(mean, mean))
    while (n_more := min(n_best + _PATIENCE + n_best // 4, most // n_chains) - n_grown) > 0:
        for some in zip(*for_each(lambda at: chains[at].grow(n_more), n_chains, n_jobs), strict=True):
            n_grown, scores = n_grown + 1, np.concatenate(some, axis=1)
            if (loss := float(weights @ _losses(scores, labels))) < least:
                best, least, n_best = scores, loss, n_grown

    # A blend with the tables alone is often better than either.
    blends = {blend: _losses(first + blend * (best - first), labels) for blend in _BLENDS}
    blend = min(blends, key=lambda blend: weights @ blends[blend])
    before, after = _losses(first, labels), blends[blend]
    # Trees get no credit for only making timid tables bolder.
    rival = min(before, _losses(_scaled(first, _BOLDER), labels), key=weights.dot)
    gain, error = weights @ (rival - after), np.sqrt(weights @ (rival - after) ** 2)
    means = float(weights @ before / weights.sum()), float(weights @ after / weights.sum())
    trees = [tree for chain in chains for tree in chain.trees[:n_best] if len(tree.nodes) > 1]
    bar = max(_LEAST_SHARE_GAINED * weights @ before, _LEAST_NATS * weights.sum(), _LEAST_ERRORS * error)
    if not (trees and (is_forced or gain > bar)):
        return NO_FOREST._replace(losses=means)
    # Each chain was judged alone, and their mean deserves a little more.
    blend = min(1.0, blend * (1.2 if n_chains > 1 else 1))
    trees = [tree._replace(values=tree.values * (blend / n_chains)) for tree in trees]
    return Forest(trees, views.sides, 1 - blend * (1 - _TABLE_SHARE), means)
