"""What an evaluation tells. Each figure is worked out when it is first asked for."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tallybayes.arrays import Array, Floats
from tallybayes.core.decision import Decision
from tallybayes.errors import TallyBayesError
from tallybayes.evaluation.leaks import SUSPICIOUS_AUC, Leak
from tallybayes.evaluation.mistakes import Mistake
from tallybayes.evaluation.one_class import (
    ClassCalibration,
    Detection,
    Reliability,
    class_calibration,
    detection,
)
from tallybayes.evaluation.ranking import Curves, Ranking, RiskCoverage, Roc
from tallybayes.evaluation.suspects import Suspects
from tallybayes.evaluation.totals import Totals
from tallybayes.tables.values import Name, listed, quoted

if TYPE_CHECKING:
    import polars as pl

# A calibration error past this, and past twice what chance would give, is worth a warning.
_TOLERATED_CALIBRATION_ERROR = 0.05
# A class is rare below this part of an equal share: of two classes, below a fifth of the rows.
_RARE = 0.4


class Figures(ABC):
    classes: Array
    target: Name | None
    decision: Decision
    is_tuned: bool
    # The rows of each label that the model has never seen. They all count as wrong.
    unseen_labels: dict[Any, float]
    # The class that the user has asked to detect, by its number.
    _asked_positive: int | None = None

    @property
    @abstractmethod
    def method(self) -> str:
        """How the rows were kept from the model, in a few words."""

    @property
    @abstractmethod
    def mistakes(self) -> list[Mistake]:
        """The costliest and most confident mistakes, each with its evidence."""

    @property
    @abstractmethod
    def _totals(self) -> Totals: ...

    @property
    @abstractmethod
    def _ranking(self) -> Ranking: ...

    @property
    @abstractmethod
    def _suspects(self) -> Suspects: ...

    @abstractmethod
    def _find_leak(self) -> Leak | None: ...

    @cached_property
    def _curves(self) -> Curves:
        return self._ranking.curves()

    @property
    def fold_accuracies(self) -> Floats:
        return np.zeros(0)

    @property
    def auc_is_exact(self) -> bool:
        return self._ranking.is_exact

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
    def cheapest_guess(self) -> tuple[Any, float]:
        """The class that would cost least if it were always named, and its mean loss."""
        loss = self.decision.loss
        if loss is None:
            return self.baseline_class, 1 - self.baseline_accuracy
        means = self._totals.by_truth @ np.vstack([loss, loss.max(axis=0)]) / self.rows
        return self.classes.tolist()[means.argmin()], float(means.min())

    @property
    def beats_guessing(self) -> bool:
        """Whether `mean_loss` is below that of the `cheapest_guess` by more than two standard errors."""
        variance = max(self._totals.squared_loss / self.rows - self.mean_loss * self.mean_loss, 0)
        # Weights that are shares make no fewer rows.
        error = math.sqrt(variance / max(self.rows, self._totals.n_rows))
        return self.mean_loss + 2 * error < self.cheapest_guess[1] - 1e-12 * abs(self.mean_loss)

    @property
    def never_predicted(self) -> list[Any]:
        """The classes that occur, yet are never chosen."""
        return list(self.classes[(self.support > 0) & (self._totals.by_choice == 0)].tolist())

    @cached_property
    def leak(self) -> Leak | None:
        """The column that the model rests on, if it looks like a copy of the label."""
        return self._find_leak() if (self.auc or 0) >= SUSPICIOUS_AUC else None

    def suspects(self, n: int = 100) -> pl.DataFrame:
        """The rows likeliest to be mislabelled, each with the likeliest class and its probability."""
        return self._suspects.table(n, self.classes)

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
    def positive(self) -> Any:
        """The class to detect: the one asked for, or else the rarer of two. Otherwise None."""
        return None if self._positive is None else self.classes.tolist()[self._positive]

    @cached_property
    def detection(self) -> Detection | None:
        """Of the `positive` class; None unless it has some of the rows, and not all."""
        if self._positive is None:
            return None
        own, rest = self._ranking.against_the_rest(self._positive)
        return detection(own, rest) if own.total and rest.total else None

    @property
    def average_precision(self) -> float | None:
        return self.detection.average_precision if self.detection else None

    @property
    def ks(self) -> float | None:
        """The Kolmogorov-Smirnov statistic between the scores of the `positive` rows and of the others."""
        return self.detection.ks if self.detection else None

    @property
    def thresholds(self) -> pl.DataFrame | None:
        """What flagging the rows whose probability of `positive` is at least each `threshold` would bring."""
        import polars as pl

        return pl.DataFrame(self.detection.thresholds._asdict()) if self.detection else None

    @property
    def rare_class(self) -> Any:
        """The `positive` class if it is rare, or else the rarest if that is. Otherwise None."""
        return None if self._rare is None else self.classes.tolist()[self._rare]

    @cached_property
    def rare_calibration(self) -> ClassCalibration | None:
        return None if self._rare is None else class_calibration(*self._ranking.against_the_rest(self._rare))

    @property
    def reliability(self) -> Reliability:
        """Of each row's likeliest class."""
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
        is_bad = self.calibration_error > max(_TOLERATED_CALIBRATION_ERROR, 2 * by_chance)
        return bool(is_bad or (self.rare_calibration and self.rare_calibration.is_bad))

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

    def _ask_for(self, positive: Any) -> None:
        if positive is not None:
            classes = self.classes.tolist()
            if positive not in classes:
                raise TallyBayesError(
                    f"The positive class {quoted(positive)} is not among the classes: {listed(classes, 30)}."
                )
            self._asked_positive = classes.index(positive)

    @property
    def _positive(self) -> int | None:
        if self._asked_positive is None and len(self.classes) == 2:
            return int(self.support[1] <= self.support[0])
        return self._asked_positive

    @property
    def _rare(self) -> int | None:
        support = self.support
        is_rare = (support > 0) & (support * np.count_nonzero(support) < _RARE * support.sum())
        if self._positive is not None and is_rare[self._positive]:
            return self._positive
        return int(np.where(is_rare, support, np.inf).argmin()) if is_rare.any() else None

    def _commonest(self) -> tuple[Any, float]:
        sizes = [*zip(self.classes.tolist(), self.support.tolist(), strict=True), *self.unseen_labels.items()]
        return max(sizes, key=lambda entry: entry[1])


def _shares(parts: Floats, wholes: Floats) -> Floats:
    return np.asarray(np.divide(parts, wholes, out=np.zeros(len(parts)), where=wholes > 0))
