"""Whether a model rests on one column that gives the label away."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.core.scorer import Scorer
from tallybayes.explain.evidence import Evidence
from tallybayes.tables.batch import Batch

# Below this balanced accuracy, no column that the model leans on can be giving the label away.
SUSPICIOUS_ACCURACY = 0.85
_FEWEST_ROWS, _MOST_ROWS, _MOST_CONTRIBUTIONS = 20, 2000, 2**22
# A leak alone has at most this balanced error, and the other columns together have this many times more.
_MOST_ERROR, _TIMES_WORSE = 0.04, 4


class Leak(NamedTuple):
    """The balanced accuracy, on a sample, of the column `alone` and of the model `without` it."""

    column: str
    alone: float
    without: float


class ClassSample:
    """Some rows of each class, gathered batch by batch."""

    def __init__(self, scorer: Scorer) -> None:
        self._plan, n_classes = scorer.plan, len(scorer.labels)
        n_rows = min(_MOST_ROWS, _MOST_CONTRIBUTIONS // (len(scorer.plan.columns) * n_classes))
        self._wanted = np.full(n_classes, n_rows // n_classes)
        self.parts: list[tuple[Batch, Ints]] = []

    def add(self, batch: Batch, truth: Ints) -> None:
        """`truth` is -1 for a row to pass over."""
        sizes = np.bincount(truth + 1, minlength=len(self._wanted) + 1)
        taken = np.minimum(self._wanted, sizes[1:])
        if not taken.any():
            return
        _, *by_class = np.split(np.argsort(truth.astype(np.int16), kind="stable"), sizes.cumsum()[:-1])
        spread = (own[np.arange(n) * len(own) // max(n, 1)] for own, n in zip(by_class, taken, strict=True))
        rows = np.sort(np.concatenate(list(spread)))
        self._plan.bind(part := batch.take(rows))  # copies its cells, as the caller may go on to change them
        self.parts.append((part, truth[rows]))
        self._wanted -= taken


def find_leak(scorer: Scorer, parts: Sequence[tuple[Batch, Ints]]) -> Leak | None:
    """A column that tells nearly every row's class by itself, when the others together cannot."""
    if sum(len(truth) for _, truth in parts) < _FEWEST_ROWS:
        return None
    found = [Evidence(scorer, batch, n_jobs=1) for batch, _ in parts]
    terms, truth = found[0].terms, np.concatenate([truth for _, truth in parts])
    # A text that tells the class is just doing its job.
    columns = [at for at, term in enumerate(terms) if term.column is not None and not term.is_joint]
    sizes = np.bincount(truth)
    if len(terms) < 2 or not columns or np.count_nonzero(sizes) < 2:
        return None
    # Without the prior, which balanced accuracy sets aside.
    logs = np.concatenate([each.contributions[:, 1:] for each in found]).clip(-1e300 / len(terms))
    weights = 1 / (sizes[truth] * np.count_nonzero(sizes))

    def errors(scores: Floats) -> Floats:
        return np.asarray(weights @ (scores.argmax(axis=2) != truth[:, None]))

    alone = errors(logs[:, columns])
    best, error = columns[alone.argmin()], float(alone.min())
    (without,) = errors(np.delete(logs, best, axis=1).sum(axis=1, keepdims=True)).tolist()
    is_leak = error <= _MOST_ERROR and without > max(_TIMES_WORSE * error, _MOST_ERROR)
    return Leak(terms[best].name, 1 - error, 1 - without) if is_leak else None
