"""The count tables of a tuned model: one per column, and one per rule tree, each with learned weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tallybayes import checks
from tallybayes.arrays import Array, Floats, Ints
from tallybayes.families.base import JointEstimate, Profile, Smoothing
from tallybayes.families.binned import check_cuts, range_text
from tallybayes.families.learned import LearnedFamily
from tallybayes.families.lifts import FULL, N_VIEWS, Scale, column_lifts, smoothed_prior, tree_lifts
from tallybayes.families.lookup import LookupEstimate
from tallybayes.families.working import MISSING, Working, never_seen, shares_of
from tallybayes.kernels.grid import (
    CHILD,
    COLUMN,
    DEEPEST,
    DEPTH,
    LEAF,
    LOW,
    NODE_FIELDS,
    PARENT,
    SPAN,
    add_up_tree,
    weigh_tree,
)
from tallybayes.shapes import Lookup
from tallybayes.stats.cells import Cells
from tallybayes.tables.batch import Batch
from tallybayes.tables.grid import MISSING_BIN, RARE_BIN, Binning, Grid, bin_count
from tallybayes.tables.labels import SpanLabels
from tallybayes.tables.values import category

_NAMED_COLUMNS = 3
_PROFILED_DEPTH = 3


@dataclass(frozen=True, eq=False, repr=False)
class Tuned(LearnedFamily):
    """`view_weights` has a row per column (see `lifts.column_lifts`); `depth_weights` serve every tree."""

    name = "tuned"
    stats_type = Cells
    reads_numbers = False

    binnings: tuple[Binning, ...]
    scales: tuple[tuple[Array, Floats] | None, ...]
    view_weights: Floats
    trees: tuple[Array, ...]
    depth_weights: Floats

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.binnings, self.trees)

    def column_families(self, width: int) -> list[str]:
        return ["categorical" if isinstance(binning, tuple) else "binned" for binning in self.binnings]

    def remarks(self, stats: Cells, width: int) -> list[str]:
        uses = np.bincount(np.concatenate([[], *map(_columns_in, self.trees)]).astype(int), minlength=width)
        remarks = []
        for binning, weights, used in zip(self.binnings, self.view_weights, uses.tolist(), strict=True):
            size = f"{len(binning)} values" if isinstance(binning, tuple) else f"{len(binning) + 1} bins"
            remarks.append(f"{size}, own weight {weights.sum():.2f}" + f", in {used} trees" * bool(used))
        return remarks

    def check(self, width: int) -> None:
        checks.each([self.binnings, self.scales, self.trees], tuple)
        checks.weights(self.view_weights, width, N_VIEWS)
        checks.weights(self.depth_weights, DEEPEST)
        for binning, scale, _ in zip(self.binnings, self.scales, range(width), strict=True):
            if isinstance(binning, tuple):
                checks.distinct(list(map(category, binning)))
                checks.that(scale is None, "no scale for categories")
            else:
                check_cuts(binning)
            if scale is not None:
                ranks, centres = scale
                checks.indices(ranks, np.int64, len(binning) + 1, into=256)
                checks.ascending(ranks)
                checks.weights(centres, len(ranks))
        for tree in self.trees:
            _check_tree(tree, width)

    def check_stats(self, stats: Cells, n_classes: int, width: int) -> None:
        stats.check(n_classes, self.grid.starts[-1])

    def effort(self, batch: Batch) -> int:
        return batch.n_rows * (4 * len(self.binnings) + DEEPEST * len(self.trees))

    def count(self, batch: Batch, labels: SpanLabels) -> Cells:
        return Cells.of(batch, labels, self.grid)

    def estimate(
        self, stats: Cells, width: int, smoothing: Smoothing, classes: Sequence[Any]
    ) -> "TunedEstimate":
        return TunedEstimate(self, stats, smoothing.unit)


def _check_tree(tree: Any, width: int) -> None:
    """See `kernels.grid`. A node lies one level below its parent, so there is no cycle."""
    checks.array(tree, np.uint16, None, NODE_FIELDS)
    column, low, span, child, parent, depth = tree.T.astype(np.int64)
    nodes, is_leaf = np.arange(len(tree)), low == LEAF
    checks.indices(column, np.int64, None, into=width)
    checks.indices(depth, np.int64, None, into=DEEPEST + 1)
    checks.ascending(depth)
    checks.that(parent[0] == depth[0] == 0, "a root")
    checks.that(depth[1:] == depth[parent[1:]] + 1, "each node a level below its parent")
    checks.that((child == nodes)[is_leaf] & (span[is_leaf] == 0), "leaves that keep their rows")
    children = child[~is_leaf, None] + [0, 1]
    checks.that(np.array_equal(np.sort(children, None), nodes[1:]), "one way to each node")
    checks.that(parent[children] == nodes[~is_leaf, None], "children that name their parent")


def _columns_in(tree: Array) -> Ints:
    """The columns that a tree tests, in the order that it first does."""
    return np.array(list(dict.fromkeys(tree[tree[:, LOW] != LEAF, COLUMN].tolist())), int)


class TunedEstimate(LookupEstimate, JointEstimate):
    def __init__(self, family: Tuned, stats: Cells, unit: float) -> None:
        self.family, self.grid, self._width = family, family.grid, len(family.binnings)
        self._counts = stats.counts.copy()
        self._class_weights = self._counts[self.grid.cells(0)].sum(axis=0)
        prior, table = smoothed_prior(self._class_weights / unit), np.zeros_like(self._counts)
        for column, (scale, weights) in enumerate(zip(family.scales, family.view_weights, strict=True)):
            if weights.any():
                cells = self.grid.cells(column)
                lifts = column_lifts(self._counts[cells] / unit, scale and Scale(*scale), prior, n_layers=1)[
                    FULL
                ]
                table[cells] = (lifts * weights[: lifts.shape[-1]]).sum(axis=-1)
        for term, tree in enumerate(family.trees, self._width):
            cells = self.grid.cells(term)
            add_up_tree(tree, self._counts[cells])
            lifts = tree_lifts(tree, self._counts[cells] / unit, prior, n_layers=1)[FULL]
            weigh_tree(tree, lifts, family.depth_weights, table[cells])
        self.shape = Lookup(self.grid, table)

    def _tree(self, term: int) -> Array:
        return self.family.trees[term - self._width]

    def joint_terms(self, names: Sequence[str]) -> list[str]:
        terms = []
        for number, columns in enumerate(map(_columns_in, self.family.trees), 1):
            shown = [names[column] for column in columns[:_NAMED_COLUMNS]] + ["…"] * (
                len(columns) > _NAMED_COLUMNS
            )
            terms.append(f"tree {number}: {' & '.join(shown)}")
        return terms

    def joint_condition(self, term: int, cell: int, names: Sequence[str]) -> str:
        tree, node = self._tree(term), cell - int(self.grid.starts[term])
        path = []
        while node:
            path.append((tree[tree[node, PARENT]].tolist(), node))
            node = int(tree[node, PARENT])
        allowed: dict[int, Array] = {}
        for test, child in reversed(path):
            bins = np.arange(bin_count(self.grid.binnings[test[COLUMN]]))
            capped = np.minimum(bins, LEAF - 1)
            passes = (capped >= test[LOW]) & (capped <= test[LOW] + test[SPAN])
            allowed[test[COLUMN]] = allowed.get(test[COLUMN], True) & (passes == (child != test[CHILD]))
        return " & ".join(
            f"{names[column]} {self._bins_text(column, bins)}" for column, bins in allowed.items()
        )

    def _bins_text(self, column: int, chosen: Array) -> str:
        """A set of a column's bins: a range, one category, or all but some."""
        binning, bins = self.grid.binnings[column], np.flatnonzero(chosen[1:]) + 1
        if not len(bins):
            return "missing"
        if not isinstance(binning, tuple):
            has_gaps = chosen[MISSING_BIN] and self._counts[self.grid.starts[column]].any()
            return range_text(binning, bins[0], bins[-1]) + " or missing" * bool(has_gaps)
        labels = ["missing", "rare", *map(str, binning)]
        if chosen.sum() == 1:
            return "rare" if bins[0] == RARE_BIN else f"= {labels[bins[0]]}"
        return "not " + " or ".join(labels[at] for at in np.flatnonzero(~chosen))

    def working(self, column: int, value: Any, cell: Any) -> Working:
        counts = self._counts[cell]
        if column >= self._width:
            return Working(shares_of(counts))
        if not self.family.view_weights[column].any():
            return Working(skipped="counts only in trees")
        number, binning = int(cell - self.grid.starts[column]), self.grid.binnings[column]
        if number == MISSING_BIN:
            return Working(shares_of(counts)) if counts.any() else MISSING
        if not isinstance(binning, tuple):
            return Working(shares_of(counts), condition=range_text(binning, number, number))
        if number != RARE_BIN:
            return Working(shares_of(counts))
        return (
            Working(shares_of(counts), condition="(rare or unseen)") if counts.any() else never_seen(binning)
        )

    def joint_profile(self, term: int, names: Sequence[str]) -> Profile:
        tree, first = self._tree(term), int(self.grid.starts[term])
        ends = (tree[:, DEPTH] == _PROFILED_DEPTH) | (
            (tree[:, DEPTH] < _PROFILED_DEPTH) & (tree[:, LOW] == LEAF)
        )
        cells = first + np.flatnonzero(ends)
        return Profile(
            [self.joint_condition(term, cell, names) for cell in cells.tolist()], self._chances(cells)
        )

    def profile(self, column: int) -> Profile:
        binning, scale, chances = (
            self.grid.binnings[column],
            self.family.scales[column],
            self._chances(self.grid.cells(column)),
        )
        if isinstance(binning, tuple):
            labels = [None, "(rare)", *binning]
        else:
            ranges = Scale(*scale).ranges() if scale and len(binning) > 11 else np.arange(len(binning) + 1)
            firsts = np.flatnonzero(np.diff(ranges, prepend=-1)) + 1
            lasts = [*(firsts[1:] - 1), len(ranges)]
            labels = [None, *(range_text(binning, *bins) for bins in zip(firsts, lasts, strict=True))]
            chances = np.add.reduceat(chances, [0, *firsts])
        occurs = np.flatnonzero(chances.any(axis=1))
        return Profile([labels[at] for at in occurs], chances[occurs])

    def _chances(self, cells: Any) -> Floats:
        """The share of each class's rows that fall in some cells."""
        return np.asarray(self._counts[cells] / np.maximum(self._class_weights, 1e-300))

    def information(self, prior: Floats, classes: Ints) -> Floats:
        """The mean evidence that a term gives a row's own class over the average class. A column is also
        credited with what the trees gain by testing it."""
        chances, logs = self._chances(slice(None))[:, classes] * prior, self.shape.table[:, classes]
        logs = logs - (logs @ prior)[:, None]
        gains = np.add.reduceat((chances * logs).sum(axis=1), self.grid.starts[:-1])
        for term, tree in enumerate(self.family.trees, self._width):
            cells, above = self.grid.cells(term), tree[:, PARENT]
            steps = (chances[cells] * (logs[cells] - logs[cells][above])).sum(axis=1)
            gains[: self._width] += np.bincount(tree[above, COLUMN], steps, self._width)
            gains[term] = steps.sum()
        return gains

    def margins_by_column(self, block: Ints, margins: Floats, favoured: Ints, rival: Ints) -> Floats:
        """Each test on a row's way down a tree is credited to its column."""
        shared, rows, table = margins.copy(), np.arange(len(block)), self.shape.table
        shared[:, self._width :] = 0
        for term, tree in enumerate(self.family.trees, self._width):
            first, margin = self.grid.starts[term], margins[:, term]
            nodes = block[:, term] - first
            for _ in range(tree[-1, DEPTH]):
                nodes = tree[nodes, PARENT]
                earlier = table[first + nodes, favoured] - table[first + nodes, rival]
                shared[rows, tree[nodes, COLUMN]] += margin - earlier
                margin = earlier
        return shared
