"""A model's tables as a credit analyst lays them out: a row per cell, with points and weight of evidence."""

from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tallybayes.arrays import Floats
from tallybayes.core.scorer import Scorer
from tallybayes.errors import TallyBayesError
from tallybayes.explain.terms import Term, column_names, terms_of
from tallybayes.explain.wording import value_text
from tallybayes.families.lookup import LookupEstimate
from tallybayes.scorecard.estimate import ScorecardEstimate
from tallybayes.tables.values import listed, quoted

# The rows that each class is lent in every cell, so that an empty one has a weight of evidence.
_LENT_ROWS = 0.5


class _Cells(NamedTuple):
    term: str
    values: Sequence[str]
    counts: Floats
    logs: Floats
    is_one_table: bool = True


def scorecard_of(
    scorer: Scorer, toward: Any = None, points: float = 600, odds: float = 50, doubling: float = 20
) -> pl.DataFrame:
    """See `BayesClassifier.scorecard`."""
    classes = scorer.labels.tolist()
    if toward is not None and toward not in classes:
        raise TallyBayesError(f"{quoted(toward)} is not a class. The classes are {listed(classes, 30)}.")
    scale = points, odds, doubling
    if (
        not all(isinstance(number, Real) and np.isfinite(float(number)) for number in scale)
        or min(scale[1:]) <= 0
    ):
        raise TallyBayesError("points, odds and doubling must be numbers, and the last two above 0.")
    tables = [
        _Cells("prior", [""], scorer.class_weights[None], scorer.log_prior[None], is_one_table=False),
        *(cells for term in terms_of(scorer) for cells in _cells_of(scorer, term)),
    ]
    counts, logs = (
        np.concatenate([cells.counts for cells in tables]),
        np.concatenate([cells.logs for cells in tables]),
    )
    columns: dict[str, Any] = {
        "term": [cells.term for cells in tables for _ in cells.values],
        "value": [value for cells in tables for value in cells.values],
        **{f"n_{label}": column for label, column in zip(classes, counts.T, strict=True)},
        **{f"log_factor_{label}": column for label, column in zip(classes, logs.T, strict=True)},
    }
    if len(classes) == 2:
        sign = -1 if toward == classes[0] else 1
        columns["points"] = sign * doubling * (logs[:, 1] - logs[:, 0]) / np.log(2)
        columns["points"][0] += points - doubling * np.log2(odds)
        weights, values = np.concatenate([_evidence_in(cells) for cells in tables], axis=1)
        columns["weight_of_evidence"] = pl.Series(sign * weights, nan_to_null=True)
        columns["information_value"] = pl.Series(values, nan_to_null=True)
    return pl.DataFrame(columns)


def _cells_of(scorer: Scorer, term: Term) -> Iterator[_Cells]:
    """Nothing for a term that is no table: a curve, a bag or a text."""
    estimate = scorer.estimates[term.group]
    if term.column is None:
        return
    if isinstance(estimate, ScorecardEstimate) and estimate.term_axes[term.column]:
        sides, places, logs, counts = estimate.view(term.column)
        yield _Cells(term.name, estimate.cell_texts(sides, places), counts, logs)
    elif isinstance(estimate, ScorecardEstimate):
        rules, codes = map(list, zip(*estimate.leaves(column_names(scorer, term.group)), strict=True))
        yield _Cells(
            term.name, rules, estimate.counts[codes], estimate.shape.table[codes], is_one_table=False
        )
    elif isinstance(estimate, LookupEstimate):
        for values, counts, logs in estimate.tables(term.column):
            yield _Cells(term.name, list(map(value_text, values)), counts, logs)


def _evidence_in(cells: _Cells) -> Floats:
    """Each cell's weight of evidence for the second class, above the information value of the whole table."""
    totals = cells.counts.sum(axis=0)
    if not (cells.is_one_table and totals.all()):
        return np.full((2, len(cells.values)), np.nan)
    is_lopsided = cells.counts.min(axis=1, keepdims=True) == 0
    shares = (cells.counts + _LENT_ROWS * is_lopsided) / totals
    weights = np.log(shares[:, 1] / shares[:, 0]) * cells.counts.any(axis=1)
    return np.stack([weights, np.full(len(weights), (shares[:, 1] - shares[:, 0]) @ weights)])
