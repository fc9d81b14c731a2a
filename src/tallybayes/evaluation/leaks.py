"""Whether a model rests on one column that gives the label away."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Flags, Floats, Ints
from tallybayes.core.plan import Plan
from tallybayes.core.scorer import Scorer
from tallybayes.explain.evidence import Evidence
from tallybayes.kernels.rows import rows_by
from tallybayes.tables.batch import Batch

# Below this AUC, no column that the model leans on can be giving the label away.
SUSPICIOUS_AUC = 0.8
_FEWEST_ROWS, _FEWEST_IN_CLASS, _MOST_ROWS, _MOST_CONTRIBUTIONS = 20, 20, 2000, 2**22
# A leak alone has at most this balanced error. The rest of the model has many times more, or else a poor one.
_MOST_ERROR, _TIMES_WORSE, _POOR_ERROR = 0.04, 10, 0.18


class Leak(NamedTuple):
    """The balanced accuracy, on a sample, of the column `alone` and of the model `without` it."""

    column: str
    alone: float
    without: float


class Trial(NamedTuple):
    """Rows that a model has not learned: whether each column `alone` gets each wrong, and the model
    `without` that column. Both are rows by columns."""

    truth: Ints
    alone: Flags
    without: Flags

    @classmethod
    def of(cls, scorer: Scorer, batch: Batch, truth: Ints, classes: Ints) -> Trial:
        """`classes` are the numbers that `truth` has for the scorer's classes."""
        evidence = Evidence(scorer, batch, n_jobs=1)
        # Without the prior, which balanced accuracy sets aside, or the terms over several columns.
        places = [at for at, term in enumerate(evidence.terms) if not term.is_joint]
        positions, firsts = np.unique([evidence.terms[at].position for at in places], return_index=True)
        logs = evidence.contributions[:, 1:].take(np.array(places, int), axis=1).clip(-1e9)
        if len(firsts) < len(places):
            logs = np.add.reduceat(logs, firsts, axis=1)
        total = logs.sum(axis=1, keepdims=True)

        def are_wrong(scores: Floats) -> Flags:
            return np.asarray(classes[scores.argmax(axis=2)] != truth[:, None])

        alone = np.ones((batch.n_rows, len(scorer.plan.columns)), bool)
        without = alone & are_wrong(total)
        # A text that tells the class is just doing its job.
        are_bags = np.array([evidence.terms[places[at]].column is None for at in firsts.tolist()], bool)
        alone[:, positions.astype(int)] = are_wrong(logs) | are_bags
        without[:, positions.astype(int)] = are_wrong(total - logs)
        return cls(truth, alone, without)


class ClassSample:
    """Chooses some rows of each class, batch by batch."""

    def __init__(self, plan: Plan, n_classes: int) -> None:
        n_columns = len(plan.columns) - sum(reason != "no weight" for reason in plan.left_out.values())
        n_rows = min(_MOST_ROWS, _MOST_CONTRIBUTIONS // (len(plan.columns) * n_classes)) * (n_columns > 1)
        self._wanted = np.full(n_classes, n_rows // n_classes)

    def choose(self, truth: Ints) -> Ints:
        """`truth` is -1 for a row to pass over."""
        sizes = np.bincount(truth + 1, minlength=len(self._wanted) + 1)
        taken = np.minimum(self._wanted, sizes[1:])
        if not taken.any():
            return np.zeros(0, int)
        self._wanted -= taken
        _, *by_class = rows_by(truth + 1, len(sizes))
        spread = (own[np.arange(n) * len(own) // max(n, 1)] for own, n in zip(by_class, taken, strict=True))
        return np.sort(np.concatenate(list(spread)))


def find_leak(plan: Plan, trials: Sequence[Trial]) -> Leak | None:
    """A column that tells nearly every row's class by itself, when the others together cannot."""
    if sum(len(trial.truth) for trial in trials) < _FEWEST_ROWS:
        return None
    truth, alone, without = map(np.concatenate, zip(*trials, strict=True))
    sizes = np.bincount(truth)
    # No column can learn a class of a few rows, so those count only if there is nothing else to tell apart.
    counts = sizes >= (_FEWEST_IN_CLASS if np.count_nonzero(sizes >= _FEWEST_IN_CLASS) > 1 else 1)
    if counts.sum() < 2:
        return None
    weights = counts[truth] / (sizes[truth] * counts.sum())
    best = int((weights @ alone).argmin())
    error, rest = float(weights @ alone[:, best]), float(weights @ without[:, best])
    is_leak = error <= _MOST_ERROR and rest > np.clip(_TIMES_WORSE * error, _MOST_ERROR, _POOR_ERROR)
    return Leak(plan.term_name(best), 1 - error, 1 - rest) if is_leak else None
