"""An evaluation in words, as tables and as plain data. The terminal and the report say the same things."""

from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.evaluation.figures import Evaluation
from tallybayes.explain.render import Sheet
from tallybayes.explain.wording import printable, value_text
from tallybayes.tables.values import listed

UNSEEN = "(never seen)"
_MOST_CLASSES, _MOST_IN_MATRIX, _MOST_CONFUSIONS = 40, 12, 12

_PLAIN_FIGURES = (
    *("rows", "target", "method", "accuracy", "accuracy_spread", "fold_accuracies"),
    *("baseline_accuracy", "baseline_class", "balanced_accuracy", "auc", "auc_is_exact"),
    *("log_loss", "brier_score", "calibration_error", "is_badly_calibrated", "mean_loss", "bayes_risk"),
    *("coverage", "covered_accuracy", "mean_loss_with_rejects"),
    *("classes", "support", "precision", "recall", "f1", "confusion"),
)


class Figure(NamedTuple):
    name: str
    value: str
    remark: str


def percent(share: float) -> str:
    """To a tenth, without rounding to all or nothing what is neither."""
    if 0 < share < 0.0005 or 0.9995 <= share < 1 - 1e-12:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}"


def amount(rows: float) -> str:
    return f"{rows:,.0f}" if rows >= 1000 or float(rows).is_integer() else f"{rows:.4g}"


def short(label: Any, most: int = 30) -> str:
    return printable(value_text(label), most)


def headline(evaluation: Evaluation) -> str:
    n_classes = len(evaluation.classes)
    return (
        f"{amount(evaluation.rows)} row{'s' * (evaluation.rows != 1)}, "
        f"{n_classes:,} class{'es' * (n_classes != 1)}, {evaluation.method}"
    )


def main_figures(evaluation: Evaluation) -> list[Figure]:
    spread, auc = evaluation.accuracy_spread, evaluation.auc
    accuracy = "" if spread is None else f"± {100 * spread:.1f} points over folds; "
    accuracy += (
        f"always {short(evaluation.baseline_class)} would give {percent(evaluation.baseline_accuracy)}"
    )
    ranked = "0.5 is chance" + "; mean of each class against the rest" * (len(evaluation.classes) > 2)
    ranked += "" if evaluation.auc_is_exact else "; from rounded scores"
    shares = evaluation.support[evaluation.support > 0] / evaluation.support.sum()
    entropy = abs(float(shares @ np.log(shares)))
    figures = [
        Figure("accuracy", percent(evaluation.accuracy), accuracy),
        Figure("balanced accuracy", percent(evaluation.balanced_accuracy), "the mean recall of the classes"),
        Figure("AUC", "none", "it needs rows of two classes")
        if auc is None
        else Figure("AUC", f"{auc:.3f}", ranked),
        Figure("log loss", f"{evaluation.log_loss:.3f}", f"the class shares alone would give {entropy:.3f}"),
        Figure("Brier score", f"{evaluation.brier_score:.3f}", "the squared error of the probabilities"),
        Figure(
            "calibration error",
            f"{evaluation.calibration_error:.3f}",
            "the gap between confidence and accuracy",
        ),
        Figure(
            "mean loss",
            _cost(evaluation.mean_loss),
            f"the model expects {_cost(evaluation.bayes_risk)} (Bayes risk)",
        ),
    ]
    if (reject_cost := evaluation.decision.reject_cost) is not None:
        covered = evaluation.covered_accuracy
        figures += [
            Figure(
                "coverage", percent(evaluation.coverage), f"rows decided at a reject cost of {reject_cost:g}"
            ),
            Figure(
                "accuracy when decided",
                "none" if covered is None else percent(covered),
                f"mean loss {_cost(evaluation.mean_loss_with_rejects)}, rejections included",
            ),
        ]
    return figures


def _cost(number: float) -> str:
    return f"{number:.3f}" if 0.01 <= abs(number) < 1e6 else f"{number:.3g}"


def cautions(evaluation: Evaluation) -> list[str]:
    """What the reader should know before trusting the figures."""
    found = []
    if unseen := evaluation.unseen_labels:
        found.append(
            f"The model has never seen the label{'s' * (len(unseen) > 1)} {listed(unseen)}; its classes are "
            f"{listed(evaluation.classes.tolist())}. "
            f"Those rows ({amount(sum(unseen.values()))}) count as wrong."
        )
    if len(evaluation.classes) == 1:
        found.append("There is only one class, so every prediction is the same.")
    if evaluation.is_badly_calibrated:
        confidence, accuracy, rows = evaluation.reliability
        claimed, achieved = float(confidence @ rows / rows.sum()), float(accuracy @ rows / rows.sum())
        gap = f"the model is {percent(claimed)} sure on average and {percent(achieved)} right"
        if abs(claimed - achieved) < evaluation.calibration_error / 2:
            gap = f"confidence misses accuracy by {100 * evaluation.calibration_error:.1f} points on average"
        remedy = (
            "It may need more rows, or rows more like these."
            if evaluation.is_tuned
            else "Try --tune (TunedNaiveBayes in Python) before relying on them."
        )
        found.append(f"The probabilities are badly calibrated: {gap}. {remedy}")
    return found


def commonest(sizes: Floats, most: int) -> Ints:
    """The numbers of the largest classes, in their own order."""
    return np.sort(np.argsort(-sizes, kind="stable")[:most])


def class_sheet(evaluation: Evaluation) -> Sheet:
    labels, support, shown = (
        evaluation.classes.tolist(),
        evaluation.support,
        commonest(evaluation.support, _MOST_CLASSES),
    )
    scores = np.stack([evaluation.precision, evaluation.recall, evaluation.f1], axis=1)
    rows = [[short(labels[at]), amount(support[at]), *map(percent, scores[at])] for at in shown]
    notes = [f"The {len(shown)} commonest of {len(labels):,} classes are shown."] * (len(shown) < len(labels))
    return Sheet("", ["class", "rows", "precision", "recall", "F1"], [rows], notes)


def confusion_sheet(evaluation: Evaluation) -> Sheet:
    """The matrix, or, if a terminal could not hold it, its largest mistakes."""
    names, confusion = [short(label, 16) for label in evaluation.classes.tolist()], evaluation.confusion
    if len(names) <= _MOST_IN_MATRIX:
        rows = [[name, *map(amount, counts)] for name, counts in zip(names, confusion, strict=True)]
        rows += [[UNSEEN, *map(amount, evaluation.unseen_confusion)]] * bool(evaluation.unseen_labels)
        return Sheet("Confusion", ["true ↓  predicted →", *names], [rows])
    np.fill_diagonal(confusion, 0)
    true, predicted = np.nonzero(confusion)
    largest = np.argsort(-confusion[true, predicted], kind="stable")[:_MOST_CONFUSIONS]
    pairs = zip(true[largest], predicted[largest], strict=True)
    rows = [[names[row], names[column], amount(confusion[row, column])] for row, column in pairs]
    return Sheet("Commonest confusions", ["true", "predicted", "rows"], [rows])


def sheets_of(evaluation: Evaluation) -> list[Sheet]:
    title = ("" if evaluation.target in (None, "") else f"{short(evaluation.target)}: ") + headline(
        evaluation
    )
    return [
        Sheet(title, ["figure", "value", ""], [main_figures(evaluation)]),
        class_sheet(evaluation),
        confusion_sheet(evaluation)._replace(notes=cautions(evaluation)),
    ]


def as_plain_data(evaluation: Evaluation) -> dict[str, Any]:
    loss, reject_cost = evaluation.decision.loss, evaluation.decision.reject_cost
    data = {name: getattr(evaluation, name) for name in _PLAIN_FIGURES} | {
        "loss": loss,
        "reject_cost": reject_cost if reject_cost is not None and np.isfinite(reject_cost) else None,
        "unseen_labels": [{"label": label, "rows": rows} for label, rows in evaluation.unseen_labels.items()],
        "warnings": cautions(evaluation),
    }
    return {name: value.tolist() if isinstance(value, np.ndarray) else value for name, value in data.items()}
