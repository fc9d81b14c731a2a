"""The figures that need the rows in order: AUC, and the ROC and risk-coverage curves."""

from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.evaluation.totals import Scored
from tallybayes.kernels.threads import for_each, in_order, split

# Numbers that a stream may hold back before its scores are rounded: 128 MB.
EXACT_NUMBERS = 16_000_000
_CURVE_STEPS = 200
_THREADED_ROWS = 20_000


class Roc(NamedTuple):
    """One class against the rest. `area` comes from all the points, of which some hundreds are kept."""

    false_positive_rate: Floats
    true_positive_rate: Floats
    area: float


class RiskCoverage(NamedTuple):
    """At each `reject_cost`, the share of rows that are decided, and their mean loss."""

    reject_cost: Floats
    coverage: Floats
    mean_loss: Floats


class Curves(NamedTuple):
    # By class number; a class that has all the rows or none has no curve.
    rocs: dict[int, Roc]
    risk_coverage: RiskCoverage


class _Levels(NamedTuple):
    """Two weights, summed for each distinct score, lowest score first."""

    scores: Floats
    first: Floats
    second: Floats

    @classmethod
    def of(cls, parts: list["_Levels"]) -> "_Levels":
        scores, first, second = map(np.concatenate, zip(*parts, strict=True))
        order = scores.argsort()
        scores = scores[order]
        starts = np.flatnonzero(np.concatenate([[True], scores[1:] != scores[:-1]]))
        if len(starts) == len(scores):
            return cls(scores, first[order], second[order])
        return cls(
            scores[starts], np.add.reduceat(first[order], starts), np.add.reduceat(second[order], starts)
        )


class Ranking:
    """Exact until it holds more than `budget` numbers; from then on, bounded by rounding the scores."""

    def __init__(self, n_classes: int, budget: float, n_jobs: int | None) -> None:
        self._n_classes, self._budget, self._n_jobs = n_classes, budget, n_jobs
        self._waiting: list[Scored] = []
        self._n_waiting = 0
        # For each class, and last for the risks.
        self._rounded: list[_Levels] = []

    @property
    def is_exact(self) -> bool:
        return not self._rounded

    def add(self, scored: Scored) -> None:
        self._waiting.append(scored)
        self._n_waiting += len(scored.truth)
        if not self.is_exact or self._n_waiting * (self._n_classes + len(scored) - 1) > self._budget:
            levels = for_each(lambda index: self._levels(index, True), self._n_classes + 1, self._n_jobs)
            self._rounded = list(levels)
            self._waiting, self._n_waiting = [], 0

    def curves(self) -> Curves:
        def curve(index: int, _stop: int) -> Roc | RiskCoverage | None:
            levels = self._levels(index, not self.is_exact)
            return _roc(levels) if index < self._n_classes else _risk_coverage(levels)

        # Of two classes, the first says nothing more than the second.
        spans = split(self._n_classes + 1, self._n_classes + 1)[self._n_classes == 2 :]
        *rocs, risk_coverage = in_order(curve, spans, self._n_jobs if self._n_waiting > _THREADED_ROWS else 1)
        assert isinstance(risk_coverage, RiskCoverage)
        by_class = {index: roc for (index, _), roc in zip(spans, rocs, strict=False) if isinstance(roc, Roc)}
        return Curves(by_class, risk_coverage)

    def _levels(self, index: int, rounded: bool) -> _Levels:
        parts = self._rounded[index : index + 1]
        for probabilities, truth, weights, _, risks, losses in self._waiting:
            if index == self._n_classes:
                part = _Levels(risks, weights, weights * losses)
                parts.append(_rounded_risks(part) if rounded else part)
            else:
                own = weights * (truth == index)
                part = _Levels(probabilities[:, index], own, weights - own)
                parts.append(_rounded_chances(part) if rounded else part)
        return _Levels.of(parts)


def _rounded_chances(part: _Levels) -> _Levels:
    """By log odds of 11 significant bits, which keep as much detail near a chance of 1 as near 0."""
    with np.errstate(divide="ignore", under="ignore"):
        log_odds = np.log(part.scores / (1 - part.scores)).astype(np.float16)
    keys, *sums = _summed_by(log_odds.view(np.uint16), part)
    return _Levels(keys.astype(np.uint16).view(np.float16).astype(np.float64), *sums)


def _rounded_risks(part: _Levels) -> _Levels:
    """By the upper half of a float32, which has 8 significant bits and the range that risks need."""
    largest = np.finfo(np.float32).max
    keys, *sums = _summed_by(
        part.scores.clip(-largest, largest).astype(np.float32).view(np.uint32) >> 16, part
    )
    return _Levels((keys.astype(np.uint32) << 16).view(np.float32).astype(np.float64), *sums)


def _summed_by(keys: Ints, part: _Levels) -> tuple[Array, Array, Array]:
    """The 16-bit keys that occur and their two weights, with no sorting."""
    first, second = np.bincount(keys, part.first), np.bincount(keys, part.second)
    present = np.flatnonzero(np.bincount(keys))
    return present, first[present], second[present]


def _roc(levels: _Levels) -> Roc | None:
    hits, alarms = (np.concatenate([[0], weights[::-1].cumsum()]) for weights in levels[1:])
    if not (hits[-1] and alarms[-1]):
        return None
    hits, alarms = hits / hits[-1], alarms / alarms[-1]
    kept = _spread_points(hits + alarms)
    return Roc(alarms[kept], hits[kept], float(np.trapezoid(hits, alarms)))


def _risk_coverage(levels: _Levels) -> RiskCoverage:
    covered, loss = levels.first.cumsum(), levels.second.cumsum()
    kept = _spread_points(covered)
    kept = kept[covered[kept] > 0]
    return RiskCoverage(levels.scores[kept], covered[kept] / covered[-1], loss[kept] / covered[kept])


def _spread_points(progress: Floats) -> Ints:
    """The points on either side of even steps along a rising curve."""
    after = progress.searchsorted(np.linspace(0, progress[-1], _CURVE_STEPS + 1))
    return np.unique(np.concatenate([after - 1, after]).clip(0, len(progress) - 1))
