"""The rows that tuning learns from, and how many independent observations lie behind each.

Tuning judges a row by the counts without it. That is honest if the row's copies are other cases that
happen to look the same. If they are one case, repeated or weighted, they would vouch for each other, and
the model would learn to trust its memory. Rows too rich to recur by chance show which of the two holds.
"""

from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.families.lifts import smoothed_prior
from tallybayes.kernels.strings import hash_rows

_FEWEST_ROWS = 100
# Columns are not independent, so rows recur more often than their product says; this allows for that.
_DEPENDENCE = 1000
# Copies are one case if this share of rows is rich, and at most that share has a twin of another class.
_RICH_SHARE, _CONTESTED_SHARE = 0.25, 0.1


class Study(NamedTuple):
    """Distinct rows. `counts` go into the tables; `weights`, on the same scale, say how much each matters."""

    classes: list[Any]
    labels: Ints
    counts: Floats
    weights: Floats
    random: np.random.Generator
    n_jobs: int | None

    def prior(self, weighted: bool) -> Floats:
        amounts = self.weights if weighted else self.counts
        return smoothed_prior(np.bincount(self.labels, amounts, len(self.classes)).astype(float))

    def split(self, n_rows: int, most_parts: int) -> tuple["Study", Ints]:
        """The first rows, with each that stands for several observations in parts, and each part's row."""
        parts = np.clip(self.counts[:n_rows], 1, most_parts).astype(int)
        rows = np.repeat(np.arange(n_rows), parts)
        counts, weights = (amounts[rows] / parts[rows] for amounts in (self.counts, self.weights))
        return self._replace(labels=self.labels[rows], counts=counts, weights=weights), rows


def observations(columns: list[Ints], text_keys: list[Ints], weights: Floats) -> tuple[Floats, float]:
    """Each distinct row's number of observations, and the user's weight of one. `columns` hold bins."""
    n_rows, hashes = len(weights), np.empty(len(weights), np.int64)
    hash_rows(np.stack([np.zeros(n_rows, np.int64), *columns, *text_keys], axis=1), 0, hashes)
    contested = 1 - len(np.unique(hashes)) / n_rows
    chance = np.full(n_rows, 0.0 if text_keys else 1.0)
    for bins in columns:
        chance *= (np.bincount(bins) / n_rows)[bins]
    by_chance = _DEPENDENCE * n_rows * chance
    is_rich = by_chance < 1
    if n_rows < _FEWEST_ROWS or is_rich.mean() < _RICH_SHARE or contested > _CONTESTED_SHARE:
        unit = min(1.0, float(np.median(weights)))
        return weights / unit, unit
    counts = np.clip(weights / np.median(weights[is_rich]), 1, np.floor(1 + by_chance))
    return counts, float(weights.sum() / counts.sum())
