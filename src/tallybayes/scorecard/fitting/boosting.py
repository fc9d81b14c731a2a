"""Boosted trees for what the tables leave, as many as held-out rows show to pay."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.kernels.threads import for_each
from tallybayes.scorecard.fitting.axes import Axis
from tallybayes.scorecard.fitting.backfit import Backfit, chances_of
from tallybayes.scorecard.fitting.pairs import coarse_side, placings
from tallybayes.scorecard.fitting.study import Study
from tallybayes.scorecard.kernels.growing import add_tree, grow_tree
from tallybayes.scorecard.kernels.rows import draw_rows

_FOLDS = 5
_RANGES, _CATEGORIES = 64, 32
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
_FEWEST_ROWS, _LEAST_SHARE = 4, 1 / 80
# The rows that all the chains together may hold, if there are several.
_CHAINED_ROWS = 15_000
_PATIENCE = 3
# Trees pay if they take this share off the held-out loss, and more than its standard error.
_LEAST_GAIN = 0.005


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
            else np.minimum(np.arange(axis.size), _CATEGORIES)
            for at, axis in enumerate(axes)
        ]
        self.bins = np.array(
            [side.astype(np.uint16).take(axis.bins) for side, axis in zip(self.sides, axes, strict=True)]
        )
        self.sizes = np.array([side[-1] + 1 for side in self.sides])
        self.is_ordered, self.directions = np.array(
            [(axis.is_ordered, axis.direction) for axis in axes], int
        ).T.copy()


class _Chain:
    """Trees that are grown, like the tables under them, without the `held` part of each row's weight."""

    def __init__(self, fit: Backfit, views: _Views, held: Floats, random: np.random.Generator) -> None:
        self._views, self._random, self._labels = views, random, fit.labels
        self._weights, self._held = np.maximum(fit.weights - held, 0), np.flatnonzero(held)
        self.held_weights, labels = held[self._held], fit.labels[self._held]
        self._own, self._is_first = np.maximum(labels, 0) * len(held) + self._held, labels < 0
        fit = fit.reweighted(self._weights)
        fit.sweep(2)
        self._chances = chances_of(fit.scores)
        self.first_losses = self._losses()
        self._scores = _TABLE_SHARE * fit.scores + (1 - _TABLE_SHARE) * fit.scores.mean(axis=1, keepdims=True)
        self._chances = chances_of(self._scores)
        self._gains = np.full(len(views.sizes), 1e-9)
        self.trees: list[Tree] = []

    def _losses(self) -> Floats:
        return np.asarray(-np.log(np.abs(self._is_first - self._chances.take(self._own)) + 1e-15))

    def grow(self, n_trees: int) -> list[Floats]:
        """The held-out rows' losses after each new tree."""
        views, (n_classes, n_rows), losses = self._views, self._scores.shape, []
        for _ in range(n_trees):
            # Tests are sought for three random mixtures of the classes, as in SketchBoost.
            sketch = (
                np.eye(n_classes, 3)
                if n_classes <= 3
                else np.linalg.qr(self._random.normal(size=(n_classes, 3)))[0].copy()
            )
            start, state = self._random.random(), (self._chances, self._labels, self._weights)
            rows, lanes = draw_rows(
                *state, sketch, max(_FEWEST_DRAWN, n_rows // _THINNING), _LEAST_MISS, start
            )
            # A node tries a few of the axes, and oftener those that have gained.
            tried = np.sqrt(self._gains + self._gains.sum() / (5 * len(self._gains)))
            tried *= 2 * len(tried) ** 0.5 / tried.sum()
            axes, fewest = (
                (views.bins, views.sizes, views.is_ordered, views.directions),
                max(_FEWEST_ROWS, int(len(rows) * _LEAST_SHARE)),
            )
            nodes = grow_tree(*axes, tried, fewest, int(start * 2**62), rows, lanes, self._gains)
            ridge = _LEAF_RIDGES[n_classes > 1]
            values = add_tree(
                nodes, views.bins, views.directions, *state, ridge, _LEARNING_RATE, self._scores
            )
            self.trees.append(Tree(nodes, values[:-1], values[-1]))
            self._chances = chances_of(self._scores)
            losses.append(self._losses())
        return losses


def grow_forest(fit: Backfit, axes: Sequence[Axis], study: Study, most: int, is_forced: bool) -> Forest:
    """Few rows are held out in turn, by several chains that are averaged."""
    views, n_chains = _Views(fit, axes), int(np.clip(_CHAINED_ROWS // len(fit.labels), 1, min(_FOLDS, most)))
    # The observations behind each row are dealt round the folds, class by class.
    order, counts = fit.labels.argsort(kind="stable"), np.rint(study.counts).clip(1, 1e9).astype(int)
    ends = np.empty_like(counts)
    ends[order] = counts[order].cumsum()
    if ends.max() < 2 * _FOLDS:
        return NO_FOREST
    generators, n_jobs = study.random.spawn(n_chains), study.n_jobs if len(counts) > _THREADED_ROWS else 1

    def start(fold: int) -> _Chain:
        n_held = (ends + fold) // _FOLDS - (ends - counts + fold) // _FOLDS
        return _Chain(fit, views, fit.weights * n_held / counts, generators[fold])

    chains = list(for_each(start, n_chains, n_jobs))
    weights = np.concatenate([chain.held_weights for chain in chains])
    before = np.concatenate([chain.first_losses for chain in chains])
    after, least, n_best, n_grown = before, np.inf, 0, 0
    while (n_more := min(n_best + _PATIENCE + n_best // 4, most // n_chains) - n_grown) > 0:
        for losses in zip(*for_each(lambda at: chains[at].grow(n_more), n_chains, n_jobs), strict=True):
            n_grown, joined = n_grown + 1, np.concatenate(losses)
            if weights @ joined < least:
                after, least, n_best = joined, weights @ joined, n_grown
    gain, error = weights @ (before - after), np.sqrt(weights @ (before - after) ** 2)
    pays = is_forced or gain > max(error, _LEAST_GAIN * weights @ before)
    trees = [
        tree._replace(values=tree.values / n_chains)
        for chain in chains
        for tree in chain.trees[: n_best * pays]
    ]
    trees = [tree for tree in trees if len(tree.nodes) > 1]
    means = float(weights @ before / weights.sum()), float(weights @ after / weights.sum())
    return Forest(trees, views.sides, _TABLE_SHARE if trees else 1.0, means)
