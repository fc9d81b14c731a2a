"""What is wrong with a model, in sentences."""

from collections.abc import Iterator

from tallybayes.evaluation.figures import Figures
from tallybayes.evaluation.one_class import ClassCalibration
from tallybayes.language import tr, tr_n
from tallybayes.report.wording import amount, cost_text, percent, short
from tallybayes.tables.values import listed, quoted

# An AUC that makes a model worth keeping for its ranking.
_USEFUL_AUC = 0.65


def bad_news(evaluation: Figures) -> list[str]:
    """What makes the figures beside the point. Summaries and reports open with it."""
    if len(evaluation.classes) == 1:
        return [tr("There is only one class, so every prediction is the same.")]
    found = [] if evaluation.beats_guessing else [_guessing(evaluation)]
    if missed := evaluation.never_predicted:
        found.append(
            tr_n(
                "The model never predicts the class {labels}.",
                "The model never predicts the classes {labels}.",
                len(missed),
                labels=listed(missed),
            )
        )
    ranks_well = evaluation.positive is not None and (evaluation.auc or 0) >= _USEFUL_AUC
    if found and ranks_well:
        found[-1] += tr(" It does rank the rows, so flag them by a threshold, or give it a loss.")
    if leak := evaluation.leak:
        found.append(
            tr(
                "The column {column} looks like a leak of the label: alone it gets {alone} right, and the "
                "others {without} (balanced accuracy). Leave it out unless it is known before the label.",
                column=quoted(leak.column),
                alone=percent(leak.alone),
                without=percent(leak.without),
            )
        )
    return found


def _guessing(evaluation: Figures) -> str:
    if evaluation.decision.loss is not None:
        label, loss = evaluation.cheapest_guess
        return tr(
            "The model is no better than guessing: it costs {own} a row, "
            "and always naming {label} costs {guess}.",
            own=cost_text(evaluation.mean_loss),
            label=short(label),
            guess=cost_text(loss),
        ) + _within_chance(evaluation.mean_loss < loss)
    return tr(
        "The model is no better than guessing: it gets {own} right, and always naming {label} gets {guess}.",
        own=percent(evaluation.accuracy),
        label=short(evaluation.baseline_class),
        guess=percent(evaluation.baseline_accuracy),
    ) + _within_chance(evaluation.accuracy > evaluation.baseline_accuracy)


def _within_chance(is_ahead: bool) -> str:
    return tr(" With so few rows, that lead could be chance.") if is_ahead else ""


def cautions(evaluation: Figures) -> Iterator[str]:
    """What the reader should know before trusting the figures."""
    if unseen := evaluation.unseen_labels:
        yield tr_n(
            "The model has never seen the label {labels}; its classes are {classes}.",
            "The model has never seen the labels {labels}; its classes are {classes}.",
            len(unseen),
            labels=listed(unseen),
            classes=listed(evaluation.classes.tolist()),
        ) + tr(" Those rows ({rows}) count as wrong.", rows=amount(sum(unseen.values())))
    if evaluation.is_badly_calibrated:
        remedy = tr("Try --tune (TunedNaiveBayes in Python) before relying on them.")
        if evaluation.is_tuned:
            remedy = tr("It may need more rows, or rows more like these.")
        yield tr(
            "The probabilities are badly calibrated: {gap}. {remedy}", gap=_gap(evaluation), remedy=remedy
        )


def _gap(evaluation: Figures) -> str:
    if (rare := evaluation.rare_calibration) and rare.is_bad:
        return tr(
            "{rows}, the model expects {predicted} to be {label}, and {actual} are",
            rows=scored_rows(rare),
            predicted=percent(rare.predicted),
            label=short(evaluation.rare_class),
            actual=percent(rare.actual),
        )
    confidence, accuracy, rows = evaluation.reliability
    claimed, achieved = float(confidence @ rows / rows.sum()), float(accuracy @ rows / rows.sum())
    if abs(claimed - achieved) < (error := evaluation.calibration_error) / 2:
        return tr("confidence misses accuracy by {points:.1f} points on average", points=100 * error)
    return tr(
        "the model is {sure} sure on average and {right} right",
        sure=percent(claimed),
        right=percent(achieved),
    )


def scored_rows(calibration: ClassCalibration) -> str:
    threshold = calibration.threshold
    return (
        tr("of the rows scored {threshold:g} or more", threshold=threshold)
        if threshold
        else tr("of all the rows")
    )
