"""An evaluation in figures and tables. The terminal and the report say the same things."""

import math
from decimal import ROUND_DOWN, Context
from typing import NamedTuple

import numpy as np

from tallybayes.evaluation.figures import Figures
from tallybayes.evaluation.verdicts import bad_news, scored_rows
from tallybayes.explain.render import Sheet
from tallybayes.language import tr
from tallybayes.report.wording import amount, commonest, cost_text, percent, rows_and_classes, short

_MOST_CLASSES, _MOST_IN_MATRIX, _MOST_CONFUSIONS = 40, 12, 12
_FLAGGED_SHARES = np.array([0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5])
# A precision of fewer rows is mostly chance.
_FEWEST_FLAGGED = 10


class Figure(NamedTuple):
    name: str
    value: str
    remark: str


def sheets_of(evaluation: Figures) -> list[Sheet]:
    target = "" if evaluation.target in (None, "") else f"{short(evaluation.target)}: "
    tables = [class_sheet(evaluation), _confusion_sheet(evaluation)]
    if thresholds := threshold_sheet(evaluation):
        tables.insert(len(tables) if evaluation.rare_class is None else 0, thresholds)
    figures = Sheet(
        target + headline(evaluation), [tr("figure"), tr("value"), ""], [main_figures(evaluation)]
    )
    return [Sheet.of_notes(bad_news(evaluation)), figures, *tables]


def headline(evaluation: Figures) -> str:
    return tr(", ").join([rows_and_classes(evaluation.rows, len(evaluation.classes)), evaluation.method])


def main_figures(evaluation: Figures) -> list[Figure]:
    shares = evaluation.support[evaluation.support > 0] / evaluation.support.sum()
    entropy, risk = abs(float(shares @ np.log(shares))), cost_text(evaluation.bayes_risk)
    balanced = percent(evaluation.balanced_accuracy)
    ranking = [
        _accuracy(evaluation),
        Figure(tr("balanced accuracy"), balanced, tr("the mean recall of the classes")),
        _auc(evaluation),
        *_detection(evaluation),
    ]
    log_loss, brier = f"{evaluation.log_loss:.3f}", f"{evaluation.brier_score:.3f}"
    return [
        # Accuracy flatters a model that misses a rare class.
        *(ranking if evaluation.rare_class is None else reversed(ranking)),
        Figure(tr("log loss"), log_loss, tr("the class shares alone would give {loss:.3f}", loss=entropy)),
        Figure(tr("Brier score"), brier, tr("the squared error of the probabilities")),
        _calibration(evaluation),
        Figure(
            tr("mean loss"),
            cost_text(evaluation.mean_loss),
            tr("the model expects {risk} (Bayes risk)", risk=risk),
        ),
        *_rejection(evaluation),
    ]


def _accuracy(evaluation: Figures) -> Figure:
    label, share = short(evaluation.baseline_class), percent(evaluation.baseline_accuracy)
    remarks = [tr("always {label} would give {share}", label=label, share=share)]
    if (spread := evaluation.accuracy_spread) is not None:
        remarks.insert(0, tr("± {points:.1f} points over folds", points=100 * spread))
    return Figure(tr("accuracy"), percent(evaluation.accuracy), tr("; ").join(remarks))


def _auc(evaluation: Figures) -> Figure:
    if evaluation.auc is None:
        return Figure("AUC", tr("none"), tr("it needs rows of two classes"))
    remarks = [tr("0.5 is chance")]
    if len(evaluation.classes) > 2:
        remarks.append(tr("mean of each class against the rest"))
    if not evaluation.auc_is_exact:
        remarks.append(tr("from rounded scores"))
    return Figure("AUC", f"{evaluation.auc:.3f}", tr("; ").join(remarks))


def _detection(evaluation: Figures) -> list[Figure]:
    if not (found := evaluation.detection):
        return []
    chance = found.thresholds.precision[-1]
    remark = tr("for {label}; {share:.3f} is chance", label=short(evaluation.positive), share=chance)
    return [
        Figure("KS", f"{found.ks:.3f}", tr("the widest gap between true and false positive rates")),
        Figure(tr("average precision"), f"{found.average_precision:.3f}", remark),
    ]


def _calibration(evaluation: Figures) -> Figure:
    if rare := evaluation.rare_calibration:
        return Figure(
            tr("calibration of {label}", label=short(evaluation.rare_class)),
            percent(rare.actual),
            tr("{rows}; the model expects {share}", rows=scored_rows(rare), share=percent(rare.predicted)),
        )
    error = f"{evaluation.calibration_error:.3f}"
    return Figure(tr("calibration error"), error, tr("the gap between confidence and accuracy"))


def _rejection(evaluation: Figures) -> list[Figure]:
    if (cost := evaluation.decision.reject_cost) is None:
        return []
    accuracy = tr("none") if evaluation.covered_accuracy is None else percent(evaluation.covered_accuracy)
    coverage, loss = percent(evaluation.coverage), cost_text(evaluation.mean_loss_with_rejects)
    return [
        Figure(tr("coverage"), coverage, tr("rows decided at a reject cost of {cost:g}", cost=cost)),
        Figure(tr("accuracy when decided"), accuracy, tr("mean loss {loss}, rejections included", loss=loss)),
    ]


def threshold_sheet(evaluation: Figures) -> Sheet | None:
    """A few of the thresholds, by round shares of the rows."""
    if not (found := evaluation.detection):
        return None
    shares = _FLAGGED_SHARES[_FLAGGED_SHARES * evaluation.rows >= _FEWEST_FLAGGED]
    shown = np.unique(found.thresholds.share.searchsorted(shares - 1e-9))
    rows = [
        [_threshold_text(threshold), percent(share), percent(precision), percent(recall), f"{lift:.1f}"]
        for threshold, share, precision, recall, lift in np.transpose(found.thresholds)[shown].tolist()
    ]
    header = [tr("probability at least"), tr("rows flagged"), tr("precision"), tr("recall"), tr("lift")]
    return Sheet(tr("Flagging {label}", label=short(evaluation.positive)), header, [rows]) if rows else None


def _threshold_text(threshold: float) -> str:
    """To three digits past any leading nines, and rounded down, so as to flag the rows that tie at it."""
    nines = int(-math.log10(1 - threshold)) if threshold < 1 else 0
    return f"{float(Context(3 + nines, ROUND_DOWN).create_decimal(repr(threshold))):.{3 + nines}g}"


def class_sheet(evaluation: Figures) -> Sheet:
    labels, support = evaluation.classes.tolist(), evaluation.support
    shown, note = commonest(support, _MOST_CLASSES)
    scores = np.stack([evaluation.precision, evaluation.recall, evaluation.f1], axis=1)
    rows = [[short(labels[at]), amount(support[at]), *map(percent, scores[at])] for at in shown]
    return Sheet(
        "", [tr("class"), tr("rows"), tr("precision"), tr("recall"), "F1"], [rows], [note] if note else []
    )


def _confusion_sheet(evaluation: Figures) -> Sheet:
    """The matrix, or, if a terminal could not hold it, its largest mistakes."""
    names, confusion = [short(label, 16) for label in evaluation.classes.tolist()], evaluation.confusion
    if len(names) <= _MOST_IN_MATRIX:
        rows = [[name, *map(amount, counts)] for name, counts in zip(names, confusion, strict=True)]
        if evaluation.unseen_labels:
            rows.append([tr("(never seen)"), *map(amount, evaluation.unseen_confusion)])
        return Sheet(tr("Confusion"), [tr("true ↓  predicted →"), *names], [rows])
    cells = np.argwhere(confusion > 0)
    cells = cells[cells[:, 0] != cells[:, 1]]
    largest = cells[np.argsort(-confusion[*cells.T], kind="stable")[:_MOST_CONFUSIONS]]
    rows = [[names[true], names[chosen], amount(confusion[true, chosen])] for true, chosen in largest]
    return Sheet(tr("Commonest confusions"), [tr("true"), tr("predicted"), tr("rows")], [rows])
