"""How far apart two sets of counts are. Each row of an array is the bins of one column."""

import numpy as np

from tallybayes.arrays import Flags, Floats


def shares(counts: Floats) -> Floats:
    return np.asarray(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300))


def log_ratios(before: Floats, after: Floats, n_before: Floats, n_after: Floats) -> Floats:
    """Of each bin's new share to its old. A bin that is empty on one side is taken to hold half a row."""

    def floored(own: Floats, other: Floats, n_rows: Floats) -> Floats:
        return np.maximum(own, np.minimum(0.5 / np.maximum(n_rows, 1)[:, None], other + 1e-300))

    return np.log(floored(after, before, n_after) / floored(before, after, n_before))


def differs(old: Floats, new: Floats, z: float) -> Flags:
    """The G-test of homogeneity, at the level of a normal deviate of `z`."""
    pooled = shares(old + new).clip(1e-300)
    g = 2 * sum((side * np.log(shares(side).clip(1e-300) / pooled)).sum(axis=1) for side in (old, new))
    freedom = np.maximum(np.count_nonzero(old + new, axis=1) - 1, 1)
    # Wilson and Hilferty's quantile of chi-squared, which spares a command the loading of SciPy.
    return np.asarray(g > freedom * (1 - 2 / (9 * freedom) + z * np.sqrt(2 / (9 * freedom))) ** 3)
