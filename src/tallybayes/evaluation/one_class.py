"""One class against the rest: whom to flag, and whether that class's probabilities hold."""

from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.evaluation.ranking import Ranked

# Finer at the top, where a rare class is sought.
_FLAGGED_SHARES = np.concatenate([np.arange(1, 10) / 1000, np.arange(1, 101) / 100])
_RECALLS = np.arange(1, 101) / 100
_BIN_STARTS = np.array([0, 0.001, 0.003, 0.01, 0.03, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99])
# A gap is tolerated up to these shares of the class's rows and of the count itself, or these standard errors.
_OF_THE_CLASS, _OF_THE_COUNT, _STANDARD_ERRORS = 0.1, 0.2, 3


class Thresholds(NamedTuple):
    """What comes of flagging the rows whose probability is at least each `threshold`, highest first."""

    threshold: Floats
    share: Floats
    precision: Floats
    recall: Floats
    lift: Floats


class Detection(NamedTuple):
    average_precision: float
    ks: float
    thresholds: Thresholds


class Reliability(NamedTuple):
    """Rows grouped by the probability of a class, and how often that class was the true one."""

    confidence: Floats
    accuracy: Floats
    rows: Floats


class ClassCalibration(NamedTuple):
    """Where it is worst: the rows scored `threshold` or more average `predicted`, and `actual` are right."""

    threshold: float
    predicted: float
    actual: float
    is_bad: bool
    reliability: Reliability


def detection(own: Ranked, rest: Ranked) -> Detection:
    hits, alarms = own.at_least(own.values), rest.at_least(own.values)
    average_precision = float((own.weights * hits / (hits + alarms)).sum() / own.total)
    # The gap between the two distributions is widest just before or just after one of the class's scores.
    after = own.below(own.values, "right") / own.total - rest.below(own.values, "right") / rest.total
    ks = max(float((hits / own.total - alarms / rest.total).max()), float(after.max()))
    return Detection(min(average_precision, 1.0), min(ks, 1.0), _thresholds(own, rest))


def _thresholds(own: Ranked, rest: Ranked) -> Thresholds:
    everyone = own.merged(rest)
    thresholds = np.union1d(everyone.reaching(_FLAGGED_SHARES), own.reaching(_RECALLS))[::-1]
    hits = own.at_least(thresholds)
    flagged = hits + rest.at_least(thresholds)
    precision, total = hits / flagged, own.total + rest.total
    return Thresholds(thresholds, flagged / total, precision, hits / own.total, precision * total / own.total)


def class_calibration(own: Ranked, rest: Ranked) -> ClassCalibration:
    """Compares the expected and actual counts of the class above each of some thresholds."""

    def binned(scores: Ranked) -> Floats:
        chances, bins = scores.values, _BIN_STARTS.searchsorted(scores.values, "right") - 1
        summands = 1, chances, chances * (1 - chances)
        return np.array([np.bincount(bins, scores.weights * each, len(_BIN_STARTS)) for each in summands])

    of_own = binned(own)
    bins = np.vstack([of_own + binned(rest), of_own[0]])
    rows, expected, variance, actual = bins[:, ::-1].cumsum(axis=1)[:, ::-1]
    # Where few are expected, the count itself is the better guide to its variance.
    variance = 1 + np.maximum(variance, actual * (1 - actual / np.maximum(rows, 1e-300)))
    tolerated = np.maximum(_OF_THE_COUNT * np.maximum(expected, actual), _STANDARD_ERRORS * np.sqrt(variance))
    excess = np.abs(expected - actual) / np.maximum(tolerated, _OF_THE_CLASS * own.total)
    worst, (sizes, chances, _, hits) = int(excess.argmax()), bins[:, bins[0] > 0]
    return ClassCalibration(
        float(_BIN_STARTS[worst]),
        float(expected[worst] / rows[worst]),
        float(actual[worst] / rows[worst]),
        bool(excess[worst] > 1),
        Reliability(chances / sizes, hits / sizes, sizes),
    )
