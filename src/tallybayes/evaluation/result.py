"""What users get back: figures that can show themselves."""

import math
import os
from abc import abstractmethod
from typing import Any

import numpy as np

from tallybayes.core.model import Model
from tallybayes.evaluation.figures import Figures
from tallybayes.evaluation.one_class import Thresholds
from tallybayes.evaluation.summary import sheets_of
from tallybayes.evaluation.verdicts import bad_news, cautions
from tallybayes.explain.render import Sheet, sheets_as_html, sheets_as_text
from tallybayes.language import speaking
from tallybayes.report import Report

_PLAIN_FIGURES = (
    *("rows", "target", "method", "accuracy", "accuracy_spread", "fold_accuracies"),
    *("baseline_accuracy", "baseline_class", "balanced_accuracy", "auc", "auc_is_exact"),
    *("positive", "average_precision", "ks", "rare_class", "beats_guessing", "never_predicted"),
    *("log_loss", "brier_score", "calibration_error", "is_badly_calibrated", "mean_loss", "bayes_risk"),
    *("coverage", "covered_accuracy", "mean_loss_with_rejects"),
    *("classes", "support", "precision", "recall", "f1", "confusion"),
)


class Evaluation(Figures):
    """Print it for a summary, or call `report`. Arrays follow `classes`, and rows count by their weights."""

    # Of the summary and the report.
    lang = "en"

    @property
    @abstractmethod
    def _model(self) -> Model:
        """The model that a report describes."""

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain data, as `tallybayes evaluate --json` prints them."""
        with speaking("en"):
            data = {name: getattr(self, name) for name in _PLAIN_FIGURES}
            warnings = [*bad_news(self), *cautions(self)]
        data |= {
            "loss": self.decision.loss,
            "reject_cost": None if self.decision.reject_cost == math.inf else self.decision.reject_cost,
            "unseen_labels": [{"label": label, "rows": rows} for label, rows in self.unseen_labels.items()],
            "leak": self.leak and self.leak._asdict(),
            "thresholds": self.detection and _records(self.detection.thresholds),
            "warnings": warnings,
        }
        numpy_types = np.ndarray, np.generic
        return {name: item.tolist() if isinstance(item, numpy_types) else item for name, item in data.items()}

    def report(self, path: str | os.PathLike[str] | None = None, lang: str | None = None) -> Report:
        """The figures and the model as one HTML page, which a notebook shows. It is saved to `path`."""
        from tallybayes.evaluation.page import page_of  # Matplotlib is slow to load

        with speaking(self.lang if lang is None else lang):
            return Report(page_of(self, self._model), path)

    def __repr__(self) -> str:
        return sheets_as_text(self._sheets())

    def _repr_html_(self) -> str:
        return sheets_as_html(self._sheets())

    def _sheets(self) -> list[Sheet]:
        with speaking(self.lang):
            return [*sheets_of(self), Sheet.of_notes(list(cautions(self)))]


def _records(table: Thresholds) -> list[dict[str, float]]:
    return [dict(zip(table._fields, row, strict=True)) for row in np.transpose(table).tolist()]
