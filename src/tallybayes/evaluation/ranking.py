"""The figures that need the rows in order: AUC, and the ROC and risk-coverage curves."""

from typing import Literal, NamedTuple

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.evaluation.totals import Scored
from tallybayes.kernels.threads import for_each

# Numbers that a stream may hold back before its scores are rounded: 128 MB.
EXACT_NUMBERS = 16_000_000
_CURVE_STEPS = np.linspace(0, 1, 201)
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


class _Scores(NamedTuple):
    """Weighted scores. A curve compares two sets: a class's rows with the rest, or rows with their losses."""

    values: Floats
    weights: Floats

    @classmethod
    def weighing(cls, values: Floats, weights: Floats) -> _Scores:
        """Those that have any weight."""
        rows = np.flatnonzero(weights != 0)
        return cls(values[rows], weights[rows])


class Ranked:
    """Scores in rising order. `sums[i]` is the weight of the first `i`."""

    def __init__(self, scores: _Scores) -> None:
        values, weights = scores
        if (weights == weights[:1]).all():
            self.values, self.weights = np.sort(values), weights  # several times faster than `argsort`
        else:
            order = values.argsort()
            self.values, self.weights = values[order], weights[order]
        self.sums = np.concatenate([[0], self.weights.cumsum()])
        self.total = float(self.sums[-1])

    def below(self, thresholds: Floats, side: Literal["left", "right"]) -> Floats:
        """The weight under each threshold; from the right, with the scores that equal it."""
        return self.sums[self.values.searchsorted(thresholds, side)]

    def at_least(self, thresholds: Floats) -> Floats:
        return self.total - self.below(thresholds, "left")

    def reaching(self, shares: Floats) -> Floats:
        """The highest threshold that flags each share of the weight."""
        return self.values[self.sums[1:-1].searchsorted((1 - shares + 1e-12) * self.total, "right")]

    def merged(self, other: Ranked) -> Ranked:
        return Ranked(_joined(_Scores(self.values, self.weights), _Scores(other.values, other.weights)))

    def quantiles(self, shares: Floats) -> Floats:
        """The lowest score is always among them, and so is the highest."""
        return np.append(self.values[self.sums[1:].searchsorted(shares * self.total)], self.values[-1])


class Ranking:
    """Exact until it holds more than `budget` numbers; from then on, bounded by rounding the scores."""

    def __init__(self, n_classes: int, budget: float, n_jobs: int | None) -> None:
        self._n_classes, self._budget, self._n_jobs = n_classes, budget, n_jobs
        self._waiting: list[Scored] = []
        self._n_numbers = 0
        # For each curve: those of the classes, and last that of the risks.
        self._rounded: list[list[_Scores]] = []

    @property
    def is_exact(self) -> bool:
        return not self._rounded

    def add(self, scored: Scored) -> None:
        self._waiting.append(scored)
        self._n_numbers += sum(array.size for array in scored)
        if self._n_numbers > self._budget:
            self._rounded = list(for_each(self._rounded_sets, self._n_classes + 1, self._n_jobs))
            self._waiting = []

    def curves(self) -> Curves:
        # Of two classes, the first says nothing more than the second.
        classes = range(self._n_classes == 2, self._n_classes)
        n_jobs = self._n_jobs if sum(len(held.truth) for held in self._waiting) > _THREADED_ROWS else 1
        rocs = for_each(lambda at: _roc(*self.against_the_rest(classes[at])), len(classes), n_jobs)
        by_class = {number: roc for number, roc in zip(classes, rocs, strict=True) if roc}
        risks = self._sets(self._n_classes) if self.is_exact else self._rounded[-1]
        return Curves(by_class, _risk_coverage(*map(Ranked, risks)))

    def against_the_rest(self, number: int) -> list[Ranked]:
        """A class's probabilities: in its own rows, and in all the others."""
        if self.is_exact:
            return list(map(Ranked, self._sets(number)))
        return [Ranked(_Scores(_chances(log_odds), weights)) for log_odds, weights in self._rounded[number]]

    def _sets(self, curve: int) -> list[_Scores]:
        """The two sets of scores that a curve takes from the waiting rows."""
        pairs = []
        for probabilities, truth, weights, _, risks, losses in self._waiting:
            if curve == self._n_classes:
                values, both = risks, (weights, weights * losses)
            else:
                own = weights * (truth == curve)
                values, both = probabilities[:, curve], (own, weights - own)
            pairs.append([_Scores.weighing(values, some) for some in both])
        return [_joined(*parts) for parts in zip(*pairs, strict=True)]

    def _rounded_sets(self, curve: int) -> list[_Scores]:
        sets, is_risk = self._sets(curve), curve == self._n_classes
        if not is_risk:
            sets = [scores._replace(values=_log_odds(scores.values)) for scores in sets]
        if self._rounded:
            sets = list(map(_joined, sets, self._rounded[curve], strict=True))
        return list(map(_to_8_bits if is_risk else _to_11_bits, sets))


def _joined(*parts: _Scores) -> _Scores:
    return _Scores(*map(np.concatenate, zip(*parts, strict=True))) if len(parts) > 1 else parts[0]


def _log_odds(chances: Floats) -> Floats:
    """Rounded, they keep as much detail near a chance of 1 as near 0."""
    with np.errstate(divide="ignore"):
        return np.log(chances / (1 - chances))


def _chances(log_odds: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -log_odds)))


def _to_11_bits(scores: _Scores) -> _Scores:
    with np.errstate(under="ignore"):
        keys, weights = _summed_by(scores.values.astype(np.float16).view(np.uint16), scores.weights)
    return _Scores(keys.astype(np.uint16).view(np.float16).astype(np.float64), weights)


def _to_8_bits(scores: _Scores) -> _Scores:
    """By the upper half of a float32, which has the range that risks need."""
    largest = np.finfo(np.float32).max
    bits = scores.values.clip(-largest, largest).astype(np.float32).view(np.uint32)
    keys, weights = _summed_by(bits >> 16, scores.weights)
    return _Scores((keys.astype(np.uint32) << 16).view(np.float32).astype(np.float64), weights)


def _summed_by(keys: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """The 16-bit keys that have weight, and how much, with no sorting."""
    sums = np.bincount(keys, weights).astype(np.float64, copy=False)
    present = np.flatnonzero(sums != 0)
    return present, sums[present]


def _roc(own: Ranked, rest: Ranked) -> Roc | None:
    if not (own.total and rest.total):
        return None
    # The area is the chance that one of the class's rows outranks another row; a tie counts half.
    outranked = (rest.below(own.values, "left") + rest.below(own.values, "right")) / (2 * rest.total)
    area = min(1.0, float((own.weights * outranked).sum() / own.total))
    thresholds = np.unique([scores.quantiles(_CURVE_STEPS[::2]) for scores in (own, rest)])

    def rates(scores: Ranked) -> Floats:
        """On both sides of each threshold, so that a tie is drawn as a slope."""
        below = np.column_stack([scores.below(thresholds, "left"), scores.below(thresholds, "right")])
        return 1 - below.ravel()[::-1] / scores.total

    alarms, hits = rates(rest), rates(own)
    moves = np.diff(alarms + hits, prepend=-1) > 0
    return Roc(alarms[moves], hits[moves], area)


def _risk_coverage(rows: Ranked, losses: Ranked) -> RiskCoverage:
    costs = rows.quantiles(_CURVE_STEPS)
    # Each step comes with the risk just under it, as many rows may tie at the step itself.
    costs = np.union1d(costs, rows.values[np.maximum(rows.values.searchsorted(costs) - 1, 0)])
    covered = rows.below(costs, "right")
    return RiskCoverage(costs, covered / rows.total, losses.below(costs, "right") / covered)
