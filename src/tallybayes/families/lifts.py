"""How a tuned model reads counts: as the log of the factor by which a cell lifts each class's share.

Tables come in layers. FULL scores new rows. The other two leave one training row out, which is what
keeps the weights honest: OTHER if that row is of another class, OWN if it is of this one.
Saved models are scored by these constants, so changing one needs a new file format version.
"""

from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Array, Floats
from tallybayes.kernels.grid import shrink_down_tree

FULL, OTHER, OWN = range(3)
PRIOR_ALPHA = 0.5

# A number column is also read in 8 and in 64 ranges.
_LEVELS = (3, 6)
# Exact bins, the levels, and two bell curves.
N_VIEWS = 1 + len(_LEVELS) + 2
# How many rows' worth of the coarser table each cell is shrunk by.
_COLUMN_SHRINKAGE, _TREE_SHRINKAGE = 16.0, 1.5
_SMALLEST_LIFT = 1e-4


class Scale(NamedTuple):
    """Where a number column's bins lie: each one's middle quantile, 0 to 255, and standardised mean."""

    ranks: Array
    centres: Floats

    def ranges(self, level: int = _LEVELS[0]) -> Array:
        """For each bin, its range among 2 ** level of about equal weight."""
        return self.ranks >> (8 - level)


def smoothed_prior(class_weights: Floats) -> Floats:
    return np.asarray((class_weights + PRIOR_ALPHA) / (class_weights + PRIOR_ALPHA).sum())


def column_lifts(counts: Floats, scale: Scale | None, prior: Floats, n_layers: int) -> Floats:
    """Layers by bins by classes by views. Only a column with a `scale` has views after the first."""
    exact = _shrunk(counts, prior, n_layers)
    if scale is None:
        return _log_lift(exact, prior)[..., None]
    shares = np.repeat(exact[None], N_VIEWS, axis=0)
    coarser = prior
    for view, level in enumerate(_LEVELS, 1):
        is_first = np.diff(scale.ranges(level), prepend=-1) > 0
        merged = np.add.reduceat(counts[1:], np.flatnonzero(is_first))[is_first.cumsum() - 1]
        shares[view, :, 1:] = coarser = _shrunk(merged, coarser, n_layers)
    shares[-2:, :, 1:] = _bell_curves(counts[1:], scale.centres[:, None], prior, n_layers)
    return np.moveaxis(_log_lift(shares, prior), 0, -1)


def tree_lifts(tree: Array, counts: Floats, prior: Floats, n_layers: int) -> Floats:
    """Layers by nodes by classes."""
    shares = np.empty((n_layers, *counts.shape))
    shrink_down_tree(tree, counts, prior, _TREE_SHRINKAGE, shares)
    # Single precision is enough to fit weights by, and its logarithm is several times quicker.
    return _log_lift(shares if n_layers == 1 else shares.astype(np.float32), prior)


def _log_lift(shares: Array, prior: Floats) -> Array:
    shares *= ((1 - _SMALLEST_LIFT) / prior).astype(shares.dtype)
    shares += _SMALLEST_LIFT
    return np.log(shares, out=shares)


def _shrunk(counts: Floats, coarser: Floats, n_layers: int) -> Floats:
    layers = np.arange(n_layers)[:, None, None]
    totals = np.maximum(counts.sum(axis=1, keepdims=True) - (layers != FULL), 0)
    return np.asarray(
        (np.maximum(counts - (layers == OWN), 0) + _COLUMN_SHRINKAGE * coarser) / (totals + _COLUMN_SHRINKAGE)
    )


def _bell_curves(counts: Floats, centres: Floats, prior: Floats, n_layers: int) -> Floats:
    """Class shares under Gaussians of the bins' centres, with a pooled variance and then one per class."""
    # One row's worth of the whole column keeps every class's curve defined.
    size, first, second = (
        counts.sum(axis=0) + 1,
        (counts * centres).sum(axis=0),
        (counts * centres**2).sum(axis=0) + 1,
    )
    pooled = (second - first**2 / size).sum() / size.sum()
    left_out = (np.arange(n_layers) == OWN)[:, None, None]
    size, first, second = (
        np.maximum(size - left_out, 1),
        first - left_out * centres,
        second - left_out * centres**2,
    )
    own = (np.maximum(second - first**2 / size, 0) + 2 * pooled) / (size + 2)
    variances = np.stack([np.full_like(own, pooled), own])
    logs = -0.5 * ((centres - first / size) ** 2 / variances + np.log(variances))
    densities = prior * np.exp(np.minimum(logs - logs[:, :1].max(axis=-1, keepdims=True), 5))
    return np.asarray(densities / densities[:, :1].sum(axis=-1, keepdims=True))
