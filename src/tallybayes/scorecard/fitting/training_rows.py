"""The rows that tuning learns from, and how many independent observations lie behind each.

Tuning trusts a cell as far as its rows agree. That is honest if the row's copies are other cases that
happen to look the same. If they are one case, repeated or weighted, they would vouch for each other, and
the model would learn to trust its memory. Rows too rich to recur by chance show which of the two holds.
"""

from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.core.sample import SampledTable
from tallybayes.kernels.strings import hash_rows
from tallybayes.scorecard.fitting.axes import numbered
from tallybayes.scorecard.shares import smoothed_prior

_FEWEST_ROWS, _JUDGED_ROWS = 100, 1000
# Columns are not independent, so rows recur more often than their product says; this allows for that.
_DEPENDENCE = 1000
# Copies are one case if this share of rows is rich, and at most that share has a twin of another class.
_RICH_SHARE, _CONTESTED_SHARE = 0.25, 0.1


class TrainingRows(NamedTuple):
    """Distinct rows: the `counts` of their observations, and on that scale how much each matters."""

    classes: list[Any]
    labels: Ints
    counts: Floats
    weights: Floats
    random: np.random.Generator
    n_jobs: int | None

    def prior(self) -> Floats:
        return smoothed_prior(np.bincount(self.labels, self.weights, len(self.classes)).astype(float))

    def head(self, n_rows: int) -> TrainingRows:
        return self._replace(
            labels=self.labels[:n_rows], counts=self.counts[:n_rows], weights=self.weights[:n_rows]
        )


def training_rows(sample: SampledTable, seed: int, n_jobs: int | None) -> tuple[TrainingRows, float]:
    """And the user's weight of one observation."""
    counts, unit = _observations(sample)
    random = np.random.default_rng(seed)
    return TrainingRows(sample.classes, sample.labels, counts, sample.weights / unit, random, n_jobs), unit


def _observations(sample: SampledTable) -> tuple[Floats, float]:
    weights, n_rows = sample.weights, len(sample.weights)
    if (weights == 1).all():
        return weights, 1.0
    unit = min(1.0, float(np.median(weights)))
    if n_rows < _FEWEST_ROWS or not sample.keys:
        return weights / unit, unit
    keys, hashes = np.concatenate(list(sample.keys.values()), axis=1), np.empty(n_rows, np.int64)
    hash_rows(keys, hashes)
    contested = 1 - len(numbered(hashes)[1]) / n_rows
    # Only rows heavier than the rest, and enough others to judge by, need their chance.
    rows = np.flatnonzero((weights > weights.min()) | (np.arange(n_rows) < _JUDGED_ROWS))
    by_chance = np.zeros(n_rows)
    if not sample.documents:
        by_chance[rows] = _DEPENDENCE * n_rows * _chances(keys[rows], keys[:_JUDGED_ROWS])
    is_rich = by_chance[:_JUDGED_ROWS] < 1
    if is_rich.mean() < _RICH_SHARE or contested > _CONTESTED_SHARE:
        return weights / unit, unit
    counts = np.clip(weights / np.median(weights[:_JUDGED_ROWS][is_rich]), 1, np.floor(1 + by_chance))
    return counts, float(weights.sum() / counts.sum())


def _chances(rows: Ints, others: Ints) -> Floats:
    """Of each row, if its columns were independent and distributed as in the other rows."""
    chances = np.ones(len(rows))
    for keys, known in zip(rows.T, np.sort(others.T), strict=True):
        chances *= np.maximum(known.searchsorted(keys, "right") - known.searchsorted(keys), 0.5) / len(known)
    return chances
