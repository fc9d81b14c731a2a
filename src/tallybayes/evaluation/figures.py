"""What an evaluation tells. Each figure is worked out when it is first asked for."""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Array, Floats
from tallybayes.core.decision import Decision
from tallybayes.evaluation.mistakes import Mistake
from tallybayes.evaluation.ranking import Curves, RiskCoverage, Roc
from tallybayes.evaluation.totals import Totals
from tallybayes.tables.values import Name

# A calibration error past this, and past twice what chance would give, is worth a warning.
_TOLERATED_CALIBRATION_ERROR = 0.05


class Reliability(NamedTuple):
    """Rows grouped by the probability of their likeliest class, and how often that class was the true one."""

    confidence: Floats
    accuracy: Floats
    rows: Floats


class Figures(ABC):
    classes: Array
    target: Name | None
    decision: Decision
    is_tuned: bool
    # How the rows were kept from the model, in a few words.
    method: str
    # The rows of each label that the model has never seen. They all count as wrong.
    unseen_labels: dict[Any, float]

    @property
    @abstractmethod
    def mistakes(self) -> list[Mistake]:
        """The costliest and most confident mistakes, each with its evidence."""

    @property
    @abstractmethod
    def _totals(self) -> Totals: ...

    @property
    @abstractmethod
    def _curves(self) -> Curves: ...

    @property
    def fold_accuracies(self) -> Floats:
        return np.zeros(0)

    @property
    def auc_is_exact(self) -> bool:
        return True

    @property
    def rows(self) -> float:
        rows = float(self._totals.by_truth.sum())
        return int(rows) if rows.is_integer() else rows

    @property
    def confusion(self) -> Floats:
        """`confusion[true, predicted]`, before any row is rejected."""
        confusion = self._totals.confusion[:-1]
        confusion.flags.writeable = False  # a copy could take gigabytes
        return confusion

    @property
    def unseen_confusion(self) -> Floats:
        """What was predicted for the rows of `unseen_labels`."""
        return np.array(self._totals.confusion[-1])

    @property
    def support(self) -> Floats:
        """The rows of each class."""
        return self._totals.by_truth[:-1].copy()

    @property
    def accuracy(self) -> float:
        return float(self._totals.confusion.trace() / self.rows)

    @property
    def accuracy_spread(self) -> float | None:
        """The standard deviation of `fold_accuracies`."""
        return float(self.fold_accuracies.std(ddof=1)) if len(self.fold_accuracies) > 1 else None

    @property
    def baseline_class(self) -> Any:
        return self._commonest()[0]

    @property
    def baseline_accuracy(self) -> float:
        """The accuracy of always naming the commonest label among these rows."""
        return self._commonest()[1] / self.rows

    @property
    def precision(self) -> Floats:
        return _shares(self._totals.confusion.diagonal(), self._totals.by_choice)

    @property
    def recall(self) -> Floats:
        return _shares(self._totals.confusion.diagonal(), self.support)

    @property
    def f1(self) -> Floats:
        return _shares(2 * self._totals.confusion.diagonal(), self.support + self._totals.by_choice)

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the labels that occur."""
        return float(self.recall.sum() / (np.count_nonzero(self.support) + len(self.unseen_labels)))

    @property
    def log_loss(self) -> float:
        return self._totals.log_loss / self.rows

    @property
    def brier_score(self) -> float:
        """The squared error summed over classes; of two classes, that of one."""
        return max(0.0, self._totals.squared_error / self.rows / (2 if len(self.classes) == 2 else 1))

    @property
    def roc(self) -> dict[Any, Roc]:
        """Each class against the rest; of two classes, only the second."""
        labels = self.classes.tolist()
        return {labels[number]: roc for number, roc in self._curves.rocs.items()}

    @property
    def auc(self) -> float | None:
        """The mean area under the `roc` curves; None if the rows are all of one class."""
        areas = [roc.area for roc in self._curves.rocs.values()]
        return sum(areas) / len(areas) if areas else None

    @property
    def reliability(self) -> Reliability:
        rows, confidence, hits, _ = self._totals.bins[:, self._totals.bins[0] > 0]
        return Reliability(confidence / rows, hits / rows, rows)

    @property
    def calibration_error(self) -> float:
        """The mean gap between confidence and accuracy in `reliability`: the expected calibration error."""
        _, confidence, hits, _ = self._totals.bins
        return float(np.abs(confidence - hits).sum() / self.rows)

    @property
    def is_badly_calibrated(self) -> bool:
        # Even true probabilities miss each bin's share of hits, by about this much.
        by_chance = np.sqrt(2 / math.pi * np.maximum(self._totals.bins[3], 0)).sum() / self.rows
        return bool(self.calibration_error > max(_TOLERATED_CALIBRATION_ERROR, 2 * by_chance))

    @property
    def mean_loss(self) -> float:
        """Under the loss matrix; with none, the error rate."""
        return self._totals.loss / self.rows

    @property
    def bayes_risk(self) -> float:
        """The `mean_loss` that the model expects by its own probabilities."""
        return self._totals.risk / self.rows

    @property
    def risk_coverage(self) -> RiskCoverage:
        return self._curves.risk_coverage

    @property
    def coverage(self) -> float:
        """The share of rows that are not rejected."""
        return 1.0 if self.decision.reject_cost is None else min(1.0, self._totals.accepted / self.rows)

    @property
    def covered_accuracy(self) -> float | None:
        """The accuracy of the rows that are not rejected; None if all are."""
        if self.decision.reject_cost is None:
            return self.accuracy
        return self._totals.accepted_right / self._totals.accepted if self._totals.accepted else None

    @property
    def mean_loss_with_rejects(self) -> float:
        """The mean loss when each rejected row costs the reject cost."""
        if self.decision.reject_cost is None or math.isinf(self.decision.reject_cost):
            return self.mean_loss
        return self._totals.accepted_loss / self.rows + self.decision.reject_cost * (1 - self.coverage)

    def _commonest(self) -> tuple[Any, float]:
        sizes = [*zip(self.classes.tolist(), self.support.tolist(), strict=True), *self.unseen_labels.items()]
        return max(sizes, key=lambda entry: entry[1])


def _shares(parts: Floats, wholes: Floats) -> Floats:
    return np.asarray(np.divide(parts, wholes, out=np.zeros(len(parts)), where=wholes > 0))
