"""Looking at a sample of the rows that are being predicted, for what is grossly unlike the training rows."""

import time
from contextlib import suppress
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from tallybayes.core.model import Model
from tallybayes.drift import Drift, findings_in, warnings_of
from tallybayes.errors import TallyBayesError
from tallybayes.kernels import jit
from tallybayes.tables.batch import Batch

_SAMPLED_CELLS, _FEWEST_ROWS, _MOST_ROWS = 4000, 50, 400
_GOLDEN_RATIO = (5**0.5 - 1) / 2
_MOSTLY = 0.5
# Of a wider table, a look would take many times as long as predicting a few rows.
_MOST_COLUMNS = 2000
# So many batches in a row are looked at. Beyond those, looking takes at most this share of the time.
_BURST, _SHARE_OF_TIME = 10, 0.01


def add_sample(drift: Drift, batch: Batch, is_spread: bool = True) -> None:
    """The first rows, or rows from all over the batch, at steps that match no period in it."""
    n_rows = min(max(_SAMPLED_CELLS // len(batch.names), _FEWEST_ROWS), _MOST_ROWS)
    if is_spread and batch.n_rows <= 4 * n_rows:
        n_rows = batch.n_rows  # picking rows out costs a Python call for each column
    elif is_spread:
        batch = batch.take(np.unique((np.arange(n_rows) * _GOLDEN_RATIO % 1 * batch.n_rows).astype(np.intp)))
    # Scoring will name a bad cell, and by its own row.
    with suppress(TallyBayesError), jit.without_stalls():
        drift.add(batch, most=n_rows)


def gross_warnings(drift: Drift, **options: float) -> list[str]:
    return list(warnings_of(findings_in(drift.comparisons(), True, **options))) if drift.rows else []


class _Budget(NamedTuple):
    """A token bucket: the `looks` that were left at the time `since`, and the `seconds` that one takes."""

    looks: float = _BURST
    since: float = 0
    seconds: float = 1

    def left(self) -> float:
        return min(self.looks + (time.perf_counter() - self.since) * _SHARE_OF_TIME / self.seconds, _BURST)


_budgets: WeakKeyDictionary[Model, _Budget] = WeakKeyDictionary()


def is_due(model: Model) -> bool:
    return len(model.plan.columns) <= _MOST_COLUMNS and _budgets.get(model, _Budget()).left() >= 1


def look_at(model: Model, batch: Batch) -> list[str]:
    """The warnings for one call of a program's."""
    looks, start = _budgets.get(model, _Budget()).left(), time.perf_counter()
    with jit.without_stalls():
        # The first rows are the cheapest to read, but in a sorted table they are unlike the rest.
        for is_spread in (False, True):
            add_sample(drift := Drift(model), batch, is_spread)
            if not (found := gross_warnings(drift, least_unseen=_MOSTLY)):
                break
    end = time.perf_counter()
    _budgets[model] = _Budget(looks - 1, end, end - start)
    return found
