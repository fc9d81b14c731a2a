"""Trees whose leaves are the cells of count tables over several columns.

They come in sets of one per fold. Each is shaped without its fold's rows, so for those rows, with their
own count left out too, it gives a score that is honest.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.families.lifts import OTHER, OWN, tree_lifts
from tallybayes.kernels.counting import add_codes
from tallybayes.kernels.draws import draw_rivals, thin
from tallybayes.kernels.grid import CHILD, COLUMN, LEAF, LOW, PARENT, add_up_tree, find_leaves, packed_tests
from tallybayes.kernels.growing import add_held_out, grow_tree
from tallybayes.kernels.threads import for_each
from tallybayes.tables.grid import MISSING_BIN, tree_bins
from tallybayes.tuning.study import Study
from tallybayes.tuning.weights import WeightFit

FOLDS = 3
# Depths share a weight in this many bands.
BANDS = 3
_TREE_DRAWS = 6000
# The standard errors by which a column that is useless alone must help in trees.
_EVIDENCE, _STRONG_EVIDENCE = 2.5, 5.0
_THREADED_ROWS = 500


class _Grown(NamedTuple):
    tree: Array
    leaves: Ints
    held_out: Ints


class Forest:
    def __init__(self, bins: Ints, is_category: Array, study: Study, origins: Ints) -> None:
        """Neighbouring rows with the same origin are parts of one, and go to different folds."""
        self._origins = origins
        self._by_row = tree_bins(bins)
        self._by_column = np.ascontiguousarray(self._by_row.T)
        self._is_category, self._has_gaps = is_category, (self._by_column == MISSING_BIN).any(axis=1)
        self._study, self._labels, self._prior = study, study.labels, study.prior(weighted=False)
        self._n_jobs = study.n_jobs if len(study.labels) >= _THREADED_ROWS else 1
        self._totals = np.zeros((BANDS, len(study.labels), len(study.classes)), np.float32)
        self.trees: list[Array] = []

    def features(self) -> Array:
        """Each band's held-out scores, averaged over the sets."""
        return self._totals / np.float32(max(1, len(self.trees) // FOLDS))

    def add_sets(self, n_sets: int, fit: WeightFit, allowed: Ints) -> None:
        # The trees of a set score different rows, so they can share a buffer across threads.
        buffers = [self._totals, *(np.zeros_like(self._totals) for _ in range(n_sets - 1))]
        grow = self._grower(n_sets, fit, allowed)

        def grow_and_score(index: int) -> Array:
            tree, leaves, held_out = grow(index)
            lifts = tree_lifts(tree, self._counts(tree, leaves, slice(None)), self._prior, n_layers=3)
            add_held_out(
                tree, lifts[OTHER], lifts[OWN], held_out, leaves, self._labels, buffers[index // FOLDS]
            )
            return tree.copy()

        self.trees += for_each(grow_and_score, n_sets * FOLDS, self._n_jobs)
        for buffer in buffers[1:]:
            self._totals += buffer

    def helpful_columns(self, fit: WeightFit, useful_alone: Array) -> Array:
        """By a pilot set: the columns on whose tests held-out rows part as the tree's own rows did."""
        width = len(self._by_column)
        is_context = np.zeros(width, bool)
        grow, evidence = self._grower(1, fit, np.arange(width)), np.zeros((2, width))
        for tree, leaves, held_out in for_each(grow, FOLDS, self._n_jobs):
            every, held = self._counts(tree, leaves, slice(None)), self._counts(tree, leaves, held_out)
            inner = np.flatnonzero((tree[:, LOW] != LEAF) & (held.sum(axis=1) > 1))
            tests = _agreement(every - held, held, inner, tree[inner, CHILD])
            evidence += [np.bincount(tree[inner, COLUMN], part, width) for part in tests]
            # A test that works only in its context, as in an exclusive or, needs the tests above it.
            nodes = inner[
                (tests[0] > _STRONG_EVIDENCE * np.sqrt(tests[1] + 1e-9)) & ~useful_alone[tree[inner, COLUMN]]
            ]
            while len(nodes := np.unique(tree[nodes[nodes > 0], PARENT])):
                is_context[tree[nodes, COLUMN]] = True
        return np.asarray(is_context | (evidence[0] > _EVIDENCE * np.sqrt(evidence[1] + 1e-9)))

    def _counts(self, tree: Array, leaves: Ints, rows: Ints | slice) -> Floats:
        counts = np.zeros((len(tree), len(self._prior)))
        add_codes(leaves[rows].reshape(-1, 1), self._labels[rows], self._study.counts[rows], counts)
        add_up_tree(tree, counts)
        return counts

    def _grower(self, n_sets: int, fit: WeightFit, allowed: Ints) -> Callable[[int], _Grown]:
        """A function from a tree's index to the tree, which gives the same in any thread."""
        offsets = self._study.random.integers(0, FOLDS, (n_sets, self._origins[-1] + 1), np.uint8)
        folds = (offsets[:, self._origins] + (np.arange(len(self._origins)) % FOLDS).astype(np.uint8)) % FOLDS
        generators = self._study.random.spawn(n_sets * FOLDS)
        hardness = self._study.weights * np.sqrt(fit.misses() + 1e-7)

        def grow(index: int) -> _Grown:
            random, is_held = generators[index], folds[index // FOLDS] == index % FOLDS
            rows, mass = thin(np.where(is_held, 0.0, hardness), _TREE_DRAWS, random.random())
            labels = self._labels[rows].astype(np.uint32)
            draws = np.column_stack(
                [rows, labels, draw_rivals(fit.posterior, rows, labels, random.random(len(rows)))]
            )
            columns = self._by_column, self._is_category, self._has_gaps, allowed
            tree = grow_tree(*columns, draws, mass, len(self._prior), int(random.integers(1 << 62)))
            leaves = np.empty((len(self._labels), 1), np.int32)
            find_leaves(self._by_row, tree, packed_tests(tree), np.array([0, len(tree)]), 0, leaves)
            return _Grown(tree, leaves.reshape(-1), np.flatnonzero(is_held))

        return grow


def _agreement(seen: Floats, held: Floats, nodes: Ints, children: Ints) -> tuple[Floats, Floats]:
    """For each node, how far held-out classes lean toward its first child as the seen ones do, and the
    variance of that if the test were random."""
    share = seen[children].sum(axis=1, keepdims=True) / np.maximum(
        seen[nodes].sum(axis=1, keepdims=True), 1e-9
    )
    lean = (seen[children] - share * seen[nodes]) / (seen[nodes] + 1)
    size, in_child = held[nodes].sum(axis=1), held[children].sum(axis=1)
    mix = held[nodes] / size[:, None]
    spread = np.maximum((lean**2 * mix).sum(axis=1) - (lean * mix).sum(axis=1) ** 2, 0)
    agreement = (lean * (held[children] - mix * in_child[:, None])).sum(axis=1)
    return agreement, in_child * (size - in_child) / (size - 1) * spread
