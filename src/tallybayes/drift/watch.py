"""Looking at a sample of the rows that are being predicted, for what is grossly unlike the training rows."""

import time
from contextlib import suppress
from dataclasses import dataclass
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
# A model's first batches are all looked at. After those, looking takes at most this share of the time.
_FIRST_BATCHES, _SHARE_OF_TIME = 10, 0.01


def add_sample(drift: Drift, batch: Batch, is_spread: bool = True) -> None:
    """The first rows, or rows from all over the batch, at steps that match no period in it."""
    n_rows = min(max(_SAMPLED_CELLS // len(batch.names), _FEWEST_ROWS), _MOST_ROWS)
    if is_spread and n_rows < batch.n_rows:
        batch = batch.take(np.unique((np.arange(n_rows) * _GOLDEN_RATIO % 1 * batch.n_rows).astype(np.intp)))
    # Scoring will name a bad cell, and by its own row.
    with suppress(TallyBayesError), jit.without_stalls():
        drift.add(batch, most=n_rows)


def gross_warnings(drift: Drift, **options: float) -> list[str]:
    return list(warnings_of(findings_in(drift.comparisons(), True, **options))) if drift.rows else []


@dataclass
class _Budget:
    n_looks: int = 0
    next_look: float = 0


_budgets: WeakKeyDictionary[Model, _Budget] = WeakKeyDictionary()


def is_due(model: Model) -> bool:
    if len(model.plan.columns) > _MOST_COLUMNS:
        return False
    budget = _budgets.get(model)
    return budget is None or budget.n_looks < _FIRST_BATCHES or time.perf_counter() >= budget.next_look


def look_at(model: Model, batch: Batch) -> list[str]:
    """The warnings for one call of a program's."""
    budget, start = _budgets.setdefault(model, _Budget()), time.perf_counter()
    with jit.without_stalls():
        # The first rows are the cheapest to read, but in a sorted table they are unlike the rest.
        for is_spread in (False, True):
            add_sample(drift := Drift(model), batch, is_spread)
            if not (found := gross_warnings(drift, least_unseen=_MOSTLY)):
                break
    budget.n_looks, budget.next_look = (
        budget.n_looks + 1,
        start + (time.perf_counter() - start) / _SHARE_OF_TIME,
    )
    return found
