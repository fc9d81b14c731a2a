"""An evaluation in words and tables. The terminal and the report say the same things."""

from typing import NamedTuple

import numpy as np

from tallybayes.evaluation.figures import Figures
from tallybayes.explain.render import Sheet
from tallybayes.report.wording import amount, commonest, percent, rows_and_classes, short
from tallybayes.tables.values import listed

UNSEEN = "(never seen)"
_MOST_CLASSES, _MOST_IN_MATRIX, _MOST_CONFUSIONS = 40, 12, 12


class Figure(NamedTuple):
    name: str
    value: str
    remark: str


def sheets_of(evaluation: Figures) -> list[Sheet]:
    target = "" if evaluation.target in (None, "") else f"{short(evaluation.target)}: "
    return [
        Sheet(target + headline(evaluation), ["figure", "value", ""], [main_figures(evaluation)]),
        class_sheet(evaluation),
        _confusion_sheet(evaluation)._replace(notes=cautions(evaluation)),
    ]


def headline(evaluation: Figures) -> str:
    return f"{rows_and_classes(evaluation.rows, len(evaluation.classes))}, {evaluation.method}"


def main_figures(evaluation: Figures) -> list[Figure]:
    shares = evaluation.support[evaluation.support > 0] / evaluation.support.sum()
    entropy, gap = abs(float(shares @ np.log(shares))), evaluation.calibration_error
    loss, risk = _cost(evaluation.mean_loss), _cost(evaluation.bayes_risk)
    return [
        _accuracy(evaluation),
        Figure("balanced accuracy", percent(evaluation.balanced_accuracy), "the mean recall of the classes"),
        _auc(evaluation),
        Figure("log loss", f"{evaluation.log_loss:.3f}", f"the class shares alone would give {entropy:.3f}"),
        Figure("Brier score", f"{evaluation.brier_score:.3f}", "the squared error of the probabilities"),
        Figure("calibration error", f"{gap:.3f}", "the gap between confidence and accuracy"),
        Figure("mean loss", loss, f"the model expects {risk} (Bayes risk)"),
        *_rejection(evaluation),
    ]


def _accuracy(evaluation: Figures) -> Figure:
    remark = f"always {short(evaluation.baseline_class)} would give {percent(evaluation.baseline_accuracy)}"
    if (spread := evaluation.accuracy_spread) is not None:
        remark = f"± {100 * spread:.1f} points over folds; {remark}"
    return Figure("accuracy", percent(evaluation.accuracy), remark)


def _auc(evaluation: Figures) -> Figure:
    if evaluation.auc is None:
        return Figure("AUC", "none", "it needs rows of two classes")
    remark = "0.5 is chance"
    if len(evaluation.classes) > 2:
        remark += "; mean of each class against the rest"
    if not evaluation.auc_is_exact:
        remark += "; from rounded scores"
    return Figure("AUC", f"{evaluation.auc:.3f}", remark)


def _rejection(evaluation: Figures) -> list[Figure]:
    if (cost := evaluation.decision.reject_cost) is None:
        return []
    accuracy = "none" if evaluation.covered_accuracy is None else percent(evaluation.covered_accuracy)
    loss = _cost(evaluation.mean_loss_with_rejects)
    return [
        Figure("coverage", percent(evaluation.coverage), f"rows decided at a reject cost of {cost:g}"),
        Figure("accuracy when decided", accuracy, f"mean loss {loss}, rejections included"),
    ]


def _cost(number: float) -> str:
    return f"{number:.3f}" if 0.01 <= abs(number) < 1e6 else f"{number:.3g}"


def cautions(evaluation: Figures) -> list[str]:
    """What the reader should know before trusting the figures."""
    found = []
    if unseen := evaluation.unseen_labels:
        labels, classes = f"label{'s' * (len(unseen) > 1)} {listed(unseen)}", evaluation.classes.tolist()
        found.append(
            f"The model has never seen the {labels}; its classes are {listed(classes)}. "
            f"Those rows ({amount(sum(unseen.values()))}) count as wrong."
        )
    if len(evaluation.classes) == 1:
        found.append("There is only one class, so every prediction is the same.")
    if evaluation.is_badly_calibrated:
        found.append(_miscalibration(evaluation))
    return found


def _miscalibration(evaluation: Figures) -> str:
    confidence, accuracy, rows = evaluation.reliability
    claimed, achieved = float(confidence @ rows / rows.sum()), float(accuracy @ rows / rows.sum())
    gap = f"the model is {percent(claimed)} sure on average and {percent(achieved)} right"
    if abs(claimed - achieved) < evaluation.calibration_error / 2:
        gap = f"confidence misses accuracy by {100 * evaluation.calibration_error:.1f} points on average"
    remedy = "Try --tune (TunedNaiveBayes in Python) before relying on them."
    if evaluation.is_tuned:
        remedy = "It may need more rows, or rows more like these."
    return f"The probabilities are badly calibrated: {gap}. {remedy}"


def class_sheet(evaluation: Figures) -> Sheet:
    labels, support = evaluation.classes.tolist(), evaluation.support
    shown, note = commonest(support, _MOST_CLASSES)
    scores = np.stack([evaluation.precision, evaluation.recall, evaluation.f1], axis=1)
    rows = [[short(labels[at]), amount(support[at]), *map(percent, scores[at])] for at in shown]
    return Sheet("", ["class", "rows", "precision", "recall", "F1"], [rows], [note] if note else [])


def _confusion_sheet(evaluation: Figures) -> Sheet:
    """The matrix, or, if a terminal could not hold it, its largest mistakes."""
    names, confusion = [short(label, 16) for label in evaluation.classes.tolist()], evaluation.confusion
    if len(names) <= _MOST_IN_MATRIX:
        rows = [[name, *map(amount, counts)] for name, counts in zip(names, confusion, strict=True)]
        if evaluation.unseen_labels:
            rows.append([UNSEEN, *map(amount, evaluation.unseen_confusion)])
        return Sheet("Confusion", ["true ↓  predicted →", *names], [rows])
    cells = np.argwhere(confusion > 0)
    cells = cells[cells[:, 0] != cells[:, 1]]
    largest = cells[np.argsort(-confusion[*cells.T], kind="stable")[:_MOST_CONFUSIONS]]
    rows = [[names[true], names[chosen], amount(confusion[true, chosen])] for true, chosen in largest]
    return Sheet("Commonest confusions", ["true", "predicted", "rows"], [rows])
