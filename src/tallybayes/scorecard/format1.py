"""The tuned models of file format 1, whose entries are weighted log ratios of their counts.

Loading turns their bins and trees into a scorecard's, so they are scored, shown and exported as any other.
Their entries go on following the counts, because shards that were saved apart must still add up.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tallybayes import checks
from tallybayes.arrays import Array, Floats, Ints
from tallybayes.scorecard.family import Tables, check_tree
from tallybayes.scorecard.kernels.cells import CHILD, LAST_BIN
from tallybayes.scorecard.layout import parents_of
from tallybayes.scorecard.shares import log_ratios, shrunk_shares, smoothed_prior

_LEAF, _DEEPEST = 256, 12
_TREE_SHRINKAGE = 1.5
# A number's counts are read bin by bin, in 2 ** level ranges, and as two bell curves.
_LEVELS, _N_VIEWS = (3, 6), 5


@dataclass(frozen=True, eq=False, repr=False)
class CountedTables(Tables):
    """A number's `scales` are each bin's middle quantile, from 0 to 255, and its standardised mean."""

    name = "counted tables"

    scales: tuple[tuple[Ints, Floats] | None, ...]
    view_weights: Floats
    depth_weights: Floats

    def unknown_bins(self, counts: Floats) -> tuple[Array, Array]:
        return (unknown := self._empty_bins(counts)), unknown

    def entries_for(self, counts: Floats, classes: Sequence[Any]) -> Floats:
        layout, entries = self.layout, np.zeros_like(counts)
        prior = smoothed_prior(counts[layout.cells(0)].sum(axis=0))
        for axis, (scale, weights) in enumerate(zip(self.scales, self.view_weights, strict=True)):
            for shares, weight in zip(
                _views(counts[layout.cells(axis)], scale, prior), weights, strict=False
            ):
                entries[layout.cells(axis)] += weight * log_ratios(shares, prior)
        entries[layout.first_node :] = self._node_entries(counts[layout.first_node :].copy(), prior)
        return entries

    def _node_entries(self, counts: Floats, prior: Floats) -> Floats:
        """Each node's shares are shrunk toward its parent's, and the change is weighted by its depth."""
        parents = self.layout.parents
        depths = _depths(parents)
        levels = [np.flatnonzero(depths == depth) for depth in range(1, _DEEPEST + 1)]
        for nodes in reversed(levels):
            np.add.at(counts, parents[nodes], counts[nodes])
        shares, entries = np.tile(prior, (len(counts), 1)), np.zeros_like(counts)
        for nodes, weight in zip(levels, self.depth_weights, strict=True):
            above = parents[nodes]
            shares[nodes] = shrunk_shares(counts[nodes], shares[above], _TREE_SHRINKAGE)
            change = log_ratios(shares[nodes], prior) - log_ratios(shares[above], prior)
            entries[nodes] = entries[above] + weight * change
        return entries

    def check(self, width: int) -> None:
        super().check(width)
        checks.that(not self.pairs and len(self.binnings) == width, "one axis for each column, and no pairs")
        checks.each([self.scales], tuple)
        checks.weights(self.view_weights, width, _N_VIEWS)
        checks.weights(self.depth_weights, _DEEPEST)
        for binning, scale in zip(self.binnings, self.scales, strict=True):
            if scale is not None:
                ranks, centres = scale
                checks.indices(ranks, np.int64, len(binning) + 1, into=256)
                checks.ascending(ranks)
                checks.weights(centres, len(ranks))


def converted(options: dict[str, Any]) -> dict[str, Any]:
    """The fields of `CountedTables`, from those of format 1's family "tuned"."""
    width = len(options["binnings"])
    trees = tuple(_converted_tree(tree, width) for tree in options["trees"])
    return {**options, "columns": tuple(range(width)), "dates": (None,) * width, "pairs": (), "trees": trees}


def _converted_tree(tree: Any, width: int) -> Array:
    checks.array(tree, np.uint16, None, 6)
    column, low, span, child, parent, depth = tree.T.astype(np.int64)
    nodes = np.stack([column, low, np.minimum(low + span, LAST_BIN), child], axis=1).astype(np.uint16)
    nodes[low == _LEAF] = 0
    check_tree(nodes, width)
    checks.that(parent == parents_of(nodes, np.array([0, len(nodes)])), "children that name their parent")
    checks.that((depth == _depths(parent)) & ((nodes[:, CHILD] == 0) | (depth < _DEEPEST)), "true depths")
    return nodes


def _depths(parents: Ints) -> Ints:
    depths, has_parent = np.zeros(len(parents), int), parents != np.arange(len(parents))
    for _ in range(_DEEPEST):
        depths = depths[parents] + has_parent
    return depths


def _views(counts: Floats, scale: tuple[Ints, Floats] | None, prior: Floats) -> list[Floats]:
    """The classes' shares of each bin. Missing cells are read alike in every view."""
    exact = shrunk_shares(counts, prior)
    if scale is None:
        return [exact]
    (ranks, centres), views, coarser = scale, [], prior
    for level in _LEVELS:
        is_first = np.diff(ranks >> (8 - level), prepend=-1) > 0
        merged = np.add.reduceat(counts[1:], np.flatnonzero(is_first))[is_first.cumsum() - 1]
        views.append(coarser := shrunk_shares(merged, coarser))
    views += _bell_curves(counts[1:], centres[:, None], prior)
    return [exact, *(np.concatenate([exact[:1], view]) for view in views)]


def _bell_curves(counts: Floats, centres: Floats, prior: Floats) -> list[Floats]:
    """Shares under Gaussians of the bins' centres, with a pooled variance and then one per class."""
    # One row's worth of the whole column keeps every class's curve defined.
    size, first = counts.sum(axis=0) + 1, (counts * centres).sum(axis=0)
    squares = (counts * centres**2).sum(axis=0) + 1 - first**2 / size
    pooled, views = squares.sum() / size.sum(), []
    for variance in (pooled, (np.maximum(squares, 0) + 2 * pooled) / (size + 2)):
        logs = -0.5 * ((centres - first / size) ** 2 / variance + np.log(variance))
        densities = prior * np.exp(logs - logs.max(axis=1, keepdims=True))
        views.append(densities / densities.sum(axis=1, keepdims=True))
    return views
