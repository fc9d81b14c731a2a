"""Classes' shares of counts, and the ratios of those shares to the prior."""

import numpy as np

from tallybayes.arrays import Floats

# Saved models are scored by these constants, so changing one needs a new file format version.
PRIOR_ALPHA = 0.5
_SHRINKAGE, _SMALLEST_RATIO = 16.0, 1e-4


def smoothed_prior(class_weights: Floats) -> Floats:
    return np.asarray((class_weights + PRIOR_ALPHA) / (class_weights + PRIOR_ALPHA).sum())


def shrunk_shares(counts: Floats, toward: Floats, strength: float = _SHRINKAGE) -> Floats:
    """The classes' shares of each cell, as if it had `strength` more rows."""
    return np.asarray((counts + strength * toward) / (counts.sum(axis=-1, keepdims=True) + strength))


def log_ratios(shares: Floats, prior: Floats, least: float = _SMALLEST_RATIO) -> Floats:
    return np.asarray(np.log(shares * ((1 - least) / prior) + least))


def as_log_ratios(entries: Floats, prior: Floats) -> Floats:
    """The same evidence, as the factors by which each cell alone would move the prior."""
    entries = entries - np.asfortranarray(entries).max(axis=1, keepdims=True)
    return np.asarray(entries - np.log(np.exp(entries) @ prior / prior.sum())[:, None])
