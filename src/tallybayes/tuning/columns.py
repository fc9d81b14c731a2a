"""Binning the sample's columns, and passing over those that can add nothing."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.core.sample import MISSING_KEY
from tallybayes.families.lifts import OWN, Scale, column_lifts, smoothed_prior
from tallybayes.kernels.grid import LAST_TREE_BIN
from tallybayes.tables.grid import MISSING_BIN, RARE_BIN, Binning, bin_count, quantile_cuts

MOST_COLUMNS = 200
# Bounds the memory of the views of all columns.
_MOST_CELLS = 8_000_000


class BinnedColumn(NamedTuple):
    """A column of the plan, with the bin of each sampled row."""

    position: int
    binning: Binning
    scale: Scale | None
    bins: Ints

    def lifts(self, labels: Ints, weights: Floats, prior: Floats) -> tuple[Array, float]:
        """Its held-out lifts, and the nats by which the best view alone predicts better than the prior."""
        size = bin_count(self.binning), len(prior)
        counts = (
            np.bincount(self.bins * len(prior) + labels, weights, size[0] * size[1])
            .reshape(size)
            .astype(float)
        )
        lifts = column_lifts(counts, self.scale, prior, n_layers=3)
        return lifts[1:].astype(np.float32), float(np.einsum("bk,bkv->v", counts, lifts[OWN]).max())


def bin_numbers(position: int, keys: Ints, weights: Floats, most_bins: int) -> BinnedColumn:
    values, places = np.unique(keys.view(np.float64), return_inverse=True)
    mass, is_missing = np.bincount(places, weights).astype(float), np.isnan(values)
    values, mass = values[~is_missing], mass[~is_missing]
    cuts = quantile_cuts(values, mass, min(most_bins, LAST_TREE_BIN))
    value_bins = cuts.searchsorted(values)
    bins = np.append(value_bins + 1, MISSING_BIN).astype(np.int32)[places]
    if len(cuts) < 2:
        return BinnedColumn(position, cuts, None, bins)
    shares = np.bincount(value_bins, mass) / mass.sum()
    centres = np.bincount(value_bins, mass / mass.sum() * (values / np.abs(values).max())) / shares
    centres -= centres @ shares
    ranks = np.minimum((shares.cumsum() - shares / 2) * 256, 255).astype(np.int64)
    return BinnedColumn(
        position, cuts, Scale(ranks, centres / max(np.sqrt(centres**2 @ shares), 1e-300)), bins
    )


def bin_categories(
    position: int, keys: Ints, weights: Floats, values: Mapping[int, Any], most: int
) -> BinnedColumn:
    """The commonest come first. One seen only once is rare, which is how the model learns about new ones."""
    distinct, places = np.unique(keys, return_inverse=True)
    mass = np.where(distinct == MISSING_KEY, 0, np.bincount(places, weights))
    common = np.argsort(-mass, kind="stable")[: min(most, int((mass > min(1.0, weights.mean())).sum()))]
    bins = np.where(distinct == MISSING_KEY, MISSING_BIN, RARE_BIN).astype(np.int32)
    bins[common] = 2 + np.arange(len(common))
    return BinnedColumn(position, tuple(values[key] for key in distinct[common].tolist()), None, bins[places])


def worth_keeping(columns: Iterator[BinnedColumn], labels: Ints, n_classes: int) -> list[BinnedColumn]:
    """Without the constant and the copied ones; of too many, the best alone."""
    distinct: dict[bytes, BinnedColumn] = {}
    for column in columns:
        if column.bins.min() < column.bins.max():
            distinct.setdefault(column.bins.tobytes(), column)
    kept = list(distinct.values())
    sizes = np.array([bin_count(column.binning) * n_classes for column in kept])
    if len(kept) <= MOST_COLUMNS and sizes.sum() <= _MOST_CELLS:
        return kept
    weights, prior = (
        np.ones(len(labels)),
        smoothed_prior(np.bincount(labels, minlength=n_classes).astype(float)),
    )
    order = np.argsort([-column.lifts(labels, weights, prior)[1] for column in kept], kind="stable")[
        :MOST_COLUMNS
    ]
    return [kept[at] for at in np.sort(order[: 1 + sizes[order].cumsum().searchsorted(_MOST_CELLS)])]
